"""A reading: one place in the line, and the layout of the stamps there."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from seamline.kernels.text import Ints, Spans
from seamline.parse.layouts import compile_layout
from seamline.parse.stamp_parts import BILLION, DAY
from seamline.parse.stamps import Layout, Stamps, parse_stamps
from seamline.pipelines.merge.recognising.anchors import Anchor, PrefixAnchor, SlowHeader, is_field

YEAR = 31_556_952  # seconds, on average
_LINE_START = PrefixAnchor()
_NEAR = 2 * DAY  # more than zones can differ


class Fraction(NamedTuple):
    """A field of its own for the part of the second, as a count of some unit."""

    anchor: Anchor
    nanos: int  # in the unit

    def of(self, lines: Spans) -> Ints:
        """In nanoseconds. A number too big to be a fraction gives a whole second."""
        counts = parse_stamps(self.anchor.locate(lines), compile_layout("%s"), whole=True)
        nanos: Ints = np.minimum(counts.seconds, BILLION) * self.nanos + counts.nanos * self.nanos // BILLION
        return np.minimum(nanos, BILLION)


@dataclass(frozen=True)
class StampReading:
    anchor: Anchor
    layout: Layout
    fraction: Fraction | None = None
    window: tuple[int, int] | None = None  # in seconds; outside it, the text is taken for part of a message

    def stamps(self, lines: Spans) -> Stamps:
        if self.anchor == _LINE_START and self.layout.opens_with_digit:
            stamps = self._at_line_start(lines)
        else:
            stamps = parse_stamps(self.anchor.locate(lines), self.layout, is_field(self.anchor))
        if self.fraction:
            lacks_one = (stamps.kinds != 0) & (stamps.nanos == 0)
            stamps.nanos[lacks_one] = self.fraction.of(lines)[lacks_one] % BILLION
        if self.window:
            for column in stamps[::-1]:
                column[(stamps.seconds < self.window[0]) | (stamps.seconds > self.window[1])] = 0
        return stamps

    def _at_line_start(self, lines: Spans) -> Stamps:
        """A digit is no prefix, so only unstamped lines are searched for one. That spares a pass."""
        stamps = parse_stamps(lines, self.layout, whole=False)
        if len(rows := np.flatnonzero(stamps.kinds == 0)):
            places = self.anchor.locate(lines.take(rows))
            moved = np.flatnonzero((places.starts > lines.starts[rows]) & (places.starts < places.ends))
            found = parse_stamps(places.take(moved), self.layout, whole=False)
            rows = rows[moved]
            stamps.seconds[rows], stamps.nanos[rows], stamps.kinds[rows] = found
        return stamps


def fill(stamps: Stamps, lines: Spans, rows: Ints, readings: Sequence[StampReading]) -> None:
    """Give each of some unstamped rows the first reading that finds a stamp in it."""
    for reading in readings:
        if not len(rows):
            return
        if isinstance(reading.anchor, SlowHeader):  # it looks at a line's neighbours
            found = reading.stamps(lines).take(rows)
        else:
            found = reading.stamps(lines.take(rows))
        stamps.seconds[rows], stamps.nanos[rows], stamps.kinds[rows] = found
        rows = rows[found.kinds == 0]


def are_near(one: tuple[int, int], other: tuple[int, int], have_years: bool) -> bool:
    """Whether two spans of time, in seconds, touch or nearly do."""
    between_middles = abs(sum(one) - sum(other)) // 2
    if not have_years:
        between_middles = min(between_middles % YEAR, -between_middles % YEAR)
    return between_middles <= (one[1] - one[0] + other[1] - other[0]) // 2 + _NEAR
