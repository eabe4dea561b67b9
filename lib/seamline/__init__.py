"""IP range algebra, log merging and traffic alerts, on Apache Spark or in-process."""

import importlib
from typing import TYPE_CHECKING, Any

from seamline.errors import SeamlineError, UsageError

if TYPE_CHECKING:
    from seamline.api.datasets import drop_datasets, list_datasets
    from seamline.api.generate import generate
    from seamline.api.merge import merge
    from seamline.api.monitor import monitor
    from seamline.api.ranges import (
        compare,
        diff,
        exclusive,
        flatten,
        grep,
        intersect,
        lookup,
        overlaps,
        subtract,
        union,
        why,
    )
    from seamline.api.sql import register
    from seamline.api.top import top
    from seamline.api.traffic import hits, traffic

__all__ = [
    "SeamlineError",
    "UsageError",
    "compare",
    "diff",
    "drop_datasets",
    "exclusive",
    "flatten",
    "generate",
    "grep",
    "hits",
    "intersect",
    "list_datasets",
    "lookup",
    "merge",
    "monitor",
    "overlaps",
    "register",
    "subtract",
    "top",
    "traffic",
    "union",
    "why",
]

_MODULES = {name: name for name in ("merge", "top", "traffic", "generate", "monitor")}
_MODULES |= {"hits": "traffic", "register": "sql"}
_MODULES |= dict.fromkeys(("list_datasets", "drop_datasets"), "datasets")


def __getattr__(name: str) -> Any:
    """Import a function on first use, so that the CLI loads only what its command needs."""
    if name not in __all__:
        raise AttributeError(f"module 'seamline' has no attribute {name!r}")
    return getattr(importlib.import_module(f"seamline.api.{_MODULES.get(name, 'ranges')}"), name)


def __dir__() -> list[str]:
    return __all__
