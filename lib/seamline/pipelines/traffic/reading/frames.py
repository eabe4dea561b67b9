"""Hits from DataFrames, and hits as a DataFrame."""

from collections.abc import Iterator
from functools import reduce
from typing import Any

import narwhals as nw
import numpy as np
import polars as pl

from seamline.engines.base import Engine, Parts
from seamline.errors import SeamlineError, UsageError
from seamline.fields import COLUMNS
from seamline.kernels.columns import to_spans
from seamline.kernels.text import Spans
from seamline.parse.layouts import compile_layout
from seamline.parse.stamps import ZONED, ZONELESS, Stamps, parse_stamps
from seamline.pipelines.ranges.reading.typed import as_addresses, require_address_type
from seamline.pipelines.traffic.reading.candidates import read_candidates
from seamline.pipelines.traffic.reading.hits import Hits, Reading, admit, distinct_values
from seamline.pipelines.traffic.reading.parser import Parser, guess_layout, refuse_unless_empty
from seamline.pipelines.traffic.reading.reader import Parsed
from seamline.pipelines.traffic.recognising.names import check_given, describes_hits, naming_of
from seamline.pipelines.traffic.scanning.formats import are_times_of_day, with_date
from seamline.sources.rejects import Reject, Tally

_LINE_COLUMNS = ("value", "line", "record", "message", "log")
_ADDRESS_FIELDS = {"client", "forwarded"}
_SAMPLE_ROWS = 1000
_CHUNK_ROWS = 50_000
_MICROS = 10**6


def parse_frame(
    engine: Engine, frame: nw.LazyFrame[Any], index: int, name: str, reading: Reading
) -> Parts[Parsed]:
    """A frame with a column for each field of a hit, or with a column of log lines."""
    names = list(frame.collect_schema())
    given = reading.options.fields
    naming = naming_of(tuple(names), tuple(given))
    columns = dict(naming.taken)
    parser = Parser(name, reading)
    if describes_hits(columns):
        check_given(names, columns, given, name)
        wanted = {field: column for field, column in columns.items() if field in reading.fields | {"date"}}
        for field in _ADDRESS_FIELDS & set(wanted):
            require_address_type(wanted[field], frame.collect_schema()[wanted[field]])
        chosen = engine.select(frame, wanted)
        return engine.rows(chosen).flat_map(
            lambda rows: _parse_columns(rows, index, parser.fork(), naming.unit)
        )
    column = names[0] if len(names) == 1 else next((name for name in _LINE_COLUMNS if name in names), None)
    if column is None:
        raise UsageError(
            f"{name} needs a time and a request or path, or log lines in a column named value; "
            f"it has {', '.join(map(repr, names))}. Name the columns with fields="
        )
    chosen = engine.select(frame, {"line": column})
    for sample in engine.rows(chosen.head(_SAMPLE_ROWS)).collect():
        if not parser.learn(lines := _lines(sample), complete=sample.height < _SAMPLE_ROWS):
            refuse_unless_empty(parser, lines)
    return engine.rows(chosen).flat_map(lambda rows: _parse_lines(rows, index, parser.fork()))


def hits_frame(hits: Hits, reading: Reading) -> pl.DataFrame:
    columns = {}
    for name in (*COLUMNS, *reading.options.added):
        values, rows = distinct_values(hits, name, reading)
        columns[name] = values if isinstance(rows, slice) else values.gather(rows)
    return pl.DataFrame(columns)


def _texts(column: pl.Series) -> Spans:
    if isinstance(column.dtype, pl.Duration):
        column = column.dt.total_nanoseconds().cast(pl.String) + "ns"
    return as_addresses(column) if column.name in _ADDRESS_FIELDS else to_spans(column)


def _lines(rows: pl.DataFrame) -> Spans:
    column = rows.to_series()
    return to_spans(column.str.strip_chars_end("\r\n") if column.dtype == pl.String else column)


def _parse_lines(rows: pl.DataFrame, index: int, parser: Parser) -> Iterator[Parsed]:
    for some in rows.iter_slices(_CHUNK_ROWS):
        tally, rejected = Tally(index), list[bytes]()
        hits = parser.parse(_lines(some), tally, rejected)
        tally.rejects = [reject._replace(line=-1) for reject in tally.rejects]  # rows have no numbers
        yield Parsed(hits, tally, rejected)


def _parse_columns(rows: pl.DataFrame, index: int, parser: Parser, unit: int) -> Iterator[Parsed]:
    for some in rows.iter_slices(_CHUNK_ROWS):
        fields = {column.name: _texts(column) for column in some if column.name not in ("time", "date")}
        stamps = _stamps(some, parser)
        hits, checks = read_candidates(
            fields, stamps._replace(seconds=parser.clock.settle(stamps)), parser.reading, unit
        )
        good = reduce(np.logical_and, checks.values())
        tally = Tally(index, some.height)
        tally.counts["read"] = some.height
        bad = np.flatnonzero(~good)
        rejected = [", ".join(map(str, row)).encode() for row in some[bad].iter_rows()]
        causes = (next(cause for cause, passed in checks.items() if not passed[row]) for row in bad)
        tally.reject(
            len(bad), (Reject(-1, cause, text) for cause, text in zip(causes, rejected, strict=True))
        )
        yield Parsed(admit(hits.take(good), parser.reading, tally), tally, rejected)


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
