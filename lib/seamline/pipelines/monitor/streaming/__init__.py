"""The monitor on Structured Streaming: tasks parse each micro-batch, and the driver keeps the time line."""
