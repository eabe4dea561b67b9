"""The formats whose fields have names: JSON, labelled values, and tables."""

import re
from abc import abstractmethod
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from seamline.errors import SeamlineError, excerpt
from seamline.fields import FIELDS
from seamline.kernels.hashing import distinct
from seamline.kernels.text import Array, Spans
from seamline.parse.cells import split_cells
from seamline.parse.head import KeyPath, cells_of
from seamline.parse.json_values import json_values
from seamline.pipelines.traffic.recognising.names import Naming, describes_hits, match_names
from seamline.pipelines.traffic.scanning.formats import Format, Scan, with_client, with_date
from seamline.pipelines.traffic.scanning.pairs import Syntax, pair_values
from seamline.pipelines.traffic.scanning.thousands import respelled, thousands_marks

# Caddy's other loggers repeat the request and the status when they report a failure.
_CADDY_EVENT = re.compile(rb"admin\.api|http\.log\.error|http\.handlers\.")
_TIME = re.compile(rb"\d(?::\d\d|\d{8})")
_TIME_NAME = re.compile(rb"(?i)time|date|\bts\b|msec|epoch|created|utc|started")
_LOGGER = ("logger",)
_NUMBERS_AND_TIME = frozenset({"time", "request", "path", "status", "bytes"})


@dataclass(frozen=True)
class NamedFormat(Format):
    naming: Naming

    @abstractmethod
    def cut(self, lines: Spans, fields: Sequence[str]) -> tuple[list[Spans], Array]:
        """The texts of some fields, and which lines have this format."""

    @property
    def dialect(self) -> str:
        return self.naming.dialect

    @property
    def tested(self) -> frozenset[str]:
        return super().tested - dict(self.naming.given).keys() | _NUMBERS_AND_TIME

    def describe(self) -> str:
        return self.naming.describe()

    def without(self, field: str) -> Format | None:
        naming = self.naming.without(field)
        return replace(self, naming=naming) if naming else None

    def scan(self, lines: Spans, wanted: Collection[str]) -> Scan:
        columns = self.naming.columns
        always = ("date", "forwarded" if "client" not in columns else "date")
        names = [name for name in columns if name in wanted or name in always or self.is_needed(name)]
        texts, matched = self.cut(lines, names)
        return Scan(with_client(with_date(dict(zip(names, texts, strict=True)))), matched, self.naming.unit)

    def is_needed(self, name: str) -> bool:
        """Whether a line without this field's key has another format, or is some other event."""
        return FIELDS[name].is_required

    def have_keys(self, fields: Sequence[str], values: Sequence[Spans]) -> Array:
        needed = [
            texts.starts > 0 for name, texts in zip(fields, values, strict=True) if self.is_needed(name)
        ]
        have_all: Array = np.all(needed, axis=0)
        return have_all


@dataclass(frozen=True)
class JsonFormat(NamedFormat):
    paths: tuple[KeyPath, ...] = field(compare=False)  # of each of the naming's names
    name = "json"

    def cut(self, lines: Spans, fields: Sequence[str]) -> tuple[list[Spans], Array]:
        paths = [self.paths[self.naming.columns[name]] for name in fields]
        values, whole = json_values(lines, paths + [_LOGGER] * self.has_loggers)
        if self.has_loggers:
            loggers, codes = distinct(values.pop())
            is_access = [not _CADDY_EVENT.match(loggers.item(row)) for row in range(loggers.size)]
            whole &= np.array(is_access, np.bool_)[codes]
        return values, whole & self.have_keys(fields, values)

    @property
    def has_loggers(self) -> bool:
        return self.naming.name_of("time") == "ts"

    def is_heading(self, line: bytes) -> bool:
        return line.strip() in (b"[", b"]")


@dataclass(frozen=True)
class PairsFormat(NamedFormat):
    syntax: Syntax

    @property
    def name(self) -> str:  # type: ignore[override]
        return self.syntax.name

    def cut(self, lines: Spans, fields: Sequence[str]) -> tuple[list[Spans], Array]:
        values = pair_values(lines, self.syntax, [self.naming.name_of(name) for name in fields])
        return values, self.have_keys(fields, values)


@dataclass(frozen=True)
class TableFormat(NamedFormat):
    delimiter: int
    where: str = ""
    headings: frozenset[bytes] = frozenset()
    thousands: str | None = None  # the marks that part those of a latency
    name = "csv"
    has_headings = True

    def is_needed(self, name: str) -> bool:
        return False

    def cut(self, lines: Spans, fields: Sequence[str]) -> tuple[list[Spans], Array]:
        last = self.naming.last_required
        cells, counts = split_cells(
            lines, self.delimiter, [*(self.naming.columns[name] for name in fields), last]
        )
        if self.thousands is not None and "latency" in fields:
            place = fields.index("latency")
            cells[place] = respelled(cells[place], self.thousands)
        return cells[:-1], counts > last

    def with_thousands(self, rows: Spans) -> "TableFormat":
        """With the way of writing numbers that some rows show."""
        if not self.naming.unit:
            return self
        fields = self.scan(rows, ("latency", "bytes")).fields
        latencies, sizes = (
            [texts.item(row).decode(errors="replace") for row in range(texts.size)]
            for texts in (fields["latency"], fields.get("bytes", rows.blank()))
        )
        marks = thousands_marks(latencies, sizes, self.naming.unit, self.delimiter, self.where)
        return replace(self, thousands=marks)

    def is_heading(self, line: bytes) -> bool:
        if line in self.headings:
            return True
        if not may_be_header(line):
            return False
        names = cells_of(line.decode(errors="replace"), chr(self.delimiter))
        if not describes_hits(columns := match_names(names, self.naming.given)):
            return False
        first = match_names(self.naming.names, self.naming.given) or self.naming.columns
        if any(first.get(name, column) != column for name, column in columns.items()):
            raise SeamlineError(
                f"{self.where}: a later header orders the columns differently; give each part as a file "
                f"of its own: {excerpt(line)}"
            )
        return True


def may_be_header(line: bytes) -> bool:
    return not _TIME.search(line) and bool(_TIME_NAME.search(line))
