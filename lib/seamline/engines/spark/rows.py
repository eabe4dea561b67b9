"""Items and tables as the Arrow batches that pass between Spark and a task."""

from __future__ import annotations

import pickle
from collections.abc import Callable, Iterable, Iterator
from itertools import groupby
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

if TYPE_CHECKING:
    import polars as pl

Batches = Iterable[pa.RecordBatch]
Numbered = Iterator[tuple[int, Any]]

PART_COLUMN = "seamline_part"
_ROWS_PER_ITEM = 250_000


def pack_row(part: int, *items: Any) -> Batches:
    columns = [pa.Array.from_buffers(pa.int64(), 1, [None, pa.py_buffer(np.array([part], np.int64))])]
    for item in items:
        pickled = pickle.dumps(item, pickle.HIGHEST_PROTOCOL)
        offsets = pa.py_buffer(np.array([0, len(pickled)], np.int32))
        columns.append(pa.Array.from_buffers(pa.binary(), 1, [None, offsets, pa.py_buffer(pickled)]))
    return [pa.RecordBatch.from_arrays(columns, ["part", "item", "summary"][: len(columns)])]


def unpack(batches: Batches) -> Numbered:
    for batch in batches:
        for part, item in zip(batch[0].to_pylist(), batch[1], strict=True):
            yield part, pickle.loads(item.as_buffer())


def tables_of(batches: Batches) -> Numbered:
    """Join Spark's small batches into tables that are worth a kernel call."""
    import polars as pl

    seen = 0

    def key(batch: pa.RecordBatch) -> tuple[int, int]:
        nonlocal seen
        seen += batch.num_rows
        return batch[PART_COLUMN][0].as_py(), seen // _ROWS_PER_ITEM

    for (part, _), group in groupby((batch for batch in batches if batch.num_rows), key):
        yield part, pl.DataFrame(pa.Table.from_batches(list(group))).drop(PART_COLUMN)


def table_writer(schema: pl.Schema) -> tuple[Callable[[int, pl.DataFrame], Batches], str]:
    """What turns a part's table into batches, and their schema as Spark declares it."""
    import polars as pl

    kinds = {
        pl.String: "string",
        pl.Int64: "long",
        pl.Int32: "int",
        pl.Float64: "double",
        pl.Datetime: "timestamp",
    }
    arrow = {"string": pa.string(), "long": pa.int64(), "int": pa.int32(), "double": pa.float64()}
    columns = {name: kinds[kind.base_type()] for name, kind in schema.items()}
    target = pa.schema({name: arrow.get(kind, pa.timestamp("us", "UTC")) for name, kind in columns.items()})

    def convert(_: int, table: pl.DataFrame) -> Batches:
        converted = table.to_arrow(compat_level=pl.CompatLevel.oldest()).cast(target, safe=False)
        return list(converted.to_batches())

    return convert, ", ".join(f"`{name.replace('`', '``')}` {kind}" for name, kind in columns.items())
