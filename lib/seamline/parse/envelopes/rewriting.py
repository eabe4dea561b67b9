"""The envelopes that are spread through a line: colour codes, and the escapes that come with quotes.

Each line is rewritten where it lies, in a copy of the buffer, so that other spans of it stay true.
"""

import numpy as np

from seamline.kernels.compiled import inline, kernel
from seamline.kernels.machine import byte, copy
from seamline.kernels.text import (
    BACKSLASH,
    ESCAPE,
    OPEN_BRACKET,
    QUOTE,
    SEMICOLON,
    SLASH,
    Array,
    Bytes,
    Ints,
    Spans,
    find,
    is_digit,
    peek,
)

_COLOUR, _ERASE = b"mK"  # grep and compilers write the second after each colour


def without_colours(lines: Spans) -> tuple[Spans, Array]:
    """The lines without their colour codes, and which of them had any."""
    coloured = np.empty(lines.size, np.bool_)
    _find_codes(*lines, coloured)
    if not coloured.any():
        return lines, coloured
    plain = Spans(lines.data.copy(), lines.starts, lines.ends.copy())
    _drop_codes(*plain)
    return plain, coloured


def unescaped(texts: Spans) -> Spans:
    """What stood between quotes. Its first quote shows whether quotes were doubled, escaped or left alone."""
    plain = Spans(texts.data.copy(), texts.starts, texts.ends.copy())
    _drop_escapes(*plain)
    return plain


def restore(rewritten: Bytes, lines: Spans) -> None:
    """Put some lines back into a copy of their buffer."""
    if lines.size and rewritten is not lines.data:
        _restore(rewritten, *lines)


@kernel
def _restore(rewritten: Bytes, data: Bytes, starts: Ints, ends: Ints) -> None:
    for row in range(len(starts)):
        copy(rewritten, starts[row], data, starts[row], ends[row] - starts[row])


@inline
def code_end(data: Bytes, at: int, end: int) -> int:
    """The position after the colour code at a position, or that position if there is none."""
    if peek(data, at, end) != ESCAPE or peek(data, at + 1, end) != OPEN_BRACKET:
        return at
    last = at + 2
    while is_digit(peek(data, last, end)) or peek(data, last, end) == SEMICOLON:
        last += 1
    return last + 1 if peek(data, last, end) in (_COLOUR, _ERASE) else at


@inline
def _next_code(data: Bytes, at: int, end: int) -> tuple[int, int]:
    """Where the next code begins and ends, or `end` twice."""
    at = find(data, at, end, ESCAPE, ESCAPE)
    while at < end and code_end(data, at, end) == at:
        at = find(data, at + 1, end, ESCAPE, ESCAPE)
    return at, code_end(data, at, end)


@kernel
def _find_codes(data: Bytes, starts: Ints, ends: Ints, coloured: Array) -> None:
    for row in range(len(starts)):
        coloured[row] = _next_code(data, starts[row], ends[row])[0] < ends[row]


@kernel
def _drop_codes(data: Bytes, starts: Ints, ends: Ints) -> None:
    for row in range(len(starts)):
        to, at = _next_code(data, starts[row], ends[row])
        while at < ends[row]:
            code, after = _next_code(data, at, ends[row])
            for place in range(at, code):
                data[to + place - at] = data[place]
            to, at = to + code - at, after
        ends[row] = to


@kernel
def _drop_escapes(data: Bytes, starts: Ints, ends: Ints) -> None:
    for row in range(len(starts)):
        at = to = starts[row]
        end = ends[row]
        quote = find(data, at, end, QUOTE, QUOTE)
        if at < quote < end and byte(data, quote - 1) == BACKSLASH:
            escape = BACKSLASH
        elif peek(data, quote + 1, end) == QUOTE:
            escape = QUOTE
        else:
            continue
        while at < end:
            if byte(data, at) == escape:
                following = peek(data, at + 1, end)
                at += following == QUOTE or (escape == BACKSLASH and following in (BACKSLASH, SLASH))
            data[to] = data[at]
            at, to = at + 1, to + 1
        ends[row] = to
