"""Lines that a file's own readings leave unstamped, but that begin with a stamp of some other layout.

The first pass only looks out for them. A file that has any is read again with a reading for each kind, so the
result does not depend on where in the file they are.
"""

import functools
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import NamedTuple

import numpy as np

from seamline.errors import excerpt
from seamline.kernels.compiled import kernel
from seamline.kernels.machine import byte
from seamline.kernels.text import (
    OPEN_BRACE,
    QUOTE,
    SPACE,
    TAB,
    Bytes,
    Ints,
    Spans,
    find,
    ints,
    is_digit,
    peek,
)
from seamline.parse.envelopes.lead import read_lead
from seamline.parse.layouts import (
    ANY_TIME,
    DATED,
    SPELLINGS,
    AmbiguousDates,
    Rivals,
    layouts_of,
    rivals_among,
    spelled,
)
from seamline.parse.stamp_parts import DAY
from seamline.parse.stamps import Layout, parse_stamps
from seamline.pipelines.merge.recognising.anchors import (
    Anchor,
    CellAnchor,
    Joined,
    JsonKey,
    PrefixAnchor,
    home_of,
    is_field,
)
from seamline.pipelines.merge.recognising.prefixes import (
    ANY_OPENER,
    GLOG_LETTER,
    KEY,
    LEVEL,
    OPENER,
    WORDS,
    after_label,
)
from seamline.pipelines.merge.recognising.readings import StampReading, are_near

_EPOCH = ("%#s",)
_WITH_SECONDS = ANY_TIME.replace("%#S", ":%S")
_FIRST_DIGIT = 28  # bytes into a line at most, after a weekday and a month, or a level
_EARLIER, _LATER = DAY, 31 * DAY  # how far from the file's own stamps a doubtful one may be


class Stray(NamedTuple):
    anchor: Anchor
    rivals: tuple[Layout, ...]
    is_doubtful: bool  # a message could hold the like, so it counts only near the file's own times


class Sighting(NamedTuple):
    """What one rival of one stray read."""

    stray: int
    layout: Layout
    lines: int
    span: tuple[int, int]
    example: bytes


def is_bare(rivals: Rivals) -> bool:
    """Whether its stamps are mere digits, which could be any number."""
    return "{}" not in rivals[0] and "%_" not in rivals[0] and "/" not in rivals[0]


def _strays(anchor: Anchor, table: Iterable[Rivals], is_doubtful: bool = False) -> Iterator[Stray]:
    for rivals in table:
        has_year = layouts_of(rivals)[0].has_year
        if has_year or not is_doubtful:
            layouts = layouts_of(rivals, ANY_TIME if has_year else _WITH_SECONDS)
            yield Stray(anchor, tuple(layouts), is_doubtful or is_bare(rivals))


def _is_keyed(anchor: Anchor) -> bool:
    return isinstance(anchor, CellAnchor | JsonKey | Joined) or (
        isinstance(anchor, PrefixAnchor) and anchor.way == KEY
    )


@functools.lru_cache(256)
def strays_beside(own: Anchor) -> list[Stray]:
    """A field may change its layout. Outside tables, any other log's lines may also turn up."""
    strays = list(_strays(own, [*DATED, _EPOCH])) if _is_keyed(own) else []
    if isinstance(home_of(own), CellAnchor):
        return strays
    strays += _strays(PrefixAnchor(ANY_OPENER), rivals_among(SPELLINGS))
    strays += _strays(PrefixAnchor(GLOG_LETTER), [(one.pattern,) for one in SPELLINGS if one.name == "glog"])
    if isinstance(own, PrefixAnchor) and own.count and not _is_keyed(own):
        strays += _strays(own, DATED, is_doubtful=True)
    strays += _strays(PrefixAnchor(LEVEL), DATED, is_doubtful=True)
    for words in (1, 2, 3):  # an access log's client, its user, and a container's name
        strays += _strays(PrefixAnchor(WORDS, count=words), [('%d/%b/%Y:{}] "',)], is_doubtful=True)
    keys: list[Anchor] = [
        PrefixAnchor(OPENER, key) for key in (b'time="', b"time=", b'timestamp="', b"ts=", b"t=")
    ]
    keys += [JsonKey((key,)) for key in ("@timestamp", "timestamp", "time", "ts", "t")]
    keys += [JsonKey((key,)) for key in ("time_local", "time_iso8601", "msec", "asctime", "start_time")]
    table = [*DATED[:2], _EPOCH]  # ISO's and the Common Log Format's
    return strays + [stray for key in keys for stray in _strays(key, table, is_doubtful=True)]


def suspects(lines: Spans, kinds: Bytes, own: Anchor) -> Ints:
    """The unstamped rows that are worth a closer look. That leaves out nearly all of a stack trace."""
    if kinds.all():
        return ints(0)
    rows = ints(lines.size)
    return rows[: _find_suspects(*lines, kinds, len(lines.data) if _is_keyed(own) else _FIRST_DIGIT, rows)]


@kernel
def _find_suspects(data: Bytes, starts: Ints, ends: Ints, kinds: Bytes, reach: int, rows: Ints) -> int:
    """Such a line is not indented, and has a digit within reach, or quotes as JSON and access logs do."""
    count = 0
    for row in range(len(starts)):
        end = ends[row]
        if kinds[row] or peek(data, starts[row], end) in (TAB, SPACE):
            continue
        at = after_label(data, read_lead(data, starts[row], end)[0], end)
        stop = min(at + reach, end)
        while at < stop and not is_digit(byte(data, at)):
            at += 1
        rows[count] = row
        count += at < stop or find(data, starts[row], end, QUOTE, QUOTE) < end
    return count


def look_out(lines: Spans, own: Anchor) -> Iterator[tuple[Ints, Sighting]]:
    """Each line is claimed by the first stray that reads it. Also yield the rows that each rival read."""
    is_open = np.ones(lines.size, np.bool_)
    for anchor, strays in groupby(enumerate(strays_beside(own)), lambda pair: pair[1].anchor):
        is_json = isinstance(anchor, JsonKey)
        rows = np.flatnonzero(is_open & (lines.data[lines.starts] == OPEN_BRACE) if is_json else is_open)
        if not len(rows):
            continue
        places = anchor.locate(lines.take(rows))
        for number, stray in strays:
            left = (places.starts < places.ends) & is_open[rows]
            if not left.any():
                break
            rows, places = rows[left], places.take(left)
            for layout in stray.rivals:
                stamps = parse_stamps(places, layout, is_field(anchor))
                if len(read := np.flatnonzero(stamps.kinds)):
                    span = int(stamps.seconds[read].min()), int(stamps.seconds[read].max())
                    is_open[rows[read]] = False
                    yield rows[read], Sighting(number, layout, len(read), span, places.item(read[0])[:40])


def summed(sightings: Iterable[Sighting]) -> list[Sighting]:
    sums: dict[tuple[int, Layout], Sighting] = {}
    for seen in sightings:
        before = sums.setdefault((seen.stray, seen.layout), seen._replace(lines=0))
        span = min(before.span[0], seen.span[0]), max(before.span[1], seen.span[1])
        sums[seen.stray, seen.layout] = before._replace(lines=before.lines + seen.lines, span=span)
    return list(sums.values())


def readings_for(
    sightings: Iterable[Sighting], own: Anchor, span: tuple[int, int], name: str
) -> list[StampReading]:
    """`span` is that of the file's own stamps, in seconds."""
    by_stray: defaultdict[int, list[Sighting]] = defaultdict(list)
    for seen in summed(sightings):
        by_stray[seen.stray].append(seen)
    readings, window = [], (span[0] - _EARLIER, span[1] + _LATER)
    for number, rivals in sorted(by_stray.items()):
        anchor, layouts, is_doubtful = strays_beside(own)[number]
        if is_doubtful:
            rivals = [seen for seen in rivals if seen.span[0] <= window[1] and seen.span[1] >= window[0]]
        if rivals:
            layout = _proven(sorted(rivals, key=lambda seen: layouts.index(seen.layout)), span, name)
            readings.append(StampReading(anchor, layout, window=window if is_doubtful else None))
    return readings


def _proven(rivals: list[Sighting], span: tuple[int, int], name: str) -> Layout:
    """The order of day and month that reads all the lines, and puts them among the file's others."""
    most = max(seen.lines for seen in rivals)
    rivals = [seen for seen in rivals if seen.lines == most]
    rivals = [seen for seen in rivals if are_near(seen.span, span, seen.layout.has_year)] or rivals
    if len({seen.span for seen in rivals}) > 1:
        choices = " or ".join(f"'{spelled(seen.layout, seen.example)}'" for seen in rivals)
        raise AmbiguousDates(
            f"{name}: day and month cannot be told apart in {excerpt(rivals[0].example, 40)}: the dates are "
            f"ambiguous; give --time-format {choices}"
        )
    return rivals[0].layout
