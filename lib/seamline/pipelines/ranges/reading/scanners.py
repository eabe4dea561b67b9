"""From the lines of a text file to entries and fields, for each kind of list."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from seamline.kernels.compiled import kernel
from seamline.kernels.machine import byte
from seamline.kernels.text import (
    CLOSE_BRACKET,
    COLON,
    COMMA,
    DASH,
    DOT,
    HASH,
    NEWLINE,
    OPEN_BRACKET,
    SEMICOLON,
    SLASH,
    SPACE,
    TAB,
    Bytes,
    Ints,
    Spans,
    find,
    ints,
    peek,
    read_number,
    skip_blanks,
)
from seamline.parse.cells import UNCLOSED, next_cell, split_cells
from seamline.pipelines.ranges.reading.entries import (
    BAR,
    CUT_SHORT,
    NOT_ENTRY,
    NOT_STATEMENT,
    NOTHING,
    OPEN_QUOTE,
    Entries,
    parse_entries,
)
from seamline.pipelines.ranges.reading.reader import join_cells
from seamline.pipelines.ranges.recognising.formats import EMULE_COLUMNS, REGISTRY_COLUMNS
from seamline.pipelines.ranges.recognising.shapes import ListKind, Shape

_TYPE, _START, _VALUE, _DATE = map(REGISTRY_COLUMNS.index, ("type", "start", "value", "date"))
_LEVEL = EMULE_COLUMNS.index("level")
_HIGHEST_BLOCKED = 127
_LEAST_CELLS = 3  # of a row in a table format that has a name


class Scanned(NamedTuple):
    entries: Entries
    texts: Spans  # that they were parsed from
    cells: Callable[[int | None], Spans | None]  # of a column, or for None the labels of a list that has none
    rows: Ints | None = None  # each entry's line, if one may have several


def scan(lines: Spans, shape: Shape, wanted: list[int]) -> Scanned:
    """`wanted` are the columns whose cells will be asked for."""
    if shape.statements:
        from seamline.pipelines.ranges.reading.statements import scan_statements

        return scan_statements(lines, shape.statements)
    return _SCANNERS[shape.kind](lines, shape, wanted)


def _column(lines: Spans, delimiter: int, column: int | None) -> Spans | None:
    return None if column is None else split_cells(lines, delimiter, [column])[0][0]


def _scan_list(lines: Spans, shape: Shape, wanted: list[int]) -> Scanned:
    entries = parse_entries(lines, shape.grammar)

    def labels(_: int | None) -> Spans:
        found = Spans(lines.data, ints(lines.size), ints(lines.size))
        _label_after(lines.data, entries.rests, lines.ends, found.starts, found.ends)
        return found

    return Scanned(entries, lines, labels)


def _scan_table(lines: Spans, shape: Shape, wanted: list[int]) -> Scanned:
    columns = shape.columns
    ends = [columns.first, columns.first if columns.second is None else columns.second]
    wanted = [*wanted, _LEAST_CELLS - 1] if shape.format else wanted
    (first, second, *others), counts = split_cells(lines, shape.delimiter, ends + wanted)
    cells: dict[int | None, Spans] = dict(zip(wanted, others, strict=True))
    texts = first if columns.second is None else join_cells(first, second, columns.joiner)
    entries = parse_entries(texts, shape.grammar)
    # A row with no entry is a fault unless it proves to be filler; a comment is none even if it holds one.
    entries.outcomes[entries.outcomes == NOTHING] = NOT_ENTRY
    if shape.format:
        entries.outcomes[(counts < _LEAST_CELLS) | (second.ends == second.starts)] = NOT_STATEMENT
    entries.outcomes[counts == UNCLOSED] = OPEN_QUOTE
    opening = lines.data[lines.starts]
    is_comment = (opening == HASH) | ((opening == SEMICOLON) & (shape.delimiter != SEMICOLON))
    entries.outcomes[is_comment | (lines.starts == lines.ends)] = NOTHING
    return Scanned(
        entries, texts, lambda column: cells.get(column) or _column(lines, shape.delimiter, column)
    )


def _scan_registry(lines: Spans, shape: Shape, wanted: list[int]) -> Scanned:
    """`registry|country|type|start|value`, where the value is a count for IPv4 and a length for IPv6."""
    (kind, start, value, _), counts = split_cells(lines, BAR, [_TYPE, _START, _VALUE, _DATE])
    data = lines.data
    is_ipv6 = data[kind.ends - 1] == ord("6")
    texts = join_cells(start, value, b"+/", is_ipv6)
    entries = parse_entries(texts, shape.grammar)
    entries.outcomes[entries.outcomes == NOTHING] = NOT_ENTRY
    is_asn = (data[kind.starts] == ord("a")) & (data[kind.starts + 1] == ord("s"))
    is_summary = data[start.starts] == ord("*")
    entries.outcomes[is_asn | is_summary] = NOTHING
    # The value of a record that ends there may have lost digits.
    entries.outcomes[(counts <= _DATE) | (value.ends == value.starts)] = CUT_SHORT
    entries.outcomes[data[lines.starts] == HASH] = NOTHING
    return Scanned(entries, texts, partial(_column, lines, BAR))


def _scan_emule(lines: Spans, shape: Shape, wanted: list[int]) -> Scanned:
    texts = Spans(lines.data, lines.starts, ints(lines.size))
    names = Spans(lines.data, ints(lines.size), ints(lines.size))
    levels = ints(lines.size)
    _split_levels(*lines, texts.ends, levels, names.starts, names.ends)
    entries = parse_entries(texts, shape.grammar)
    if _LEVEL not in wanted:  # whoever asks for the levels gets them all
        is_range = (entries.outcomes != NOTHING) & (entries.outcomes < NOT_ENTRY)
        entries.outcomes[is_range & (levels > _HIGHEST_BLOCKED)] = shape.allowed_level
    rests = Spans(lines.data, np.minimum(texts.ends + 1, lines.ends), lines.ends)
    return Scanned(
        entries, texts, lambda at: _column(rests, COMMA, 0) if at == _LEVEL else names if at else texts
    )


def _scan_peer_guardian(lines: Spans, shape: Shape, wanted: list[int]) -> Scanned:
    names = Spans(lines.data, lines.starts, ints(lines.size))
    texts = Spans(lines.data, ints(lines.size), lines.ends)
    _split_names(*lines, names.ends, texts.starts)
    return Scanned(parse_entries(texts, shape.grammar), texts, lambda column: texts if column else names)


_SCANNERS = {
    ListKind.LIST: _scan_list,
    ListKind.TABLE: _scan_table,
    ListKind.REGISTRY: _scan_registry,
    ListKind.PEER_GUARDIAN: _scan_peer_guardian,
    ListKind.EMULE: _scan_emule,
}


@kernel
def _label_after(data: Bytes, rests: Ints, ends: Ints, firsts: Ints, lasts: Ints) -> None:
    """The field after each entry, up to the separator that came before it. A comment is not a label."""
    for row in range(len(rests)):
        end = ends[row]
        at = skip_blanks(data, rests[row], end)
        mark = peek(data, at, end)
        if mark == HASH or (mark == SEMICOLON and at > rests[row]):
            at = end
        elif mark in (COMMA, SEMICOLON, BAR):
            at += 1
        else:
            mark = TAB if peek(data, rests[row], end) == TAB else HASH
        firsts[row], lasts[row], _ = next_cell(data, min(at, end), end, mark)


@kernel
def _split_levels(
    data: Bytes, starts: Ints, ends: Ints, entry_ends: Ints, levels: Ints, firsts: Ints, lasts: Ints
) -> None:
    """`first - last , level , name`. The name is the rest of the line, with any commas and quotes in it."""
    for row in range(len(starts)):
        end = ends[row]
        comma = find(data, starts[row], end, COMMA, COMMA)
        # A dot or a colon after the comma is no level but the last address, which must not be lost.
        level_end = find(data, comma + 1, end, COMMA, COMMA)
        is_lone = find(data, starts[row], comma, DASH, SLASH) == comma
        if is_lone and find(data, comma + 1, level_end, DOT, COLON) < level_end:
            comma, level_end = level_end, find(data, level_end + 1, end, COMMA, COMMA)
        entry_ends[row] = comma
        levels[row] = read_number(data, skip_blanks(data, comma + 1, end), min(level_end, end))[1]
        name = skip_blanks(data, min(level_end + 1, end), end)
        first, last, stop = next_cell(data, name, end, NEWLINE)
        firsts[row], lasts[row] = (name, end) if stop == UNCLOSED else (first, last)


@kernel
def _split_names(data: Bytes, starts: Ints, ends: Ints, name_ends: Ints, entry_starts: Ints) -> None:
    """`name:first-last`. The name may hold colons, and so may the addresses, inside brackets."""
    for row in range(len(starts)):
        start, at, depth = starts[row], ends[row] - 1, 0
        while at >= start and (byte(data, at) != COLON or depth):
            depth += (byte(data, at) == CLOSE_BRACKET) - (byte(data, at) == OPEN_BRACKET)
            at -= 1
        opening = skip_blanks(data, start, ends[row])
        first, second = peek(data, opening, ends[row]), peek(data, opening + 1, ends[row])
        is_comment = first in (HASH, SEMICOLON) or first == second == SLASH
        if is_comment or find(data, max(at, start), ends[row], DASH, SLASH) == ends[row]:
            at = start - 1
        entry_starts[row] = at + 1
        while at > start and byte(data, at - 1) == SPACE:
            at -= 1
        name_ends[row] = max(at, start)
