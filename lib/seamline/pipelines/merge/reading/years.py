"""The years of stamps that have none, from their order in the file.

The first pass sums such stamps up as stretches that lie within a few days of the calendar. Steps between
stretches tell how many years lie between them. A stamp with a year beside them, `--year` or the file's
modification time then tells which years those are.
"""

import calendar
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from seamline.errors import SeamlineError
from seamline.kernels.compiled import kernel
from seamline.kernels.text import Array, Bytes, Ints, ints
from seamline.parse.stamp_parts import AFTER_FEBRUARY, DAY, HOUR, YEARLESS, day_number
from seamline.parse.stamps import STAND_IN_YEAR, Stamps
from seamline.pipelines.merge.recognising.readings import YEAR

CLOCK_SKEW = 2 * DAY  # a stamp may be this far ahead of its file's modification time

# A yearless stamp's place is its seconds into a leap year.
_NEW_YEAR, _WHOLE_YEAR = calendar.timegm((STAND_IN_YEAR, 1, 1, 0, 0, 0)), 366 * DAY
_LEAP_DAY, _MARCH = 59 * DAY, 60 * DAY
_STRETCH = 4 * DAY  # the leap day ends one
# A step back of more than this is into the next year, and one forwards of more than that into the last.
_NEXT_YEAR, _LAST_YEAR = 62 * DAY, 335 * DAY
_SHORT_VISIT, _SOON, _MOST_STRAY_STRETCHES = 2 * DAY, 7 * DAY, 3
_YEARS_TO_A_LEAP_DAY = 8
_NO_WITNESS = -(1 << 62)


class Years(NamedTuple):
    """From each of some offsets on, stamps have a year, or the next if their place is before `turn`."""

    offsets: Ints
    years: Ints
    turn: int = 0

    def apply(self, stamps: Stamps, offsets: Ints) -> None:
        _move(
            stamps.seconds, stamps.kinds, np.ascontiguousarray(offsets), self.offsets, self.years, self.turn
        )

    def agrees_with(self, other: "Years", stretches: list["YearStretch"]) -> bool:
        offsets, places = np.array([(one.offset, one.first) for one in stretches], np.int64).reshape(-1, 2).T
        return np.array_equal(self._of(offsets, places), other._of(offsets, places))

    def _of(self, offsets: Ints, places: Ints) -> Ints:
        return self.years[np.searchsorted(self.offsets, offsets, side="right") - 1] + (places < self.turn)


class YearStretch(NamedTuple):
    offset: int
    first: int
    last: int
    highest: int
    witness: int  # the seconds of a stamp with a year that is beside it in the file and in the calendar


def likely_years(first_stamp: int, year: int | None, latest: int) -> Years:
    """Right for a file that runs forwards for less than a year, which then needs no second look."""
    place = first_stamp - _NEW_YEAR
    year = year or _latest_year(place, latest)
    turn = max(place - _NEXT_YEAR, 0) // _STRETCH * _STRETCH
    return Years(np.zeros(1, np.int64), np.array([year], np.int64), turn)


def stretches_of(stamps: Stamps, offsets: Ints) -> list[YearStretch]:
    table = ints((len(stamps.kinds), len(YearStretch._fields)))
    count = _find_stretches(stamps.seconds, stamps.kinds, offsets, table)
    return list(map(YearStretch._make, table[:count].tolist()))


def joined_stretches(stretches: Iterable[YearStretch]) -> list[YearStretch]:
    """As if the file had not been read in parts."""
    joined: list[YearStretch] = []
    for one in stretches:
        if joined and joined[-1].first // _STRETCH == one.first // _STRETCH:
            before = joined[-1]
            witness = before.witness if one.witness == _NO_WITNESS else one.witness
            joined[-1] = before._replace(
                last=one.last, highest=max(before.highest, one.highest), witness=witness
            )
        else:
            joined.append(one)
    return joined


def settle_years(stretches: list[YearStretch], year: int | None, latest: int, name: str) -> Years:
    """`year` is the first line's, if it is known. Otherwise the file ends no later than `latest`."""
    steps, is_stray = _years_apart(stretches, None if year else _place_of(latest - CLOCK_SKEW))
    witnessed = [row for row, one in enumerate(stretches) if one.witness != _NO_WITNESS]
    leap_days = [row for row, one in enumerate(stretches) if _LEAP_DAY <= one.highest < _MARCH]
    if year:
        years = steps + year - steps[is_stray.argmin()]
        if not all(calendar.isleap(years[row]) for row in leap_days):
            raise SeamlineError(f"{name}: with --year {year}, its 29 February is not in a leap year")
    elif witnessed:
        starts = np.array([_nearest_year(stretches[row]) - steps[row] for row in witnessed])
        years = steps + starts[np.maximum(np.searchsorted(witnessed, range(len(steps)), "right") - 1, 0)]
    else:
        step, place = max((steps[row], stretches[row].highest) for row in np.flatnonzero(~is_stray))
        fitting = (steps + _latest_year(place, latest) - step - back for back in range(_YEARS_TO_A_LEAP_DAY))
        years = next((some for some in fitting if all(map(calendar.isleap, some[leap_days]))), steps[:0])
        if not len(years):
            raise SeamlineError(f"{name}: no year fits its stamps; give --year")
    changes = np.flatnonzero(np.diff(years, prepend=-1))
    return Years(np.array([0] + [stretches[row].offset for row in changes[1:]], np.int64), years[changes])


def _years_apart(stretches: list[YearStretch], modified: int | None) -> tuple[Ints, Array]:
    """Each stretch's year, counted from the first, and whether it is a stray that the others ignore."""
    steps, is_stray = np.zeros(len(stretches), np.int64), np.zeros(len(stretches), np.bool_)
    boots = next((row for row, one in enumerate(stretches) if one.highest >= HOUR), 0)
    row = boots if stretches[boots].first > _SOON and _WHOLE_YEAR - stretches[boots].first > DAY else 0
    is_stray[:row] = True
    year, trusted = 0, stretches[row].first
    while row < len(stretches):
        strays = _strays_from(stretches[row : row + _MOST_STRAY_STRETCHES + 1], trusted, modified)
        for stray in range(row, row + strays):
            steps[stray], is_stray[stray] = year - (stretches[stray].first - trusted > _NEXT_YEAR), True
        if not strays:
            step = stretches[row].first - trusted
            year += (step < -_NEXT_YEAR) - (step > _LAST_YEAR)
            steps[row], trusted = year, stretches[row].last
        row += strays or 1
    return steps, is_stray


def _strays_from(coming: list[YearStretch], trusted: int, modified: int | None) -> int:
    """How many stretches leave the time so far for a short visit elsewhere, as a clock does that is unset."""
    away = _ahead(trusted, coming[0].first)
    if away <= _SHORT_VISIT + DAY:
        return 0
    is_unset = _ahead(0, coming[0].first) <= 2 * DAY
    count = next(
        (row for row, one in enumerate(coming) if _ahead(coming[0].first, one.last) > _SHORT_VISIT), 0
    )
    if count:
        back = _ahead(trusted, coming[count].first)
        return count if back < away - DAY and (back <= _SOON or is_unset) else 0
    ends_file = is_unset and len(coming) <= _MOST_STRAY_STRETCHES and modified is not None
    return len(coming) if ends_file and _ahead(trusted, modified or 0) < min(_SOON, away - DAY) else 0


def _ahead(start: int, place: int) -> int:
    """How far a place lies ahead round the calendar, counted from a day before the start."""
    return (place - start + DAY) % _WHOLE_YEAR


def _instant(year: int, place: int) -> int:
    skipped = DAY if place >= _MARCH and not calendar.isleap(year) else 0
    return calendar.timegm((year, 1, 1, 0, 0, 0)) + int(place) - skipped


def _latest_year(place: int, latest: int) -> int:
    year = 1970 + latest // YEAR + 1
    return next(year for year in range(year, 0, -1) if _instant(year, place) <= latest)


def _nearest_year(stretch: YearStretch) -> int:
    return _latest_year(stretch.first, stretch.witness + YEAR // 2)


def _place_of(instant: int) -> int:
    return (instant - _NEW_YEAR) % YEAR


@kernel
def _find_stretches(seconds: Ints, kinds: Bytes, offsets: Ints, table: Ints) -> int:
    count, before, low, high = 0, -1, 0, 0
    for row in range(len(kinds)):
        if kinds[row] & YEARLESS:
            place = seconds[row] - _NEW_YEAR
            if not low <= place < high:
                low = place // _STRETCH * _STRETCH
                high, count = low + _STRETCH, count + 1
                table[count - 1, 0], table[count - 1, 1] = offsets[row], place
                table[count - 1, 3], table[count - 1, 4] = place, _NO_WITNESS
            table[count - 1, 2], table[count - 1, 3] = place, max(table[count - 1, 3], place)
        if kinds[row]:
            if before >= 0 and (kinds[row] ^ kinds[before]) & YEARLESS:
                apart = abs(seconds[row] - seconds[before]) % YEAR
                if min(apart, YEAR - apart) <= _SOON:
                    table[count - 1, 4] = seconds[before if kinds[row] & YEARLESS else row]
            before = row
    return count


@kernel
def _move(seconds: Ints, kinds: Bytes, offsets: Ints, turns: Ints, years: Ints, turn: int) -> None:
    """The offsets are in rising order."""
    entry, known, move = 0, -1, 0
    for row in range(len(kinds)):
        if kinds[row] & YEARLESS:
            while entry + 1 < len(turns) and turns[entry + 1] <= offsets[row]:
                entry += 1
            year = years[entry] + (seconds[row] - _NEW_YEAR < turn)
            month = 3 if kinds[row] & AFTER_FEBRUARY else 1  # count from 1 March once the leap day is past
            if year * 4 + month != known:
                known = year * 4 + month
                move = (day_number(year, month, 1)[1] - day_number(STAND_IN_YEAR, month, 1)[1]) * DAY
            seconds[row] += move
