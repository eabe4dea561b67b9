"""Alerts over a partitioned time line: test the windows, join the seams, name the culprits."""

from collections.abc import Iterator

import polars as pl

from seamline.engines.base import Engine, Parts
from seamline.options import AlertOptions, TrafficOptions
from seamline.pipelines.traffic.alerts.culprits import add_tops, leaders, rank_culprits, share_culprits
from seamline.pipelines.traffic.alerts.rules import (
    COUNTS_SCHEMA,
    STATES_SCHEMA,
    count_seconds,
    window_states,
    without_quiet,
)
from seamline.pipelines.traffic.alerts.tracker import FIRING, Tracker
from seamline.pipelines.traffic.cube import AS_TEXT, Stretch
from seamline.pipelines.traffic.cuts import Dealt, deal, deal_by_hash, gather
from seamline.pipelines.traffic.tables import as_seconds

_ALERTS_PER_PART = 16
_STRETCHES_PER_PART = 4


def find_alerts(
    engine: Engine, stretches: Parts[Stretch], partitions: int, options: TrafficOptions, span: tuple[int, int]
) -> pl.DataFrame:
    """`partitions` is about how many stretches there are, and `span` the first and last second seen."""
    rules, (first, last) = options.alerts, span
    # Kept, because the windows read them three times.
    kept, _ = _counts(stretches, partitions // _STRETCHES_PER_PART + 1, rules).keep(lambda _: None)
    counts = kept.frame(COUNTS_SCHEMA)
    states = engine.rows(window_states(counts, rules, first, first + 1, last + 1)).collect()
    alerts = Tracker(rules).advance(pl.concat([pl.DataFrame(schema=STATES_SCHEMA), *states]), last + 1)
    if not (alerts["state"] == FIRING).any():
        return add_tops(alerts, [])
    count = min(alerts.height // _ALERTS_PER_PART + 1, 8 * engine.cores)
    shares = stretches.flat_map(lambda stretch: _shares(stretch, alerts, options, count)).shuffle(count)
    ranked = shares.transform(gather).map(lambda some: rank_culprits(some, options.top))
    return add_tops(alerts, ranked.collect())


def _counts(stretches: Parts[Stretch], count: int, rules: AlertOptions) -> Parts[pl.DataFrame]:
    """A stretch keeps every scope near its edges, so each scope's counts then meet to be thinned again."""
    dimensions = ["status", *(scope for scope, _ in rules.per)]
    counts = stretches.map(lambda stretch: count_seconds(stretch.cube(dimensions), rules, whole_stretch=True))
    if not rules.per:
        return counts
    by_scope = counts.flat_map(lambda rows: deal_by_hash(rows, "scope", count)).shuffle(count)
    return by_scope.transform(gather).map(lambda rows: without_quiet(rows, rules))


def _shares(
    stretch: Stretch, alerts: pl.DataFrame, options: TrafficOptions, count: int
) -> Iterator[tuple[int, Dealt]]:
    """A window inside the stretch sends only its leaders; one that crosses a cut must send every name."""
    window, at = options.alerts.window, as_seconds("at")
    if alerts.filter(at > stretch.start, at < stretch.end + window, state=FIRING).is_empty():
        return
    inside = alerts.select(at.is_between(stretch.start + window, stretch.end)).to_series()
    for shares in share_culprits(stretch.cube(), alerts, window):
        settled = inside.gather(shares["alert"])
        sent = pl.concat([leaders(shares.filter(settled), options.top), shares.filter(~settled)])
        yield from deal(sent.with_columns(AS_TEXT), (sent["alert"] % count).cast(pl.Int64).to_numpy())
