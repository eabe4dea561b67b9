"""Any table as CSV or JSON lines."""

from __future__ import annotations

import io
from functools import partial
from typing import TYPE_CHECKING, Any

from seamline.destinations.base import Form, Output

if TYPE_CHECKING:
    from collections.abc import Callable

    import polars as pl

TIME_FORMAT = "%Y-%m-%dT%H:%M:%S%.fZ"
_FORMULA = r"^(?:[=@\t\r]|[+-].)"
_FORMULA_MARKS = b"=@\t\r+-"
_NUMBER = r"^[+-]\d+(?:\.\d+)?$"


def form_of(output: Output, name: str) -> Form:
    if name in output.forms:
        return output.forms[name]
    header = csv_header(output.schema()) if name == "csv" else b""
    return Form(partial(_encode, output.rows, csv_rows if name == "csv" else json_rows), header)


def csv_header(schema: pl.Schema) -> bytes:
    """Users name some columns, so a name is quoted and guarded as any cell is."""
    import polars as pl

    return csv_rows(pl.DataFrame([list(schema)], orient="row"))


def csv_rows(table: pl.DataFrame) -> bytes:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    import polars as pl

    content = io.BytesIO()
    texts = [_guarded(column) for column in table if column.dtype == pl.String and len(column)]
    times_as_text(table.with_columns(texts)).write_csv(content, include_header=False)
    return content.getvalue()


def _guarded(column: pl.Series) -> pl.Series:
    """Also makes empty text null, which is written without quotes."""
    import polars as pl

    # The first bytes rule out nearly every cell.
    opening = column.cast(pl.Binary).bin.get(0, null_on_oob=True).fill_null(0).to_numpy()
    text = pl.first()
    if any((opening == mark).any() for mark in _FORMULA_MARKS):
        text = (
            pl.when(text.str.contains(_FORMULA) & ~text.str.contains(_NUMBER))
            .then("'" + text)
            .otherwise(text)
        )
    elif opening.all():
        return column
    return column.to_frame().select(pl.when(pl.first() != "").then(text)).to_series().alias(column.name)


def json_rows(table: pl.DataFrame) -> bytes:
    content = io.BytesIO()
    times_as_text(table).write_ndjson(content)
    return content.getvalue()


def times_as_text(table: pl.DataFrame) -> pl.DataFrame:
    import polars as pl

    def as_text(column: pl.Series) -> pl.Series:
        # Rows come in time order, so each time is formatted once and repeated.
        runs = column.rle_id()
        distinct = column.filter(runs.diff().fill_null(1) != 0)
        return distinct.dt.replace_time_zone(None).dt.to_string(TIME_FORMAT).gather(runs)

    return table.with_columns(as_text(column) for column in table if column.dtype == pl.Datetime)


def _encode(rows: Callable[[Any], pl.DataFrame], write: Callable[[pl.DataFrame], bytes], item: Any) -> bytes:
    return write(rows(item))
