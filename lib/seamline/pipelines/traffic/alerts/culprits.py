"""The top sections, clients and networks in the window of each firing alert.

An alert for one scope looks at that scope's hits, and the errors rule at the hits that failed.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np
import polars as pl

from seamline.kernels.text import Ints
from seamline.options import SCOPES
from seamline.pipelines.traffic.alerts.rules import ERRORS, FROM_ARRIVAL, stay_from
from seamline.pipelines.traffic.cube import IS_ERROR
from seamline.pipelines.traffic.tables import TOPS, as_seconds

MOST_NAMED = 5
_BATCH_ROWS = 1_000_000
_LONGEST_NAME = 200


def share_culprits(cube: pl.DataFrame, alerts: pl.DataFrame, window: int) -> Iterator[pl.DataFrame]:
    """What a cube adds to each alert's window, as `alert, kind, name, hits`. An alert is its row's number.

    Windows may overlap without limit, so they come in batches of bounded size, each alert in one batch.
    """
    firing = alerts.with_row_index("alert").filter(state="firing").with_columns(as_seconds("at"))
    for (rule,), ruled in firing.group_by("rule"):
        rows = cube.filter(IS_ERROR) if rule == ERRORS else cube
        if rule in FROM_ARRIVAL and "enters" in cube.columns:
            rows = rows.with_columns(stay_from(window))
        rows, begins, ends = _windows(rows, ruled, rule if rule in SCOPES else None, window)
        sizes = ends - begins
        batches = np.flatnonzero(np.diff((np.cumsum(sizes) - sizes) // _BATCH_ROWS, prepend=-1))
        for low, high in pairwise([*batches.tolist(), len(sizes)]):
            counts = sizes[low:high]
            if not counts.any():
                continue
            which = np.repeat(np.arange(low, high), counts)
            inside = rows[np.arange(len(which)) + np.repeat(ends[low:high] - np.cumsum(counts), counts)]
            if "enters" in inside.columns:  # a late line was not there to be counted
                arrived = inside["enters"] <= ruled["at"].gather(which)
                inside, which = inside.filter(arrived), which[arrived.to_numpy()]
            named = inside.lazy().with_columns(alert=ruled["alert"].gather(which))
            yield pl.concat(
                named.group_by("alert", name=kind).agg(pl.col("hits").sum()).with_columns(kind=pl.lit(kind))
                for kind in TOPS
            ).collect()


def leaders(shares: pl.DataFrame, top: int) -> pl.DataFrame:
    """The biggest shares of each alert and kind, in order."""
    summed = (
        shares.lazy().filter(pl.col("name") != "").group_by("alert", "kind", "name").agg(pl.col("hits").sum())
    )
    ordered = summed.sort("hits", "name", descending=[True, False])
    is_leader = pl.int_range(pl.len()).over("alert", "kind") < min(top, MOST_NAMED)
    return ordered.filter(is_leader).select(shares.columns).collect()


def rank_culprits(shares: pl.DataFrame, top: int) -> pl.DataFrame:
    """`alert, kind, text`, from all the shares of some alerts."""
    entry = pl.format("{} ({})", pl.col("name").str.slice(0, _LONGEST_NAME), "hits")
    return leaders(shares, top).group_by("alert", "kind").agg(text=entry.str.join(", "))


def add_tops(alerts: pl.DataFrame, ranked: Sequence[pl.DataFrame]) -> pl.DataFrame:
    texts = pl.concat(
        [pl.DataFrame(schema={"alert": pl.UInt32, "kind": pl.String, "text": pl.String}), *ranked]
    )
    for kind, column in TOPS.items():
        found = texts.filter(kind=kind)
        named = pl.int_range(pl.len(), dtype=pl.UInt32).replace_strict(
            found["alert"], found["text"], default="", return_dtype=pl.String
        )
        alerts = alerts.with_columns(pl.when(pl.col("state") == "firing").then(named).alias(column))
    return alerts


def _windows(
    rows: pl.DataFrame, alerts: pl.DataFrame, scope: str | None, window: int
) -> tuple[pl.DataFrame, Ints, Ints]:
    """The rows ordered by scope and second, and the range of them that each alert's window holds."""
    low, high = int(alerts["at"].to_numpy().min()) - window, int(alerts["at"].to_numpy().max())
    key, end = pl.col("second") - low, pl.col("at") - low
    rows = rows.filter(pl.col("second").is_between(low, high))
    if scope:
        names = alerts["scope"].unique()
        bases = np.arange(len(names)) * (high - low + 1)
        name = pl.col(scope).cast(pl.String)
        rows = rows.filter(name.is_in(names.implode()))
        key += name.replace_strict(names, pl.Series(bases), return_dtype=pl.Int64)
        end += pl.col("scope").replace_strict(names, pl.Series(bases), return_dtype=pl.Int64)
    rows = rows.select(*TOPS, "hits", *{"enters"} & set(rows.columns), key=key).sort("key")
    keys, ends = rows["key"].to_numpy(), alerts.select(end).to_series().to_numpy()
    return rows, np.searchsorted(keys, ends - window), np.searchsorted(keys, ends)
