"""Puts a reading to the test of each field."""

import re
from collections.abc import Collection, Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from seamline.errors import UsageError
from seamline.fields import FIELDS
from seamline.kernels.text import Array, Spans
from seamline.parse.envelopes.kinds import Peeled
from seamline.parse.envelopes.peeling import Wrapping, peel
from seamline.parse.layouts import ANY_TIME, DATED, compile_layout
from seamline.parse.stamps import Layout, Stamps, parse_stamps
from seamline.pipelines.traffic.reading.candidates import BAD_TIME
from seamline.pipelines.traffic.reading.columns import passes, read_whole
from seamline.pipelines.traffic.reading.values import read_requests, read_targets
from seamline.pipelines.traffic.scanning.formats import Format, PatternFormat, Scan
from seamline.pipelines.traffic.scanning.peers import ADDRESS, peer_kinds

_WITHOUT_PATH = re.compile(rb"(?:[A-Z_-]+ )?(?:[*-]|\S+:\d+|error:\S+|<\w+>)(?: |$)")


class Way(NamedTuple):
    """One way to read lines."""

    wrapping: Wrapping
    format: Format

    def scan(self, lines: Spans, wanted: Collection[str]) -> Scan:
        return self.format.read(peel(lines, self.wrapping), wanted)

    @property
    def title(self) -> str:
        dialect = f" ({self.format.dialect})" if self.format.dialect else ""
        names = dict.fromkeys(envelope.name for envelope in reversed(self.wrapping))
        return self.format.name + dialect + "".join(f", inside {name}" for name in names)


class Proof:
    """What the tests say of the lines that have a format's shape. Each array has a row for each of those."""

    def __init__(
        self, log_format: Format, peeled: Peeled, layouts: "Layouts", wanted: Collection[str] = ()
    ) -> None:
        self.format, tested = log_format, log_format.tested
        scan = log_format.read(peeled, {*tested, *wanted})
        self.rows = np.flatnonzero(scan.matched)
        self.scan, self.layouts = scan.take(self.rows), layouts
        self.tested = [
            name for name in FIELDS if name in tested and name in scan.fields and FIELDS[name].test
        ]

    @cached_property
    def stamps(self) -> Stamps:
        return self.layouts.read(self.scan.fields["time"], self.format)

    @cached_property
    def checks(self) -> dict[str, Array]:
        """For each field, the rows that pass."""
        checks = {name: passes(FIELDS[name], self.scan.fields[name]) for name in self.tested}
        if self.format.tests_target:
            checks["target"] = self._has_target()
        return {"time": self.stamps.kinds != 0} | checks

    def _has_target(self) -> Array:
        has_target, targets = self.has_path.copy(), self._target[0]
        for row in np.flatnonzero(~has_target).tolist():
            has_target[row] = bool(_WITHOUT_PATH.match(targets.item(row)))
        return has_target

    @cached_property
    def passed(self) -> Array:
        passed: Array = np.all(list(self.checks.values()), axis=0) if len(self.rows) else self.scan.matched
        return passed

    @cached_property
    def holds(self) -> bool:
        """Whether half of the lines that have the shape and a stamp pass every test."""
        count = np.count_nonzero(self.passed)
        return bool(count and 2 * count >= np.count_nonzero(self.checks["time"]))

    @cached_property
    def has_address(self) -> Array:
        fields = self.scan.fields
        has_address: Array = peer_kinds(fields.get("client", fields["time"].blank())) >= ADDRESS
        return has_address

    @cached_property
    def has_path(self) -> Array:
        target, whole = self._target
        sections = read_requests(target, whole).section
        has_path: Array = sections.ends > sections.starts
        return has_path

    @cached_property
    def in_full(self) -> Array:
        in_full: Array = self.passed & self.has_path & self.has_address
        return in_full

    @property
    def has_status(self) -> bool:
        return "status" in self.scan.fields

    @cached_property
    def reach(self) -> tuple[int, ...]:
        """How much it reads. A reading that reads less than another is no rival to it."""
        counts = (self.passed, self.passed & self.has_path, self.passed & self.has_address)
        return self.has_status, *(int(np.count_nonzero(rows)) for rows in counts)

    @property
    def weakest(self) -> str | None:
        """The field that most lines fail on, if most fail on any. Some requests are junk, but not most."""
        timed = self.checks["time"]
        if not timed.any():
            return "time"
        checks = self.checks | {"request" if self._target[1] else "path": self.has_path}
        failures = {name: int(np.count_nonzero(timed & ~passed)) for name, passed in checks.items()}
        name = max(failures, key=failures.__getitem__)
        return name if 2 * failures[name] > np.count_nonzero(timed) else None

    @property
    def cause(self) -> str:
        """Why it does not hold."""
        name = self.weakest or "status"
        test = FIELDS[name].test if name in FIELDS else None
        return test.cause if test else BAD_TIME if name == "time" else "the request has no path"

    def values(self, place: int) -> dict[str, bytes | int]:
        """What readings must agree on, in one row."""
        row, (target, whole) = slice(place, place + 1), self._target
        fields = {name: spans.take(row) for name, spans in self.scan.fields.items()}
        path, _ = read_targets(target.take(row), whole, read_requests(target.take(row), whole))
        values: dict[str, bytes | int] = {"path": path.item(0)}
        for name in ("client", "status", "bytes"):
            if texts := fields.get(name):
                values[name] = texts.item(0) if name == "client" else int(read_whole(FIELDS[name], texts)[0])
        return values

    @property
    def _target(self) -> tuple[Spans, bool]:
        whole = "request" in self.scan.fields
        return self.scan.fields["request" if whole else "path"], whole


class Layouts(NamedTuple):
    """Which layouts a stamp may have."""

    stated: str | None  # by --time-format
    usual: Layout | None = None  # of the file
    is_alone: bool = False  # whether a line must show its own, with no others to tell day from month

    def fixed(self, log_format: Format | None) -> Layout | None:
        strftime = self.stated or (log_format.strftime if isinstance(log_format, PatternFormat) else "")
        if not strftime:
            return None
        layout = compile_layout(strftime)
        if not layout.has_year:
            raise UsageError(f"the time format {strftime!r} has no year, which a hit needs")
        return layout

    def read(self, times: Spans, log_format: Format) -> Stamps:
        """Each stamp in the first layout that reads it. For a sample, it is enough that most are read."""
        layouts = self._candidates(log_format)
        stamps = parse_stamps(times, next(layouts), whole=True)
        enough = 0 if self.is_alone else (times.size - 1) // 2
        while len(rows := np.flatnonzero(stamps.kinds == 0)) > max(enough, 0) and (
            layout := next(layouts, None)
        ):
            found = parse_stamps(times.take(rows), layout, whole=True)
            stamps.seconds[rows], stamps.nanos[rows], stamps.kinds[rows] = found
        return stamps

    def _candidates(self, log_format: Format) -> Iterator[Layout]:
        if fixed := self.fixed(log_format):
            yield fixed
            return
        yield from [self.usual] if self.usual else []
        groups: list[tuple[str, ...]]
        if self.is_alone:
            groups = [*(rivals for rivals in DATED if len(rivals) == 1), ("%#s",)]
        else:
            groups = [*DATED[:2], ("%s",), *DATED[2:]]
        yield from (compile_layout(pattern.format(ANY_TIME)) for rivals in groups for pattern in rivals)
