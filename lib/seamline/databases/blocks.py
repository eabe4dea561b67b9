"""A block of rows as databases hold it, and how it is cut into requests."""

from bisect import bisect_right
from collections.abc import Iterator

import polars as pl

from seamline.tables import ADDED, Table

_ROWS_AT_ONCE = 50_000


def conform(table: Table, rows: pl.DataFrame) -> pl.DataFrame:
    """The rows in their declared order and types, with the family of a range. No column is dropped."""
    undeclared = [name for name in rows.columns if name not in table.columns]
    if undeclared and not table.takes_added:
        raise ValueError(f"the table {table.name} declares no column {', '.join(undeclared)}")

    def stored(name: str) -> pl.Expr:
        dtype = table.columns[name].dtype
        return pl.col(name).dt.replace_time_zone(None) if dtype.is_temporal() else pl.col(name).cast(dtype)

    # A column may be absent: the rows that a monitor has queued outlive an upgrade.
    columns = [stored(name) for name in table.columns if name in rows.columns]
    if undeclared:  # as text, so that a name has one type in every run
        columns.append(pl.struct(rows[name].cast(pl.String) for name in undeclared).alias(ADDED))
    if table.holds_ranges:
        is_ipv6 = pl.col("first").str.contains(":", literal=True)
        columns.append(pl.when(is_ipv6).then(6).otherwise(4).alias("family"))
    return rows.select(columns)


def numbered(rows: pl.DataFrame) -> Iterator[pl.DataFrame]:
    """The rows with their `position`, in slices that bound the memory of their text form."""
    return rows.with_row_index("position").iter_slices(_ROWS_AT_ONCE)


def bounded(texts: pl.Series, size: int) -> Iterator[tuple[int, bytes]]:
    """The texts joined into stretches of at most `size` bytes, each with its first text's index.

    A longer text is a stretch by itself.
    """
    joined = texts.str.join("").cast(pl.Binary).item()
    offsets = [0, *texts.str.len_bytes().cast(pl.Int64).cum_sum().to_list()]
    start = 0
    while start < len(texts):
        end = max(bisect_right(offsets, offsets[start] + size) - 1, start + 1)
        yield start, joined[offsets[start] : offsets[end]]
        start = end


def origin(table: str, rows: pl.DataFrame, index: int) -> str:
    """Where a row that cannot be stored came from, for a message."""
    if "line" in rows.columns:
        return f"the record at {rows['source'][index]}:{rows['line'][index]}"
    return f"a row of {table}"
