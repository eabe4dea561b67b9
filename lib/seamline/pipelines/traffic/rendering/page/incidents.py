"""Groups the alerts that overlap in time into incidents, and puts the worst first."""

from typing import Any, NamedTuple

import polars as pl

from seamline.options import AlertOptions
from seamline.pipelines.traffic.alerts.rules import ERRORS, FLOOR, SLOW, SPIKE, hits_in_window, rate_limits
from seamline.pipelines.traffic.alerts.tracker import FIRING, ONGOING

MOST_INCIDENTS = 200
_MOST_ALERTS = 6  # that one incident lists
_HARM = 10  # a hit that failed, was slow or stayed away weighs as much as this many extra ones
_STANDING_SECONDS = 6 * 3600


class Incident(NamedTuple):
    start: int
    end: int
    is_firing: bool
    rules: dict[str, int]  # the number of alerts of each, the worst rule first
    alerts: list[dict[str, Any]]  # the worst few of `Incidents.alerts`


class Incidents(NamedTuple):
    alerts: pl.DataFrame  # firing rows, with `until`, `is_firing`, `weight` and `incident`
    listed: list[Incident]  # the worst first
    unlisted: pl.DataFrame  # start, end

    @property
    def total(self) -> int:
        return len(self.listed) + self.unlisted.height


def find_incidents(rows: pl.DataFrame, rules: AlertOptions) -> Incidents:
    """`rows` has each alert's firing row and, later, its resolved or ongoing one."""
    alerts = _grouped(_paired(rows).with_columns(weight=_weight(rules)), rules)
    # Several rules may see the same hits, so an incident weighs what its heaviest rule does.
    weighed = alerts.with_columns(rule_weight=pl.col("weight").sum().over("incident", "rule"))
    spans = weighed.group_by("incident").agg(
        pl.max("rule_weight"), pl.col("is_firing").any(), start=pl.min("at"), end=pl.max("until")
    )
    ranked = spans.sort("rule_weight", "incident", descending=[True, False]).with_row_index("rank")
    kept_first = ranked.sort(~pl.col("is_firing"), maintain_order=True)
    chosen = kept_first.head(MOST_INCIDENTS).sort("rank")
    members = weighed.join(chosen, "incident", "semi").partition_by("incident", as_dict=True)
    listed = [
        _incident(start, end, members[number,])
        for number, start, end in chosen.select("incident", "start", "end").rows()
    ]
    return Incidents(alerts, listed, kept_first.slice(MOST_INCIDENTS).select("start", "end"))


def _paired(rows: pl.DataFrame) -> pl.DataFrame:
    def ending(name: str) -> pl.Expr:
        return pl.col(name).shift(-1).over("rule", "scope")

    paired = rows.with_columns(pl.col("at").dt.epoch("s")).with_columns(
        until=ending("at"),
        peak=ending("peak"),
        is_firing=ending("state") == ONGOING,
        causes=pl.when(ending("causes") != "").then(ending("causes")).otherwise("causes"),
    )
    return paired.filter(state=FIRING)


def _weight(rules: AlertOptions) -> pl.Expr:
    """The hits by which an alert's peak passed its limit, times the windows that it lasted."""
    rule, peak = pl.col("rule"), pl.col("peak")
    beyond = (
        pl.when(rule.is_in([ERRORS, SLOW]))
        .then(peak * _HARM)
        .when(rule == FLOOR)
        .then((float(hits_in_window(rules.floor or 0, rules)) - peak) * _HARM)
        .when(rule == SPIKE)
        .then(peak * (1 - 1 / (rules.spike or 1)))
        .otherwise(peak - rule.replace_strict(rate_limits(rules), default=0, return_dtype=pl.Int64))
    )
    seconds = (pl.col("until") - pl.col("at")).clip(rules.window)
    return beyond.ceil().cast(pl.Int128) * seconds  # whole, so that sums do not depend on their order


def _grouped(alerts: pl.DataFrame, rules: AlertOptions) -> pl.DataFrame:
    """An alert's time begins with its first window, so that a rule that flaps makes one incident.

    One that fires for hours on end stands alone, or it would tie all the others together.
    """
    at, until = pl.col("at"), pl.col("until")
    ordered = alerts.with_columns(stands=until - at > _STANDING_SECONDS).sort("stands", "at", "rule", "scope")
    reached = until.cum_max().shift().over("stands")
    is_new = (at - rules.window - rules.hold >= reached).fill_null(True)
    return ordered.with_columns(incident=is_new.cum_sum())


def _incident(start: int, end: int, alerts: pl.DataFrame) -> Incident:
    """Each rule's worst alert comes before any rule's second, so that a crowd of clients hides no other."""
    ordered = alerts.sort("weight", "at", "rule", "scope", descending=[True, False, False, False])
    by_rule = ordered.sort("rule_weight", descending=True, maintain_order=True)
    varied = by_rule.sort(pl.int_range(pl.len()).over("rule"), maintain_order=True)
    rules = dict(by_rule.group_by("rule", maintain_order=True).len().rows())
    return Incident(start, end, alerts["is_firing"].any(), rules, varied.head(_MOST_ALERTS).to_dicts())
