"""All that differs between Spark 3.5, 4.0 and later versions."""

from __future__ import annotations

import sys
from collections.abc import Callable
from types import ModuleType
from typing import TYPE_CHECKING, Any, NamedTuple

import pyarrow as pa

from seamline.errors import UsageError

if TYPE_CHECKING:
    from pyspark.sql import Column, DataFrame, SparkSession

ArrowKernel = Callable[[pa.Array], pa.Array]

_INTEGERS = ("tinyint", "smallint", "int", "bigint")
_EXACT_FLOATS = 2**53
_LEAST_DOUBTFUL = -(2**24)  # from here to -1, an INT is an address and a BIGINT is none
_WORD = 2**32
_HASH_SEED = 42


class Javas(NamedTuple):
    releases: range
    in_words: str
    newest_known: int


def javas_for(spark_version: str) -> Javas:
    if _numbers(spark_version) < (4, 0):
        return Javas(range(8, 18), "8, 11 or 17", 17)
    if _numbers(spark_version) < (4, 2):
        return Javas(range(17, 22), "17 or 21", 21)
    return Javas(range(17, sys.maxsize), "17 or later", 25)


def is_before(session: SparkSession, *version: int) -> bool:
    return _numbers(session.version) < version


def _numbers(spark_version: str) -> tuple[int, ...]:
    return tuple(map(int, spark_version.split(".")[:2]))


def require_support(session: SparkSession, is_remote: bool) -> None:
    if is_before(session, 3, 5):
        raise UsageError(f"this is Spark {session.version}, and Seamline needs 3.5 or later")
    if is_remote and is_before(session, 4, 0):  # it cannot checkpoint, so it could not hold a result
        raise UsageError(f"on Spark Connect, Seamline needs Spark 4.0 or later, not {session.version}")


def to_partitions(frame: DataFrame, count: int) -> DataFrame:
    """Send each row to the partition that its `part` names."""
    if not is_before(frame.sparkSession, 4, 1):
        return frame.repartitionById(count, frame["part"].cast("int"))
    return with_hash_key(frame).repartition(count, "hash_key").drop("hash_key")


def with_hash_key(frame: DataFrame) -> DataFrame:
    """Add the integer whose hash is the row's `part`: Spark's Murmur3 of four bytes, run backwards."""

    def divided_by(factor: int) -> str:
        inverse = (pow(factor, -1, _WORD) + _WORD // 2) % _WORD - _WORD // 2  # signed, or products overflow
        return f"pmod(hash_key * {inverse}L, {_WORD})"

    def rotated_right(bits: int) -> str:
        return f"shiftright(hash_key, {bits}) | pmod(shiftleft(hash_key, {32 - bits}), {_WORD})"

    steps = (
        "part ^ shiftright(part, 16)",
        divided_by(0xC2B2AE35),
        "hash_key ^ shiftright(hash_key, 13) ^ shiftright(hash_key, 26)",
        divided_by(0x85EBCA6B),
        f"pmod((hash_key ^ shiftright(hash_key, 16) ^ 4) - {0xE6546B64}, {_WORD})",
        divided_by(5),
        f"({rotated_right(13)}) ^ {_HASH_SEED}",
        divided_by(0x1B873593),
        rotated_right(15),
        divided_by(0xCC9E2D51),
        f"int(pmod(hash_key + {_WORD // 2}, {_WORD}) - {_WORD // 2})",
    )
    names = frame.columns
    for step in steps:
        frame = frame.selectExpr(*names, f"{step} AS hash_key")
    return frame


def call_kernel(sql: ModuleType, frame: DataFrame, name: str, kernel: ArrowKernel, declared: str) -> Column:
    """What a kernel makes from a column. `sql` is `pyspark.sql.functions`.

    Before 4.1 the column passes through pandas, which would turn integers with gaps into floats and fail on
    text that is not UTF-8. So the gaps travel apart, and text travels as bytes.
    """
    values, kind = frame[name], dict(frame.dtypes)[name]
    if not is_before(frame.sparkSession, 4, 1):
        return sql_function(sql, frame.sparkSession, kernel, declared)(values)
    is_text = kind.startswith("string")

    def through_pandas(series: Any, gaps: Any) -> Any:
        array = pa.array(series.to_numpy(), pa.binary() if is_text else None, mask=gaps.to_numpy())
        return _as_pandas(kernel(array.view(pa.string()) if is_text else array))

    through_pandas.__annotations__.clear()  # Spark would read them as the kind of function
    filled = sql.coalesce(values, sql.lit(0).cast(kind)) if kind in _INTEGERS else values
    function: Callable[..., Column] = sql.pandas_udf(through_pandas, declared)
    return function(values.cast("binary") if is_text else filled, values.isNull())


def sql_function(
    sql: ModuleType, session: SparkSession, kernel: ArrowKernel, declared: str
) -> Callable[..., Column]:
    """A kernel as a function of one column, whose type is not known beforehand."""

    def directly(values: pa.Array) -> pa.Array:
        return kernel(values)

    def through_pandas(series: Any) -> Any:
        is_gapped = series.dtype == "float64" and series.hasnans
        if is_gapped and (series.between(_LEAST_DOUBTFUL, -1) | (series >= _EXACT_FLOATS)).any():
            raise UsageError(
                "before Spark 4.1, a SQL function gets integers beside NULLs as floats, which does not tell "
                "what these ones mean; put coalesce() around the argument, or use seamline.lookup"
            )
        return _as_pandas(kernel(pa.Array.from_pandas(series)))

    through_pandas.__annotations__.clear()
    is_old = is_before(session, 4, 1)
    function: Callable[..., Column] = (
        sql.pandas_udf(through_pandas, declared) if is_old else sql.arrow_udf(directly, declared)
    )
    return function


def _as_pandas(array: pa.Array, is_field: bool = False) -> Any:
    """Still in Arrow's types where Spark takes them, as NumPy's have no null."""
    import pandas as pd

    if pa.types.is_struct(array.type) and not is_field:
        fields = zip(array.type, array.flatten(), strict=True)
        return pd.DataFrame({field.name: _as_pandas(values, is_field=True) for field, values in fields})
    if pa.types.is_map(array.type):
        return pd.Series(
            [pairs if pairs is None else dict(pairs) for pairs in array.to_pylist()], dtype=object
        )
    if pa.types.is_nested(array.type):
        return pd.Series(array.to_pylist(), dtype=object)
    return pd.Series(pd.arrays.ArrowExtensionArray(array))
