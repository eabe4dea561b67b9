"""Files that grow, through every kind of rotation and through restarts."""
