"""The formats of access logs, and which one a file has."""
