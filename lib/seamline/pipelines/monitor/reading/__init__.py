"""From pipes and stored files to hits."""
