"""Cuts a log's time into a bounded number of buckets, short ones around incidents, and sums each."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import polars as pl

from seamline.engines.base import Parts
from seamline.kernels.order import run_starts
from seamline.kernels.text import Ints
from seamline.options import DAY

CLASSES = ("2xx", "3xx", "4xx", "5xx", "other")

_MOST_BUCKETS = 1500
_MOST_IN_CLOSE_UP = 150
# Each step divides the next, so buckets only ever merge whole. A partition has no more buckets than the
# whole log, and so never takes a longer step than the page does.
_STEPS = (1, 5, 10, 30, 60, 300, 600, 1800, 3600, 3 * 3600, 6 * 3600, DAY, 7 * DAY, 28 * DAY, 3640 * DAY)
_SUMS = ("hits", *CLASSES)


class Grid(NamedTuple):
    """Buckets of `step` seconds, but for a few that are cut finer."""

    step: int
    finer: dict[int, int]  # from the start of such a bucket to the step within it

    def lengths(self, seconds: Ints) -> Ints:
        """The length of the bucket that each second is in."""
        if not self.finer:
            return np.full(len(seconds), self.step)
        starts, steps = np.array(sorted(self.finer.items())).T
        places = np.searchsorted(starts, seconds, "right") - 1
        is_finer = (places >= 0) & (seconds < starts[places] + self.step)
        return np.where(is_finer, steps[places], self.step)

    def starts(self, seconds: Ints) -> Ints:
        firsts = run_starts(seconds)  # a busy log repeats each second many times
        distinct = seconds[firsts]
        starts: Ints = distinct - distinct % self.lengths(distinct)
        return starts.repeat(np.diff(firsts, append=len(seconds)))


def choose_grid(cubes: Parts[pl.DataFrame], close_ups: Iterable[tuple[int, int]]) -> Grid:
    """`close_ups` are the stretches of time that someone will zoom in on."""
    found = cubes.map(lambda cube: _coarsened(cube["second"].to_numpy(), 1)).collect()
    starts = np.concatenate([np.zeros(0, np.int64), *(own for _, own in found)])
    step, _ = _coarsened(starts, max((own for own, _ in found), default=1))
    finer: dict[int, int] = {}
    for first, last in close_ups:
        touched = range(first - first % step, last + 1, step)
        fine = next((one for one in _STEPS if len(touched) * step <= one * _MOST_IN_CLOSE_UP), step)
        if fine < step:
            finer |= {start: min(fine, finer.get(start, step)) for start in touched}
    return Grid(step, finer)


def sum_buckets(cubes: Parts[pl.DataFrame], grid: Grid) -> pl.DataFrame:
    """`start, hits, busiest` (second) and the hits of each class, in order. No bucket is empty.

    All the hits of one second must be in one cube.
    """
    empty = pl.DataFrame(schema=dict.fromkeys(["start", *_SUMS, "busiest"], pl.Int64))
    return _merged(pl.concat([empty, *cubes.map(lambda cube: _buckets(cube, grid)).collect()])).sort("start")


def _coarsened(seconds: Ints, least: int) -> tuple[int, Ints]:
    """The shortest step that leaves few enough buckets, and their starts. Silence makes none."""
    seconds = np.sort(seconds)
    for step in _STEPS[_STEPS.index(least) :]:
        seconds = seconds - seconds % step
        seconds = seconds[run_starts(seconds)]
        if len(seconds) <= _MOST_BUCKETS:
            break
    return step, seconds


def _buckets(cube: pl.DataFrame, grid: Grid) -> pl.DataFrame:
    hundreds, hits = pl.col("status") // 100, pl.col("hits")
    tests = [*(hundreds == digit for digit in range(2, 6)), ~hundreds.is_between(2, 5)]
    classes = ((hits * test).alias(name) for name, test in zip(CLASSES, tests, strict=True))
    seconds = cube.with_columns(classes).group_by("second").agg(pl.sum(*_SUMS))
    return _merged(seconds.with_columns(start=grid.starts(seconds["second"].to_numpy()), busiest="hits"))


def _merged(buckets: pl.DataFrame) -> pl.DataFrame:
    return buckets.group_by("start").agg(pl.sum(*_SUMS), pl.max("busiest"))
