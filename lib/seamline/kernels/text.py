"""Spans of a byte buffer, and the kernels that cut a buffer into lines and put pieces together."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from seamline.kernels.compiled import inline, kernel
from seamline.kernels.machine import VECTOR, byte, copy, count_ones, matches, prefetch, trailing_zeros, word

Bytes = NDArray[np.uint8]
Ints = NDArray[np.int64]
Array = NDArray[Any]

# Kernels load whole words and vectors, so every buffer has this many spare bytes after its last span.
PADDING = 64
_BLOCK = 2 * VECTOR  # the bytes whose matches fill a word
_ROWS_AHEAD = 16  # how early a kernel asks for the text of a row

TAB, NEWLINE, RETURN, ESCAPE = b"\t\n\r\x1b"
SPACE, QUOTE, APOSTROPHE, HASH, PERCENT, PLUS, COMMA, DASH, DOT, SLASH = b" \"'#%+,-./"
ZERO, COLON, SEMICOLON, QUESTION, BACKSLASH, UNDERSCORE = b"0:;?\\_"
OPEN_BRACKET, CLOSE_BRACKET, OPEN_BRACE, CLOSE_BRACE, LESS, GREATER = b"[]{}<>"
LOWER_A, LOWER_CASE = ord("a"), 0x20
_CRLF = int.from_bytes(b"\r\n", "little")
_HEX_VALUES = np.array(["0123456789abcdef".find(chr(code).lower()) for code in range(256)], np.int8)


class Spans(NamedTuple):
    """Row i is `data[starts[i]:ends[i]]`."""

    data: Bytes
    starts: Ints
    ends: Ints

    @property
    def size(self) -> int:
        return len(self.starts)

    def take(self, rows: Array | slice) -> "Spans":
        return Spans(self.data, self.starts[rows], self.ends[rows])

    def item(self, row: int) -> bytes:
        return self.data[self.starts[row] : self.ends[row]].tobytes()

    def blank(self) -> "Spans":
        return Spans(self.data, self.starts, self.starts)


def ints(size: int | tuple[int, ...]) -> Ints:
    return np.empty(size, np.int64)


def buffer(size: int) -> Bytes:
    return np.empty(size + PADDING, np.uint8)


def padded(content: Any) -> Bytes:
    """Copy any bytes-like object into a buffer that kernels may read."""
    given = np.frombuffer(content, np.uint8)
    data = buffer(len(given))
    data[: len(given)] = given
    return data


def spans_of(items: Sequence[bytes]) -> Spans:
    offsets = np.cumsum([0, *map(len, items)], dtype=np.int64)
    return Spans(padded(b"".join(items)), offsets[:-1], offsets[1:])


def split_lines(data: Bytes, start: int, end: int, lone_return: bool = True) -> Spans:
    """Cut `data[start:end]` into lines. With `lone_return`, CR ends a line too and CRLF is one line end."""
    capacity = (end - start) // 12 + _BLOCK
    while True:
        starts, ends = ints(capacity), ints(capacity)
        count = _split_lines(data, start, end, RETURN if lone_return else NEWLINE, starts, ends)
        if count + _BLOCK <= capacity:
            return Spans(data, starts[:count], ends[:count])
        capacity = count + 2 * _BLOCK


def lines_of(content: bytes, lone_return: bool = True) -> Spans:
    return split_lines(padded(content), 0, len(content), lone_return)


def pack(spans: Spans) -> Spans:
    """Copy the rows, in order, into a buffer of their own with nothing between them."""
    data, offsets = buffer(int((spans.ends - spans.starts).sum())), ints(spans.size + 1)
    _pack(spans.data, spans.starts, spans.ends, data, offsets)
    return Spans(data, offsets[:-1], offsets[1:])


def joined(spans: Spans) -> Bytes:
    return pack(spans).data[:-PADDING]


def interleave(columns: Sequence[Spans]) -> Spans:
    """Concatenate columns row by row."""
    bases = np.cumsum([0, *(len(column.data) for column in columns[:-1])])
    starts = np.column_stack([column.starts for column in columns]) + bases
    ends = np.column_stack([column.ends for column in columns]) + bases
    packed = pack(Spans(np.concatenate([column.data for column in columns]), starts.ravel(), ends.ravel()))
    width = len(columns)
    return Spans(packed.data, packed.starts[::width].copy(), packed.ends[width - 1 :: width].copy())


def concatenate(pieces: Sequence[Spans]) -> Spans:
    """The rows of one piece after another's."""
    data, bases = pieces[0].data, np.zeros(len(pieces), np.int64)
    if any(piece.data is not data for piece in pieces):
        pieces = [pack(piece) for piece in pieces]
        data = np.concatenate([piece.data for piece in pieces])
        bases[1:] = np.cumsum([len(piece.data) for piece in pieces[:-1]])
    shifts = bases.repeat([piece.size for piece in pieces])
    starts = np.concatenate([piece.starts for piece in pieces]) + shifts
    return Spans(data, starts, np.concatenate([piece.ends for piece in pieces]) + shifts)


def items(pieces: Iterable[Spans]) -> list[bytes]:
    return [piece.item(row) for piece in pieces for row in range(piece.size)]


def repeated(text: bytes, count: int) -> Spans:
    return spans_of([text]).take(np.zeros(count, np.int64))


@kernel
def _split_lines(data: Bytes, start: int, end: int, other_end: int, starts: Ints, ends: Ints) -> int:
    """Return the number of lines. If they leave no room for a block's more, return only a bound."""
    breaks = 0
    for block in range(start, end, _BLOCK):
        found = _block_matches(data, block, end, NEWLINE) | _block_matches(data, block, end, other_end)
        if breaks + _BLOCK <= len(ends):
            _put_places(ends, breaks, block, found)
        breaks += count_ones(found)
    if breaks + _BLOCK > len(ends):
        return breaks
    count = 0
    for index in range(breaks):
        at = ends[index]
        starts[count], ends[count] = start, at
        count += start <= at  # else it is the second half of CRLF
        start = at + 1
        if index + 1 < breaks and ends[index + 1] == start and word(data, at) & 0xFFFF == _CRLF:
            start += other_end == RETURN
    starts[count], ends[count] = start, end
    return count + (start < end)


@inline
def _block_matches(data: Bytes, at: int, end: int, wanted: int) -> int:
    """Bit i is set where `data[at + i]` is the wanted byte, for a block of 64 or up to `end`."""
    found = matches(data, at, wanted) | matches(data, at + VECTOR, wanted) << VECTOR
    return found if at + _BLOCK <= end else found & ~(-1 << end - at)


@inline
def _put_places(places: Ints, to: int, block: int, found: int) -> None:
    """Write the position of each bit. The first is written even if there is none, which spares a branch."""
    while True:
        places[to] = block + trailing_zeros(found)
        to, found = to + 1, found & (found - 1)
        if not found:
            break


@kernel
def _pack(data: Bytes, starts: Ints, ends: Ints, target: Bytes, offsets: Ints) -> None:
    at = offsets[0] = 0
    for row in range(len(starts)):
        if row + _ROWS_AHEAD < len(starts) and ends[row] - starts[row] > VECTOR:
            start, end = starts[row + _ROWS_AHEAD], ends[row + _ROWS_AHEAD]
            for place in (start, (start + end) >> 1, end):
                prefetch(data, place)
        at = copy(target, at, data, starts[row], ends[row] - starts[row])
        offsets[row + 1] = at


@inline
def look_ahead(data: Bytes, starts: Ints, row: int) -> None:
    """Ask for a later row's text, since a chunk does not fit in the core's own cache."""
    prefetch(data, starts[min(row + _ROWS_AHEAD, len(starts) - 1)])


@inline
def find(data: Bytes, at: int, end: int, one: int, other: int) -> int:
    """The position of the first of two bytes, or `end`."""
    while at < end:
        found = matches(data, at, one) | matches(data, at, other)
        if found:
            return min(at + trailing_zeros(found), end)
        at += VECTOR
    return end


@inline
def same(data: Bytes, at: int, other: Bytes, other_at: int, size: int) -> bool:
    while size >= 8:
        if word(data, at) != word(other, other_at):
            return False
        at, other_at, size = at + 8, other_at + 8, size - 8
    return (word(data, at) ^ word(other, other_at)) & ((1 << 8 * size) - 1) == 0


@inline
def peek(data: Bytes, at: int, end: int) -> int:
    """The byte at a position, or 0 past the end."""
    return byte(data, at) if at < end else 0


@inline
def is_digit(character: int) -> bool:
    return ZERO <= character <= ZERO + 9


@inline
def is_letter(character: int) -> bool:
    return LOWER_A <= character | LOWER_CASE < LOWER_A + 26


@inline
def hex_value(character: int) -> int:
    """The value of a hexadecimal digit, or -1."""
    return int(_HEX_VALUES[character & 0xFF])


@inline
def read_number(data: Bytes, at: int, end: int) -> tuple[int, int]:
    """Read digits up to `end`. Return the position after them and their value."""
    value = 0
    while at < end and is_digit(byte(data, at)):
        value = value * 10 + byte(data, at) - ZERO
        at += 1
    return at, value


@inline
def skip_blanks(data: Bytes, at: int, end: int) -> int:
    """Step over spaces, tabs and the invisible characters that come with pasted or concatenated text."""
    while at < end:
        character = byte(data, at)
        if character in (SPACE, TAB):
            at += 1
        elif character < 0xC2:
            break
        elif at + 2 <= end and word(data, at) & 0xFFFF == _NO_BREAK_SPACE:
            at += 2
        elif at + 3 <= end and word(data, at) & 0xFFFFFF in (_BOM, _ZERO_WIDTH_SPACE):
            at += 3
        else:
            break
    return at


_NO_BREAK_SPACE, _BOM, _ZERO_WIDTH_SPACE = (
    int.from_bytes(character.encode(), "little") for character in "\u00a0\ufeff\u200b"
)
