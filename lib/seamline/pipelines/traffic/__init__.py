"""Reports and alerts from access logs."""
