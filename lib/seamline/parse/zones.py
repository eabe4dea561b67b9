"""From what a stamp says to an instant: zones, the repeated hour, and missing years and days."""

import functools
from datetime import date, datetime, timedelta, tzinfo
from typing import NamedTuple

import numpy as np

from seamline.kernels.compiled import kernel
from seamline.kernels.order import run_starts
from seamline.kernels.text import Bytes, Ints
from seamline.options import find_zone
from seamline.parse.stamp_parts import AMBIGUOUS, AMBIGUOUS_ZONES, DAY, HOUR, MINUTE, ZONED
from seamline.parse.stamps import AFTER_FEBRUARY, KIND, STAND_IN_YEAR, YEARLESS, Stamps

YEAR = 31_556_952  # seconds, on average
# A line may be this late without meaning that the clocks went back.
_LATENESS = 5 * MINUTE
# Steps between yearless stamps that mean New Year was crossed: forwards, and back again by a late line.
_NEXT_YEAR, _LAST_YEAR = -183 * DAY, 335 * DAY
_LEAP_DAY = (date(STAND_IN_YEAR, 2, 29) - date(1970, 1, 1)).days
_LONG_AGO = -(1 << 62)
_ASSUMED = np.zeros(KIND + 1, np.int64)
_ASSUMED[AMBIGUOUS : AMBIGUOUS + len(AMBIGUOUS_ZONES)] = [hours * HOUR for hours in AMBIGUOUS_ZONES.values()]


class Known(NamedTuple):
    """Rows, the first stamped one among them, whose seconds in UTC an earlier pass has settled."""

    rows: Ints
    seconds: Ints


class Clock:
    """Settles the stamps of one file, chunk after chunk. `year` is the first stamp's, if stamps have none."""

    def __init__(self, zone: str | None, year: int | None = None) -> None:
        self.zone = None if zone is None else find_zone(zone)
        self.year = STAND_IN_YEAR if year is None else year
        self.lacks_leap_day = False  # whether a 29 February has fallen in a year that has none
        self._last_yearless: int | None = None
        self._last_instant = _LONG_AGO

    @property
    def shifts(self) -> bool:
        """Whether the zone may repeat an hour, which makes results depend on earlier chunks."""
        return self.zone is not None and self.zone.utcoffset(None) is None

    def settle(self, stamps: Stamps, known: Known | None = None) -> Ints:
        """Seconds in UTC, or 0 where there is no stamp. Each known row begins a stretch of its own."""
        if self.zone is None and stamps.kinds.max(initial=0) < YEARLESS:
            return stamps.seconds
        rows = np.flatnonzero(stamps.kinds)
        settled = np.zeros(len(stamps.kinds), np.int64)
        if len(rows):
            known = known and Known(np.searchsorted(rows, known.rows), known.seconds)
            seconds, kinds = stamps.seconds[rows], stamps.kinds[rows]
            if kinds[0] & YEARLESS:
                seconds = self._in_years(seconds, kinds, known)
            if self.zone is not None:
                seconds = self._in_zone(self.zone, seconds, kinds, known)
            settled[rows] = seconds
        return settled

    def _in_years(self, seconds: Ints, kinds: Bytes, known: Known | None) -> Ints:
        steps = np.diff(seconds, prepend=seconds[0] if self._last_yearless is None else self._last_yearless)
        years = self.year + np.cumsum((steps < _NEXT_YEAR).astype(np.int64) - (steps > _LAST_YEAR))
        if known:
            actual = STAND_IN_YEAR + (known.seconds - seconds[known.rows] + YEAR // 2) // YEAR
            years += np.repeat(actual - years[known.rows], np.diff(known.rows, append=len(years)))
        self.year, self._last_yearless = int(years[-1]), int(seconds[-1])
        late = kinds & AFTER_FEBRUARY != 0
        leap_years = years[~late & (seconds // DAY == _LEAP_DAY)]
        self.lacks_leap_day |= bool(
            (_month_start(leap_years, 2) - _month_start(leap_years, 1) < 29 * DAY).any()
        )
        starts = run_starts(years * 2 + late)
        months = 2 * late[starts]  # count from 1 March once the leap day is past
        moves = _month_start(years[starts], months) - _month_start(np.int64(STAND_IN_YEAR), months)
        return seconds + np.repeat(moves, np.diff(starts, append=len(seconds)))

    def _in_zone(self, zone: tzinfo, seconds: Ints, kinds: Bytes, known: Known | None) -> Ints:
        wall = seconds + _ASSUMED[kinds & KIND]
        first, second = (
            np.where(kinds & KIND == ZONED, seconds, wall - offsets) for offsets in _offsets(zone, wall)
        )
        if known:
            first[known.rows] = second[known.rows] = known.seconds
        if (second > first).any():
            _follow_file_order(first, second, self._last_instant)
        self._last_instant = int(first[-1])
        return first


def midnights(previous: int, times: Ints) -> Ints:
    """How many midnights lie between a time of day and each of those after it, all in seconds."""
    steps = np.diff(times, prepend=previous)
    is_late = steps > DAY - _LATENESS  # and so from before the last midnight
    return np.cumsum((steps < -HOUR).astype(np.int64) - is_late)


def _month_start(years: Ints | np.int64, months: Ints | int) -> Ints:
    return ((years - 1970) * 12 + months).astype("datetime64[M]").astype("datetime64[s]").astype(np.int64)


def _offsets(zone: tzinfo, wall: Ints) -> Ints:
    """Each wall time's offset at its first and second occurrence: by day, and by minute where that varies."""
    starts = run_starts(wall // DAY)
    days, which = np.unique(wall[starts] // DAY, return_inverse=True)
    which = np.repeat(which, np.diff(starts, append=len(wall)))
    edges = np.array(
        [_offsets_at(zone, day * DAY) + _offsets_at(zone, day * DAY + DAY) for day in days.tolist()]
    )
    offsets: Ints = np.tile(edges[:, 0][which], (2, 1))
    varying = np.flatnonzero((edges.min(axis=1) != edges.max(axis=1))[which])
    if len(varying):
        minutes, which = np.unique(wall[varying] // MINUTE, return_inverse=True)
        offsets[:, varying] = np.array([_offsets_at(zone, at * MINUTE) for at in minutes.tolist()])[which].T
    return offsets


@functools.lru_cache(1 << 14)
def _offsets_at(zone: tzinfo, wall: int) -> tuple[int, ...]:
    moment = datetime(1970, 1, 1, tzinfo=zone) + timedelta(seconds=min(max(wall, -62 * 10**9), 253 * 10**9))
    return tuple(
        int((zone.utcoffset(moment.replace(fold=fold)) or timedelta()).total_seconds()) for fold in (0, 1)
    )


@kernel
def _follow_file_order(first: Ints, second: Ints, previous: int) -> None:
    """Replace a first occurrence with the second where it would step back in time."""
    for row in range(len(first)):
        if second[row] > first[row] and first[row] < previous - _LATENESS:
            first[row] = second[row]
        previous = first[row]
