"""What the monitor's loop asks of its inputs, be they files and pipes or a stream on Spark."""

import time
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from seamline.errors import excerpt, notes
from seamline.pipelines.monitor.following.follower import Follower
from seamline.pipelines.monitor.pacer import Pacer
from seamline.pipelines.monitor.reading.intake import Portion
from seamline.pipelines.monitor.rendering.appender import Appender
from seamline.pipelines.monitor.timeline import Timeline, Update
from seamline.pipelines.traffic.reading.accounting import idle_options
from seamline.pipelines.traffic.reading.hits import Hits
from seamline.sources.rejects import SHOWN, Tally


@dataclass
class Watching(ABC):
    timeline: Timeline
    deliver: Callable[[Update], None]
    follower: Follower | None = None
    rejects: Appender | None = None
    now: Callable[[], float] = time.time
    counts: Counter[str] = field(default_factory=Counter)
    observers: Sequence[Callable[[Hits | None, Tally], None]] = ()  # of the lines as they are read

    def __post_init__(self) -> None:
        self.shown = 0
        self.pacer = Pacer(self.timeline, lambda update: self.deliver(update), self.now())

    @property
    @abstractmethod
    def is_done(self) -> bool: ...

    @property
    @abstractmethod
    def has_moved(self) -> bool:
        """Whether there is a new place to save."""

    @abstractmethod
    def discover(self) -> None:
        """Look for new inputs now, and for those that have grown."""

    @abstractmethod
    def step(self) -> bool:
        """Do one round of work without waiting. Return whether there is a backlog."""

    @abstractmethod
    def wait(self) -> None: ...

    @abstractmethod
    def finish(self) -> None: ...

    def _flush(self, for_good: bool) -> None:
        if update := self.timeline.flush(for_good):
            self.deliver(update)

    def _account(self, name: str, portion: Portion, lines_before: Callable[[], int | None]) -> None:
        had_hits, tally = self.counts["counted"], portion.tally
        self.counts.update(tally.counts)
        for remark in () if had_hits else idle_options(self.counts, self.timeline.reading):
            notes.warning(remark)
        for line, cause, text in tally.rejects[: 2 * SHOWN - self.shown]:
            self.shown += 1
            place = "" if (before := lines_before()) is None else f":{before + line + 1}"
            notes.warning(f"{name}{place}: {cause}: {excerpt(text)}")
        if self.rejects and portion.rejected:
            self.rejects.write(b"".join(line + b"\n" for line in portion.rejected))
        for observe in self.observers:
            observe(portion.hits, tally)
