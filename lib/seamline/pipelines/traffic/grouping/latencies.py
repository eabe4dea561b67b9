"""Latencies in logarithmic buckets, which add up to the same however the hits were divided.

A bucket is the leading bits of a float, so no machine rounds differently. It is at most 1/128 wide.
"""

import functools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from seamline.kernels.order import run_starts, stable_order
from seamline.kernels.text import Array, Ints

_BUCKET_BITS = 13
UNTIMED = (1 << _BUCKET_BITS) - 1  # the bucket of a hit with no latency
_DROPPED_BITS = 52 - 7  # of a float's fraction
_ZERO = int(np.float64(2**-31).view(np.int64)) >> _DROPPED_BITS  # below a nanosecond


def buckets_of(seconds: Array) -> Array:
    """NaN has the highest exponent of all, and so is UNTIMED."""
    leading = (seconds.view(np.uint64) >> _DROPPED_BITS).astype(np.int32) - _ZERO
    buckets: Array = np.minimum(np.maximum(leading, 0), UNTIMED).astype(np.uint16)
    return buckets


@functools.cache
def seconds_of(bucket: int) -> float:
    """The bucket's number with the fewest digits, which is mostly the very one that the log has."""
    if not bucket:
        return 0.0
    low, high = ((np.array([bucket, bucket + 1]) + _ZERO) << _DROPPED_BITS).view(np.float64).tolist()
    roundings = (float(f"{(low + high) / 2:.{places}e}") for places in range(4))
    return next(rounded for rounded in roundings if low <= rounded < high)


class Histograms(NamedTuple):
    """The hits of some groups by bucket. Group `n` has the cells from `offsets[n]` on, in rising order."""

    offsets: Ints
    buckets: Array
    counts: Array

    @classmethod
    def empty(cls, size: int) -> "Histograms":
        return cls(np.zeros(size + 1, np.int64), np.zeros(0, np.uint16), np.zeros(0, np.uint8))

    @classmethod
    def of_hits(cls, groups: Array, buckets: Array, size: int) -> "Histograms":
        """`size` is the number of groups."""
        if buckets.max(initial=0) == UNTIMED:
            groups, buckets = groups[buckets != UNTIMED], buckets[buckets != UNTIMED]
        cells = _cells(groups, buckets, size)
        cells.sort()
        firsts = run_starts(cells)
        return cls._of_cells(cells[firsts], np.diff(firsts, append=len(cells)), size)

    @classmethod
    def joined(cls, pieces: Sequence["Histograms"]) -> "Histograms":
        """The groups of each piece, one after another."""
        offsets = np.concatenate([[0], *(np.diff(piece.offsets) for piece in pieces)]).cumsum()
        buckets = np.concatenate([piece.buckets for piece in pieces])
        return cls(offsets, buckets, np.concatenate([piece.counts for piece in pieces]))

    @classmethod
    def _of_cells(cls, cells: Array, counts: Ints, size: int) -> "Histograms":
        offsets = np.searchsorted(cells, np.arange(size + 1, dtype=cells.dtype) << _BUCKET_BITS)
        narrow = counts.astype(np.min_scalar_type(-int(counts.max(initial=0)) - 1))
        return cls(offsets, cells.astype(np.uint16) & UNTIMED, narrow)

    @property
    def nbytes(self) -> int:
        return sum(column.nbytes for column in self)

    def between(self, first: int, end: int) -> "Histograms":
        offsets = self.offsets[first : end + 1]
        cells = slice(offsets[0], offsets[-1])
        return Histograms(offsets - offsets[0], self.buckets[cells], self.counts[cells])

    def summed(self, groups: Array, into: Array, size: int) -> "Histograms":
        """Add each of some groups into one of `size` new ones."""
        firsts = self.offsets[groups]
        lengths = self.offsets[groups + 1] - firsts
        taken = np.repeat(firsts - (np.cumsum(lengths) - lengths), lengths) + np.arange(lengths.sum())
        if not len(taken):
            return self.empty(size)
        cells = _cells(np.repeat(into, lengths), self.buckets[taken], size)
        order = stable_order(cells)
        cells = cells[order]
        firsts = run_starts(cells)
        counts = np.add.reduceat(self.counts[taken[order]], firsts, dtype=np.int64)
        return self._of_cells(cells[firsts], counts, size)

    def percentiles(self, percents: Sequence[int]) -> list[Array]:
        """For each percent, every group's nearest-rank seconds, or NaN."""
        running = np.concatenate([[0], np.cumsum(self.counts, dtype=np.int64)])
        before, timed = running[self.offsets[:-1]], np.diff(running[self.offsets])
        seconds = np.full(UNTIMED + 1, np.nan)
        columns = []
        for percent in percents:
            ranks = before + (timed * percent + 99) // 100
            buckets = np.full(len(timed), UNTIMED)
            buckets[timed > 0] = self.buckets[np.searchsorted(running, ranks[timed > 0]) - 1]
            for bucket in np.flatnonzero(np.bincount(buckets)[:UNTIMED]).tolist():
                seconds[bucket] = seconds_of(bucket)
            columns.append(seconds[buckets])
        return columns


def _cells(groups: Array, buckets: Array, size: int) -> Array:
    """A word that sorts by group and then bucket. Narrow ones sort twice as fast."""
    cells: Ints = groups.astype(np.uint32 if size < 1 << (32 - _BUCKET_BITS) else np.int64)
    cells <<= _BUCKET_BITS
    cells |= buckets
    return cells
