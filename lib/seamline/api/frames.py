"""Runs a function's job on the engine that suits its input, and returns the same kind of DataFrame."""

import contextlib
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network
from typing import Any

import narwhals as nw
import polars as pl
from narwhals.dependencies import is_into_series, is_pandas_dataframe

from seamline.engines.base import MIB, Engine
from seamline.engines.choice import usable_memory
from seamline.engines.local import LocalEngine
from seamline.errors import UsageError
from seamline.options import EngineOptions

# A path, glob or URI; a Spark, Arrow, Polars or pandas DataFrame or Series; or a list of those.
Input = Any
Frame = Any
_SLICE_ROWS, _SLICE_BYTES = 500_000, 32 * MIB  # Spark refuses to send a task of more than 128 MiB
_IP_OBJECTS = (IPv4Address, IPv6Address, IPv4Network, IPv6Network)


def listed(given: Input) -> list[Any]:
    if isinstance(given, list | tuple):
        return [single for item in given for single in listed(item)]
    if is_into_series(given):
        series = nw.from_native(given, series_only=True)
        return [series.alias(str(series.name or "address")).to_frame().to_native()]
    if isinstance(given, os.PathLike):
        return [os.fspath(given)]
    return [] if given is None else [str(given) if isinstance(given, _IP_OBJECTS) else given]


def is_spark(given: Any) -> bool:
    return type(given).__module__.startswith("pyspark.sql")


@dataclass(frozen=True)
class Call:
    engine: Engine
    model: Any  # the first DataFrame among the inputs, or None

    def adopt(self, frame: Frame) -> nw.LazyFrame[Any]:
        """Any DataFrame as one of the engine's own, for `engine.rows`."""
        if is_spark(frame):
            return nw.from_native(frame)  # type: ignore[no-any-return]
        table = as_polars(frame)
        if isinstance(self.engine, LocalEngine):
            return nw.from_native(table.lazy())
        fitting = int(_SLICE_BYTES * table.height / max(table.estimated_size(), 1))
        slices = table.iter_slices(min(max(fitting, 1), _SLICE_ROWS))
        return self.engine.spread(list(slices)).frame(table.schema)

    def give_back(self, frame: nw.LazyFrame[Any]) -> Frame:
        native = frame.to_native()
        if is_spark(native):
            return native
        if isinstance(self.model, pl.LazyFrame):
            return native.collect().lazy()
        table = native.collect()
        if isinstance(self.model, pl.DataFrame):
            return table
        is_pandas = is_pandas_dataframe(self.model)
        return table.to_pandas() if is_pandas else table.to_arrow(compat_level=pl.CompatLevel.oldest())


def as_polars(frame: Frame) -> pl.DataFrame:
    if isinstance(frame, pl.LazyFrame):
        return frame.collect()
    if is_pandas_dataframe(frame):
        return _from_pandas(frame.rename(columns=str))
    if not hasattr(frame, "__arrow_c_stream__"):
        raise UsageError(f"expected a path or a DataFrame, not {type(frame).__name__}")
    return frame if isinstance(frame, pl.DataFrame) else pl.DataFrame(frame)


def _from_pandas(frame: Any) -> pl.DataFrame:
    """Arrow has no type for `ipaddress` objects or for numbers of 128 bits, so they cross as text."""
    wide = []
    for name in frame.columns[frame.dtypes == "object"]:
        values = frame[name].dropna()
        if any(isinstance(value, _IP_OBJECTS) for value in values.head(1)):
            frame[name] = frame[name].map(str, na_action="ignore")
        elif len(values) and all(map(_is_whole, values)) and max(values) >= 2**63:
            frame[name] = frame[name].map(lambda number: str(int(number)), na_action="ignore")
            wide.append(name)
    return pl.DataFrame(frame).cast(dict.fromkeys(wide, pl.UInt128))


def _is_whole(value: Any) -> bool:
    return isinstance(value, int | Decimal) and 0 <= value < 2**128 and value == int(value)


@contextlib.contextmanager
def start_call(inputs: Sequence[Any], spark: Any = None) -> Iterator[Call]:
    """On Spark if given a session or a Spark DataFrame, else in-process. Paths alone give Arrow tables."""
    frames = [given for given in inputs if not isinstance(given, str)]
    spark = spark or next((frame.sparkSession for frame in frames if is_spark(frame)), None)
    if spark is None:
        with LocalEngine(usable_memory(EngineOptions())) as engine:
            yield Call(engine, next(iter(frames), None))
        return
    from seamline.engines.spark.engine import SparkEngine

    with SparkEngine(spark) as on_spark:
        yield Call(on_spark, None)
