"""The entries in a JSON value: any string that is one, and objects that spread one over two keys."""

import json
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, NamedTuple

from seamline.parse.names import index_of, plain_name
from seamline.pipelines.ranges.recognising.columns import COUNT, COUNT_AFTER_FIRST, FIRST, LAST, LENGTH, WHOLE

MAX_DEPTH = 64
# Stricter than in lists, because versions, dates and MAC addresses are ordinary strings here.
_ADDRESS = r"(?:\d{1,3}(?:\.\d{1,3}){3}|[\da-fA-F:]*::[\da-fA-F:.]*|(?:[\da-fA-F]{1,4}:){7}[\da-fA-F]{1,4})"
_LONE_ADDRESS = re.compile(_ADDRESS)
# Taken as an entry so that the parser reports it: otherwise a typing error would drop a block unseen.
_MISTYPED_CIDR = r"(?:\d\w{0,2}(?:\.\w{1,4}){2,4}|\d[\da-fA-F]{3}:[\w:]+)/\d\w{0,2}"
_ENTRY = re.compile(rf"\s*(?:{_ADDRESS}(?:/[\d.]*|\s*-\s*{_ADDRESS})?|{_MISTYPED_CIDR})\s*")

Found = tuple[str, str | None]  # an entry and its label


def entries_in(value: Any, key: str | None, label: str | None = None, depth: int = 0) -> Iterator[Found]:
    """Entries, each with the value of `key` in the nearest object around it that has one."""
    if depth > MAX_DEPTH:
        raise RecursionError
    if isinstance(value, str):
        if _ENTRY.fullmatch(value):
            yield value, label
    elif isinstance(value, list):
        for item in value:
            yield from entries_in(item, key, label, depth + 1)
    elif isinstance(value, dict):
        keys = _keys_of(tuple(value), key)
        if keys.label is not None and (own := value[keys.label]) is not None:
            label = own if isinstance(own, str) else json.dumps(own, ensure_ascii=False)
        entry, *used = _two_ends(value, keys) or _address_and_size(value, keys) or [""]
        if entry:
            yield entry, label
        for name, inner in value.items():
            if name in used or (name in keys.lengths and _is_size(name, inner, keys)):
                continue
            if _ENTRY.fullmatch(name):
                yield name, inner if isinstance(inner, str) and key is None else label
            yield from entries_in(inner, key, name.rstrip(" ") if key == "key" else label, depth + 1)


class _Keys(NamedTuple):
    """An object's keys by what their names mean, which is the same as for columns."""

    label: str | None
    firsts: list[str]
    lasts: list[str]
    wholes: list[str]
    lengths: list[str]
    counts: list[str]
    counts_after_first: list[str]


@lru_cache(4096)
def _keys_of(names: tuple[str, ...], key: str | None) -> _Keys:
    plain = {name: plain_name(name) for name in names}
    # A number picks a column, but never a key.
    label = None if key is None or (key.isdecimal() and key not in names) else index_of(names, key)
    roles = (
        [name for name in names if pattern.fullmatch(plain[name])]
        for pattern in (FIRST, LAST, WHOLE, LENGTH, COUNT, COUNT_AFTER_FIRST)
    )
    return _Keys(None if label is None else names[label], *roles)


def _two_ends(value: dict[str, Any], keys: _Keys) -> list[str]:
    """The entry and the two keys that it is spread over, if any."""
    if not keys.lasts:
        return []
    for is_end in (_is_address_end, _is_integer_end):
        if firsts := [name for name in keys.firsts if is_end(name, value[name])]:
            # A last end that is not valid is still taken, to be reported.
            last = next((name for name in keys.lasts if is_end(name, value[name])), keys.lasts[0])
            return [f"{value[firsts[0]]}-{value[last]}", firsts[0], last]
    return []


def _is_address_end(name: str, value: Any) -> bool:
    return isinstance(value, str) and bool(_ENTRY.fullmatch(value))


def _is_integer_end(name: str, value: Any) -> bool:
    """Only under a name such as `ip_from`: a bare `start` is as likely a time."""
    return str(value).isdecimal() and bool(re.search("ip|addr", name.lower()))


def _address_and_size(value: dict[str, Any], keys: _Keys) -> list[str]:
    """The same for an address with a prefix length, a netmask or a count."""
    counts = keys.counts
    if keys.counts_after_first and any(_is_address_end(name, value[name]) for name in keys.firsts):
        counts = counts + keys.counts_after_first
    sizes = [name for name in keys.lengths + counts if _is_size(name, value[name], keys)]
    if not sizes:
        return []
    size = sizes[0]
    joiner = "+" if size in counts else "/"
    named = keys.firsts + keys.wholes if size in keys.counts_after_first else keys.wholes + keys.firsts
    # Beside a whole CIDR the length says nothing new, and must not widen a gateway's address.
    if any("/" in str(value[name]) and _is_address_end(name, value[name]) for name in named):
        return []
    for name in [*named, *value]:
        if name != size and isinstance(value[name], str) and _LONE_ADDRESS.fullmatch(value[name]):
            return [f"{value[name]}{joiner}{str(value[size]).lstrip('/')}", name, size]
    return []


def _is_size(name: str, value: Any, keys: _Keys) -> bool:
    if name in keys.wholes:  # `prefix` and `cidr` hold a length or an entry
        return str(value).lstrip("/").isdecimal()
    return value not in (None, "") and not isinstance(value, list | dict) and "/" not in str(value)[1:]
