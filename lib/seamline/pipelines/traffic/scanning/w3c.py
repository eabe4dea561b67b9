"""W3C extended logs (IIS, CloudFront): tables whose directives name the columns and the day."""

import contextlib
import functools
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

import numpy as np

from seamline.kernels.text import HASH, QUOTE, SPACE, TAB, Array, Spans, concatenate, repeated, spans_of
from seamline.parse.cells import split_cells
from seamline.parse.layouts import ANY_TIME, compile_layout
from seamline.parse.stamps import parse_stamps
from seamline.parse.zones import midnights
from seamline.pipelines.traffic.recognising.names import Given, Naming, describes_hits, naming_of
from seamline.pipelines.traffic.recognising.patterns import Step
from seamline.pipelines.traffic.scanning.formats import Format, Scan, are_times_of_day, with_date
from seamline.pipelines.traffic.scanning.named import TableFormat
from seamline.pipelines.traffic.scanning.pattern_scan import scan_pattern
from seamline.pipelines.traffic.scanning.peers import ADDRESS, peer_kinds

W3C_FIELDS = re.compile(rb"(?im)^(?:\xef\xbb\xbf)?#Fields:")
_W3C_DATE = re.compile(rb"(?i)#(?:Start-)?Date:\s*(\S+)")
_W3C_DATE_LAYOUTS = ("%Y-%m-%d", "%d-%b-%Y")


@dataclass(eq=False)
class W3CFormat(Format):
    """Directives say what the lines after them hold, so lines must come in order."""

    given: Given
    naming: Naming | None = None
    date: bytes = b""
    days: int = 0  # since that date
    last_time: int | None = None  # of day, in seconds
    name = "w3c"
    needs_order = tests_target = True

    @property
    def dialect(self) -> str:
        return self.naming.dialect if self.naming else ""

    @property
    def tested(self) -> frozenset[str]:
        return super().tested - {"host", *dict(self.given)} | {"time", "status", "bytes"}

    def describe(self) -> str:
        return self.naming.describe() if self.naming else ""

    def scan(self, lines: Spans, wanted: Collection[str]) -> Scan:
        directives = np.flatnonzero((lines.data[lines.starts] == HASH) | (lines.data[lines.starts] == 0xEF))
        scans, start, has_tabs = [], 0, lines.size > 0 and TAB in lines.item(0)
        for row in directives.tolist():
            line = lines.item(row)
            fields, date = W3C_FIELDS.match(line), _W3C_DATE.match(line)
            naming = _naming(line[fields.end() :], tuple(self.given)) if fields else self.naming
            below = lines.item(min(row + 1, lines.size - 1))
            had_tabs, has_tabs = has_tabs, has_tabs if below.startswith(b"#") else TAB in below
            # Joined files repeat their directives often, so a run ends only where its reading changes.
            is_new_day = date and not (naming and "date" in naming.columns)
            if row > start and (naming != self.naming or has_tabs != had_tabs or is_new_day):
                scans.append(self._scan_run(lines.take(slice(start, row)), wanted))
                start = row
            self.naming = naming
            if date:
                self.date, self.days, self.last_time = date[1], 0, None
        scans.append(self._scan_run(lines.take(slice(start, None)), wanted))
        names = {name for scan in scans for name in scan.fields}
        return Scan(
            {
                name: concatenate([scan.fields.get(name, repeated(b"", len(scan.matched))) for scan in scans])
                for name in names
            },
            np.concatenate([scan.matched for scan in scans]),
            np.repeat([scan.unit for scan in scans], [len(scan.matched) for scan in scans]),
        )

    def _scan_run(self, lines: Spans, wanted: Collection[str]) -> Scan:
        if self.naming is None:
            return Scan({}, np.zeros(lines.size, np.bool_))
        columns = self.naming.columns
        longest = lines.item(int(np.argmax((lines.ends - lines.starts) * (lines.data[lines.starts] != HASH))))
        delimiter = TAB if longest.count(TAB) >= max(columns.values()) else SPACE
        table = _SpacedTable if delimiter == SPACE else TableFormat
        scan = table(self.naming, delimiter).scan(lines, wanted)
        # IIS quotes nothing, so a quote that opens a client's text may never be closed.
        failed = np.flatnonzero(~scan.matched).tolist()
        rows = np.array([row for row in failed if QUOTE in lines.item(row)])
        if len(rows):
            fields, matched = scan_pattern(
                lines.take(rows), _unquoted(delimiter, self.naming), {*wanted, "date"}
            )
            scan = _amended(scan, rows, Scan(with_date(fields), matched))
        if "date" not in columns and self.date and are_times_of_day(scan.fields["time"]):
            return scan._replace(fields=with_date(scan.fields | {"date": self._dates(scan.fields["time"])}))
        return scan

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


class _SpacedTable(TableFormat):
    """A space in a value, or an empty value, shifts the cells after it."""

    def cut(self, lines: Spans, fields: Sequence[str]) -> tuple[list[Spans], Array]:
        """A row of another width than its header's counts only if an address is in the client's place."""
        columns, width = self.naming.columns, len(self.naming.names)
        wanted = [*(columns[name] for name in fields), columns.get("client", 0), width]
        (*cells, clients, beyond), counts = split_cells(lines, self.delimiter, wanted)
        is_in_place = beyond.ends == beyond.starts
        if "client" in columns:
            is_in_place &= counts >= width
            rows = np.flatnonzero(~is_in_place)
            is_in_place[rows] = peer_kinds(clients.take(rows)) >= ADDRESS
        return cells, is_in_place & (counts > self.naming.last_required)


@functools.lru_cache(64)
def _naming(names: bytes, given: Given) -> Naming | None:
    naming = naming_of(tuple(names.decode(errors="replace").split()), given)
    return naming if describes_hits(naming.columns) else None


def _amended(scan: Scan, rows: Array, again: Scan) -> Scan:
    """A scan, with the rows that another scan of just those rows has matched."""
    order, matched = np.arange(len(scan.matched)), scan.matched.copy()
    order[rows[again.matched]] = len(order) + np.flatnonzero(again.matched)
    matched[rows] |= again.matched
    both = {name: concatenate([spans, again.fields[name]]) for name, spans in scan.fields.items()}
    return Scan({name: spans.take(order) for name, spans in both.items()}, matched, scan.unit)


def _later(date: bytes, days: int) -> bytes:
    """A later date in the same layout, or nothing, which rejects the line."""
    for layout in _W3C_DATE_LAYOUTS if days else ():
        with contextlib.suppress(ValueError, OverflowError):
            return (datetime.strptime(date.decode(), layout) + timedelta(days)).strftime(layout).encode()  # noqa: DTZ007
    return b"" if days else date


def _unquoted(delimiter: int, naming: Naming) -> tuple[Step, ...]:
    """The steps that cut a row at every delimiter."""
    fields = {column: field for field, column in naming.columns.items()}
    cells = (
        Step("$cell", chr(delimiter), fields.get(column, ""), is_required=column == naming.last_required)
        for column in range(max(fields) + 1)
    )
    return Step(""), *cells
