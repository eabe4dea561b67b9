"""Hits from tables, be they DataFrames or files."""

from collections.abc import Iterator
from functools import reduce
from typing import Any, NamedTuple

import narwhals as nw
import numpy as np
import polars as pl

from seamline.engines.base import Engine, Parts
from seamline.errors import SeamlineError, UsageError
from seamline.kernels.columns import to_spans
from seamline.kernels.text import Spans, spans_of
from seamline.parse.layouts import compile_layout
from seamline.parse.stamps import ZONED, ZONELESS, Stamps, parse_stamps
from seamline.pipelines.ranges.reading.typed import as_addresses, require_address_type
from seamline.pipelines.traffic.reading.candidates import read_candidates
from seamline.pipelines.traffic.reading.hits import Reading, admit
from seamline.pipelines.traffic.reading.parser import Parser, guess_layout, refuse_unless_empty
from seamline.pipelines.traffic.reading.reader import Parsed, parse_lines
from seamline.pipelines.traffic.recognising.names import check_given, describes_hits, naming_of
from seamline.pipelines.traffic.scanning.formats import are_times_of_day, with_date
from seamline.sources.rejects import Reject, Tally

_LINE_COLUMNS = ("value", "line", "record", "message", "log")
_ADDRESS_FIELDS = {"client", "forwarded"}
_SAMPLE_ROWS = 1000
CHUNK_ROWS = 50_000
_MICROS = 10**6


class TablePlan(NamedTuple):
    """How a table holds hits: a column for each field, or one of log lines."""

    columns: dict[str, str]  # by field, or as `line`
    unit: int = 0  # of the latency

    @property
    def has_lines(self) -> bool:
        return "line" in self.columns


def plan_table(schema: nw.Schema, name: str, reading: Reading) -> TablePlan:
    names, given = list(schema), reading.options.fields
    naming = naming_of(tuple(names), tuple(given))
    columns = dict(naming.taken)
    if describes_hits(columns):
        check_given(names, columns, given, name)
        wanted = {field: column for field, column in columns.items() if field in reading.fields | {"date"}}
        for field in _ADDRESS_FIELDS & set(wanted):
            require_address_type(wanted[field], schema[wanted[field]])
        return TablePlan(wanted, naming.unit)
    column = names[0] if len(names) == 1 else next((name for name in _LINE_COLUMNS if name in names), None)
    if column is None:
        raise UsageError(
            f"{name} needs a time and a request or path, or log lines in a column named value; "
            f"it has {', '.join(map(repr, names))}. Name the columns with --field, or fields= in Python"
        )
    return TablePlan({"line": column})


def parse_frame(
    engine: Engine, frame: nw.LazyFrame[Any], index: int, name: str, reading: Reading
) -> Parts[Parsed]:
    plan, parser = plan_table(frame.collect_schema(), name, reading), Parser(name, reading)
    chosen = engine.select(frame, plan.columns)
    parts = engine.rows(chosen)
    if plan.has_lines and parts.is_stream:
        return parts.flat_map(lambda rows: _parse_arrivals(plan, rows, index, parser.fork()))
    for sample in engine.rows(chosen.head(_SAMPLE_ROWS)).collect() if plan.has_lines else ():
        learn_table(plan, sample, parser)
    return parts.flat_map(lambda rows: _parse_chunks(plan, rows, index, parser.fork()))


def learn_table(plan: TablePlan, first_rows: pl.DataFrame, parser: Parser) -> None:
    """Settle the format of its lines, or the layout of its times, for all tasks."""
    if not plan.has_lines:
        _stamps(first_rows, parser)
        return
    lines = _lines(first_rows.head(_SAMPLE_ROWS))
    if not parser.learn(lines, complete=lines.size < _SAMPLE_ROWS):
        refuse_unless_empty(parser, lines)


def parse_rows(plan: TablePlan, rows: pl.DataFrame, index: int, parser: Parser) -> Parsed:
    """The rows have the plan's columns, named by their fields."""
    if plan.has_lines:
        return parse_lines(_lines(rows), index, parser, are_numbered=False)
    return _parse_columns(rows, index, parser, plan.unit)


def _texts(column: pl.Series) -> Spans:
    if isinstance(column.dtype, pl.Duration):
        column = column.dt.total_nanoseconds().cast(pl.String) + "ns"
    return as_addresses(column) if column.name in _ADDRESS_FIELDS else to_spans(column)


def _lines(rows: pl.DataFrame) -> Spans:
    column = rows.to_series()
    return to_spans(column.str.strip_chars_end("\r\n") if column.dtype == pl.String else column)


def _parse_chunks(plan: TablePlan, rows: pl.DataFrame, index: int, parser: Parser) -> Iterator[Parsed]:
    return (parse_rows(plan, some, index, parser) for some in rows.iter_slices(CHUNK_ROWS))


def _parse_arrivals(plan: TablePlan, rows: pl.DataFrame, index: int, parser: Parser) -> Iterator[Parsed]:
    """A stream has no head to learn from, so each piece of it proves its own format."""
    is_proven = parser.learn(_lines(rows.head(_SAMPLE_ROWS)), complete=rows.height <= _SAMPLE_ROWS)
    if is_proven and parser.way and (parser.way.format.has_headings or parser.way.format.needs_order):
        raise SeamlineError(
            f"{parser.name}: {parser.way.format.name} lines need their header, which the rest of a stream "
            "lacks; give hits the columns, as readStream.csv makes them"
        )
    return _parse_chunks(plan, rows, index, parser)


def _parse_columns(rows: pl.DataFrame, index: int, parser: Parser, unit: int) -> Parsed:
    fields = {column.name: _texts(column) for column in rows if column.name not in ("time", "date")}
    stamps = _stamps(rows, parser)
    hits, checks = read_candidates(
        fields, stamps._replace(seconds=parser.clock.settle(stamps)), parser.reading, unit
    )
    good = reduce(np.logical_and, checks.values())
    tally = Tally(index, rows.height)
    tally.counts["read"] = rows.height
    bad = np.flatnonzero(~good)
    rejected = [", ".join(map(str, row)).encode() for row in rows[bad].iter_rows()]
    causes = (next(cause for cause, passed in checks.items() if not passed[row]) for row in bad)
    tally.reject(len(bad), (Reject(-1, cause, text) for cause, text in zip(causes, rejected, strict=True)))
    return Parsed(admit(hits.take(good), parser.reading, tally), tally, [spans_of(rejected)])


def _stamps(rows: pl.DataFrame, parser: Parser) -> Stamps:
    times = rows["time"]
    if isinstance(times.dtype, pl.Datetime):
        seconds, micros = np.divmod(times.dt.epoch("us").fill_null(0).to_numpy(), _MICROS)
        kinds = times.is_not_null().to_numpy() * (ZONED if times.dtype.time_zone else ZONELESS)
        return Stamps(seconds, micros * 1000, kinds.astype(np.uint8))
    texts = to_spans(times)
    if "date" in rows.columns and are_times_of_day(texts):
        texts = with_date({"date": to_spans(rows["date"]), "time": texts})["time"]
    parser.layout = parser.layout or guess_layout(texts, parser.name)
    if times.null_count() == len(times):
        return parse_stamps(texts, compile_layout("%s"), whole=True)  # any layout rejects them all
    if parser.layout is None:
        raise SeamlineError(
            f"{parser.name}: times such as {times[0]!r} are not recognised; give time_format="
        )
    return parse_stamps(texts, parser.layout, whole=True)
