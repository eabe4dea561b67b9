"""Which columns of a table hold its ranges, judged by their names and their values."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from ipaddress import IPv4Network
from itertools import pairwise

from seamline.errors import SeamlineError
from seamline.options import ListOptions
from seamline.parse.names import index_of, pick, plain_name
from seamline.pipelines.ranges.reading.entries import Grammar

# Loose on purpose: a mistyped address must count as data, so that it is reported and not skipped as a title.
ADDRESS = r"\[?(?:\d+\.\d+\.(?!\d{4}\b(?!\.))\d+|[\da-fA-F:]*::|(?:[\da-fA-F]{1,4}:){3})"
_ENTRY = re.compile(ADDRESS + r"[\w.:\]]*(?:\s*[-/\u2013]\s*[\w.:\[\]]*|\s+" + ADDRESS + r"\S*)?")
_MISTYPED = re.compile(
    rf"""[-*+>'`\u2022]\s*{ADDRESS}\S*              # behind a bullet or a quote
    | \d{{1,3}}(?:\.[\d*xX]{{1,3}}){{1,3}}(?<=[*xX])  # 10.0.*.*
    | \d{{1,3}}(?:\.\d{{1,3}})?/\d\d?                 # 172.16/12
    | (?=.*\d\.\d)\w{{1,3}}(?:\.\w{{1,3}}){{3}}/\d+   # a letter for a digit
    | (?=\d)\w{{1,3}}(?:\.\w{{1,3}}){{3}}
    | [\da-fA-F]{{4}}:[\w:]+/\d+                      # 2001:db8/32
    """,
    re.VERBOSE,
)
# From /8 to /30. The two longer masks are plausible as last addresses.
NETMASK = "|".join(re.escape(str(IPv4Network((0, length)).netmask)) for length in range(8, 31))
# A netmask follows a unicast address. After one at either end of the space, the same text is a last address.
UNICAST = r"0*(?:[1-9]\d?|1\d\d|2[01]\d|22[0-3])(?:\.\d+){3}"
_LONG_MASKS = ("255.255.255.254", "255.255.255.255")

_NOUN = r"(?:ip(?:v[46])?|addr(?:ess)?|range|num(?:ber)?|int(?:eger)?|network)*"
FIRST = re.compile(rf"{_NOUN}(?:first|start(?:ing)?|begin|from|low(?:er)?|min){_NOUN}")
LAST = re.compile(rf"{_NOUN}(?:last|end(?:ing)?|to|stop|high|upper|max){_NOUN}")
WHOLE = re.compile(
    r"(?:client|remote|ip(?:v[46])?|addr(?:ess)?|range|network|net|cidr|prefix|subnet|block)+(?:e?s)?"
)
LENGTH = re.compile(r"(?:sub)?(?:net)?mask(?:bits)?|(?:prefix|cidr|mask)(?:len|length|size)?|length|len|bits")
COUNT = re.compile(r"num(?:berof)?(?:addresses|ips)|(?:address|ip)count")
COUNT_AFTER_FIRST = re.compile("count")  # beside `ip`, it would count hits


@dataclass(frozen=True)
class Columns:
    """Indices from 0. An entry is the first column, or the two joined by `joiner`."""

    first: int
    second: int | None = None
    joiner: bytes = b"-"
    integers: bool = False
    label: int | None = None
    names: tuple[str, ...] = ()
    width: int = 0

    def index_of(self, name: str) -> int | None:
        return index_of(self.names, name, self.width)

    @property
    def grammar(self) -> Grammar:
        return Grammar(integers=self.integers, counts=self.joiner == b"+")


def is_range_name(name: str) -> bool:
    return any(pattern.fullmatch(plain_name(name)) for pattern in (FIRST, LAST, WHOLE))


def names_decide(names: Sequence[str]) -> bool:
    """Whether the columns can be told without a look at their values."""
    firsts, lasts, wholes = (
        sum(bool(kind.fullmatch(plain_name(name))) for name in names) for kind in (FIRST, LAST, WHOLE)
    )
    return (firsts, lasts, wholes) in ((1, 1, 0), (0, 0, 1))


def is_entry(cell: str) -> bool:
    return bool(_ENTRY.fullmatch(cell))


def is_mistyped(text: str) -> bool:
    """Whether a text that `is_entry` does not know was still meant as one."""
    return bool(_MISTYPED.fullmatch(text))


def choose_columns(
    names: Sequence[str], rows: Sequence[Sequence[str]], options: ListOptions, where: str
) -> Columns | None:
    """`names` is empty for a table with no header, and `rows` is a sample."""
    width = max([len(names), *map(len, rows)])
    table = [
        _Column(
            index,
            plain_name(names[index]) if index < len(names) else "",
            [row[index] for row in rows if index < len(row) and row[index]],
        )
        for index in range(width)
    ]
    if options.columns:
        chosen = [table[pick(names, wanted, where, width)] for wanted in options.columns]
    else:
        chosen = _named_ends(table) or _addresses(table) or _integer_ends(table, where)
    if not chosen:
        return None
    after = max(column.index for column in chosen) + 1
    first, second = chosen[0], chosen[1] if len(chosen) > 1 else None
    return Columns(
        first.index,
        second.index if second else None,
        _joiner(first, second) if second else b"-",
        first.has_integers,
        after if after < width else None,
        tuple(names),
        width,
    )


@dataclass(frozen=True)
class _Column:
    index: int
    name: str
    cells: list[str]  # those of the sample that are not empty

    @cached_property
    def has_entries(self) -> bool:
        return _mostly([is_entry(cell) for cell in self.cells])

    @cached_property
    def has_integers(self) -> bool:
        return _mostly([cell.isdecimal() for cell in self.cells])

    @property
    def has_slashed_lengths(self) -> bool:
        return _mostly([cell.startswith("/") and cell[1:].isdecimal() for cell in self.cells])

    def has_netmasks_for(self, addresses: "_Column") -> bool:
        masks = [bool(re.fullmatch(NETMASK, cell)) for cell in self.cells if cell not in _LONG_MASKS]
        return _mostly(masks) and _mostly([bool(re.fullmatch(UNICAST, cell)) for cell in addresses.cells])


def _named(pattern: re.Pattern[str], columns: list[_Column]) -> list[_Column]:
    return [column for column in columns if pattern.fullmatch(column.name)]


def _usable(table: list[_Column]) -> list[_Column]:
    """The likeliest first. A column with no values in the sample is judged by its name alone."""
    usable = [column for column in table if column.has_entries or column.has_integers or not column.cells]
    return sorted(usable, key=lambda column: (not column.has_entries, not column.has_integers))


def _named_ends(table: list[_Column]) -> list[_Column]:
    texts = [column for column in table if column.has_entries]
    integers = [column for column in table if column.has_integers]
    for among in (texts, integers, _usable(table)):
        if (firsts := _named(FIRST, among)) and (lasts := _named(LAST, among)):
            return [firsts[0], lasts[0]]
    return []


def _addresses(table: list[_Column]) -> list[_Column]:
    """A column of entries, with the one that completes them if they are lone addresses."""
    texts, usable = [column for column in table if column.has_entries], _usable(table)
    candidates = _named(WHOLE, texts) or texts or _named(WHOLE, usable)
    if not candidates:
        return []
    first = candidates[0]
    if _mostly(["/" in cell or "-" in cell for cell in first.cells]):
        return [first]
    sizes = _named(LENGTH, usable) + _named(COUNT, usable)
    if FIRST.fullmatch(first.name):
        sizes += _named(COUNT_AFTER_FIRST, usable)
    for beside in table[first.index + 1 : first.index + 2]:
        is_last = beside.has_entries and (not WHOLE.fullmatch(first.name) or LAST.fullmatch(beside.name))
        if is_last or beside.has_netmasks_for(first) or beside.has_slashed_lengths:
            sizes.append(beside)
    return [first, *[column for column in sizes if column is not first][:1]]


def _integer_ends(table: list[_Column], where: str) -> list[_Column]:
    """Two columns of integers side by side, the second no smaller; or a table that is one such column."""
    if any(FIRST.fullmatch(column.name.replace("hex", "")) for column in table if "hex" in column.name):
        raise SeamlineError(f"{where}: the ends are in hexadecimal; give addresses or decimal integers")
    pairs = [[one, other] for one, other in pairwise(table) if _ascend(one, other)]
    if len(pairs) > 1 and pairs[0][1] is pairs[1][0]:
        raise SeamlineError(
            f"{where}: several columns of integers could be the ends; pick two with --columns"
        )
    if pairs:
        return pairs[0]
    return table if len(table) == 1 and table[0].has_integers else []


def _ascend(one: _Column, other: _Column) -> bool:
    in_order = [
        (len(low), low) <= (len(high), high) for low, high in zip(one.cells, other.cells, strict=False)
    ]
    return one.has_integers and other.has_integers and _mostly(in_order)


def _joiner(first: _Column, second: _Column) -> bytes:
    if COUNT.fullmatch(second.name) or COUNT_AFTER_FIRST.fullmatch(second.name):
        return b"+"
    if second.has_slashed_lengths:
        return b" "
    is_mask = second.has_netmasks_for(first) and not LAST.fullmatch(second.name)
    is_length = LENGTH.fullmatch(second.name) or (second.has_integers and not first.has_integers)
    return b"/" if is_mask or is_length else b"-"


def _mostly(facts: list[bool]) -> bool:
    return bool(facts) and 2 * sum(facts) >= len(facts)
