"""Cuts the time line into stretches of even weight, by a window function over a sample of the records."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import polars as pl

from seamline.engines.base import Engine, Parts
from seamline.kernels.compiled import kernel
from seamline.kernels.text import Array, Ints, ints

if TYPE_CHECKING:
    import narwhals as nw

# The time and position of the first record of a stretch, and of the first after it.
Window = tuple[int, int, int, int]

SAMPLES_PER_CUT = 256
SAMPLES_SCHEMA = pl.Schema(dict.fromkeys(("era", "time", "position"), pl.Int64))
_CUTS_PER_ERA = 256


class Weighed(NamedTuple):
    """Records, each of which stands for some weight."""

    times: Ints
    positions: Ints
    weights: Ints


class TimeCuts(NamedTuple):
    """Stretch i holds the records from cut i up to cut i + 1, in order of time and then position."""

    times: Ints
    positions: Ints

    @classmethod
    def within(cls, window: Window, times: Sequence[int] = (), positions: Sequence[int] = ()) -> TimeCuts:
        return cls(np.array([window[0], *times, window[2]]), np.array([window[1], *positions, window[3]]))

    @property
    def stretches(self) -> int:
        return len(self.times) - 1

    def around(self, first: int, last: int) -> Window:
        times, positions = self
        return int(times[first]), int(positions[first]), int(times[last + 1]), int(positions[last + 1])

    def stretch_of(self, times: Ints, positions: Ints) -> Ints:
        """What lies beyond the outer cuts gets the nearest stretch."""
        stretches = ints(len(times))
        _search(self.times, self.positions, times, positions, stretches)
        return stretches


def is_inside(window: Window, times: Ints, positions: Ints) -> Array:
    def reach(time: int, position: int) -> Array:
        return np.asarray((times > time) | ((times == time) & (positions >= position)))

    return reach(*window[:2]) & ~reach(*window[2:])


def cut_evenly(
    engine: Engine, records: Parts[Weighed], weight: int, window: Window, eras: Sequence[int] = ()
) -> TimeCuts:
    """`eras` are the times where the window function's partitions meet. Only the cuts reach the driver."""
    samples = records.transform(partial(sample, weight / SAMPLES_PER_CUT, window, np.array(eras, np.int64)))
    found = engine.rows(cuts_among(samples.frame(SAMPLES_SCHEMA))).collect()
    rows = sorted({row for table in found for row in table.rows()})[1:]  # the window itself begins the first
    return TimeCuts.within(window, [time for time, _ in rows], [position for _, position in rows])


def cuts_among(samples: nw.LazyFrame[Any]) -> nw.LazyFrame[Any]:
    """All samples stand for the same weight. Positions let a cut fall inside one instant."""
    import narwhals as nw

    rank = nw.col("time").cum_count().over("era", order_by=["time", "position"])
    ranked = samples.with_columns(rank=rank)
    return ranked.filter(nw.col("rank") % SAMPLES_PER_CUT == 1).select("time", "position")


def eras_among(times: Sequence[int], cuts: int) -> list[int]:
    """From a few times that are typical of the input. An era has a few hundred cuts, if they are."""
    ordered, count = sorted(times), cuts // _CUTS_PER_ERA + 1
    return [ordered[len(ordered) * era // count] for era in range(1, count)]


def sample(
    step: float, window: Window, eras: Ints, part: int, items: Iterator[Weighed]
) -> list[pl.DataFrame]:
    """One record from each step of weight, at a random place in it, or files would keep step."""
    chance, chosen = np.random.default_rng(part), [ints((2, 0))]
    for times, positions, weights in items:
        ends = np.cumsum(weights * is_inside(window, times, positions))
        count = int(ends[-1:].sum() / step) + 1
        rows = np.searchsorted(
            ends, ((np.arange(count) + chance.random(count)) * step).astype(np.int64), "right"
        )
        rows = rows[rows < len(ends)]
        chosen.append(np.stack([times[rows], positions[rows]]))
    times, positions = np.concatenate(chosen, axis=1)
    return [
        pl.DataFrame([np.searchsorted(eras, times, "right"), times, positions], SAMPLES_SCHEMA, orient="col")
    ]


@kernel
def _search(cut_times: Ints, cut_positions: Ints, times: Ints, positions: Ints, stretches: Ints) -> None:
    for row in range(len(times)):
        low, count = 0, len(cut_times) - 1
        while count > 1:
            middle = low + (count >> 1)
            tied = (cut_times[middle] == times[row]) & (cut_positions[middle] <= positions[row])
            low = middle if (cut_times[middle] < times[row]) | tied else low
            count -= count >> 1
        stretches[row] = low
