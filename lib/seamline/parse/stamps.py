"""The one stamp parser: an interpreter for the steps of a layout."""

from typing import NamedTuple

import numpy as np

from seamline.kernels.compiled import kernel
from seamline.kernels.text import (
    COLON,
    COMMA,
    DASH,
    OPEN_BRACKET,
    SLASH,
    Bytes,
    Ints,
    Spans,
    ints,
    is_digit,
    is_letter,
    peek,
    same,
)
from seamline.parse.stamp_parts import (
    AMBIGUOUS,
    DAY,
    FAILED,
    HOUR,
    MINUTE,
    NO_STAMP,
    ZONED,
    ZONELESS,
    day_number,
    read_any_fraction,
    read_digits,
    read_epoch,
    read_fraction,
    read_gap,
    read_half,
    read_name,
    read_zone,
    skip_spaces,
)

__all__ = ["AMBIGUOUS", "NO_STAMP", "ZONED", "ZONELESS", "Layout", "Stamps", "parse_stamps"]

# A step is an operation in its low byte and an argument above it.
END, SECOND, ANY_FRACTION, ZONE, NUMBER, LITERAL, SPACES, GAP, DATE_MARK = range(9)
FRACTION, MONTH_NAME, WEEKDAY, HALF, EPOCH = range(9, 14)
# The argument of NUMBER holds one of these, and then the fewest and the most digits, four bits each.
YEAR, SHORT_YEAR, MONTH, DAY_OF_MONTH, DAY_OF_YEAR, HOURS, MINUTES = range(7)
# Bits in the other arguments.
OPTIONAL, SPACED, TWO_DIGITS, RECENT = 1, 2, 4, 8

# A stamp with no year is read in a leap year, and flags in its kind let a Clock move it.
STAND_IN_YEAR = 2000
KIND, YEARLESS, AFTER_FEBRUARY = 15, 16, 32

_OPEN_PARENTHESIS = ord("(")


class Layout(NamedTuple):
    pattern: str
    steps: tuple[int, ...]
    has_year: bool


class Stamps(NamedTuple):
    """Seconds since 1970, in UTC if zoned and else on the wall clock. All is 0 where there is no stamp."""

    seconds: Ints
    nanos: Ints
    kinds: Bytes


def parse_stamps(spans: Spans, layout: Layout, whole: bool) -> Stamps:
    """Read the stamp that each span begins with, or with `whole`, that it consists of."""
    stamps = Stamps(ints(spans.size), ints(spans.size), np.empty(spans.size, np.uint8))
    starts, ends = np.ascontiguousarray(spans.starts), np.ascontiguousarray(spans.ends)
    _parse(spans.data, starts, ends, np.array(layout.steps, np.int64), layout.has_year, whole, *stamps)
    return stamps


@kernel
def _parse(
    data: Bytes,
    starts: Ints,
    ends: Ints,
    steps: Ints,
    has_year: bool,
    whole: bool,
    seconds: Ints,
    nanos: Ints,
    kinds: Bytes,
) -> None:
    """Neighbours mostly share all up to their seconds, so a stamp resumes there if those bytes repeat."""
    known_at = known_size = known_step = 0
    year, month, day, later_days, hour, minute, half = STAND_IN_YEAR, 1, 1, 0, 0, 0, -1
    second = fraction = offset = days = 0
    kind, exists, new_date = ZONELESS, False, True
    for row in range(len(starts)):
        start, end = starts[row], ends[row]
        if known_size and known_size <= end - start and same(data, start, data, known_at, known_size):
            at, index = start + known_size, known_step
        else:
            at, index, known_size = skip_spaces(data, start, end) if whole else start, 0, 0
        while at != FAILED:
            operation, argument = steps[index] & 0xFF, steps[index] >> 8
            if operation == END:
                break
            if operation == SECOND:
                known_at, known_size, known_step = start, at - start, index
                if argument & OPTIONAL and peek(data, at, end) != COLON:
                    second = 0
                else:
                    fewest = 2 if argument & TWO_DIGITS else 1
                    at, second = read_digits(data, at + (argument & OPTIONAL), end, fewest, 2)
                    at = at if second <= 60 else FAILED
            elif operation == ANY_FRACTION:
                at, fraction = read_any_fraction(data, at, end)
            elif operation == ZONE:
                after = skip_spaces(data, at, end) if argument & SPACED else at
                after, offset, kind = read_zone(data, after, end)
                at = at if after == FAILED and argument & OPTIONAL else after
            elif operation == NUMBER:
                at, value = read_digits(data, at, end, argument >> 4 & 15, argument >> 8)
                part = argument & 15
                new_date |= part < HOURS
                if part == YEAR:
                    year = value
                elif part == SHORT_YEAR:
                    year = value + (2000 if value < 69 else 1900)
                elif part == MONTH:
                    month = value
                elif part == DAY_OF_MONTH:
                    day = value
                elif part == DAY_OF_YEAR:
                    at, later_days = at if 1 <= value <= 366 else FAILED, value - 1
                elif part == HOURS:
                    hour = value
                else:
                    minute = value
            elif operation == LITERAL:
                at = at + 1 if peek(data, at, end) == argument else FAILED
            elif operation == DATE_MARK:
                at = at + 1 if DASH <= peek(data, at, end) <= SLASH else FAILED
            elif operation == SPACES:
                after = skip_spaces(data, at, end)
                at = after if after > at else FAILED
            elif operation == GAP:
                at = read_gap(data, at, end)
            elif operation == FRACTION:
                at, fraction = read_fraction(data, at, end)
            elif operation == HALF:
                after, half = read_half(data, at, end)
                at = at if after == FAILED and argument & OPTIONAL else after
            elif operation == EPOCH:
                at, second, fraction = read_epoch(data, at, end, argument & RECENT != 0)
                year, kind = 1970, ZONED
            else:
                after, value = read_name(data, at, end, operation == MONTH_NAME)
                if operation == MONTH_NAME:
                    at, month, new_date = after, value, True
                elif not argument & OPTIONAL:
                    at = after
                elif after != FAILED:
                    at = skip_spaces(data, after + (peek(data, after, end) == COMMA), end)
            index += 1
        good = at != FAILED and hour < 24 and minute < 60 and (half < 0 or hour <= 12)
        if good and whole:
            at = skip_spaces(data, at, end)
            following = peek(data, at, end)
            named = is_letter(following) or following in (OPEN_BRACKET, _OPEN_PARENTHESIS)
            good = at == end or (named and kind == ZONED and known_size > 0)  # as in +0100 CET
        elif good:
            good = not is_digit(peek(data, at, end))
        if good and new_date:
            exists, days = day_number(year, month, day)
            new_date = False
        if good and exists:
            hours = hour if half < 0 else hour % 12 + half
            seconds[row] = (days + later_days) * DAY + hours * HOUR + minute * MINUTE + second - offset
            nanos[row] = fraction
            kinds[row] = kind if has_year else kind | YEARLESS | (AFTER_FEBRUARY if month > 2 else 0)
        else:
            seconds[row] = nanos[row] = kinds[row] = NO_STAMP
