"""Which alerts belong to the time from `--since` to `--until`.

The rules see every earlier hit, and each row belongs to the period that holds its `at`. So runs over periods
that follow each other give just the rows of one run over them all.
"""

import time
from collections.abc import Callable
from typing import NamedTuple

import polars as pl

from seamline.errors import notes
from seamline.options import TrafficOptions
from seamline.pipelines.traffic.alerts.rules import FLOOR
from seamline.pipelines.traffic.alerts.tracker import FIRING
from seamline.pipelines.traffic.tables import as_seconds

_NANOS = 10**9


class PeriodAlerts(NamedTuple):
    rows: pl.DataFrame
    carried: pl.DataFrame  # the earlier rows of the alerts that were firing as it began

    @property
    def with_carried(self) -> pl.DataFrame:
        """Each `resolved` row of the period has its `firing` row in this."""
        return pl.concat([self.carried, self.rows])


def alerts_of_period(
    find: Callable[[tuple[int, int]], pl.DataFrame], seen: tuple[int, int] | None, options: TrafficOptions
) -> PeriodAlerts:
    """`find` gives all the alerts of a span of seconds, and `seen` is the span of the hits."""
    since, until = (-(-bound // _NANOS) for bound in options.times.bounds)
    first, last = seen or (0, 0)
    # The end of the input proves nothing, but a time that is over and has no hits was silent.
    tests_silence = options.alerts.floor is not None and options.times.bounds[1] <= time.time_ns()
    if tests_silence and (not seen or first >= until):
        notes.warning("there is no hit before --until, so --floor has nothing to start from")
    alerts = find((first, max(last, until - 1) if seen and tests_silence else last))

    at = as_seconds("at")
    is_tested = (at <= last + 1) | (pl.col("rule") == FLOOR)
    alerts = alerts.filter(is_tested, at < until)
    latest_before = alerts.filter(at < since).unique(["rule", "scope"], keep="last", maintain_order=True)
    return PeriodAlerts(alerts.filter(at >= since), latest_before.filter(state=FIRING))
