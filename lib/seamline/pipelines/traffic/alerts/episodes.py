"""The windows in which the culprits of alerts are sought, numbered so that a hit is in a run of them.

An episode is one alert from its firing to its end. It has three windows: the one that fired, the one before
that, and the peak's. A series is the episodes of one rule and scope.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import polars as pl

from seamline.kernels.text import Array, Ints
from seamline.pipelines.traffic.alerts.rules import FAULTS, FLOOR, FROM_ARRIVAL, scope_of, stay_from


class Views(NamedTuple):
    """An array for each of an episode's windows."""

    fired: Ints
    before: Ints
    peak: Ints


class Episodes:
    """The episodes and their windows are each numbered by series and time.

    The episodes of a series never overlap, so each of their three windows comes in their own order.
    """

    def __init__(self, alerts: pl.DataFrame, window: int) -> None:
        """`alerts` has `rule, scope, fired, peak_at`, in one row or two for each episode."""
        self.window = window
        self.rows = (
            alerts.group_by("rule", "scope", "fired")
            .agg(pl.max("peak_at"))
            .sort("rule", "scope", "fired")
            .with_columns(pl.col("peak_at").fill_null(pl.col("fired")))
            .with_columns(series=pl.struct("rule", "scope").rle_id().cast(pl.Int64))
        )
        fired, series = self.rows["fired"].to_numpy(), self.rows["series"].to_numpy()
        times = Views(fired, fired - window, self.rows["peak_at"].to_numpy())
        self._times = np.unique(np.concatenate(times))
        self._edges = np.union1d(self._times - window, self._times)
        keys = [self._key(series, own) for own in times]
        self._keys = np.unique(np.concatenate(keys))
        # For each window's number, and one past the last: how many episodes have that view before it.
        self.passed = Views(*(np.append(np.searchsorted(own, self._keys), len(own)) for own in keys))
        self.signs: Ints = np.where((self.rows["rule"] == FLOOR).to_numpy(), -1, 1)

    def touch(self, firsts: Ints, lasts: Ints) -> Array:
        """Whether any window has a second from each of the firsts to its last."""
        ends = np.searchsorted(self._times, lasts + self.window, "right")
        touched: Array = np.searchsorted(self._times, firsts, "right") < ends
        return touched

    def first_alike(self, seconds: Ints) -> Ints:
        """For each second that is in a window, the first that is in just the same ones."""
        firsts: Ints = self._edges[np.searchsorted(self._edges, seconds, "right") - 1]
        return firsts

    def counted(self, cube: pl.DataFrame) -> Iterator[pl.DataFrame]:
        """For each rule, the rows that count in its windows, with the `first` and `end` of their run."""
        series = self.rows.select("rule", "scope", "series").unique(maintain_order=True)
        for (rule,), scopes in series.group_by("rule", maintain_order=True):
            rows = self._of_series(cube.lazy(), str(rule), scopes).collect()
            first, end = (
                np.searchsorted(self._keys, self._key(rows["series"].to_numpy(), rows[time].to_numpy()))
                for time in ("enters", "leaves")
            )
            yield rows.with_columns(first=first, end=end).filter(pl.col("first") < pl.col("end"))

    def _of_series(self, rows: pl.LazyFrame, rule: str, scopes: pl.DataFrame) -> pl.LazyFrame:
        """An alert for one scope looks at that scope's hits, and one on a share at the hits at fault."""
        if rule in FAULTS:
            rows = rows.filter(FAULTS[rule])
        if "enters" not in rows.collect_schema():
            rows = rows.with_columns(enters=pl.col("second") + 1)
        elif rule in FROM_ARRIVAL:
            rows = rows.with_columns(stay_from(self.window))
        rows = rows.with_columns(leaves=pl.col("second") + self.window + 1)
        if not scopes["scope"][0]:
            return rows.with_columns(series=pl.lit(scopes["series"][0], pl.Int64))
        numbers = scopes.lazy().select("scope", "series")
        return rows.with_columns(scope_of(rule)).join(numbers, "scope", "inner", maintain_order="left")

    def _key(self, series: Ints, times: Ints) -> Ints:
        first, end = int(self._times[0]), int(self._times[-1]) + 1
        keys: Ints = series * (end - first + 1) + times.clip(first, end) - first
        return keys
