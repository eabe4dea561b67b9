"""What users ask of lists: how they overlap, what changed, why an address is in them, and where it shows."""
