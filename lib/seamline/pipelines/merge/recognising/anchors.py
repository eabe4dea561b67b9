"""Where in a line its stamp is. A date anywhere else is part of the message."""

from dataclasses import dataclass

import numpy as np

from seamline.kernels.text import (
    RETURN,
    Array,
    Spans,
    interleave,
    ints,
    pack,
    padded,
    repeated,
)
from seamline.parse.cells import split_cells
from seamline.parse.json_values import KeyPath, json_values
from seamline.pipelines.merge.recognising.prefixes import (
    ANY_OPENER,
    GLOG_LETTER,
    KEY,
    LEVEL,
    MARK,
    OPENER,
    WORDS,
    find_values,
    skip_prefixes,
)

_SPARSE = 8  # lines that are this much smaller than their buffer are copied out before it is copied


@dataclass(frozen=True)
class PrefixAnchor:
    """The stamp follows an opener such as `[`, a level, `count` words, the `count`th mark, or a key."""

    way: int = OPENER
    text: bytes = b""
    count: int = 0
    levelled: bool = False  # the line begins with a level
    indented: bool = False

    def locate(self, lines: Spans) -> Spans:
        starts = ints(lines.size)
        rule = (self.way, len(self.text), self.count, int(self.levelled), int(self.indented))
        skip_prefixes(lines.data, lines.starts, lines.ends, padded(self.text), rule, starts)
        return Spans(lines.data, starts, lines.ends)

    def __str__(self) -> str:
        text = repr(self.text.decode(errors="replace"))
        return {
            OPENER: f"after a leading {text}" if self.text else "at the start of the line",
            ANY_OPENER: "at the start of the line",
            GLOG_LETTER: "after the level's letter",
            LEVEL: "after the level",
            WORDS: f"after word {self.count}",
            MARK: f"after {text} number {self.count}",
            KEY: f"after {text}",
        }[self.way]


@dataclass(frozen=True)
class CellAnchor:
    """The stamp is a cell, or with `runs_on` begins in one, as when date and time have a column each."""

    delimiter: int
    column: int
    runs_on: bool = False

    def locate(self, lines: Spans) -> Spans:
        ends = lines.ends - ((lines.data[lines.ends - 1] == RETURN) & (lines.ends > lines.starts))
        (cells,), _ = split_cells(Spans(lines.data, lines.starts, ends), self.delimiter, [self.column])
        return Spans(lines.data, cells.starts, ends) if self.runs_on else cells

    def __str__(self) -> str:
        return f"in column {self.column + 1}"


@dataclass(frozen=True)
class JsonKey:
    path: KeyPath

    def locate(self, lines: Spans) -> Spans:
        is_sparse = int((lines.ends - lines.starts).sum()) * _SPARSE < len(lines.data)
        return json_values(pack(lines) if is_sparse else lines, [self.path])[0][0]

    def __str__(self) -> str:
        return f"in the JSON field {'.'.join(self.path)!r}"


@dataclass(frozen=True)
class Pair:
    """The value of a logfmt key, up to its closing quote or the next space."""

    key: bytes

    def locate(self, lines: Spans) -> Spans:
        values = Spans(lines.data, ints(lines.size), ints(lines.size))
        find_values(*lines, padded(self.key + b"="), len(self.key) + 1, values.starts, values.ends)
        return values

    def __str__(self) -> str:
        return f"in the key {self.key.decode(errors='replace')!r}"


@dataclass(frozen=True)
class Joined:
    """The date, the time and perhaps the zone each have a field of their own."""

    parts: tuple[CellAnchor | JsonKey | Pair, ...]

    def locate(self, lines: Spans) -> Spans:
        space = repeated(b" ", lines.size)
        return interleave([text for part in self.parts for text in (pack(part.locate(lines)), space)])

    def __str__(self) -> str:
        return " and ".join(map(str, self.parts))


@dataclass(frozen=True)
class SlowHeader:
    """The first line of a header in MySQL's slow log, stamped by its own text or by the `SET` below it."""

    by_set: bool

    def locate(self, lines: Spans) -> Spans:
        is_time = begins_with(lines, b"# Time: ")
        if not self.by_set:
            return lines._replace(starts=np.where(is_time, lines.starts + len(b"# Time: "), lines.ends))
        follows_time = np.concatenate([[False], is_time])[:-1]
        headers = np.flatnonzero(is_time | (begins_with(lines, b"# User@Host: ") & ~follows_time))
        rows = np.flatnonzero(begins_with(lines, b"SET "))
        values = PrefixAnchor(MARK, b"timestamp=", 1).locate(lines.take(rows))
        owners = np.searchsorted(headers, rows) - 1
        usable = np.flatnonzero((values.starts < values.ends) & (owners >= 0))
        owners, firsts = np.unique(owners[usable], return_index=True)
        found = Spans(lines.data, lines.ends.copy(), lines.ends.copy())
        _, found.starts[headers[owners]], found.ends[headers[owners]] = values.take(usable[firsts])
        return found

    def __str__(self) -> str:
        return "after 'SET timestamp='" if self.by_set else "after '# Time:'"


Anchor = PrefixAnchor | CellAnchor | JsonKey | Pair | Joined | SlowHeader


def begins_with(lines: Spans, text: bytes) -> Array:
    rows = np.flatnonzero(lines.ends - lines.starts >= len(text))
    for place, character in enumerate(text):
        rows = rows[lines.data[lines.starts[rows] + place] == character]
    found = np.zeros(lines.size, np.bool_)
    found[rows] = True
    return found


def home_of(anchor: Anchor) -> Anchor:
    """The anchor itself, or that of its first part."""
    return anchor.parts[0] if isinstance(anchor, Joined) else anchor


def is_field(anchor: Anchor) -> bool:
    """Whether the anchor knows where the stamp ends."""
    return isinstance(anchor, JsonKey | Pair) or (isinstance(anchor, CellAnchor) and not anchor.runs_on)
