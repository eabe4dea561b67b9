"""From the fields that a scanner cut out to hits: checked, placed in time, filtered and labelled."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl

from seamline.conditions.language import Condition, parse_condition
from seamline.fields import FIELDS, LOGGED, FieldType, HitField
from seamline.kernels.columns import UTC_SECONDS
from seamline.kernels.hashing import distinct
from seamline.kernels.text import Array, Ints, Spans
from seamline.options import TrafficOptions
from seamline.pipelines.traffic.reading.clients import ClientLists, find_all
from seamline.pipelines.traffic.reading.columns import text_column
from seamline.pipelines.traffic.reading.derived import DERIVERS
from seamline.pipelines.traffic.reading.where import meets
from seamline.sources.rejects import Tally

# What a text report groups by. A monitor's state has these columns, in this order.
DIMENSIONS = ("section", "method", "status", "client", "network", "host")
_NEVER_LACKING = {"time", "path", "query", "bytes"}  # or not told from a log where they are empty
_NANOS = 10**9
_BEFORE, _WITHIN, _AFTER = -1, 0, 1  # a hit's `side` of `--since` and `--until`


@dataclass(frozen=True)
class Reading:
    """How a run reads hits, and which of their dimensions it needs."""

    options: TrafficOptions
    lists: ClientLists = ClientLists()  # noqa: RUF009
    dimensions: Collection[str] = DIMENSIONS
    sees_past_bounds: bool = False  # whether hits outside `--since` and `--until` stay, for the alert rules
    asked_for: Sequence[tuple[str, str]] = ()  # more fields that it relies on, each with its option

    @cached_property
    def conditions(self) -> tuple[Condition, ...]:
        return tuple(map(parse_condition, self.options.where))

    @cached_property
    def shown(self) -> frozenset[str]:
        """The fields that a result or a condition looks at, and those that they are derived from."""
        names = [*self.dimensions, *(condition.field for condition in self.conditions)]
        names = [name for name in names if name != "network" or self.lists.networks is not None]
        return frozenset([*names, *(self.field(name).source for name in names)]) - {""}

    @cached_property
    def needed(self) -> tuple[HitField, ...]:
        """The fields that each hit must have."""
        names = {name for name, field in FIELDS.items() if field.is_always_read} | self.shown
        names |= {"client"} if self.lists.exclude is not None else set()
        names |= {"forwarded"} if "client" in names and self.lists.proxies is not None else set()
        return tuple(self.field(name) for name in (*FIELDS, *self.options.added) if name in names)

    def field(self, name: str) -> HitField:
        if name in self.options.added:
            return HitField(name, FieldType.LABEL, source="client")
        return FIELDS.get(name) or HitField(name, FieldType.COUNT)  # which a result works out for itself

    def labels(self, name: str, rows: Ints) -> pl.Series:
        """The values of `network` or of an added field, from their numbers in hits."""
        if name in self.lists.added:
            return self.lists.added[name].column(rows)
        networks = self.lists.networks
        return pl.repeat("", len(rows), eager=True) if networks is None else networks.names(rows)

    @cached_property
    def fields(self) -> frozenset[str]:
        """The fields that scanners must cut out."""
        return frozenset(field.name for field in self.needed if field.name in LOGGED)

    @property
    def relied_on(self) -> dict[str, str]:
        """The fields that a log may lack and an option is useless without, each with such an option."""
        rules, lists = self.options.alerts, self.lists
        uses = [
            ("status", "--error-share", rules.error_share is not None),
            ("latency", "--slow", rules.slow is not None),
            ("client", "--networks", lists.networks is not None),
            ("client", "--exclude", lists.exclude is not None),
        ]
        uses += [(self.field(name).source or name, f"--per {name}", True) for name, _ in rules.per]
        uses += [("client", f"--add {name}", True) for name in lists.added]
        uses += [
            (self.field(one.field).source or one.field, f"--where {one}", True) for one in self.conditions
        ]
        uses += [(self.field(name).source or name, option, True) for name, option in self.asked_for]
        return {
            field: option
            for field, option, is_given in uses
            if is_given and field in self.fields - _NEVER_LACKING
        }


class Hits(NamedTuple):
    """Columns of equal length. A label is a row of its list's attributes, or -1."""

    numbers: dict[str, Array]  # second, nanos, and the fields that are numbers or labels
    texts: dict[str, Spans]  # each is empty where a hit has none

    @property
    def seconds(self) -> Ints:
        return self.numbers["second"]

    @property
    def size(self) -> int:
        return len(self.seconds)

    def take(self, rows: Array) -> "Hits":
        return Hits(
            {name: column[rows] for name, column in self.numbers.items()},
            {name: spans.take(rows) for name, spans in self.texts.items()},
        )


def admit(hits: Hits, reading: Reading, tally: Tally) -> Hits:
    """Drop and count the hits that the options leave out, and give the rest their derived fields."""
    times, lists = reading.options.times, reading.lists
    for field in reading.relied_on if hits.size else ():
        texts = hits.texts.get(field)
        has_it = _is_number(hits.numbers[field]) if texts is None else texts.ends - texts.starts > len("-")
        tally.counts[f"with {field}"] += int(np.count_nonzero(has_it))
    if times.since or times.until:
        hits = _bounded(hits, reading, tally)
    if lists.exclude is not None:
        listed = find_all(lists.exclude, hits.texts["client"]) >= 0
        _exclude(listed & is_in_time(hits), "listed", tally)
        hits = _without(hits, listed)
    for condition in reading.conditions:
        values, rows = distinct_values(hits, condition.field, reading)
        failing = ~meets(condition, values)[rows]
        _exclude(failing & is_in_time(hits), "unmet", tally)
        hits = _without(hits, failing)
    derive(hits, reading)
    sizes = hits.numbers["bytes"][is_in_time(hits)] if reading.sees_past_bounds else hits.numbers["bytes"]
    tally.counts.update(counted=len(sizes), bytes=_exact_sum(sizes))
    return hits


def distinct_values(hits: Hits, name: str, reading: Reading) -> tuple[pl.Series, Ints | slice]:
    """A field's values as results show them, with each text only once, and each hit's place among them."""
    field, each = reading.field(name), slice(None)
    _derive(hits, field, reading)
    if field.type is FieldType.TEXT:
        texts, rows = distinct(hits.texts[name])
        return text_column(name, texts), rows
    if field.type is FieldType.LABEL:
        return reading.labels(name, hits.numbers.get(name, np.full(hits.size, -1))), each
    if field.type is FieldType.TIME:
        return pl.Series(hits.seconds * 10**6 + hits.numbers["nanos"] // 1000).cast(UTC_SECONDS), each
    return pl.Series(hits.numbers[name], nan_to_null=True), each


def derive(hits: Hits, reading: Reading) -> None:
    """Add the fields that are worked out from others."""
    for field in reading.needed:
        _derive(hits, field, reading)


def _derive(hits: Hits, field: HitField, reading: Reading) -> None:
    if not field.source or field.name in hits.texts or field.name in hits.numbers:
        return
    if field.type is FieldType.TEXT:
        hits.texts[field.name] = DERIVERS[field.name](hits.texts[field.source])
    elif (networks := reading.lists.labelling(field.name)) is not None:
        hits.numbers[field.name] = np.maximum(find_all(networks, hits.texts[field.source]), -1)


def is_in_time(hits: Hits) -> Array:
    """Which hits are from `--since` up to `--until`."""
    return hits.numbers["side"] == _WITHIN if "side" in hits.numbers else np.ones(hits.size, np.bool_)


def is_too_late(hits: Hits) -> Array:
    """Which hits are from `--until` on."""
    return hits.numbers["side"] == _AFTER if "side" in hits.numbers else np.zeros(hits.size, np.bool_)


def _bounded(hits: Hits, reading: Reading, tally: Tally) -> Hits:
    """Count the hits outside the bounds, and drop them or mark the side that they are on."""
    before_since, before_until = (_before(hits, bound) for bound in reading.options.times.bounds)
    outside = before_since | ~before_until
    _exclude(outside, "out_of_time", tally)
    if not reading.sees_past_bounds:
        return _without(hits, outside)
    hits.numbers["side"] = np.select([before_since, before_until], [_BEFORE, _WITHIN], _AFTER)
    return hits


def _is_number(numbers: Array) -> Array:
    """A missing latency is NaN, and a missing status 0."""
    return ~np.isnan(numbers) if numbers.dtype == np.float64 else numbers > 0


def _exact_sum(sizes: Ints) -> int:
    fits = int(sizes.max(initial=0)) * len(sizes) <= np.iinfo(np.int64).max
    return int(sizes.sum()) if fits else sum(sizes.tolist())


def _before(hits: Hits, nanoseconds: int) -> Array:
    second, nanos = divmod(nanoseconds, _NANOS)
    before: Array = (hits.seconds < second) | ((hits.seconds == second) & (hits.numbers["nanos"] < nanos))
    return before


def _exclude(rows: Array, reason: str, tally: Tally) -> None:
    count = int(np.count_nonzero(rows))
    tally.counts.update({reason: count, "excluded": count})


def _without(hits: Hits, dropped: Array) -> Hits:
    return hits.take(~dropped) if dropped.any() else hits
