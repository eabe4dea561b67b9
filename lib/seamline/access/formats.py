"""The four kinds of access log. Each cuts lines into the fields of a hit, with one of three scanners."""

import contextlib
import re
from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from seamline.access.hashing import distinct
from seamline.access.names import Given, describes_hits, match_names
from seamline.access.pattern_scan import scan_pattern
from seamline.access.patterns import Step
from seamline.errors import SeamlineError, excerpt
from seamline.fields.cells import cells_of, split_cells
from seamline.fields.json_values import KeyPath, json_values
from seamline.fields.layouts import ANY_TIME, compile_layout
from seamline.fields.stamps import parse_stamps
from seamline.fields.text import HASH, QUOTE, SPACE, TAB, Array, Spans, interleave, pack, repeated, spans_of
from seamline.fields.zones import midnights

_TIME_OF_DAY = re.compile(rb"(?i)\d\d?:\d\d(:\d\d([.,]\d+)?)? ?([ap]m)? ?(z|utc|gmt|[+-][\d:]+)?")
_NEEDED = ("time", "request", "path", "status", "bytes", "client")
W3C_FIELDS = re.compile(rb"(?im)^(?:\xef\xbb\xbf)?#Fields:")
_W3C_DATE = re.compile(rb"(?i)#(?:Start-)?Date:\s*(\S+)")
_W3C_DATE_LAYOUTS = ("%Y-%m-%d", "%d-%b-%Y")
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
            return _scan_steps(lines, self.steps, wanted)
        wanted = {*wanted, "request"}
        scan = _scan_steps(lines, self.steps, wanted)
        initials = lines.data.take(scan.fields["request"].starts, mode="clip")
        rows = np.flatnonzero(~(scan.matched & _IS_CAPITAL[initials]))
        return scan.amended(rows, _scan_steps(lines.take(rows), self.variant, wanted)) if len(rows) else scan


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
            columns := match_names(cells_of(line, self.delimiter))
        ):
            return False
        if any(self.columns.get(field, column) != column for field, column in columns.items()):
            raise SeamlineError(
                f"{self.where}: a later header orders the columns differently; give each part as a file "
                f"of its own: {excerpt(line)}"
            )
        return True


@dataclass
class W3CFormat(Format):
    """Directives say what the lines after them hold, so lines must come in order."""

    given: Given
    columns: Mapping[str, int] | None = None
    date: bytes = b""
    days: int = 0  # since that date
    last_time: int | None = None  # of day, in seconds
    name = "W3C"

    def scan(self, lines: Spans, wanted: Collection[str]) -> Scan:
        directives = np.flatnonzero((lines.data[lines.starts] == HASH) | (lines.data[lines.starts] == 0xEF))
        scans = []
        for start, end in pairwise(sorted({0, *directives.tolist(), lines.size})):
            self._obey(lines.item(start))
            scans.append(self._scan_run(lines.take(slice(start, end)), wanted))
        names = {name for scan in scans for name in scan.fields}
        return Scan(
            {
                name: concatenate([scan.fields.get(name, repeated(b"", len(scan.matched))) for scan in scans])
                for name in names
            },
            np.concatenate([scan.matched for scan in scans]),
        )

    def _obey(self, line: bytes) -> None:
        if directive := W3C_FIELDS.match(line):
            columns = match_names(line[directive.end() :].decode(errors="replace").split(), self.given)
            self.columns = columns if describes_hits(columns) else None
        elif directive := _W3C_DATE.match(line):
            self.date, self.days, self.last_time = directive[1], 0, None

    def _scan_run(self, lines: Spans, wanted: Collection[str]) -> Scan:
        if self.columns is None:
            return Scan({}, np.zeros(lines.size, np.bool_))
        longest = lines.item(int(np.argmax((lines.ends - lines.starts) * (lines.data[lines.starts] != HASH))))
        has_tabs = longest.count(TAB) >= max(self.columns.values())
        delimiter = TAB if has_tabs else SPACE
        scan = TableFormat(delimiter, self.columns).scan(lines, wanted)
        # IIS quotes nothing, so a quote that opens a client's text may never be closed.
        failed = np.flatnonzero(~scan.matched).tolist()
        rows = np.array([row for row in failed if QUOTE in lines.item(row)])
        if len(rows):
            scan = scan.amended(
                rows, _scan_steps(lines.take(rows), _unquoted(delimiter, self.columns), wanted)
            )
        fields, matched = scan
        if "date" not in self.columns and self.date and are_times_of_day(fields["time"]):
            fields = with_date(fields | {"date": self._dates(fields["time"])})
        return Scan(fields, matched)

    def _dates(self, times: Spans) -> Spans:
        """The date of the last directive, moved on at each midnight."""
        dated = with_date({"date": repeated(b"1970-01-01", times.size), "time": times})["time"]
        stamps = parse_stamps(dated, compile_layout(f"%F {ANY_TIME}"), whole=True)
        rows, days = np.flatnonzero(stamps.kinds), np.zeros(times.size, np.int64)
        if len(rows):
            seconds = stamps.seconds[rows]
            days[rows] = self.days + midnights(
                seconds[0] if self.last_time is None else self.last_time, seconds
            )
            self.days, self.last_time = int(days[rows[-1]]), int(seconds[-1])
        counts, which = np.unique(days, return_inverse=True)
        return spans_of([_later(self.date, count) for count in counts.tolist()]).take(which)


def _later(date: bytes, days: int) -> bytes:
    """A later date in the same layout, or nothing, which rejects the line."""
    for layout in _W3C_DATE_LAYOUTS if days else ():
        with contextlib.suppress(ValueError, OverflowError):
            return (datetime.strptime(date.decode(), layout) + timedelta(days)).strftime(layout).encode()  # noqa: DTZ007
    return b"" if days else date


def _unquoted(delimiter: int, columns: Mapping[str, int]) -> tuple[Step, ...]:
    """The steps that cut a row at every delimiter."""
    fields = {column: field for field, column in columns.items()}
    return (
        Step(""),
        *(Step("$cell", chr(delimiter), fields.get(column, "")) for column in range(max(fields) + 1)),
    )


def _scan_steps(lines: Spans, steps: tuple[Step, ...], wanted: Collection[str]) -> Scan:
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


def concatenate(pieces: Sequence[Spans]) -> Spans:
    if any(piece.data is not pieces[0].data for piece in pieces):
        pieces = [pack(piece) for piece in pieces]
        data, bases = (
            np.concatenate([piece.data for piece in pieces]),
            np.cumsum([0, *(len(piece.data) for piece in pieces)]),
        )
        pieces = [
            Spans(data, piece.starts + base, piece.ends + base)
            for piece, base in zip(pieces, bases, strict=False)
        ]
    starts, ends = (
        np.concatenate([piece.starts for piece in pieces]),
        np.concatenate([piece.ends for piece in pieces]),
    )
    return Spans(pieces[0].data, starts, ends)
