"""The recent hits, and the reports and alerts that fall due as the clock passes over them."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from seamline.kernels.text import Ints
from seamline.options import AlertOptions
from seamline.pipelines.monitor.clock import JUMP, NEVER
from seamline.pipelines.monitor.hindsight import Hindsight, shortened
from seamline.pipelines.traffic import tables
from seamline.pipelines.traffic.alerts.culprits import SUSPECTS
from seamline.pipelines.traffic.alerts.rules import (
    FROM_ARRIVAL,
    PACE,
    rule_fields,
    rule_names,
    stay_from,
    with_pace,
)
from seamline.pipelines.traffic.alerts.tracker import Tracker
from seamline.pipelines.traffic.alerts.windows import Tests
from seamline.pipelines.traffic.cube import TOTALS, Fold
from seamline.pipelines.traffic.period import is_silence_tested, whole_bounds
from seamline.pipelines.traffic.reading.hits import Hits, Reading, is_in_time, is_too_late
from seamline.pipelines.traffic.rendering.closing import Closing, Totals

# `enters` is the first test of the alert rules that sees a hit, and `due` the moment it is reported.
# `shift` moves a hit with a wrong stamp to the second in which the rules count it.
_ARRIVAL = ("enters", "due", "shift")
_PLACED = pl.col("second") + pl.col("shift")
_FOREVER = -NEVER
# Dropping old rows copies the rest, so it waits until fewer than this share are needed.
_FULLNESS = 0.9
_MOST_CHUNKS = 64


@dataclass(frozen=True)
class Update:
    """What has just fallen due."""

    cube: pl.DataFrame  # with the columns `due` and `late`
    alerts: pl.DataFrame
    interval: int
    closing: Closing | None = None  # when the inputs have ended

    def table(self, name: str) -> pl.DataFrame:
        """A result table's new rows in order, with the moment that each fell due."""
        if name == "alerts":
            return self.alerts.with_columns(due=tables.as_seconds("at"))
        keys = [column for column in tables.SCHEMAS[name] if column not in ("hits", "bytes")]
        marks = ["late"] if name == "reports" else []
        rows = (
            self.cube.lazy()
            .with_columns(tables.start_of(self.interval))
            .with_columns(tables.as_time("start"))
        )
        summed = rows.group_by("due", *keys, *marks).agg(*TOTALS).sort("due", *keys)
        return summed.select(*tables.SCHEMAS[name], *marks, "due").collect()


class Timeline:
    def __init__(self, reading: Reading, lateness: int, with_alerts: bool = True) -> None:
        self.reading, self.options = _for_alerts(reading) if with_alerts else reading, reading.options
        self.lateness, self.with_alerts = lateness, with_alerts
        self.tracker, self.fresh = Tracker(self.options.alerts), self._new_fold()
        self.tail = self._rows(self.fresh)
        self.hindsight = Hindsight.empty(self.options, self.tail.schema)
        self.since, self.until = whole_bounds(self.options)
        self.totals, self.has_fired = Totals(), False
        self.clock = self.tested = self.last_seen = NEVER
        self.origin = _FOREVER

    @property
    def has_floor(self) -> bool:
        return self.with_alerts and self.options.alerts.floor is not None

    def watch_from(self, second: int) -> None:
        """No hit since this second means that there was none."""
        self.origin = min(self.origin, second)

    def add(self, hits: Hits, clocks: Ints, placed: Ints | None = None) -> None:
        """`clocks` is the time when each hit arrived, so that no result depends on the size of a read.

        `placed` has the true seconds of hits whose stamps are wrong.
        """
        seconds = hits.seconds if placed is None else placed
        counted_from = self._fold(hits, clocks, seconds)
        self.origin = int(counted_from.min(initial=self.origin))
        self.last_seen = int(seconds.max(initial=self.last_seen))

    def advance(self, clock: int) -> Update | None:
        if clock <= self.clock and not self.fresh.size:
            return None
        self.clock = max(self.clock, clock)
        return self._close(self.clock - self.lateness, self.clock - self.lateness)

    def flush(self, for_good: bool) -> Update | None:
        """Report all that is open. If more input may follow, a stamp from the future must not be tested."""
        tested = (self.last_seen if for_good else min(self.last_seen, self.clock)) + 1
        is_silent = for_good and self.last_seen != NEVER and is_silence_tested(self.options)
        update = self._close(_FOREVER, tested, is_silent=is_silent)
        if not for_good:
            return update
        nothing = Update(self.tail.clear().with_columns(late=False), _no_alerts(), self.options.interval)
        return replace(update or nothing, closing=Closing(self.totals, self.ongoing(is_silent)))

    def ongoing(self, is_silent: bool = False) -> pl.DataFrame:
        """A row for each alert that is firing, with its `duration`, `peak` and `causes` so far."""
        alerts = self.tracker.ongoing(self._tests(self.tested, is_silent))
        return self.hindsight.explain(alerts, self.tail.with_columns(_PLACED))

    def rewind(self, second: int) -> Update | None:
        """End the time so far, with its alerts, and go on from an earlier second.

        The hits from that second on that came far too late for the old time are on time in the new one.
        """
        self._absorb()
        interval, own, left = self.options.interval, pl.col("second"), self.clock
        is_returning = pl.col("due").is_not_null() & (own >= second) & (pl.col("enters") - own > JUMP)
        is_returning &= pl.col("shift") == 0
        returning, self.tail = self.tail.filter(is_returning), self.tail.filter(~is_returning)
        update = self._close(left + interval, min(self.last_seen, left) + 1, is_end=True)
        untouched = self.tail.filter((own + pl.col("shift") < second) | pl.col("due").is_not_null())
        on_time = returning.with_columns(enters=own + 1, due=tables.start_of(interval) + interval)
        self.tail = pl.concat([untouched, on_time])
        self.hindsight.forget(second)
        self.origin = self.clock = self.tested = int(on_time["second"].to_numpy().min(initial=left))
        self.last_seen = int(self.tail["second"].to_numpy().max(initial=self.clock))
        return update

    def save(self) -> tuple[dict[str, Any], pl.DataFrame]:
        self._absorb()
        numbers = {name: getattr(self, name) for name in ("clock", "tested", "last_seen", "origin")}
        hindsight, tail = self.hindsight.save(self.tail)
        return {"numbers": numbers, "breaches": self.tracker.save(), "hindsight": hindsight}, tail

    def restore(self, saved: dict[str, Any], tail: pl.DataFrame) -> None:
        """The state may be from a run with other rules and fields, or from one that knew no causes."""
        rules = self.options.alerts
        vars(self).update(saved["numbers"])
        breaches = [{"peak_at": one["began"]} | one for one in saved["breaches"]]
        self.tracker = Tracker.restore(rules, [one for one in breaches if one["rule"] in rule_names(rules)])
        now = max(min(self.last_seen, self.clock + JUMP) + 1, self.tested) if self.clock != NEVER else NEVER
        self.tail = self.hindsight.restore(saved.get("hindsight", {}), tail, now)

    def _new_fold(self) -> Fold:
        return Fold(self.reading, extra=(*_ARRIVAL, PACE))

    def _fold(self, hits: Hits, clocks: Ints, seconds: Ints) -> Ints:
        """Return the second from which each hit counts."""
        interval = self.options.interval
        counted_from: Ints = np.maximum(seconds, np.maximum(clocks, self.clock) - self.lateness)
        arrival = {
            "enters": np.maximum(counted_from, self.tested) + 1,
            "due": np.where(is_in_time(hits), (counted_from // interval + 1) * interval, NEVER),
            "shift": seconds - hits.seconds,
        }
        hits = with_pace(hits._replace(numbers=hits.numbers | arrival), self._rules)
        is_later = is_too_late(hits)
        self.fresh.add(hits.take(~is_later) if is_later.any() else hits)
        return counted_from

    @property
    def _rules(self) -> AlertOptions:
        return self.options.alerts if self.with_alerts else AlertOptions()

    def _rows(self, fold: Fold) -> pl.DataFrame:
        """A hit from before `--since` is for the rules alone, and is never due."""
        due = pl.col("due")
        return shortened(fold.frame(), self.options).with_columns(pl.when(due != NEVER).then(due))

    def _absorb(self) -> None:
        if self.fresh.size:
            self.tail, self.fresh = pl.concat([self.tail, self._rows(self.fresh)]), self._new_fold()

    def _close(
        self, reported: int, tested: int, is_end: bool = False, is_silent: bool = False
    ) -> Update | None:
        self._absorb()
        alerts, interval = self._alerts(tested, is_end, is_silent), self.options.interval
        if not (self.tail.height or alerts.height):
            return None
        due = pl.col("due")
        cube = self.tail.filter(due <= reported).with_columns(late=tables.start_of(interval) + interval < due)
        self.tail = self.tail.with_columns(pl.when(due > reported).then(due))
        self._drop_old_rows()
        if not (cube.height or alerts.height):
            return None
        self.totals = self.totals.plus(Totals.of(cube)).counting(alerts)
        return Update(cube, alerts, interval)

    def _tests(self, tested: int, is_silent: bool) -> Tests:
        first, last = max(self.tested, self.origin) + 1, min(tested, self.until - 1)
        return Tests(first, last, self.until - 1 if is_silent else last, self.origin, self.origin)

    def _alerts(self, tested: int, is_end: bool, is_silent: bool) -> pl.DataFrame:
        """Test the rules up to a time."""
        tests, found = self._tests(tested, is_silent), []
        self.tested = tested if tests.first <= tested else self.tested
        if not self.with_alerts:
            return _no_alerts()
        recent = self.tail.with_columns(_PLACED)
        is_waiting = any(not breach.fired for breach in self.tracker.breaches.values())
        first_floor = self.origin + self.options.alerts.window
        is_waiting |= self.has_floor and tests.first <= first_floor <= tests.last_of_floor
        if tests.first <= tests.last_of_floor and (recent.height or is_waiting):
            found.append(self.tracker.advance(self.hindsight.states(recent, tests), tests))
        if is_end and self.tested + 1 < self.until:
            found.append(self.tracker.abandon(self.tested + 1))
        alerts = pl.concat(found).filter(tables.as_seconds("at") >= self.since) if found else _no_alerts()
        is_firing = self.tested >= self.since and any(one.fired for one in self.tracker.breaches.values())
        self.has_fired |= is_firing or not alerts.is_empty()
        return self.hindsight.explain(alerts, recent) if alerts.height else _no_alerts()

    def _drop_old_rows(self) -> None:
        """A reported row stays, with no due time, while a window or the one before that can hold it."""
        window = self.options.alerts.window
        counts_late = set(FROM_ARRIVAL) & set(rule_names(self.options.alerts))
        last_use = stay_from(window, _PLACED) if counts_late else _PLACED
        is_recent = (last_use >= self.tested - 2 * window - 1) & self.with_alerts
        needed = self.tail.select(pl.col("due").is_not_null() | is_recent).to_series()
        if needed.sum() < _FULLNESS * len(needed) or self.tail.n_chunks() > _MOST_CHUNKS:
            if self.with_alerts:
                old = self.tail.filter(~needed).with_columns(_PLACED, shift=pl.lit(0, pl.Int64))
                self.hindsight.take(old, self.tracker, self.tested)
            self.tail = _compacted(self.tail, needed)


def _for_alerts(reading: Reading) -> Reading:
    """A live log cannot be read again, so each hit comes with all that may explain an alert."""
    times = reading.options.times
    dimensions = {*reading.dimensions, *SUSPECTS, *rule_fields(reading.options.alerts)}
    return replace(reading, dimensions=dimensions, sees_past_bounds=bool(times.since or times.until))


def _no_alerts() -> pl.DataFrame:
    return pl.DataFrame(schema=tables.SCHEMAS["alerts"])


def _compacted(table: pl.DataFrame, kept: pl.Series) -> pl.DataFrame:
    """Copy the text, since rows that remain would otherwise keep whole buffers of dropped ones alive."""
    columns = (
        table.drop_in_place(name).filter(kept) for name in table.columns
    )  # never the whole table twice
    return pl.DataFrame([(one + "" if one.dtype == pl.String else one).rechunk() for one in columns])
