"""Reading the addresses to look up. Every row counts, also one that holds a host name or nothing of use."""

import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import polars as pl

from seamline.errors import SeamlineError
from seamline.fields.cells import split_cells
from seamline.fields.columns import to_column
from seamline.fields.text import HASH, SEMICOLON, Array, Spans
from seamline.options import ListOptions
from seamline.ranges.columns import is_entry, is_range_name
from seamline.ranges.from_text import cell_column, is_filler, rows_of
from seamline.ranges.head import HOST_NAME, has_content, sample_lines
from seamline.ranges.networks import trim
from seamline.ranges.shapes import HEAD_BYTES, JSON_START, PARQUET_START, Shape, list_shape, table_shape
from seamline.ranges.text_tables import find_table
from seamline.sources.files import Source
from seamline.sources.splits import Split

_SEVERAL_FIELDS = re.compile(r'[,;|"]|\S\s+\S')
_WORD = re.compile(r'[^\s,;|"]+')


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
        table = find_table(_without_host_rows(lines), ListOptions(columns), source.name)
    # Two unnamed columns of integers may be the ends of ranges, but here they are statuses and sizes.
    if table is None or (table.columns.integers and table.columns.second and not table.header_line):
        shape = list_shape(lines)
        return replace(shape, titles=shape.header_line, header=shape.header if shape.header_line else "")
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


def _without_host_rows(lines: list[str]) -> list[str]:
    """Blank the data rows that hold no address, which would pass for headers and hide the column."""
    words = [_WORD.findall(line) for line in lines]
    first = next((row for row, own in enumerate(words) if any(map(is_entry, own))), None)

    def is_host_row(row: int, own: list[str]) -> bool:
        if any(map(is_entry, own)) or any(map(is_range_name, own)):
            return False
        is_below_data = first is not None and row > first
        has_number = first is not None and any(map(str.isdecimal, own))
        return is_below_data or has_number or any(map(HOST_NAME.fullmatch, own))

    return ["" if is_host_row(row, own) else lines[row] for row, own in enumerate(words)]


def _is_row(lines: Spans, cells: Spans, shape: Shape) -> Array:
    kept: Array = lines.ends > lines.starts
    opening = lines.data[cells.starts]
    doubtful = (opening < ord("0")) | (opening > ord("9")) | (cells.ends == cells.starts)
    is_comment = (lines.data[lines.starts] == HASH) | (lines.data[lines.starts] == SEMICOLON)
    for row in np.flatnonzero(kept & (doubtful | is_comment)).tolist():
        kept[row] = not is_filler(lines.item(row), shape)
    return kept
