"""The plan of a merge: where the time line is cut, and how each slice gets its records.

A slice reads the blocks that touch it straight from the files, so nearly sorted logs need no shuffle.
Blocks that touch many slices, and those of archives, are read once and dealt out through a shuffle.
"""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from seamline.engines.base import MIB, Engine, Parts
from seamline.kernels.order import groups
from seamline.kernels.text import Array, Ints
from seamline.pipelines.merge.blocks import BlockIndex, Blocks
from seamline.pipelines.merge.cuts import TimeCuts, cut_evenly, slice_weight
from seamline.pipelines.merge.options import MergeOptions
from seamline.pipelines.merge.reading.reader import RecordReader
from seamline.pipelines.merge.records import Records

_MOST_REREADS = 3
_SMALL_SHUFFLE = 16  # slices
_LARGEST_TASK = 256 * MIB


class Order(NamedTuple):
    """What one slice reads for itself."""

    slice: int
    batches: list[Blocks]


class Plan(NamedTuple):
    cuts: TimeCuts
    slices_per_task: int
    reader: RecordReader
    orders: list[Order]
    dealt: Parts[Records] | None  # the records that reach their slices through a shuffle


class _Reach(NamedTuple):
    """For some cuts: each block's first and last slice, and whether it is dealt out to them."""

    weight: int  # of a slice
    cuts: TimeCuts
    first: Ints
    last: Ints
    is_dealt: Array


def plan_files(engine: Engine, index: BlockIndex, options: MergeOptions) -> Plan:
    since, until = bounds = options.times.bounds
    blocks = index.blocks.take((index.blocks.high >= since) & (index.blocks.low < until))
    total = int(blocks.weights.sum())
    in_archive = np.array([not log.source.is_seekable for log in index.logs], np.bool_)
    weights = slice_weight(engine, total, len(index.logs)), slice_weight(engine, total, None)
    weight, cuts, first, last, is_dealt = _choose_reach(blocks, in_archive, weights, bounds)

    reader, dealt = RecordReader(index.logs, options), None
    orders = _orders(blocks, first, np.where(is_dealt, first - 1, last), weight)
    if is_dealt.any():
        read = partial(reader.records, window=cuts.around(0, cuts.slices - 1))
        dealt = engine.spread(_dealers(engine, blocks.take(is_dealt), in_archive, weight)).flat_map(read)
    return Plan(cuts, _per_task(engine, total, weight), reader, orders, dealt)


def plan_records(engine: Engine, sample: Blocks, records: Parts[Records], bounds: tuple[int, int]) -> Plan:
    """For records that have no file to be read from again."""
    total = int(sample.weights.sum())
    weight = slice_weight(engine, total, None)
    cuts = cut_evenly(sample, weight, bounds)
    return Plan(cuts, _per_task(engine, total, weight), RecordReader([], MergeOptions()), [], records)


def _choose_reach(
    blocks: Blocks, in_archive: Array, weights: Sequence[int], bounds: tuple[int, int]
) -> _Reach:
    """The first weight that leaves only a small shuffle, else the last: a big one wants few slices."""
    for weight in weights:
        cuts = cut_evenly(blocks, weight, bounds)
        first = cuts.slice_of(blocks.low, blocks.position)
        last = cuts.slice_of(blocks.high, blocks.position + blocks.lines - 1)
        is_dealt = (last - first >= _MOST_REREADS) | (in_archive[blocks.inputs] & (cuts.slices > 1))
        if blocks.weights[is_dealt].sum() <= _SMALL_SHUFFLE * weight:
            break
    return _Reach(weight, cuts, first, last, is_dealt)


def _orders(blocks: Blocks, first: Ints, last: Ints, weight: int) -> list[Order]:
    counts = last - first + 1
    rows = np.repeat(np.arange(len(counts)), counts)
    slices = np.arange(len(rows)) + np.repeat(first - (np.cumsum(counts) - counts), counts)
    return [Order(number, blocks.take(rows[own]).batches(2 * weight)) for number, own in groups(slices)]


def _dealers(engine: Engine, blocks: Blocks, in_archive: Array, weight: int) -> list[list[Blocks]]:
    """Tasks that read blocks for the shuffle. An archive is read from its start, so none is shared."""
    weights, inputs = blocks.weights, blocks.inputs
    share = engine.portion(int(weights.sum()), weight)
    before = np.cumsum(weights) - weights
    tasks = np.where(in_archive[inputs], before[np.searchsorted(inputs, inputs)], before) // share
    return [blocks.take(rows).batches(weight) for _, rows in groups(tasks)]


def _per_task(engine: Engine, total: int, weight: int) -> int:
    return max(min(engine.portion(total, weight), _LARGEST_TASK) // weight, 1)
