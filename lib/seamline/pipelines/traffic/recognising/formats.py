"""Patterns, JSON and tables: each cuts lines into the fields of a hit with its own scanner."""

import re
from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from seamline.errors import SeamlineError, excerpt
from seamline.kernels.hashing import distinct
from seamline.kernels.text import Array, Spans, concatenate, interleave, pack, repeated
from seamline.parse.cells import split_cells
from seamline.parse.head import cells_of
from seamline.parse.json_values import KeyPath, json_values
from seamline.pipelines.traffic.reading.pattern_scan import scan_pattern
from seamline.pipelines.traffic.recognising.names import describes_hits, match_names
from seamline.pipelines.traffic.recognising.patterns import Step

_TIME_OF_DAY = re.compile(rb"(?i)\d\d?:\d\d(:\d\d([.,]\d+)?)? ?([ap]m)? ?(z|utc|gmt|[+-][\d:]+)?")
_NEEDED = ("time", "request", "path", "status", "bytes", "client")
_IS_CAPITAL = np.isin(np.arange(256), range(ord("A"), ord("Z") + 1))
# Caddy's other loggers repeat the request and the status when they report a failure.
CADDY_EVENT = re.compile(r"admin\.api|http\.log\.error|http\.handlers\.")


class Scan(NamedTuple):
    fields: dict[str, Spans]  # a field that the format lacks is left out
    matched: Array

    def amended(self, rows: Array, again: "Scan") -> "Scan":
        """This scan, with the rows that another scan of just those rows has matched."""
        order, matched = np.arange(len(self.matched)), self.matched.copy()
        order[rows[again.matched]] = len(order) + np.flatnonzero(again.matched)
        matched[rows] |= again.matched
        both = {name: concatenate([spans, again.fields[name]]) for name, spans in self.fields.items()}
        return Scan({name: spans.take(order) for name, spans in both.items()}, matched)


class Format(ABC):
    name: str

    @abstractmethod
    def scan(self, lines: Spans, wanted: Collection[str]) -> Scan: ...

    def is_heading(self, line: bytes) -> bool:
        """Whether a line that is no hit is a title or a header."""
        return False


@dataclass
class PatternFormat(Format):
    name: str
    steps: tuple[Step, ...]
    variant: tuple[Step, ...] = ()  # for the lines in which the steps find no method

    def scan(self, lines: Spans, wanted: Collection[str]) -> Scan:
        if not self.variant:
            return scan_steps(lines, self.steps, wanted)
        wanted = {*wanted, "request"}
        scan = scan_steps(lines, self.steps, wanted)
        initials = lines.data.take(scan.fields["request"].starts, mode="clip")
        rows = np.flatnonzero(~(scan.matched & _IS_CAPITAL[initials]))
        return scan.amended(rows, scan_steps(lines.take(rows), self.variant, wanted)) if len(rows) else scan


@dataclass
class JsonFormat(Format):
    paths: Mapping[str, KeyPath]
    has_date: bool = False
    has_loggers: bool = False
    name = "JSON"

    def scan(self, lines: Spans, wanted: Collection[str]) -> Scan:
        names = [field for field in self.paths if field in wanted or (field == "date" and self.has_date)]
        values, whole = json_values(
            lines, [self.paths[name] for name in names] + [("logger",)] * self.has_loggers
        )
        if self.has_loggers:
            loggers, codes = distinct(values.pop())
            texts = (loggers.item(row).decode(errors="replace") for row in range(loggers.size))
            whole &= np.array([not CADDY_EVENT.match(text) for text in texts], np.bool_)[codes]
        fields = dict(zip(names, values, strict=True))
        # Servers mix other events into their JSON logs; those have neither a request nor a status.
        lengths = [
            fields[name].ends - fields[name].starts
            for name in ("request", "path", "status")
            if name in fields
        ]
        return Scan(with_date(fields), whole & (sum(lengths) > 0))

    def is_heading(self, line: bytes) -> bool:
        return line.strip() in (b"[", b"]")


@dataclass
class TableFormat(Format):
    delimiter: int
    columns: Mapping[str, int]
    where: str = ""
    headings: Collection[bytes] = ()
    name = "CSV"

    def scan(self, lines: Spans, wanted: Collection[str]) -> Scan:
        cells, counts = split_cells(lines, self.delimiter, list(self.columns.values()))
        last_needed = max(column for field, column in self.columns.items() if field in _NEEDED)
        fields = {
            name: spans
            for name, spans in zip(self.columns, cells, strict=True)
            if name in wanted or name == "date"
        }
        return Scan(with_date(fields), counts > last_needed)

    def is_heading(self, line: bytes) -> bool:
        if line in self.headings:
            return True
        if not may_be_header(line) or not describes_hits(
            columns := match_names(cells_of(line.decode(errors="replace"), chr(self.delimiter)))
        ):
            return False
        if any(self.columns.get(field, column) != column for field, column in columns.items()):
            raise SeamlineError(
                f"{self.where}: a later header orders the columns differently; give each part as a file "
                f"of its own: {excerpt(line)}"
            )
        return True


def scan_steps(lines: Spans, steps: tuple[Step, ...], wanted: Collection[str]) -> Scan:
    fields, matched = scan_pattern(lines, steps, {*wanted, "date"})
    return Scan(with_date(fields), matched)


def may_be_header(line: bytes) -> bool:
    return bool(re.search(rb"(?i)time|date|\bts\b|msec|epoch|created|utc", line)) and not re.search(
        rb"\d:\d\d|\d{9}", line
    )


def are_times_of_day(times: Spans) -> bool:
    return any(_TIME_OF_DAY.fullmatch(times.item(row)) for row in range(min(times.size, 50)))


def with_date(fields: dict[str, Spans]) -> dict[str, Spans]:
    """Join a date that has a field of its own to the time of day."""
    if "date" in fields:
        dates = pack(fields.pop("date"))
        fields["time"] = interleave([dates, repeated(b" ", dates.size), pack(fields["time"])])
    return fields
