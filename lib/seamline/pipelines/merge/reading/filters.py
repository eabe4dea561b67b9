"""The levels of records, and which records `--level`, `--grep` and `--grep-not` keep."""

from collections.abc import Sequence

import numpy as np

from seamline.kernels.order import groups, run_starts
from seamline.kernels.text import Array, Bytes, Ints, Spans, interleave, joined, lines_of, pack, repeated
from seamline.parse.envelopes.peeling import Wrapping, peel
from seamline.pipelines.merge.blocks import LINE_BITS, Log
from seamline.pipelines.merge.options import Selection
from seamline.pipelines.merge.reading.kept import Opener, kept_levels
from seamline.pipelines.merge.reading.matching import Matcher
from seamline.pipelines.merge.records import Records


def levels_of(log: Log, heads: Spans) -> Bytes:
    """From the stamped line of each record."""
    assert log.style
    if log.style.is_kept:
        return kept_levels(heads)[0]
    assert log.levels
    return log.levels.levels(heads, log.style)


def levelled_among(log: Log, heads: Spans) -> set[str]:
    """The sources that some records show to have levels: the log itself, or those of an earlier merge."""
    if log.style and log.style.is_kept:
        from seamline.kernels.columns import to_column

        levels, sources = kept_levels(heads)
        return set(to_column(sources.take(levels != 0)).unique())
    return {log.source.name} if levels_of(log, heads).any() else set()


class Filter:
    def __init__(self, logs: Sequence[Log], selection: Selection) -> None:
        self.least_level = selection.least_level if selection.level else 0
        self.matcher = Matcher(selection) if selection.grep or selection.grep_not else None
        self.opener = Opener(logs)
        self.levelled = {name for log in logs for name in log.levelled}
        wrappings = [
            log.style.container.wrapping if log.style and log.style.container else () for log in logs
        ]
        self.wrappings = list(dict.fromkeys(wrappings))
        self.wrapping_of = np.array([self.wrappings.index(one) for one in wrappings], np.int64)

    @property
    def drops_any(self) -> bool:
        return bool(self.least_level or self.matcher)

    def apply(self, records: Records) -> Records:
        if self.least_level:
            shown = self.opener.open(records)
            has_levels = np.array([name in self.levelled for name in shown.names], np.bool_)[shown.sources]
            records = records.take(np.flatnonzero((records.levels >= self.least_level) | ~has_levels))
        if self.matcher and len(records.times):
            records = records.take(np.flatnonzero(self._matching(self.matcher, records)))
        return records

    def _matching(self, matcher: Matcher, records: Records) -> Array:
        text, kept = self.opener.open(records).text, np.empty(len(records.times), np.bool_)
        for number, rows in groups(self.wrapping_of[records.positions >> LINE_BITS]):
            own, wrapping = text.take(rows), self.wrappings[number]
            kept[rows] = matcher.keeps(own, _as_printed(own, wrapping)) if wrapping else matcher.keeps(own)
        return kept


def _as_printed(records: Spans, wrapping: Wrapping) -> Spans:
    """A container's records without their envelopes and escapes, and with partial lines joined."""
    lines = lines_of(joined(records).tobytes(), lone_return=False)
    peeled = peel(lines, wrapping)
    owners: Ints = np.searchsorted(np.cumsum(records.ends - records.starts), lines.starts, side="right")
    firsts = run_starts(owners)
    lasts = np.append(firsts[1:], lines.size) - 1
    breaks = repeated(b"\n", lines.size)
    is_open = peeled.is_partial.copy()
    is_open[lasts] = False
    printed = interleave([pack(peeled.payload), breaks._replace(ends=breaks.ends - is_open)])
    return Spans(printed.data, printed.starts[firsts], printed.ends[lasts])
