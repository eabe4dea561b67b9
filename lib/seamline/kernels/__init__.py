"""Compiled building blocks: spans of bytes, hashing, ordering, and the cache that keeps them compiled."""
