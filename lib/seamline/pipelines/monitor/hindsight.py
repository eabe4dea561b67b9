"""What the alert rules need of hits that have left the monitor's tail, and of a tail that was saved.

The causes of a recovery lie in the window before the alert fired and in that of its peak, however long ago
those were. A spike is measured against an hour's totals.
"""

from dataclasses import dataclass
from typing import Any

import narwhals as nw
import polars as pl

from seamline.kernels.columns import to_column, to_spans
from seamline.options import TrafficOptions
from seamline.pipelines.monitor.clock import NEVER
from seamline.pipelines.traffic.alerts.culprits import LONGEST_NAME, SUSPECTS, with_culprits
from seamline.pipelines.traffic.alerts.episodes import Episodes
from seamline.pipelines.traffic.alerts.rules import (
    COUNTS_SCHEMA,
    FLOOR,
    PACE,
    SPIKE,
    UNTIMED,
    USUAL_SECONDS,
    count_seconds,
)
from seamline.pipelines.traffic.alerts.tracker import Tracker
from seamline.pipelines.traffic.alerts.windows import Tests, window_states
from seamline.pipelines.traffic.reading.derived import subnets

_USE = "use"  # of a row in a saved tail
_RECENT, _PINNED, _USUAL = "recent", "pinned", "usual"
_TOTALS = ("second", "enters", "hits")
_LONG_FIELDS = ("route", "agent")  # which no report shows
_HASH_DIGITS = 20


@dataclass
class Hindsight:
    """Its rows are at the seconds in which the rules count them."""

    options: TrafficOptions
    pinned: pl.DataFrame  # old rows in the windows of open alerts
    usual: pl.DataFrame  # the hits of each old second
    # After a restart with other rules, earlier hits are not all there, or lack some fields.
    causes_from: int = NEVER
    usual_from: int = NEVER

    @classmethod
    def empty(cls, options: TrafficOptions, schema: pl.Schema) -> "Hindsight":
        return cls(options, pl.DataFrame(schema=schema), pl.DataFrame(schema=schema).select(_TOTALS))

    def states(self, recent: pl.DataFrame, tests: Tests) -> pl.DataFrame:
        rules = self.options.alerts
        usual = self.usual.with_columns(rule=pl.lit(SPIKE), scope=pl.lit(""), errors=pl.lit(0, pl.Int64))
        counts = [count_seconds(recent, rules), usual.select(list(COUNTS_SCHEMA))]
        if rules.floor is not None:  # its first window is tested even if it has no hit
            nothing = FLOOR, "", tests.origin, tests.origin + 1, 0, 0
            counts.append(pl.DataFrame([nothing], COUNTS_SCHEMA, orient="row"))
        tests = tests._replace(usual_from=max(tests.usual_from, self.usual_from))
        states: pl.LazyFrame = window_states(
            nw.from_native(pl.concat(counts).lazy()), rules, tests
        ).to_native()
        return states.collect()

    def explain(self, alerts: pl.DataFrame, recent: pl.DataFrame) -> pl.DataFrame:
        """The alerts with their culprits. A half-known window would mislead, so it gives no causes."""
        window = self.options.alerts.window
        rows = with_culprits(alerts, [self.pinned, recent], window, self.options.top)
        is_known = alerts["fired"] - 2 * window >= self.causes_from
        return rows.with_columns(pl.when(is_known).then("causes").alias("causes"))

    def take(self, old: pl.DataFrame, tracker: Tracker, tested: int) -> None:
        """Keep what is still needed of rows that leave the tail, and of those that left before."""
        rules = self.options.alerts
        if rules.spike is not None:
            totals = pl.concat([self.usual, old.select(_TOTALS)]).group_by("second", "enters").sum()
            self.usual = totals.filter(pl.col("second") >= tested - rules.window - USUAL_SECONDS - 1)
        if not tracker.breaches:
            self.pinned = self.pinned.clear()
            return
        rows = pl.concat([self.pinned, old])
        needed = Episodes(tracker.open_episodes(), rules.window).counted(rows.with_row_index("_row"))
        self.pinned = copied(rows[pl.concat(some["_row"] for some in needed).unique().sort()])

    def forget(self, second: int) -> None:
        """The clock goes back to this second."""
        self.pinned, self.usual = self.pinned.clear(), self.usual.filter(pl.col("second") < second)
        self.causes_from = self.usual_from = NEVER

    def save(self, tail: pl.DataFrame) -> tuple[dict[str, Any], pl.DataFrame]:
        facts = self._settings() | {"causes_from": self.causes_from, "usual_from": self.usual_from}
        parts = {_RECENT: tail, _PINNED: self.pinned, _USUAL: self.usual}
        marked = [rows.with_columns(pl.lit(use).alias(_USE)) for use, rows in parts.items()]
        return facts, pl.concat(marked, how="diagonal")

    def restore(self, facts: dict[str, Any], rows: pl.DataFrame, now: int) -> pl.DataFrame:
        """Return the tail, with the columns of this run. `now` is the first second that it has no hit of."""
        own, schema = self._settings(), self.pinned.schema
        differing = {name for name, value in own.items() if facts.get(name) != value}
        lacks_fields = not set(SUSPECTS) <= set(rows.columns)
        is_other = lacks_fields or differing & {"window", "hold"}
        self.causes_from = now if is_other else facts["causes_from"]
        self.usual_from = now if differing & {"window", "has_spike"} else facts["usual_from"]
        blanks = {_USE: pl.lit(_RECENT), "shift": pl.lit(0), PACE: pl.lit(UNTIMED)}
        if "slow_above" in differing:  # those hits were judged by another limit
            rows = rows.drop(PACE, strict=False)
        if "subnet" not in rows.columns and "client" in rows.columns:
            rows = rows.with_columns(subnet=to_column(subnets(to_spans(rows["client"].fill_null("")))))
        missing = [name for name in (*schema, _USE) if name not in rows.columns]
        rows = rows.with_columns(blanks.get(name, pl.lit(None)).alias(name) for name in missing)
        rows = rows.select(*(pl.col(name).cast(kind, strict=False) for name, kind in schema.items()), _USE)
        tail, self.pinned, usual = (
            rows.filter(pl.col(_USE) == use).drop(_USE) for use in (_RECENT, _PINNED, _USUAL)
        )
        self.usual = usual.select(_TOTALS) if own["has_spike"] else self.usual
        return tail

    def _settings(self) -> dict[str, Any]:
        """The options that decide what is kept."""
        rules = self.options.alerts
        return {
            "window": rules.window,
            "hold": rules.hold,
            "has_spike": rules.spike is not None,
            "slow_above": rules.slow and rules.slow.seconds,
        }


def shortened(rows: pl.DataFrame, options: TrafficOptions) -> pl.DataFrame:
    """Replace with a hash the part of a long name that no alert shows, so that names stay distinct."""
    for field in set(_LONG_FIELDS) & set(rows.columns) - set(dict(options.alerts.per)):
        name = pl.col(field)
        is_long = name.str.len_bytes() > LONGEST_NAME + _HASH_DIGITS
        if rows.select(is_long.any()).item():
            is_long &= name.str.len_chars() > LONGEST_NAME
            short = pl.when(is_long).then(name.str.slice(0, LONGEST_NAME) + name.hash().cast(pl.String))
            rows = rows.with_columns((short.otherwise(name) + "").alias(field))
    return rows


def copied(rows: pl.DataFrame) -> pl.DataFrame:
    """Copy the text, since a few rows would otherwise keep whole buffers of dropped ones alive."""
    return rows.with_columns(pl.col(pl.String) + "").rechunk()
