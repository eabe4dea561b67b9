"""The schemas of the result tables, and their times."""

import polars as pl

from seamline.destinations.base import Output
from seamline.engines.base import Parts
from seamline.fields import COLUMNS
from seamline.kernels.columns import UTC_SECONDS
from seamline.pipelines.traffic.reading.clients import ClientLists
from seamline.pipelines.traffic.reading.columns import column_type
from seamline.tables import STORED, tables_of

TOPS = {"section": "top_sections", "client": "top_clients", "network": "top_networks"}
SCHEMAS = {name: STORED[name].schema() for name in tables_of("traffic")}


def as_output(name: str, rows: Parts[pl.DataFrame]) -> Output:
    return Output(name, rows, lambda some: some, lambda: SCHEMAS[name])


def hits_schema(lists: ClientLists) -> pl.Schema:
    added = {name: field.values.dtype for name, field in lists.added.items()}
    return pl.Schema({name: column_type(name) for name in COLUMNS} | added)


def start_of(interval: int) -> pl.Expr:
    """The first second of the interval that a cube's row is in."""
    return (pl.col("second") // interval * interval).alias("start")


def as_time(seconds: str) -> pl.Expr:
    return (pl.col(seconds) * 1_000_000).cast(UTC_SECONDS)


def as_seconds(time: str) -> pl.Expr:
    return pl.col(time).dt.epoch("s")
