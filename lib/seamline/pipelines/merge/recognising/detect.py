"""Finds how a file is stamped, from its own lines alone."""

import re
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from seamline.errors import SeamlineError
from seamline.kernels.text import Ints, Spans, lines_of
from seamline.parse.rivals import fittest, tell_apart
from seamline.parse.stamp_parts import DAY, ZONED, ZONELESS
from seamline.parse.stamps import KIND, Layout, parse_stamps
from seamline.pipelines.merge.recognising.anchors import LEVELS, Anchor, JsonKey, Prefix, Style, is_field
from seamline.pipelines.merge.recognising.proposals import (
    ANY_EPOCH,
    LINE_START,
    MID_LINE,
    NAMED_KEY,
    RECENT_EPOCH,
    Proposal,
    Rivals,
    layouts_of,
    propose,
)
from seamline.sources.files import Source
from seamline.sources.splits import MAX_LINE, Split

_SAMPLES = (8 << 10, 256 << 10, 4 << 20, 16 << 20, MAX_LINE)
_MOST_SAMPLE_LINES = 1 << 20
_OPENING_BONUS, _FAR_PENALTY = 4, 25
_YEAR_1973 = 10**8  # a smaller number in a field named `time` is a duration
_SPARK = re.compile(rb"(?i)(?:1[3-9]|[2-6]\d)/\d\d/\d\d \S+ +(?:%s)" % "|".join(LEVELS).encode())


class _Candidate(NamedTuple):
    anchor: Anchor
    rivals: Rivals
    weight: int
    rows: Ints  # of the sample, that it finds stamped
    first: int  # the seconds of the first


def detect(source: Source, time_format: str | None, time_field: str | None) -> Style | None:
    """The style that explains a sample best. The sample grows while the evidence is thin."""
    for size in _SAMPLES:
        sample, complete = source.head(size)
        lines = lines_of(sample, lone_return=False)
        best = _best_reading(lines, time_format, time_field)
        convincing = best and (size > _SAMPLES[0] or best.rows[0] == 0 or best.weight >= LINE_START)
        if complete or (convincing and sample.endswith((b"\n", b"\r"))) or lines.size > _MOST_SAMPLE_LINES:
            break
    if b"\r" in sample.strip() and b"\n" not in sample.strip():
        parted = _best_reading(lines_of(sample), time_format, time_field)
        if parted and len(parted.rows) > bool(best):
            raise SeamlineError(f"{source.name}: the lines end in CR alone; convert them with tr '\\r' '\\n'")
    return best and _style(source, lines, best, time_format or time_field)


def count_stamped(lines: Spans) -> int:
    """How many of some lines are a log of their own, in any style."""
    best = _best_reading(lines, None, None)
    return len(best.rows) if best and best.weight > MID_LINE else 0


def _style(source: Source, lines: Spans, best: _Candidate, given: str | None) -> Style:
    spans = best.anchor.locate(lines).take(best.rows)
    layouts = layouts_of(best.rivals) if is_field(best.anchor) else _narrowed(spans, best.rivals)
    style = Style(best.anchor, _tell_apart(source, best.anchor, layouts, spans))
    if isinstance(best.anchor, JsonKey) and style.layout.has_year and not given:
        rest = lines.take(np.flatnonzero(style.stamps(lines).kinds == 0))
        other = _best_reading(rest, None, None)
        if other and isinstance(other.anchor, JsonKey) and other.weight == NAMED_KEY:
            otherwise = _style(source, rest, other, given)
            return replace(style, otherwise=otherwise if otherwise.layout.has_year else None)
    return style


def _best_reading(lines: Spans, time_format: str | None, time_field: str | None) -> _Candidate | None:
    readings: list[_Candidate] = []
    tried = set()
    best = None
    for proposals in propose(lines, time_format, time_field):
        under_a_stamp = bool(readings)
        for proposal in proposals:
            anchor, table, weight = proposal
            in_a_trace = (
                under_a_stamp and weight == MID_LINE and isinstance(anchor, Prefix) and anchor.indented
            )
            if not in_a_trace and (anchor, *table) not in tried:
                tried.add((anchor, *table))
                readings += _read(lines, proposal, bool(time_format or time_field))
        if readings:
            opening = min(readings, key=lambda reading: (reading.rows[0], -reading.weight))
            best = max(readings, key=lambda reading: _score(reading, opening))
            if len(best.rows) == lines.size or _score(best, opening) >= LINE_START * lines.size:
                break
    return best


def _score(reading: _Candidate, opening: _Candidate) -> float:
    """Dates that begin below the first one are likely in its message, the more so if they are far from it."""
    score = len(reading.rows) * reading.weight
    if reading.rows[0] == opening.rows[0]:
        return score * _OPENING_BONUS
    far = reading.weight < LINE_START <= opening.weight and abs(reading.first - opening.first) > DAY
    return score / _FAR_PENALTY if far else score


def _read(lines: Spans, proposal: Proposal, given: bool) -> list[_Candidate]:
    anchor, table, weight = proposal
    spans, readings = anchor.locate(lines), []
    for rivals in dict.fromkeys(table):
        read = [parse_stamps(spans, layout, is_field(anchor)) for layout in layouts_of(rivals)]
        if rivals == ANY_EPOCH and not given:
            rows = np.flatnonzero(read[0].seconds >= _YEAR_1973)
        else:
            rows = np.flatnonzero(sum(stamps.kinds for stamps in read))
        if len(rows) and (given or weight > MID_LINE or _is_a_habit(anchor, rivals, rows, lines.size)):
            # A named field with recent epochs may hold older ones too.
            widened = ANY_EPOCH if rivals == RECENT_EPOCH and ANY_EPOCH in table else rivals
            first = max(int(stamps.seconds[rows[0]]) for stamps in read)
            readings.append(_Candidate(anchor, widened, weight, rows, first))
            if len(rows) == lines.size:
                break
    return readings


def _is_a_habit(anchor: Anchor, rivals: Rivals, rows: Ints, lines: int) -> bool:
    """Whether dates in the middle of lines are stamps, and no accident of some other kind of text."""
    if rivals == RECENT_EPOCH:
        return len(rows) > 1 and 2 * len(rows) >= lines
    if isinstance(anchor, Prefix) and anchor.indented:
        return bool(rows[0] == 0 or 2 * len(rows) > lines)
    return bool(rows[0] == 0 or len(rows) > 1 or 2 * len(rows) >= lines)


def _narrowed(spans: Spans, rivals: Rivals) -> list[Layout]:
    """Keep the optional parts that most stamps have, since a message too can begin with `PM` or `-10`."""

    def share(time: str, least: int = ZONELESS) -> float:
        kinds = (parse_stamps(spans, layout, whole=False).kinds & KIND for layout in layouts_of(rivals, time))
        return max(int(np.count_nonzero(kind >= least)) for kind in kinds) / spans.size

    time = "%H:%M:%S%.f" if share("%H:%M:%S%.f%#p%~z") > 0.5 else "%H:%M%#S%.f"
    time += "%#p" if share(time + "%p%~z") > 0.5 else ""
    spaced = share(time + "%~z", ZONED) > max(share(time + "%#z", ZONED), 0.5)
    return layouts_of(rivals, time + ("%~z" if spaced else "%#z"))


def _tell_apart(source: Source, anchor: Anchor, layouts: list[Layout], sample: Spans) -> Layout:
    """A year comes first only in Spark's own logs, unless the dates themselves say so."""
    whole = is_field(anchor)
    if len(layouts) > 1 and _SPARK.match(sample.item(0)):
        fitting = fittest({layout: parse_stamps(sample, layout, whole) for layout in layouts})
        layouts = [layout for layout in fitting if layout.pattern.startswith("%y")] or layouts
    further = (anchor.locate(chunk.lines(lone_return=False)) for chunk in Split(0, source).chunks())
    return tell_apart(layouts, sample, further, source.name, whole=whole, complete=True)
