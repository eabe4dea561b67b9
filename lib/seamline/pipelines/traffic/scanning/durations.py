"""Reads latencies."""

import numpy as np

from seamline.fields import UNITS
from seamline.kernels.compiled import apart, inline, kernel
from seamline.kernels.machine import word
from seamline.kernels.text import (
    APOSTROPHE,
    COMMA,
    DASH,
    DOT,
    LOWER_CASE,
    PLUS,
    SPACE,
    Array,
    Bytes,
    Ints,
    Spans,
    is_digit,
    is_letter,
    look_ahead,
    peek,
    read_number,
    skip_blanks,
)

_SECOND = UNITS["s"]
_LONGEST = 10**8 * _SECOND  # anything longer is a stamp
_MOST_DIGITS = 18
_POWERS = np.array([float(10**digits) for digits in range(_MOST_DIGITS + 1)])
_NO_BREAK_SPACE, _NARROW_SPACE = (int.from_bytes(space.encode(), "little") for space in "\u00a0\u202f")
_EXPONENT = ord("e")
_SUFFIXES = {name: UNITS[name] for name in ("ns", "us", "µs", "ms", "s", "sec")}
_SUFFIXES |= {"m": 60 * _SECOND, "h": 3600 * _SECOND}
_NAMES = np.array([int.from_bytes(name.encode(), "little") for name in _SUFFIXES])
_NANOS = np.array(list(_SUFFIXES.values()))


def read_durations(texts: Spans, unit: int | Ints) -> Array:
    """Seconds, or NaN. The unit is in nanoseconds, and 0 leaves only the texts that say their own.

    The parts of `1m30s` add up, and so do a load balancer's three times.
    """
    seconds = np.empty(texts.size, np.float64)
    _read_durations(*texts, np.full(texts.size, unit, np.int64), seconds)
    return seconds


@apart
def _read_thousands(data: Bytes, at: int, end: int, value: float, unit: int) -> tuple[int, float]:
    """Go on through groups of three digits. A lone one is a fraction after a dot, and in seconds."""
    mark, groups = peek(data, at, end), 0
    size = 2 if word(data, at) & 0xFFFF == _NO_BREAK_SPACE else 1
    size = 3 if word(data, at) & 0xFFFFFF == _NARROW_SPACE else size
    while (size > 1 or mark in (SPACE, APOSTROPHE, COMMA, DOT)) and peek(data, at, end) == mark:
        after, group = read_number(data, at + size, end)
        is_lone = groups == 0 and peek(data, after, end) not in (DOT, COMMA)
        if after - at - size != 3 or (is_lone and (mark == DOT or (mark == COMMA and unit in (0, _SECOND)))):
            break
        at, value, groups = after, value * 1000 + group, groups + 1
    return at, value


@inline
def _read_decimal(data: Bytes, start: int, end: int, unit: int) -> tuple[int, float]:
    """The position after a number, and its value."""
    at, whole = read_number(data, start, end)
    value = float(whole)
    if not 0 < at - start <= _MOST_DIGITS:
        return end, np.nan
    if whole > 0 and at - start <= 3 and at + 3 < end:
        at, value = _read_thousands(data, at, end, value, unit)
    if peek(data, at, end) in (DOT, COMMA):
        first = at + 1
        at, fraction = read_number(data, first, min(end, first + _MOST_DIGITS))
        value += fraction / _POWERS[at - first]
        at = read_number(data, at, end)[0]
    if peek(data, at, end) | LOWER_CASE == _EXPONENT:
        sign = peek(data, at + 1, end)
        at, power = read_number(data, at + 1 + (sign in (PLUS, DASH)), end)
        value *= 10.0 ** (-power if sign == DASH else power)
    return at, value


@inline
def _read_suffix(data: Bytes, start: int, end: int) -> tuple[int, int]:
    """The position after any letters, and the unit that they name, or 0."""
    at = start
    while is_letter(peek(data, at, end)) or peek(data, at, end) > 0x7F:
        at += 1
    name = word(data, start) & ((1 << 8 * min(at - start, 7)) - 1)
    for index in range(len(_NAMES) if at > start else 0):
        if _NAMES[index] == name:
            return at, _NANOS[index]
    return at, 0


@inline
def _nanoseconds(data: Bytes, at: int, end: int, unit: int) -> float:
    total, bare = 0.0, 0
    at += peek(data, at, end) == PLUS  # HAProxy's mark for a time logged early
    if not is_digit(peek(data, at, end)):
        return np.nan
    while at < end:
        at, value = _read_decimal(data, at, end, unit)
        at = skip_blanks(data, at, end)
        after, named = _read_suffix(data, at, end)
        scale = named if after > at else unit
        if not scale:
            return np.nan
        total, bare, at = total + value * scale, bare + (after == at), after
    return total if bare in (0, 1, 3) and total < _LONGEST else np.nan


@kernel
def _read_durations(data: Bytes, starts: Ints, ends: Ints, units: Ints, seconds: Array) -> None:
    for row in range(len(starts)):
        look_ahead(data, starts, row)
        seconds[row] = np.rint(_nanoseconds(data, starts[row], ends[row], units[row])) / _SECOND
