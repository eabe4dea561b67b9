"""MySQL and Elasticsearch."""
