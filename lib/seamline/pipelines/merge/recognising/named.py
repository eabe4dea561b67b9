"""Proposals for lines whose fields have names: JSON, logfmt, and tables with a header."""

import re
from collections.abc import Iterator, Sequence
from enum import IntEnum, auto
from typing import NamedTuple

from seamline.fields import TIME_NAMES
from seamline.parse.head import values_of
from seamline.parse.layouts import Rivals
from seamline.parse.names import plain_name
from seamline.pipelines.merge.recognising.anchors import Anchor, CellAnchor, Joined, JsonKey, Pair
from seamline.pipelines.merge.recognising.asked import Asked
from seamline.pipelines.merge.recognising.readings import Fraction
from seamline.pipelines.merge.recognising.strays import is_bare

TIME_LIKE = re.compile(rb"\d:\d\d|\b[DIWEF]?\d{6}|\d\d[-.]\d\d[-.]\d\d")

_STANDARD_NAMES = ("@timestamp", "__REALTIME_TIMESTAMP")
_USUAL_NAMES = ("timestamp", "datetime", "ts", "time")
_KNOWN_NAMES = [plain_name(name) for name in TIME_NAMES.split()]
# The ranks of a date and a time under keys of their own, of a name that hints at a time, and of any other.
TWO_FIELDS, HINTED, UNNAMED = range(len(_KNOWN_NAMES), len(_KNOWN_NAMES) + 3)
_HINT = re.compile(r"time|date|stamp|epoch|(?:ed|^)at$|^when$")
_DATE = re.compile(r"\d{1,4}[-/.]\w{1,3}[-/.]\d{1,4}|20\d{6}")
_TIME = re.compile(r"\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?\s?(?:[AaPp][. ]*[Mm]\.?|Z|[+-][\d:]+)?")
_ZONE_NAMES = ("tz", "timezone", "zone", "utcoffset")
_UNITS = {
    1: "nanos?|nanosec(?:ond)?s?|nanoofsecond|nanossinceepoch|nsecs?|(?P<short>ns)",
    10**3: "micros?|microsec(?:ond)?s?|usecs?|(?P<short>us)",
    10**6: "millis?|millisec(?:ond)?s?|msecs?|(?P<short>ms)",
}
_IN_SECONDS = re.compile(r"(.*?)(sec(?:ond)?s?(?:sinceepoch)?)?")
_PAIR = re.compile(rb'(?:^|(?<=\s))([\w.@-]+)=(?:"((?:[^"\\]|\\.)*)"|(\S*))')
_MOST_KEYS = 200


class Standing(IntEnum):
    """How surely a place holds the record's own time, the surest first."""

    NAMED_COLUMN = auto()
    LINE_START = auto()
    NAMED_KEY = auto()
    HINTED_KEY = auto()
    ANY_KEY = auto()
    MID_LINE = auto()


class Field(NamedTuple):
    path: tuple[str, ...]
    anchor: CellAnchor | JsonKey | Pair
    value: str

    @property
    def name(self) -> str:
        return ".".join(self.path)


class Beside(NamedTuple):
    """A field whose name says that it may be the stamp's fraction."""

    fraction: Fraction
    is_doubtful: bool  # as `ms` may be a duration


class StampProposal(NamedTuple):
    anchor: Anchor
    table: Sequence[Rivals]
    standing: Standing
    name: str = ""  # of its field
    beside: Beside | None = None

    @property
    def rank(self) -> tuple[int, int]:
        """Fields of one rank have an equal claim."""
        depth = len(self.anchor.path) if isinstance(self.anchor, JsonKey) else 1
        return TWO_FIELDS if isinstance(self.anchor, Joined) else rank_of(self.name), depth


def rank_of(name: str) -> int:
    """Lower for a name that is likelier to hold the record's own time."""
    plain = plain_name(name)
    if name in _STANDARD_NAMES or plain in _USUAL_NAMES:
        return -(name in _STANDARD_NAMES)
    if plain in _KNOWN_NAMES:
        return _KNOWN_NAMES.index(plain)
    return HINTED if _HINT.search(plain) else UNNAMED


def pairs_of(line: bytes) -> list[Field]:
    found = _PAIR.findall(line)[:_MOST_KEYS]
    return [
        Field((key.decode(),), Pair(key), (one or other).decode(errors="replace"))
        for key, one, other in found
    ]


def from_json(line: bytes, asked: Asked) -> Iterator[StampProposal]:
    values = list(values_of(line.decode(errors="replace")).items())[:_MOST_KEYS]
    fields = [Field(path, JsonKey(path), str(value)) for path, value in values]
    if wanted := asked.time_field:
        exact = [field for field in fields if field.name == wanted]
        for field in exact or [field for field in fields if plain_name(field.name) == plain_name(wanted)]:
            beside = fraction_beside(field, fields)
            yield StampProposal(field.anchor, asked.named_table, Standing.NAMED_KEY, field.name, beside)
        yield from from_two_fields(fields, asked, Standing.NAMED_KEY)
        return
    for field in fields:
        if asked.time_format or TIME_LIKE.search(field.value.encode(errors="replace")):
            rank, beside = rank_of(field.name), fraction_beside(field, fields)
            if rank < TWO_FIELDS:
                table, standing = asked.named_table, Standing.NAMED_KEY
            elif min(rank, rank_of(field.path[-1])) <= HINTED or (beside and _unit_in(field.name)):
                table, standing = asked.table, Standing.HINTED_KEY
            else:
                table, standing = [rivals for rivals in asked.table if not is_bare(rivals)], Standing.ANY_KEY
            yield StampProposal(
                field.anchor, asked.table if asked.time_format else table, standing, field.name, beside
            )
    yield from from_two_fields(fields, asked, Standing.NAMED_KEY)


def from_two_fields(fields: Sequence[Field], asked: Asked, standing: Standing) -> Iterator[StampProposal]:
    """A date alone in one field, and a time alone in another."""
    by_rank = sorted(fields, key=lambda field: rank_of(field.name))
    date = next((field for field in by_rank if _DATE.fullmatch(field.value)), None)
    time = next((field for field in by_rank if _TIME.fullmatch(field.value)), None)
    if date and time and plain_name(asked.time_field or time.name) == plain_name(time.name):
        zones = [field.anchor for field in fields if plain_name(field.name) in _ZONE_NAMES]
        is_named = standing is Standing.NAMED_COLUMN or rank_of(time.name) < TWO_FIELDS
        anchor, beside = Joined((date.anchor, time.anchor, *zones[:1])), fraction_beside(time, fields)
        yield StampProposal(
            anchor, asked.table, standing if is_named else Standing.ANY_KEY, time.name, beside
        )


def fraction_beside(time: Field, fields: Sequence[Field]) -> Beside | None:
    stem = plain_name(time.path[-1]).removesuffix(_unit_in(time.name))
    for field in fields:
        if field is not time and field.path[:-1] == time.path[:-1] and field.value[:1].isdigit():
            name = re.sub(r"^(?:timestamp|time|ts)", "", plain_name(field.path[-1]).removeprefix(stem))
            for nanos, unit in _UNITS.items():
                if found := re.fullmatch(unit, name):
                    is_doubtful = bool(found["short"]) and not _unit_in(time.name)
                    return Beside(Fraction(field.anchor, nanos), is_doubtful)
    return None


def _unit_in(name: str) -> str:
    """The word for seconds that a name ends in, if any."""
    found = _IN_SECONDS.fullmatch(plain_name(name))
    return (found[2] or "") if found else ""
