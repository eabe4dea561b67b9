"""The alert rules, and the one window function that tests them all, on Spark and on Polars."""

import math
from fractions import Fraction
from functools import reduce
from operator import or_
from typing import Any

import narwhals as nw
import polars as pl

from seamline.options import AlertOptions
from seamline.pipelines.traffic.cube import AS_TEXT, IS_ERROR

TRAFFIC, ERRORS, FLOOR = "traffic", "errors", "floor"
# A server may stamp a request with its start, so that a timeout is logged after its window has passed.
FROM_ARRIVAL = (ERRORS,)
COUNTS_SCHEMA = pl.Schema(
    dict.fromkeys(["rule", "scope"], pl.String)
    | dict.fromkeys(["second", "enters", "hits", "errors"], pl.Int64)
)
STATES_SCHEMA = pl.Schema(
    dict.fromkeys(["rule", "scope"], pl.String)
    | dict.fromkeys(["at", "breached", "hits", "errors", "peak"], pl.Int64)
)
_SHORTEST_BLOCK = 3600
_SHARE_PRECISION = 10**6


def rule_names(options: AlertOptions) -> list[str]:
    """A threshold for each section, host, client or network is a rule named after its scope."""
    optional = {ERRORS: options.error_share, FLOOR: options.floor, **dict(options.per)}
    return [TRAFFIC, *(rule for rule, setting in optional.items() if setting is not None)]


def hits_in_window(rate: float, options: AlertOptions) -> Fraction:
    """Exact, since 0.1 x 30 is more than 3 in floating point."""
    return Fraction(str(rate)) * options.window


def stay_from(window: int, second: pl.Expr = pl.col("second")) -> pl.Expr:  # noqa: B008
    """The second that the rules of FROM_ARRIVAL count a hit in: its own, unless that has left the window."""
    enters = pl.col("enters")
    return pl.when(enters > second + window).then(enters - 1).otherwise(second).alias("second")


def count_seconds(cube: pl.DataFrame, options: AlertOptions, whole_stretch: bool = False) -> pl.DataFrame:
    """Each rule's hits and errors for each scope and second.

    Hits enter the window after their second, or at the cube's `enters` column if it has one.
    `whole_stretch` says that the cube has all the hits between its first second and its last, which lets
    quiet scopes and times be left out.
    """
    enters = pl.col("enters") if "enters" in cube.columns else pl.col("second") + 1
    rows = cube.lazy().with_columns(enters=enters, errors=pl.col("hits") * IS_ERROR)
    totals = pl.col("hits", "errors").sum()
    whole = rows.group_by("second", "enters").agg(totals).with_columns(scope=pl.lit("")).collect().lazy()
    counts = dict.fromkeys(rule_names(options), whole)
    for rule in counts.keys() & FROM_ARRIVAL:
        counts[rule] = whole.with_columns(stay_from(options.window))
    for scope, _ in options.per:
        counts[scope] = rows.filter(pl.col(scope) != "").with_columns(scope=scope)
    margin, second = options.window + 1, pl.col("second")
    near_edge = (second <= second.min() + margin) | (second >= second.max() - margin)
    for rule, limit in _limits(options).items() if whole_stretch else ():
        counts[rule] = _mark_busy(counts[rule], limit, options.window).filter(near_edge | pl.col("busy"))
    named = [
        frame.group_by("scope", "second", "enters").agg(totals).with_columns(AS_TEXT, rule=pl.lit(rule))
        for rule, frame in counts.items()
    ]
    return pl.concat(named).select(list(COUNTS_SCHEMA)).collect()


def without_quiet(counts: pl.DataFrame, options: AlertOptions) -> pl.DataFrame:
    """Drop the quiet times of the rules for each scope. The counts must span all of their scopes' time."""
    limits = _limits(options)
    busy = [
        _mark_busy(counts.lazy().filter(rule=rule), limits[rule], options.window).filter("busy")
        for rule, _ in options.per
    ]
    return pl.concat(
        [counts.lazy().filter(scope=""), *(rows.select(counts.columns) for rows in busy)]
    ).collect()


def window_states(
    counts: nw.LazyFrame[Any], options: AlertOptions, origin: int, first: int, last: int
) -> nw.LazyFrame[Any]:
    """Where each rule's state changes, at the times from `first` to `last`.

    A second's hits are added when they enter the window and subtracted when they leave, so a running sum
    gives the window at just the times when it changes. The sum is partitioned by rule, scope and block of
    time. Each block opens with the hits that were in the window a second before it, so blocks are
    independent, and a Tracker joins their seams.

    The counts must reach back to `first - window - 1`. `origin` is the first second ever seen.
    """
    size = max(_SHORTEST_BLOCK, 4 * options.window)
    keys = ["rule", "scope", "block"]
    at, enters, leaves = nw.col("at"), nw.col("enters"), nw.col("leaves")

    # The floor rule waits until a whole window has been seen.
    opening = (
        nw.when(nw.col("rule") == FLOOR)
        .then(_whole(max(first - 1, origin + options.window)))
        .otherwise(_whole(first - 1))
    )
    stays = counts.with_columns(
        enters=nw.max_horizontal(enters, opening), leaves=nw.col("second") + options.window + 1
    ).filter(enters < leaves)

    def change(
        time: nw.Expr, block: nw.Expr, sign: int, rows: nw.LazyFrame[Any] = stays
    ) -> nw.LazyFrame[Any]:
        return rows.select("rule", "scope", nw.col("hits", "errors") * sign, at=time, block=block)

    crossing = stays.filter(enters // size < leaves // size)
    changes = nw.concat(
        [
            change(enters, enters // size, 1),
            change(leaves, leaves // size, -1),
            change(leaves // size * size - 1, leaves // size, 1, crossing),
        ]
    )
    windows = (
        changes.filter(at <= last)
        .group_by(*keys, "at")
        .agg(nw.col("hits", "errors").sum())
        .with_columns(nw.col("hits", "errors").cum_sum().over(*keys, order_by="at"))
        .with_columns(breached=_breached(options).cast(nw.Int64), level=_level())
        .with_columns(before=nw.col("breached").shift(1).over(*keys, order_by="at").fill_null(-1))
    )
    breached, before = nw.col("breached") == 1, nw.col("before")
    changed = nw.col("breached") != before
    runs = windows.with_columns(run=changed.cast(nw.Int64).cum_sum().over(*keys, order_by="at")).with_columns(
        began=at.min().over(*keys, "run"), peak=nw.col("level").max().over(*keys, "run")
    )
    may_fire = breached & (at - nw.col("began") <= options.hold)
    may_resolve = ~breached & ((before == 1) | ((before == -1) & (nw.col("scope") == "")))
    return runs.filter(may_fire | may_resolve).select(list(STATES_SCHEMA))


def _limits(options: AlertOptions) -> dict[str, int]:
    """The most hits that a window may hold, for the rules that fire above a rate."""
    rates = ((TRAFFIC, options.threshold), *options.per)
    return {rule: math.floor(hits_in_window(rate, options)) for rule, rate in rates}


def _mark_busy(counts: pl.LazyFrame, limit: int, window: int) -> pl.LazyFrame:
    """Mark the seconds that may be in a window over the limit, or in the one that follows it.

    Those two windows lie within two neighbouring buckets.
    """
    bucket, hits = pl.col("bucket"), pl.col("hits")
    bucketed = counts.with_columns(bucket=pl.col("second") // (window + 1))
    sums = bucketed.group_by("scope", "bucket").agg(hits.sum()).collect().lazy()
    pairs = pl.concat([sums, sums.with_columns(bucket - 1)]).group_by("scope", "bucket").agg(hits.sum())
    busy = pairs.filter(hits > limit).select("scope", "bucket", busy=True)
    both_buckets = pl.concat([busy, busy.with_columns(bucket + 1)]).unique().collect().lazy()
    return bucketed.join(both_buckets, ["scope", "bucket"], "left")


def _breached(options: AlertOptions) -> nw.Expr:
    hits = nw.col("hits")
    tests = {rule: hits > limit for rule, limit in _limits(options).items()}
    if options.floor is not None:
        tests[FLOOR] = hits < math.ceil(hits_in_window(options.floor, options))
    if options.error_share is not None:
        share = Fraction(str(options.error_share)).limit_denominator(_SHARE_PRECISION)
        too_many = nw.col("errors") * share.denominator > hits * share.numerator
        tests[ERRORS] = too_many & (hits >= options.error_min_hits)
    return reduce(or_, [(nw.col("rule") == rule) & test for rule, test in tests.items()])


def _level() -> nw.Expr:
    """What a rule's peak is the most of: hits, errors, or the lack of hits."""
    rule, hits = nw.col("rule"), nw.col("hits")
    return (
        nw.when(rule == ERRORS)
        .then(nw.col("errors"))
        .otherwise(nw.when(rule == FLOOR).then(hits * -1).otherwise(hits))
    )


def _whole(number: int) -> nw.Expr:
    return nw.lit(number, nw.Int64())
