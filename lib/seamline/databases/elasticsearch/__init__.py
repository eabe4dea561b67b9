"""Elasticsearch as a destination."""
