"""Answers questions in one pass: count in each task, shuffle by hash, pick the leaders, and order them."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import accumulate
from typing import NamedTuple

import polars as pl

from seamline.engines.base import MIB, Engine, Parts
from seamline.pipelines.traffic.cube import FOREVER
from seamline.pipelines.traffic.grouping.groups import GroupCounter, Grouping, Groups
from seamline.pipelines.traffic.grouping.leaders import Leaders, Question, gather_groups
from seamline.pipelines.traffic.grouping.ranking import in_order
from seamline.pipelines.traffic.reading.accounting import add_tally
from seamline.pipelines.traffic.reading.hits import Hits, Reading
from seamline.pipelines.traffic.reading.reader import Parsed
from seamline.sources.rejects import Tally

_PARTITION_BYTES = 32 * MIB
_FEW_ROWS = 100_000  # that the driver may pick an answer from


@dataclass
class Counted:
    """All that the driver learns from one task."""

    sizes: list[int]  # the bytes of its blocks, for each grouping
    tallies: list[Tally] = field(default_factory=list)
    first: int = FOREVER
    last: int = -FOREVER
    has_status: bool = False


class GroupBlock(NamedTuple):
    grouping: int
    groups: Groups

    @property
    def nbytes(self) -> int:
        return self.groups.nbytes


@dataclass(frozen=True)
class Answers:
    engine: Engine
    questions: Sequence[Question]
    blocks: Parts[GroupBlock | Counted]
    tasks: Sequence[Counted]

    @classmethod
    def count(
        cls, engine: Engine, parsed: Parts[Parsed], reading: Reading, questions: Sequence[Question]
    ) -> "Answers":
        """The reading must have the questions' fields, and `latency` if any is timed."""
        groupings = groupings_of(questions)
        counted = parsed.transform(lambda _, some: count_groups(some, reading, groupings))
        blocks, known = counted.keep(lambda item: item if isinstance(item, Counted) else None)
        return cls(engine, questions, blocks, [task for task in known if task])

    @property
    def tallies(self) -> list[Tally]:
        return [tally for task in self.tasks for tally in task.tallies]

    @property
    def span(self) -> tuple[int, int]:
        """The first and last second seen."""
        return min(task.first for task in self.tasks), max(task.last for task in self.tasks)

    @property
    def has_status(self) -> bool:
        return any(task.has_status for task in self.tasks)

    def rows(self, question: Question) -> Parts[pl.DataFrame]:
        """An answer of any size, in order."""
        if (
            0 < question.top * self._partitions(question.grouping) <= _FEW_ROWS
            and not question.grouping.interval
        ):
            return self.engine.spread(list(self.collect([question]).values()))
        leaders = self._leaders([question]).map(lambda pair: pair[1].rows)
        ordered = in_order(self.engine, leaders, question.order)
        return _first_of_each_interval(ordered, question) if question.top else ordered

    def collect(self, questions: Sequence[Question]) -> dict[Question, pl.DataFrame]:
        """Small answers, on the driver. With no hits there are none."""
        return {question: answer.rows for question, answer in self.leaders(questions).items()}

    def leaders(self, questions: Sequence[Question]) -> dict[Question, Leaders]:
        """As `collect`, with the number of groups that each answer was chosen from."""
        found: dict[Question, list[Leaders]] = {}
        for question, answer in self._leaders(questions).collect():
            found.setdefault(question, []).append(answer)
        return {question: _best_of(question, answers) for question, answers in found.items()}

    def _partitions(self, grouping: Grouping) -> int:
        place = groupings_of(self.questions).index(grouping)
        size = sum(task.sizes[place] for task in self.tasks)
        return max(-(-size // self.engine.portion(size, _PARTITION_BYTES)), 1)

    def _leaders(self, questions: Sequence[Question]) -> Parts[tuple[Question, Leaders]]:
        """Each grouping has partitions of its own, as many as its size needs."""
        groupings = groupings_of(self.questions)
        counts = [self._partitions(one) if one in groupings_of(questions) else 0 for one in groupings]
        firsts = [0, *accumulate(counts)]

        def send(item: GroupBlock | Counted) -> Iterator[tuple[int, Groups]]:
            if isinstance(item, GroupBlock) and counts[item.grouping]:
                for part, share in item.groups.deal(counts[item.grouping]):
                    yield firsts[item.grouping] + part, share

        def receive(part: int, blocks: Iterator[Groups]) -> Iterator[tuple[Question, Leaders]]:
            grouping = groupings[bisect_right(firsts, part) - 1]
            gathered = gather_groups(blocks, grouping.keys)
            return ((one, gathered.leaders(one)) for one in questions if one.grouping == grouping)

        return self.blocks.flat_map(send).shuffle(firsts[-1]).transform(receive)


class TaskCounter:
    """Counts one task's hits for some groupings, and hands over each block as it fills."""

    def __init__(self, reading: Reading, groupings: Sequence[Grouping]) -> None:
        self.counters = [GroupCounter(grouping, reading) for grouping in groupings]
        self.task = Counted([0] * len(groupings))

    def add(self, hits: Hits) -> Iterator[GroupBlock]:
        if not hits.size:
            return
        task = self.task
        task.first = min(task.first, int(hits.seconds.min()))
        task.last = max(task.last, int(hits.seconds.max()))
        task.has_status = task.has_status or bool(hits.numbers["status"].any())
        for place in range(len(self.counters)):
            self.counters[place].add(hits)
            if self.counters[place].is_full:
                yield self._emptied(place)

    def finish(self) -> Iterator[GroupBlock | Counted]:
        yield from (self._emptied(place) for place, one in enumerate(self.counters) if one.known.size)
        yield self.task

    def _emptied(self, place: int) -> GroupBlock:
        full = self.counters[place]
        block = GroupBlock(place, full.take())
        self.counters[place] = GroupCounter(full.grouping, full.reading)
        self.task.sizes[place] += block.nbytes
        return block


def count_groups(
    parsed: Iterable[Parsed], reading: Reading, groupings: Sequence[Grouping]
) -> Iterator[GroupBlock | Counted]:
    counter = TaskCounter(reading, groupings)
    for some in parsed:
        add_tally(counter.task.tallies, some.tally)
        yield from counter.add(some.hits)
    yield from counter.finish()


def _best_of(question: Question, answers: Sequence[Leaders]) -> Leaders:
    rows = question.best(pl.concat([answer.rows for answer in answers])).sort(question.order)
    return Leaders(rows, sum(answer.groups for answer in answers))


def groupings_of(questions: Sequence[Question]) -> list[Grouping]:
    return list(dict.fromkeys(question.grouping for question in questions))


def _first_of_each_interval(ordered: Parts[pl.DataFrame], question: Question) -> Parts[pl.DataFrame]:
    """An interval may lie across partitions, so each learns how many of its first one's rows came before."""
    start = pl.col("start") if question.grouping.interval else pl.col("hits") * 0

    def ending(part: int, blocks: Iterator[pl.DataFrame]) -> Iterator[tuple[int, int, int]]:
        for rows in blocks:
            starts = rows.select(start).to_series()
            yield part, starts[-1], int((starts == starts[-1]).sum())

    earlier, last, count = {}, 0, 0
    for part, last_start, rows in ordered.transform(ending).collect():
        earlier[part] = last, count
        last, count = last_start, rows + count * (last_start == last)

    def limit(part: int, blocks: Iterator[pl.DataFrame]) -> Iterator[pl.DataFrame]:
        place = pl.int_range(pl.len()).over(start) + (start == earlier[part][0]) * earlier[part][1]
        return (first for rows in blocks if (first := rows.filter(place < question.top)).height)

    return ordered.transform(limit)
