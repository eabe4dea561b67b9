"""What every format does, and the formats that are a pattern."""

import re
from abc import ABC, abstractmethod
from collections.abc import Collection
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from seamline.fields import LATENCY_UNITS, LATENCY_VARIABLES
from seamline.kernels.text import HASH, QUOTE, Array, Ints, Spans, interleave, pack, repeated
from seamline.parse.envelopes.kinds import Peeled
from seamline.pipelines.traffic.recognising.catalogue import COMMON_FAMILY
from seamline.pipelines.traffic.recognising.patterns import NO_SOCKET, REST, Step, rest_steps
from seamline.pipelines.traffic.scanning.agents import NAMES, with_stray_agents
from seamline.pipelines.traffic.scanning.pairs import KEY_VALUE, pair_values
from seamline.pipelines.traffic.scanning.pattern_scan import scan_pattern
from seamline.pipelines.traffic.scanning.peers import NEITHER, WITH_PORT, peer_kinds

GIVEN = "--log-format"  # the name of a format that the user wrote

_TIME_OF_DAY = re.compile(rb"(?i)\d\d?:\d\d(:\d\d([.,]\d+)?)? ?([ap]m)? ?(z|utc|gmt|[+-][\d:]+)?")
_TESTED = frozenset({"time", "client", "host", "request", "method", "path", "status", "bytes"})
_LATENCY_KEYS = ("rt", "request_time")


class Scan(NamedTuple):
    fields: dict[str, Spans]  # a field that the format lacks is left out
    matched: Array
    unit: int | Ints = 0  # of the latency, in nanoseconds; 0 if it is not known

    def take(self, rows: Array) -> "Scan":
        fields = {name: spans.take(rows) for name, spans in self.fields.items()}
        return Scan(fields, self.matched[rows], self.unit if isinstance(self.unit, int) else self.unit[rows])


class Format(ABC):
    name: str
    needs_order = False  # whether what a line means depends on the lines before it
    has_headings = False
    tests_target = False  # whether only its place marks the request, which must then look like one

    @abstractmethod
    def scan(self, lines: Spans, wanted: Collection[str]) -> Scan: ...

    @abstractmethod
    def describe(self) -> str:
        """Where its fields are."""

    @property
    def dialect(self) -> str:
        """The server that its names belong to, if they show one."""
        return ""

    @property
    def option(self) -> str:
        """The option that picks it."""
        return f"--input-format {self.name}"

    @property
    def tested(self) -> frozenset[str]:
        """The fields whose tests a line must pass to count as proof."""
        return _TESTED

    @property
    def may_open_with_quote(self) -> bool:
        """If not, a quote there is an envelope."""
        return True

    @property
    def landmarks(self) -> Collection[bytes]:
        """Texts that every line of it has."""
        return ()

    def may_read(self, lines: Spans) -> bool:
        """A quick look, which never says no to lines that `scan` would match."""
        return True

    def without(self, field: str) -> "Format | None":
        """The next format to try, when a field of this one fails its test."""
        return None

    def is_heading(self, line: bytes) -> bool:
        """Whether a line that is no hit is a title or a header."""
        return False

    def read(self, peeled: Peeled, wanted: Collection[str]) -> Scan:
        """Scan what envelopes held. Comments never match, and there is always a time and a path."""
        lines = peeled.payload
        scan = self.scan(lines, wanted) if lines.size else Scan({}, np.zeros(0, np.bool_))
        firsts = lines.data.take(lines.starts)
        matched = scan.matched & (firsts != HASH) & ((firsts != QUOTE) | self.may_open_with_quote)
        return Scan({"time": peeled.stamp, "path": lines.blank()} | scan.fields, matched, scan.unit)


@dataclass(frozen=True)
class PatternFormat(Format):
    name: str
    pattern: str
    steps: tuple[Step, ...]
    rest: str = ""  # a pattern for what `$rest` holds, of which a line may have any beginning
    is_built_in: bool = False
    tests_clients: bool = True  # on every line, since a prefix with no space would pass for part of one

    @property
    def option(self) -> str:
        return super().option if self.is_built_in else f"--log-format '{self.describe()}'"

    @property
    def tested(self) -> frozenset[str]:
        if self.name == GIVEN:
            return _TESTED - {"host", "method"} - (set() if self.tests_clients else {"client"})
        return _TESTED | {step.field for step in self.steps if step.field == "forwarded"}

    @property
    def tests_target(self) -> bool:  # type: ignore[override]
        return self.is_built_in and self.name not in COMMON_FAMILY

    @property
    def strftime(self) -> str:
        return next((step.strftime for step in self.steps if step.field == "time"), "")

    def describe(self) -> str:
        return self.pattern.replace("$rest", self.rest).rstrip().replace("\t", r"\t")

    @property
    def may_open_with_quote(self) -> bool:
        return self.name == GIVEN or self.pattern.startswith('"') or self.steps[1].is_quoted_or_dash

    @property
    def landmarks(self) -> Collection[bytes]:
        last = max((index for index, step in enumerate(self.steps) if step.is_required), default=0)
        return {step.literal.encode() for step in self.steps[:last] if step.literal.strip()}

    def may_read(self, lines: Spans) -> bool:
        return bool(scan_pattern(lines, self.steps, ())[1].any())

    def scan(self, lines: Spans, wanted: Collection[str]) -> Scan:
        own = {step.field for step in self.steps}
        later = rest_steps(self.rest)
        may_vary = self.name in COMMON_FAMILY and any(name in wanted for name in NAMES)
        missing = {"latency", *(step.field for step in later)}.intersection(wanted) - own
        missing |= set(NAMES if may_vary else ())
        always = {"date", NO_SOCKET, "client" if "client" in own else "forwarded", *[REST] * bool(missing)}
        fields, matched = scan_pattern(lines, self.steps, {*wanted, *always})
        if "client" in fields and self.tests_clients:
            matched &= peer_kinds(fields["client"]) != NEITHER
        if NO_SOCKET in fields:
            matched &= peer_kinds(fields.pop(NO_SOCKET)) != WITH_PORT
        fields = with_client(with_date(fields))
        unit = next(
            (LATENCY_VARIABLES[step.variable] for step in self.steps + later if step.field == "latency"), 0
        )
        if (rest := fields.pop(REST, None)) is not None:
            found = scan_pattern(rest, later, missing)[0]
            fields |= with_stray_agents(found, rest, later) if may_vary else found
            if "latency" in missing and "latency" not in fields:
                fields["latency"], unit = _labelled_latency(rest), LATENCY_UNITS[_LATENCY_KEYS[0]]
        return Scan(fields, matched, unit)


def _labelled_latency(rest: Spans) -> Spans:
    short, long = pair_values(rest, KEY_VALUE, _LATENCY_KEYS, are_words=True)
    is_short = short.starts > 0
    return Spans(
        rest.data, np.where(is_short, short.starts, long.starts), np.where(is_short, short.ends, long.ends)
    )


def are_times_of_day(times: Spans) -> bool:
    return any(_TIME_OF_DAY.fullmatch(times.item(row)) for row in range(min(times.size, 50)))


def with_date(fields: dict[str, Spans]) -> dict[str, Spans]:
    """Join a date that has a field of its own to the time of day."""
    if "date" in fields:
        dates = pack(fields.pop("date"))
        fields["time"] = interleave([dates, repeated(b" ", dates.size), pack(fields["time"])])
    return fields


def with_client(fields: dict[str, Spans]) -> dict[str, Spans]:
    """In a format with no client, the forwarded-for field is the client."""
    return {"client": fields["forwarded"]} | fields if "forwarded" in fields else fields
