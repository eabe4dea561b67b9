"""Turns runs of one input's lines into hits, and accounts for every line."""

import copy
import re
from collections.abc import Iterable, Iterator, Mapping
from functools import reduce
from typing import NamedTuple

import numpy as np

from seamline.errors import SeamlineError, excerpt, notes
from seamline.fields import LOGGED
from seamline.kernels.hashing import runs
from seamline.kernels.text import Array, Ints, Spans, concatenate, pack, spans_of
from seamline.parse.envelopes.kinds import Cell
from seamline.parse.envelopes.peeling import peel
from seamline.parse.layouts import compile_layout
from seamline.parse.rivals import field_layout
from seamline.parse.stamps import Layout, Stamps, parse_stamps
from seamline.parse.zones import Clock
from seamline.pipelines.traffic.reading.candidates import STAMP_KINDS, joined_hits, read_candidates
from seamline.pipelines.traffic.reading.hits import Hits, Reading, admit
from seamline.pipelines.traffic.recognising.proof import Layouts, Way
from seamline.pipelines.traffic.recognising.proposals import Proposer, names_cells
from seamline.pipelines.traffic.recognising.recognise import recognise
from seamline.pipelines.traffic.recognising.strays import read_strays
from seamline.pipelines.traffic.scanning.formats import Scan
from seamline.sources.rejects import SHOWN, Reject, Tally

_PREAMBLE_LINES = 8
_EARLIEST_EPOCH = 10**8
_WHOLE_JSON = re.compile(rb"\s*(?:[\[{]\s*$|\[\s*{)")
_W3C_ROW = re.compile(rb"\d{4}-\d\d-\d\d\s\d\d:\d\d:\d\d\s(?:[\w.:%-]+\s){1,3}(?:GET|POST|HEAD)\s")
_NOTHING = re.compile(rb'(?:\xef\xbb\xbf)?(?:[\s,;|"\x00\x1a]*$|\s*#)')
_MAY_OPEN_NOTHING = np.array([code == 0xEF or bool(_NOTHING.match(bytes([code]))) for code in range(256)])
_LONGEST_MARK = 8  # of the lines that only open or close an array
_TIME_AND_TARGET = ("time", "request", "path")


class Learnt(NamedTuple):
    """What the head of an input shows, which is all that a line's reading depends on besides the line."""

    way: Way | None = None
    is_proven: bool = False
    cause: str = ""  # why not
    layout: Layout | None = None


class Parser:
    """Feed it whole lines in order. It learns their format and stamps from the first that show them.

    It can be pickled, and the copy goes on where the original was.
    """

    def __init__(self, name: str, reading: Reading, learnt: Learnt | None = None) -> None:
        self.name, self.reading = name, reading
        self.proposer, self.layouts = Proposer.of(reading.options), Layouts(reading.options.times.time_format)
        self.way, self.is_proven, self.cause, self.layout = learnt or Learnt(layout=self.layouts.fixed(None))
        self.way = _copied(self.way)
        self.preamble: tuple[bytes, ...] = ()
        self.clock = Clock(reading.options.times.zone_of(name))
        self.must_explain = reading.options.explain and learnt is None

    @property
    def learnt(self) -> Learnt:
        return Learnt(self.way, self.is_proven, self.cause, self.layout)

    @property
    def needs_order(self) -> bool:
        """Whether what a line means depends on the lines before it, so that a file cannot be split."""
        return bool(self.way and self.way.format.needs_order) or self.clock.shifts

    def fork(self) -> "Parser":
        twin = copy.copy(self)
        twin.way, twin.clock = _copied(self.way), copy.copy(self.clock)
        return twin

    def learn(self, lines: Spans, complete: bool = False, further: Iterable[Spans] = ()) -> bool:
        """Look at lines without counting them, and further if need be. Return whether any is a hit."""
        if not self.is_proven and lines.size:
            self._recognise(lines)
        way = _copied(self.way)
        if not (way and self.is_proven and lines.size):
            return False
        if not self.layout:
            stamps = (_times(way.scan(some, _TIME_AND_TARGET)) for some in further)
            self.layout = self._find_layout(way.scan(lines, _TIME_AND_TARGET), complete, stamps)
        if self.must_explain and self.layout:
            self.must_explain = False
            notes.warning(self.explain(lines))
        return self.layout is not None

    def explain(self, lines: Spans) -> str:
        from seamline.pipelines.traffic.recognising.explaining import explanation

        return explanation(self.fork(), lines)

    def parse(self, lines: Spans, tally: Tally, rejected: list[Spans] | None = None) -> Hits:
        """Count the lines in the tally, and add the rejected ones to the list."""
        if not (self.is_proven and self.layout):
            self._learn_with_preamble(lines)
        hits, checks = self.candidates(lines)
        good = reduce(np.logical_and, checks.values())
        if not good.all():
            rows = np.flatnonzero(~good)
            rows = rows[self._have_content(lines.take(rows))]
            hits, is_read = self._with_strays(hits.take(good), np.flatnonzero(good), lines, rows)
            bad = rows[~is_read]
            tally.reject(len(bad), _rejects(lines, bad[:SHOWN], checks))
            skipped = lines.size - hits.size - len(bad)
            tally.counts.update(skipped=skipped, excluded=skipped)
            if rejected is not None:
                rejected.append(lines.take(bad))
        tally.lines += lines.size
        tally.counts["read"] += lines.size
        return admit(self.in_utc(hits), self.reading, tally)

    def candidates(self, lines: Spans) -> tuple[Hits, dict[str, Array]]:
        """Each line as the input's own format reads it, and the checks that it must pass."""
        if self.way and self.is_proven:
            scan, shape = (
                self.way.scan(lines, self.reading.fields),
                f"the line does not follow the {self.way.format.name} format",
            )
        else:
            scan = Scan({"time": lines.blank(), "path": lines.blank()}, np.zeros(lines.size, np.bool_))
            shape = self.cause or "no known format"
        firsts, lengths = runs(scan.fields["time"])  # a busy log repeats each stamp many times
        stamps = parse_stamps(
            firsts if self.layout else firsts.blank(), self.layout or compile_layout("%s"), whole=True
        )
        hits, checks = self._hits(scan, Stamps._make(column.repeat(lengths) for column in stamps))
        return hits, {shape: scan.matched, **(checks if self.is_proven else {})}

    def in_utc(self, hits: Hits) -> Hits:
        seconds, nanos, kinds = hits.seconds, hits.numbers["nanos"], hits.numbers.pop(STAMP_KINDS)
        if self.clock.zone is not None and hits.size:
            starts = np.flatnonzero(np.diff(seconds, prepend=seconds[0] - 1) | np.diff(kinds, prepend=0))
            settled = self.clock.settle(Stamps(seconds[starts], nanos[starts], kinds[starts]))
            hits.numbers["second"] = settled.repeat(np.diff(starts, append=hits.size))
        return hits

    def _hits(self, scan: Scan, stamps: Stamps) -> tuple[Hits, dict[str, Array]]:
        hits, checks = read_candidates(scan.fields, stamps, self.reading, scan.unit)
        hits.numbers[STAMP_KINDS] = stamps.kinds
        return hits, checks

    def _with_strays(self, hits: Hits, places: Ints, lines: Spans, rows: Ints) -> tuple[Hits, Array]:
        """The hits with those that other formats find in some rows, in line order, and which rows."""
        is_read, pieces, order = np.zeros(len(rows), np.bool_), [hits], [places]
        if self.way and self.is_proven and len(rows):
            layouts = self.layouts._replace(usual=self.layout)
            for strays in read_strays(
                pack(lines.take(rows)), self.way, self.proposer, layouts, self.reading.fields
            ):
                is_read[strays.rows] = True
                pieces.append(self._hits(strays.scan, strays.stamps)[0])
                order.append(rows[strays.rows])
        if is_read.any():
            hits = joined_hits(pieces).take(np.argsort(np.concatenate(order), kind="stable"))
        return hits, is_read

    def _have_content(self, lines: Spans) -> Array:
        """Which lines are more than blanks, comments and headings."""
        way = self.way
        inner = peel(pack(lines), way.wrapping).payload if way and way.wrapping else lines
        in_cells = bool(way and way.wrapping and isinstance(way.wrapping[0], Cell))
        have_content: Array = inner.ends > inner.starts
        are_doubtful = _MAY_OPEN_NOTHING[inner.data[inner.starts]] | (
            inner.ends - inner.starts < _LONGEST_MARK
        )
        for row in np.flatnonzero(
            have_content & (are_doubtful | bool(way and way.format.has_headings) | in_cells)
        ).tolist():
            text = inner.item(row)
            is_heading = (way and way.format.is_heading(text)) or (in_cells and names_cells(lines.item(row)))
            have_content[row] = not (_NOTHING.match(text) or is_heading)
        return have_content

    def _learn_with_preamble(self, lines: Spans) -> None:
        """A header or a directive may have come before the line that proves it."""
        if self.is_proven or not self.preamble:
            self.learn(lines)
        elif self.learn(concatenate([earlier := spans_of(self.preamble), lines])) and self.way:
            self.way.scan(earlier, _TIME_AND_TARGET)
        if not self.is_proven:
            rows = np.flatnonzero(~self._have_content(lines) & (lines.ends > lines.starts))
            self.preamble = (*self.preamble, *map(lines.item, rows[-_PREAMBLE_LINES:]))[-_PREAMBLE_LINES:]

    def _recognise(self, lines: Spans) -> None:
        wanted = self.reading.fields
        if self.reading.options.explain:
            wanted |= set(LOGGED) - {"forwarded"}
        if found := recognise(lines, self.reading.options, wanted, self.name):
            self.way, self.is_proven, self.cause = found

    def _find_layout(self, scan: Scan, complete: bool, further: Iterable[Spans]) -> Layout | None:
        assert self.way
        sample = _times(scan)
        return self.layouts.fixed(self.way.format) or (
            guess_layout(sample, self.name, complete, further) if sample.size else None
        )


def _copied(way: Way | None) -> Way | None:
    return way._replace(format=copy.copy(way.format)) if way and way.format.needs_order else way


def _times(scan: Scan) -> Spans:
    return scan.fields["time"].take(scan.matched)


def _rejects(lines: Spans, rows: Ints, checks: Mapping[str, Array]) -> Iterator[Reject]:
    causes, first_failed = list(checks), np.argmin([passed[rows] for passed in checks.values()], axis=0)
    for row, cause in zip(rows.tolist(), first_failed.tolist(), strict=True):
        yield Reject(row, causes[cause], lines.item(row))


def guess_layout(
    times: Spans, where: str, complete: bool = False, further: Iterable[Spans] = ()
) -> Layout | None:
    """Small fractional numbers would read as times in 1970, but are durations or a spreadsheet's days."""
    layout = field_layout(times, where, complete, further)
    if layout == compile_layout("%s"):
        stamps = parse_stamps(times, layout, whole=True)
        if stamps.nanos.any() and stamps.seconds.max() < _EARLIEST_EPOCH:
            example = excerpt(times.item(int(stamps.nanos.argmax())))
            raise SeamlineError(
                f"{where}: the time {example} looks like a duration or a spreadsheet's day number; "
                "save times as text, pick a column with --field time=NAME, or give --time-format %s"
            )
    return layout


class NotRecognised(SeamlineError):
    """An input has lines, and no reading of them is proven."""


def refuse_unless_empty(parser: Parser, lines: Spans) -> None:
    """Fail if lines that hold no hit are more than blanks, comments and headers."""
    tally = Tally(0)
    parser.fork().parse(lines, tally)
    if tally.rejects:
        line, cause, text = tally.rejects[0]
        hint = "give --time-format" if "time" in cause else "give --log-format, or --field for CSV and JSON"
        hint = "write one JSON object on each line" if _WHOLE_JSON.match(text) else hint
        hint = "keep the #Fields line above it" if not parser.way and _W3C_ROW.match(text) else hint
        raise NotRecognised(
            f"{parser.name}:{line + 1}: not recognised as an access log ({cause}); {hint}: {excerpt(text)}"
        )
