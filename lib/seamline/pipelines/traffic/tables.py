"""The result tables, and those that are sums over a cube."""

from collections.abc import Sequence

import polars as pl

from seamline.fields import COLUMNS
from seamline.kernels.columns import UTC_SECONDS
from seamline.pipelines.traffic.cube import AS_TEXT, TOTALS
from seamline.pipelines.traffic.reading.columns import column_type

_COUNTS = {"hits": pl.Int64(), "bytes": pl.Int64()}
_TEXT, _NUMBER = pl.String(), pl.Int64()
TOPS = {"section": "top_sections", "client": "top_clients", "network": "top_networks"}

SCHEMAS = {
    "reports": pl.Schema(
        {"start": UTC_SECONDS, "section": _TEXT, "method": _TEXT, "status": _NUMBER, **_COUNTS}
    ),
    "alerts": pl.Schema(
        {"at": UTC_SECONDS}
        | dict.fromkeys(["rule", "scope", "state"], _TEXT)
        | dict.fromkeys(["hits", "errors", "duration", "peak"], _NUMBER)
        | dict.fromkeys(TOPS.values(), _TEXT)
    ),
    "clients": pl.Schema({"client": _TEXT, "network": _TEXT, **_COUNTS}),
    "networks": pl.Schema({"start": UTC_SECONDS, "network": _TEXT, **_COUNTS}),
    "hits": pl.Schema({name: column_type(name) for name in COLUMNS}),
}


def start_of(interval: int) -> pl.Expr:
    """The first second of the interval that a cube's row is in."""
    return (pl.col("second") // interval * interval).alias("start")


def as_time(seconds: str) -> pl.Expr:
    return (pl.col(seconds) * 1_000_000).cast(UTC_SECONDS)


def as_seconds(time: str) -> pl.Expr:
    return pl.col(time).dt.epoch("s")


def by_interval(cube: pl.DataFrame, interval: int, keys: Sequence[str]) -> pl.DataFrame:
    summed = cube.lazy().group_by(start_of(interval), *keys).agg(*TOTALS).with_columns(AS_TEXT)
    return summed.sort("start", *keys).with_columns(as_time("start")).collect()
