"""Reading typed columns: DataFrames, Parquet files and MySQL tables."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import narwhals as nw
import numpy as np
import polars as pl

from seamline.engines.base import Engine, Parts
from seamline.errors import SeamlineError
from seamline.kernels.columns import to_column, to_spans
from seamline.options import ListOptions
from seamline.parse.names import plain_name
from seamline.pipelines.ranges.model import Block, ListTally
from seamline.pipelines.ranges.reading.entries import NOT_ENTRY, NOTHING, parse_entries
from seamline.pipelines.ranges.reading.reader import (
    EntryReader,
    Listing,
    gather_blocks,
    join_cells,
    require_fields,
)
from seamline.pipelines.ranges.reading.typed import entry_texts
from seamline.pipelines.ranges.recognising.columns import Columns, choose_columns
from seamline.pipelines.ranges.recognising.spellings import LEAST_ADDRESS, is_range_name
from seamline.sources.files import Source

_SAMPLE_ROWS = 100
_BATCH_ROWS = 250_000
_ROW_BITS = 36  # a row's place is its part, and then its number in that part


def table_columns(
    names: Sequence[str], sample: pl.DataFrame | None, options: ListOptions, where: str
) -> Columns:
    rows: list[Any] = []
    if sample is not None:
        texts = [_sample_cells(column, options) for column in sample]
        rows = [[cell.strip() for cell in row] for row in zip(*texts, strict=True)]
    columns = choose_columns(names, rows, options, where)
    if columns is None:
        raise SeamlineError(
            f"{where}: found no ranges in {', '.join(names)}; name their columns with --columns"
        )
    columns.require_certainty(where)
    return columns


def sample_of_types(types: Mapping[str, str]) -> pl.DataFrame | None:
    """For a MySQL table whose `start` and `end` may be times, a row of values such as its types hold."""
    ends = [name for name in types if plain_name(name) in ("start", "end")]
    if not any(re.match(r"\w*int\b|date|time", types[name]) for name in ends):
        return None

    def cell(name: str) -> str:
        if name in ends:
            return "a time" if re.match("date|time", types[name]) else str(LEAST_ADDRESS)
        return "192.0.2.1" if "char" in types[name] and re.search(r"(?i)(?:\b|_)ip$", name) else ""

    return pl.DataFrame({name: [cell(name)] for name in types})


def frame_sample(engine: Engine, frame: nw.LazyFrame[Any]) -> pl.DataFrame | None:
    """The first rows. A column of a type that only Spark has is all null."""
    schema = frame.collect_schema()
    known = {name: name for name, kind in schema.items() if kind != nw.Unknown}
    for rows in engine.rows(engine.select(frame, known).head(_SAMPLE_ROWS)).collect() if known else []:
        return pl.DataFrame({name: rows[name] if name in known else [None] * len(rows) for name in schema})
    return None


def _sample_cells(column: pl.Series, options: ListOptions) -> Sequence[str]:
    if column.dtype.is_nested() or column.dtype.is_object() or column.dtype == pl.Duration:
        return [""] * len(column)
    # Only a name tells packed addresses from digests, and signed ones from other negative numbers.
    is_named = is_range_name(column.name) or column.name in options.columns
    is_typed = column.dtype == pl.Binary or (column.dtype.is_numeric() and column.dtype != pl.Float32)
    return to_column(entry_texts(column) if is_named and is_typed else to_spans(column)).to_list()


def names_to_read(names: Sequence[str], columns: Columns, reader: EntryReader, where: str) -> list[str]:
    require_fields(reader, columns, where)
    wanted = (columns.first, columns.second, *reader.columns_read(columns))
    return list(dict.fromkeys(names[column] for column in wanted if column is not None))


def read_tables(
    reader: EntryReader, names: Sequence[str], columns: Columns, part: int, tables: Iterator[pl.DataFrame]
) -> Iterator[Block]:
    def read(_: ListTally) -> Iterator[Listing]:
        place, action = part << _ROW_BITS, None if columns.action is None else names[columns.action]
        for table in tables:
            first = table[names[columns.first]]
            texts = entry_texts(first)
            if columns.second is not None:
                second = table[names[columns.second]]
                is_end = columns.joiner == b"-"
                texts = join_cells(texts, entry_texts(second) if is_end else to_spans(second), columns.joiner)
            grammar = columns.grammar._replace(integers=columns.integers or first.dtype.is_numeric())
            entries = parse_entries(texts, grammar)
            is_empty_row = table.select(pl.all_horizontal(pl.all().is_null())).to_series().to_numpy()
            entries.outcomes[(entries.outcomes == NOTHING) & ~is_empty_row] = NOT_ENTRY
            size, values = len(table), partial(_values, table, names, columns)
            places, rows = partial(np.arange, place, place := place + size), partial(np.arange, size)
            yield Listing(entries, places, rows, size, texts.item, values, action=action, names=table.columns)

    return gather_blocks(reader, read)


def _values(
    table: pl.DataFrame, names: Sequence[str], columns: Columns, name: str | None
) -> pl.Series | None:
    index = columns.label if name is None else columns.index_of(name)
    if index is None:
        return None
    column = table.get_column(names[index])
    return column.cast(pl.String) if column.dtype in (pl.Categorical, pl.Enum) else column


def parquet_tables(
    engine: Engine, source: Source, reader: EntryReader
) -> tuple[list[str], Columns, Parts[pl.DataFrame]]:
    import pyarrow.parquet

    with source.open() as stream:
        try:
            file = pyarrow.parquet.ParquetFile(stream)
        except ValueError as error:
            raise SeamlineError(f"{source.name}: not a whole Parquet file: {error}") from error
        names, groups = file.schema_arrow.names, range(file.num_row_groups)
        sample = next(map(pl.DataFrame, file.iter_batches(_SAMPLE_ROWS)), None)
    columns = table_columns(names, sample, reader.options, source.name)
    read = partial(_row_group, source, names_to_read(names, columns, reader, source.name))
    return names, columns, engine.spread(groups).flat_map(read)


def _row_group(source: Source, names: list[str], group: int) -> Iterator[pl.DataFrame]:
    import pyarrow.parquet

    with source.open() as stream:
        batches = pyarrow.parquet.ParquetFile(stream).iter_batches(
            _BATCH_ROWS, [group], names, use_threads=False
        )
        yield from map(pl.DataFrame, batches)
