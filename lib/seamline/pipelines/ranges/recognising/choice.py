"""Which reading a file gets. Each is proposed from the first lines, and rivals are tried on them."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from seamline.errors import SeamlineError, UsageError, excerpt, notes
from seamline.options import ListOptions
from seamline.pipelines.ranges.recognising.configurations import STATEMENT_FORMATS
from seamline.pipelines.ranges.recognising.downloads import refuse_error_text, refuse_markup
from seamline.pipelines.ranges.recognising.formats import COLUMNAR_FORMATS, ListFormat
from seamline.pipelines.ranges.recognising.head import has_content, has_quotes, sample_lines, without_comment
from seamline.pipelines.ranges.recognising.proof import proven
from seamline.pipelines.ranges.recognising.shapes import (
    HEAD_BYTES,
    JSON_START,
    PARQUET_START,
    ListKind,
    Shape,
    first_line,
    is_malformed_row,
    list_shape,
    starts_as_data,
    table_shape,
)
from seamline.pipelines.ranges.recognising.spellings import NETMASK, UNICAST, has_no_host_bits
from seamline.pipelines.ranges.recognising.text_tables import TextTable, best_tables
from seamline.sources.files import TYPED, Source

FORMATS = (*COLUMNAR_FORMATS, *STATEMENT_FORMATS)
_WHOLE_FILES = {kind.name.lower(): kind for kind in (ListKind.JSON, ListKind.PARQUET, ListKind.MMDB)}
FORMAT_NAMES = ("list", "table", *dict.fromkeys(known.name for known in FORMATS), *_WHOLE_FILES)

_BARE_ENTRY = re.compile(r"(?:\d+\.[\d./-]+|[\da-fA-F:/-]+)(?:\s+[#;].*)?")
_JSON_LINE = re.compile(r'\{\s*(?:"|$)')
_ADDRESS_AND_MASK = rf"(?<![\d./]){UNICAST}[\s,;|]+(?:{NETMASK})(?![\d.])"
_ADDRESS_IN_TEXT = re.compile(r"(?<![\w.])(?:\d{1,3}(?:\.\d{1,3}){3}\b|[\da-fA-F]{4}:[\da-fA-F:]*::)")


def shape_of(source: Source, options: ListOptions, fields: Sequence[str] = ()) -> Shape:
    """`fields` are those that the job names, which may be columns."""
    asked = (options.input_format or "").lower()
    if asked and asked not in FORMAT_NAMES:
        raise UsageError(f"unknown input format {excerpt(asked)}; use one of {', '.join(FORMAT_NAMES)}")
    head, _ = source.head(HEAD_BYTES)
    if source.path.startswith(TYPED):
        return list_shape(sample_lines(head))
    if not head.strip():
        return Shape(ListKind.LIST, has_rows=False, is_blank=True)
    if kind := _WHOLE_FILES.get(asked) if asked else _whole_file_kind(source, head):
        has_no_values = not re.sub(rb'"[^"]*"\s*:|[\s{}\[\],]', b"", head[:1024])
        return Shape(kind, may_be_empty=kind != ListKind.JSON or has_no_values)
    refuse_markup(head, source.name)
    lines = sample_lines(head)
    if 0 < (opening := first_line(_JSON_LINE.match, lines)) < len(lines):
        raise SeamlineError(f"{source.name}:1: not valid JSON: there is other text above line {opening + 1}")
    proposals = Proposals(lines, options, fields, source.name)
    shape = proven(proposals.named(asked) if asked else proposals.likeliest(), lines, source.name)
    shape.columns.require_certainty(source.name)
    _note_addresses_in_titles(lines[: shape.titles], source.name)
    return shape


def _whole_file_kind(source: Source, head: bytes) -> ListKind | None:
    if head.startswith(PARQUET_START):
        return ListKind.PARQUET
    if JSON_START.match(head):
        return ListKind.JSON
    return ListKind.MMDB if b"\0" in head[:8] or ".mmdb" in Path(source.name).suffixes else None


@dataclass(frozen=True)
class Proposals:
    lines: list[str]
    options: ListOptions
    fields: Sequence[str]
    where: str

    def likeliest(self) -> list[Shape]:
        """A format with a name says more than a table, and a table more than a list."""
        is_asked = self.options.columns or self.fields
        is_bare = not is_asked and bool(self._content) and all(map(_BARE_ENTRY.fullmatch, self._content))
        if not is_bare and not self.options.columns and (claims := list(self.claims())):
            return [*claims, *self._rival_list(claims)]
        tables = [] if is_bare else [table for table in self._tables if not self._list_says_the_same(table)]
        if not self.options.columns:
            refuse_error_text(self.lines, tables[0] if tables else None, self.where)
        return [table_shape(table, self.lines) for table in tables] or [self._list(is_bare)]

    def _rival_list(self, claims: list[Shape]) -> list[Shape]:
        """PeerGuardian's names are free text, and so are the labels of a list, which may end in a range."""
        is_free_text = claims[0].kind == ListKind.PEER_GUARDIAN
        are_entries = is_free_text and 2 * sum(map(starts_as_data, self._content)) >= len(self._content)
        return [self._list(is_bare=True)] if are_entries else []

    def named(self, name: str) -> list[Shape]:
        if name == "list":
            return [self._list(not self.fields)]
        if name == "table":
            if not self._tables:
                raise SeamlineError(
                    f"{self.where}: found no table of ranges; name the columns with --columns"
                )
            return [table_shape(table, self.lines) for table in self._tables]
        if name == "rpki" and self._has_header:
            return self.named("table")
        dialects = [known for known in FORMATS if known.name == name]
        return [self._shape(max(dialects, key=lambda known: len(self._matches(known.row))))]

    def claims(self) -> Iterator[Shape]:
        """One for each name."""
        claimed = set()
        for known in FORMATS:
            if known.name not in claimed and self._is_claimed_by(known):
                claimed.add(known.name)
                yield self._shape(known)

    @cached_property
    def _content(self) -> list[str]:
        return [line.strip() for line in self.lines if has_content(line)]

    @cached_property
    def _statements(self) -> list[str]:
        return re.sub(r"\\\n", "", "\n".join(self._content)).split("\n")

    @cached_property
    def _tables(self) -> list[TextTable]:
        return best_tables(self.lines, self.options, self.where)

    @property
    def _has_header(self) -> bool:
        return any(
            table.delimiter in table.header
            and all(table.columns.names[:2])
            and (table.header_line or table.delimiter != " ")
            for table in self._tables
        )

    def _matches(self, pattern: str) -> list[re.Match[str]]:
        # Rows are short, and a pattern may take more than linear time on a line that is none.
        return list(filter(None, map(re.compile(pattern).search, (line[:500] for line in self._statements))))

    def _is_claimed_by(self, known: ListFormat) -> bool:
        if not self._matches(known.mark):
            return False
        rows, frames = self._matches(known.row), self._matches(known.frame) if known.frame else []
        blocks = (re.split(r"[\s,;]+", row.string)[:2] for row in rows)
        if known.name == "pfx2as" and not all(has_no_host_bits(*block) for block in blocks):
            return False  # an address may as well have two counts after it
        titles = sum(map(has_content, self.lines[: self._titles(known)]))
        accounted = len({match.string for match in rows + frames})
        is_most = accounted and 2 * accounted >= len(set(self._statements[titles:]))
        return bool(is_most) and not (known.yields_to_header and self._has_header)

    def _titles(self, known: ListFormat) -> int:
        def is_no_title(line: str) -> bool:
            is_own = any(own and re.search(own, line[:500]) for own in (known.mark, known.row, known.frame))
            is_data = starts_as_data(line) or is_malformed_row(line)
            return has_content(line) and bool(is_own or is_data or _ADDRESS_IN_TEXT.search(line))

        return first_line(is_no_title, self.lines)

    def _shape(self, known: ListFormat) -> Shape:
        shape = replace(known.shape, format=known.name, titles=self._titles(known))
        if shape.kind == ListKind.TABLE and (rows := self._matches(known.row)):
            return replace(shape, delimiter=ord(rows[0]["delimiter"]))
        return replace(shape, may_be_empty=shape.titles < len(self.lines) or not self._content)

    def _list(self, is_bare: bool) -> Shape:
        """It knows the columns of the table that it also is, to list them if another is asked for."""
        if is_bare or not self._tables:
            return list_shape(self.lines)
        table = self._tables[0]
        shape = list_shape(self.lines, None if table.delimiter == " " else table.titles)
        return replace(shape, columns=replace(table.columns, doubt=""))

    def _list_says_the_same(self, table: TextTable) -> bool:
        """A list is faster to read and its lines may differ in form, so a table needs a reason."""
        columns, lines = table.columns, self.lines
        is_asked = self.options.columns or any(columns.index_of(name) is not None for name in self.fields)
        if is_asked or has_quotes(lines) or columns.action not in (None, (columns.second or 0) + 1):
            return False
        has_masks = any(re.search(_ADDRESS_AND_MASK, without_comment(line)) for line in self._content)
        if columns.joiner == b"/" and has_masks:
            return False
        if columns.doubt and not columns.integers:
            return False
        has_header = table.header_line > 0 and table.delimiter in table.header
        if columns.first == 0 and columns.second in (None, 1) and columns.joiner == b"-":
            after = (columns.second or 0) + 1
            skips_a_size = columns.width > after != columns.label and not has_masks
            return not (has_header or skips_a_size or (columns.doubt and table.delimiter in table.header))
        # Words after an entry are a label, however much they look like columns.
        is_prose = table.delimiter == " " and not table.header_line
        return is_prose and any(map(starts_as_data, lines))


def _note_addresses_in_titles(titles: list[str], where: str) -> None:
    """Such a sentence may as well be an entry in a form that is not read."""
    line = first_line(
        lambda title: has_content(title) and _ADDRESS_IN_TEXT.search(without_comment(title)), titles
    )
    if line < len(titles):
        notes.warning(
            f"{where}:{line + 1}: skipped as a title, though it may be an entry: {excerpt(titles[line])}"
        )
