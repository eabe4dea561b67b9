"""The user's rows and the added columns, as a table and as text."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from seamline.destinations.base import Form, Output
from seamline.destinations.encode import TIME_FORMAT, csv_rows, json_rows
from seamline.engines.base import Parts
from seamline.pipelines.ranges.lookup.batches import AddressRows
from seamline.pipelines.ranges.lookup.json_lines import decoded

LOOKUP, STRANGERS = "lookup", "not_addresses"


def batches_output(batches: Parts[AddressRows], own: pl.Schema, added: pl.Schema) -> Output:
    rows, schema = partial(_rows, own, list(added)), pl.Schema({**own, **added})
    forms = _forms(rows, schema) | {"jsonl": Form(partial(_json_lines, rows, list(added)))}
    return Output(LOOKUP, batches, rows, lambda: schema, forms, _count)


def frame_output(tables: Parts[pl.DataFrame], schema: pl.Schema) -> Output:
    return Output(LOOKUP, tables, lambda table: table, lambda: schema, _forms(lambda table: table, schema))


def _forms(rows: Callable[[Any], pl.DataFrame], schema: pl.Schema) -> dict[str, Form]:
    header = csv_rows(pl.DataFrame([list(schema)], orient="row"))
    return {
        "csv": Form(lambda item: csv_rows(_writable(rows(item), keeps_nested=False)), header),
        "jsonl": Form(lambda item: json_rows(_writable(rows(item), keeps_nested=True))),
    }


def _count(batch: AddressRows) -> Mapping[str, int]:
    return {STRANGERS: int(np.count_nonzero(batch.addresses.families == 0))}


def _rows(own: pl.Schema, added: Sequence[str], batch: AddressRows) -> pl.DataFrame:
    table = decoded(batch.own, own) if isinstance(batch.own, pl.Series) else batch.own
    columns = {name: _conformed(table, name, kind) for name, kind in own.items()}
    return pl.DataFrame(columns | {name: batch.added[name] for name in added})


def _conformed(table: pl.DataFrame, name: str, kind: pl.DataType) -> pl.Series:
    """Files may differ in their columns, and in a column's type."""
    if name not in table:
        return pl.Series(dtype=kind).clear(len(table))
    column = table.get_column(name)
    if column.dtype == kind:
        return column
    return (_as_text(column) if kind == pl.String else column).cast(kind)


def _json_lines(
    rows: Callable[[AddressRows], pl.DataFrame], added: Sequence[str], batch: AddressRows
) -> bytes:
    """A line that came as JSON stays as it was written, and gains keys."""
    if isinstance(batch.own, pl.DataFrame):
        return json_rows(_writable(rows(batch), keeps_nested=True))
    found = _writable(pl.DataFrame({name: batch.added[name] for name in added}), keeps_nested=True)
    pieces = pl.DataFrame({"own": batch.own, "added": found.to_struct().struct.json_encode()})
    opening = pl.col("own").str.strip_suffix("}").str.strip_chars_end()
    comma = pl.when(opening == "{").then(pl.lit("")).otherwise(pl.lit(","))
    lines = pl.concat_str(opening, comma, pl.col("added").str.slice(1), pl.lit("\n"))
    return str(pieces.select(lines.str.join("")).item()).encode()


def _writable(table: pl.DataFrame, keeps_nested: bool) -> pl.DataFrame:
    """With text for the types that text forms lack. Its columns have plain names if it is for CSV."""

    def is_fit(kind: pl.DataType) -> bool:
        return kind.is_numeric() or kind in (pl.String, pl.Boolean) or (keeps_nested and kind.is_nested())

    columns = {column.name: column if is_fit(column.dtype) else _as_text(column) for column in table}
    return pl.DataFrame(
        columns if keeps_nested else {str(at): own for at, own in enumerate(columns.values())}
    )


def _as_text(column: pl.Series) -> pl.Series:
    column, kind = column.alias("value"), column.dtype
    if kind.is_nested():
        encoded = column.to_frame().to_struct().struct.json_encode()
        return encoded.str.strip_prefix('{"value":').str.strip_suffix("}").set(column.is_null(), None)
    if isinstance(kind, pl.Datetime) and kind.time_zone:
        return column.dt.convert_time_zone("UTC").dt.to_string(TIME_FORMAT)
    if kind == pl.Datetime:
        return column.dt.to_string(TIME_FORMAT.removesuffix("Z"))
    if kind == pl.Binary:
        return column.bin.encode("hex")
    return column.dt.to_string("iso") if kind.is_temporal() else column.cast(pl.String)
