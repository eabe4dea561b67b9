"""One input's lines on their way to hits. Lines that cannot be read are rejected, and end nothing."""

import math
from bisect import bisect_left
from collections.abc import Callable, Iterator
from typing import NamedTuple

from seamline.errors import SeamlineError, notes
from seamline.kernels.text import Spans, items, lines_of
from seamline.pipelines.monitor.reading.feeds import READ_BYTES
from seamline.pipelines.traffic.reading.hits import Hits, Reading
from seamline.pipelines.traffic.reading.parser import Learnt, Parser, refuse_unless_empty
from seamline.sources.rejects import Tally

_LINES_TO_LEARN = 100
_PATIENCE = 2  # seconds of lines that show no format before a remark
_MOST_RESTARTS = 8  # in one read, since each costs a search


class Portion(NamedTuple):
    """What became of some lines."""

    hits: Hits | None
    tally: Tally
    rejected: list[bytes]


def all_rejected(lines: list[bytes]) -> Portion:
    tally = Tally(0, len(lines))
    tally.counts.update(read=len(lines), rejected=len(lines))
    return Portion(None, tally, lines)


class Intake:
    """`is_strict` refuses an input that is no access log from its start."""

    def __init__(
        self,
        name: str,
        reading: Reading,
        is_strict: bool,
        learnt: Learnt | None = None,
        say: Callable[[str], None] = notes.warning,
    ) -> None:
        self.name, self.reading, self.is_strict, self.say = name, reading, is_strict, say
        self.parser = Parser(name, reading, learnt)
        self.unread = b""  # lines held back until one shows the format
        self.is_learning, self.has_remarked = learnt is None, False
        self.puzzled_since = math.inf  # when it first held lines back

    def learn(self, content: bytes, is_last: bool = False) -> None:
        """Look for the format, without counting lines. A title or a header alone has to wait for more."""
        lines = lines_of(content)
        is_enough = is_last or len(content) >= READ_BYTES or lines.size >= _LINES_TO_LEARN
        try:
            if self.parser.learn(lines, is_last):
                self.is_learning = self.is_strict = False
            elif is_enough:
                self.is_learning = False
                refuse_unless_empty(self.parser, lines)
        except SeamlineError as error:
            if self.is_strict:
                raise
            self.is_learning = not is_enough
            if is_enough:
                self.remark(f"{error}; its lines are rejected until they can be read")

    def take(self, content: bytes, is_last: bool, now: float) -> Iterator[Portion]:
        if self.is_learning:
            if content and not self.unread:
                self.puzzled_since = now
            content = self.unread = self.unread + content
            if content:
                self.learn(content, is_last)
            if self.is_learning:
                return
            self.unread = b""
        if content:
            yield from self._parse(lines_of(content))

    def remark_if_puzzled(self, now: float) -> None:
        if now - self.puzzled_since <= _PATIENCE:
            return
        self.puzzled_since = math.inf
        try:
            refuse_unless_empty(self.parser, lines_of(self.unread))
        except SeamlineError as error:
            self.remark(f"{error}; waiting for more lines")

    def _parse(self, lines: Spans) -> Iterator[Portion]:
        """Where the parser fails, as at a new header, a fresh one takes over."""
        for restarts in range(_MOST_RESTARTS):
            try:
                yield self._attempt(lines, keep=True)
                return
            except SeamlineError as error:
                self.remark(f"{error}; going on, and rejecting the lines that cannot be read")
            sound = self._sound_lines(lines)
            if sound:
                yield self._attempt(lines.take(slice(sound)), keep=True)
            self.parser, lines = Parser(self.name, self.reading), lines.take(slice(sound, None))
            if restarts and not sound:
                break
        yield all_rejected(items([lines]))

    def _attempt(self, lines: Spans, keep: bool) -> Portion:
        """A parser that fails half-way is not used again."""
        parser, tally, rejected = self.parser.fork(), Tally(0), list[Spans]()
        hits = parser.parse(lines, tally, rejected)
        if keep:
            self.parser = parser
        return Portion(hits, tally, items(rejected))

    def _sound_lines(self, lines: Spans) -> int:
        def fails(last: int) -> bool:
            try:
                self._attempt(lines.take(slice(last + 1)), keep=False)
            except SeamlineError:
                return True
            return False

        return 0 if fails(0) else bisect_left(range(lines.size), True, key=fails)

    def remark(self, remark: str) -> None:
        if not self.has_remarked:
            self.has_remarked = True
            self.say(remark)
