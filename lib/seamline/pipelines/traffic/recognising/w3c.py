"""W3C extended logs (IIS, CloudFront): tables whose directives name the columns and the day."""

import contextlib
import functools
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta

import numpy as np

from seamline.kernels.text import HASH, QUOTE, SPACE, TAB, Spans, concatenate, repeated, spans_of
from seamline.parse.layouts import ANY_TIME, compile_layout
from seamline.parse.stamps import parse_stamps
from seamline.parse.zones import midnights
from seamline.pipelines.traffic.recognising.formats import (
    Format,
    Scan,
    TableFormat,
    are_times_of_day,
    scan_steps,
    with_date,
)
from seamline.pipelines.traffic.recognising.names import Given, describes_hits, match_names
from seamline.pipelines.traffic.recognising.patterns import Step

W3C_FIELDS = re.compile(rb"(?im)^(?:\xef\xbb\xbf)?#Fields:")
_W3C_DATE = re.compile(rb"(?i)#(?:Start-)?Date:\s*(\S+)")
_W3C_DATE_LAYOUTS = ("%Y-%m-%d", "%d-%b-%Y")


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
        scans, start, has_tabs = [], 0, lines.size > 0 and TAB in lines.item(0)
        for row in directives.tolist():
            line = lines.item(row)
            fields, date = W3C_FIELDS.match(line), _W3C_DATE.match(line)
            columns = _columns(line[fields.end() :], tuple(self.given)) if fields else self.columns
            below = lines.item(min(row + 1, lines.size - 1))
            had_tabs, has_tabs = has_tabs, has_tabs if below.startswith(b"#") else TAB in below
            # Joined files repeat their directives often, so a run ends only where its reading changes.
            is_new_day = date and "date" not in (columns or ())
            if row > start and (columns != self.columns or has_tabs != had_tabs or is_new_day):
                scans.append(self._scan_run(lines.take(slice(start, row)), wanted))
                start = row
            self.columns = columns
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
        )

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
                rows, scan_steps(lines.take(rows), _unquoted(delimiter, self.columns), wanted)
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


@functools.lru_cache(64)
def _columns(names: bytes, given: Given) -> Mapping[str, int] | None:
    columns = match_names(names.decode(errors="replace").split(), given)
    return columns if describes_hits(columns) else None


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
