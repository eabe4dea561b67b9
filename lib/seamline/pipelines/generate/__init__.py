"""Seeded test data of any size."""
