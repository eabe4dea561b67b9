"""The live monitor: the functions of traffic on a short tail of hits."""
