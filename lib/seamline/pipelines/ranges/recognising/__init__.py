"""What kind of list a file is."""
