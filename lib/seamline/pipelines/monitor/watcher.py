"""The monitor's loop: read what is there, move the clock, hand on what has fallen due."""

import math
import select
import time
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from seamline.errors import SeamlineError, excerpt, notes
from seamline.kernels.text import lines_of
from seamline.parse.layouts import AmbiguousDates
from seamline.pipelines.monitor.clock import InputClock, slowest
from seamline.pipelines.monitor.reading.feeds import READ_BYTES, Feed
from seamline.pipelines.monitor.reading.follow import Follower
from seamline.pipelines.monitor.rendering.appender import Appender
from seamline.pipelines.monitor.timeline import Timeline, Update
from seamline.pipelines.traffic.reading.accounting import idle_options
from seamline.pipelines.traffic.reading.parser import Parser, refuse_unless_empty
from seamline.sources.rejects import SHOWN, Tally

_POLL = 0.1  # seconds between looks at files
_DISCOVERY = 0.5  # seconds between looks for new files
_BATCH_SECONDS, _BATCH_ROWS = 0.25, 60_000  # a backlog is read for this long between updates
_LINES_TO_LEARN = 100
_PATIENCE = 2  # seconds of lines that show no format before a remark


@dataclass
class _Input:
    feed: Feed
    parser: Parser
    clock: InputClock
    must_be_known: bool  # a file that appears later must not stop the monitor
    lines: int = 0
    unread: bytes = b""  # lines held back until one shows the format
    has_learnt: bool = False
    puzzled_since: float = math.inf  # when it first held lines back


@dataclass
class Watcher:
    timeline: Timeline
    deliver: Callable[[Update], None]
    follower: Follower | None = None
    rejects: Appender | None = None
    now: Callable[[], float] = time.time
    counts: Counter[str] = field(default_factory=Counter)
    inputs: list[_Input] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.discovered, self.shown = -math.inf, 0
        self.own_clock = InputClock(time=self.timeline.clock)  # carries on when no input is awaited

    @property
    def is_done(self) -> bool:
        return not (self.follower or self.inputs)

    def add(self, feeds: Sequence[Feed], must_be_known: bool = True) -> None:
        for feed in feeds:
            watched = _Input(feed, Parser(feed.name, self.timeline.reading), InputClock(), must_be_known)
            if head := feed.head():
                self._learn(watched, head, is_last=False)
            self.inputs.append(watched)

    def discover(self) -> None:
        assert self.follower
        self.add(self.follower.discover(self.now()), must_be_known=self.discovered == -math.inf)
        self.discovered = self.now()

    def step(self) -> bool:
        """Do one round of work without waiting. Return whether there is a backlog."""
        began = self.now()
        if self.follower and began - self.discovered >= _DISCOVERY:
            self.discover()
        while (
            self._read_slowest()
            and self.timeline.fresh.size < max(_BATCH_ROWS, self.timeline.tail.height)
            and self.now() - began < _BATCH_SECONDS
        ):
            pass
        now = self.now()
        self.inputs = [watched for watched in self.inputs if not watched.feed.ended]
        for watched in self.inputs:
            watched.clock.behind = watched.feed.behind
            watched.clock.tick(now)
            if watched.unread and now - watched.puzzled_since > _PATIENCE:
                self._remark_on_format(watched)
        if not self.is_done and (update := self.timeline.advance(self._clock(now))):
            self.deliver(update)
        return any(watched.clock.behind for watched in self.inputs)

    def wait(self) -> None:
        descriptors = [
            watched.feed.descriptor for watched in self.inputs if watched.feed.descriptor is not None
        ]
        select.select(descriptors, [], [], _POLL)

    def finish(self) -> None:
        for watched in self.inputs:
            if watched.unread:
                self._take(watched, b"", is_last=True)
        if update := self.timeline.flush(for_good=self.is_done):
            self.deliver(update)

    def _clock(self, now: float) -> int:
        clocks = [watched.clock for watched in self.inputs]
        own, awaited = self.own_clock, slowest(clocks, now)
        own.behind = awaited is not None
        own.tick(now)
        reached = max([own.time, *(clock.time for clock in clocks)]) if awaited is None else awaited
        own.time = max(own.time, reached)
        return math.floor(reached)

    def _read_slowest(self) -> bool:
        """Reading the input that is furthest behind keeps the others' lines from piling up."""
        for watched in self.inputs:
            watched.clock.behind = watched.feed.behind
        waiting = [watched for watched in self.inputs if watched.clock.behind]
        if not waiting:
            # A writer that is keeping pace is worth a moment's wait, to make one update of many reads.
            pipes = [
                watched.feed.descriptor
                for watched in self.inputs
                if watched.feed.descriptor is not None and not watched.feed.ended
            ]
            return bool(pipes and self.timeline.fresh.size and select.select(pipes, [], [], 0.005)[0])
        watched = min(waiting, key=lambda watched: watched.clock.time)
        self._take(watched, watched.feed.read(), watched.feed.ended)
        return True

    def _take(self, watched: _Input, content: bytes, is_last: bool) -> None:
        if not watched.has_learnt:
            if content and not watched.unread:
                watched.puzzled_since = self.now()
            content = watched.unread = watched.unread + content
            if not (content and self._learn(watched, content, is_last)):
                return
            watched.unread = b""
        if not content:
            return
        tally, rejected = Tally(0), list[bytes]()
        hits = watched.parser.parse(lines_of(content), tally, rejected)
        self._account(watched, tally, rejected)
        if hits.size:
            now = self.now()
            others = slowest(
                [other.clock for other in self.inputs if other is not watched and not other.feed.ended], now
            )
            clocks = watched.clock.see(hits.seconds, now)
            self.timeline.add(hits, clocks if others is None else np.minimum(clocks, others))

    def _learn(self, watched: _Input, content: bytes, is_last: bool) -> bool:
        """Whether the lines can be parsed now. A title or a header alone has to wait for more."""
        lines, parser = lines_of(content), watched.parser
        is_enough = is_last or len(content) >= READ_BYTES
        try:
            watched.has_learnt = parser.learn(lines, is_last)
        except AmbiguousDates:
            if watched.must_be_known:
                raise
        if not watched.has_learnt and (is_enough or lines.size >= _LINES_TO_LEARN):
            if watched.must_be_known:
                refuse_unless_empty(parser, lines)
            return True
        return watched.has_learnt

    def _remark_on_format(self, watched: _Input) -> None:
        try:
            watched.puzzled_since = self.now()
            refuse_unless_empty(watched.parser, lines_of(watched.unread))
        except SeamlineError as error:
            watched.puzzled_since = math.inf
            notes.warning(f"{error}; waiting for more lines")

    def _account(self, watched: _Input, tally: Tally, rejected: list[bytes]) -> None:
        had_hits = self.counts["counted"]
        self.counts.update(tally.counts)
        for remark in () if had_hits else idle_options(self.counts, self.timeline.reading):
            notes.warning(remark)
        for line, cause, text in tally.rejects[: 2 * SHOWN - self.shown]:
            self.shown += 1
            number = watched.feed.lines_before() + watched.lines + line + 1
            notes.warning(f"{watched.feed.name}:{number}: {cause}: {excerpt(text)}")
        watched.lines += tally.lines
        if self.rejects and rejected:
            self.rejects.write(b"".join(line + b"\n" for line in rejected))

    def places(self) -> list[Any]:
        """Where to go on from after a restart: lines that are held back count as not read."""
        held = {id(watched.feed): len(watched.unread) for watched in self.inputs}
        files = [file for file in self.follower.files if not file.ended] if self.follower else []
        return [file.place_before(held.get(id(file), 0)) for file in files]
