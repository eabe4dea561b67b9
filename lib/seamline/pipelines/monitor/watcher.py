"""The monitor's loop over files and pipes: read what is there, and move the clock."""

import heapq
import math
import select
from collections.abc import Sequence
from dataclasses import dataclass, field

from seamline.pipelines.monitor.clock import InputClock
from seamline.pipelines.monitor.reading.feeds import Feed
from seamline.pipelines.monitor.reading.intake import Intake
from seamline.pipelines.monitor.watching import Watching

_POLL = 0.1  # seconds between looks at files
_DISCOVERY = 0.5  # seconds between looks for new files
_FILES_PER_POLL = 500  # with more files the looks are rarer, so that idling costs no more
_BATCH_SECONDS, _BATCH_ROWS = 0.25, 60_000  # a backlog is read for this long between updates
_WRITER_PAUSE = 0.005


@dataclass
class _Input:
    feed: Feed
    intake: Intake
    clock: InputClock
    lines: int = 0

    @property
    def rank(self) -> float:
        """Its turn to be read. One that has shown many lines and no hit comes last, and holds up no other."""
        is_mute = self.clock.heard == -math.inf and not self.intake.is_learning and self.lines
        return math.inf if is_mute else self.clock.time


@dataclass
class Watcher(Watching):
    inputs: list[_Input] = field(default_factory=list)
    discovered: float = -math.inf

    @property
    def has_moved(self) -> bool:
        return bool(self.follower and self.follower.has_moved)

    @property
    def is_done(self) -> bool:
        return not (self.follower or self.inputs)

    def add(self, feeds: Sequence[Feed], must_be_known: bool = True) -> None:
        for feed in feeds:
            intake = Intake(feed.name, self.timeline.reading, must_be_known)
            if head := feed.head():
                intake.learn(head)
            self.inputs.append(_Input(feed, intake, InputClock(feed.name, self.timeline.lateness)))

    def discover(self) -> None:
        if self.follower:
            self.add(self.follower.discover(self.now()), must_be_known=False)
        self.discovered = self.now()

    def step(self) -> bool:
        if self.now() - self.discovered >= _DISCOVERY * self._slowdown:
            self.discover()
        self._read_batch()
        now = self.now()
        for watched in self.inputs:
            if watched.feed.ended:
                self._take(watched, b"", self.pacer.time, is_last=True)
                self.pacer.forget(watched.clock)
            elif watched.intake.unread:
                watched.intake.remark_if_puzzled(now)
        self.inputs = [watched for watched in self.inputs if not watched.feed.ended]
        if not self.is_done:
            self._advance(now)
        return any(watched.clock.behind for watched in self.inputs)

    def wait(self) -> None:
        select.select(self._pipes(), [], [], min(_POLL * self._slowdown, 1))

    def finish(self) -> None:
        for watched in self.inputs:
            self._take(watched, b"", self.pacer.time, is_last=True)
        if self.inputs:
            self._advance(self.now())
        self._flush(for_good=self.is_done)

    @property
    def _slowdown(self) -> float:
        return max(len(self.follower.trails if self.follower else self.inputs) / _FILES_PER_POLL, 1)

    def _advance(self, now: float) -> None:
        self.pacer.advance([watched.clock for watched in self.inputs if watched.rank != math.inf], now)

    def _pipes(self) -> list[int]:
        feeds = (watched.feed for watched in self.inputs)
        return [feed.descriptor for feed in feeds if feed.descriptor is not None and not feed.ended]

    def _read_batch(self) -> None:
        deadline, pipes = self.now() + _BATCH_SECONDS * self._slowdown, self._pipes()
        # A writer that is keeping pace is worth a moment's wait, to make one update of many reads.
        while (
            self._catch_up(deadline)
            and pipes
            and self.timeline.fresh.size
            and select.select(pipes := self._pipes(), [], [], _WRITER_PAUSE)[0]
        ):
            pass

    def _catch_up(self, deadline: float) -> bool:
        """Read until no input is behind, or the batch is full, and return whether it has room.

        Reading the input that is furthest behind keeps the others' lines from piling up.
        """
        for watched in self.inputs:
            watched.clock.behind = watched.feed.behind
        queue = [(one.rank, order, one) for order, one in enumerate(self.inputs) if one.clock.behind]
        heapq.heapify(queue)
        idle = (one.clock for one in self.inputs if not (one.clock.behind or one.feed.ended))
        resting = self.pacer.slowest(idle, self.now())
        while queue:
            _, order, watched = heapq.heappop(queue)
            feed, clock = watched.feed, watched.clock
            content = feed.read()
            clock.behind = feed.behind
            self._take(watched, content, min(resting, queue[0][0]) if queue else resting, feed.ended)
            now = self.now()
            if clock.behind:
                heapq.heappush(queue, (watched.rank, order, watched))
            elif not feed.ended:
                resting = min(resting, self.pacer.slowest([clock], now))
            if now >= deadline or self.timeline.fresh.size >= max(_BATCH_ROWS, self.timeline.tail.height):
                return False
        return True

    def _take(self, watched: _Input, content: bytes, others: float, is_last: bool) -> None:
        for portion in watched.intake.take(content, is_last, self.now()):
            self._account(watched.feed.name, portion, lambda: watched.feed.lines_before() + watched.lines)
            watched.lines += portion.tally.lines
            if portion.hits and portion.hits.size:
                self.pacer.take(watched.clock, portion.hits, others, self.now())
        if not watched.intake.unread:
            watched.feed.confirm()
        if is_last:
            self.pacer.settle(watched.clock, others, self.now())
