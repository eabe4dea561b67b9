"""The tables that databases hold, and how their rows are cut into requests."""

from bisect import bisect_right
from collections.abc import Iterator
from enum import Enum, auto

import polars as pl


class Kind(Enum):
    ADDRESS = auto()
    CLIENT = auto()  # an address or a host name
    NAME = auto()  # text that is matched whole
    PROSE = auto()  # text that is searched by word
    NUMBER = auto()
    FLAG = auto()
    TIME = auto()


ADDRESS, CLIENT, NAME, PROSE, NUMBER, FLAG, TIME = Kind
_TOTALS = {"hits": NUMBER, "bytes": NUMBER}

COLUMNS: dict[str, dict[str, Kind]] = {
    "ranges": {"first": ADDRESS, "last": ADDRESS, "label": NAME, "set": NAME},
    "input_ranges": {"source": NAME, "first": ADDRESS, "last": ADDRESS, "set": NAME},
    "log_records": {"time": TIME, "source": NAME, "line": NUMBER, "record": PROSE, "sequence": NUMBER},
    "reports": {"start": TIME, "section": NAME, "method": NAME, "status": NUMBER, **_TOTALS, "late": FLAG},
    "alerts": {
        "at": TIME,
        **dict.fromkeys(("rule", "scope", "state"), NAME),
        **dict.fromkeys(("hits", "errors", "duration", "peak"), NUMBER),
        **dict.fromkeys(("top_sections", "top_clients", "top_networks"), NAME),
    },
    "clients": {"client": CLIENT, "network": NAME, **_TOTALS},
    "networks": {"start": TIME, "network": NAME, **_TOTALS},
}

# A run replaces all the tables of its own job in a dataset, and no others.
JOBS = {
    "ranges": ("ranges", "input_ranges"),
    "merge": ("log_records",),
    "traffic": ("reports", "alerts", "clients", "networks"),
}

_ROWS_AT_ONCE = 50_000


def conform(table: str, rows: pl.DataFrame) -> pl.DataFrame:
    """The stored columns that the rows have, in their stored types, and the family of a range."""

    def stored(name: str, kind: Kind) -> pl.Expr:
        if kind is TIME:
            return pl.col(name).dt.replace_time_zone(None)
        return pl.col(name).cast({NUMBER: pl.Int64, FLAG: pl.Boolean}.get(kind, pl.String))

    columns = [stored(name, kind) for name, kind in COLUMNS[table].items() if name in rows.columns]
    if "first" in COLUMNS[table]:
        columns.append(
            pl.when(pl.col("first").str.contains(":", literal=True)).then(6).otherwise(4).alias("family")
        )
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
