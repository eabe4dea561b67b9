"""Which alerts belong to the time from `--since` to `--until`.

The rules see every earlier hit, and each row belongs to the period that holds its `at`. So runs over periods
that follow each other give just the rows of one run over them all.
"""

import time
from typing import NamedTuple

import polars as pl

from seamline.errors import notes
from seamline.options import TrafficOptions
from seamline.pipelines.traffic.alerts.tracker import FIRING, ONGOING, Tracker
from seamline.pipelines.traffic.alerts.windows import Tests
from seamline.pipelines.traffic.tables import as_seconds

_NANOS = 10**9


class PeriodAlerts(NamedTuple):
    every: pl.DataFrame
    since: int

    @property
    def rows(self) -> pl.DataFrame:
        """The period's rows of the table."""
        return self.with_carried.filter(as_seconds("at") >= self.since)

    @property
    def carried(self) -> pl.DataFrame:
        """The earlier rows of the alerts that were firing as it began."""
        return self.with_carried.filter(as_seconds("at") < self.since)

    @property
    def with_carried(self) -> pl.DataFrame:
        """Each `resolved` row of the period has its `firing` row in this."""
        return self.every.filter(pl.col("state") != ONGOING)

    @property
    def ongoing(self) -> pl.DataFrame:
        """A row for each alert that is firing at the end, with its `duration`, `peak` and `causes` so far."""
        return self.every.filter(state=ONGOING)


def whole_bounds(options: TrafficOptions) -> tuple[int, int]:
    """The period's first second, and the first after it."""
    since, until = (-(-bound // _NANOS) for bound in options.times.bounds)
    return since, until


def is_silence_tested(options: TrafficOptions) -> bool:
    """The end of the input proves nothing, but a time that is over and has no hits was silent."""
    return options.alerts.floor is not None and options.times.bounds[1] <= time.time_ns()


def tests_of_period(seen: tuple[int, int] | None, options: TrafficOptions) -> Tests:
    """`seen` is the first and last second that have hits."""
    (first, last), (_, until) = seen or (0, 0), whole_bounds(options)
    if is_silence_tested(options) and (not seen or first >= until):
        notes.warning("there is no hit before --until, so --floor has nothing to start from")
    end = min(last + 1, until - 1)
    floor_end = until - 1 if seen and is_silence_tested(options) else end
    return Tests(first + 1, end, floor_end, origin=first, usual_from=first)


def alerts_of_period(states: pl.DataFrame, tests: Tests, options: TrafficOptions) -> PeriodAlerts:
    """Without their culprits."""
    tracker, (since, _) = Tracker(options.alerts), whole_bounds(options)
    alerts, is_earlier = tracker.advance(states, tests), as_seconds("at") < since
    latest_before = alerts.filter(is_earlier).unique(["rule", "scope"], keep="last", maintain_order=True)
    every = [latest_before.filter(state=FIRING), alerts.filter(~is_earlier), tracker.ongoing(tests)]
    return PeriodAlerts(pl.concat(every), since)
