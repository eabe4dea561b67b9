"""Inputs: files, pipes and URIs, cut into splits."""
