"""Finding a table in the first lines of a text file: its delimiter, its header and its columns."""

from dataclasses import dataclass, replace

from seamline.errors import UsageError
from seamline.options import ListOptions
from seamline.parse.head import Head, Row, cells_of
from seamline.parse.names import plain_name
from seamline.pipelines.ranges.recognising.columns import Columns, choose_columns
from seamline.pipelines.ranges.recognising.head import FAILED_CELL, has_content
from seamline.pipelines.ranges.recognising.spellings import PARTY, is_entry, is_mistyped, is_range_name

_DELIMITERS = "\t;,| "  # the earlier wins a tie
_HEADER_REACH = 20  # how many rows above the data a header may be
_YEAR_DIGITS = 4
_STAND_INS = ("-", "n/a", "null", "none", "unknown")


@dataclass(frozen=True)
class TextTable:
    delimiter: str
    columns: Columns
    titles: int  # lines above the data
    header: str
    header_line: int  # from 1, if the header names the ranges' columns; else 0
    entries: int  # sampled rows that hold one where the columns say


def find_table(lines: list[str], options: ListOptions, where: str) -> TextTable | None:
    return next(iter(best_tables(lines, options, where)), None)


def best_tables(lines: list[str], options: ListOptions, where: str) -> list[TextTable]:
    """Those of each delimiter in which most rows hold an entry. Spaces part only as a last resort."""
    tables, refusals = [], []
    for delimiter in Head(lines).delimiters(_DELIMITERS) or [","]:
        try:
            if table := _parted_by(delimiter, lines, options, where):
                tables.append(table)
        except UsageError as error:  # another delimiter may give the column that was asked for
            refusals.append(error)
    if refusals and not tables:
        raise refusals[0]
    best = max(map(_merit, tables), default=None)
    return [table for table in tables if _merit(table) == best]


def _merit(table: TextTable) -> tuple[int, bool, bool, bool]:
    return table.entries, table.header_line > 0, table.delimiter != " ", table.columns.width > 1


def _parted_by(delimiter: str, lines: list[str], options: ListOptions, where: str) -> TextTable | None:
    rows = _rows(lines, delimiter)
    start = _first_data_line(rows, default=len(lines))
    data = [row for line, row in rows.items() if line >= start]
    width = len(data[0]) if data else 0

    named = _named_header(lines[:start], rows, delimiter, width)
    wide_enough = [line for line, row in rows.items() if line < start and len(row) >= width]
    if delimiter == " ":  # else any title would do
        wide_enough = [line for line in wide_enough if len(rows[line]) == width]
    header_at = max(wide_enough, default=None) if named is None else named
    header = "" if header_at is None else lines[header_at]
    names = [name.lstrip("#/ ") for name in cells_of(header, delimiter)]

    columns = choose_columns(names, data, options, where)
    if columns is None:
        return None
    columns = _across_a_dash(columns, data)
    firsts = [row[columns.first] for row in data if columns.first < len(row)]
    entries = sum(is_entry(cell) or (columns.integers and cell.isdecimal()) for cell in firsts)
    header_line = 0 if named is None else named + 1
    # Under a header that names the ranges, every row is data, however it looks.
    return TextTable(
        delimiter, columns, header_line if named in rows else start, header, header_line, entries
    )


def _rows(lines: list[str], delimiter: str) -> dict[int, Row]:
    """The cells of each line that is no comment, by its index."""
    rows = Head(lines).rows(delimiter)
    # A leading semicolon opens a comment, unless the header shows that the first column is empty.
    is_indented = delimiter == ";" and any(
        line.startswith(";") and len(row) > 2 and any(map(is_range_name, row))
        for line, row in zip(lines, rows, strict=True)
    )
    return {
        index: row
        for index, (line, row) in enumerate(zip(lines, rows, strict=True))
        if has_content(line) or (is_indented and line.startswith(";") and any(row))
    }


def _first_data_line(rows: dict[int, Row], default: int) -> int:
    """The first row with an entry or, in a table that has none, with two integers."""
    start = next((line for line, row in rows.items() if any(map(is_entry, row))), None)
    if start is None:
        numeric = (line for line, row in rows.items() if sum(map(str.isdecimal, row)) >= min(2, len(row)))
        return next(numeric, default)
    return next(line for line, row in rows.items() if line == start or _is_like_data(row, rows[start]))


def _is_like_data(row: Row, data: Row) -> bool:
    """Whether a row above the first entry is data that lacks one, which must not pass for a header."""
    if len(row) != len(data):
        return False
    pairs = list(zip(row, data, strict=True))
    integers = [cell for cell, below in pairs if cell.isdecimal() and below.isdecimal()]
    has_integer_ends = len(integers) >= 2 and max(map(len, integers)) > _YEAR_DIGITS
    strangers = [cell for cell, below in pairs if is_entry(below)]
    repeats = any(cell and cell == below for cell, below in pairs) and not any(map(is_range_name, strangers))
    is_stand_in = any(cell.lower() in _STAND_INS or FAILED_CELL.match(cell) for cell in strangers)
    return (
        has_integer_ends or any(map(is_mistyped, strangers)) or is_stand_in or (repeats and bool(strangers))
    )


def _named_header(above: list[str], rows: dict[int, Row], delimiter: str, width: int) -> int | None:
    """The nearest line above the data that names a column of ranges. It may be a comment."""
    candidates = [index for index, line in enumerate(above) if index in rows or line.startswith(("#", "//"))]
    for index in reversed(candidates[-_HEADER_REACH:]):
        cells = cells_of(above[index], delimiter)
        # Prose has words such as "address" too, so a comment or a row of words needs the data's width.
        is_comment = index not in rows
        fits = len(cells) == width > 1 if is_comment else (delimiter != " " or len(cells) == width)
        has_parties = sum(bool(PARTY.fullmatch(plain_name(cell))) for cell in cells) > 1
        if fits and (has_parties or any(map(is_range_name, cells))):
            return index
    return None


def _across_a_dash(columns: Columns, data: list[Row]) -> Columns:
    """In a table parted by spaces, `first - last` is three cells."""
    dash, last = columns.first + 1, columns.first + 2
    is_split = any(len(row) > last and row[dash] == "-" and is_entry(row[last]) for row in data)
    if columns.second is not None or not is_split:
        return columns
    return replace(columns, second=last, label=last + 1)
