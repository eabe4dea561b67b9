"""The scanner for delimited rows: CSV, TSV and columns parted by spaces."""

from collections.abc import Sequence

import numpy as np

from seamline.kernels.compiled import inline, kernel
from seamline.kernels.machine import VECTOR, byte, matches, trailing_zeros
from seamline.kernels.text import QUOTE, SPACE, Bytes, Ints, Spans, find, ints, peek

UNCLOSED = -1


def split_cells(lines: Spans, delimiter: int, columns: Sequence[int]) -> tuple[list[Spans], Ints]:
    """Cut out the given columns, unquoted and trimmed; a missing cell is empty.

    Also returns each row's number of cells, counted up to the last column asked for, or UNCLOSED where a
    quote never ends. Doubled quotes inside a cell are left doubled.
    """
    distinct = sorted(set(columns))
    slots = np.full(distinct[-1] + 1, -1, np.int64)
    slots[distinct] = range(len(distinct))
    bounds, counts = ints((2, len(distinct), lines.size)), ints(lines.size)
    _split_cells(*lines, delimiter, slots, bounds, counts)
    return [Spans(lines.data, *bounds[:, slots[column]]) for column in columns], counts


def join_quoted_lines(lines: Spans, delimiter: int) -> tuple[Spans, Ints]:
    """Make one row of the lines that a quoted cell runs over. Also returns each row's first line."""
    ends, first_lines = ints(lines.size), ints(lines.size)
    count = _join_quoted_lines(lines.data, lines.starts, lines.ends, delimiter, ends, first_lines)
    return Spans(lines.data, lines.starts[first_lines[:count]], ends[:count]), first_lines[:count]


@inline
def next_cell(data: Bytes, at: int, end: int, delimiter: int) -> tuple[int, int, int]:
    """The cell at a position: its start, its end, and where its delimiter is, or UNCLOSED."""
    while at < end and byte(data, at) == SPACE:
        at += 1
    if peek(data, at, end) != QUOTE:
        stop = last = find(data, at, end, delimiter, delimiter)
        while last > at and byte(data, last - 1) == SPACE:
            last -= 1
        return at, last, stop
    quotes = (matches(data, at, QUOTE) >> 1) | (1 << (VECTOR - 1))
    closing = at + 1 + trailing_zeros(quotes)
    while True:
        if closing >= end:
            return at, at, UNCLOSED
        if byte(data, closing) == QUOTE:
            after = closing + 1
            if after == end or byte(data, after) == delimiter:
                return at + 1, closing, after
            while after < end and byte(data, after) == SPACE:
                after += 1
            if after == end or byte(data, after) == delimiter:
                return at + 1, closing, after
            closing += byte(data, closing + 1) == QUOTE
        closing = find(data, closing + 1, end, QUOTE, QUOTE)


@inline
def _is_plain(data: Bytes, first: int, last: int, quoted: bool) -> bool:
    """Whether some text is a whole cell as it stands."""
    if last <= first:
        return False
    if quoted:
        return byte(data, last) == QUOTE and byte(data, last - 1) != QUOTE
    return byte(data, first) != SPACE and byte(data, last - 1) != SPACE


@kernel
def _split_cells(
    data: Bytes, starts: Ints, ends: Ints, delimiter: int, slots: Ints, bounds: Ints, counts: Ints
) -> None:
    firsts, lasts = bounds[0], bounds[1]
    for row in range(len(starts)):
        at, end, count = starts[row], ends[row], 0
        window, marks = at - 2 * VECTOR, 0  # the delimiters not yet passed, of the bytes from `window` on
        for column in range(len(slots)):
            first = last = end
            if at <= end:
                while marks == 0 and window + 2 * VECTOR < end:
                    window += 2 * VECTOR
                    marks = (
                        matches(data, window, delimiter) | matches(data, window + VECTOR, delimiter) << VECTOR
                    )
                stop = min(window + trailing_zeros(marks), end)
                marks &= marks - 1
                # Most cells end at the next delimiter, which is known without waiting for the cell before.
                quoted = byte(data, at) == QUOTE
                first, last = at + quoted, stop - quoted
                if not _is_plain(data, first, last, quoted):
                    first, last, stop = next_cell(data, at, end, delimiter)
                    window, marks = stop + 1 - 2 * VECTOR, 0
                at, count = (stop + 1, count + 1) if stop != UNCLOSED else (end + 1, UNCLOSED)
            if slots[column] >= 0:
                firsts[slots[column], row], lasts[slots[column], row] = first, last
        counts[row] = count


@kernel
def _join_quoted_lines(
    data: Bytes, starts: Ints, ends: Ints, delimiter: int, row_ends: Ints, first_lines: Ints
) -> int:
    count = line = 0
    while line < len(starts):
        first_lines[count], at = line, starts[line]
        while at <= ends[line]:
            stop = next_cell(data, at, ends[line], delimiter)[2]
            last_line = line
            while stop == UNCLOSED and last_line + 1 < min(len(starts), line + _MAX_CELL_LINES):
                last_line += 1
                stop = next_cell(data, at, ends[last_line], delimiter)[2]
            if stop == UNCLOSED:
                break
            at, line = stop + 1, last_line
        row_ends[count] = ends[line]
        count, line = count + 1, line + 1
    return count


_MAX_CELL_LINES = 20
