"""Matching the names of columns, which vary between exports."""

import re
from collections.abc import Sequence

from seamline.errors import UsageError


def plain_name(name: str) -> str:
    """A name without its case, spaces and punctuation."""
    return re.sub(r"[\W_]", "", name.lower())


def index_of(names: Sequence[str], wanted: str, width: int = 0) -> int | None:
    """The column that an option names, or numbers from 1. `width` is for a table with no header."""
    for known, sought in ((list(names), wanted), ([plain_name(name) for name in names], plain_name(wanted))):
        if sought in known:
            return known.index(sought)
    return int(wanted) - 1 if wanted.isdecimal() and 1 <= int(wanted) <= max(len(names), width) else None


def pick(names: Sequence[str], wanted: str, where: str, width: int = 0) -> int:
    index = index_of(names, wanted, width)
    if index is None:
        known = ", ".join(map(repr, names)) or f"{width} and no header"
        raise UsageError(f"{where} has no column {wanted!r}; it has {known}")
    return index
