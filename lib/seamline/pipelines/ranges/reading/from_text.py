"""Reading lists and tables in text files."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from seamline.engines.base import MIB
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
    skip_blanks,
)
from seamline.parse.cells import UNCLOSED, join_quoted_lines, next_cell, split_cells
from seamline.pipelines.ranges.reading.entries import (
    BAR,
    CUT_SHORT,
    NOT_ENTRY,
    NOTHING,
    OPEN_QUOTE,
    Entries,
    parse_entries,
)
from seamline.pipelines.ranges.reading.reader import EntryReader, Listing, join_cells
from seamline.pipelines.ranges.recognising.head import FILLER
from seamline.pipelines.ranges.recognising.shapes import REGISTRY_COLUMNS, ListKind, Shape
from seamline.sources.files import Source
from seamline.sources.splits import CHUNK_BYTES, Split

if TYPE_CHECKING:
    import polars as pl

# A quoted table up to this size is read in one piece, so that its cells may hold line breaks.
SPREADSHEET_BYTES = 16 * MIB
_REGISTRY_VERSION = re.compile(r"\d[\d.]* *\| *[a-z-]+ *\| *\d+ *\|")
_TYPE, _START, _VALUE, _DATE = map(REGISTRY_COLUMNS.index, ("type", "start", "value", "date"))


# The cells of a column, or for None the list's own labels.
Cells = Callable[[int | None], Spans | None]


class Rows(NamedTuple):
    texts: Spans
    lines: Ints  # the line that each row starts on, within its chunk
    line_count: int
    offset: int


def is_spreadsheet(source: Source, shape: Shape) -> bool:
    return shape.quoted and source.size <= SPREADSHEET_BYTES


def rows_of(split: Split, shape: Shape) -> Iterator[Rows]:
    """The split's rows below the file's titles."""
    whole = is_spreadsheet(split.source, shape)
    data_offset = split.source.offset_of_line(shape.titles)
    for chunk in split.chunks(SPREADSHEET_BYTES + 1 if whole else CHUNK_BYTES):
        lines = chunk.lines()
        skipped = int(np.searchsorted(lines.starts, data_offset - chunk.offset))
        texts, numbers = lines.take(slice(skipped, None)), np.arange(skipped, lines.size)
        if whole:
            texts, firsts = _join_rows(texts, shape.delimiter)
            numbers = numbers[firsts]
        yield Rows(texts, numbers, lines.size, chunk.offset)


def _join_rows(lines: Spans, delimiter: int) -> tuple[Spans, Ints]:
    """Like `join_quoted_lines`, but a stray quote does not swallow the rows down to the next quoted cell."""
    rows, firsts = join_quoted_lines(lines, delimiter)
    sizes = np.diff(firsts, append=lines.size)
    opens_row = np.zeros(lines.size, bool)
    opens_row[firsts] = True
    for row in np.flatnonzero(sizes > 1).tolist():
        if rows.item(row).count(b'"') % 2:
            opens_row[firsts[row] : firsts[row] + sizes[row]] = True
    firsts = np.flatnonzero(opens_row)
    lasts = firsts + np.diff(firsts, append=lines.size) - 1
    return Spans(lines.data, lines.starts[firsts], lines.ends[lasts]), firsts


def read_text(reader: EntryReader, split: Split, shape: Shape) -> Iterator[Listing]:
    for rows in rows_of(split, shape):
        entries, cells = _READERS[shape.kind](rows.texts, shape, reader.columns_read(shape.columns))
        for row in np.flatnonzero(entries.outcomes >= NOT_ENTRY).tolist():
            if is_filler(rows.texts.item(row), shape):
                entries.outcomes[row] = NOTHING
            elif not (reader.options.skip_bad or reader.conditions):
                break
        places, values = partial(np.add, rows.texts.starts, rows.offset), partial(_values, cells, shape)
        yield Listing(entries, places, rows.lines.view, rows.line_count, rows.texts.item, values)


def _values(cells: Cells, shape: Shape, name: str | None) -> pl.Series | None:
    column = shape.columns.label if name is None else shape.columns.index_of(name)
    found = None if name is not None and column is None else cells(column)
    return None if found is None else cell_column(found)


def _column(lines: Spans, delimiter: int, column: int | None) -> Spans | None:
    return None if column is None else split_cells(lines, delimiter, [column])[0][0]


def is_filler(line: bytes, shape: Shape) -> bool:
    """A comment, an empty row of a spreadsheet, or the header again, as in files that were joined."""
    text = line.decode(errors="replace").strip(" \t\u00a0\ufeff")
    if text.startswith(";"):
        opens_with_empty_cell = shape.header.startswith(";") or (
            shape.delimiter == SEMICOLON and shape.columns.first
        )
        is_comment = not opens_with_empty_cell
    else:
        is_comment = text.startswith("#") or (text.startswith("//") and shape.kind != ListKind.TABLE)
    is_version = shape.kind == ListKind.REGISTRY and bool(_REGISTRY_VERSION.match(text))
    return is_comment or is_version or not text.strip(FILLER) or text == shape.header.strip()


def cell_column(cells: Spans) -> pl.Series:
    from seamline.kernels.columns import to_column

    return to_column(cells).str.replace_all('""', '"', literal=True)


def _read_list(lines: Spans, shape: Shape, wanted: list[int]) -> tuple[Entries, Cells]:
    entries = parse_entries(lines, shape.grammar)

    def labels(_: int | None) -> Spans:
        found = Spans(lines.data, ints(lines.size), ints(lines.size))
        _label_after(lines.data, entries.rests, lines.ends, found.starts, found.ends)
        return found

    return entries, labels


def _read_table(lines: Spans, shape: Shape, wanted: list[int]) -> tuple[Entries, Cells]:
    columns = shape.columns
    ends = [columns.first, columns.first if columns.second is None else columns.second]
    (first, second, *others), counts = split_cells(lines, shape.delimiter, ends + wanted)
    cells: dict[int | None, Spans] = dict(zip(wanted, others, strict=True))
    texts = first if columns.second is None else join_cells(first, second, columns.joiner)
    entries = parse_entries(texts, shape.grammar)
    # A row with no entry is a fault unless it proves to be filler; a comment is none even if it holds one.
    entries.outcomes[entries.outcomes == NOTHING] = NOT_ENTRY
    entries.outcomes[counts == UNCLOSED] = OPEN_QUOTE
    opening = lines.data[lines.starts]
    is_comment = (opening == HASH) | ((opening == SEMICOLON) & (shape.delimiter != SEMICOLON))
    entries.outcomes[is_comment | (lines.starts == lines.ends)] = NOTHING
    return entries, cells.get


def _read_registry(lines: Spans, shape: Shape, wanted: list[int]) -> tuple[Entries, Cells]:
    """`registry|country|type|start|value`, where the value is a count for IPv4 and a length for IPv6."""
    (kind, start, value, _), counts = split_cells(lines, BAR, [_TYPE, _START, _VALUE, _DATE])
    data = lines.data
    is_ipv6 = data[kind.ends - 1] == ord("6")
    entries = parse_entries(join_cells(start, value, b"+/", is_ipv6), shape.grammar)
    entries.outcomes[entries.outcomes == NOTHING] = NOT_ENTRY
    is_asn = (data[kind.starts] == ord("a")) & (data[kind.starts + 1] == ord("s"))
    is_summary = data[start.starts] == ord("*")
    entries.outcomes[is_asn | is_summary] = NOTHING
    # The value of a record that ends there may have lost digits.
    entries.outcomes[(counts <= _DATE) | (value.ends == value.starts)] = CUT_SHORT
    entries.outcomes[data[lines.starts] == HASH] = NOTHING
    return entries, partial(_column, lines, BAR)


def _read_emule(lines: Spans, shape: Shape, wanted: list[int]) -> tuple[Entries, Cells]:
    texts = Spans(lines.data, lines.starts, ints(lines.size))
    names = Spans(lines.data, ints(lines.size), ints(lines.size))
    _split_levels(*lines, texts.ends, names.starts, names.ends)
    levels = Spans(lines.data, np.minimum(texts.ends + 1, lines.ends), lines.ends)
    return parse_entries(
        texts, shape.grammar
    ), lambda column: _column(levels, COMMA, 0) if column == 1 else names if column else texts


def _read_peer_guardian(lines: Spans, shape: Shape, wanted: list[int]) -> tuple[Entries, Cells]:
    names = Spans(lines.data, lines.starts, ints(lines.size))
    texts = Spans(lines.data, ints(lines.size), lines.ends)
    _split_names(*lines, names.ends, texts.starts)
    return parse_entries(texts, shape.grammar), lambda column: texts if column else names


_READERS = {
    ListKind.LIST: _read_list,
    ListKind.TABLE: _read_table,
    ListKind.REGISTRY: _read_registry,
    ListKind.PEER_GUARDIAN: _read_peer_guardian,
    ListKind.EMULE: _read_emule,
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
def _split_levels(data: Bytes, starts: Ints, ends: Ints, entry_ends: Ints, firsts: Ints, lasts: Ints) -> None:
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
