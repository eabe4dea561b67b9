"""Cuts the time line into slices of even weight, and sizes the work."""

from typing import NamedTuple

import numpy as np
import polars as pl

from seamline.engines.base import MIB, Engine
from seamline.engines.choice import Demand
from seamline.kernels.compiled import kernel
from seamline.kernels.text import Ints, ints
from seamline.pipelines.merge.blocks import Blocks

_SMALLEST_SLICE, _LARGEST_SLICE, _ALL_SLICES_AT_WORK = 8 * MIB, 48 * MIB, 192 * MIB
_WORTH_OPENING = 384 * 1024  # of each file in each slice
_SMALLEST_BLOCK, _LARGEST_BLOCK, _MOST_BLOCKS = 4096, 16 * MIB, 1 << 20
_SAMPLES_PER_SLICE, _BLOCKS_PER_FILE = 128, 16
# The rest of a gigabyte is for the slices at work. More cores would add memory and outrun one output.
DEMAND = Demand(room=96 * MIB, most_cores=6)


class TimeCuts(NamedTuple):
    """Slice i holds the records from cut i up to cut i + 1, in order of time and then position."""

    times: Ints
    positions: Ints

    @property
    def slices(self) -> int:
        return len(self.times) - 1

    def around(self, first: int, last: int) -> tuple[int, int, int, int]:
        """The time and position where one slice begins, and those where another ends."""
        times, positions = self
        return int(times[first]), int(positions[first]), int(times[last + 1]), int(positions[last + 1])

    def slice_of(self, times: Ints, positions: Ints) -> Ints:
        """What lies beyond the outer cuts gets the nearest slice."""
        slices = ints(len(times))
        _search(self.times, self.positions, times, positions, slices)
        return slices


def cut_evenly(blocks: Blocks, weight: int, bounds: tuple[int, int]) -> TimeCuts:
    """Each block's first record stands for its weight. Positions let a cut fall inside one instant."""
    since, until = bounds
    slice_number = (pl.col("weight").cum_sum() - pl.col("weight")) // weight
    inner = (
        pl.DataFrame({"time": blocks.first, "position": blocks.position, "weight": blocks.weights})
        .filter(pl.col("time").is_between(since, until, closed="left"))
        .sort("time", maintain_order=True)
        .filter(slice_number > slice_number.shift(1))
    )
    return TimeCuts(
        np.concatenate([[since], inner["time"].to_numpy(), [until]]),
        np.concatenate([[0], inner["position"].to_numpy(), [0]]),
    )


def slice_weight(engine: Engine, total: int, files: int | None) -> int:
    """Small enough for the processor's cache, unless many files, or a shuffle (None), need fewer slices."""
    largest = min(_LARGEST_SLICE, _ALL_SLICES_AT_WORK // (min(engine.cores, DEMAND.most_cores) + 1))
    usual = largest if files is None else min(max(files * _WORTH_OPENING, _SMALLEST_SLICE), largest)
    return min(engine.portion(total, usual), usual)


def block_size(engine: Engine, total: int, files: int) -> int:
    """A slice reads about one block too many from each file, and the index must stay small."""
    weight = slice_weight(engine, total, files)
    fine = weight // max(_SAMPLES_PER_SLICE, _BLOCKS_PER_FILE * files)
    return min(max(fine, min(_SMALLEST_BLOCK, weight // 4), total // _MOST_BLOCKS, 1), _LARGEST_BLOCK)


@kernel
def _search(cut_times: Ints, cut_positions: Ints, times: Ints, positions: Ints, slices: Ints) -> None:
    for row in range(len(times)):
        low, count = 0, len(cut_times) - 1
        while count > 1:
            middle = low + (count >> 1)
            tied = (cut_times[middle] == times[row]) & (cut_positions[middle] <= positions[row])
            low = middle if (cut_times[middle] < times[row]) | tied else low
            count -= count >> 1
        slices[row] = low
