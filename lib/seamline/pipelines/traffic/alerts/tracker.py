"""Joins the seams between blocks of time: from runs of breached windows to alerts."""

from dataclasses import asdict, dataclass, field
from typing import Any

import narwhals as nw
import polars as pl

from seamline.options import AlertOptions, TrafficOptions
from seamline.pipelines.traffic.alerts.culprits import with_tops
from seamline.pipelines.traffic.alerts.rules import COUNTS_SCHEMA, FLOOR, count_seconds, window_states
from seamline.pipelines.traffic.tables import SCHEMAS, TOPS, as_time

FIRING, RESOLVED = "firing", "resolved"
_SCHEMA = {name: kind for name, kind in SCHEMAS["alerts"].items() if name not in TOPS.values()} | {
    "at": pl.Int64()
}

Row = tuple[Any, ...]


@dataclass
class Breach:
    """A rule's condition has held since `began`. `hits` and `errors` are its window's until it fires."""

    rule: str
    scope: str
    began: int
    peak: int
    hits: int
    errors: int
    fired: bool = False


@dataclass
class Tracker:
    """Takes the rows of `window_states` for one stretch of time after another."""

    options: AlertOptions
    breaches: dict[tuple[str, str], Breach] = field(default_factory=dict)

    def advance(self, states: pl.DataFrame, last: int) -> pl.DataFrame:
        """The alerts up to and including `last`, in order, without their culprits."""
        alerts: list[Row] = []
        for rule, scope, at, breached, hits, errors, peak in states.sort("at").iter_rows():
            breach = self.breaches.get((rule, scope))
            if breach:
                alerts += self._fire(breach, at - 1)
            if breached:
                breach = self.breaches.setdefault((rule, scope), Breach(rule, scope, at, peak, hits, errors))
                breach.peak, breach.hits, breach.errors = max(breach.peak, peak), hits, errors
            elif breach:
                del self.breaches[rule, scope]
                if breach.fired:
                    alerts.append(self._resolved(breach, at, hits, errors))
        for breach in self.breaches.values():
            alerts += self._fire(breach, last)
        return _as_table(alerts)

    def abandon(self, at: int) -> pl.DataFrame:
        """Resolve all that is firing, since no later window will be tested."""
        fired, self.breaches = [breach for breach in self.breaches.values() if breach.fired], {}
        return _as_table([self._resolved(breach, at, 0, 0) for breach in fired])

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
        return [(due, breach.rule, breach.scope, FIRING, breach.hits, breach.errors, None, None)]

    def _resolved(self, breach: Breach, at: int, hits: int, errors: int) -> Row:
        duration = at - breach.began - self.options.hold
        return at, breach.rule, breach.scope, RESOLVED, hits, errors, duration, abs(breach.peak)


def _as_table(alerts: list[Row]) -> pl.DataFrame:
    return pl.DataFrame(alerts, _SCHEMA, orient="row").sort("at", "rule", "scope").with_columns(as_time("at"))


def alerts_of(
    cube: pl.DataFrame, tracker: Tracker, options: TrafficOptions, origin: int, first: int, last: int
) -> pl.DataFrame:
    """The `alerts` rows at the times from `first` to `last`, for a cube that is in memory.

    The cube must reach back to `first - window - 1`. `origin` is the first second ever seen.
    """
    seen = count_seconds(cube, options.alerts)
    if options.alerts.floor is not None:  # its first window is tested even if it has no hit
        nothing = pl.DataFrame([(FLOOR, "", origin, origin + 1, 0, 0)], COUNTS_SCHEMA, orient="row")
        seen = pl.concat([seen, nothing])
    counts = nw.from_native(seen.lazy())
    states = window_states(counts, options.alerts, origin, first, last).to_native().collect()
    return with_tops(tracker.advance(states, last), cube, options.alerts.window, options.top)
