"""From inputs of every kind to blocks of ranges."""
