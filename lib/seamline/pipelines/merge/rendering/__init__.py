"""Records as text and tables, and remarks on the inputs."""
