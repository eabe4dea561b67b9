"""The scanner for lines of labelled values: `key=value` parted by spaces, and LTSV."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from seamline.kernels.compiled import inline, kernel
from seamline.kernels.machine import byte, copy
from seamline.kernels.text import (
    BACKSLASH,
    CLOSE_BRACKET,
    COLON,
    COMMA,
    OPEN_BRACKET,
    QUOTE,
    SPACE,
    TAB,
    Bytes,
    Ints,
    Spans,
    buffer,
    find,
    ints,
    peek,
    same,
    skip_blanks,
    spans_of,
)

_EQUALS = ord("=")
_IN_KEY = np.array([code < 0x80 and (chr(code).isalnum() or chr(code) in "_-.@") for code in range(256)])


class Syntax(NamedTuple):
    name: str
    gap: int
    sign: int


LTSV, KEY_VALUE = Syntax("ltsv", TAB, COLON), Syntax("logfmt", SPACE, _EQUALS)


def pair_values(lines: Spans, syntax: Syntax, keys: Sequence[str], are_words: bool = False) -> list[Spans]:
    """The first value of each key, without quotes or brackets. A missing one is empty and starts at 0."""
    bounds = np.zeros((len(keys), 2, lines.size), np.int64)
    names = spans_of([key.encode() for key in keys])
    _pair_values(lines, syntax.gap, syntax.sign, names, bounds)
    for starts, ends in bounds if are_words else ():
        _first_words(lines.data, starts, ends)
    return [Spans(lines.data, starts, ends) for starts, ends in bounds]


def pair_keys(lines: Spans, syntax: Syntax) -> Spans:
    """The keys of each line, each with its sign."""
    text, offsets = buffer(int((lines.ends - lines.starts).sum())), ints(lines.size + 1)
    _pair_keys(*lines, syntax.gap, syntax.sign, text, offsets)
    return Spans(text, offsets[:-1], offsets[1:])


@inline
def closing_quote(data: Bytes, at: int, end: int) -> int:
    at = find(data, at, end, QUOTE, BACKSLASH)
    while at < end and byte(data, at) == BACKSLASH:
        at = find(data, at + 2, end, QUOTE, BACKSLASH)
    return at


@inline
def _sign_at(data: Bytes, at: int, end: int, sign: int) -> int:
    """The position of the sign after a key that begins here, or -1."""
    after = at
    while after < end and _IN_KEY[byte(data, after)]:
        after += 1
    return after if after > at and peek(data, after, end) == sign else -1


@inline
def _next_pair(data: Bytes, at: int, end: int, gap: int, sign: int) -> tuple[int, int, int]:
    """The next pair's start, sign and end. Its start is `end` if there is none."""
    at = skip_blanks(data, at, end)
    while at < end and _sign_at(data, at, end, sign) < 0:
        at = closing_quote(data, at + 1, end) if gap == SPACE and byte(data, at) == QUOTE else at
        at = skip_blanks(data, find(data, at, end, gap, TAB), end)
    if at >= end:
        return end, end, end
    middle = _sign_at(data, at, end, sign)
    if gap == SPACE and peek(data, middle + 1, end) == QUOTE:
        return at, middle, min(closing_quote(data, middle + 2, end) + 1, end)
    stop = find(data, middle, end, gap, TAB)
    while gap == SPACE and stop < end:  # a bare value with spaces, such as a stamp, runs up to the next key
        following = skip_blanks(data, stop, end)
        if following == end or byte(data, following) == QUOTE or _sign_at(data, following, end, sign) >= 0:
            break
        stop = find(data, following, end, gap, TAB)
    return at, middle, stop - (gap == SPACE and byte(data, stop - 1) == COMMA)


@kernel
def _pair_values(lines: Spans, gap: int, sign: int, names: Spans, bounds: Ints) -> None:
    data, starts, ends = lines
    for row in range(len(starts)):
        key, middle, stop = _next_pair(data, starts[row], ends[row], gap, sign)
        while key < ends[row]:
            for slot in range(len(bounds)):
                is_open = names.ends[slot] - names.starts[slot] == middle - key and not bounds[slot, 0, row]
                if is_open and same(data, key, names.data, names.starts[slot], middle - key):
                    marks = byte(data, middle + 1), byte(data, stop - 1)
                    is_enclosed = marks == (QUOTE, QUOTE) or marks == (OPEN_BRACKET, CLOSE_BRACKET)
                    edge = int(is_enclosed and stop - middle > 2)
                    bounds[slot, 0, row], bounds[slot, 1, row] = middle + 1 + edge, stop - edge
            key, middle, stop = _next_pair(data, stop, ends[row], gap, sign)


@kernel
def _pair_keys(
    data: Bytes, starts: Ints, ends: Ints, gap: int, sign: int, text: Bytes, offsets: Ints
) -> None:
    to = offsets[0] = 0
    for row in range(len(starts)):
        key, middle, stop = _next_pair(data, starts[row], ends[row], gap, sign)
        while key < ends[row]:
            to = copy(text, to, data, key, middle + 1 - key)
            key, middle, stop = _next_pair(data, stop, ends[row], gap, sign)
        offsets[row + 1] = to


@kernel
def _first_words(data: Bytes, starts: Ints, ends: Ints) -> None:
    for row in range(len(starts)):
        ends[row] = find(data, starts[row], ends[row], SPACE, TAB)
