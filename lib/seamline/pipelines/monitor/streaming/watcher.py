"""The monitor's loop over micro-batches. While Spark is at work, the wall clock has no say."""

import contextlib
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

import narwhals as nw
import numpy as np

from seamline.engines.spark.engine import SparkEngine
from seamline.engines.spark.streams import MicroBatch, MicroBatches
from seamline.errors import notes
from seamline.pipelines.monitor.checkpoint import Checkpoint, StreamPlace
from seamline.pipelines.monitor.clock import NEVER, InputClock
from seamline.pipelines.monitor.streaming.parsing import Arrival, FileStream, RowStream
from seamline.pipelines.monitor.streaming.rounds import WHOLE, in_rounds
from seamline.pipelines.monitor.watching import Watching
from seamline.pipelines.traffic.reading.candidates import joined_hits
from seamline.pipelines.traffic.reading.hits import Hits
from seamline.pipelines.traffic.reading.parser import Learnt

_POLL = 0.2  # seconds
_REMEMBERED_REMARKS = 1000


@dataclass(kw_only=True)
class StreamWatcher(Watching):
    batches: MicroBatches
    source: RowStream | FileStream
    checkpoint: Checkpoint
    clocks: dict[str, InputClock] = field(default_factory=dict)
    formats: dict[str, Learnt] = field(default_factory=dict)

    def __post_init__(self) -> None:
        super().__post_init__()
        self.work: Iterator[None] = iter(())
        self.is_working, self.remarks = False, dict[str, None]()

    @property
    def is_done(self) -> bool:
        return self.batches.has_ended

    @property
    def has_moved(self) -> bool:
        return self.is_working

    def discover(self) -> None:
        """Spark finds the new inputs, and keeps those that came too late for the next run."""

    def step(self) -> bool:
        """Take a round of the batch in hand. Each is saved before the next step."""
        self.is_working = next(self.work, False) is None
        if not self.is_working:
            self._advance(set(self.clocks) if (is_busy := self.batches.is_busy) else set(), is_busy)
        return self.is_working

    def wait(self) -> None:
        if batch := self.batches.take(_POLL):
            self.work = self._take(batch)

    def finish(self) -> None:
        for clock in self.clocks.values():
            self.pacer.settle(clock, self.pacer.time, self.now())
        self._advance(set(self.clocks), is_held=not self.clocks)
        self._flush(for_good=False)

    def _take(self, batch: MicroBatch) -> Iterator[None]:
        taken, since = self.checkpoint.progress, NEVER
        if taken and taken.query == batch.query and batch.number <= taken.batch:
            since = taken.until if batch.number == taken.batch else WHOLE
        with contextlib.closing(SparkEngine(batch.rows.sparkSession)) as engine:
            lanes, rounds = in_rounds(
                self.source.parse(engine, nw.from_native(batch.rows), self.formats), since
            )
            for arrivals, until in rounds:
                self._advance(set(self.clocks), is_held=True)  # over the time that Spark took
                self._count(arrivals)
                self._advance(lanes, is_held=not lanes)
                if since != WHOLE:
                    self.checkpoint.progress = StreamPlace(batch.query, batch.number, until)
                yield None
        self.batches.confirm()

    def _count(self, arrivals: list[Arrival]) -> None:
        lanes: defaultdict[str, list[Hits]] = defaultdict(list)
        for lane, name, portion, lines_before, remarks, learnt in arrivals:
            for remark in remarks:
                self._say(remark)
            self._account(name, portion, lambda lines=lines_before: lines)  # type: ignore[misc]
            if learnt:
                self.formats[lane] = learnt
            if portion.hits and portion.hits.size:
                lanes[lane].append(portion.hits)
        for lane, pieces in lanes.items():
            hits = joined_hits(pieces)
            clock = self.clocks.setdefault(lane, InputClock(lane, self.timeline.lateness))
            clock.behind = True
            in_order = hits.take(np.argsort(hits.seconds, kind="stable"))
            self.pacer.take(clock, in_order, self.pacer.time, self.now())

    def _advance(self, awaited: set[str], is_held: bool) -> None:
        for lane, clock in self.clocks.items():
            clock.behind = lane in awaited
        hold = [InputClock("", 0, self.pacer.time, behind=True)] if is_held else []
        self.pacer.advance([*self.clocks.values(), *hold], self.now())

    def _say(self, remark: str) -> None:
        if remark not in self.remarks:
            self.remarks = dict.fromkeys([*self.remarks, remark][-_REMEMBERED_REMARKS:])
            notes.warning(remark)
