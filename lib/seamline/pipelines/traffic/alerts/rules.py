"""The alert rules, and what each counts in each second."""

import math
from collections.abc import Iterable
from fractions import Fraction

import numpy as np
import polars as pl

from seamline.options import AlertOptions
from seamline.pipelines.traffic.cube import AS_TEXT, IS_ERROR
from seamline.pipelines.traffic.reading.hits import Hits

TRAFFIC, ERRORS, FLOOR, SLOW, SPIKE = "traffic", "errors", "floor", "slow", "spike"
# A server may stamp a request with its start, so that a timeout is logged after its window has passed.
FROM_ARRIVAL = (ERRORS, SLOW)
USUAL_SECONDS = 3600  # before its window, that a spike is measured against
# A column of the rules' cubes: how a hit's latency compares with the limit of `--slow`.
PACE = "pace"
UNTIMED, IN_TIME, TOO_SLOW = range(3)
# The hits that count against a rule on a share. Its rows have their number as `errors`.
FAULTS = {ERRORS: IS_ERROR, SLOW: pl.col(PACE) == TOO_SLOW}
COUNTS_SCHEMA = pl.Schema(
    dict.fromkeys(["rule", "scope"], pl.String)
    | dict.fromkeys(["second", "enters", "hits", "errors"], pl.Int64)
)
_NANOS = 10**9


def rule_names(options: AlertOptions) -> list[str]:
    """A threshold for each value of a field is a rule named after that field."""
    optional = {ERRORS: options.error_share, FLOOR: options.floor, SLOW: options.slow, SPIKE: options.spike}
    return [TRAFFIC, *(rule for rule, setting in optional.items() if setting is not None), *dict(options.per)]


def rule_fields(options: AlertOptions) -> tuple[str, ...]:
    """The fields of a hit that the rules look at."""
    return "status", *dict(options.per), *(["latency"] if options.slow else [])


def rule_columns(options: AlertOptions) -> tuple[str, ...]:
    """What a cube must tell apart for the rules."""
    return tuple(dict.fromkeys(PACE if name == "latency" else name for name in rule_fields(options)))


def columns_of_rules(rules: Iterable[str]) -> list[str]:
    """What tells the hits that count under some rules from the others."""
    columns = {TRAFFIC: "", FLOOR: "", SPIKE: "", ERRORS: "status", SLOW: PACE}
    return [column for rule in rules if (column := columns.get(rule, rule))]


def with_pace(hits: Hits, options: AlertOptions) -> Hits:
    pace = np.full(hits.size, UNTIMED)
    if options.slow:
        nanos = np.rint(hits.numbers["latency"] * _NANOS)  # so that 250 ms is no more than 0.25 s
        pace[nanos >= 0] = IN_TIME
        pace[nanos > round(options.slow.seconds * _NANOS)] = TOO_SLOW
    return hits._replace(numbers=hits.numbers | {PACE: pace})


def scope_of(rule: str) -> pl.Expr:
    """A hit's scope under `--per`. It is empty where the hit has no value, as with a status of 0."""
    text = pl.col(rule).cast(pl.String)
    return (text.replace("0", "") if rule == "status" else text).alias("scope")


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
    rows = cube.lazy().with_columns(enters=enters, errors=pl.col("hits") * FAULTS[ERRORS])
    totals = pl.col("hits", "errors").sum()
    whole = rows.group_by("second", "enters").agg(totals).with_columns(scope=pl.lit("")).collect().lazy()
    counts = dict.fromkeys(rule_names(options), whole)
    if options.slow:
        timed = rows.filter(pl.col(PACE) != UNTIMED)
        counts[SLOW] = timed.with_columns(errors=pl.col("hits") * FAULTS[SLOW], scope=pl.lit(""))
    for rule in counts.keys() & FROM_ARRIVAL:
        counts[rule] = counts[rule].with_columns(stay_from(options.window))
    for rule, _ in options.per:
        scope = pl.col(rule) if cube.schema[rule] == pl.Categorical else scope_of(rule)  # which groups faster
        counts[rule] = rows.select("second", "enters", "hits", "errors", scope=scope).filter(
            pl.col("scope") != ""
        )
    margin, second = options.window + 1, pl.col("second")
    near_edge = (second <= second.min() + margin) | (second >= second.max() - margin)
    for rule, limit in rate_limits(options).items() if whole_stretch else ():
        counts[rule] = _mark_busy(counts[rule], limit, options.window).filter(near_edge | pl.col("busy"))
    named = [
        frame.group_by("scope", "second", "enters").agg(totals).with_columns(AS_TEXT, rule=pl.lit(rule))
        for rule, frame in counts.items()
    ]
    return pl.concat(named).select(list(COUNTS_SCHEMA)).collect()


def without_quiet(counts: pl.DataFrame, options: AlertOptions) -> pl.DataFrame:
    """Drop the quiet times of the rules for each scope. The counts must span all of their scopes' time."""
    limits = rate_limits(options)
    busy = [
        _mark_busy(counts.lazy().filter(rule=rule), limits[rule], options.window).filter("busy")
        for rule, _ in options.per
    ]
    return pl.concat(
        [counts.lazy().filter(scope=""), *(rows.select(counts.columns) for rows in busy)]
    ).collect()


def rate_limits(options: AlertOptions) -> dict[str, int]:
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
