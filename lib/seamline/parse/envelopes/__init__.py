"""What carriers and loggers put around a line, and how it is peeled off."""
