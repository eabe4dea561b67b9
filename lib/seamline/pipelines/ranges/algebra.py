"""The operations on depth: partition by address range, sweep each partition, join the seams."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from seamline.engines.base import Parts
from seamline.options import Operation
from seamline.pipelines.ranges.cuts import AddressCuts, choose_cuts, sample_block
from seamline.pipelines.ranges.model import Block, Ranges
from seamline.pipelines.ranges.reading.inputs import RangeLists
from seamline.pipelines.ranges.seams import Swept, join_seams
from seamline.pipelines.ranges.sweep import deepest, keeps_touching_apart, layer_of, sort_ends, sweep, thin


def apply(operation: Operation, lists: RangeLists) -> Parts[Ranges]:
    operation = with_depth(operation, lists)
    if lists.options.set_column:
        from seamline.pipelines.ranges.sets import apply_to_sets

        return apply_to_sets(operation, lists)
    return join_seams(partition(operation, lists).map(partial(sweep_partition, operation)))


def with_depth(operation: Operation, lists: RangeLists) -> Operation:
    """An intersection needs every list, and only now is it known how many there are."""
    return replace(operation, at_least=len(lists.names)) if operation.name == "intersect" else operation


@dataclass(frozen=True)
class Partition:
    """Each layer's sorted ends, clipped to one partition."""

    part: int
    layers: dict[int, Ranges]
    range_begins_at_cut: bool


def partition(operation: Operation, lists: RangeLists) -> Parts[Partition]:
    blocks, samples = lists.keep(partial(sort_block, deepest(operation)), sample_block)
    cuts = choose_cuts(lists.engine, samples)
    layers = [layer_of(operation, number) for number in lists.list_of]
    shares = blocks.flat_map(partial(cut_block, layers, cuts)).shuffle(len(cuts))
    return shares.transform(partial(assemble, cuts, deepest(operation)))


@dataclass(frozen=True)
class Share:
    """The ends that one block has in one partition. Ranges from further down are only a number."""

    layer: int
    ends: Ranges
    opening_depth: int

    @property
    def nbytes(self) -> int:
        return self.ends.nbytes


def sort_block(depth: int, block: Block) -> Block:
    return replace(block, families=[thin(sort_ends([ranges]), depth) for ranges in block.families])


def cut_block(layers: list[int], cuts: AddressCuts, block: Block) -> Iterator[tuple[int, Share]]:
    layer = layers[block.tally.input]
    for ends in block.families:
        lows = cuts.lows[ends.family]
        begun, ended = (
            np.append(np.searchsorted(side, lows), len(ends)) for side in (ends.firsts, ends.lasts)
        )
        for index in np.flatnonzero(begun[1:] > ended[:-1]).tolist():
            inside = Ranges(
                ends.firsts[begun[index] : begun[index + 1]], ends.lasts[ended[index] : ended[index + 1]]
            )
            yield (
                cuts.first_part(ends.family) + index,
                Share(layer, inside, int(begun[index] - ended[index])),
            )


def assemble(cuts: AddressCuts, deepest: int, part: int, shares: Iterator[Share]) -> Iterator[Partition]:
    low, high = cuts.bounds(part)
    by_layer = defaultdict(list)
    for share in shares:
        by_layer[share.layer].append(share)
    layers, begins = {}, False
    for layer, own in by_layer.items():
        ends = sort_ends([share.ends for share in own])
        begins = begins or bool((ends.firsts[:1] == low).any())
        # Ranges that pass right through need no more copies than the test can tell apart.
        opening = min(sum(share.opening_depth for share in own), len(ends.lasts) + deepest)
        closing = opening + len(ends.firsts) - len(ends.lasts)
        firsts = np.concatenate([low.repeat(opening), ends.firsts])
        layers[layer] = Ranges(firsts, np.concatenate([ends.lasts, high.repeat(closing)]))
    yield Partition(part, layers, begins)


def sweep_partition(operation: Operation, partition: Partition) -> Swept:
    apart = keeps_touching_apart(operation) and partition.range_begins_at_cut
    return Swept(partition.part, sweep(operation, partition.layers), apart)
