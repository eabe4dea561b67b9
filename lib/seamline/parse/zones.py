"""From what a stamp says to an instant: zones, regions, the repeated hour, and missing days."""

import functools
from datetime import datetime, timedelta, tzinfo
from typing import TYPE_CHECKING, NamedTuple
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import numpy as np

from seamline.kernels.compiled import kernel
from seamline.kernels.order import groups, run_starts
from seamline.kernels.text import Bytes, Ints
from seamline.options import find_zone
from seamline.parse.stamp_parts import (
    AMBIGUOUS,
    AMBIGUOUS_ZONES,
    DAY,
    HOUR,
    KIND,
    MINUTE,
    REGIONAL,
    REPEATS_IN_AN_HOUR,
    REPEATS_IN_HALF_AN_HOUR,
    ZONED,
    ZONELESS,
)

if TYPE_CHECKING:
    from seamline.parse.stamps import Stamps

REGION_SIZE_BITS = 6  # a region's name is given as its position above its size
# A line may be this late without meaning that the clocks went back.
_LATENESS = 5 * MINUTE
_LONG_AGO = -(1 << 62)
_ASSUMED = np.zeros(KIND + 1, np.int64)
_ASSUMED[AMBIGUOUS : AMBIGUOUS + len(AMBIGUOUS_ZONES)] = [hours * HOUR for hours in AMBIGUOUS_ZONES.values()]


class SettledRows(NamedTuple):
    """Rows, the first stamped one among them, whose seconds in UTC an earlier pass has settled."""

    rows: Ints
    seconds: Ints


class Clock:
    """Settles the stamps of one file, chunk after chunk.

    A stamp that names its region is in the first pass of a repeated hour, unless the clock `follows_regions`.
    """

    def __init__(self, zone: str | None, follows_regions: bool = False) -> None:
        self.zone = None if zone is None else find_zone(zone)
        self.follows_regions = follows_regions
        self._last_instant = _LONG_AGO

    @property
    def shifts(self) -> bool:
        """Whether the zone may repeat an hour, which makes results depend on earlier chunks."""
        return self.follows_regions or (self.zone is not None and self.zone.utcoffset(None) is None)

    def settle(self, stamps: "Stamps", known: SettledRows | None = None) -> Ints:
        """Seconds in UTC, or 0 where there is no stamp. Each known row begins a stretch of its own."""
        if self.zone is None and not self.follows_regions:
            return stamps.seconds
        rows = np.flatnonzero(stamps.kinds)
        settled = np.zeros(len(stamps.kinds), np.int64)
        if len(rows):
            first, second = self._passes(stamps.seconds[rows], stamps.kinds[rows])
            if known:
                places = np.searchsorted(rows, known.rows)
                first[places] = second[places] = known.seconds
            if (second > first).any():
                _follow_file_order(first, second, self._last_instant)
            self._last_instant = int(first[-1])
            settled[rows] = first
        return settled

    def _passes(self, seconds: Ints, kinds: Bytes) -> tuple[Ints, Ints]:
        """The first and the second time that the clocks showed each stamp. Mostly they are the same."""
        first, second = seconds, seconds.copy()
        if self.zone is not None:
            wall = seconds + _ASSUMED[kinds & KIND]
            first, second = np.where(kinds & KIND == ZONED, seconds, wall - _offsets(self.zone, wall))
        if self.follows_regions:
            second[kinds & REPEATS_IN_AN_HOUR != 0] += HOUR
            second[kinds & REPEATS_IN_HALF_AN_HOUR != 0] += HOUR // 2
        return first, second


def place_in_regions(data: Bytes, names: Ints, seconds: Ints, kinds: Bytes) -> None:
    """Move the stamps that name a region to UTC. A name that is no region's is part of the message."""
    regional = np.flatnonzero(kinds & KIND == REGIONAL)
    places, which = np.unique(names[regional], return_inverse=True)
    bounds = zip(places >> REGION_SIZE_BITS, places & (1 << REGION_SIZE_BITS) - 1, strict=True)
    spelled = [data[at : at + size].tobytes().decode() for at, size in bounds]
    distinct, numbers = np.unique(spelled, return_inverse=True)
    for number, own in groups(numbers[which]):
        rows, zone = regional[own], _region(str(distinct[number]))
        kinds[rows] ^= REGIONAL ^ (ZONED if zone else ZONELESS)
        if zone:
            first, second = _offsets(zone, seconds[rows])
            seconds[rows] -= first
            kinds[rows[first - second >= HOUR]] |= REPEATS_IN_AN_HOUR
            kinds[rows[first - second == HOUR // 2]] |= REPEATS_IN_HALF_AN_HOUR


@functools.lru_cache(1 << 10)
def _region(name: str) -> tzinfo | None:
    try:
        return ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        return None


def midnights(previous: int, times: Ints) -> Ints:
    """How many midnights lie between a time of day and each of those after it, all in seconds."""
    steps = np.diff(times, prepend=previous)
    is_late = steps > DAY - _LATENESS  # and so from before the last midnight
    return np.cumsum((steps < -HOUR).astype(np.int64) - is_late)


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
