"""Reading the addresses to look up. Every row counts, also one that holds a host name or nothing of use."""

import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import polars as pl

from seamline.errors import SeamlineError
from seamline.kernels.columns import to_column
from seamline.kernels.text import HASH, SEMICOLON, Array, Spans
from seamline.options import ListOptions
from seamline.parse.cells import split_cells
from seamline.parse.names import index_of
from seamline.pipelines.ranges.reading.from_text import cell_column, is_filler, rows_of
from seamline.pipelines.ranges.recognising.columns import is_entry, is_range_name
from seamline.pipelines.ranges.recognising.head import HOST_NAME, has_content, sample_lines
from seamline.pipelines.ranges.recognising.shapes import (
    HEAD_BYTES,
    JSON_START,
    PARQUET_START,
    Shape,
    list_shape,
    table_shape,
)
from seamline.pipelines.ranges.recognising.text_tables import Table, find_table
from seamline.pipelines.ranges.search import trim
from seamline.sources.files import Source
from seamline.sources.splits import Split

_SEVERAL_FIELDS = re.compile(r'[,;|"]|\S\s+\S')
_MARKS = re.compile(r"[,;|\t]")
# What a log writes where it has no address, and the names of columns that look the same.
_STAND_IN = re.compile(rf"{HOST_NAME.pattern}|[a-z][a-z_-]*\d[\w-]*|localhost|unknown|n/a|-")
_COLUMN_NAME = re.compile(r"(?i)(?:.*[._ -])?(?:ip(?:v?\d)?|addr(?:ess)?|src|dst|host)|col(?:umn)?\d+")


def address_shape(source: Source, columns: tuple[str, ...]) -> Shape:
    """One address on each line, or a column of a table."""
    head, _ = source.head(HEAD_BYTES)
    if head.startswith(PARQUET_START) or JSON_START.match(head):
        raise SeamlineError(
            f"{source.name}:1: addresses to look up come as lines of text, or a column of a CSV file"
        )
    lines = sample_lines(head)
    content = list(filter(has_content, lines))
    is_parted = 2 * sum(bool(_SEVERAL_FIELDS.search(line)) for line in content) > len(content)
    table = None
    if columns or is_parted:
        table = find_table(_without_host_rows(lines, columns), ListOptions(columns), source.name)
    if table is None or _has_only_counts(table):
        return _one_to_a_line(lines)
    if table.header:
        return replace(table_shape(table, lines), titles=table.header_line or lines.index(table.header) + 1)
    cells = [line.count(table.delimiter) for line in lines[: table.titles + 1]]
    return replace(table_shape(table, lines), titles=[count >= cells[-1] for count in cells].index(True))


def read_addresses(split: Split, shape: Shape) -> Iterator[pl.DataFrame]:
    for rows in rows_of(split, shape):
        lines = cells = rows.texts
        if shape.delimiter:
            (cells,), _ = split_cells(lines, shape.delimiter, [shape.columns.first])
        kept = _is_row(lines, cells, shape)
        cells = cells if kept.all() else cells.take(kept)
        yield (cell_column(cells) if shape.delimiter else to_column(trim(cells))).to_frame("address")


def _has_only_counts(table: Table) -> bool:
    """Two unnamed columns of integers after a word are statuses and sizes, and no addresses."""
    columns = table.columns
    return bool(columns.integers and columns.first and columns.second and not table.header_line)


def _one_to_a_line(lines: list[str]) -> Shape:
    shape = list_shape(lines)
    titles = next((row for row in range(shape.titles) if _stands_in(lines[row])), shape.titles)
    above = [row for row in range(titles) if has_content(lines[row])]
    if titles == len(lines):  # with no data below them, only a column's name is known to be no row
        titles = next((row + 1 for row in above if _names_a_column(lines[row])), 0)
    header = next((lines[row] for row in reversed(above) if _names_a_column(lines[row])), "")
    return replace(shape, titles=titles, header=header)


def _without_host_rows(lines: list[str], asked: tuple[str, ...]) -> list[str]:
    """Blank the data rows that hold no address, which would pass for headers and hide the column."""
    rows = [_loose_cells(line) for line in lines]
    places = ((row, at) for row, cells in enumerate(rows) for at, cell in enumerate(cells) if is_entry(cell))
    first, column = next(places, (len(rows), None))

    def is_host_row(row: int, cells: list[str]) -> bool:
        is_asked_for = any(index_of(cells, name) is not None for name in asked if not name.isdecimal())
        if is_asked_for or any(map(is_entry, cells)) or any(map(is_range_name, cells)):
            return False
        own = cells if column is None else cells[column : column + 1]
        return row > first or any(map(_stands_in, own)) or (own == [""] and any(map(str.isdecimal, cells)))

    return ["" if is_host_row(row, cells) else lines[row] for row, cells in enumerate(rows)]


def _loose_cells(line: str) -> list[str]:
    """A row's cells, before its delimiter is known."""
    return [cell.strip(' "') for cell in (_MARKS.split(line) if _MARKS.search(line) else line.split())]


def _names_a_column(text: str) -> bool:
    return is_range_name(text) or bool(_COLUMN_NAME.fullmatch(text))


def _stands_in(text: str) -> bool:
    return bool(_STAND_IN.fullmatch(text)) and not _names_a_column(text)


def _is_row(lines: Spans, cells: Spans, shape: Shape) -> Array:
    kept: Array = lines.ends > lines.starts
    opening = lines.data[cells.starts]
    doubtful = (opening < ord("0")) | (opening > ord("9")) | (cells.ends == cells.starts)
    is_comment = (lines.data[lines.starts] == HASH) | (lines.data[lines.starts] == SEMICOLON)
    for row in np.flatnonzero(kept & (doubtful | is_comment)).tolist():
        kept[row] = not is_filler(lines.item(row), shape)
    return kept
