"""Reading lists and tables in text files."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from seamline.engines.base import MIB
from seamline.kernels.points import FAMILIES
from seamline.kernels.text import (
    HASH,
    SEMICOLON,
    SPACE,
    Ints,
    Spans,
)
from seamline.parse.cells import join_quoted_lines
from seamline.pipelines.ranges.model import ListTally
from seamline.pipelines.ranges.reading.entries import (
    NOT_ENTRY,
    NOTHING,
)
from seamline.pipelines.ranges.reading.reader import EntryReader, Listing
from seamline.pipelines.ranges.reading.scanners import Scanned, scan
from seamline.pipelines.ranges.recognising.downloads import is_cut_off
from seamline.pipelines.ranges.recognising.head import FAILED_CELL, FILLER
from seamline.pipelines.ranges.recognising.shapes import ListKind, Shape
from seamline.sources.files import TYPED, Source
from seamline.sources.rejects import Reject
from seamline.sources.splits import CHUNK_BYTES, Split

if TYPE_CHECKING:
    import polars as pl

# A quoted table up to this size is read in one piece, so that its cells may hold line breaks.
SPREADSHEET_BYTES = 16 * MIB
_CUT_OFF = "the last line seems cut short, as by a failed download"
_REGISTRY_VERSION = re.compile(r"\d[\d.]* *\| *[a-z-]+ *\| *\d+ *\|")


class Rows(NamedTuple):
    texts: Spans
    lines: Ints  # the line that each row starts on, within its chunk
    line_count: int
    offset: int


def is_spreadsheet(source: Source, shape: Shape) -> bool:
    statements = shape.statements
    spans_lines = shape.quoted or bool(statements and (statements.continues or statements.catch_all))
    return spans_lines and source.size <= SPREADSHEET_BYTES


def rows_of(split: Split, shape: Shape) -> Iterator[Rows]:
    """The split's rows below the file's titles."""
    whole = is_spreadsheet(split.source, shape)
    data_offset = split.source.offset_of_line(shape.titles)
    for chunk in split.chunks(SPREADSHEET_BYTES + 1 if whole else CHUNK_BYTES):
        lines = chunk.lines()
        skipped = int(np.searchsorted(lines.starts, data_offset - chunk.offset))
        texts, numbers = lines.take(slice(skipped, None)), np.arange(skipped, lines.size)
        if whole and (not shape.statements or shape.statements.continues):
            texts, firsts = _join_continued(texts) if shape.statements else _join_rows(texts, shape.delimiter)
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
    return _joined_from(lines, np.flatnonzero(opens_row))


def _join_continued(lines: Spans) -> tuple[Spans, Ints]:
    goes_on = (lines.ends > lines.starts) & (lines.data[lines.ends - 1] == ord("\\"))
    return _joined_from(lines, np.flatnonzero(~np.append(False, goes_on)[:-1]))


def _joined_from(lines: Spans, firsts: Ints) -> tuple[Spans, Ints]:
    lasts = firsts + np.diff(firsts, append=lines.size) - 1
    return Spans(lines.data, lines.starts[firsts], lines.ends[lasts]), firsts


def read_text(reader: EntryReader, split: Split, shape: Shape, tally: ListTally) -> Iterator[Listing]:
    columns = shape.columns
    action = None if columns.action is None else columns.name_of(columns.action)
    names = tuple(map(columns.name_of, range(max(columns.width, len(columns.names)))))
    for rows in rows_of(split, shape):
        scanned = scan(rows.texts, shape, reader.columns_read(columns))
        if scanned.rows is not None:
            rows = rows._replace(texts=rows.texts.take(scanned.rows), lines=rows.lines[scanned.rows])
        outcomes = scanned.entries.outcomes
        for row in np.flatnonzero(outcomes >= NOT_ENTRY).tolist():
            if is_filler(rows.texts.item(row), shape):
                outcomes[row] = NOTHING
            elif not (reader.options.skip_bad or reader.conditions):
                break
        outcomes[_failed_cells(rows.texts, np.flatnonzero(outcomes == NOTHING))] = NOT_ENTRY
        if split.end is None and not split.source.path.startswith(TYPED):
            tally.cut = _cut_off(rows, scanned)
        yield Listing(
            scanned.entries,
            partial(np.add, rows.texts.starts, rows.offset),
            rows.lines.view,
            rows.line_count,
            rows.texts.item,
            partial(_values, scanned, shape),
            action=action,
            names=() if shape.kind == ListKind.LIST else names,
            more_faults=partial(_overruling, rows, scanned, shape),
        )


def _failed_cells(texts: Spans, skipped: Ints) -> list[int]:
    starts = texts.starts[skipped]
    likely = skipped[(texts.data[starts] == HASH) & (texts.data[starts + 1] > SPACE)]
    return [row for row in likely.tolist() if FAILED_CELL.match(texts.item(row).decode(errors="replace"))]


def _overruling(rows: Rows, scanned: Scanned, shape: Shape) -> list[Reject]:
    if not (shape.statements and shape.statements.catch_all):
        return []
    from seamline.pipelines.ranges.reading.catch_alls import overruling

    return overruling(rows.texts, rows.lines, scanned.entries.outcomes, shape.statements)


def _cut_off(rows: Rows, scanned: Scanned) -> Reject | None:
    """The last of these rows, if it would show a download to be cut short were it the file's last."""
    texts = rows.texts
    last = next((row for row in reversed(range(texts.size)) if texts.ends[row] > texts.starts[row]), None)
    if last is None or scanned.entries.outcomes[last] not in FAMILIES:
        return None
    has_line_end = texts.data[texts.ends[last]] in b"\r\n"
    entry = scanned.texts.item(last).rstrip()
    ends_the_line = texts.item(last).rstrip().endswith(entry[-1:])
    if not (ends_the_line and is_cut_off(entry.decode(errors="replace"), has_line_end)):
        return None
    return Reject(int(rows.lines[last]) - rows.line_count, _CUT_OFF, texts.item(last))


def _values(scanned: Scanned, shape: Shape, name: str | None) -> pl.Series | None:
    column = shape.columns.label if name is None else shape.columns.index_of(name)
    if name is None or (column is not None and shape.kind != ListKind.LIST):
        return None if (found := scanned.cells(column)) is None else cell_column(found)
    # All that a list knows of columns is the action that its labels may open with.
    labels = None if column is None or column != shape.columns.action else _values(scanned, shape, None)
    return None if labels is None else labels.str.extract(r"^(\S+)")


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
