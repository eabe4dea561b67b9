"""Items and tables as the Arrow batches that pass between Spark and a task."""

from __future__ import annotations

import pickle
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import groupby
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pyarrow as pa

from seamline.engines.base import Kernel, TableKernel
from seamline.errors import UsageError

if TYPE_CHECKING:
    import polars as pl
    from pyspark.sql import DataFrame

Batches = Iterable[pa.RecordBatch]
Numbered = Iterator[tuple[int, Any]]

PACKED_SCHEMA = "part long, item binary"
PART_COLUMN = "seamline_part"
_ROWS_PER_ITEM = 250_000
# For each plain type of Polars, the type that holds all its values in Spark, and the same in Arrow.
_PLAIN_TYPES = {
    **dict.fromkeys(("String", "Categorical", "Enum", "Time", "Null"), ("string", pa.string())),
    **dict.fromkeys(("Int16", "UInt8"), ("short", pa.int16())),
    **dict.fromkeys(("Int32", "UInt16"), ("int", pa.int32())),
    **dict.fromkeys(("Int64", "UInt32"), ("long", pa.int64())),
    **dict.fromkeys(("Float16", "Float32"), ("float", pa.float32())),
    **dict.fromkeys(("Int128", "UInt128"), ("decimal(38,0)", pa.decimal128(38, 0))),
    "Int8": ("byte", pa.int8()),
    "UInt64": ("decimal(20,0)", pa.decimal128(20, 0)),
    "Float64": ("double", pa.float64()),
    "Boolean": ("boolean", pa.bool_()),
    "Binary": ("binary", pa.binary()),
    "Date": ("date", pa.date32()),
    "Duration": ("interval day to second", pa.duration("us")),
}


def pack_row(part: int, item: Any) -> Batches:
    parts = pa.Array.from_buffers(pa.int64(), 1, [None, pa.py_buffer(np.array([part], np.int64))])
    pickled = pickle.dumps(item, pickle.HIGHEST_PROTOCOL)
    offsets = pa.py_buffer(np.array([0, len(pickled)], np.int32))
    items = pa.Array.from_buffers(pa.binary(), 1, [None, offsets, pa.py_buffer(pickled)])
    return [pa.RecordBatch.from_arrays([parts, items], ["part", "item"])]


def unpack(batches: Batches) -> Numbered:
    for batch in batches:
        for part, item in zip(batch[0].to_pylist(), batch[1], strict=True):
            yield part, pickle.loads(item.as_buffer())


def plainly_named(frame: DataFrame) -> DataFrame:
    """Spark reads dots and backticks in a name as syntax, and ignores its case."""
    return frame.toDF(*(f"c{index}" for index in range(len(frame.columns))))


def plain_column(frame: DataFrame, name: str) -> str:
    return f"c{frame.columns.index(name)}"


def tables_of(names: Sequence[str], batches: Batches) -> Numbered:
    """Join Spark's small batches into tables that are worth a kernel call, and give their columns names."""
    import polars as pl

    seen = 0

    def key(batch: pa.RecordBatch) -> tuple[int, int]:
        nonlocal seen
        seen += batch.num_rows
        return batch[PART_COLUMN][0].as_py(), seen // _ROWS_PER_ITEM

    for (part, _), group in groupby((batch for batch in batches if batch.num_rows), key):
        table = pa.Table.from_batches(list(group)).drop_columns(PART_COLUMN)
        yield part, pl.DataFrame(table.rename_columns(names))


def apply_kernel(kernel: Kernel, values: pa.Array, kind: pa.DataType) -> pa.Array:
    import polars as pl

    return kernel(pl.Series(values)).to_arrow(compat_level=pl.CompatLevel.oldest()).cast(kind)


class AddedStruct(NamedTuple):
    """The columns that a kernel adds, as one struct with plain names."""

    kind: pa.StructType
    declared: str

    @classmethod
    def of(cls, schema: pl.Schema) -> AddedStruct:
        types = {f"f{at}": _spark_type(name, kind) for at, (name, kind) in enumerate(schema.items())}
        fields = ", ".join(f"{name}: {declared}" for name, (declared, _) in types.items())
        return cls(pa.struct({name: arrow for name, (_, arrow) in types.items()}), f"struct<{fields}>")

    def apply(self, kernel: TableKernel, values: pa.Array) -> pa.Array:
        import polars as pl

        table = _as_arrow(kernel(pl.Series(values)))
        pairs = zip(table.columns, self.kind, strict=True)
        arrays = [column.combine_chunks().cast(field.type, safe=False) for column, field in pairs]
        return pa.StructArray.from_arrays(arrays, fields=list(self.kind))


def table_writer(schema: pl.Schema) -> tuple[Callable[[int, pl.DataFrame], Batches], str]:
    """What turns a part's table into batches, and their schema as Spark declares it."""
    types = {name: _spark_type(name, kind) for name, kind in schema.items()}
    target = pa.schema({name: arrow for name, (_, arrow) in types.items()})

    def convert(_: int, table: pl.DataFrame) -> Batches:
        return list(_as_arrow(table).cast(target, safe=False).to_batches())

    return convert, ", ".join(f"{quoted(name)} {declared}" for name, (declared, _) in types.items())


def _as_arrow(table: pl.DataFrame) -> pa.Table:
    import polars as pl

    if wide := [column for column in table if column.dtype in (pl.Int128, pl.UInt128)]:  # not in Arrow
        table = table.with_columns(map(_as_decimal, wide))
    return table.to_arrow(compat_level=pl.CompatLevel.oldest())


def _spark_type(name: str, kind: Any) -> tuple[str, pa.DataType]:
    import polars as pl

    if isinstance(kind, pl.Datetime):
        zone = kind.time_zone and "UTC"
        return "timestamp" if zone else "timestamp_ntz", pa.timestamp("us", zone)
    if isinstance(kind, pl.Decimal):
        return f"decimal({kind.precision},{kind.scale})", pa.decimal128(kind.precision, kind.scale)
    if isinstance(kind, pl.List | pl.Array):
        declared, arrow = _spark_type(name, kind.inner)
        return f"array<{declared}>", pa.list_(arrow)
    if isinstance(kind, pl.Struct):
        types = {field.name: _spark_type(name, field.dtype) for field in kind.fields}
        fields = ", ".join(f"{quoted(field)}: {declared}" for field, (declared, _) in types.items())
        return f"struct<{fields}>", pa.struct({field: arrow for field, (_, arrow) in types.items()})
    if kind.base_type().__name__ == "Map":  # not in every version of Polars
        (key, arrow_key), (value, arrow_value) = _spark_type(name, kind.key), _spark_type(name, kind.value)
        return f"map<{key}, {value}>", pa.map_(arrow_key, arrow_value)
    if plain := _PLAIN_TYPES.get(kind.base_type().__name__):
        return plain
    raise UsageError(f"the column {name!r} holds {kind}, for which Spark has no type; cast it or drop it")


def _as_decimal(column: pl.Series) -> pl.Series:
    import polars as pl

    decimals = column.cast(pl.Decimal(38, 0), strict=False)
    if decimals.null_count() > column.null_count():
        raise UsageError(f"the column {column.name!r} holds a number of 39 digits, and Spark's have 38")
    return decimals


def quoted(name: str) -> str:
    return f"`{name.replace('`', '``')}`"
