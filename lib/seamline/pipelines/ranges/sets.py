"""Many independent problems in one run, told apart by a set column.

Small sets share a partition, where each set and family gets a stretch of a longer line, so that a single
sweep serves them all. A big set is cut by address, like a run with no sets.
"""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from seamline.engines.base import Engine, Parts
from seamline.kernels import points
from seamline.kernels.order import groups
from seamline.kernels.text import Array, Ints
from seamline.options import Operation
from seamline.pipelines.ranges.algebra import assemble, cut_block, sort_block, sweep_partition
from seamline.pipelines.ranges.attributes import Attributes
from seamline.pipelines.ranges.cuts import AddressCuts, Quantiles, choose_cuts
from seamline.pipelines.ranges.model import SET, Block, Ranges
from seamline.pipelines.ranges.reading.inputs import RangeLists
from seamline.pipelines.ranges.seams import Swept, join_seams
from seamline.pipelines.ranges.sweep import deepest, layer_of, sort_ends, sweep

_PARTITION_RANGES = 1 << 17
_SAMPLE_SIZE = 128


@dataclass(frozen=True)
class SetRanges(Ranges):
    """Ranges of both families, all as 128-bit points, whose one attribute is their set."""

    is_ipv6: Array | None = None

    def take(self, rows: Ints | slice) -> "SetRanges":
        assert self.is_ipv6 is not None
        return SetRanges(**vars(super().take(rows)), is_ipv6=self.is_ipv6[rows])

    def by_family(self) -> Iterator[tuple[Ints, Ranges]]:
        assert self.is_ipv6 is not None
        for is_ipv6, rows in groups(self.is_ipv6.astype(np.int64)):
            ends = (points.high_and_low(side[rows]) for side in (self.firsts, self.lasts))
            yield rows, Ranges(*(points.from_high_and_low(6 if is_ipv6 else 4, *words) for words in ends))  # type: ignore[arg-type]


def part_families(ranges: Ranges) -> list[Ranges]:
    """A result of sets as plain ranges of one family each, which are then no longer in one order."""
    if not isinstance(ranges, SetRanges):
        return [ranges]
    assert ranges.attributes is not None
    return [Ranges(own.firsts, own.lasts, ranges.attributes.take(rows)) for rows, own in ranges.by_family()]


class _Sample(NamedTuple):
    ranges: Ranges
    weight: float  # the number of ranges that each stands for


class _BigSet(NamedTuple):
    name: str
    cuts: AddressCuts


@dataclass(frozen=True)
class SetCuts:
    """Runs of sets in order. A run is one partition, or else one big set with partitions of its own."""

    keys: pl.Series  # where each run but the first begins
    big: dict[int, _BigSet]  # by run
    first_parts: list[int]  # of each run, and then the number of parts

    @classmethod
    def choose(cls, engine: Engine, samples: Sequence[_Sample], total: int) -> "SetCuts":
        size = engine.portion(total, _PARTITION_RANGES)
        empty = pl.DataFrame(schema={SET: pl.String, "weight": pl.Float64})
        rows = [_sets(own.ranges).to_frame(SET).with_columns(weight=own.weight) for own in samples]
        sets = pl.concat([empty, *rows]).group_by(SET).sum()
        sets = sets.with_columns(_sort_key(sets[SET])).sort("key")
        large = sets.filter(pl.col("weight") > size)
        ends = sets.filter((pl.col("weight").cum_sum() // size).diff() > 0)["key"]
        keys = pl.concat([ends, large["key"], large["key"] + "\0"]).unique().sort()  # no key is between those
        quantiles = _quantiles(large[SET], samples)
        big = {
            run: _BigSet(name, choose_cuts(engine, [quantiles[name]]))
            for run, name in zip(keys.search_sorted(large["key"], "right"), large[SET], strict=True)
        }
        counts = (len(big[run].cuts) if run in big else 1 for run in range(len(keys) + 1))
        return cls(keys, big, list(accumulate(counts, initial=0)))


def apply_to_sets(operation: Operation, lists: RangeLists) -> Parts[Ranges]:
    shares, cuts = partition_sets(operation, lists)
    swept = shares.transform(partial(_sweep, operation, lists.list_of, cuts))
    return join_seams(swept) if cuts.big else swept.map(lambda own: own.ranges)


def partition_sets(operation: Operation, lists: RangeLists) -> tuple[Parts[Any], SetCuts]:
    blocks, samples = lists.keep(lambda block: block, _sample)
    cuts = SetCuts.choose(lists.engine, [own for block in samples for own in block], lists.counts["ranges"])
    layers = [layer_of(operation, number) for number in lists.list_of]
    shares = blocks.flat_map(partial(_cut, deepest(operation), layers, cuts))
    return shares.shuffle(cuts.first_parts[-1]), cuts


def _sort_key(names: pl.Series) -> pl.Series:
    """Numbers come out in numeric order, and other names in text order."""
    name = pl.first()
    key = pl.when(name.str.contains(r"^\d+$")).then("0" + name.str.zfill(40) + name).otherwise("1" + name)
    return names.alias("key").to_frame().select(key).to_series().alias("key")


def _sets(ranges: Ranges) -> pl.Series:
    assert ranges.attributes is not None
    return ranges.attributes.column(SET)


def _sample(block: Block) -> list[_Sample]:
    """At random, since an even stride would miss one of two sets that take turns."""
    samples = []
    for ranges in block.families:
        rows = np.random.default_rng(len(ranges)).choice(len(ranges), min(len(ranges), _SAMPLE_SIZE), False)
        samples.append(_Sample(ranges.take(rows), len(ranges) / len(rows)))
    return samples


def _quantiles(names: pl.Series, samples: Sequence[_Sample]) -> dict[str, list[Quantiles]]:
    found: dict[str, list[Quantiles]] = {name: [] for name in names}
    numbers, listed = pl.Series(np.arange(len(names))), list(found.values())
    for ranges, weight in samples if found else ():
        for number, rows in groups(
            _sets(ranges).replace_strict(names, numbers, default=len(names)).to_numpy()
        ):
            if number < len(names):
                ends = np.concatenate([ranges.firsts[rows], ranges.lasts[rows]])
                listed[number].append(Quantiles(ends, round(weight * len(rows))))
    return found


def _cut(depth: int, layers: list[int], cuts: SetCuts, block: Block) -> Iterator[tuple[int, Any]]:
    for ranges in block.families:
        runs = cuts.keys.search_sorted(_sort_key(_sets(ranges)), "right").to_numpy().astype(np.int64)
        for run, rows in groups(runs):
            if run not in cuts.big:
                yield cuts.first_parts[run], ranges.take(rows)
                continue
            ends = sort_block(depth, Block([Ranges(ranges.firsts[rows], ranges.lasts[rows])], block.tally))
            for part, share in cut_block(layers, cuts.big[run].cuts, ends):
                yield cuts.first_parts[run] + part, share


def _sweep(
    operation: Operation, list_of: list[int], cuts: SetCuts, part: int, shares: Iterator[Any]
) -> Iterator[Swept]:
    run = bisect_right(cuts.first_parts, part) - 1
    if run not in cuts.big:
        yield from (Swept(part, ranges, apart=True) for ranges in _sweep_sets(operation, list_of, shares))
        return
    name, addresses = cuts.big[run]
    for partition in assemble(addresses, deepest(operation), part - cuts.first_parts[run], shares):
        swept = sweep_partition(operation, partition)
        named = Attributes(pl.DataFrame({SET: [name]}), np.zeros(len(swept.ranges), np.uint32))
        yield Swept(part, replace(swept.ranges, attributes=named), swept.apart)


def _sweep_sets(operation: Operation, list_of: list[int], shares: Iterator[Ranges]) -> Iterator[Ranges]:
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
        (stretch, *first), (_, *last) = points.words(result.firsts), points.words(result.lasts)
        attributes = Attributes(names.to_frame(SET), (stretch // 4).astype(np.uint32))
        yield SetRanges(
            points.from_words(first), points.from_words(last), attributes, is_ipv6=stretch % 4 > 0
        )
