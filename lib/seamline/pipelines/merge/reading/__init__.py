"""From files and DataFrames to records."""
