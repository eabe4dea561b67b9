"""Reading typed columns: DataFrames, Parquet files and MySQL tables."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from seamline.engines.base import Engine, Parts
from seamline.errors import SeamlineError
from seamline.kernels.columns import to_column, to_spans
from seamline.options import ListOptions
from seamline.pipelines.ranges.model import Block, Ranges
from seamline.pipelines.ranges.reading.entries import NOT_ENTRY, NOTHING, parse_entries
from seamline.pipelines.ranges.reading.reader import EntryReader, gather_blocks, join_cells, reject_faults
from seamline.pipelines.ranges.recognising.columns import Columns, choose_columns
from seamline.sources.files import Source
from seamline.sources.rejects import Tally

SAMPLE_ROWS = 100
_BATCH_ROWS = 250_000
_ROW_BITS = 36  # a row's place is its part, and then its number in that part


def table_columns(
    names: Sequence[str], sample: pl.DataFrame | None, options: ListOptions, where: str
) -> Columns:
    rows: list[Any] = []
    if sample is not None:
        texts = [
            [""] * len(sample) if column.dtype.is_nested() else to_column(to_spans(column))
            for column in sample
        ]
        rows = [[cell.strip() for cell in row] for row in zip(*texts, strict=True)]
    columns = choose_columns(names, rows, options, where)
    if columns is None:
        raise SeamlineError(
            f"{where}: found no ranges in {', '.join(names)}; name their columns with --columns"
        )
    return columns


def names_to_read(names: Sequence[str], columns: Columns, labelled: bool) -> list[str]:
    wanted = (columns.first, columns.second, columns.label if labelled else None)
    return list(dict.fromkeys(names[column] for column in wanted if column is not None))


def read_tables(
    reader: EntryReader, names: Sequence[str], columns: Columns, part: int, tables: Iterator[pl.DataFrame]
) -> Iterator[Block]:
    def read(tally: Tally) -> Iterator[Iterator[Ranges]]:
        place = part << _ROW_BITS
        for table in tables:
            first = table[names[columns.first]]
            texts = to_spans(first)
            if columns.second is not None:
                texts = join_cells(texts, to_spans(table[names[columns.second]]), columns.joiner)
            grammar = columns.grammar._replace(integers=columns.integers or first.dtype.is_numeric())
            entries = parse_entries(texts, grammar)
            is_empty_row = table.select(pl.all_horizontal(pl.all().is_null())).to_series().to_numpy()
            entries.outcomes[(entries.outcomes == NOTHING) & ~is_empty_row] = NOT_ENTRY
            reject_faults(tally, entries, texts.item, int)
            tally.lines += len(table)
            labels = None
            if reader.labelled:
                tally.counts["labelled"] += columns.label_was_asked
                found = None if columns.label is None else to_column(to_spans(table[names[columns.label]]))
                labels = reader.labels(found, len(table), columns.label_was_asked)
            yield reader.ranges(entries, labels, np.arange(place, place := place + len(table)))

    return gather_blocks(reader.input, read, not reader.options.skip_bad)


def parquet_tables(
    engine: Engine, source: Source, options: ListOptions, labelled: bool
) -> tuple[list[str], Columns, Parts[pl.DataFrame]]:
    import pyarrow.parquet

    with source.open() as stream:
        try:
            file = pyarrow.parquet.ParquetFile(stream)
        except ValueError as error:
            raise SeamlineError(f"{source.name}: not a whole Parquet file: {error}") from error
        names, groups = file.schema_arrow.names, range(file.num_row_groups)
        sample = next(map(pl.DataFrame, file.iter_batches(SAMPLE_ROWS)), None)
    columns = table_columns(names, sample, options, source.name)
    read = partial(_row_group, source, names_to_read(names, columns, labelled))
    return names, columns, engine.spread(groups).flat_map(read)


def _row_group(source: Source, names: list[str], group: int) -> Iterator[pl.DataFrame]:
    import pyarrow.parquet

    with source.open() as stream:
        batches = pyarrow.parquet.ParquetFile(stream).iter_batches(
            _BATCH_ROWS, [group], names, use_threads=False
        )
        yield from map(pl.DataFrame, batches)
