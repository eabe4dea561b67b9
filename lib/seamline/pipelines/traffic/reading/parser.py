"""Turns runs of one input's lines into hits, and accounts for every line."""

import copy
import re
from collections.abc import Iterator, Mapping
from functools import reduce

import numpy as np

from seamline.errors import SeamlineError, UsageError, excerpt
from seamline.kernels.hashing import runs
from seamline.kernels.text import HASH, Array, Spans, lines_of, spans_of
from seamline.parse.layouts import AmbiguousDates, compile_layout
from seamline.parse.rivals import field_layout
from seamline.parse.stamps import Layout, Stamps, parse_stamps
from seamline.parse.zones import Clock
from seamline.pipelines.traffic.reading.hits import Hits, Reading, admit, read_candidates
from seamline.pipelines.traffic.recognising.formats import Format, PatternFormat, Scan
from seamline.pipelines.traffic.recognising.recognise import recognise
from seamline.pipelines.traffic.recognising.w3c import W3CFormat
from seamline.sources.files import Source
from seamline.sources.rejects import Reject, Tally
from seamline.sources.splits import Split

_HEAD_SIZES = (1 << 15, 1 << 20)
_PREAMBLE_LINES = 8
_EARLIEST_EPOCH = 10**8
_WHOLE_JSON = re.compile(rb"\s*(?:[\[{]\s*$|\[\s*{)")
_NOTHING = re.compile(rb'(?:\xef\xbb\xbf)?(?:[\s,;|"\x00\x1a]*$|\s*#)')


class Parser:
    """Feed it whole lines in order. It learns their format and stamps from the first that show them.

    It can be pickled, and the copy goes on where the original was.
    """

    def __init__(self, name: str, reading: Reading) -> None:
        self.name, self.reading = name, reading
        times = reading.options.times
        self.format: Format | None = None
        self.layout: Layout | None = _dated(times.time_format) if times.time_format else None
        self.preamble: tuple[bytes, ...] = ()
        self.clock = Clock(times.zone_of(name))

    @property
    def needs_order(self) -> bool:
        """Whether what a line means depends on the lines before it, so that a file cannot be split."""
        return isinstance(self.format, W3CFormat) or self.clock.shifts

    def fork(self) -> "Parser":
        twin = copy.copy(self)
        twin.format, twin.clock = copy.copy(self.format), copy.copy(self.clock)
        return twin

    def learn(self, lines: Spans, complete: bool = False) -> bool:
        """Look at lines without counting them. Return whether they include a hit."""
        self.format = self.format or recognise(lines, self.reading.options, self.name)
        if self.format is None or not lines.size:
            return False
        scan = _scan(copy.copy(self.format), lines, self.reading)
        self.layout = self.layout or self._find_layout(scan, complete)
        return bool((scan.matched & (self.fork().stamps(scan).kinds != 0)).any())

    def parse(self, lines: Spans, tally: Tally, rejected: list[bytes] | None = None) -> Hits:
        """Count the lines in the tally, and add the text of each rejected line to the list."""
        if self.format is None:
            self._recognise(lines)
        scan = _scan(self.format, lines, self.reading)
        self.layout = self.layout or self._find_layout(scan)
        hits, checks = read_candidates(scan.fields, self.stamps(scan), self.reading)
        shape = (
            f"the line does not follow the {self.format.name} format" if self.format else "no known format"
        )
        checks = {shape: scan.matched, **checks}
        good = reduce(np.logical_and, checks.values())
        if not good.all():
            bad = list(self._rejects(lines, good, checks))
            tally.reject(len(bad), bad)
            skipped = lines.size - int(np.count_nonzero(good)) - len(bad)
            tally.counts.update(skipped=skipped, excluded=skipped)
            if rejected is not None:
                rejected.extend(reject.text for reject in bad)
            hits = hits.take(good)
        tally.lines += lines.size
        tally.counts["read"] += lines.size
        return admit(hits, self.reading, tally)

    def stamps(self, scan: Scan) -> Stamps:
        """The stamps of the lines that matched, in UTC."""
        times = scan.fields["time"]
        if self.layout is None:
            none = np.zeros(times.size, np.int64)
            return Stamps(none, none, none.astype(np.uint8))
        firsts, places = runs(times)  # a busy log repeats each stamp many times
        stamps = parse_stamps(firsts, self.layout, whole=True)
        seconds = self.clock.settle(stamps)
        return Stamps(seconds.take(places), stamps.nanos.take(places), stamps.kinds.take(places))

    def _recognise(self, lines: Spans) -> None:
        """A directive may come before the line that shows the format."""
        self.format = recognise(lines, self.reading.options, self.name)
        if self.format is None:
            latest = map(lines.item, range(lines.size)[-_PREAMBLE_LINES:])
            self.preamble = (*self.preamble, *latest)[-_PREAMBLE_LINES:]
        elif isinstance(self.format, W3CFormat):
            _scan(self.format, spans_of(self.preamble), self.reading)

    def _find_layout(self, scan: Scan, complete: bool = False) -> Layout | None:
        steps = self.format.steps if isinstance(self.format, PatternFormat) else ()
        if stated := next((step.strftime for step in steps if step.field == "time"), ""):
            return _dated(stated)
        sample = scan.fields["time"].take(scan.matched)
        return guess_layout(sample, self.name, complete) if sample.size else None

    def _rejects(self, lines: Spans, good: Array, checks: Mapping[str, Array]) -> Iterator[Reject]:
        rows = np.flatnonzero(~good & (lines.ends > lines.starts))
        causes, first_failed = list(checks), np.argmin([passed[rows] for passed in checks.values()], axis=0)
        for row, cause in zip(rows.tolist(), first_failed.tolist(), strict=True):
            text = lines.item(row)
            if not (_NOTHING.match(text) or (self.format and self.format.is_heading(text))):
                yield Reject(row, causes[cause], text)


def _dated(strftime: str) -> Layout:
    layout = compile_layout(strftime)
    if not layout.has_year:
        raise UsageError(f"the time format {strftime!r} has no year, which a hit needs")
    return layout


def guess_layout(times: Spans, where: str, complete: bool = False) -> Layout | None:
    """Small fractional numbers would read as times in 1970, but are durations or a spreadsheet's days."""
    layout = field_layout(times, where, complete)
    if layout == compile_layout("%s"):
        stamps = parse_stamps(times, layout, whole=True)
        if stamps.nanos.any() and stamps.seconds.max() < _EARLIEST_EPOCH:
            example = excerpt(times.item(int(stamps.nanos.argmax())))
            raise SeamlineError(
                f"{where}: the time {example} looks like a duration or a spreadsheet's day number; "
                "save times as text, pick a column with --field time=NAME, or give --time-format %s"
            )
    return layout


def open_parser(source: Source, reading: Reading) -> Parser:
    """A parser that has learnt from the start of a file, and so can begin anywhere in it."""
    for size in _HEAD_SIZES:
        parser = Parser(source.name, reading)
        head, complete = source.head(size)
        lines = lines_of(head)
        try:
            if parser.learn(lines, complete):
                return parser
        except AmbiguousDates as ambiguity:
            return _settle_dates(parser, source, ambiguity)
        if complete:
            break
    refuse_unless_empty(parser, lines)
    return parser


def refuse_unless_empty(parser: Parser, lines: Spans) -> None:
    """Fail if lines that hold no hit are more than blanks, comments and headers."""
    tally = Tally(0)
    parser.fork().parse(lines, tally)
    if tally.rejects:
        line, cause, text = tally.rejects[0]
        hint = "give --time-format" if "time" in cause else "give --log-format, or --field for CSV and JSON"
        hint = "write one JSON object on each line" if _WHOLE_JSON.match(text) else hint
        raise SeamlineError(
            f"{parser.name}:{line + 1}: not recognised as an access log ({cause}); {hint}: {excerpt(text)}"
        )


def _settle_dates(parser: Parser, source: Source, ambiguity: AmbiguousDates) -> Parser:
    """Read on until a date tells day from month."""
    for chunk in Split(0, source).chunks():
        try:
            parser.learn(chunk.lines())
        except AmbiguousDates:
            continue
        if parser.layout:
            return parser
    raise ambiguity


def _scan(log_format: Format | None, lines: Spans, reading: Reading) -> Scan:
    """Scan lines. Comments never match, and there is always a time and a request or path."""
    if log_format is None or not lines.size:
        fields, matched = Scan({}, np.zeros(lines.size, np.bool_))
    else:
        fields, matched = log_format.scan(lines, reading.fields)
    matched &= lines.data.take(lines.starts) != HASH
    return Scan({"time": lines.blank(), "path": lines.blank()} | fields, matched)
