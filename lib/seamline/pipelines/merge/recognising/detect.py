"""Finds how a file is stamped, from its own lines alone."""

import re

import numpy as np

from seamline.errors import SeamlineError
from seamline.kernels.text import Spans, lines_of, spans_of
from seamline.parse.envelopes import kinds as envelopes
from seamline.parse.envelopes.peeling import peel, wrapping_of
from seamline.parse.head import values_of
from seamline.parse.layouts import DATED, Rivals, compile_layout, layouts_of
from seamline.parse.rivals import fittest, tell_apart
from seamline.parse.stamp_parts import BILLION, KIND, ZONED, ZONELESS
from seamline.parse.stamps import Layout, parse_stamps
from seamline.pipelines.merge.recognising.anchors import Anchor, JsonKey, SlowHeader, is_field
from seamline.pipelines.merge.recognising.asked import CRI, DOCKER, KEPT, SLOW_LOG, Asked
from seamline.pipelines.merge.recognising.containers import STAMPED, TRACE, Container
from seamline.pipelines.merge.recognising.named import Standing
from seamline.pipelines.merge.recognising.proofs import Candidate, prove
from seamline.pipelines.merge.recognising.proposals import ANY_LEVEL
from seamline.pipelines.merge.recognising.readings import Fraction, StampReading
from seamline.pipelines.merge.recognising.style import Style
from seamline.sources.files import Source
from seamline.sources.splits import MAX_LINE, Split

KEPT_COLUMNS = ("time", "source", "line", "record", "sequence")
FIRST_SAMPLE = 8 << 10

_SAMPLES = (FIRST_SAMPLE, 256 << 10, 4 << 20, 16 << 20, MAX_LINE)
_MOST_SAMPLE_LINES, _TELLTALE_BYTES = 1 << 20, 512
_BLOCKS_COMPARED = 8
_SPARK = re.compile(rb"(?i)(?:1[3-9]|[2-6]\d)/\d\d/\d\d \S+ +(?:%s)" % ANY_LEVEL)
_DATELESS = re.compile(rb"(?m)^(?:(?:<\d+>)?\[ *\d{1,8}\.\d+\]| *\d{1,8}\.\d{6,9}s\b|\[?\d\d:\d\d:\d\d)")
_SLOW_HEADER = re.compile(rb"(?m)^# User@Host: .*\n(?:#.*\n)*?# +Query_time: ")
_SEVERAL_ON_A_LINE = {
    re.compile(rb'\s*\[ *\{ *".*?\} *, *\{ *"'): "a JSON array of records; part it with jq -c '.[]'",
    re.compile(rb'\s*\{ *".*?\} *\{ *"[^",}]'): "several JSON objects; part them with jq -c .",
    re.compile(
        rb"\s*<(?:\?xml|\w+>).*?</(Event|record)><\1\b"
    ): "several XML records; give each its own line",
}
_FIELD_LINE = re.compile(rb'\s*"?([A-Za-z_@][\w .-]{0,40}?)"? ?[:=]')
_DATED_START = re.compile(rb"(?m)^\[?\d{4}-")
_FROM_CONTAINER = re.compile(rb" std(?:out|err) [FP]\b|\"stream\" ?:|:\d\d\.\d{9}[Z+-]")
_RUNTIMES = {envelopes.CRI: CRI, envelopes.DOCKER_JSON: DOCKER, envelopes.DOCKER_STAMP: DOCKER}
_AROUND_CONTAINERS = (envelopes.NULS, envelopes.COMPOSE, envelopes.KUBECTL, *_RUNTIMES)


def detect(source: Source, asked: Asked, head: tuple[bytes, bool]) -> Style | None:
    """The style that a sample proves. That is the file's `head`, and grows while the evidence is thin."""
    for size in _SAMPLES:
        sample, complete = head if size == FIRST_SAMPLE else source.head(size)
        lines = lines_of(sample, lone_return=False)
        if whole := _known_kind(sample, lines, asked):
            return whole
        proven = [] if asked.input_format in (KEPT, SLOW_LOG) else prove(lines, asked, source.name)
        is_plain = any(one.rows[0] == 0 or one.standing <= Standing.LINE_START for one in proven)
        convincing = proven and (size > FIRST_SAMPLE or is_plain)
        if complete or (convincing and sample.endswith((b"\n", b"\r"))) or lines.size > _MOST_SAMPLE_LINES:
            break
    if b"\r" in sample.strip() and b"\n" not in sample.strip():
        parted = prove(lines_of(sample), asked, source.name)
        if parted and len(parted[0].rows) > bool(proven):
            raise SeamlineError(f"{source.name}: the lines end in CR alone; convert them with tr '\\r' '\\n'")
    if not proven or (not asked.is_exact and _is_dateless(sample, proven[0])):
        return None
    if not asked.input_format:
        _require_whole_records(source.name, sample, lines, proven[0])
    container = _container(sample, lines, asked)
    if asked.input_format in (CRI, DOCKER) and not container:
        return None
    return Style(tuple(_reading(source, lines, one) for one in proven), container=container)


def _known_kind(sample: bytes, lines: Spans, asked: Asked) -> Style | None:
    """The files whose stamps are in no doubt: our own output, and MySQL's slow log."""
    if sample.startswith(b"{") and asked.may_be(KEPT):
        keys = values_of(lines.item(0).decode(errors="replace"))
        if all((column,) in keys for column in KEPT_COLUMNS):
            return Style((StampReading(JsonKey(("time",)), layouts_of(DATED[0])[0]),), is_kept=True)
    header = b"# User@Host: " in sample and asked.may_be(SLOW_LOG) and _SLOW_HEADER.search(sample)
    if header and (asked.input_format or not _DATED_START.search(sample, 0, header.start())):
        by_time = StampReading(SlowHeader(by_set=False), compile_layout("%FT%T%z"))
        style = Style((by_time, StampReading(SlowHeader(by_set=True), compile_layout("%s"))))
        return style if style.stamps(lines).kinds.any() else None
    return None


def _require_whole_records(name: str, sample: bytes, lines: Spans, own: Candidate) -> None:
    """A record is taken to begin with its stamped line, and to have that line to itself."""
    way_out = "(--input-format text reads it as it is)"
    for pattern, cause in _SEVERAL_ON_A_LINE.items():
        if pattern.match(sample):
            raise SeamlineError(f"{name}:1: the line holds {cause} {way_out}")
    rows = [int(row) for row in own.rows[:_BLOCKS_COMPARED]]
    if len(rows) < 2 or rows[0] == 0 or (np.diff(rows) == 1).any():
        return
    stamped, above = ({_field_name(lines.item(row - step)) for row in rows} for step in (0, 1))
    if len(stamped) == len(above) == 1 and None not in stamped | above and _holds_one_field(lines, own):
        raise SeamlineError(
            f"{name}:{rows[0] + 1}: each record has its fields on lines of their own, and begins above its "
            f"time; export one record to a line {way_out}"
        )


def _field_name(line: bytes) -> bytes | None:
    return found[1] if (found := _FIELD_LINE.match(line)) else None


def _holds_one_field(lines: Spans, own: Candidate) -> bool:
    """Whether the first stamped line ends with its stamp, and so has no message."""
    stamp = own.proposal.anchor.locate(lines).take(own.rows[:1]).item(0).strip(b'", \r\n')
    return any(parse_stamps(spans_of([stamp]), layout, True).kinds[0] for layout in layouts_of(own.rivals))


def _is_dateless(sample: bytes, own: Candidate) -> bool:
    """Whether lines begin with a time of day or with seconds since the boot, and only a few have a date."""
    return own.standing is Standing.MID_LINE and len(_DATELESS.findall(sample)) > 2 * len(own.rows)


def _container(sample: bytes, lines: Spans, asked: Asked) -> Container | None:
    telltale = sample[: sample.find(b"\n", _TELLTALE_BYTES) + 1 or None]
    if not _FROM_CONTAINER.search(telltale):
        return None
    wrapping = wrapping_of(lines, _AROUND_CONTAINERS)
    runtime = next((envelope for envelope in wrapping if envelope in _RUNTIMES), None)
    if runtime is None or not asked.may_be(_RUNTIMES[runtime]):
        return None
    wrapping = wrapping[: wrapping.index(runtime) + 1]
    messages = peel(lines, wrapping).payload
    inner = [
        StampReading(one.proposal.anchor, layout)
        for one in prove(messages, Asked(input_format="text"), "")
        if one.standing is Standing.LINE_START or 2 * len(one.rows) > lines.size
        for layout in layouts_of(one.rivals)
    ]
    container = Container(wrapping, tuple(inner))
    if runtime == envelopes.DOCKER_STAMP and not asked.input_format:  # a program may stamp like Docker itself
        return container if np.isin(container.shapes(messages), (STAMPED, TRACE)).any() else None
    return container


def _reading(source: Source, lines: Spans, proven: Candidate) -> StampReading:
    anchor = proven.proposal.anchor
    spans = anchor.locate(lines).take(proven.rows)
    layouts = layouts_of(proven.rivals) if is_field(anchor) else _narrowed(spans, proven.rivals)
    return StampReading(anchor, _tell_apart(source, anchor, layouts, spans), _fraction(lines, proven))


def _fraction(lines: Spans, proven: Candidate) -> Fraction | None:
    """It must be under a second, and the stamp have none. A doubtful one must rise within each second."""
    if proven.proposal.beside is None or proven.stamps.nanos.any():
        return None
    fraction, is_doubtful = proven.proposal.beside
    nanos = fraction.of(lines.take(proven.rows))
    steps = np.diff(nanos)[np.diff(proven.stamps.seconds[proven.rows]) == 0]
    return None if nanos.max() >= BILLION or (is_doubtful and (steps < 0).any()) else fraction


def _narrowed(spans: Spans, rivals: Rivals) -> list[Layout]:
    """Keep the optional parts that most stamps have, since a message too can begin with `PM` or `-10`."""

    def share(time: str, least: int = ZONELESS) -> float:
        kinds = (parse_stamps(spans, layout, whole=False).kinds & KIND for layout in layouts_of(rivals, time))
        return max(int(np.count_nonzero(kind >= least)) for kind in kinds) / spans.size

    time = "%~p%H:%M:%S%.f" if share("%~p%H:%M:%S%.f%#p%~z") > 0.5 else "%~p%H:%M%#S%.f"
    time += "%#p" if share(time + "%p%~z") > 0.5 else ""
    zoned = share(time + "%~z", ZONED)
    spaced = zoned > 0.5 and zoned > share(time + "%#z", ZONED)
    return layouts_of(rivals, time + ("%~z" if spaced else "%#z"))


def _tell_apart(source: Source, anchor: Anchor, layouts: list[Layout], sample: Spans) -> Layout:
    """A year comes first only in Spark's own logs, unless the dates themselves say so."""
    whole = is_field(anchor)
    if len(layouts) > 1 and _SPARK.match(sample.item(0)):
        fitting = fittest({layout: parse_stamps(sample, layout, whole) for layout in layouts})
        layouts = [layout for layout in fitting if layout.pattern.startswith("%y")] or layouts
    further = (anchor.locate(chunk.lines(lone_return=False)) for chunk in Split(0, source).chunks())
    return tell_apart(layouts, sample, further, source.name, whole=whole, complete=True)
