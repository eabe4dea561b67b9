"""From a database URL to its destination."""

from seamline.destinations.registry import database_destination

__all__ = ["database_destination"]
