"""Pipes, stored files, and files that grow."""
