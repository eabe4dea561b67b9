"""Where in a line its stamp is. A date anywhere else is part of the message."""

from dataclasses import dataclass

import numpy as np

from seamline.kernels.compiled import inline, kernel
from seamline.kernels.machine import byte, word
from seamline.kernels.text import (
    BACKSLASH,
    ESCAPE,
    GREATER,
    LESS,
    LOWER_CASE,
    OPEN_BRACKET,
    QUOTE,
    RETURN,
    SPACE,
    TAB,
    Bytes,
    Ints,
    Spans,
    find,
    ints,
    is_digit,
    is_letter,
    padded,
    peek,
    read_number,
    same,
)
from seamline.parse.cells import split_cells
from seamline.parse.json_values import KeyPath, json_values
from seamline.parse.layouts import compile_layout
from seamline.parse.stamp_parts import BILLION, skip_spaces
from seamline.parse.stamps import Layout, Stamps, parse_stamps

LEVELS = ["trace", "debug", "info", "notice", "warn", "error", "severe", "crit", "fatal", "alert", "emerg"]
LEVELS += ["panic", "fine", "config", "verbose"]
# The ways in which a prefix ends.
OPENER, GLOG_LETTER, WORDS, MARK, KEY = range(5)

_LEVEL_STEMS = np.array([int.from_bytes(level[:4].encode(), "little") for level in LEVELS], np.int64)
_GLOG_LETTERS = np.isin(np.arange(256), list(b"DIWEF"))
# log4j's JSON layout writes the fraction under a key of its own.
_LOG4J_SECONDS, _LOG4J_NANOS = ("instant", "epochSecond"), ("instant", "nanoOfSecond")
_BOM = 0xBFBBEF
_VERSION_1 = int.from_bytes(b"1 ", "little")


@dataclass(frozen=True)
class Prefix:
    """The stamp follows an opener such as `[`, `count` words, the `count`th mark, or a logfmt key."""

    way: int = OPENER
    text: bytes = b""
    count: int = 0
    levelled: bool = False  # the line begins with a level
    indented: bool = False

    def locate(self, lines: Spans) -> Spans:
        starts = ints(lines.size)
        rule = (self.way, len(self.text), self.count, int(self.levelled), int(self.indented))
        _skip_prefixes(lines.data, lines.starts, lines.ends, padded(self.text), rule, starts)
        return Spans(lines.data, starts, lines.ends)

    def __str__(self) -> str:
        text = repr(self.text.decode(errors="replace"))
        return {
            OPENER: f"after a leading {text}" if self.text else "at the start of the line",
            GLOG_LETTER: "after the level's letter",
            WORDS: f"after word {self.count}",
            MARK: f"after {text} number {self.count}",
            KEY: f"after {text}",
        }[self.way]


@dataclass(frozen=True)
class Cell:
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
        return json_values(lines, [self.path])[0][0]

    def __str__(self) -> str:
        return f"in the JSON field {'.'.join(self.path)!r}"


Anchor = Prefix | Cell | JsonKey


def is_field(anchor: Anchor) -> bool:
    """Whether the anchor knows where the stamp ends."""
    return isinstance(anchor, JsonKey) or (isinstance(anchor, Cell) and not anchor.runs_on)


@dataclass(frozen=True)
class Style:
    """How one file is stamped. JSON lines that lack its key may be stamped `otherwise`."""

    anchor: Anchor
    layout: Layout
    otherwise: "Style | None" = None

    def stamps(self, lines: Spans) -> Stamps:
        stamps = parse_stamps(self.anchor.locate(lines), self.layout, is_field(self.anchor))
        if self.anchor == JsonKey(_LOG4J_SECONDS):
            nanos = parse_stamps(
                JsonKey(_LOG4J_NANOS).locate(lines), compile_layout("%s"), whole=True
            ).seconds
            stamps.nanos[:] = np.where((stamps.kinds != 0) & (nanos < BILLION), nanos, 0)
        if self.otherwise and len(rows := np.flatnonzero(stamps.kinds == 0)):
            stamps.seconds[rows], stamps.nanos[rows], stamps.kinds[rows] = self.otherwise.stamps(
                lines.take(rows)
            )
        return stamps


@inline
def _skip_colours(data: Bytes, at: int, end: int) -> int:
    while peek(data, at, end) == ESCAPE and peek(data, at + 1, end) == OPEN_BRACKET:
        at += 2
        while at < end and not is_letter(byte(data, at)):
            at += 1
        at = min(at + 1, end)
    return at


@inline
def _skip_lead(data: Bytes, at: int, end: int) -> int:
    """Step over the NULs that rotation leaves, the BOM of a joined file, colours, and a syslog priority."""
    while at < end and byte(data, at) == 0:
        at += 1
    if at + 3 <= end and word(data, at) & 0xFFFFFF == _BOM:
        at += 3
    at = _skip_colours(data, at, end)
    if peek(data, at, end) == LESS:
        after = read_number(data, at + 1, min(end, at + 4))[0]
        if after > at + 1 and peek(data, after, end) == GREATER:
            return after + (3 if after + 3 <= end and word(data, after + 1) & 0xFFFF == _VERSION_1 else 1)
    return at


@inline
def _next_word(data: Bytes, at: int, end: int) -> int:
    """Step over spaces, punctuation and colours."""
    while True:
        at = _skip_colours(data, at, end)
        if at >= end or is_digit(byte(data, at)) or is_letter(byte(data, at)) or byte(data, at) >= 0x80:
            return at
        at += 1


@inline
def _is_level(data: Bytes, at: int, end: int) -> bool:
    """A word in capitals, or a usual level in any case."""
    after, small = at, 0
    while is_letter(peek(data, after, end)):
        after, small = after + 1, small | byte(data, after) & LOWER_CASE
    if small and 4 <= after - at <= 11:
        for index in range(len(_LEVEL_STEMS)):
            if (word(data, at) | 0x20202020) & 0xFFFFFFFF == _LEVEL_STEMS[index]:
                return True
    return after > at and not small


@inline
def _after_mark(data: Bytes, at: int, end: int, mark: Bytes, size: int) -> int:
    while True:
        at = find(data, at, end, byte(mark, size - 1), byte(mark, size - 1)) + 1
        if at > end or (at >= size and same(data, at - size, mark, 0, size)):
            return min(at, end)


@inline
def _after_key(data: Bytes, at: int, end: int, key: Bytes, size: int) -> int:
    """Look at the start of each word that is not inside quotes."""
    while at + size <= end:
        if same(data, at, key, 0, size):
            return at + size
        quoted = False
        while at < end and (quoted or byte(data, at) > SPACE):
            quoted ^= byte(data, at) == QUOTE
            at += 2 if byte(data, at) == BACKSLASH else 1
        at += 1
    return end


@kernel
def _skip_prefixes(
    data: Bytes, starts: Ints, ends: Ints, text: Bytes, rule: tuple[int, int, int, int, int], found: Ints
) -> None:
    """A line that lacks the prefix gets its end, where no stamp can be."""
    way, size, count, levelled, indented = rule
    for row in range(len(starts)):
        at, end = starts[row], ends[row]
        if not is_digit(peek(data, at, end)):
            at = _skip_lead(data, at, end)
            after = skip_spaces(data, at, end)
            at = _skip_colours(data, after, end) if indented or after == at else end
        elif way == OPENER and size == 0 and not levelled:  # the usual line, which has no prefix
            found[row] = at
            continue
        if levelled and not _is_level(data, _next_word(data, at, end), end):
            at = end
        if way == OPENER:
            if size:
                opens = at + size <= end and same(data, at, text, 0, size)
                at = _skip_colours(data, at + size, end) if opens else end
        elif way == GLOG_LETTER:
            at = at + 1 if _GLOG_LETTERS[peek(data, at, end)] else end
        else:
            for _ in range(count):
                if way == WORDS:
                    at = find(data, _next_word(data, at, end), end, SPACE, TAB)
                elif way == MARK:
                    at = _after_mark(data, at, end, text, size)
                else:
                    at = _after_key(data, at, end, text, size)
            at = _next_word(data, at, end)
        found[row] = at
