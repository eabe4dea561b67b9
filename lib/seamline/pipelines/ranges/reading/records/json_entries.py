"""The entries in a JSON value: any string that is one, and objects that spread one over two keys."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, NamedTuple

from seamline.parse.names import plain_name
from seamline.pipelines.ranges.reading.records.fields import key_among, value_at
from seamline.pipelines.ranges.recognising.spellings import (
    COUNT,
    COUNT_AFTER_FIRST,
    FIRST,
    LAST,
    LENGTH,
    WHOLE,
    speaks_of_addresses,
)

MAX_DEPTH = 64
KEY = "key"  # the field that names the key which an entry is under
# Stricter than in lists, because versions, dates and MAC addresses are ordinary strings here.
_ADDRESS = r"(?:\d{1,3}(?:\.\d{1,3}){3}|[\da-fA-F:]*::[\da-fA-F:.]*|(?:[\da-fA-F]{1,4}:){7}[\da-fA-F]{1,4})"
_LONE_ADDRESS = re.compile(_ADDRESS)
# Taken as an entry so that the parser reports it: otherwise a typing error would drop a block unseen.
_MISTYPED_CIDR = r"(?:\d\w{0,2}(?:\.\w{1,4}){2,4}|\d[\da-fA-F]{3}:[\w:]+)/\d\w{0,2}"
_ENTRY = re.compile(rf"\s*(?:{_ADDRESS}(?:/[\d.]*|\s*-\s*{_ADDRESS})?|{_MISTYPED_CIDR})\s*")
# All else that opens as an entry, for the parser to read or refuse. A host name may open with four numbers.
_OPENS_AS_ENTRY = re.compile(
    r"\s*!?(?:\d+(?:\.\d+){3}(?!\d|\.\d|[\w.-]*\.[a-zA-Z]{2,}\.?$)|\d{1,3}(?:\.\d{1,3}){0,2}\.\*(?:\.\*)*$"
    r"|\[?(?:[\da-fA-F]{4}:[\da-fA-F:]*:|:):|\[?(?:[\da-fA-F]{1,4}:){7}[\da-fA-F]{1,4}(?![\w:]))"
)
SEVERAL_ENTRIES = re.compile(rf"\s*{_ADDRESS}\s*[,;|\s]\s*{_ADDRESS}")


def _is_meant_as_entry(text: str) -> bool:
    return bool(_ENTRY.fullmatch(text) or _OPENS_AS_ENTRY.match(text))


class Scope(NamedTuple):
    """An object around an entry."""

    record: dict[str, Any]
    outer: "Scope | None"


class Found(NamedTuple):
    entry: str
    string: int  # how many strings and keys of the text come before it
    scope: Scope | None
    under: str | None
    label: str | None = None
    is_plain: bool = True  # a string value, and not a key or two values

    def value_of(self, name: str) -> Any:
        """From the nearest object that has it."""
        scope = self.scope
        while scope:
            if (value := value_at(scope.record, name)) is not None:
                return value
            scope = scope.outer
        return self.under and self.under.rstrip(" ") if name == KEY else None


@dataclass
class Walk:
    """Gathers entries in the order of the text. With `columns`, only those under these keys."""

    columns: Sequence[str] = ()
    lists: Collection[str | None] = ()  # keys that hold entries, so all else under them is a bad one
    passed_over: set[str | None] = field(default_factory=set)  # keys with a string that is no entry
    found: list[Found] = field(default_factory=list)
    strings: int = 0
    names: set[tuple[str, ...]] = field(default_factory=set)  # the keys of each kind of object

    def visit(self, value: Any, scope: Scope | None, under: str | None, takes: bool, depth: int = 0) -> None:
        if depth > MAX_DEPTH:
            raise RecursionError
        if isinstance(value, str):
            if takes and (
                _is_meant_as_entry(value) or ((self.columns or under in self.lists) and value.strip())
            ):
                self.found.append(Found(value, self.strings, scope, under))
            elif takes:
                self.passed_over.add(under)
            self.strings += 1
        elif isinstance(value, list):
            for item in value:
                self.visit(item, scope, under, takes, depth + 1)
        elif isinstance(value, dict):
            self._visit_object(Scope(value, scope), under, takes, depth)

    def _visit_object(self, scope: Scope, under: str | None, takes: bool, depth: int) -> None:
        record, names = scope.record, tuple(scope.record)
        self.names.add(names)
        keys = _keys_of(names)
        entry, *used = self._spread_entry(record, keys) or [""]
        for name, inner in record.items():
            if entry and name == used[0]:
                self.found.append(Found(entry, self.strings, scope, under, is_plain=False))
            elif takes and name in keys.entries:
                own = Scope(inner, scope) if isinstance(inner, dict) else scope
                label = inner if isinstance(inner, str) else None
                self.found.append(Found(name, self.strings, own, under, label, is_plain=False))
            self.strings += 1
            is_spent = name in used or (name in keys.lengths and _is_size(name, inner, keys))
            is_taken = not is_spent and (not self.columns or (takes and isinstance(inner, list | dict)))
            is_asked = len(self.columns) == 1 and not is_spent and key_among(names, self.columns[0]) == name
            self.visit(inner, scope, name, is_taken or is_asked, depth + 1)

    def _spread_entry(self, record: dict[str, Any], keys: "_Keys") -> list[str]:
        """The entry and the keys that it is spread over, if any."""
        if not self.columns:
            return _two_ends(record, keys) or _address_and_size(record, keys)
        values = [value_at(record, column) for column in self.columns]
        anchor = key_among(tuple(record), self.columns[0])
        if values[0] is None or (anchor and len(values) == 1 and not isinstance(values[0], int)):
            return []
        used = [anchor or key_among(tuple(record), self.columns[0].partition(".")[0]) or ""]
        if len(values) == 1 or values[1] in (None, ""):
            return [] if isinstance(values[0], list | dict) else [str(values[0]), *used]
        first, second = (str(value).strip().lstrip("/") for value in values)
        name = plain_name(self.columns[1])
        is_count = COUNT.fullmatch(name) or COUNT_AFTER_FIRST.fullmatch(name)
        is_length = LENGTH.fullmatch(name) or (second.isdecimal() and not first.isdecimal())
        return [f"{first}{'+' if is_count else '/' if is_length else ' - '}{second}", *used]


class _Keys(NamedTuple):
    """An object's keys by what their names mean, which is the same as for columns."""

    firsts: list[str]
    lasts: list[str]
    wholes: list[str]
    lengths: list[str]
    counts: list[str]
    counts_after_first: list[str]
    entries: frozenset[str]


@lru_cache(4096)
def _keys_of(names: tuple[str, ...]) -> _Keys:
    plain = {name: plain_name(name) for name in names}
    roles = (
        [name for name in names if pattern.fullmatch(plain[name])]
        for pattern in (FIRST, LAST, WHOLE, LENGTH, COUNT, COUNT_AFTER_FIRST)
    )
    firsts, lasts, wholes, lengths, counts, after_first = roles
    entries = frozenset(filter(_is_meant_as_entry, names))
    return _Keys(firsts, lasts, wholes, lengths, counts, after_first, entries)


def _two_ends(value: dict[str, Any], keys: _Keys) -> list[str]:
    """The entry and the two keys that it is spread over, if any."""
    if not keys.lasts:
        return []
    for is_end in (_is_address_end, _is_integer_end):
        if firsts := [name for name in keys.firsts if is_end(name, value[name])]:
            # A last end that is not valid is still taken, to be reported.
            last = next((name for name in keys.lasts if is_end(name, value[name])), keys.lasts[0])
            return [f"{value[firsts[0]]} - {value[last]}", firsts[0], last]
    return []


def _is_address_end(name: str, value: Any) -> bool:
    return isinstance(value, str) and bool(_ENTRY.fullmatch(value))


def _is_integer_end(name: str, value: Any) -> bool:
    """Only under a name such as `ip_from`: a bare `start` is as likely a time."""
    return str(value).isdecimal() and speaks_of_addresses(name)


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
