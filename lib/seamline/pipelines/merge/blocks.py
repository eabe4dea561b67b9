"""The index: each file as blocks of whole records, with the times that each block spans."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from seamline.engines.base import MIB
from seamline.kernels.order import run_starts
from seamline.kernels.text import Array, Ints, ints
from seamline.parse.stamp_parts import REPEATS_IN_AN_HOUR, REPEATS_IN_HALF_AN_HOUR
from seamline.parse.zones import Clock
from seamline.pipelines.merge.reading.years import Years
from seamline.pipelines.merge.recognising.levels import LevelPlace
from seamline.pipelines.merge.recognising.style import Style
from seamline.sources.files import Source

MAX_RECORD = 64 * MIB
# A position is an input's number above a line's, so positions order the records of one instant.
LINE_BITS = 40
LINE_MASK = (1 << LINE_BITS) - 1
MEMORY_PER_LINE = 64


@dataclass(frozen=True)
class Log:
    """One input and how to read it. An empty file has no style. The scan fills in all after `levels`."""

    source: Source
    style: Style | None
    zone: str | None
    year: int | None = None  # of its first line, if the user gave it
    shift: int = 0  # in nanoseconds
    levels: LevelPlace | None = None
    years: Years | None = None
    size: int = 0  # of its text, once decompressed
    records: int = 0
    kinds: frozenset[int] = frozenset()  # of its stamps, with their flags
    span: tuple[int, int] = (0, 0)
    levelled: frozenset[str] = frozenset()  # the sources in it that have levels, if that was asked

    @property
    def follows_regions(self) -> bool:
        return any(kind & (REPEATS_IN_AN_HOUR | REPEATS_IN_HALF_AN_HOUR) for kind in self.kinds)

    def clock(self) -> Clock:
        return Clock(self.zone, self.follows_regions)


class _Column:
    def __init__(self, number: int) -> None:
        self.number = number

    def __get__(self, blocks: "Blocks", _: type) -> Ints:
        column: Ints = blocks.table[self.number]
        return column


class Blocks:
    """Columns of equal length, in file order. A file's last block counts a missing line end as present.

    They are the rows of one array, since blocks are divided and joined for each file in each slice.
    """

    WIDTH = 9
    position, offset, size, lines = map(_Column, range(4))
    above = _Column(4)  # lines above the first stamp, which only a file's first block has
    first = _Column(5)  # the time of the first record
    low, high = _Column(6), _Column(7)
    records = _Column(8)  # how many, unless a search passed over some stamps

    def __init__(self, table: Ints) -> None:
        self.table = table

    @staticmethod
    def in_order(several: Sequence["Blocks"]) -> "Blocks":
        blocks = Blocks(np.concatenate([ints((Blocks.WIDTH, 0)), *(one.table for one in several)], axis=1))
        return blocks.take(np.argsort(blocks.position, kind="stable"))

    @property
    def inputs(self) -> Ints:
        return self.position >> LINE_BITS

    @property
    def weights(self) -> Ints:
        """Roughly the memory that each takes to sort."""
        return self.size + MEMORY_PER_LINE * self.lines

    def touch(self, since: int, until: int) -> Array:
        return (self.high >= since) & (self.low < until)

    def take(self, rows: Array | slice) -> "Blocks":
        if isinstance(rows, slice):
            return Blocks(self.table[:, rows])
        return Blocks(self.table.take(np.flatnonzero(rows) if rows.dtype == np.bool_ else rows, axis=1))

    def batches(self, weight: int) -> list["Blocks"]:
        """Groups of about some weight, with the blocks that follow each other in a file joined."""
        weights = self.weights
        starts = run_starts((np.cumsum(weights) - weights) // weight).tolist()
        return [self.take(slice(*ends))._joined() for ends in zip(starts, [*starts[1:], None], strict=False)]

    def _joined(self) -> "Blocks":
        follows = self.position[1:] == (self.position + self.lines)[:-1]
        starts = np.flatnonzero(np.concatenate([[True], ~follows]))
        joined = self.take(starts)
        joined.size[:] = np.add.reduceat(self.size, starts)
        joined.lines[:] = np.add.reduceat(self.lines, starts)
        joined.records[:] = np.add.reduceat(self.records, starts)
        joined.low[:] = np.minimum.reduceat(self.low, starts)
        joined.high[:] = np.maximum.reduceat(self.high, starts)
        return joined
