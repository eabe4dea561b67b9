"""Disjoint labelled ranges: an address takes the attributes of its narrowest range, then the earliest."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from seamline.engines.base import Parts
from seamline.kernels import points
from seamline.kernels.compiled import kernel
from seamline.kernels.order import groups, stable_order
from seamline.kernels.text import Ints, ints
from seamline.pipelines.ranges.cuts import AddressCuts, choose_cuts, sample_block
from seamline.pipelines.ranges.model import Block, Ranges, concatenate
from seamline.pipelines.ranges.reading.inputs import RangeLists
from seamline.pipelines.ranges.seams import Swept, join_seams

_UNCOVERED = -1


def flatten(lists: RangeLists) -> Parts[Ranges]:
    return join_seams(flatten_partitions(lists)[0])


def flatten_partitions(lists: RangeLists) -> tuple[Parts[Swept], AddressCuts]:
    blocks, samples = lists.keep(lambda block: block, sample_block)
    cuts = choose_cuts(lists.engine, samples)
    shares = blocks.flat_map(partial(_cut, cuts)).shuffle(len(cuts))
    return shares.transform(partial(_sweep, cuts)), cuts


def _cut(cuts: AddressCuts, block: Block) -> Iterator[tuple[int, Ranges]]:
    """A range goes to the partitions of its two ends. Of those that pass through one, only the best goes."""
    for ranges in block.families:
        first_parts, last_parts = cuts.parts_of(ranges.firsts), cuts.parts_of(ranges.lasts)
        long = np.flatnonzero(last_parts > first_parts)
        best = _winners(ranges.take(long), first_parts[long] + 1, last_parts[long], len(cuts))
        passed = np.flatnonzero(best != _UNCOVERED)
        rows = np.concatenate([np.arange(len(ranges)), long, long[best[passed]]])
        for part, chosen in groups(np.concatenate([first_parts, last_parts[long], passed])):
            yield part, ranges.take(rows[chosen])


def _sweep(cuts: AddressCuts, part: int, shares: Iterator[Ranges]) -> Iterator[Swept]:
    ranges, (low, high) = concatenate(list(shares)), cuts.bounds(part)
    inside = ranges.lasts < high
    firsts = np.where(ranges.firsts < low, low, ranges.firsts)
    # The breakpoints divide the partition into stretches that each have one winner.
    breakpoints, ranks = points.ranks(np.concatenate([firsts, points.step(ranges.lasts[inside], 1)]))
    stops = np.full(len(ranges), len(breakpoints))
    stops[inside] = ranks[len(ranges) :]
    winners = _winners(ranges, ranks[: len(ranges)], stops, len(breakpoints))
    assert ranges.attributes is not None
    covered, attributes = winners != _UNCOVERED, ranges.attributes.take(np.maximum(winners, 0))
    continues = covered[1:] & covered[:-1] & attributes.same_as_next()
    starts = np.flatnonzero(covered & ~np.append(False, continues))
    ends = np.flatnonzero(covered & ~np.append(continues, False))
    lasts = np.concatenate([points.step(breakpoints[1:], -1), high])
    yield Swept(part, Ranges(breakpoints[starts], lasts[ends], attributes.take(starts)))


def _winners(ranges: Ranges, starts: Ints, stops: Ints, size: int) -> Ints:
    """For each of `size` slots, the row of the best range among those with `start <= slot < stop`."""
    assert ranges.positions is not None
    order = stable_order(*points.widths(ranges.firsts, ranges.lasts), *ranges.positions.T)
    winners = ints(size)
    winners.fill(_UNCOVERED)
    _paint(order, starts, stops, np.arange(size + 1), winners)
    return winners


@kernel
def _paint(order: Ints, starts: Ints, stops: Ints, next_free: Ints, winners: Ints) -> None:
    """Best first, each range takes the slots still free. `next_free` is a union-find."""
    for row in order:
        slot = starts[row]
        while slot < stops[row]:
            if next_free[slot] == slot:
                winners[slot], next_free[slot] = row, slot + 1
            next_free[slot] = next_free[next_free[slot]]
            slot = next_free[slot]
