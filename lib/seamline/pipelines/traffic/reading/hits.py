"""From the fields that a scanner cut out to hits: checked, placed in time, filtered and labelled."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from seamline.fields import FIELDS, LOGGED, FieldType, HitField
from seamline.kernels.text import Array, Ints, Spans
from seamline.options import TrafficOptions
from seamline.pipelines.traffic.reading.clients import ClientLists, find_all
from seamline.pipelines.traffic.reading.columns import derived
from seamline.sources.rejects import Tally

# What a text report groups by. A monitor's state has these columns, in this order.
DIMENSIONS = ("section", "method", "status", "client", "network", "host")
_NANOS = 10**9
_BEFORE, _WITHIN, _AFTER = -1, 0, 1  # a hit's `side` of `--since` and `--until`


@dataclass(frozen=True)
class Reading:
    """How a run reads hits, and which of their dimensions it needs."""

    options: TrafficOptions
    lists: ClientLists = ClientLists()  # noqa: RUF009
    dimensions: Collection[str] = DIMENSIONS
    sees_past_bounds: bool = False  # whether hits outside `--since` and `--until` stay, for the alert rules

    @cached_property
    def needed(self) -> tuple[HitField, ...]:
        """The fields that each hit must have, each after the one that it is derived from."""
        names = [name for name, field in FIELDS.items() if field.is_always_read]
        names += ["client"] if self.lists.exclude is not None else []
        for name in self.dimensions:
            if FIELDS[name].type is not FieldType.LABEL or self.lists.networks is not None:
                names += _with_sources(name)
        names += ["forwarded"] if "client" in names and self.lists.proxies is not None else []
        return tuple(FIELDS[name] for name in dict.fromkeys(names))

    @cached_property
    def fields(self) -> frozenset[str]:
        """The fields that scanners must cut out."""
        return frozenset(field.name for field in self.needed if field.name in LOGGED)

    @property
    def relied_on(self) -> dict[str, str]:
        """The fields that a log may lack and an option is useless without, each with such an option."""
        rules, lists = self.options.alerts, self.lists
        scopes = dict(rules.per)
        uses = [
            ("status", "--error-share", rules.error_share is not None),
            ("host", "--per host", "host" in scopes),
            ("client", "--per client", "client" in scopes),
            ("client", "--networks", lists.networks is not None),
            ("client", "--exclude", lists.exclude is not None),
        ]
        return {field: option for field, option, is_given in uses if is_given and field in self.fields}


def _with_sources(name: str) -> list[str]:
    return [*_with_sources(FIELDS[name].source), name] if name else []


class Hits(NamedTuple):
    """Columns of equal length. `network` is an index into the labels of the run's networks, or -1."""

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
        has_it = hits.numbers[field] > 0 if texts is None else texts.ends - texts.starts > len("-")
        tally.counts[f"with {field}"] += int(np.count_nonzero(has_it))
    if times.since or times.until:
        hits = _bounded(hits, reading, tally)
    if lists.exclude is not None:
        listed = find_all(lists.exclude, hits.texts["client"]) >= 0
        _exclude(listed & is_in_time(hits), "listed", tally)
        hits = _without(hits, listed)
    if reading.sees_past_bounds:
        # One hit after `--until` shows that the log goes on, so that the rules are tested up to then.
        later = hits.numbers["side"] == _AFTER
        hits = _without(hits, later & (np.cumsum(later) > 1))
    for needed in reading.needed:
        if needed.derive:
            hits.texts[needed.name] = derived(needed, hits.texts[needed.source])
        elif needed.type is FieldType.LABEL and lists.networks is not None:
            hits.numbers[needed.name] = np.maximum(find_all(lists.networks, hits.texts[needed.source]), -1)
    sizes = hits.numbers["bytes"][is_in_time(hits)] if reading.sees_past_bounds else hits.numbers["bytes"]
    tally.counts.update(counted=len(sizes), bytes=_exact_sum(sizes))
    return hits


def is_in_time(hits: Hits) -> Array:
    """Which hits are from `--since` up to `--until`."""
    return hits.numbers["side"] == _WITHIN if "side" in hits.numbers else np.ones(hits.size, np.bool_)


def _bounded(hits: Hits, reading: Reading, tally: Tally) -> Hits:
    """Count the hits outside the bounds, and drop them or mark the side that they are on."""
    before_since, before_until = (_before(hits, bound) for bound in reading.options.times.bounds)
    outside = before_since | ~before_until
    _exclude(outside, "out_of_time", tally)
    if not reading.sees_past_bounds:
        return _without(hits, outside)
    hits.numbers["side"] = np.select([before_since, before_until], [_BEFORE, _WITHIN], _AFTER)
    return hits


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
