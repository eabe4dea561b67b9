"""Guesses at how a sample of lines is stamped, each with a weight that says how usual it is."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from seamline.fields import TIME_NAMES
from seamline.kernels.text import COMMA, Spans, padded
from seamline.parse.head import DELIMITERS, Head, cells_of, values_of
from seamline.parse.layouts import ANY_TIME, COMPACT, DATED, YEARLESS, compile_layout
from seamline.parse.names import plain_name
from seamline.parse.stamps import Layout, parse_stamps
from seamline.pipelines.merge.recognising.anchors import (
    GLOG_LETTER,
    KEY,
    LEVELS,
    MARK,
    OPENER,
    WORDS,
    Anchor,
    Cell,
    JsonKey,
    Prefix,
)

Rivals = tuple[str, ...]
RECENT_EPOCH, ANY_EPOCH = ("%#s",), ("%s",)
TABLE = [*DATED, *YEARLESS, RECENT_EPOCH]

NAMED_COLUMN, LINE_START, NAMED_KEY, LIKELY_KEY, ANY_KEY, MID_LINE = 100, 10, 4, 3, 2, 1

_TIME_NAMES = [plain_name(name) for name in TIME_NAMES.split()]
_TIME_LIKE_NAME = re.compile(r"time|date|stamp|epoch|(?:ed|^)at$|^when$")
_TIME_LIKE = re.compile(rb"\d:\d\d|\b[DIWEF]?\d{6}|\d\d[-.]\d\d[-.]\d\d")
# A comment, or words that end in a date, as in "Exported 2024-03-13 10:00 UTC".
_TITLE = re.compile(rb"#|\W*[A-Za-z]\D*\d[\d :./T+-]*(?:[A-Z]{1,4})?(?:[^\w :./+-]\W*)?$")
_COLOUR = re.compile(rb"\x1b\[[^A-Za-z]*[A-Za-z]")
_LEAD = re.compile(rb"\0*(?:\xef\xbb\xbf)?(?:<\d{1,3}>(?:1 )?)?")
_FILE_NAME = re.compile(rb"\S*?\.(?:log|txt|out|err)\b")
_WORD_START = re.compile(rb"(?<![\w./+-])\w|(?<=^[DIWEF])\d|(?<=--)\w")
_WORD = re.compile(rb"[A-Za-z0-9\x80-\xff]\S*")
_LEVEL = re.compile(rb"\W*(?:(?i:%s)[A-Za-z]{0,7}|[DIWEF]|INF|WRN|ERR|DBG)\b" % "|".join(LEVELS).encode())
_SHAPE = bytes.maketrans(b"123456789", b"0" * 9)
_JSON_OBJECT = re.compile(rb'\s*\{\s*"')
_MOST_LINES, _MOST_TRIES, _MOST_TITLE_LINES, _MOST_WORDS, _MOST_KEYS = 40, 5000, 20, 8, 200
_MOST_PREFIX, _MOST_HEADER = 2048, 1 << 16


class Proposal(NamedTuple):
    anchor: Anchor
    table: Sequence[Rivals]
    weight: int


def layouts_of(rivals: Rivals, time: str = ANY_TIME) -> list[Layout]:
    return [compile_layout(pattern.replace("{}", time)) for pattern in rivals]


def propose(lines: Spans, given: str | None, field: str | None) -> Iterator[list[Proposal]]:
    """What a header suggests, and then what each line of a new shape does."""
    # Anchors step over punctuation, so a given format starts after its own.
    table = [(re.sub(r"^[^\w%]+", "", given),)] if given else TABLE
    yield list(_from_header(lines, table, field))
    tried = islice(_unlike_lines(lines, bool(given or field)), _MOST_TRIES)
    yield from islice(filter(None, (list(_from_line(line, table, field)) for line in tried)), _MOST_LINES)


def _from_line(line: bytes, table: Sequence[Rivals], field: str | None) -> Iterator[Proposal]:
    if _JSON_OBJECT.match(line):
        return _from_json(line, table, field)
    return _from_field(line, table, field) if field else _from_text(line, table)


def _unlike_lines(lines: Spans, any_digits: bool) -> Iterator[bytes]:
    seen = set()
    for row in np.flatnonzero(lines.ends - lines.starts > (0 if any_digits else 8)):
        line = lines.item(int(row))
        shape = line[:24].translate(_SHAPE)
        if shape not in seen and (re.search(rb"\d", line) if any_digits else _TIME_LIKE.search(line)):
            seen.add(shape)
            yield line


def _rank(name: str) -> int:
    """Lower for a name that is likelier to hold the record's own time."""
    plain = plain_name(name)
    if plain in _TIME_NAMES:
        return _TIME_NAMES.index(plain)
    return len(_TIME_NAMES) + (not _TIME_LIKE_NAME.search(plain))


def _for_named(table: Sequence[Rivals]) -> Sequence[Rivals]:
    return [*table, ANY_EPOCH] if table is TABLE else table


def _from_header(lines: Spans, table: Sequence[Rivals], field: str | None) -> Iterator[Proposal]:
    top = [lines.item(row)[:_MOST_HEADER].rstrip() for row in range(min(lines.size, _MOST_TITLE_LINES))]
    dated = [row for row, line in enumerate(top) if _TIME_LIKE.search(line)]
    first_row = next((row for row in dated if not _TITLE.match(top[row])), len(top))
    rows = range(len(top)) if field else [row for row in range(first_row) if row not in dated]
    head = Head([line.decode(errors="replace") for line in top])
    example = "".join(head.lines[first_row : first_row + 1])
    for _, mark, names in head.headers(rows):
        delimiter = ord(mark)
        if field:
            columns = [index for index, name in enumerate(names) if plain_name(name) == plain_name(field)]
        else:
            ranks = sorted((_rank(name), index) for index, name in enumerate(names) if len(name) < 40)
            columns = [index for rank, index in ranks if rank <= len(_TIME_NAMES)]
        for column in columns[:8]:
            if delimiter != COMMA or not _parts_a_fraction(cells_of(example, ","), len(names), column):
                yield Proposal(Cell(delimiter, column), _for_named(table), NAMED_COLUMN)
                if not plain_name("".join(names[column + 1 : column + 2])).endswith("time"):
                    continue
            yield Proposal(Cell(delimiter, column, runs_on=True), table, NAMED_COLUMN)
    if example and not field:
        yield from _from_first_row(lines, first_row, table)


def _parts_a_fraction(cells: list[str], width: int, column: int) -> bool:
    """Whether the comma after a cell is that of `10:00:00,250`, which loggers write without quotes."""
    found = re.search(r":\d\d,\d{3}( +\S.*)?$", ",".join(cells[column : column + 2]))
    return bool(found and (len(cells) > width or (found[1] and width == 2)))


def _from_first_row(lines: Spans, row: int, table: Sequence[Rivals]) -> Iterator[Proposal]:
    """In `10:00:00,200,GET` the number is a cell and no fraction if a header or its varying width says so."""
    number = re.compile(rb"[^,]*:\d\d,(\d+)(?:[,.]|\r?$)")
    if number.match(line := lines.item(row)):
        found = (number.match(lines.item(later)) for later in range(row, min(lines.size, row + 200)))
        headed = row > 0 and line.count(b",") > 1 and lines.item(row - 1).count(b",") == line.count(b",")
        if headed or {len(cell[1]) for cell in found if cell} not in ({3}, {6}, {9}):
            yield Proposal(Cell(COMMA, 0), table, NAMED_COLUMN)


def _from_json(line: bytes, table: Sequence[Rivals], field: str | None) -> Iterator[Proposal]:
    values = values_of(line.decode(errors="replace"))
    paths = list(islice(values, _MOST_KEYS))
    if field:
        exact = [path for path in paths if ".".join(path) == field]
        for path in exact or [path for path in paths if plain_name("".join(path)) == plain_name(field)]:
            yield Proposal(JsonKey(path), _for_named(table), NAMED_KEY)
        return
    for path in sorted(paths, key=lambda path: (_rank("".join(path)), len(path))):
        if not _TIME_LIKE.search(ascii(values[path]).encode()) and table is TABLE:
            continue
        if _rank("".join(path)) < len(_TIME_NAMES):
            yield Proposal(JsonKey(path), _for_named(table), NAMED_KEY)
        elif _rank("".join(path)) == len(_TIME_NAMES) or _rank(path[-1]) <= len(_TIME_NAMES):
            yield Proposal(JsonKey(path), table, LIKELY_KEY)
        else:
            spelled_out = [rivals for rivals in table if rivals not in (RECENT_EPOCH, COMPACT)]
            yield Proposal(JsonKey(path), spelled_out, ANY_KEY)


def _from_field(line: bytes, table: Sequence[Rivals], field: str) -> Iterator[Proposal]:
    if field.isdecimal() and 0 < int(field) <= len(line):
        for delimiter in filter(line.__contains__, DELIMITERS.encode()):
            yield Proposal(Cell(delimiter, int(field) - 1), _for_named(table), NAMED_COLUMN)
            yield Proposal(Cell(delimiter, int(field) - 1, runs_on=True), table, NAMED_COLUMN)
        yield Proposal(Prefix(WORDS, count=int(field) - 1), table, NAMED_COLUMN)
    elif (key := field.encode(errors="replace") + b"=") in line:
        yield Proposal(Prefix(KEY, key, 1), _for_named(table), NAMED_KEY)


def _from_text(line: bytes, table: Sequence[Rivals]) -> Iterator[Proposal]:
    line = _COLOUR.sub(b"", line.lstrip(b"\0")[:_MOST_PREFIX])
    line = _LEAD.sub(b"", line, count=1)
    name = _FILE_NAME.match(line)
    starts = np.array([at.start() for at in _WORD_START.finditer(line, name.end() if name else 0)], np.int64)
    places = Spans(padded(line), starts, np.full(len(starts), len(line)))
    found: dict[int, list[Rivals]] = {}
    for rivals in table:
        for layout in layouts_of(rivals):
            for at in starts[parse_stamps(places, layout, whole=False).kinds != 0].tolist():
                found.setdefault(at, []).append(rivals)
        if rivals is DATED[0] and found and not _WORD.search(line, 0, min(found)):
            break  # the usual case, and no other layout reads that text
    # Identifiers are often made from the time, so a compact stamp loses a tie.
    for at in sorted(sorted(found)[:3], key=lambda at: COMPACT in found[at]):
        yield from (Proposal(anchor, found[at], weight) for anchor, weight in _anchors(line[:at]))


def _anchors(prefix: bytes) -> Iterator[tuple[Anchor, int]]:
    """The anchors that lead past a prefix, those that hold best for other lines first."""
    indented, words = prefix[:1] in (b" ", b"\t"), len(_WORD.findall(prefix))
    prefix = prefix.lstrip(b" \t")
    if not words:
        yield Prefix(OPENER, prefix, indented=indented), MID_LINE if indented else LINE_START
        return
    if len(prefix) == 1:
        yield Prefix(GLOG_LETTER), LINE_START
        return
    if key := re.search(rb"(?:^|\s)([\w.@-]+=)[\"']?$", prefix):
        named = _rank(key[1].decode()) < len(_TIME_NAMES)
        yield Prefix(KEY, key[1], 1, indented=indented), NAMED_KEY if named and not indented else MID_LINE
        return
    bare = prefix.rstrip(b" \"'")
    if chr(bare[-1]) in DELIMITERS and not indented and not _LEVEL.match(prefix):
        column = len(cells_of(bare.decode(errors="replace") + "x", chr(bare[-1]))) - 1
        yield from ((Cell(bare[-1], max(column, 0), runs_on), MID_LINE) for runs_on in (False, True))
    mark = b" [" if bare.endswith(b" [") else bare[-1:]
    ways = [(MARK, mark, bare.count(mark))] if mark[-1] in b"[]()<>|:,;" else []
    if words <= _MOST_WORDS:
        ways.insert(0 if mark == b":" and prefix.endswith(b" ") else len(ways), (WORDS, b"", words))
    for way, text, count in ways:
        if _LEVEL.match(prefix):  # levels may be padded on the left
            yield Prefix(way, text, count, levelled=True, indented=True), ANY_KEY if indented else LINE_START
        yield Prefix(way, text, count, indented=indented), MID_LINE
