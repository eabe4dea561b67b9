"""IP range algebra."""
