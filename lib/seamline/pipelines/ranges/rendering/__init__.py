"""Ranges as text and tables."""
