"""Readers for a stamp's seconds and their fraction. Each returns the position after its part, or FAILED."""

import numpy as np

from seamline.kernels.compiled import inline
from seamline.kernels.machine import byte, shift_right, trailing_zeros, word, wrapping_add
from seamline.kernels.text import (
    COLON,
    COMMA,
    DOT,
    LOWER_CASE,
    PLUS,
    ZERO,
    Bytes,
    is_digit,
    peek,
    read_number,
)
from seamline.parse.stamp_parts import BILLION, FAILED, read_digits

_POWERS = 10 ** np.arange(10, dtype=np.int64)
_EACH_BYTE, _HIGH_BITS = 0x0101010101010101, ~0x7F7F7F7F7F7F7F7F
_E = ord("e")


@inline
def read_second(data: Bytes, at: int, end: int, fewest: int) -> tuple[int, int]:
    tens, units = peek(data, at, end), peek(data, at + 1, end)
    if not is_digit(tens):
        return FAILED, 0
    if not is_digit(units):
        return at + 1 if fewest == 1 else FAILED, tens - ZERO
    second = 10 * tens + units - 11 * ZERO
    return at + 2 if second <= 60 else FAILED, second


@inline
def _eight_digits(digits: int) -> int:
    """The number whose digits are the bytes of a word, lowest first: summed in pairs, then fours."""
    pairs = (digits * 10 + (digits >> 8)) & 0x00FF00FF00FF00FF
    fours = (pairs * 100 + (pairs >> 16)) & 0x0000FFFF0000FFFF
    return (fours & 0xFFFF) * 10_000 + (fours >> 32)


@inline
def read_fraction(data: Bytes, at: int, end: int) -> tuple[int, int]:
    """The digits after a decimal point, as nanoseconds."""
    digits = word(data, at) ^ ZERO * _EACH_BYTE
    others = (wrapping_add(digits, (0x80 - 10) * _EACH_BYTE) | digits) & _HIGH_BITS
    count = min(trailing_zeros(others) >> 3, end - at)
    if count <= 0:
        return FAILED, 0
    after, nanos = at + count, 10 * _eight_digits(digits & shift_right(-1, 64 - 8 * count))
    if count == 8 and is_digit(peek(data, after, end)):
        nanos += byte(data, after) - ZERO
        while is_digit(peek(data, after, end)):
            after += 1
    return after, nanos


@inline
def read_any_fraction(data: Bytes, at: int, end: int) -> tuple[int, int]:
    """A fraction with its point, comma or (for three or six digits) colon, if there is one."""
    mark = peek(data, at, end)
    if mark in (DOT, COMMA, COLON):
        after, nanos = read_fraction(data, at + 1, end)
        if after != FAILED and (mark != COLON or after - at - 1 in (3, 6)):
            return after, nanos
    return at, 0


@inline
def read_epoch(data: Bytes, at: int, end: int, recent: bool) -> tuple[int, int, int]:
    """Seconds and nanoseconds since 1970, in the unit that the number of digits implies."""
    point = read_number(data, at, end)[0]
    last = point
    if peek(data, point, end) == DOT and is_digit(peek(data, point + 1, end)):
        last = read_number(data, point + 1, end)[0]
    after, digits = last, point - at
    if peek(data, last, end) | LOWER_CASE == _E and peek(data, last + 1, end) == PLUS:
        after, exponent = read_digits(data, last + 2, end, 1, 2)
        digits += exponent
    if point == at or digits > 19:
        return FAILED, 0, 0
    whole = digits if digits < 12 else 9 + digits % 3
    seconds = nanos = places = 0
    for position in range(at, last):
        if position != point:
            if places < whole:
                seconds = seconds * 10 + byte(data, position) - ZERO
            elif places < whole + 9:
                nanos += (byte(data, position) - ZERO) * _POWERS[whole + 8 - places]
            places += 1
    for _ in range(places, whole):
        seconds *= 10
    return FAILED if recent and not BILLION <= seconds < 3 * BILLION else after, seconds, nanos
