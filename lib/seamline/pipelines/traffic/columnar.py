"""Logs in Parquet and ORC. A split takes its share of the file's row groups or stripes."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any, BinaryIO, NamedTuple

import narwhals as nw
import polars as pl
import pyarrow as pa

from seamline.errors import SeamlineError
from seamline.pipelines.traffic.reading.frames import CHUNK_ROWS, TablePlan, learn_table, plan_table
from seamline.pipelines.traffic.reading.hits import Reading
from seamline.pipelines.traffic.reading.parser import Learnt, Parser
from seamline.sources.files import Source
from seamline.sources.splits import Split


class _TableFile(NamedTuple):
    schema: pa.Schema
    pieces: int  # row groups or stripes
    read: Callable[[int, list[str]], Iterator[pa.RecordBatch]]


def prove_table(source: Source, reading: Reading) -> tuple[Parser, str]:
    """A parser that has learnt from its first rows, and how they are read in words."""
    parser = Parser(source.name, reading, Learnt())
    for plan, rows in table_chunks(Split(0, source), reading):
        learn_table(plan, rows, parser)
        described = ", ".join(f"{field}={column}" for field, column in plan.columns.items())
        return parser, f"{source.name}: a table with {described}"
    return parser, f"{source.name}: a table with no rows"


def table_chunks(split: Split, reading: Reading) -> Iterator[tuple[TablePlan, pl.DataFrame]]:
    """The same rows in each chunk, whichever columns the reading needs."""
    source = split.source
    with _opened(source) as file:
        leaves = dict(_leaves(list(file.schema)))
        schema = nw.from_native(_flat(file.schema.empty_table(), list(leaves))).collect_schema()
        plan = plan_table(schema, source.name, reading)
        tops = list(dict.fromkeys(leaves[column] for column in plan.columns.values()))
        end = source.size if split.end is None else split.end
        for piece in range(file.pieces * split.start // source.size, file.pieces * end // source.size):
            for batch in file.read(piece, tops):
                rows = _flat(pa.table(batch), list(plan.columns.values()))
                named = pl.DataFrame(rows.rename_columns(list(plan.columns)))
                yield from ((plan, some) for some in named.iter_slices(CHUNK_ROWS))


@contextlib.contextmanager
def _opened(source: Source) -> Iterator[_TableFile]:
    if source.compressed:
        raise SeamlineError(f"{source.name}: a Parquet or ORC file cannot be read compressed; unpack it")
    with source.open() as stream:
        is_parquet = stream.read(4) == b"PAR1"
        try:
            yield _parquet(stream) if is_parquet else _orc(stream)
        except (pa.ArrowException, OSError) as error:
            kind = "Parquet" if is_parquet else "ORC"
            raise SeamlineError(f"{source.name}: cannot be read as {kind}: {error}") from error


def _parquet(stream: BinaryIO) -> _TableFile:
    from pyarrow.parquet import ParquetFile

    file = ParquetFile(stream, pre_buffer=False)

    def read(group: int, columns: list[str]) -> Any:
        return file.iter_batches(CHUNK_ROWS, [group], columns, use_threads=False)

    return _TableFile(file.schema_arrow, file.num_row_groups, read)


def _orc(stream: BinaryIO) -> _TableFile:
    from pyarrow.orc import ORCFile

    file = ORCFile(stream)

    def read(stripe: int, columns: list[str]) -> Iterator[pa.RecordBatch]:
        # Given names, the reader takes a dot for a path, and so would miss a column that has one.
        yield file.read_stripe(stripe, columns if all("." not in name for name in columns) else None)

    return _TableFile(file.schema, file.nstripes, read)


def _leaves(fields: Sequence[pa.Field]) -> Iterator[tuple[str, str]]:
    """The path of each plain value, and the column that it is in. Lists and maps hold no field of a hit."""
    for field in fields:
        if pa.types.is_struct(field.type):
            yield from ((path, field.name) for path, _ in _leaves(field.flatten()))
        elif not pa.types.is_nested(field.type):
            yield field.name, field.name


def _flat(table: pa.Table, paths: list[str]) -> pa.Table:
    while any(map(pa.types.is_struct, table.schema.types)):
        table = table.flatten()
    return table.select([table.column_names.index(path) for path in paths])
