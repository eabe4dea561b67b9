"""The places where a sample of lines may be stamped. `proofs` decides among them."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np

from seamline.kernels.text import COMMA, Spans, padded
from seamline.parse.head import DELIMITERS, Head, cells_of
from seamline.parse.layouts import DATED, Rivals, layouts_of
from seamline.parse.names import plain_name
from seamline.parse.stamps import parse_stamps
from seamline.pipelines.merge.options import LEVEL_WORDS
from seamline.pipelines.merge.recognising.anchors import Anchor, CellAnchor, PrefixAnchor
from seamline.pipelines.merge.recognising.asked import TEXT, Asked
from seamline.pipelines.merge.recognising.named import (
    HINTED,
    TIME_LIKE,
    TWO_FIELDS,
    Field,
    StampProposal,
    Standing,
    fraction_beside,
    from_json,
    from_two_fields,
    pairs_of,
    rank_of,
)
from seamline.pipelines.merge.recognising.prefixes import GLOG_LETTER, KEY, MARK, OPENER, WORDS
from seamline.pipelines.merge.recognising.strays import is_bare

ANY_LEVEL = "|".join(" ".join(LEVEL_WORDS).split()).encode()
# A comment, or words that end in a date, as in "Exported 2024-03-13 10:00 UTC".
_TITLE = re.compile(rb"#|\W*[A-Za-z]\D*\d[\d :./T+-]*(?:[A-Z]{1,4})?(?:[^\w :./+-]\W*)?$")
_COLOUR = re.compile(rb"\x1b\[[^A-Za-z]*[A-Za-z]")
_LEAD = re.compile(rb"\0*(?:\xef\xbb\xbf)?(?:<\d{1,3}>(?:1 )?)?")
_FILE_NAME = re.compile(rb"\S*?\.(?:log|txt|out|err)\b")
_WORD_START = re.compile(rb"(?<![\w./+\x80-\xff-])[\w\x80-\xff]|(?<=^[DIWEF])\d|(?<=--)\w")
_WORD = re.compile(rb"[A-Za-z0-9\x80-\xff]\S*")
_LEVEL = re.compile(rb"\W*(?:(?i:%s)|[DIWEF])\b" % ANY_LEVEL)
_SERVICE = re.compile(rb"[\w.-]+[-_]\d+ +\| ")  # as Compose names a container
_SHAPE = bytes.maketrans(b"123456789", b"0" * 9)
_JSON_OBJECT = re.compile(rb'\s*\{\s*"')
_MOST_LINES, _MOST_TRIES, _MOST_TITLE_LINES, _MOST_WORDS, _MOST_COLUMNS = 40, 5000, 20, 8, 8
_MOST_PREFIX, _MOST_HEADER = 2048, 1 << 16


def propose(lines: Spans, asked: Asked) -> Iterator[list[StampProposal]]:
    """What a header suggests, and then what each line of a new shape does."""
    yield list(_from_header(lines, asked))
    tried = islice(_unlike_lines(lines, asked.is_exact), _MOST_TRIES)
    yield from islice(filter(None, (list(_from_line(line, asked)) for line in tried)), _MOST_LINES)


def _from_line(line: bytes, asked: Asked) -> Iterator[StampProposal]:
    if _JSON_OBJECT.match(line) and asked.input_format != TEXT:
        return from_json(line, asked)
    return _from_field(line, asked, asked.time_field) if asked.time_field else _from_text(line, asked)


def _unlike_lines(lines: Spans, any_digits: bool) -> Iterator[bytes]:
    seen = set()
    for row in np.flatnonzero(lines.ends - lines.starts > (0 if any_digits else 8)):
        line = lines.item(int(row))
        shape = line[:24].translate(_SHAPE)
        if shape not in seen and (re.search(rb"\d", line) if any_digits else TIME_LIKE.search(line)):
            seen.add(shape)
            yield line


def _from_header(lines: Spans, asked: Asked) -> Iterator[StampProposal]:
    opening = lines.item(0)[:_MOST_HEADER] if lines.size else b""
    if not asked.time_field and TIME_LIKE.search(opening) and not _TITLE.match(opening.rstrip()):
        yield from _from_first_row(lines, 0, asked.table)
        return
    top = [lines.item(row)[:_MOST_HEADER].rstrip() for row in range(min(lines.size, _MOST_TITLE_LINES))]
    dated = [row for row, line in enumerate(top) if TIME_LIKE.search(line)]
    first_row = next((row for row in dated if not _TITLE.match(top[row])), len(top))
    rows = range(len(top)) if asked.time_field else [row for row in range(first_row) if row not in dated]
    head = Head([line.decode(errors="replace") for line in top])
    example = "".join(head.lines[first_row : first_row + 1])
    for _, mark, names in head.headers(rows):
        yield from _from_columns(names, mark, example, asked)
    if example and not asked.time_field:
        yield from _from_first_row(lines, first_row, asked.table)


def _from_columns(names: list[str], mark: str, example: str, asked: Asked) -> Iterator[StampProposal]:
    cells, delimiter = cells_of(example, mark), ord(mark)
    values = [*cells, *[""] * len(names)]
    fields = [
        Field((name,), CellAnchor(delimiter, column), values[column]) for column, name in enumerate(names)
    ]
    if wanted := asked.time_field:
        columns = [column for column, name in enumerate(names) if plain_name(name) == plain_name(wanted)]
    else:
        ranks = sorted((rank_of(name), column) for column, name in enumerate(names) if len(name) < 40)
        columns = [column for rank, column in ranks if rank <= HINTED]
    for column in columns[:_MOST_COLUMNS]:
        facts = Standing.NAMED_COLUMN, names[column], fraction_beside(fields[column], fields)
        if delimiter != COMMA or not _parts_a_fraction(cells, len(names), column):
            yield StampProposal(CellAnchor(delimiter, column), asked.named_table, *facts)
            if not plain_name("".join(names[column + 1 : column + 2])).endswith("time"):
                continue
        yield StampProposal(CellAnchor(delimiter, column, runs_on=True), asked.table, *facts)
    if len(cells) == len(names):
        yield from from_two_fields(fields, asked, Standing.NAMED_COLUMN)


def _parts_a_fraction(cells: list[str], width: int, column: int) -> bool:
    """Whether the comma after a cell is that of `10:00:00,250`, which loggers write without quotes."""
    found = re.search(r":\d\d,\d{3}( +\S.*)?$", ",".join(cells[column : column + 2]))
    return bool(found and (len(cells) > width or (found[1] and width == 2)))


def _from_first_row(lines: Spans, row: int, table: Sequence[Rivals]) -> Iterator[StampProposal]:
    """In `10:00:00,200,GET` the number is a cell and no fraction if a header or its varying width says so."""
    number = re.compile(rb"[^,]*:\d\d,(\d+)(?:[,.]|\r?$)")
    if number.match(line := lines.item(row)):
        found = (number.match(lines.item(later)) for later in range(row, min(lines.size, row + 200)))
        headed = row > 0 and line.count(b",") > 1 and lines.item(row - 1).count(b",") == line.count(b",")
        if headed or {len(cell[1]) for cell in found if cell} not in ({3}, {6}, {9}):
            yield StampProposal(CellAnchor(COMMA, 0), table, Standing.NAMED_COLUMN)


def _from_field(line: bytes, asked: Asked, field: str) -> Iterator[StampProposal]:
    if field.isdecimal() and 0 < int(field) <= len(line):
        column = int(field) - 1
        for delimiter in filter(line.__contains__, DELIMITERS.encode()):
            yield StampProposal(CellAnchor(delimiter, column), asked.named_table, Standing.NAMED_COLUMN)
            yield StampProposal(
                CellAnchor(delimiter, column, runs_on=True), asked.table, Standing.NAMED_COLUMN
            )
        yield StampProposal(PrefixAnchor(WORDS, count=column), asked.table, Standing.NAMED_COLUMN)
    elif (key := field.encode(errors="replace") + b"=") in line:
        yield from from_two_fields(pairs_of(line), asked, Standing.NAMED_KEY)
        is_time_of_day = re.search(
            re.escape(key) + rb'"?\d\d?:\d\d', line
        )  # whose hour would pass for an epoch
        if asked.time_format or not is_time_of_day:
            yield _keyed(
                StampProposal(PrefixAnchor(KEY, key, 1), asked.named_table, Standing.NAMED_KEY), line
            )


def _keyed(proposal: StampProposal, line: bytes) -> StampProposal:
    """With the name and the fraction of its logfmt key, if it has one."""
    anchor = proposal.anchor
    if not (isinstance(anchor, PrefixAnchor) and anchor.way == KEY):
        return proposal
    name, pairs = anchor.text[:-1].decode(errors="replace"), pairs_of(line)
    besides = [fraction_beside(pair, pairs) for pair in pairs if pair.name == name]
    return proposal._replace(name=name, beside=besides[0] if besides else None)


def _from_text(line: bytes, asked: Asked) -> Iterator[StampProposal]:
    line = _COLOUR.sub(b"", line.lstrip(b"\0")[:_MOST_PREFIX])
    line = _LEAD.sub(b"", line, count=1)
    name = _FILE_NAME.match(line)
    starts = np.array([at.start() for at in _WORD_START.finditer(line, name.end() if name else 0)], np.int64)
    places = Spans(padded(line), starts, np.full(len(starts), len(line)))
    found: dict[int, list[Rivals]] = {}
    for rivals in asked.table:
        for layout in layouts_of(rivals):
            for at in starts[parse_stamps(places, layout, whole=False).kinds != 0].tolist():
                found.setdefault(at, []).append(rivals)
        if rivals == DATED[0] and found and not _WORD.search(line, 0, min(found)):
            break  # the usual case, and no other layout reads that text
    # Identifiers are often made from the time, so a compact stamp loses a tie.
    for at in sorted(sorted(found)[:3], key=lambda at: all(map(is_bare, found[at]))):
        for anchor, standing in _anchors(line[:at]):
            yield _keyed(StampProposal(anchor, found[at], standing), line)
    if b"=" in line and 0 not in found:
        yield from from_two_fields(pairs_of(line), asked, Standing.NAMED_KEY)


def _anchors(prefix: bytes) -> Iterator[tuple[Anchor, Standing]]:
    """The anchors that lead past a prefix, those that hold best for other lines first."""
    indented, words = prefix[:1] in (b" ", b"\t"), len(_WORD.findall(prefix))
    prefix = prefix.lstrip(b" \t")
    if not words:
        yield (
            PrefixAnchor(OPENER, prefix, indented=indented),
            Standing.MID_LINE if indented else Standing.LINE_START,
        )
        return
    if len(prefix) == 1:
        yield PrefixAnchor(GLOG_LETTER), Standing.LINE_START
        return
    if key := re.search(rb"(?:^|\s)([\w.@-]+=)[\"']?$", prefix):
        named = rank_of(key[1].decode()) < TWO_FIELDS and not indented
        yield (
            PrefixAnchor(KEY, key[1], 1, indented=indented),
            Standing.NAMED_KEY if named else Standing.MID_LINE,
        )
        return
    bare = prefix.rstrip(b" \"'")
    if chr(bare[-1]) in DELIMITERS and not (indented or _LEVEL.match(prefix) or _SERVICE.match(prefix)):
        column = len(cells_of(bare.decode(errors="replace") + "x", chr(bare[-1]))) - 1
        yield from (
            (CellAnchor(bare[-1], max(column, 0), runs_on), Standing.MID_LINE) for runs_on in (False, True)
        )
    mark = b" [" if bare.endswith(b" [") else bare[-1:]
    ways = [(MARK, mark, bare.count(mark))] if mark[-1] in b"[]()<>|:,;" else []
    if words <= _MOST_WORDS:
        ways.insert(0 if mark == b":" and prefix.endswith(b" ") else len(ways), (WORDS, b"", words))
    for way, text, count in ways:
        if _LEVEL.match(prefix):  # levels may be padded on the left
            yield (
                PrefixAnchor(way, text, count, levelled=True, indented=True),
                Standing.ANY_KEY if indented else Standing.LINE_START,
            )
        yield PrefixAnchor(way, text, count, indented=indented), Standing.MID_LINE
