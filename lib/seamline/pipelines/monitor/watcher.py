"""The monitor's loop: read what is there, move the clock, hand on what has fallen due."""

import heapq
import math
import select
import time
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from seamline.errors import excerpt, notes
from seamline.pipelines.monitor.clock import InputClock
from seamline.pipelines.monitor.following.follower import Follower
from seamline.pipelines.monitor.pacer import Pacer
from seamline.pipelines.monitor.reading.feeds import Feed
from seamline.pipelines.monitor.reading.intake import Intake, Portion
from seamline.pipelines.monitor.rendering.appender import Appender
from seamline.pipelines.monitor.timeline import Timeline, Update
from seamline.pipelines.traffic.reading.accounting import idle_options
from seamline.pipelines.traffic.reading.hits import Hits
from seamline.sources.rejects import SHOWN, Tally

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
class Watcher:
    timeline: Timeline
    deliver: Callable[[Update], None]
    follower: Follower | None = None
    rejects: Appender | None = None
    now: Callable[[], float] = time.time
    counts: Counter[str] = field(default_factory=Counter)
    inputs: list[_Input] = field(default_factory=list)
    observers: Sequence[Callable[[Hits | None, Tally], None]] = ()  # of the lines as they are read

    def __post_init__(self) -> None:
        self.discovered, self.shown = -math.inf, 0
        self.pacer = Pacer(self.timeline, lambda update: self.deliver(update), self.now())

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
        assert self.follower
        self.add(self.follower.discover(self.now()), must_be_known=False)
        self.discovered = self.now()

    def step(self) -> bool:
        """Do one round of work without waiting. Return whether there is a backlog."""
        if self.follower and self.now() - self.discovered >= _DISCOVERY * self._slowdown:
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
        if update := self.timeline.flush(for_good=self.is_done):
            self.deliver(update)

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
            self._account(watched, portion)
            for observe in self.observers:
                observe(portion.hits, portion.tally)
            if portion.hits and portion.hits.size:
                self.pacer.take(watched.clock, portion.hits, others, self.now())
        if not watched.intake.unread:
            watched.feed.confirm()
        if is_last:
            self.pacer.settle(watched.clock, others, self.now())

    def _account(self, watched: _Input, portion: Portion) -> None:
        had_hits, tally = self.counts["counted"], portion.tally
        self.counts.update(tally.counts)
        for remark in () if had_hits else idle_options(self.counts, self.timeline.reading):
            notes.warning(remark)
        for line, cause, text in tally.rejects[: 2 * SHOWN - self.shown]:
            self.shown += 1
            number = watched.feed.lines_before() + watched.lines + line + 1
            notes.warning(f"{watched.feed.name}:{number}: {cause}: {excerpt(text)}")
        watched.lines += tally.lines
        if self.rejects and portion.rejected:
            self.rejects.write(b"".join(line + b"\n" for line in portion.rejected))
