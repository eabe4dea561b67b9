"""How a log is stamped."""
