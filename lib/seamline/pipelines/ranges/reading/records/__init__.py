"""Lists whose rows are nested records: JSON and MaxMind databases."""
