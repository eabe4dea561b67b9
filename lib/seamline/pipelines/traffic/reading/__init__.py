"""From lines and DataFrames to hits."""
