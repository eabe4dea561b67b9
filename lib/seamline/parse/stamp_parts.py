"""Readers for the parts of a stamp. Each returns the position after its part, or FAILED."""

import numpy as np

from seamline.kernels.compiled import inline
from seamline.kernels.machine import byte, word
from seamline.kernels.text import (
    COLON,
    COMMA,
    DASH,
    DOT,
    LOWER_CASE,
    PLUS,
    QUOTE,
    SPACE,
    TAB,
    ZERO,
    Bytes,
    Ints,
    is_digit,
    is_letter,
    peek,
    read_number,
)

FAILED = -1
MINUTE, HOUR, DAY, BILLION = 60, 3600, 86400, 10**9

# A stamp's kind. AMBIGUOUS + i stands for the ith of AMBIGUOUS_ZONES.
NO_STAMP, ZONELESS, ZONED, AMBIGUOUS = range(4)

# Hours east of UTC. An ambiguous abbreviation has its commonest meaning.
AMBIGUOUS_ZONES = {"CST": -6, "IST": 5.5, "BST": 1, "AST": -4, "GST": 4}
_NAMES_BY_HOURS = {
    -10: "HST", -9: "AKST HDT", -8: "PST AKDT", -7: "MST PDT", -6: "MDT", -5: "EST CDT", -4: "EDT",
    -3.5: "NST", -3: "ADT BRT ART", -2.5: "NDT", 0: "UTC UT GMT WET", 1: "CET MET MEZ WEST WAT",
    2: "CEST MEST MESZ EET CAT SAST", 3: "EEST MSK IDT EAT", 5: "PKT", 7: "ICT WIB",
    8: "HKT SGT PHT AWST WITA", 9: "JST KST WIT", 9.5: "ACST", 10: "AEST ChST",
    10.5: "ACDT", 11: "AEDT", 12: "NZST", 13: "NZDT",
}  # fmt: skip
_ZONES = AMBIGUOUS_ZONES | {name: hours for hours, names in _NAMES_BY_HOURS.items() for name in names.split()}
_MONTH_NAMES = ["january", "february", "march", "april", "may", "june", "july", "august"]
_MONTH_NAMES += ["september", "october", "november", "december"]


def _as_words(names: list[str]) -> Ints:
    return np.array([int.from_bytes(name.encode(), "little") for name in names], np.int64)


_ZONE_WORDS = _as_words(list(_ZONES))
_ZONE_OFFSETS = np.array([hours * HOUR for hours in _ZONES.values()], np.int64)
_AMBIGUOUS_COUNT = len(AMBIGUOUS_ZONES)
_MONTHS = _as_words([name[:8] for name in _MONTH_NAMES])
_WEEKDAYS = _as_words(["monday", "tuesday", "wednesda", "thursday", "friday", "saturday", "sunday"])
_MONTH_DAYS = np.array([0, 31, 29, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31], np.int64)
_POWERS = 10 ** np.arange(10, dtype=np.int64)
_NARROW_SPACE = int.from_bytes("\u202f".encode(), "little")
_GAP_MARKS = np.isin(np.arange(256), list(b"Tt,-./:_;|"))
_A, _E, _M, _P, _Z = b"aempz"


@inline
def day_number(year: int, month: int, day: int) -> tuple[bool, int]:
    """Whether a date exists, and its days since 1970."""
    if not (1 <= month <= 12 and 1 <= day <= _MONTH_DAYS[month] and year > 0):
        return False, 0
    if month == 2 and day == 29 and (year % 4 != 0 or (year % 100 == 0 and year % 400 != 0)):
        return False, 0
    year -= month <= 2  # years that begin in March end with their leap day
    in_year = (153 * (month + (9 if month <= 2 else -3)) + 2) // 5 + day - 1
    return True, year * 365 + year // 4 - year // 100 + year // 400 + in_year - 719468


@inline
def read_digits(data: Bytes, at: int, end: int, fewest: int, most: int) -> tuple[int, int]:
    after, value = read_number(data, at, min(end, at + most))
    return after if after - at >= fewest else FAILED, value


@inline
def skip_spaces(data: Bytes, at: int, end: int) -> int:
    while peek(data, at, end) == SPACE or peek(data, at, end) == TAB:
        at += 1
    return at


@inline
def read_gap(data: Bytes, at: int, end: int) -> int:
    """Spaces, or one mark with any spaces around it, or the step from one quoted cell to the next."""
    if peek(data, at, end) == QUOTE and peek(data, at + 2, end) == QUOTE:
        return at + 3
    after = skip_spaces(data, at, end)
    if _GAP_MARKS[peek(data, after, end)]:
        after = skip_spaces(data, after + 1, end)
    return after if after > at else FAILED


@inline
def read_fraction(data: Bytes, at: int, end: int) -> tuple[int, int]:
    """The digits after a decimal point, as nanoseconds."""
    after, value = read_number(data, at, min(end, at + 9))
    nanos = value * _POWERS[9 - (after - at)]
    while is_digit(peek(data, after, end)):
        after += 1
    return after if after > at else FAILED, nanos


@inline
def read_any_fraction(data: Bytes, at: int, end: int) -> tuple[int, int]:
    """A fraction with its point, comma or (for milliseconds) colon, if there is one."""
    mark = peek(data, at, end)
    if mark in (DOT, COMMA, COLON):
        after, nanos = read_fraction(data, at + 1, end)
        if after != FAILED and (mark != COLON or after == at + 4):
            return after, nanos
    return at, 0


@inline
def read_name(data: Bytes, at: int, end: int, of_month: bool) -> tuple[int, int]:
    """An English month or weekday, whole or cut to three letters or more, and its number from 1."""
    after = at
    while is_letter(peek(data, after, end)):
        after += 1
    if 3 <= after - at <= 9:
        mask = -1 if after - at >= 8 else (1 << 8 * (after - at)) - 1
        letters = (word(data, at) | 0x2020202020202020) & mask
        for index in range(12 if of_month else 7):
            if (_MONTHS[index] if of_month else _WEEKDAYS[index]) & mask == letters:
                return after, index + 1
    return FAILED, 0


@inline
def read_half(data: Bytes, at: int, end: int) -> tuple[int, int]:
    """AM or PM, as the hours that it adds."""
    at = skip_spaces(data, at, end)
    if at + 3 <= end and word(data, at) & 0xFFFFFF == _NARROW_SPACE:
        at += 3
    letter = peek(data, at, end) | LOWER_CASE
    dotted = int(peek(data, at + 1, end) == DOT)
    after = at + 2 + dotted
    if (letter != _A and letter != _P) or peek(data, after - 1, end) | LOWER_CASE != _M:
        return FAILED, -1
    if is_letter(peek(data, after, end)):
        return FAILED, -1
    return after + (dotted and peek(data, after, end) == DOT), 12 if letter == _P else 0


@inline
def _read_offset(data: Bytes, at: int, end: int, fewest: int) -> tuple[int, int]:
    sign = peek(data, at, end)
    if sign != PLUS and sign != DASH:
        return FAILED, 0
    after, hours = read_digits(data, at + 1, end, fewest, 2)
    if after == FAILED:
        return FAILED, 0
    minutes, colon = 0, peek(data, after, end) == COLON
    if is_digit(peek(data, after + colon, end)):
        after, minutes = read_digits(data, after + colon, end, 2, 2)
    # Without a colon, only a real zone's offset is told from a process number after a dash.
    real = minutes < 60 and hours < 24 and (colon or (minutes % 15 == 0 and hours <= 14))
    if after == FAILED or not real or is_digit(peek(data, after, end)):
        return FAILED, 0
    return after, (hours * HOUR + minutes * MINUTE) * (1 if sign == PLUS else -1)


@inline
def read_zone(data: Bytes, at: int, end: int) -> tuple[int, int, int]:
    """Z, an offset or an abbreviation: the position after it, its seconds east of UTC, and its kind."""
    if peek(data, at, end) | LOWER_CASE == _Z and not is_letter(peek(data, at + 1, end)):
        return at + 1, 0, ZONED
    after = at
    while is_letter(peek(data, after, end)):
        after += 1
    if after > at:
        index, letters = 0, word(data, at) & ((1 << 8 * min(after - at, 7)) - 1)
        while index < len(_ZONE_WORDS) and _ZONE_WORDS[index] != letters:
            index += 1
        if index == len(_ZONE_WORDS):
            return FAILED, 0, ZONELESS
        if _ZONE_OFFSETS[index] != 0:
            return after, _ZONE_OFFSETS[index], AMBIGUOUS + index if index < _AMBIGUOUS_COUNT else ZONED
    last, offset = _read_offset(data, after, end, 1 if after > at else 2)  # also in GMT+2
    if last == FAILED:
        return (after, 0, ZONED) if after > at else (FAILED, 0, ZONELESS)
    return last, offset, ZONED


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
