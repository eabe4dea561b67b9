"""The top sections, clients and networks in the window of each firing alert.

An alert for one scope looks at that scope's hits, and the errors rule at the hits that failed.
"""

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from seamline.kernels.text import Ints
from seamline.pipelines.traffic.alerts.rules import ERRORS, FROM_ARRIVAL, stay_from
from seamline.pipelines.traffic.alerts.sliding import window_leaders
from seamline.pipelines.traffic.cube import AS_TEXT, IS_ERROR
from seamline.pipelines.traffic.tables import TOPS, as_seconds

MOST_NAMED = 5
_LONGEST_NAME = 200
_BATCH_ROWS = 250_000


class Firings:
    """The windows of the firing alerts, numbered by rule, scope and time.

    The windows that hold a hit then have consecutive numbers, so one row, a stay, stands for them all.
    """

    def __init__(self, alerts: pl.DataFrame, window: int, top: int) -> None:
        firing = alerts.with_row_index("alert").filter(state="firing")
        self.window, self.most = window, min(top, MOST_NAMED)
        self.rows = (
            firing.select("alert", "rule", "scope", "hits", as_seconds("at"))
            .sort("rule", "scope", "at")
            .with_columns(series=pl.struct("rule", "scope").rle_id().cast(pl.Int64))
        )
        times = self.rows["at"].to_numpy()
        self.first, self.end = (int(times.min()), int(times.max()) + 1) if len(times) else (0, 0)
        self.keys = self.rows.select(self._key(pl.col("at"))).to_series().to_numpy()

    def counted(self, cube: pl.DataFrame) -> Iterator[pl.DataFrame]:
        """For each rule, the rows that it counts, with their `series` and when each `enters` and `leaves`."""
        for (rule,), scopes in self.rows.select("rule", "scope", "series").unique().group_by("rule"):
            rows = cube.lazy().filter(IS_ERROR) if rule == ERRORS else cube.lazy()
            if "enters" not in cube.columns:
                rows = rows.with_columns(enters=pl.col("second") + 1)
            elif rule in FROM_ARRIVAL:
                rows = rows.with_columns(stay_from(self.window))
            rows = rows.with_columns(leaves=pl.col("second") + self.window + 1)
            if scopes["scope"][0]:
                series = scopes.lazy().select("scope", "series")
                rows = rows.join(series, left_on=pl.col(rule).cast(pl.String), right_on="scope", how="inner")
            else:
                rows = rows.with_columns(series=pl.lit(scopes["series"][0], pl.Int64))
            yield rows.select(*TOPS, "hits", "series", "enters", "leaves").collect()

    def stays(self, counted: pl.DataFrame, since: pl.Expr, until: pl.Expr) -> Iterator[pl.DataFrame]:
        """`kind, name, first, end, hits` for the windows tested between two times.

        They come in batches of bounded size, with each name in one batch.
        """
        first = self._windows_before(counted, pl.max_horizontal("enters", since))
        end = self._windows_before(counted, pl.min_horizontal("leaves", until))
        is_inside = pl.Series(first < end)
        batches = int(is_inside.sum()) // _BATCH_ROWS + 1
        for kind in TOPS if is_inside.any() else ():
            rows = counted.select("hits", name=kind, first=first, end=end)
            batch_of = (rows["name"].hash() % batches).cast(pl.UInt16) if batches > 1 else pl.Series([0])
            is_named = is_inside & rows.select(pl.col("name") != "").to_series()
            for batch in range(batches):
                summed = rows.filter(is_named & (batch_of == batch)).group_by("name", "first", "end").sum()
                if summed.height:
                    yield summed.select(pl.lit(kind).alias("kind"), pl.all()).with_columns(AS_TEXT)

    def leaders(self, stays: pl.DataFrame) -> Iterator[pl.DataFrame]:
        """`window, name, hits, kind`, for the leaders among these names."""
        for (kind,), some in stays.group_by("kind"):
            yield window_leaders(some, self.most).with_columns(kind=pl.lit(kind))

    def rank(self, leaders: pl.DataFrame) -> pl.DataFrame:
        """`alert, kind, text`, from the leaders of all the names in some windows."""
        entry = pl.format("{} ({})", pl.col("name").str.slice(0, _LONGEST_NAME), "hits")
        ordered = leaders.sort("hits", "name", descending=[True, False])
        texts = ordered.group_by("window", "kind").agg(text=entry.head(self.most).str.join(", "))
        return texts.select(self.rows["alert"].gather(texts["window"]), "kind", "text")

    def _windows_before(self, counted: pl.DataFrame, time: pl.Expr) -> Ints:
        return np.searchsorted(self.keys, counted.select(self._key(time)).to_series().to_numpy())

    def _key(self, time: pl.Expr) -> pl.Expr:
        return pl.col("series") * (self.end - self.first + 1) + time.clip(self.first, self.end) - self.first


def with_tops(alerts: pl.DataFrame, cube: pl.DataFrame, window: int, top: int) -> pl.DataFrame:
    """For a cube that has all the hits of the alerts' windows."""
    if not (alerts["state"] == "firing").any():
        return add_tops(alerts, [])
    firings = Firings(alerts, window, top)
    leaders = [
        some
        for counted in firings.counted(cube)
        for stays in firings.stays(counted, pl.col("enters"), pl.col("leaves"))
        for some in firings.leaders(stays)
    ]
    return add_tops(alerts, [firings.rank(pl.concat(leaders))] if leaders else [])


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
