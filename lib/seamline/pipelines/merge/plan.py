"""The plan of a merge: where the time line is cut, and how each stretch of it gets its records.

A stretch is sent the blocks that touch it, and reads them straight from the files. So of nearly sorted logs
only the index is shuffled. Blocks that touch many stretches, and those of archives, are read once and dealt.
"""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from seamline.engines.base import Engine, Parts
from seamline.kernels.order import run_starts, stable_order
from seamline.pipelines.merge.blocks import Blocks
from seamline.pipelines.merge.cuts import TimeCuts, Weighed, cut_evenly, eras_among
from seamline.pipelines.merge.index import BlockIndex
from seamline.pipelines.merge.options import MergeOptions
from seamline.pipelines.merge.reading.reader import RecordReader
from seamline.pipelines.merge.records import Piece, Records
from seamline.pipelines.merge.sizes import Sizes, sizes_for

Work = Blocks | Piece  # for a stretch to read, or already read

_MOST_REREADS = 3


class Plan(NamedTuple):
    cuts: TimeCuts  # between tasks
    sizes: Sizes
    reader: RecordReader
    work: Parts[Work]  # each part is the task of that number


def plan_files(engine: Engine, index: BlockIndex, options: MergeOptions) -> Plan:
    total, scattered = sum(one.weight for one in index.splits), sum(one.scattered for one in index.splits)
    sizes = sizes_for(engine, total, len(index.logs), scattered)
    cuts, reader = _cut(engine, index, sizes.task, options), RecordReader(index.logs, options)
    # What follows a kept index reads the files, and a part from the driver tells the engine so.
    blocks = engine.chain([index.blocks, engine.spread([])])
    dealt = blocks.flat_map(partial(deal_blocks, reader, cuts, sizes.slice))
    return Plan(cuts, sizes, reader, dealt.shuffle(cuts.stretches))


def plan_records(engine: Engine, index: BlockIndex, records: Parts[Records], options: MergeOptions) -> Plan:
    """For records that have no file to be read from again."""
    total = sum(split.weight for split in index.splits)
    sizes = sizes_for(engine, total, len(index.logs), total)
    cuts = _cut(engine, index, sizes.task, options)
    dealt = records.transform(lambda _, batches: deal_records(cuts, batches))
    return Plan(cuts, sizes, RecordReader([], MergeOptions()), dealt.shuffle(cuts.stretches))


def weighed(work: Work) -> Weighed:
    """A block's first record stands for it."""
    return Weighed(work.first, work.position, work.weights) if isinstance(work, Blocks) else work.weighed()


def deal_blocks(
    reader: RecordReader, cuts: TimeCuts, weight: int, blocks: Blocks
) -> Iterator[tuple[int, Work]]:
    first = cuts.stretch_of(blocks.low, blocks.position)
    counts = cuts.stretch_of(blocks.high, blocks.position + blocks.lines - 1) - first + 1
    is_dealt = (counts > _MOST_REREADS) | (reader.is_archive[blocks.inputs] & (cuts.stretches > 1))
    counts[is_dealt] = 0
    rows = np.repeat(np.arange(len(counts)), counts)
    stretches = np.arange(len(rows)) + np.repeat(first - (np.cumsum(counts) - counts), counts)
    order = stable_order(stretches)
    sent, starts = blocks.take(rows[order]), run_starts(stretches[order]).tolist()
    for start, end in zip(starts, [*starts[1:], None], strict=False):
        yield int(stretches[order[start]]), sent.take(slice(start, end))
    for records in reader.records(blocks.take(is_dealt).batches(weight), cuts.around(0, cuts.stretches - 1)):
        yield from deal_records(cuts, [records])


def deal_records(cuts: TimeCuts, batches: Iterable[Records], turn: int = 0) -> Iterator[tuple[int, Work]]:
    for later, records in enumerate(batches):
        yield from records.pieces(cuts.stretch_of(records.times, records.positions), turn + later)


def _cut(engine: Engine, index: BlockIndex, weight: int, options: MergeOptions) -> TimeCuts:
    since, until = options.times.bounds
    window, total = (since, 0, until, 0), sum(split.weight for split in index.splits)
    if total <= weight:
        return TimeCuts.within(window)
    eras = eras_among([split.first for split in index.splits if split.weight], total // weight)
    return cut_evenly(engine, index.blocks.map(weighed), weight, window, eras)
