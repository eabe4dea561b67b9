"""The one stamp parser: an interpreter for the steps of a layout."""

from typing import NamedTuple

import numpy as np

from seamline.kernels.compiled import inline, kernel
from seamline.kernels.machine import byte, matches, trailing_zeros
from seamline.kernels.text import (
    CLOSE_BRACKET,
    COLON,
    COMMA,
    OPEN_BRACKET,
    SLASH,
    SPACE,
    Array,
    Bytes,
    Ints,
    Spans,
    ints,
    is_digit,
    is_letter,
    look_ahead,
    peek,
    same,
)
from seamline.parse.seconds import read_any_fraction, read_epoch, read_fraction, read_second
from seamline.parse.stamp_parts import (
    AFTER_FEBRUARY,
    AMBIGUOUS,
    DAY,
    FAILED,
    HOUR,
    MINUTE,
    NO_STAMP,
    REGIONAL,
    YEARLESS,
    ZONED,
    ZONELESS,
    day_number,
    read_date_mark,
    read_digits,
    read_gap,
    read_half,
    read_name,
    read_region,
    read_zone,
    skip_spaces,
)
from seamline.parse.zones import REGION_SIZE_BITS, place_in_regions

__all__ = ["AMBIGUOUS", "NO_STAMP", "ZONED", "ZONELESS", "Layout", "Stamps", "parse_stamps"]

# A step is an operation in its low byte and an argument above it.
END, SECOND, ANY_FRACTION, ZONE, NUMBER, LITERAL, SPACES, GAP, DATE_MARK = range(9)
FRACTION, MONTH_NAME, WEEKDAY, HALF, EARLY_HALF, EPOCH = range(9, 15)
# The argument of NUMBER holds one of these, and then the fewest and the most digits, four bits each.
YEAR, SHORT_YEAR, MONTH, DAY_OF_MONTH, DAY_OF_YEAR, HOURS, MINUTES = range(7)
# Bits in the other arguments.
OPTIONAL, SPACED, TWO_DIGITS, RECENT, BEFORE_NAME = 1, 2, 4, 8, 16

STAND_IN_YEAR = 2000  # of a stamp with none; it is a leap year

_OPEN_PARENTHESIS = ord("(")

# Where a stamp is; and from there, its fraction's digits, their end, and the end of all that was looked at.
_Model = tuple[int, int, int, int]


class Layout(NamedTuple):
    pattern: str
    steps: tuple[int, ...]
    has_year: bool

    @property
    def opens_with_digit(self) -> bool:
        return self.steps[0] & 0xFF in (NUMBER, EPOCH)


class Stamps(NamedTuple):
    """Seconds since 1970, in UTC if zoned and else on the wall clock. All is 0 where there is no stamp."""

    seconds: Ints
    nanos: Ints
    kinds: Bytes

    def take(self, rows: Array | slice) -> "Stamps":
        return Stamps(self.seconds[rows], self.nanos[rows], self.kinds[rows])


def parse_stamps(spans: Spans, layout: Layout, whole: bool) -> Stamps:
    """Read the stamp that each span begins with, or with `whole`, that it consists of."""
    stamps = Stamps(ints(spans.size), ints(spans.size), np.empty(spans.size, np.uint8))
    starts, ends = np.ascontiguousarray(spans.starts), np.ascontiguousarray(spans.ends)
    steps, regions = np.array(layout.steps, np.int64), ints(spans.size)
    if _parse(spans.data, starts, ends, steps, layout.has_year, whole, regions, *stamps):
        place_in_regions(spans.data, regions, stamps.seconds, stamps.kinds)
    return stamps


@inline
def _read_own_zone(data: Bytes, at: int, end: int, argument: int) -> tuple[int, int, int, int]:
    """As `read_zone`, and where it begins. A region, or a zone before `]`, is never part of the message."""
    is_bracketed = peek(data, at, end) == OPEN_BRACKET
    start = at + 1 if is_bracketed else skip_spaces(data, at, end)
    if start == at:
        after, offset, kind = read_zone(data, at, end)
        return after, offset, kind, at
    is_loose = argument & SPACED and not is_bracketed
    if is_loose or _may_be_zone(data, start, end):
        after, offset, kind = read_zone(data, start, end)
        is_closed = after != FAILED and peek(data, after, end) == CLOSE_BRACKET
        is_own = (is_closed and kind == REGIONAL) if is_bracketed else (is_closed or kind == REGIONAL)
        if is_loose or is_own:
            return after + is_bracketed, offset, kind, start
    return FAILED, 0, ZONELESS, at


@inline
def _may_be_zone(data: Bytes, at: int, end: int) -> bool:
    """Whether the word at a position has a slash or a closing bracket: a quick test that most lines fail."""
    marks = matches(data, at, CLOSE_BRACKET) | matches(data, at, SLASH)
    return at < end and trailing_zeros(marks) < trailing_zeros(matches(data, at, SPACE))


@inline
def _skip_weekday(data: Bytes, at: int, end: int, before_name: bool) -> int:
    """`Mar` is also a Tuesday, so a weekday counts only before what the layout has next."""
    after = read_name(data, at, end, False)[0]
    if after == FAILED:
        return at
    after = skip_spaces(data, after + (peek(data, after, end) == COMMA), end)
    return at if before_name and read_name(data, after, end, True)[0] == FAILED else after


@inline
def _step(steps: Ints, index: int) -> tuple[int, int]:
    step = steps[np.uint64(index)]  # unsigned, which spares the test for a negative index
    return step & 0xFF, step >> 8


@inline
def _fraction_alone(data: Bytes, start: int, end: int, model: _Model) -> int:
    """The nanoseconds of a stamp that differs from the model in nothing else, or FAILED."""
    model_at, head, tail, size = model
    if not 0 < size <= end - start or not same(data, start, data, model_at, head):
        return FAILED
    after, nanos = read_fraction(data, start + head, end) if tail > head else (start + tail, 0)
    is_alike = after == start + tail and same(data, after, data, model_at + tail, size - tail)
    is_closed = start + size == end or byte(data, start + size - 1) == SPACE
    return nanos if is_alike and is_closed else FAILED


@kernel
def _parse(
    data: Bytes,
    starts: Ints,
    ends: Ints,
    steps: Ints,
    has_year: bool,
    whole: bool,
    regions: Ints,
    seconds: Ints,
    nanos: Ints,
    kinds: Bytes,
) -> bool:
    """Neighbours mostly share all up to their seconds, so a stamp resumes there if those bytes repeat.

    One that differs from the last in its fraction alone takes the rest from it.
    Return whether any names a region. Such a row of `regions` says where that name is.
    """
    needs_digit = _step(steps, 0)[0] == NUMBER and not whole
    index = known_at = known_size = known_step = 0
    year, month, day, later_days, hour, minute, half = STAND_IN_YEAR, 1, 1, 0, 0, 0, -1
    second = fraction = offset = days = region_at = region_size = 0
    early_half = -1
    kind, exists, new_date = ZONELESS, False, True
    model, model_row, head, tail = (0, 0, 0, 0), 0, 0, 0
    for row in range(len(starts)):
        look_ahead(data, starts, row)
        start, end = starts[row], ends[row]
        own = _fraction_alone(data, start, end, model)
        if own != FAILED:
            seconds[row], nanos[row], kinds[row] = seconds[model_row], own, kinds[model_row]
            continue
        head, zone_end = 0, FAILED
        if known_size and known_size <= end - start and same(data, start, data, known_at, known_size):
            at, index = start + known_size, known_step
        elif start == end or (needs_digit and not is_digit(peek(data, start, end))):
            at = FAILED  # and what is known outlasts a stack trace
        else:
            at, index, known_size = skip_spaces(data, start, end) if whole else start, 0, 0
        while at != FAILED:
            operation, argument = _step(steps, index)
            # The steps that every line takes follow each other with no jump.
            if operation == SECOND:
                known_at, known_size, known_step = start, at - start, index
                if argument & OPTIONAL and peek(data, at, end) != COLON:
                    second = 0
                else:
                    fewest = 2 if argument & TWO_DIGITS else 1
                    at, second = read_second(data, at + (argument & OPTIONAL), end, fewest)
                    if at == FAILED:
                        break
                index += 1
                operation, argument = _step(steps, index)
            if operation == ANY_FRACTION:
                after, fraction = read_any_fraction(data, at, end)
                head = at + (after > at) - start if known_size and index == known_step + 1 else 0
                at, tail = after, after - start
                index += 1
                operation, argument = _step(steps, index)
            if operation == ZONE:
                after, offset, kind, name_at = _read_own_zone(data, at, end, argument)
                if kind == REGIONAL:
                    size = min(read_region(data, name_at, end) - name_at, (1 << REGION_SIZE_BITS) - 1)
                    if size != region_size or not same(data, name_at, data, region_at, size):
                        region_at, region_size = name_at, size
                    regions[row] = region_at << REGION_SIZE_BITS | region_size
                at, zone_end = at if after == FAILED and argument & OPTIONAL else after, after
                if _step(steps, index + 1)[0] == END:
                    break
            elif operation == END:
                break
            elif operation in (SECOND, ANY_FRACTION):
                continue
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
                at = read_date_mark(data, at, end)
            elif operation == SPACES:
                after = skip_spaces(data, at, end)
                at = after if after > at else FAILED
            elif operation == GAP:
                at = read_gap(data, at, end)
            elif operation == FRACTION:
                (at, fraction), head = read_fraction(data, at, end), 0
            elif operation == HALF:
                after, half = read_half(data, at, end)
                half = early_half if after == FAILED else half
                at = at if after == FAILED and argument & OPTIONAL else after
            elif operation == EARLY_HALF:
                after, half = (FAILED, -1) if is_digit(peek(data, at, end)) else read_half(data, at, end)
                at, early_half = at if after == FAILED else skip_spaces(data, after, end), half
            elif operation == EPOCH:
                at, second, fraction = read_epoch(data, at, end, argument & RECENT != 0)
                year, kind, head = 1970, ZONED, 0
            elif operation == WEEKDAY and argument & OPTIONAL:
                at = _skip_weekday(data, at, end, argument & BEFORE_NAME != 0)
            else:
                at, value = read_name(data, at, end, operation == MONTH_NAME)
                if operation == MONTH_NAME:
                    month, new_date = value, True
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
            # No reader looks past the span's end, or past a space that follows a zone.
            is_spaced = not whole and at == zone_end and peek(data, at, end) == SPACE
            is_closed = is_spaced or (at == end and byte(data, at - 1) != SPACE)
            is_model = is_closed and head > 0 and kind != REGIONAL
            model, model_row = (start, head, tail, (at + is_spaced - start) * is_model), row
        else:
            seconds[row] = nanos[row] = kinds[row] = NO_STAMP
    return region_size > 0
