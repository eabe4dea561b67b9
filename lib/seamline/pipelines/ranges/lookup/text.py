"""Reading the addresses to look up. Every row counts, also one that holds a host name or nothing of use."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from seamline.engines.base import MIB
from seamline.errors import SeamlineError, UsageError, excerpt
from seamline.kernels.columns import to_column
from seamline.kernels.text import HASH, SEMICOLON, Array, Ints, Spans
from seamline.options import ListOptions
from seamline.parse.cells import UNCLOSED, split_cells
from seamline.parse.head import cells_of
from seamline.parse.names import index_of
from seamline.pipelines.ranges.lookup.batches import (
    ADDRESS,
    AddressFile,
    AddressRows,
    address_column,
    holds_addresses,
)
from seamline.pipelines.ranges.reading.entries import Grammar
from seamline.pipelines.ranges.reading.from_text import (
    SPREADSHEET_BYTES,
    Rows,
    cell_column,
    is_filler,
    is_spreadsheet,
    rows_of,
)
from seamline.pipelines.ranges.recognising.columns import Columns
from seamline.pipelines.ranges.recognising.head import FILLER, HOST_NAME, has_content
from seamline.pipelines.ranges.recognising.shapes import Shape, list_shape, table_shape
from seamline.pipelines.ranges.recognising.spellings import is_entry, is_range_name
from seamline.pipelines.ranges.recognising.text_tables import TextTable, find_table
from seamline.pipelines.ranges.search import parse_addresses, trim
from seamline.sources.files import Source
from seamline.sources.splits import Split, line_at

_OPEN_QUOTE = (
    f"a quote is not closed (a cell may hold line breaks in a file of up to {SPREADSHEET_BYTES // MIB} MiB)"
)
_ZEEK_HEADER = "#fields\t"
_SEVERAL_FIELDS = re.compile(r'[,;|"]|\S\s+\S')
_MARKS = re.compile(r"[,;|\t]")
# What a log writes where it has no address, and the names of columns that look the same.
_STAND_IN = re.compile(rf"{HOST_NAME.pattern}|[a-z][a-z_-]*\d[\w-]*|localhost|unknown|n/a|-")
_COLUMN_NAME = re.compile(r"(?i)(?:.*[._ -])?(?:ip(?:v?\d)?|addr(?:ess)?|src|dst|host)|col(?:umn)?\d+")


@dataclass(frozen=True)
class TextRows(AddressFile):
    shape: Shape
    names: tuple[str, ...]
    keeps: bool
    is_one_piece: bool

    @classmethod
    def of(cls, source: Source, lines: list[str], column: str | None, keeps: bool) -> "TextRows":
        lines = [line.removeprefix(_ZEEK_HEADER) for line in lines]
        shape = _shape(lines, column, source.name)
        if not shape.delimiter:
            return cls(shape, (shape.header.strip('"') or ADDRESS,), keeps, False)
        rows = [cells_of(line, chr(shape.delimiter)) for line in lines[shape.titles :] if has_content(line)]
        names = _distinct(shape.columns.names or [""] * max(map(len, rows), default=1))
        sample = {
            name: [row[at] for row in rows if at < len(row) and row[at]] for at, name in enumerate(names)
        }
        if not column and any(map(holds_addresses, sample.values())):
            first = names.index(address_column(sample, None, source.name))
            shape = replace(shape, columns=Columns(first), grammar=Grammar())
        shape = replace(shape, quoted=shape.quoted or keeps)  # a line break in a cell may come late
        return cls(shape, names, keeps, is_spreadsheet(source, shape))

    @property
    def is_whole(self) -> bool:
        return self.is_one_piece

    def describe(self) -> str:
        if not self.shape.delimiter:
            return "an address on each line"
        column = self.names[self.shape.columns.first]
        return f"a table parted by {chr(self.shape.delimiter)!r}, with addresses in {column!r}"

    def schema(self) -> pl.Schema:
        return pl.Schema(dict.fromkeys(self.names if self.keeps else [ADDRESS], pl.String))

    def read(self, split: Split) -> Iterator[AddressRows]:
        for rows in rows_of(split, self.shape):
            cells = self._table(split.source, rows) if self.shape.delimiter else self._list(rows.texts)
            addresses = cells[self.shape.columns.first]
            to_text = cell_column if self.shape.delimiter else to_column
            own = dict(zip(self.schema(), map(to_text, cells if self.keeps else [addresses]), strict=True))
            yield AddressRows(parse_addresses(addresses, self.shape.grammar.integers), pl.DataFrame(own))

    def _list(self, lines: Spans) -> list[Spans]:
        kept = _is_row(lines, lines, self.shape)
        return [trim(lines if kept.all() else lines.take(kept))]

    def _table(self, source: Source, rows: Rows) -> list[Spans]:
        lines, first, width = rows.texts, self.shape.columns.first, len(self.names)
        wanted = range(width + 1 if self.keeps else first + 1)
        cells, counts = split_cells(lines, self.shape.delimiter, wanted)
        kept = _is_row(lines, cells[first], self.shape)
        if first and len(marked := np.flatnonzero(~kept & (lines.data[lines.starts] == HASH))):
            kept[marked] = [self._is_tagged_row(lines.item(row)) for row in marked.tolist()]
        if self.keeps:
            self._require_fit(source, rows, np.flatnonzero(kept & ((counts == UNCLOSED) | (counts > width))))
        return cells[:width] if kept.all() else [own.take(kept) for own in cells[:width]]

    def _is_tagged_row(self, line: bytes) -> bool:
        """A row may open as a comment does, with a ticket's number or a channel's name."""
        text = line.decode(errors="replace")
        is_full = len(cells_of(text, chr(self.shape.delimiter))) == len(self.names)
        return is_full and text[1:2] not in " #" and text != self.shape.header

    def _require_fit(self, source: Source, rows: Rows, doubtful: Ints) -> None:
        """No cell may be lost. Empty ones past the last column are only a spreadsheet's padding."""
        lines, width = rows.texts.take(doubtful), len(self.names)
        (rest,), counts = split_cells(lines, self.shape.delimiter, [width])
        is_padded = rest.starts >= lines.ends
        for row in np.flatnonzero((counts == UNCLOSED) | ~is_padded).tolist():
            beyond = lines.data[rest.starts[row] : lines.ends[row]].tobytes()
            if counts[row] == UNCLOSED or beyond.strip(FILLER.encode()):
                cause = _OPEN_QUOTE if counts[row] == UNCLOSED else f"the row has more than {width} cells"
                line = line_at(source, rows.offset + int(lines.starts[row]))
                raise SeamlineError(f"{source.name}:{line}: {cause}: {excerpt(lines.item(row))}")


def _shape(lines: list[str], column: str | None, where: str) -> Shape:
    """One address on each line, or a column of a table."""
    content, columns = list(filter(has_content, lines)), (column,) if column else ()
    is_parted = 2 * sum(bool(_SEVERAL_FIELDS.search(line)) for line in content) > len(content)
    table = None
    if columns or is_parted:
        try:
            table = find_table(_without_host_rows(lines, columns), ListOptions(columns), where)
        except SeamlineError as error:
            if column:
                raise
            raise UsageError(f"{where}: name the column of addresses with --column") from error
    if table is None or _has_only_counts(table):
        return _one_to_a_line(lines)
    if table.header:
        return replace(table_shape(table, lines), titles=table.header_line or lines.index(table.header) + 1)
    cells = [line.count(table.delimiter) for line in lines[: table.titles + 1]]
    return replace(table_shape(table, lines), titles=[count >= cells[-1] for count in cells].index(True))


def _distinct(header: Sequence[str]) -> tuple[str, ...]:
    """A column with no name has its number, and so has the second of one name."""
    names: list[str] = []
    for number, name in enumerate(header, 1):
        names.append(name or f"column{number}")
        while names[-1] in names[:-1]:
            names[-1] += f"_{number}"
    return tuple(names)


def _has_only_counts(table: TextTable) -> bool:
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

    # Empty cells at its end would make the first row too wide for its header.
    lines = [_unpadded(line) if row == first else line for row, line in enumerate(lines)]
    return ["" if is_host_row(row, cells) else lines[row] for row, cells in enumerate(rows)]


def _unpadded(line: str) -> str:
    mark = line[-1:]
    return line.rstrip(mark) if mark in ",;" and mark in line.rstrip(mark) else line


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
