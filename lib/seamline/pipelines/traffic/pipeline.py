"""Traffic: fold hits into cubes, cut the time line, and derive each result from the partitions."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from seamline.destinations.base import Form, Output
from seamline.engines.base import Engine, Parts
from seamline.kernels.order import groups
from seamline.options import TrafficOptions
from seamline.pipelines.traffic import tables
from seamline.pipelines.traffic.cube import PackedCube, Stretch, unpack
from seamline.pipelines.traffic.cuts import PARTITION_ROWS, choose_cuts, sample
from seamline.pipelines.traffic.folding import Folded, fold_parsed
from seamline.pipelines.traffic.ranking import rank_clients
from seamline.pipelines.traffic.reading.accounting import counts_of
from seamline.pipelines.traffic.reading.clients import ClientLists
from seamline.pipelines.traffic.reading.hits import DIMENSIONS, Reading
from seamline.pipelines.traffic.reading.reader import Parsed
from seamline.sources.rejects import Tally

_NEEDS: dict[str, Sequence[str]] = {
    "reports": ("section", "method", "status"),
    "networks": ("network",),
    "clients": ("client", "network"),
    "alerts": ("section", "status", "client", "network"),
    "page": ("section", "status", "client", "network"),
    "text": DIMENSIONS,
    "rejects": (),
}
_WITH_ALERTS = {"alerts", "page", "text"}
_SHORT_INTERVAL = 300  # up to this, one cutting of the time line serves both reports and alerts
_FOREVER = 1 << 40
_NO_SAMPLE = pl.DataFrame(schema={"second": pl.Int64, "weight": pl.Int64})


def plan_reading(options: TrafficOptions, lists: ClientLists, outputs: Collection[str]) -> Reading:
    """Read only the dimensions that the outputs need."""
    scopes = [scope for scope, _ in options.alerts.per] if _WITH_ALERTS & set(outputs) else []
    return Reading(options, lists, {*scopes, *(name for output in outputs for name in _NEEDS[output])})


class Summary(NamedTuple):
    tallies: list[Tally]
    seconds: pl.DataFrame  # a sample
    first: int
    last: int


@dataclass
class Traffic:
    """The folded hits of a run."""

    engine: Engine
    options: TrafficOptions
    pieces: Parts[Folded]
    summaries: list[Summary]

    @classmethod
    def fold(
        cls, engine: Engine, parsed: Parts[Parsed], reading: Reading, outputs: Collection[str]
    ) -> "Traffic":
        by_interval = {"reports", "networks"} & set(outputs)
        grain = 1 if _WITH_ALERTS & set(outputs) else reading.options.interval if by_interval else _FOREVER
        keep_rejected = "rejects" in outputs
        pieces = parsed.transform(lambda _, some: fold_parsed(some, reading, grain, keep_rejected))
        return cls(engine, reading.options, *pieces.keep(_summarise))

    @property
    def tallies(self) -> list[Tally]:
        return [tally for summary in self.summaries for tally in summary.tallies]

    @property
    def span(self) -> tuple[int, int]:
        """The first and last second seen."""
        seen = [summary for summary in self.summaries if summary.seconds.height]
        return min((one.first for one in seen), default=0), max((one.last for one in seen), default=0)

    @property
    def partitions(self) -> int:
        """How many it takes to hold the cubes' rows."""
        rows = sum(int(summary.seconds["weight"].sum()) for summary in self.summaries)
        return rows // self.engine.portion(rows, PARTITION_ROWS) + 1

    @cached_property
    def by_interval(self) -> Parts[Stretch]:
        return self._cut_time(self.options.interval)

    @cached_property
    def by_second(self) -> Parts[Stretch]:
        return self.by_interval if self.options.interval <= _SHORT_INTERVAL else self._cut_time(1)

    @cached_property
    def alerts(self) -> pl.DataFrame:
        from seamline.pipelines.traffic.alerts.partitioned import find_alerts

        return find_alerts(self.engine, self.by_second, self.partitions, self.options, self.span)

    def output(self, name: str, inputs: Sequence[str] = ()) -> Output:
        if name == "text":
            return _written(name, "text", self.by_interval, Form(partial(_render, self.alerts, self.options)))
        if name == "page":
            from seamline.pipelines.traffic.rendering.page import Facts, page_form

            form = page_form(
                Facts(self.options, self.alerts, self.span, counts_of(self.tallies), list(inputs))
            )
            return _written(name, "html", self.by_second.map(lambda one: one.cube(_NEEDS[name])), form)
        if name == "rejects":
            return _written(name, "text", self.pieces, Form(lambda piece: piece.rejected))
        return Output(name, self._table(name), lambda rows: rows, lambda: tables.SCHEMAS[name])

    def _table(self, name: str) -> Parts[pl.DataFrame]:
        if name == "alerts":
            return self.engine.spread(list(self.alerts.iter_slices(PARTITION_ROWS)))
        if name == "clients":
            cubes = self.pieces.map(lambda piece: unpack([piece.cube], _NEEDS[name]))
            return rank_clients(self.engine, cubes, self.partitions)
        keys, interval = _NEEDS[name], self.options.interval
        return self.by_interval.map(lambda stretch: tables.by_interval(stretch.cube(keys), interval, keys))

    def _cut_time(self, grain: int) -> Parts[Stretch]:
        """Partitions of even size that begin at multiples of the grain. Each has at least one hit."""
        samples = pl.concat([summary.seconds for summary in self.summaries] or [_NO_SAMPLE])
        aligned = samples.with_columns(pl.col("second") // grain * grain)
        cuts = choose_cuts(self.engine, aligned)["second"].to_numpy()
        edges = [-_FOREVER, *cuts.tolist(), _FOREVER]

        def send(piece: Folded) -> Iterator[tuple[int, PackedCube]]:
            parts = groups(np.searchsorted(cuts, piece.cube.seconds, "right"))
            return ((part, piece.cube.take(rows) if len(parts) > 1 else piece.cube) for part, rows in parts)

        def receive(part: int, cubes: Iterator[PackedCube]) -> Iterator[Stretch]:
            yield Stretch(list(cubes), edges[part], edges[part + 1])

        return self.pieces.flat_map(send).shuffle(len(cuts) + 1).transform(receive)


def _summarise(piece: Folded) -> Summary:
    seconds = piece.cube.seconds
    first, last = int(seconds.min(initial=_FOREVER)), int(seconds.max(initial=-_FOREVER))
    return Summary(piece.tallies, sample(pl.DataFrame({"second": seconds}), ["second"]), first, last)


def _render(alerts: pl.DataFrame, options: TrafficOptions, stretch: Stretch) -> bytes:
    from seamline.pipelines.traffic.rendering.text import render

    inside = tables.as_seconds("at").is_between(stretch.start, stretch.end, "right")
    return render(stretch.cube(), alerts.filter(inside), options)


def _written(name: str, form_name: str, parts: Parts[Any], form: Form) -> Output:
    """An output that has one form and is no table."""
    return Output(name, parts, lambda _: pl.DataFrame(), pl.Schema, {form_name: form})
