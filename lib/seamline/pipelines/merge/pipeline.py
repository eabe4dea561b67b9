"""Merge: index the files, cut the time line into slices, and sort each slice by itself.

A slice reads the blocks that touch it straight from the files, so nearly sorted logs need no shuffle.
Blocks that touch many slices, and those of archives, are read once and dealt out through a shuffle.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from seamline.engines.base import MIB, Engine, Parts
from seamline.kernels.order import groups, stable_order
from seamline.kernels.text import Array, Ints
from seamline.options import TimeOptions
from seamline.pipelines.merge.blocks import Blocks, Index, Log
from seamline.pipelines.merge.cuts import TimeCuts, block_size, cut_evenly, slice_weight
from seamline.pipelines.merge.index import build_index
from seamline.pipelines.merge.reading.reader import RecordReader
from seamline.pipelines.merge.records import Piece, Records, Slice, from_pieces
from seamline.sources.files import Source

_MOST_REREADS = 3
_SMALL_SHUFFLE = 16  # slices
_LARGEST_TASK = 256 * MIB


class Order(NamedTuple):
    """What one slice reads for itself."""

    slice: int
    batches: list[Blocks]


def index_files(engine: Engine, sources: Sequence[Source], times: TimeOptions) -> Index:
    total = sum(source.weight for source in sources)
    return build_index(engine, sources, times, block_size(engine, total, len(sources)))


def merge_files(engine: Engine, index: Index, bounds: tuple[int, int], numbered: bool) -> Parts[Slice]:
    since, until = bounds
    blocks = index.blocks.take((index.blocks.high >= since) & (index.blocks.low < until))
    total = int(blocks.weights.sum())
    weight = slice_weight(engine, total, len(index.logs))
    cuts = cut_evenly(blocks, weight, bounds)
    first, last, dealt = _reach(blocks, cuts, index.logs)
    if blocks.weights[dealt].sum() > _SMALL_SHUFFLE * weight:
        weight = slice_weight(engine, total, None)
        cuts = cut_evenly(blocks, weight, bounds)
        first, last, dealt = _reach(blocks, cuts, index.logs)

    reader = RecordReader(index.logs)
    orders = _orders(blocks, first, np.where(dealt, first - 1, last), weight)
    scattered = None
    if dealt.any():
        read = partial(reader.records, window=cuts.around(0, cuts.slices - 1))
        scattered = engine.spread(_dealers(engine, blocks.take(dealt), index.logs, weight)).flat_map(read)
    return sort_slices(engine, cuts, _per_task(engine, total, weight), reader, orders, scattered, numbered)


def merge_records(
    engine: Engine, sample: Blocks, records: Parts[Records], bounds: tuple[int, int]
) -> Parts[Slice]:
    """Merge records that have no file to be read from again."""
    total = int(sample.weights.sum())
    weight = slice_weight(engine, total, None)
    cuts = cut_evenly(sample, weight, bounds)
    return sort_slices(
        engine, cuts, _per_task(engine, total, weight), RecordReader([]), [], records, numbered=True
    )


def sort_slices(
    engine: Engine,
    cuts: TimeCuts,
    per_task: int,
    reader: RecordReader,
    orders: list[Order],
    scattered: Parts[Records] | None,
    numbered: bool,
) -> Parts[Slice]:
    """Sequence numbers take a pass to count each slice, so they are made only if `numbered`."""
    tasks: defaultdict[int, list[Order | Piece]] = defaultdict(list)
    for order in orders:
        tasks[order.slice // per_task].append(order)
    work: Parts[Order | Piece] = engine.spread(list(tasks.values()) or [[]]).flat_map(iter)
    if scattered is not None:
        pieces = scattered.transform(lambda _, batches: _deal(cuts, batches))
        addressed = engine.chain([work, pieces]).map(lambda item: (item.slice // per_task, item))
        work = addressed.shuffle(-(-cuts.slices // per_task))
    slices = work.transform(lambda _, items: _gather(reader, cuts, items))

    before: dict[int, int] = {}
    if numbered and cuts.slices > 1:
        counts = dict(slices.map(lambda pair: (pair[0], len(pair[1].times))).collect())
        before = dict(zip(counts, accumulate(counts.values(), initial=0), strict=False))
    return slices.map(lambda pair: Slice(pair[1], stable_order(pair[1].times), before.get(pair[0], 0)))


def _deal(cuts: TimeCuts, batches: Iterator[Records]) -> Iterator[Order | Piece]:
    for turn, records in enumerate(batches):
        yield from records.pieces(cuts.slice_of(records.times, records.positions), turn)


def _gather(
    reader: RecordReader, cuts: TimeCuts, items: Iterator[Order | Piece]
) -> Iterator[tuple[int, Records]]:
    """The records of each of a task's slices."""
    batches: defaultdict[int, list[Blocks]] = defaultdict(list)
    pieces: defaultdict[int, list[Piece]] = defaultdict(list)
    for item in items:
        if isinstance(item, Order):
            batches[item.slice] = item.batches
        else:
            pieces[item.slice].append(item)
    for number in sorted({*batches, *pieces}):
        read = reader.records(batches[number], cuts.around(number, number))
        if len(batches[number]) == 1 and number not in pieces:
            (records,) = read
        else:
            for found in read:
                pieces[number] += found.pieces(np.zeros_like(found.times))
            records = from_pieces(pieces[number])
        if len(records.times):
            yield number, records


def _reach(blocks: Blocks, cuts: TimeCuts, logs: Sequence[Log]) -> tuple[Ints, Ints, Array]:
    """Each block's first and last slice, and whether it is dealt out to them."""
    first = cuts.slice_of(blocks.low, blocks.position)
    last = cuts.slice_of(blocks.high, blocks.position + blocks.lines - 1)
    in_archive = np.array([log.source.compressed for log in logs], np.bool_)[blocks.inputs]
    return first, last, (last - first >= _MOST_REREADS) | (in_archive & (cuts.slices > 1))


def _orders(blocks: Blocks, first: Ints, last: Ints, weight: int) -> list[Order]:
    counts = last - first + 1
    rows = np.repeat(np.arange(len(counts)), counts)
    slices = np.arange(len(rows)) + np.repeat(first - (np.cumsum(counts) - counts), counts)
    return [Order(number, blocks.take(rows[own]).batches(2 * weight)) for number, own in groups(slices)]


def _dealers(engine: Engine, blocks: Blocks, logs: Sequence[Log], weight: int) -> list[list[Blocks]]:
    """Tasks that read blocks for the shuffle. An archive is read from its start, so none is shared."""
    weights, inputs = blocks.weights, blocks.inputs
    share = engine.portion(int(weights.sum()), weight)
    before = np.cumsum(weights) - weights
    in_archive = np.array([log.source.compressed for log in logs])[inputs]
    tasks = np.where(in_archive, before[np.searchsorted(inputs, inputs)], before) // share
    return [blocks.take(rows).batches(weight) for _, rows in groups(tasks)]


def _per_task(engine: Engine, total: int, weight: int) -> int:
    return max(min(engine.portion(total, weight), _LARGEST_TASK) // weight, 1)
