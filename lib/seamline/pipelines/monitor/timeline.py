"""The recent hits, and the reports and alerts that fall due as the clock passes over them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from seamline.kernels.text import Ints
from seamline.pipelines.monitor.clock import JUMP, NEVER
from seamline.pipelines.traffic import tables
from seamline.pipelines.traffic.alerts.rules import rule_names, stay_from
from seamline.pipelines.traffic.alerts.tracker import Tracker, alerts_of
from seamline.pipelines.traffic.cube import TOTALS, Fold, cube_schema
from seamline.pipelines.traffic.reading.hits import Hits, Reading

# `enters` is the first test of the alert rules that sees a hit, and `due` the moment it is reported.
# `shift` moves a hit with a wrong stamp to the second in which the rules count it.
_ARRIVAL = ("enters", "due", "shift")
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
        self.reading, self.options = reading, reading.options
        self.lateness, self.with_alerts = lateness, with_alerts
        self.tracker = Tracker(self.options.alerts)
        self.tail = pl.DataFrame(schema=cube_schema(reading.dimensions, _ARRIVAL))
        self.fresh = Fold(reading, extra=_ARRIVAL)
        self.clock = self.tested = self.last_seen = NEVER
        self.origin = _FOREVER
        self.in_hand: Hits | None = None  # read but not added yet, so a saved state must have them too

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
        counted_from = self._fold(self.fresh, hits, clocks, seconds)
        self.origin = int(counted_from.min(initial=self.origin))
        self.last_seen = int(seconds.max(initial=self.last_seen))

    def advance(self, clock: int) -> Update | None:
        if clock <= self.clock and not self.fresh.size:
            return None
        self.clock = max(self.clock, clock)
        return self._close(self.clock - self.lateness, self.clock - self.lateness)

    def flush(self, for_good: bool) -> Update | None:
        """Report all that is open. If more input may follow, a stamp from the future must not be tested."""
        return self._close(_FOREVER, (self.last_seen if for_good else min(self.last_seen, self.clock)) + 1)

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
        self.origin = self.clock = self.tested = int(on_time["second"].to_numpy().min(initial=left))
        self.last_seen = int(self.tail["second"].to_numpy().max(initial=self.clock))
        return update

    def save(self) -> tuple[dict[str, Any], pl.DataFrame]:
        self._absorb()
        numbers = {name: getattr(self, name) for name in ("clock", "tested", "last_seen", "origin")}
        tail = self.tail
        if self.in_hand and self.in_hand.size:
            rest = Fold(self.reading, extra=_ARRIVAL)
            self._fold(rest, self.in_hand, np.full(self.in_hand.size, NEVER), self.in_hand.seconds)
            tail = pl.concat([tail, rest.frame()])
        return {"numbers": numbers, "breaches": self.tracker.save()}, tail

    def restore(self, saved: dict[str, Any], tail: pl.DataFrame) -> None:
        rules = self.options.alerts
        vars(self).update(saved["numbers"])
        self.tracker = Tracker.restore(
            rules, [one for one in saved["breaches"] if one["rule"] in rule_names(rules)]
        )
        self.tail = tail if "shift" in tail.columns else tail.with_columns(shift=pl.lit(0, pl.Int64))
        self.tail = self.tail.select(*self.fresh.schema)

    def _fold(self, fold: Fold, hits: Hits, clocks: Ints, seconds: Ints) -> Ints:
        """Return the second from which each hit counts."""
        interval = self.options.interval
        counted_from: Ints = np.maximum(seconds, np.maximum(clocks, self.clock) - self.lateness)
        fold.add(
            hits,
            enters=np.maximum(counted_from, self.tested) + 1,
            due=(counted_from // interval + 1) * interval,
            shift=seconds - hits.seconds,
        )
        return counted_from

    def _absorb(self) -> None:
        if self.fresh.size:
            self.tail = pl.concat([self.tail, self.fresh.frame()])
            self.fresh = Fold(self.reading, extra=_ARRIVAL)

    def _close(self, reported: int, tested: int, is_end: bool = False) -> Update | None:
        self._absorb()
        window, interval = self.options.alerts.window, self.options.interval
        first = max(self.tested, self.origin) + 1
        alerts = pl.DataFrame(schema=tables.SCHEMAS["alerts"])
        is_waiting = any(not breach.fired for breach in self.tracker.breaches.values())
        is_waiting |= self.has_floor and first <= self.origin + window <= tested
        placed = pl.col("second") + pl.col("shift")
        if first <= tested:
            if self.with_alerts and (self.tail.height or is_waiting):
                alerts = alerts_of(
                    self.tail.with_columns(placed), self.tracker, self.options, self.origin, first, tested
                )
            self.tested = tested
        if is_end:
            alerts = pl.concat([alerts, self.tracker.abandon(self.tested + 1)], how="diagonal")
        if not (self.tail.height or alerts.height):
            return None
        due = pl.col("due")
        cube = self.tail.filter(due <= reported).with_columns(late=tables.start_of(interval) + interval < due)
        # A reported row stays, with no due time, for as long as a window can hold it.
        last_use = placed if self.options.alerts.error_share is None else stay_from(window, placed)
        needed = due.is_not_null() | ((last_use >= self.tested - window - 1) & self.with_alerts)
        self.tail = self.tail.with_columns(pl.when(due > reported).then(due))
        if self.tail.select(needed.mean() < _FULLNESS).item() or self.tail.n_chunks() > _MOST_CHUNKS:
            self.tail = _compacted(self.tail, needed)
        return Update(cube, alerts, interval) if cube.height or alerts.height else None


def _compacted(table: pl.DataFrame, needed: pl.Expr) -> pl.DataFrame:
    """Copy the text, since rows that remain would otherwise keep whole buffers of dropped ones alive."""
    kept = table.select(needed).to_series()
    columns = (
        table.drop_in_place(name).filter(kept) for name in table.columns
    )  # never the whole table twice
    return pl.DataFrame([(one + "" if one.dtype == pl.String else one).rechunk() for one in columns])
