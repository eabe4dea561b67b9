"""Joins the seams between blocks of time: from runs of breached windows to alerts."""

from dataclasses import asdict, dataclass, field
from typing import Any

import polars as pl

from seamline.options import AlertOptions
from seamline.pipelines.traffic.alerts.windows import Tests
from seamline.pipelines.traffic.tables import as_time

FIRING, RESOLVED = "firing", "resolved"
ONGOING = "ongoing"  # a row on an alert that has not resolved. No table has these.
# `fired` and `peak_at` are the times of the windows that the culprits are sought in.
_SCHEMA = pl.Schema(
    {"at": pl.Int64}
    | dict.fromkeys(["rule", "scope", "state"], pl.String)
    | dict.fromkeys(["hits", "errors", "duration", "peak", "fired", "peak_at"], pl.Int64)
)

Row = tuple[Any, ...]


@dataclass
class Breach:
    """A rule's condition has held since `began`. `hits` and `errors` are its window's until it fires."""

    rule: str
    scope: str
    began: int
    peak: int
    peak_at: int  # when the peak was first reached
    hits: int
    errors: int
    fired: bool = False


@dataclass
class Tracker:
    """Takes the rows of `window_states` for one stretch of time after another."""

    options: AlertOptions
    breaches: dict[tuple[str, str], Breach] = field(default_factory=dict)

    def advance(self, states: pl.DataFrame, tests: Tests) -> pl.DataFrame:
        """The alerts of those tests, in order, without their culprits."""
        alerts: list[Row] = []
        for rule, scope, at, breached, hits, errors, peak, peak_at in states.sort("at").iter_rows():
            breach = self.breaches.get((rule, scope))
            if breach:
                alerts += self._fire(breach, at - 1)
            if breached:
                breach = breach or Breach(rule, scope, at, peak, peak_at, hits, errors)
                self.breaches[rule, scope], breach.hits, breach.errors = breach, hits, errors
                if (peak, -peak_at) > (breach.peak, -breach.peak_at):
                    breach.peak, breach.peak_at = peak, peak_at
            elif breach:
                del self.breaches[rule, scope]
                if breach.fired:
                    alerts.append(self._summary(breach, RESOLVED, at, hits, errors))
        for breach in self.breaches.values():
            alerts += self._fire(breach, tests.last_of(breach.rule))
        return _as_table(alerts)

    def ongoing(self, tests: Tests) -> pl.DataFrame:
        """The duration and peak so far of each alert that is firing."""
        fired = [breach for breach in self.breaches.values() if breach.fired]
        return _as_table([self._summary(one, ONGOING, tests.last_of(one.rule), None, None) for one in fired])

    def open_episodes(self) -> pl.DataFrame:
        """The windows that later rows will look at, also of the breaches that have yet to fire."""
        return _as_table([self._summary(one, ONGOING, 0, None, None) for one in self.breaches.values()])

    def abandon(self, at: int) -> pl.DataFrame:
        """Resolve all that is firing, since no later window will be tested."""
        fired, self.breaches = [breach for breach in self.breaches.values() if breach.fired], {}
        return _as_table([self._summary(breach, RESOLVED, at, 0, 0) for breach in fired])

    def save(self) -> list[dict[str, Any]]:
        """The state, fit for JSON."""
        return [asdict(breach) for breach in self.breaches.values()]

    @classmethod
    def restore(cls, options: AlertOptions, saved: list[dict[str, Any]]) -> "Tracker":
        return cls(options, {(breach["rule"], breach["scope"]): Breach(**breach) for breach in saved})

    def _fire(self, breach: Breach, now: int) -> list[Row]:
        due = breach.began + self.options.hold
        if breach.fired or due > now:
            return []
        breach.fired = True
        return [(due, breach.rule, breach.scope, FIRING, breach.hits, breach.errors, None, None, due, None)]

    def _summary(self, breach: Breach, state: str, at: int, hits: int | None, errors: int | None) -> Row:
        fired = breach.began + self.options.hold
        course = at - fired, abs(breach.peak), fired, breach.peak_at
        return at, breach.rule, breach.scope, state, hits, errors, *course


def _as_table(alerts: list[Row]) -> pl.DataFrame:
    return pl.DataFrame(alerts, _SCHEMA, orient="row").sort("at", "rule", "scope").with_columns(as_time("at"))
