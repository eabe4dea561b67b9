"""Addresses in, and the same rows out with what the lists say about each."""
