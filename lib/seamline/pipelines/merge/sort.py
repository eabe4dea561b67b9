"""Carries out a plan: each task gathers its stretch a slice at a time, and sorts each slice."""

from collections import Counter
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import accumulate, groupby
from typing import NamedTuple

import numpy as np

from seamline.engines.base import MIB, Engine, Parts
from seamline.engines.local import LocalEngine
from seamline.errors import SeamlineError
from seamline.kernels.order import stable_order
from seamline.kernels.text import pack
from seamline.pipelines.merge.blocks import Blocks
from seamline.pipelines.merge.cuts import TimeCuts, Window, cut_evenly, is_inside
from seamline.pipelines.merge.instants import coarsened
from seamline.pipelines.merge.plan import Plan, Work, deal_blocks, deal_records, weighed
from seamline.pipelines.merge.reading.reader import RecordReader
from seamline.pipelines.merge.records import Piece, Records, Slice, from_pieces
from seamline.pipelines.merge.sizes import Sizes, is_one_process

_TASK_ROOM = 320 * MIB  # for dealt records, which then go to scratch files


class _Gathered(NamedTuple):
    task: int
    records: Records

    @property
    def nbytes(self) -> int:
        return self.records.nbytes

    def packed(self) -> "_Gathered":
        return self._replace(records=self.records._replace(text=pack(self.records.text)))


def sort_slices(engine: Engine, plan: Plan, numbered: bool) -> Parts[Slice]:
    """Sequence numbers need each task's count beforehand, so they are made only if `numbered`."""
    cuts, sizes, reader, work = plan
    slices = work.transform(partial(_gather_task, reader, cuts, sizes))
    if not numbered or cuts.stretches == 1:
        return slices.transform(partial(_sorted, None))
    if reader.filter.drops_any or (sizes.is_shuffled and not is_one_process(engine)):
        # To count would be to search or to shuffle a second time.
        slices, seen = slices.map(_Gathered.packed).keep(lambda one: (one.task, len(one.records.times)))
    else:
        seen = work.transform(partial(_count, reader, cuts, sizes.slice)).collect()
    counts: Counter[int] = Counter()
    for task, count in seen:
        counts[task] += count
    return slices.transform(
        partial(_sorted, [0, *accumulate(counts[task] for task in range(cuts.stretches))])
    )


def _sorted(before: list[int] | None, task: int, slices: Iterator[_Gathered]) -> Iterator[Slice]:
    done = before[task] if before else 0
    for _, records in slices:
        yield Slice(records, stable_order(coarsened(records.times)), done)
        done += len(records.times)
    if before and done != before[task + 1]:
        raise SeamlineError("an input was rewritten during the run")


def _count(
    reader: RecordReader, cuts: TimeCuts, weight: int, task: int, items: Iterator[Work]
) -> list[tuple[int, int]]:
    """The index knows how many records a block has, so only those that cross a cut are read."""
    window, count, crossing = cuts.around(task, task), 0, []
    for item in items:
        if isinstance(item, Piece):
            count += len(item.levels)
            continue
        last_lines = item.position + item.lines - 1
        is_whole = is_inside(window, item.low, item.position) & is_inside(window, item.high, last_lines)
        count += int(item.records[is_whole].sum())
        crossing.append(item.take(~is_whole))
    read = reader.records(Blocks.in_order(crossing).batches(weight), window)
    return [(task, count + sum(len(records.times) for records in read))]


def _gather_task(
    reader: RecordReader, cuts: TimeCuts, sizes: Sizes, task: int, items: Iterator[Work]
) -> Iterator[_Gathered]:
    gather = _gather if sizes.task == sizes.slice else _gather_in_slices
    return (
        _Gathered(task, records) for records in gather(reader, cuts.around(task, task), sizes.slice, items)
    )


def _gather_in_slices(
    reader: RecordReader, window: Window, weight: int, items: Iterator[Work]
) -> Iterator[Records]:
    """A long stretch is cut and dealt once more, inside its task."""
    with LocalEngine(_TASK_ROOM, most_cores=1) as engine:
        held, _ = engine.spread([items]).flat_map(partial(_batched, weight)).keep(lambda _: None)
        cuts = cut_evenly(engine, held.map(weighed), weight, window)

        def deal(work: Work) -> Iterator[tuple[int, Work]]:
            if isinstance(work, Blocks):
                return deal_blocks(reader, cuts, weight, work)
            return deal_records(cuts, [from_pieces([work])], work.turn)

        dealt = held.flat_map(deal).shuffle(cuts.stretches)
        yield from dealt.transform(
            lambda part, own: _gather(reader, cuts.around(part, part), weight, own)
        ).stream()


def _batched(weight: int, items: Iterable[Work]) -> Iterator[Work]:
    """Fewer and bigger items, since each is about to be divided among all the slices."""
    blocks: list[Blocks] = []
    pieces: list[Piece] = []
    size = 0
    for item in items:
        if isinstance(item, Blocks):
            blocks.append(item)
            continue
        pieces.append(item)
        size += item.nbytes
        if size > weight:
            yield from _joined(pieces)
            pieces, size = [], 0
    yield from _joined(pieces)
    yield Blocks.in_order(blocks)


def _joined(pieces: list[Piece]) -> Iterator[Piece]:
    for turn, own in groupby(sorted(pieces, key=lambda piece: piece.turn), lambda piece: piece.turn):
        columns = zip(*(piece[1:] for piece in own), strict=True)
        yield Piece(turn, *(b"".join(column) for column in columns))


def _gather(reader: RecordReader, window: Window, weight: int, items: Iterator[Work]) -> Iterator[Records]:
    """The records of one slice, if it has any."""
    work = list(items)
    batches = Blocks.in_order([item for item in work if isinstance(item, Blocks)]).batches(2 * weight)
    pieces = [item for item in work if isinstance(item, Piece)]
    work.clear()
    read = reader.records(batches, window)
    if len(batches) == 1 and not pieces:
        (records,) = read
    else:
        pieces += (piece for found in read for _, piece in found.pieces(np.zeros_like(found.times)))
        records = from_pieces(pieces)
    if len(records.times):
        yield records
