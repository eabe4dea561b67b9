"""`seamline top`: which values of some fields have the most hits, bytes, errors or latency."""
