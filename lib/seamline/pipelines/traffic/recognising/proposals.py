"""The formats that lines suggest. Nothing here is believed until it is proven."""

import functools
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from seamline.errors import UsageError
from seamline.kernels.hashing import distinct
from seamline.kernels.text import HASH, OPEN_BRACE, Ints, Spans
from seamline.options import TrafficOptions
from seamline.parse.envelopes.kinds import SYSLOG, Cell
from seamline.parse.head import Head, KeyPath
from seamline.parse.names import plain_name
from seamline.pipelines.traffic.recognising import catalogue
from seamline.pipelines.traffic.recognising.names import (
    Given,
    Naming,
    describes_hits,
    dialect_of,
    naming_of,
    without_units,
)
from seamline.pipelines.traffic.recognising.patterns import compile_pattern, name_in, strict_steps
from seamline.pipelines.traffic.recognising.variants import may_have_variants, variants_of
from seamline.pipelines.traffic.scanning.formats import GIVEN, Format, PatternFormat
from seamline.pipelines.traffic.scanning.named import JsonFormat, PairsFormat, TableFormat, may_be_header
from seamline.pipelines.traffic.scanning.objects import outlines, paths_in
from seamline.pipelines.traffic.scanning.pairs import KEY_VALUE, LTSV, Syntax, pair_keys
from seamline.pipelines.traffic.scanning.w3c import W3C_FIELDS, W3CFormat

_SEVEN_COLUMNS = ("remotehost", "rfc931", "authuser", "date", "request", "status", "bytes")
_EVENT_KEYS = frozenset({"level", "lvl", "severity", "msg", "message"})
_FEWEST_PAIRS = 2
_ROWS_TO_LOOK_AT = 20
_MOST_TITLES = 500  # lines above a header


class Proposal(NamedTuple):
    format: Format
    rows: Ints  # of the lines that suggest it


@dataclass(frozen=True)
class Proposer:
    """Proposes only what the options allow."""

    given: Given
    only: str | None  # the name of a format
    log_format: str | None

    @classmethod
    def of(cls, options: TrafficOptions) -> "Proposer":
        named = name_in(options.log_format) if options.log_format else None
        only = options.input_format and options.input_format.lower()
        if only and only not in catalogue.NAMES:
            raise UsageError(f"the input format must be one of {', '.join(sorted(catalogue.NAMES))}")
        if only and options.log_format:
            raise UsageError("give --input-format or --log-format, not both")
        only = named or catalogue.NICKNAMES.get(only or "", only)
        return cls(tuple(options.fields), only, None if named else options.log_format)

    def allows(self, *names: str) -> bool:
        return not self.log_format and self.only in (None, *names)

    def patterns(self, are_common: bool) -> list[PatternFormat]:
        """The formats whose pattern is known: those of the Common family, or the others."""
        if self.log_format:
            return (
                []
                if are_common
                else [PatternFormat(GIVEN, self.log_format, compile_pattern(self.log_format))]
            )
        return [known for known in _built_in(are_common) if self.allows(known.name)]

    def variants(self, lines: Spans, must_be_sure: bool, are_hits: bool = False) -> Iterator[Proposal]:
        """Known hits need no sifting, whose kernels a first run would have to compile."""
        rows = defaultdict[str, list[int]](list)
        likely = np.arange(lines.size if self.allows(*catalogue.COMMON_FAMILY) else 0)
        if len(likely) and not are_hits:
            likely = np.flatnonzero(may_have_variants(lines))
        if len(likely) and not are_hits:  # syslog's sender is no client
            likely = likely[~SYSLOG.open(lines.take(likely)).is_wrapped]
        for row in likely.tolist():
            variants = variants_of(lines.item(row))
            if must_be_sure:
                variants = variants[:1] if len({variant.client for variant in variants}) == 1 else ()
            for variant in variants:
                rows[variant.pattern].append(row)
        for pattern, places in rows.items():
            name = catalogue.COMMON_FAMILY["$host" in pattern]
            if self.allows(name):
                derived = PatternFormat(name, pattern, strict_steps(pattern), catalogue.COMBINED_REST)
                yield Proposal(derived, np.array(places))

    def keyed(self, lines: Spans, are_stamped: bool, also_together: bool = False) -> Iterator[Proposal]:
        """JSON and pairs, by each line's own keys. `also_together` first adds the keys of all the hits."""
        if self.log_format or not lines.size:
            return
        is_json = (lines.data[lines.starts] == OPEN_BRACE).all()
        for syntax in (None,) if is_json else (None, LTSV, KEY_VALUE):
            shapes, codes = distinct(pair_keys(lines, syntax) if syntax else outlines(lines))
            found, keys = defaultdict[Format, list[int]](list), dict[KeyPath, None]()
            for code in range(shapes.size):
                paths = _pair_paths(shapes.item(code), syntax) if syntax else paths_in(shapes.item(code))
                for log_format in (
                    self._keyed(paths, syntax, are_stamped) if len(paths) >= _FEWEST_PAIRS else ()
                ):
                    found[log_format].append(code)
                    keys |= dict.fromkeys(paths if also_together else ())
            together = self._keyed(tuple(keys), syntax, are_stamped) if keys else ()
            for log_format in dict.fromkeys([*together, *found]):
                yield Proposal(log_format, np.flatnonzero(np.isin(codes, found[log_format])))

    def _keyed(self, paths: tuple[KeyPath, ...], syntax: Syntax | None, is_stamped: bool) -> Iterator[Format]:
        paths = _with_headers(paths, self.given)
        names = tuple(".".join(path) for path in paths)
        for naming in _namings(names, self.given, syntax is LTSV):
            fields = set(naming.columns)
            if "status" in fields:  # an envelope may have the time
                is_hit = describes_hits({*fields, "time"} if is_stamped else fields)
            else:  # programs of every kind write pairs and events that name a path
                is_event = syntax or not _EVENT_KEYS.isdisjoint(names)
                is_hit = describes_hits(fields) and bool(self.given or self.only or not is_event)
            if is_hit and self.allows(syntax.name if syntax else "json", naming.dialect):
                yield PairsFormat(naming, syntax) if syntax else JsonFormat(naming, paths)

    def headed(self, lines: Spans, open_rows: Ints, where: str) -> Iterator[Format]:
        """W3C and CSV, by the first header among the lines that nothing else reads."""
        if self.log_format:
            return
        comments = open_rows[np.isin(lines.data[lines.starts[open_rows]], (HASH, 0xEF))]
        directives = (lines.item(row) for row in comments.tolist())
        if directive := next(filter(W3C_FIELDS.match, directives), None):
            dialect = dialect_of(directive.decode(errors="replace").split())
            yield from [W3CFormat(self.given)] if self.allows("w3c", dialect.name) else []
            return
        first = open_rows[:_MOST_TITLES].tolist()
        likely = (row for row in first if self.given or may_be_header(lines.item(row)))
        for row in likely:
            for _, mark, names in Head.of(lines.take(slice(row, row + 1))).headers([0]):
                if tables := self._tables(names, mark, where, map(lines.item, range(row + 1))):
                    yield from tables
                    return
        head = Head.of(lines.take(open_rows[:_ROWS_TO_LOOK_AT]))
        for mark in head.delimiters():
            if any(_is_common_row(cells) for cells in head.rows(mark)):
                yield from self._tables(_SEVEN_COLUMNS, mark, where, ())

    def _tables(self, names: Sequence[str], mark: str, where: str, above: Iterable[bytes]) -> list[Format]:
        namings = [
            naming
            for naming in _namings(tuple(names), self.given, host_may_be_client=True)
            if describes_hits(naming.columns) and self.allows("csv", naming.dialect)
        ]
        headings = frozenset(above if namings else ())
        return [TableFormat(naming, ord(mark), where, headings) for naming in namings]


def names_cells(line: bytes) -> bool:
    """Whether a line may be the header of an export that has lines of a log in one of its columns."""
    return bool(re.fullmatch(rb"[^\d,;\t|]*[,;\t|]\D*", line))


def cells_in(lines: Spans) -> Iterator[Cell]:
    """For each delimiter, the column with the most text, which may hold whole lines of a log."""
    head = Head.of(lines.take(slice(_ROWS_TO_LOOK_AT)))
    for mark in head.delimiters():
        sizes = defaultdict[int, int](int)
        for cells in head.rows(mark):
            for column, cell in enumerate(cells if len(cells) > 1 else ()):
                sizes[column] += len(cell)
        if sizes:
            column = max(sizes, key=sizes.__getitem__)
            yield Cell(f"column {column + 1} of CSV", ord(mark), column)


@functools.cache
def _built_in(are_common: bool) -> list[PatternFormat]:
    return [
        PatternFormat(name, pattern, strict_steps(pattern), known.rest, is_built_in=True)
        for name, known in catalogue.PATTERNS.items()
        for pattern in known.patterns
        if (name in catalogue.COMMON_FAMILY) == are_common
    ]


def _namings(names: tuple[str, ...], given: Given, host_may_be_client: bool) -> Iterable[Naming]:
    """A date may stand beside a whole stamp, or go with a time of day."""
    return dict.fromkeys(naming_of(names, given, host_may_be_client, has_date) for has_date in (False, True))


@functools.lru_cache(1024)
def _with_headers(paths: tuple[KeyPath, ...], given: Given) -> tuple[KeyPath, ...]:
    """Servers log a header only for the requests that have it."""
    names = [".".join(path) for path in paths]
    keys = {**dialect_of(names).keys, **dict(without_units(given))}
    wanted = [keys[field] for field in ("agent", "referrer", "forwarded") if field in keys]
    present = set(map(plain_name, names)) if wanted else set()
    return (*paths, *(tuple(name.split(".")) for name in wanted if plain_name(name) not in present))


def _pair_paths(keys: bytes, syntax: Syntax) -> tuple[KeyPath, ...]:
    return tuple((key,) for key in keys.decode().split(chr(syntax.sign))[:-1])


def _is_common_row(cells: Sequence[str]) -> bool:
    """The Common Log Format as CSV, without its header."""
    return len(cells) >= len(_SEVEN_COLUMNS) and bool(
        re.fullmatch(r"[A-Z]+ \S.*,\d{3}", ",".join(cells[4:6]))
    )
