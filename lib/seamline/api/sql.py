"""`seamline.register`."""

import re
from collections.abc import Sequence
from functools import partial
from typing import Any

import polars as pl

from seamline.api.arguments import adopted
from seamline.api.frames import Input, is_spark, listed, start_call
from seamline.api.ranges.settings import list_options
from seamline.errors import UsageError
from seamline.pipelines.ranges.networks import Networks, load_networks
from seamline.pipelines.ranges.reading.finding import find_inputs
from seamline.pipelines.ranges.reading.typed import entry_texts


def register(
    spark: Any,
    name: str,
    networks: Input,
    *,
    label: str | int | None = None,
    columns: str | Sequence[str] | None = None,
    skip: str | Sequence[str] | None = None,
    skip_bad: bool = False,
    allow_empty: bool = False,
    input_format: str | None = None,
    explain: bool = False,
) -> None:
    """Make `name(address)` a function of the session's SQL, which gives the label that `lookup` would.

    The networks are read now. To take up a change in them, register the name again.
    """
    if not is_spark(spark) or not hasattr(spark, "udf"):
        raise UsageError(f"register needs a SparkSession first, not {type(spark).__name__}")
    if not isinstance(name, str) or not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII):
        raise UsageError(f"a SQL function's name is made of letters, digits and underscores, not {name!r}")
    if not (given := listed(networks)):
        raise UsageError("give at least one list of networks")
    from seamline.engines.spark.engine import SparkEngine

    settings = {"label": label, "columns": columns, "skip_bad": skip_bad, "allow_empty": allow_empty}
    options = list_options(settings | {"input_format": input_format, "explain": explain})
    with start_call(given, spark) as call:
        assert isinstance(call.engine, SparkEngine)
        table = load_networks(call.engine, find_inputs(adopted(call, given), listed(skip)), options)
        call.engine.register(name, partial(_labels, table))


def _labels(table: Networks, addresses: pl.Series) -> pl.Series:
    return table.names(table.find(entry_texts(addresses), addresses.dtype.is_numeric()))
