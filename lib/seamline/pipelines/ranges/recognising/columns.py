"""Which columns of a table hold its ranges, judged by their names and their values."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from seamline.errors import SeamlineError, excerpt
from seamline.options import ListOptions
from seamline.parse.names import index_of, pick, plain_name
from seamline.pipelines.ranges.reading.entries import Grammar
from seamline.pipelines.ranges.recognising.sampled import SampledColumn
from seamline.pipelines.ranges.recognising.spellings import (
    ACTION,
    COUNT,
    COUNT_AFTER_FIRST,
    FIRST,
    LAST,
    LEAST_ADDRESS,
    LENGTH,
    MAX_LENGTH,
    WHOLE,
    is_range_name,
    speaks_of_addresses,
)

_Table = list[SampledColumn]
# What libraries and spreadsheets call the columns of a table that had no header.
_NUMBERED = re.compile(r"(?i)(?:_c?|f|col(?:umn)?[_ ]?)?\d+")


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
    action: int | None = None  # the column that says whether a row allows or denies
    doubt: str = ""  # why other columns could as well be the ranges

    def index_of(self, name: str) -> int | None:
        index = index_of(self.names, name, self.width)
        return self.action if index is None and name.lower() == ACTION else index

    def name_of(self, index: int) -> str:
        return self.names[index] if index < len(self.names) and self.names[index] else str(index + 1)

    def require_certainty(self, where: str) -> None:
        if self.doubt:
            raise SeamlineError(f"{where}: {self.doubt}")

    @property
    def grammar(self) -> Grammar:
        return Grammar(integers=self.integers, counts=self.joiner == b"+", joined=self.second is not None)


def names_decide(names: Sequence[str]) -> bool:
    """Whether the columns can be told without a look at their values."""
    firsts, lasts, wholes = (
        [name for name in names if kind.fullmatch(plain_name(name))] for kind in (FIRST, LAST, WHOLE)
    )
    if (len(firsts), len(lasts), len(wholes)) == (1, 1, 0):
        return len(names) == 2 or speaks_of_addresses(firsts[0]) or plain_name(firsts[0]) == "first"
    return (len(firsts), len(lasts), len(wholes)) == (0, 0, 1)


def choose_columns(
    names: Sequence[str], rows: Sequence[Sequence[str]], options: ListOptions, where: str
) -> Columns | None:
    """`names` is empty for a table with no header, and `rows` is a sample."""
    width = max([len(names), *map(len, rows)])
    titles = [] if all(_NUMBERED.fullmatch(str(name)) for name in names) else names
    table = [
        SampledColumn(
            index,
            titles[index] if index < len(titles) else "",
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
    first, second = chosen[0], chosen[1] if len(chosen) > 1 else None
    actions = (
        column for column in table if column.has_actions or (column.name == ACTION and not column.cells)
    )
    return Columns(
        first.index,
        second.index if second else None,
        _joiner(first, second) if second else b"-",
        first.has_integers,
        _own_label(table, chosen),
        tuple(names),
        width,
        next((column.index for column in actions), None),
        "" if options.columns else _doubt(table, chosen),
    )


def _named(pattern: re.Pattern[str], columns: _Table) -> _Table:
    return [column for column in columns if pattern.fullmatch(column.name)]


def _usable(table: _Table) -> _Table:
    """The likeliest first. A column with no values in the sample is judged by its name alone."""
    usable = [column for column in table if column.has_entries or column.has_integers or not column.cells]
    return sorted(usable, key=lambda column: (not column.has_entries, not column.has_integers))


def _named_ends(table: _Table) -> _Table:
    """Ends that hold no addresses, and do not speak of them, give way to a column that does."""
    texts = [column for column in table if column.has_entries]
    integers = [column for column in table if column.has_integers]
    has_rival = texts or any(speaks_of_addresses(column.name) for column in _named(WHOLE, _usable(table)))
    for among in (texts, integers, _usable(table)):
        if (firsts := _named(FIRST, among)) and (lasts := _named(LAST, among)):
            first = firsts[0]
            is_certain = first.has_entries or speaks_of_addresses(first.name) or not (first.cells or texts)
            return [first, lasts[0]] if is_certain or not has_rival else []
    return []


def _addresses(table: _Table) -> _Table:
    """A column of entries, with the one that completes them if they are lone addresses."""
    texts, usable = [column for column in table if column.has_entries], _usable(table)
    candidates = _named(WHOLE, texts) or texts or _named(WHOLE, usable)
    if not candidates:
        return []
    first = candidates[0]
    if first.has_whole_ranges:
        return [first]
    sizes = _named(LENGTH, usable) + _named(COUNT, usable)
    if FIRST.fullmatch(first.name):
        sizes += _named(COUNT_AFTER_FIRST, usable)
    for beside in table[first.index + 1 : first.index + 2]:
        is_last = beside.has_entries and (LAST.fullmatch(beside.name) or not (first.name and beside.name))
        if is_last or beside.has_netmasks_for(first) or beside.has_slashed_lengths:
            sizes.append(beside)
    sizes += [column for column in texts if column.has_netmasks_of_blocks_at(first)]
    return [first, *[column for column in sizes if column is not first][:1]]


def _integer_ends(table: _Table, where: str) -> _Table:
    """Two columns of integers side by side, the second no smaller; or a table that is one such column."""
    if any(FIRST.fullmatch(column.name.replace("hex", "")) for column in table if "hex" in column.name):
        raise SeamlineError(f"{where}: the ends are in hexadecimal; give addresses or decimal integers")
    pairs = [[one, other] for one, other in pairwise(table) if one.is_below(other)]
    if len(pairs) > 1 and pairs[0][1] is pairs[1][0]:
        raise SeamlineError(
            f"{where}: several columns of integers could be the ends; pick two with --columns"
        )
    if pairs:
        return pairs[0]
    return table if len(table) == 1 and table[0].has_integers else []


def _joiner(first: SampledColumn, second: SampledColumn) -> bytes:
    if COUNT.fullmatch(second.name) or COUNT_AFTER_FIRST.fullmatch(second.name):
        return b"+"
    if second.has_slashed_lengths:
        return b" "
    if LAST.fullmatch(second.name):
        return b"-"
    is_length = LENGTH.fullmatch(second.name) or (second.has_integers and not first.has_integers)
    return b"/" if is_length or second.has_netmasks_for(first) else b"-"


def _own_label(table: _Table, chosen: _Table) -> int | None:
    """The first column after the ranges that is not about their size. Beside a maximum length, the origin."""
    origins = [column for column in table if column.name in ("asn", "origin", "originas")]
    if origins and _named(MAX_LENGTH, table):
        return origins[0].index
    for column in table[max(column.index for column in chosen) + 1 :]:
        if chosen[0].name and not (column.name or column.cells):  # a spreadsheet's empty column
            continue
        is_named_size = any(kind.fullmatch(column.name) for kind in (LENGTH, MAX_LENGTH, COUNT))
        is_size = column.has_netmasks or column.has_slashed_lengths
        if not (
            is_named_size or is_size or (not column.name and column.has_lengths_of(chosen[0], chosen[-1]))
        ):
            return column.index
    return None


def _doubt(table: _Table, chosen: _Table) -> str:
    first, after = chosen[0], table[chosen[0].index + 1 : chosen[0].index + 2]
    if first.has_integers and not is_range_name(first.name):
        if all(len(cell) < 9 and int(cell) < LEAST_ADDRESS for cell in chosen[-1].cells if cell.isdecimal()):
            return "its only numbers are too small to be addresses; if they are, name them with --columns"
        if len(chosen) == 2 and first.name and chosen[1].name:
            return f"{_titles(chosen)} are not named as the two ends of a range; if they are, give --columns"
    if len(chosen) == 2 and LAST.fullmatch(chosen[1].name):
        return ""
    rivals = [
        column
        for column in table
        if column.name and column.has_entries and not column.has_netmasks and column not in chosen[1:]
    ]
    if len(rivals := _named(WHOLE, rivals) or rivals) > 1 and not _holds_the_others(first, rivals):
        return (
            f"{_titles(rivals)} each hold addresses, and are not named as the two ends of a range; "
            f"pick one with --columns {rivals[0].title}, or give both ends as --columns FIRST,LAST"
        )
    if len(chosen) == 1 and after and after[0].could_be_lengths_of(first):
        address, number, place = first.cells[0], after[0].cells[0], first.index + 1
        return (
            f"{address} and {number} could be one address and a number, or the block {address}/{number}; "
            f"give --columns {place} or --columns {place},{place + 1}"
        )
    if len(chosen) == 1 and after and not after[0].name and after[0].could_be_counts_of(first):
        return (
            f"{first.cells[0]} and {after[0].cells[0]} could be one address and a number, or a block and its "
            f"size; give --columns {first.index + 1}, or a header that names them start and count"
        )
    return ""


def _holds_the_others(first: SampledColumn, rivals: _Table) -> bool:
    """As a network does its gateway."""
    others = [column for column in rivals if column is not first]
    is_network = bool(WHOLE.fullmatch(first.name)) and first.has_whole_ranges
    return is_network and not any(column.has_whole_ranges for column in others)


def _titles(columns: _Table) -> str:
    return " and ".join(excerpt(column.title) for column in columns)
