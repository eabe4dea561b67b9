"""Readers for the parts of a stamp. Each returns the position after its part, or FAILED."""

from collections.abc import Iterable, Sequence

import numpy as np

from seamline.kernels.compiled import apart, inline
from seamline.kernels.machine import leading_zeros, shift_right, word
from seamline.kernels.text import (
    COLON,
    DASH,
    DOT,
    LOWER_CASE,
    PLUS,
    QUOTE,
    SLASH,
    SPACE,
    TAB,
    Bytes,
    Ints,
    is_digit,
    is_letter,
    peek,
    read_number,
)
from seamline.parse.strftime import AREAS, DATE_UNITS, FILLERS, HALVES, MONTHS, WEEKDAYS

FAILED = -1
MINUTE, HOUR, DAY, BILLION = 60, 3600, 86400, 10**9

# A stamp's kind. AMBIGUOUS + i stands for the ith of AMBIGUOUS_ZONES.
NO_STAMP, ZONELESS, ZONED, AMBIGUOUS = range(4)
KIND = 15
REGIONAL = KIND  # its zone is a region's name, which the parser has yet to look up
# Flags above the kind. The last two say that the region's clocks showed this time again so much later.
YEARLESS, AFTER_FEBRUARY, REPEATS_IN_AN_HOUR, REPEATS_IN_HALF_AN_HOUR = 16, 32, 64, 128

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
_SMALL_LETTERS = 0x2020202020202020  # also makes the accented capitals of UTF-8 small
_SHORTEST_NAME, _LONGEST_NAME = 3, 10


def _as_words(names: Iterable[str]) -> Ints:
    return np.array([int.from_bytes(name.encode(), "little") for name in names], np.int64)


def _name_table(names: Sequence[str]) -> Ints:
    """The first eight bytes of each spelling, sorted, above its number from 1, or 0 if it has several."""
    numbers: dict[int, int] = {}
    for number, spellings in enumerate(names, 1):
        for name in spellings.split():
            cuts = [name[:size] for size in range(min(len(name), _SHORTEST_NAME), len(name) + 1)]
            for text in (cut.encode(code, "ignore")[:8] for cut in cuts for code in ("utf-8", "latin-1")):
                key = int.from_bytes(
                    bytes(value | LOWER_CASE for value in text), "little", signed=len(text) == 8
                )
                numbers[key] = number if numbers.get(key, number) == number else 0
    return np.array(sorted(numbers.items()), np.int64).T.copy()


_ZONE_WORDS = _as_words(list(_ZONES))
_ZONE_OFFSETS = np.array([hours * HOUR for hours in _ZONES.values()], np.int64)
_AMBIGUOUS_COUNT = len(AMBIGUOUS_ZONES)
_MONTHS, _WEEKDAYS = _name_table(MONTHS), _name_table(WEEKDAYS)
_HALVES, _HALF_HOURS = _as_words(HALVES), np.array(list(HALVES.values()), np.int64)
_FILLERS, _DATE_UNITS, _FEIRA = _as_words(FILLERS), _as_words(DATE_UNITS), _as_words(["-feira"])
_WIDE_SPACES = _as_words("\u00a0\u202f\u2009\u3000")
_AREAS = _as_words(f"{area}/"[:8] for area in AREAS.split())
_IN_REGION = np.array([chr(code).isalnum() or chr(code) in "/_+-" for code in range(128)] + [False] * 128)
_MONTH_DAYS = np.array([0, 31, 29, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31], np.int64)
_GAP_MARKS = np.isin(np.arange(256), list(b"Tt,-./:_;|@"))
_A, _M, _P, _Z = b"ampz"
_BEYOND_ASCII = 0x80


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
def _read_one_of(data: Bytes, at: int, end: int, words: Ints) -> tuple[int, int]:
    """One of some texts of up to eight bytes, and its index."""
    if at < end:
        for index in range(len(words)):
            size = 8 - (leading_zeros(words[index]) >> 3)
            if at + size <= end and shift_right(-1, 64 - 8 * size) & word(data, at) == words[index]:
                return at + size, index
    return FAILED, 0


@apart
def _after_wide_space(data: Bytes, at: int, end: int) -> int:
    return _read_one_of(data, at, end, _WIDE_SPACES)[0]


@inline
def skip_spaces(data: Bytes, at: int, end: int) -> int:
    """Spaces, tabs, and the no-break spaces that locales put inside stamps."""
    while True:
        character = peek(data, at, end)
        if character in (SPACE, TAB):
            at += 1
            continue
        after = FAILED if character < _BEYOND_ASCII else _after_wide_space(data, at, end)
        if after == FAILED:
            return at
        at = after


@apart
def read_gap(data: Bytes, at: int, end: int) -> int:
    """Spaces, one mark or small word with any spaces around it, or the step to the next quoted cell."""
    if peek(data, at, end) == QUOTE and peek(data, at + 2, end) == QUOTE:
        return at + 3
    after = skip_spaces(data, at, end)
    if _GAP_MARKS[peek(data, after, end)]:
        after = skip_spaces(data, after + 1, end)
    elif not is_digit(peek(data, after, end)):
        after = skip_spaces(data, max(_read_one_of(data, after, end, _FILLERS)[0], after), end)
    return after if after > at else FAILED


@apart
def read_date_mark(data: Bytes, at: int, end: int) -> int:
    """A dash or a slash, or a dot or the sign for year or month with any spaces after it."""
    mark = peek(data, at, end)
    if mark in (DASH, SLASH):
        return at + 1
    after = at + 1 if mark == DOT else _read_one_of(data, at, end, _DATE_UNITS)[0]
    return FAILED if after == FAILED else skip_spaces(data, after, end)


@apart
def read_name(data: Bytes, at: int, end: int, of_month: bool) -> tuple[int, int]:
    """A month or weekday, whole or cut short, and its number from 1."""
    if is_digit(peek(data, at, end)):
        after, number = read_digits(data, at, end, 1, 2)
        after, unit = _read_one_of(data, after, end, _DATE_UNITS)
        return after if of_month and unit % 2 else FAILED, number
    after = at
    while is_letter(peek(data, after, end)) or (
        peek(data, after, end) >= _BEYOND_ASCII and skip_spaces(data, after, end) == after
    ):
        after += 1
    if not 2 <= after - at <= _LONGEST_NAME:
        return FAILED, 0
    key = (word(data, at) | _SMALL_LETTERS) & shift_right(-1, 64 - 8 * min(after - at, 8))
    number = _look_up(_MONTHS, key) if of_month else _look_up(_WEEKDAYS, key)
    if not number:
        return FAILED, 0
    if peek(data, after, end) == DOT and not is_digit(peek(data, after + 1, end)):
        return after + 1, number
    return after if of_month else max(after, _read_one_of(data, after, end, _FEIRA)[0]), number


@inline
def _look_up(table: Ints, key: int) -> int:
    low, count = 0, table.shape[1]
    while count > 1:
        middle = low + (count >> 1)
        low, count = middle if table[0, middle] <= key else low, count - (count >> 1)
    return table[1, low] if table[0, low] == key else 0


@inline
def read_half(data: Bytes, at: int, end: int) -> tuple[int, int]:
    """AM, `p. m.` or their like, as the hours that it adds."""
    at = skip_spaces(data, at, end)
    letter = peek(data, at, end) | LOWER_CASE
    if letter != _A and letter != _P:
        after, index = _read_one_of(data, at, end, _HALVES)
        return after, -1 if after == FAILED else _HALF_HOURS[index]
    dotted = peek(data, at + 1, end) == DOT
    after = (skip_spaces(data, at + 2, end) if dotted else at + 1) + 1
    if peek(data, after - 1, end) | LOWER_CASE != _M or is_letter(peek(data, after, end)):
        return FAILED, -1
    return after + (dotted and peek(data, after, end) == DOT), 12 if letter == _P else 0


@apart
def read_region(data: Bytes, at: int, end: int) -> int:
    """What has the shape of `Europe/Berlin`."""
    after = _read_one_of(data, at, end, _AREAS)[0]
    while after != FAILED and _IN_REGION[peek(data, after, end)]:
        after += 1
    return after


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
    """Z, an offset, an abbreviation or a region: where it ends, its seconds east of UTC, and its kind."""
    if peek(data, at, end) | LOWER_CASE == _Z and not is_letter(peek(data, at + 1, end)):
        return at + 1, 0, ZONED
    after = at
    while is_letter(peek(data, after, end)):
        after += 1
    if after > at:
        if peek(data, after, end) == SLASH and read_region(data, at, end) != FAILED:
            return read_region(data, at, end), 0, REGIONAL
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
