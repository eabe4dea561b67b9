"""The one condition language, for `--where` and for the selectors of range inputs."""
