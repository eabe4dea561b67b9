"""Merging logs by time."""
