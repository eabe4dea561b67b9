"""How a text file is read, and the two general ways: as a list, and as a table."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from enum import Enum, auto

from seamline.pipelines.ranges.reading.entries import LEFT_OUT, Grammar
from seamline.pipelines.ranges.recognising.columns import Columns
from seamline.pipelines.ranges.recognising.head import (
    FAILED_CELL,
    HOST_NAME,
    has_content,
    has_quotes,
    without_comment,
)
from seamline.pipelines.ranges.recognising.spellings import ADDRESS, is_entry, is_mistyped, is_range_name
from seamline.pipelines.ranges.recognising.text_tables import TextTable

HEAD_BYTES = 256 * 1024
PARQUET_START = b"PAR1"
JSON_START = re.compile(rb'\s*(?:\{\s*["}]|\[\s*["{\[\]])')

STARTS_WITH_ADDRESS = re.compile(ADDRESS)
_INTEGER_PAIR = re.compile(r"\d+\s*[-,;|\s]\s*\d+(?![^\s,;|#])")
_SECOND_FIELD = re.compile(r"[\w.:]+[,;|\s]\s*([^#;\s].*)")


class ListKind(Enum):
    """The scanner that a format needs."""

    LIST = auto()
    TABLE = auto()
    REGISTRY = auto()
    PEER_GUARDIAN = auto()
    EMULE = auto()
    STATEMENTS = auto()
    JSON = auto()
    PARQUET = auto()
    MMDB = auto()


@dataclass(frozen=True)
class Statements:
    """The lines of a configuration or a dump, as patterns that both Python and Polars take."""

    entry: str  # its group is the entry
    fields: Mapping[str, str] = field(default_factory=dict)  # the group of each is the value
    frame: str = ""  # lines around the entries, which hold none
    left_out: str = ""  # entries that are switched off or withdrawn
    exception: str = ""  # entries whose action is nomatch
    rewrites: Mapping[str, str] = field(default_factory=dict)  # from the format's spelling of entries to ours
    parted_by: str = ""  # what is between the entries of a line, if it may have several
    catch_all: str = ""  # frames that allow or deny every address
    is_ordered: bool = False  # whether the first rule that fits an address decides
    continues: bool = False  # a backslash at the end of a line joins the next to it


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
    statements: Statements | None = None
    allowed_level: int = LEFT_OUT  # the outcome of a row whose eMule level lets it through
    may_be_empty: bool = True  # not if the file has text that nothing accounts for
    has_rows: bool = True
    is_blank: bool = False
    format: str = ""  # its name for --input-format, unless that is the kind's

    @property
    def name(self) -> str:
        return self.format or self.kind.name.lower()


def table_shape(table: TextTable, lines: list[str]) -> Shape:
    return Shape(
        ListKind.TABLE,
        table.columns.grammar,
        table.titles,
        ord(table.delimiter),
        table.columns,
        table.header,
        table.header_line,
        has_quotes(lines),
        may_be_empty=table.delimiter != " ",  # any sentence may have "IP" among its words
    )


def list_shape(lines: list[str], most_titles: int | None = None) -> Shape:
    lines = [line.strip() for line in lines]
    integers = not any(map(STARTS_WITH_ADDRESS.match, lines))
    titles = first_line(lambda line: starts_as_data(line) or (integers and line.isdecimal()), lines)
    if titles < len(lines):
        titles = first_line(is_malformed_row, lines[:titles][:most_titles])
    above = [index for index in range(titles) if has_content(lines[index])]
    header = lines[above[-1]] if above else ""
    header_line = above[-1] + 1 if is_range_name(header) else 0
    return Shape(
        ListKind.LIST,
        Grammar(trailing=True, pairs=_holds_pairs(lines[titles:], integers), integers=integers),
        titles,
        header=header,
        header_line=header_line,
        may_be_empty=header_line > 0 or not above,
        has_rows=titles < len(lines),
    )


def _holds_pairs(lines: list[str], integers: bool) -> bool:
    """Whether what follows a lone address is mostly the other end, and not a label."""
    seconds = [match[1] for line in lines if (match := _SECOND_FIELD.match(line))]
    other_end = re.compile(r"[-,\s]*" + (r"\d" if integers else ADDRESS))
    ends = sum(bool(other_end.match(text)) for text in seconds)
    return ends > 0 and 2 * ends >= len(seconds)


def starts_as_data(line: str) -> bool:
    line = line.strip()
    is_typo = has_content(line) and is_mistyped(without_comment(line).strip())
    return is_typo or bool(STARTS_WITH_ADDRESS.match(line) or _INTEGER_PAIR.match(line))


def is_malformed_row(line: str) -> bool:
    """Whether a line above the data was meant as data. Only a sentence may mention an entry."""
    if FAILED_CELL.match(line):
        return True
    words = re.split(r"[\s,;|]+", without_comment(line).strip()) if has_content(line) else [""]
    is_host = len(words) == 1 and HOST_NAME.fullmatch(words[0]) and not re.search(r"(?i)\b(?:ip|addr)", line)
    has_entry = len(words) <= 2 and any(is_entry(word) and word.count(".") != 2 for word in words)
    return bool(is_host) or has_entry or is_mistyped(words[0])


def first_line(test: Callable[[str], object], lines: list[str]) -> int:
    """The index of the first line that passes, or else the number of lines."""
    return next((index for index, line in enumerate(lines) if test(line)), len(lines))
