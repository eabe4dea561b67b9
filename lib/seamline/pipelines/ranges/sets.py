"""Many independent problems in one run, told apart by a set column.

Partitions hold whole sets. Inside one, each set and family gets a stretch of a longer line, so that a single
sweep serves them all.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl

from seamline.engines.base import Parts
from seamline.kernels import points
from seamline.kernels.order import groups
from seamline.kernels.text import Array, Ints
from seamline.options import Operation
from seamline.pipelines.ranges.attributes import Attributes
from seamline.pipelines.ranges.model import SET, Block, Ranges
from seamline.pipelines.ranges.reading.inputs import RangeLists
from seamline.pipelines.ranges.sweep import layer_of, sort_ends, sweep

_PARTITION_RANGES = 1 << 17
_SAMPLE_SIZE = 128


@dataclass(frozen=True)
class SetRanges(Ranges):
    """Ranges of both families, all as 128-bit points, whose one attribute is their set."""

    is_ipv6: Array | None = None

    def by_family(self) -> Iterator[tuple[Ints, Ranges]]:
        assert self.is_ipv6 is not None
        for is_ipv6, rows in groups(self.is_ipv6.astype(np.int64)):
            ends = (points.high_and_low(side[rows]) for side in (self.firsts, self.lasts))
            yield rows, Ranges(*(points.from_high_and_low(6 if is_ipv6 else 4, *words) for words in ends))  # type: ignore[arg-type]


def part_families(ranges: Ranges) -> list[Ranges]:
    """A result of sets as plain ranges of one family each, which are then no longer in one order."""
    assert isinstance(ranges, SetRanges) and ranges.attributes is not None
    return [Ranges(own.firsts, own.lasts, ranges.attributes.take(rows)) for rows, own in ranges.by_family()]


def apply_to_sets(operation: Operation, lists: RangeLists) -> Parts[Ranges]:
    blocks, samples = lists.keep(lambda block: block, _sample)
    sampled = pl.concat([pl.DataFrame(schema={"key": pl.String, "weight": pl.Float64}), *samples]).sort("key")
    size = lists.engine.portion(lists.counts["ranges"], _PARTITION_RANGES)
    cuts = sampled.filter((pl.col("weight").cum_sum() // size).diff() > 0)["key"].unique(maintain_order=True)
    shares = blocks.flat_map(partial(_cut, cuts)).shuffle(len(cuts) + 1)
    return shares.transform(partial(_sweep_sets, operation, lists.list_of))


def _sort_key(names: pl.Series) -> pl.Series:
    """Numbers come out in numeric order, and other names in text order."""
    name = pl.first()
    key = pl.when(name.str.contains(r"^\d+$")).then("0" + name.str.zfill(40) + name).otherwise("1" + name)
    return names.alias("key").to_frame().select(key).to_series().alias("key")


def _sets(ranges: Ranges) -> pl.Series:
    assert ranges.attributes is not None
    return ranges.attributes.column(SET)


def _sample(block: Block) -> pl.DataFrame:
    names = pl.concat([pl.Series("", [], pl.String), *map(_sets, block.families)])
    stride = max(len(names) // _SAMPLE_SIZE, 1)
    return _sort_key(names.gather_every(stride)).to_frame().with_columns(weight=float(stride))


def _cut(cuts: pl.Series, block: Block) -> Iterator[tuple[int, Ranges]]:
    for ranges in block.families:
        parts = cuts.search_sorted(_sort_key(_sets(ranges)), "right").to_numpy().astype(np.int64)
        yield from ((part, ranges.take(rows)) for part, rows in groups(parts))


def _sweep_sets(
    operation: Operation, list_of: list[int], _: int, shares: Iterator[Ranges]
) -> Iterator[Ranges]:
    pieces = list(shares)
    sets = [_sets(ranges) for ranges in pieces]
    names = pl.concat([own.unique() for own in sets]).unique()
    names = names[_sort_key(names).arg_sort()]
    numbers = pl.Series(np.arange(len(names)))
    layers: dict[int, list[Ranges]] = {}
    for ranges, own in zip(pieces, sets, strict=True):
        assert ranges.positions is not None
        # Stretches are two apart, so the top of one never touches the bottom of the next.
        stretch = own.replace_strict(names, numbers).to_numpy() * 4 + 2 * (ranges.family == 6)
        ends = (
            points.from_words([stretch, *points.high_and_low(side)]) for side in (ranges.firsts, ranges.lasts)
        )
        layers.setdefault(layer_of(operation, list_of[ranges.positions[0, 0]]), []).append(
            Ranges(next(ends), next(ends))
        )
    result = sweep(operation, {layer: sort_ends(ends) for layer, ends in layers.items()})
    if len(result):
        (stretch, *first), (_, *last) = points.words(result.firsts), points.words(result.lasts)  # type: ignore[assignment]
        attributes = Attributes(names.to_frame(SET), (stretch // 4).astype(np.uint32))
        yield SetRanges(
            points.from_words(first), points.from_words(last), attributes, is_ipv6=stretch % 4 > 0
        )
