"""Recognising a range list by its first lines."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from pathlib import Path

from seamline.errors import SeamlineError, excerpt, notes
from seamline.options import ListOptions
from seamline.pipelines.ranges.reading.entries import BAR, Grammar
from seamline.pipelines.ranges.recognising.columns import (
    ADDRESS,
    NETMASK,
    UNICAST,
    Columns,
    choose_columns,
    is_entry,
    is_mistyped,
    is_range_name,
)
from seamline.pipelines.ranges.recognising.head import (
    HOST_NAME,
    has_content,
    has_quotes,
    sample_lines,
    without_comment,
)
from seamline.pipelines.ranges.recognising.text_tables import Table, find_table
from seamline.sources.files import Source

REGISTRY_COLUMNS = ("registry", "country", "type", "start", "value", "date", "status", "id")
HEAD_BYTES = 256 * 1024
_REGISTRY_REACH = 20  # lines of content in which its first record must come

PARQUET_START = b"PAR1"
JSON_START = re.compile(rb'\s*(?:\{\s*["}]|\[\s*["{\[\]])')
_MARKUP = re.compile(rb"(?i)\s*<(?:[!?]|html|head|body)")
_JSON_LINE = re.compile(r'\{\s*(?:"|$)')
_REGISTRY = re.compile(r"[\w-]+ *\| *[\w*]* *\| *(?:ipv4|ipv6|asn) *\|")
_PEER_GUARDIAN = re.compile(r".*:\s*(?:[\d.]{7,}\s*-\s*[\d.]+|\[[\w:.]+\]\s*-\s*\[[\w:.]+\])")
_EMULE = re.compile(rf"\s*(?={ADDRESS})[\w.:]+\s*-\s*[\w.:]+\s*,\s*\d{{1,3}}\s*,")
_ADDRESS = re.compile(ADDRESS)
_INTEGER_PAIR = re.compile(r"\d+\s*[-,;|\s]\s*\d+(?![^\s,;|#])")
_SECOND_FIELD = re.compile(r"[\w.:]+[,;|\s]\s*([^#;\s].*)")
_ADDRESS_AND_MASK = re.compile(rf"(?<![\d./]){UNICAST}[\s,;|]+(?:{NETMASK})(?![\d.])")
_ADDRESS_IN_TEXT = re.compile(r"(?<![\w.])(?:\d{1,3}(?:\.\d{1,3}){3}\b|[\da-fA-F]{4}:[\da-fA-F:]*::)")


class ListKind(Enum):
    LIST = auto()
    TABLE = auto()
    REGISTRY = auto()
    PEER_GUARDIAN = auto()
    EMULE = auto()
    JSON = auto()
    PARQUET = auto()
    MMDB = auto()


@dataclass(frozen=True)
class Shape:
    """How to read every split of one file."""

    kind: ListKind
    grammar: Grammar = field(default_factory=Grammar)
    titles: int = 0  # lines above the data
    delimiter: int = 0
    columns: Columns = field(default_factory=lambda: Columns(0))
    header: str = ""
    header_line: int = 0  # from 1, if the header names the ranges' columns; else 0
    quoted: bool = False
    may_be_empty: bool = True  # not if the file has text that nothing accounts for
    has_rows: bool = True


def shape_of(source: Source, options: ListOptions, fields: Sequence[str] = ()) -> Shape:
    head, _ = source.head(HEAD_BYTES)
    if head.startswith(PARQUET_START):
        return Shape(ListKind.PARQUET)
    if head and (b"\0" in head[:8] or ".mmdb" in Path(source.name).suffixes):
        return Shape(ListKind.MMDB)
    if JSON_START.match(head):
        return Shape(ListKind.JSON, may_be_empty=head.strip() in (b"[]", b"{}"))
    where = source.name
    if _MARKUP.match(head):
        raise SeamlineError(f"{where}:1: the file is an HTML or XML page, not a list of ranges")
    lines = sample_lines(head)
    if 0 < (opening := _first(_JSON_LINE.match, lines)) < len(lines):
        raise SeamlineError(f"{where}:1: not valid JSON: there is other text above line {opening + 1}")
    shape = (
        _registry(lines, options, where)
        or _peer_guardian(lines)
        or _table_or_list(lines, options, fields, where)
    )
    _note_addresses_in_titles(lines[: shape.titles], where)
    return shape


def _registry(lines: list[str], options: ListOptions, where: str) -> Shape | None:
    if not any(map(_REGISTRY.match, list(filter(has_content, lines))[:_REGISTRY_REACH])):
        return None
    columns = choose_columns(REGISTRY_COLUMNS, [], replace(options, columns=("start", "value")), where)
    assert columns
    columns = replace(columns, label=REGISTRY_COLUMNS.index("country"))
    return Shape(ListKind.REGISTRY, Grammar(counts=True), _first(_REGISTRY.match, lines), BAR, columns)


def _peer_guardian(lines: list[str]) -> Shape | None:
    content = list(filter(has_content, lines))
    named = [
        line
        for line in content
        if _PEER_GUARDIAN.fullmatch(line) and not (is_entry(line) or _EMULE.match(line))
    ]
    if not named or 2 * len(named) < len(content):
        return None
    titles = _first(lambda line: has_content(line) and _ADDRESS.search(line), lines)
    return Shape(ListKind.PEER_GUARDIAN, titles=titles, columns=Columns(1, label=0, names=("name", "range")))


def _table_or_list(lines: list[str], options: ListOptions, fields: Sequence[str], where: str) -> Shape:
    """A list is faster to read and its lines may differ in form, so a table needs a reason."""
    content = list(filter(has_content, lines))
    is_asked = bool(options.columns or fields)
    is_emule = any(map(_EMULE.match, content))
    is_plain = bool(content) and all(_ADDRESS.match(line.lstrip()) for line in content)
    has_masks = any(map(_has_netmask, content))
    table = None
    if not is_plain or is_asked or is_emule or has_masks or has_quotes(lines):
        table = find_table(lines, options, where)
    if is_emule and not options.columns and not (table and table.header):
        return Shape(
            ListKind.EMULE,
            titles=_first(_starts_as_data, lines),
            columns=Columns(0, label=2, names=("range", "level", "name")),
        )
    if table and not _list_says_the_same(table, lines, options, fields):
        return table_shape(table, lines)
    shape = list_shape(lines)
    return replace(shape, columns=table.columns) if table else shape


def _list_says_the_same(table: Table, lines: list[str], options: ListOptions, fields: Sequence[str]) -> bool:
    columns = table.columns
    if has_quotes(lines) or options.columns or any(columns.index_of(name) is not None for name in fields):
        return False
    if columns.joiner == b"/" and any(map(_has_netmask, lines)):
        return False
    has_header = table.header_line > 0 and table.delimiter in table.header
    if columns.first == 0 and columns.second in (None, 1) and columns.joiner == b"-":
        return not has_header
    # Words after an entry are a label, however much they look like columns.
    is_prose = table.delimiter == " " and not table.header_line and not options.label
    return is_prose and any(map(_starts_as_data, lines))


def table_shape(table: Table, lines: list[str]) -> Shape:
    return Shape(
        ListKind.TABLE,
        table.columns.grammar,
        table.titles,
        ord(table.delimiter),
        table.columns,
        table.header,
        table.header_line,
        has_quotes(lines),
    )


def list_shape(lines: list[str]) -> Shape:
    lines = [line.strip() for line in lines]
    integers = not any(map(_ADDRESS.match, lines))
    titles = _first(lambda line: _starts_as_data(line) or (integers and line.isdecimal()), lines)
    above = [index for index in range(titles) if has_content(lines[index])]
    header = lines[above[-1]] if above else ""
    header_line = above[-1] + 1 if is_range_name(header) else 0
    grammar = Grammar(trailing=True, pairs=_holds_pairs(lines[titles:], integers), integers=integers)
    may_be_empty = header_line > 0 or not above
    return Shape(
        ListKind.LIST,
        grammar,
        titles,
        header=header,
        header_line=header_line,
        may_be_empty=may_be_empty,
        has_rows=titles < len(lines),
    )


def _holds_pairs(lines: list[str], integers: bool) -> bool:
    """Whether what follows a lone address is mostly the other end, and not a label."""
    seconds = [match[1] for line in lines if (match := _SECOND_FIELD.match(line))]
    other_end = re.compile(r"[-,\s]*" + (r"\d" if integers else ADDRESS))
    ends = sum(bool(other_end.match(text)) for text in seconds)
    return ends > 0 and 2 * ends >= len(seconds)


def _starts_as_data(line: str) -> bool:
    line = line.strip()
    is_typo = has_content(line) and is_mistyped(without_comment(line).strip())
    return is_typo or bool(_ADDRESS.match(line) or _INTEGER_PAIR.match(line))


def _has_netmask(line: str) -> bool:
    """Whether one stands where the last address would be."""
    return bool(_ADDRESS_AND_MASK.search(without_comment(line)))


def _note_addresses_in_titles(titles: list[str], where: str) -> None:
    """Such a title may as well be an entry in a form that is not read."""
    entries = [without_comment(title) if has_content(title) else "" for title in titles]
    line = _first(lambda text: _ADDRESS_IN_TEXT.search(text) or HOST_NAME.fullmatch(text), entries)
    if line < len(titles):
        title = excerpt(titles[line].encode())
        notes.warning(f"{where}:{line + 1}: skipped as a title, though it may be an entry: {title}")


def _first(test: Callable[[str], object], lines: list[str]) -> int:
    """The index of the first line that passes, or else the number of lines."""
    return next((index for index, line in enumerate(lines) if test(line)), len(lines))
