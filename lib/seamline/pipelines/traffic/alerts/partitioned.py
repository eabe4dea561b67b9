"""Alerts over a partitioned time line: test the windows, join the seams, name the culprits."""

from collections.abc import Iterator

import polars as pl

from seamline.engines.base import Engine, Parts
from seamline.options import AlertOptions, TrafficOptions
from seamline.pipelines.traffic.alerts.culprits import Firings, add_tops
from seamline.pipelines.traffic.alerts.rules import (
    COUNTS_SCHEMA,
    STATES_SCHEMA,
    count_seconds,
    window_states,
    without_quiet,
)
from seamline.pipelines.traffic.alerts.tracker import FIRING, Tracker
from seamline.pipelines.traffic.cube import Stretch
from seamline.pipelines.traffic.cuts import PARTITION_ROWS, Dealt, deal, deal_by_hash, gather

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
    firings = Firings(alerts, rules.window, options.top)
    return add_tops(alerts, _rank_culprits(engine, stretches, firings).collect())


def _counts(stretches: Parts[Stretch], count: int, rules: AlertOptions) -> Parts[pl.DataFrame]:
    """A stretch keeps every scope near its edges, so each scope's counts then meet to be thinned again."""
    dimensions = ["status", *(scope for scope, _ in rules.per)]
    counts = stretches.map(lambda stretch: count_seconds(stretch.cube(dimensions), rules, whole_stretch=True))
    if not rules.per:
        return counts
    by_scope = counts.flat_map(lambda rows: deal_by_hash(rows, "scope", count)).shuffle(count)
    return by_scope.transform(gather).map(lambda rows: without_quiet(rows, rules))


def _rank_culprits(engine: Engine, stretches: Parts[Stretch], firings: Firings) -> Parts[pl.DataFrame]:
    """Each name's hits in a window meet in one partition, and then that window's leaders do."""
    homes = _homes(engine, firings)
    rows = int(homes.unique("block")["rows"].sum())
    count = max(
        min(firings.rows.height // _ALERTS_PER_PART + 1, 8 * engine.cores), rows // PARTITION_ROWS + 1
    )

    def deal_stays(stretch: Stretch) -> Iterator[tuple[int, Dealt]]:
        for stays in _stays(stretch, firings):
            home = homes.select("start", "width")[stays["first"]]
            parts = home["start"] + (stays["name"].hash() % home["width"].cast(pl.UInt64)).cast(pl.Int64)
            yield from deal(stays, (parts % count).to_numpy())

    by_name = stretches.flat_map(deal_stays).shuffle(count).transform(gather)
    leaders = by_name.flat_map(firings.leaders)
    if (homes["width"] > 1).any():
        dealt = leaders.flat_map(lambda some: deal(some, (some["window"] % count).to_numpy()))
        leaders = dealt.shuffle(count).transform(gather)
    return leaders.map(firings.rank)


def _homes(engine: Engine, firings: Firings) -> pl.DataFrame:
    """For each window, the `start` and `width` of the run of partitions that its names are spread over.

    The windows of a series that end in one block of time, as long as a window, share a home. So a hit goes to
    two homes at most, and a window gets more partitions only as its block has more hits.
    """
    block = pl.struct("series", pl.col("at") // firings.window).rle_id()
    most_rows = (pl.col("hits").max() * pl.len().clip(upper_bound=2)).over("block")
    width = pl.col("rows") // max(int(PARTITION_ROWS * engine.grain), 1) + 1
    start = (pl.col("width") * pl.col("block").is_first_distinct()).cum_sum() - pl.col("width")
    homes = firings.rows.with_columns(block=block).select("block", rows=most_rows)
    return homes.with_columns(width=width).with_columns(start=start)


def _stays(stretch: Stretch, firings: Firings) -> Iterator[pl.DataFrame]:
    """A window inside the stretch sends only its leaders; one that crosses a cut must send every name."""
    window, at = firings.window, pl.col("at")
    if firings.rows.filter(at > stretch.start, at < stretch.end + window).is_empty():
        return
    inside = stretch.start + window, max(stretch.end + 1, stretch.start + window)
    enters, leaves, low, high = pl.col("enters"), pl.col("leaves"), *map(pl.lit, inside)
    next_block = (enters // window + 1) * window
    for counted in firings.counted(stretch.cube()):
        for stays in firings.stays(counted, low, high):
            for leaders in firings.leaders(stays):
                yield leaders.select("kind", "name", first="window", end=pl.col("window") + 1, hits="hits")
        for crossing, since, until in ((enters < low, enters, low), (leaves > high, high, leaves)):
            rows = counted.filter(crossing)
            yield from firings.stays(rows, since, pl.min_horizontal(until, next_block))
            yield from firings.stays(rows, pl.max_horizontal(since, next_block), until)
