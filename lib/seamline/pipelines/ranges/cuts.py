"""Partitions of the address line, cut at sampled quantiles because real lists are very skewed."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from seamline.engines.base import Engine
from seamline.kernels import points
from seamline.kernels.text import Array, Ints
from seamline.pipelines.ranges.model import Block

_SAMPLE_SIZE = 128
_PARTITION_RANGES = {4: 1 << 18, 6: 1 << 16}


class Quantiles(NamedTuple):
    points: Array
    ranges: int


def sample_block(block: Block) -> list[Quantiles]:
    samples = []
    for ranges in block.families:
        rows = np.linspace(0, len(ranges) - 1, min(len(ranges), _SAMPLE_SIZE)).astype(np.int64)
        samples.append(Quantiles(np.concatenate([ranges.firsts[rows], ranges.lasts[rows]]), len(ranges)))
    return samples


@dataclass(frozen=True)
class AddressCuts:
    """The lowest address of each partition, by family. IPv4 partitions are numbered first."""

    lows: dict[int, Array]

    def __len__(self) -> int:
        return sum(map(len, self.lows.values()))

    def first_part(self, family: int) -> int:
        return 0 if family == 4 else len(self.lows[4])

    def parts_of(self, addresses: Array) -> Ints:
        family = points.family_of(addresses)
        return np.searchsorted(self.lows[family], addresses, "right") - 1 + self.first_part(family)

    def bounds(self, part: int) -> tuple[Array, Array]:
        """A partition's lowest and highest address, each as an array of one."""
        family = 4 if part < len(self.lows[4]) else 6
        lows, index = self.lows[family], part - self.first_part(family)
        # After the last partition comes 0, which steps back to the top.
        following = lows[index + 1 : index + 2] if index + 1 < len(lows) else lows[:1]
        return lows[index : index + 1], points.step(following, -1)


def choose_cuts(engine: Engine, samples_by_block: Sequence[Sequence[Quantiles]]) -> AddressCuts:
    lows = {}
    for family, dtype in points.DTYPES.items():
        samples = [sample for block in samples_by_block for sample in block if sample.points.dtype == dtype]
        lows[family] = np.zeros(1, dtype)
        if total := sum(sample.ranges for sample in samples):
            count = -(-total // engine.portion(total, _PARTITION_RANGES[family]))
            sampled = np.concatenate([sample.points for sample in samples])
            weights = np.concatenate(
                [np.full(len(sample.points), sample.ranges / len(sample.points)) for sample in samples]
            )
            order = points.order(sampled)
            quantiles = np.searchsorted(np.cumsum(weights[order]), np.arange(1, count) * total / count)
            lows[family] = points.ranks(np.concatenate([lows[family], sampled[order[quantiles]]]))[0]
    return AddressCuts(lows)
