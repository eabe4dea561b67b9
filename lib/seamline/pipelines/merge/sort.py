"""Carries out a plan: brings each slice its records, and sorts them."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import accumulate

import numpy as np

from seamline.engines.base import Engine, Parts
from seamline.kernels.order import stable_order
from seamline.pipelines.merge.blocks import Blocks
from seamline.pipelines.merge.cuts import TimeCuts
from seamline.pipelines.merge.plan import Order, Plan
from seamline.pipelines.merge.reading.reader import RecordReader
from seamline.pipelines.merge.records import Piece, Records, Slice, from_pieces


def sort_slices(engine: Engine, plan: Plan, numbered: bool) -> Parts[Slice]:
    """Sequence numbers take a pass to count each slice, so they are made only if `numbered`."""
    cuts, per_task, reader, orders, dealt = plan
    tasks: defaultdict[int, list[Order | Piece]] = defaultdict(list)
    for order in orders:
        tasks[order.slice // per_task].append(order)
    work: Parts[Order | Piece] = engine.spread(list(tasks.values()) or [[]]).flat_map(iter)
    if dealt is not None:
        pieces = dealt.transform(lambda _, batches: _deal(cuts, batches))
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
