"""How one file is stamped."""

from dataclasses import dataclass

import numpy as np

from seamline.kernels.text import Ints, Spans
from seamline.parse.stamps import Stamps
from seamline.pipelines.merge.recognising.anchors import CellAnchor, SlowHeader, home_of
from seamline.pipelines.merge.recognising.containers import Container
from seamline.pipelines.merge.recognising.readings import StampReading, fill
from seamline.pipelines.merge.recognising.strays import suspects

_NO_ROWS = np.empty(0, np.int64)


@dataclass(frozen=True)
class Style:
    """A line is stamped by the first reading that finds a stamp in it."""

    readings: tuple[StampReading, ...]
    strays: tuple[StampReading, ...] = ()  # of lines that the first pass came across
    container: Container | None = None
    is_kept: bool = False  # whether its lines are the rows of an earlier merge

    @property
    def own(self) -> StampReading:
        return self.readings[0]

    @property
    def lacks_years(self) -> bool:
        return not all(reading.layout.has_year for reading in self.readings + self.strays)

    @property
    def has_years(self) -> bool:
        return any(reading.layout.has_year for reading in self.readings + self.strays)

    @property
    def needs_neighbours(self) -> bool:
        """Whether it takes more than a line itself to tell if that line begins a record."""
        return bool(self.container) or isinstance(self.own.anchor, SlowHeader)

    @property
    def delimiter(self) -> int | None:
        """Of its columns, if it is a table."""
        home = home_of(self.own.anchor)
        return home.delimiter if isinstance(home, CellAnchor) else None

    def line_stamps(self, lines: Spans) -> Stamps:
        stamps = self.own.stamps(lines)
        if len(self.readings) > 1:
            fill(stamps, lines, np.flatnonzero(stamps.kinds == 0), self.readings[1:])
        if self.strays:
            fill(stamps, lines, suspects(lines, stamps.kinds, self.own.anchor), self.strays)
        return stamps

    def stamps(self, lines: Spans, tops: Ints = _NO_ROWS) -> Stamps:
        """Of the lines that begin a record, which the rows `tops` are known to do."""
        stamps = self.line_stamps(lines)
        if self.container:
            self.container.join(lines, stamps, tops)
        return stamps
