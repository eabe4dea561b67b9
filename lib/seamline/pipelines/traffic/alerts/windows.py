"""The one window function that tests all the rules, on Spark and on Polars."""

import math
from fractions import Fraction
from functools import reduce
from operator import or_
from typing import Any, NamedTuple

import narwhals as nw
import polars as pl

from seamline.options import AlertOptions
from seamline.pipelines.traffic.alerts.rules import (
    ERRORS,
    FAULTS,
    FLOOR,
    SLOW,
    SPIKE,
    USUAL_SECONDS,
    hits_in_window,
    rate_limits,
)

STATES_SCHEMA = pl.Schema(
    dict.fromkeys(["rule", "scope"], pl.String)
    | dict.fromkeys(["at", "breached", "hits", "errors", "peak", "peak_at"], pl.Int64)
)
_KEYS = ("rule", "scope", "block")
_SUMS = ("hits", "errors", "usual")
_FEWEST_IN_SPIKE = 100
_SHARE_PRECISION, _FACTOR_PRECISION = 10**6, 1000


class Tests(NamedTuple):
    """The times at which the rules are tested."""

    first: int
    last: int
    last_of_floor: int  # later, if the time after the last hit is known to have been silent
    origin: int  # the first second ever seen
    usual_from: int  # the first second of which the hits are known to `--spike`

    def last_of(self, rule: str) -> int:
        return self.last_of_floor if rule == FLOOR else self.last


def window_states(counts: nw.LazyFrame[Any], options: AlertOptions, tests: Tests) -> nw.LazyFrame[Any]:
    """Where each rule's state changes.

    A second's hits are added when they enter the window and subtracted when they leave, so a running sum
    gives the window at just the times when it changes. The sum is partitioned by rule, scope and block of
    time. Each block opens with the hits that were in the window a second before it, so blocks are
    independent, and a Tracker joins their seams.

    The counts must reach back to `first - window - 1`, and those of a spike an hour further.
    """
    at, run = nw.col("at"), [*_KEYS, "run"]
    windows = (
        _changes(_stays(counts, options, tests), block_size=max(USUAL_SECONDS, 4 * options.window))
        .filter((at <= tests.last) | ((nw.col("rule") == FLOOR) & (at <= tests.last_of_floor)))
        .group_by(*_KEYS, "at")
        .agg(nw.col(*_SUMS).sum())
        .with_columns(nw.col(*_SUMS).cum_sum().over(*_KEYS, order_by="at"))
        .with_columns(breached=_breached(options).cast(nw.Int64), level=_level())
        .with_columns(before=nw.col("breached").shift(1).over(*_KEYS, order_by="at").fill_null(-1))
    )
    breached, before = nw.col("breached") == 1, nw.col("before")
    changed = nw.col("breached") != before
    runs = (
        windows.with_columns(run=changed.cast(nw.Int64).cum_sum().over(*_KEYS, order_by="at"))
        .with_columns(began=at.min().over(*run), peak=nw.col("level").max().over(*run))
        .with_columns(peak_at=nw.when(nw.col("level") == nw.col("peak")).then(at))
        .with_columns(nw.col("peak_at").min().over(*run))
    )
    may_fire = breached & (at - nw.col("began") <= options.hold)
    may_resolve = ~breached & ((before == 1) | ((before == -1) & (nw.col("scope") == "")))
    return runs.filter(may_fire | may_resolve).select(list(STATES_SCHEMA))


def _stays(counts: nw.LazyFrame[Any], options: AlertOptions, tests: Tests) -> nw.LazyFrame[Any]:
    """When each count `enters` and `leaves`. For a spike, it then stays for an hour among the `usual`."""
    rule, enters, leaves = nw.col("rule"), nw.col("enters"), nw.col("leaves")
    stays = counts.with_columns(leaves=nw.col("second") + options.window + 1, usual=_whole(0))
    if options.spike is not None:
        usual = stays.filter(rule == SPIKE).with_columns(
            usual=nw.col("hits"),
            hits=_whole(0),
            errors=_whole(0),
            enters=nw.max_horizontal(enters, leaves),
            leaves=leaves + USUAL_SECONDS,
        )
        stays = nw.concat([stays, usual])
    # These two wait until they have seen all the time that they judge.
    waits = {FLOOR: tests.origin + options.window, SPIKE: tests.usual_from + USUAL_SECONDS + options.window}
    openings = [nw.when(rule == name).then(_whole(time)).otherwise(enters) for name, time in waits.items()]
    opened = stays.with_columns(enters=nw.max_horizontal(enters, _whole(tests.first - 1), *openings))
    return opened.filter(enters < leaves)


def _changes(stays: nw.LazyFrame[Any], block_size: int) -> nw.LazyFrame[Any]:
    """No stay is longer than a block."""
    enters, leaves = nw.col("enters"), nw.col("leaves")
    first_block, last_block = enters // block_size, leaves // block_size

    def change(rows: nw.LazyFrame[Any], time: nw.Expr, block: nw.Expr, sign: int) -> nw.LazyFrame[Any]:
        return rows.select("rule", "scope", nw.col(*_SUMS) * sign, at=time, block=block)

    return nw.concat(
        [
            change(stays, enters, first_block, 1),
            change(stays, leaves, last_block, -1),
            change(stays.filter(first_block < last_block), last_block * block_size - 1, last_block, 1),
        ]
    )


def _breached(options: AlertOptions) -> nw.Expr:
    hits = nw.col("hits")
    tests = {rule: hits > limit for rule, limit in rate_limits(options).items()}
    if options.floor is not None:
        tests[FLOOR] = hits < math.ceil(hits_in_window(options.floor, options))
    if options.error_share is not None:
        tests[ERRORS] = _too_many(Fraction(str(options.error_share)), options)
    if options.slow:
        tests[SLOW] = _too_many(1 - Fraction(str(options.slow.percentile)) / 100, options)
    if options.spike is not None:
        factor = Fraction(str(options.spike)).limit_denominator(_FACTOR_PRECISION)
        tests[SPIKE] = _over("hits", factor * options.window / USUAL_SECONDS, "usual")
        tests[SPIKE] &= hits >= _FEWEST_IN_SPIKE
    return reduce(or_, [(nw.col("rule") == rule) & test for rule, test in tests.items()])


def _too_many(share: Fraction, options: AlertOptions) -> nw.Expr:
    has_enough = nw.col("hits") >= options.error_min_hits
    return _over("errors", share.limit_denominator(_SHARE_PRECISION), "hits") & has_enough


def _over(column: str, ratio: Fraction, other: str) -> nw.Expr:
    return nw.col(column) * ratio.denominator > nw.col(other) * ratio.numerator


def _level() -> nw.Expr:
    """What a rule's peak is the most of: hits, faults, or the lack of hits."""
    rule, hits = nw.col("rule"), nw.col("hits")
    return (
        nw.when(rule.is_in(list(FAULTS)))
        .then(nw.col("errors"))
        .otherwise(nw.when(rule == FLOOR).then(hits * -1).otherwise(hits))
    )


def _whole(number: int) -> nw.Expr:
    return nw.lit(number, nw.Int64())
