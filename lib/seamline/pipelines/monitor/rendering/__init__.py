"""Updates as lines and as the live view."""
