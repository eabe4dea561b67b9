"""The fields of nested records, as JSON and MaxMind databases have them."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from seamline.parse.names import index_of

if TYPE_CHECKING:
    import polars as pl

_INT64 = range(-(2**63), 2**63)


@lru_cache(4096)
def key_among(names: tuple[str, ...], wanted: str) -> str | None:
    """A number picks a column, but never a key."""
    index = None if wanted.isdecimal() and wanted not in names else index_of(names, wanted)
    return None if index is None else names[index]


def value_at(value: Any, path: str) -> Any:
    """What lies at a key, or at keys and places in lists that dots join: `subdivisions.0.iso_code`."""
    step, _, rest = path.partition(".")
    if isinstance(value, dict):
        if path in value:
            return value[path]
        key = step if step in value else key_among(tuple(value), step)
        if key is None:
            return value.get(key_among(tuple(value), path))
        value = value[key]
    elif isinstance(value, list) and step.isdecimal() and int(step) < len(value):
        value = value[int(step)]
    else:
        return None
    return value_at(value, rest) if rest else value


def paths_in(value: Any, above: str = "") -> Iterator[str]:
    """The paths of the plain values. A list is known by its first item."""
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from paths_in(inner, f"{above}{key}.")
    elif isinstance(value, list) and value and isinstance(value[0], dict):
        yield from paths_in(value[0], f"{above}0.")
    elif above:
        yield above[:-1]


def column_of(values: Sequence[Any]) -> pl.Series | None:
    """Numbers, truth values or lists of texts if all are, and else texts. None if there is no value."""
    import polars as pl

    present = [value for value in values if value is not None]
    kinds = set(map(type, present))
    if not kinds:
        return None
    if kinds == {bool} or (kinds == {int} and min(present) in _INT64 and max(present) in _INT64):
        return pl.Series(values)
    if (
        float in kinds
        and kinds <= {int, float}
        and all(value in _INT64 for value in present if type(value) is int)
    ):
        return pl.Series(values, dtype=pl.Float64, strict=False)
    if kinds == {list} and all(isinstance(item, str) for value in present for item in value):
        return pl.Series([value and list(map(_text, value)) for value in values], dtype=pl.List(pl.String))
    return pl.Series([None if value is None else _text(value) for value in values], dtype=pl.String)


def _text(value: Any) -> str:
    if isinstance(value, bytes | bytearray):
        return value.hex()
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=_text)
    return text if text.isascii() else text.encode(errors="replace").decode()
