"""The results of traffic, each a query and a way to present it, and the folded hits that they come from."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, NamedTuple

import polars as pl

from seamline.destinations.base import Form, Output
from seamline.engines.base import Engine, Parts
from seamline.options import TrafficOptions
from seamline.pipelines.traffic import tables
from seamline.pipelines.traffic.cube import FOREVER, Fold, Stretch
from seamline.pipelines.traffic.cuts import PARTITION_ROWS
from seamline.pipelines.traffic.folding import Folded, fold_parsed
from seamline.pipelines.traffic.partitions import Cubes, Extent, extent_of
from seamline.pipelines.traffic.period import PeriodAlerts, alerts_of_period
from seamline.pipelines.traffic.query import BYTES, HITS, Query, find_fold, plan_folds
from seamline.pipelines.traffic.reading.accounting import counts_of, refuse_too_many_bytes
from seamline.pipelines.traffic.reading.clients import ClientLists
from seamline.pipelines.traffic.reading.hits import DIMENSIONS, Reading, is_in_time
from seamline.pipelines.traffic.reading.reader import Parsed
from seamline.sources.rejects import Tally

REJECTS = "rejects"
_BLAMED = ("section", "status", "client", "network")  # what alerts and the page look at
_SHORT_INTERVAL = 300  # up to this, one cutting of the time line serves both reports and alerts


class Preset(NamedTuple):
    present: Callable[["Traffic", str], Output]
    query: Query | None = None
    has_alerts: bool = False


def presets(options: TrafficOptions) -> dict[str, Preset]:
    """Every output by its name, in the order that they are written."""
    return {
        "text": Preset(_text, Query(DIMENSIONS, options.interval), has_alerts=True),
        "reports": Preset(_table, Query(("section", "method", "status"), options.interval)),
        "networks": Preset(_table, Query(("network",), options.interval)),
        "clients": Preset(_table, Query(("client", "network"), sort=HITS)),
        "alerts": Preset(_alerts, has_alerts=True),
        "page": Preset(_page, Query(_BLAMED, 1), has_alerts=True),
        REJECTS: Preset(_rejects),
    }


def plan_reading(
    options: TrafficOptions, lists: ClientLists, outputs: Collection[str], is_batch: bool = False
) -> Reading:
    """Read only what the outputs need. In a batch, the alert rules see past `--since` and `--until`."""
    queries = _queries(Reading(options), outputs)
    is_bounded = bool(options.times.since or options.times.until)
    dimensions = {name for query in queries.values() for name in query.fields}
    return Reading(options, lists, dimensions, is_batch and is_bounded and "alerts" in queries)


def _queries(reading: Reading, outputs: Collection[str]) -> dict[str, Query]:
    """The query of each output that has one, and that of `alerts` if any output shows them."""
    wanted = {name: preset for name, preset in presets(reading.options).items() if name in outputs}
    queries = {name: preset.query for name, preset in wanted.items() if preset.query}
    if reading.sees_past_bounds:
        queries = {name: replace(query, where=(is_in_time, *query.where)) for name, query in queries.items()}
    if any(preset.has_alerts for preset in wanted.values()):
        scopes = [scope for scope, _ in reading.options.alerts.per]
        queries["alerts"] = Query((*_BLAMED, *scopes), 1, (HITS,))
    return queries


@dataclass
class Traffic:
    """The folded hits of a run."""

    engine: Engine
    options: TrafficOptions
    pieces: Parts[Folded]
    tallies: list[Tally]
    queries: dict[str, Query]
    cubes: dict[str, Cubes]  # for each query
    inputs: Sequence[str] = ()

    @classmethod
    def fold(
        cls,
        engine: Engine,
        parsed: Parts[Parsed],
        reading: Reading,
        outputs: Collection[str],
        inputs: Sequence[str] = (),
    ) -> "Traffic":
        queries, keep_rejected = _queries(reading, outputs), REJECTS in outputs
        folds = plan_folds(queries.values())
        pieces = parsed.transform(lambda _, some: fold_parsed(some, reading, folds, keep_rejected))
        pieces, known = pieces.keep(lambda piece: (piece.tallies, [extent_of(cube) for cube in piece.cubes]))
        tallies = [tally for some, _ in known for tally in some]
        if any(BYTES in query.measures for query in queries.values()):
            refuse_too_many_bytes(tallies, inputs)
        extents = [some for _, some in known]
        folded = [_cubes(engine, pieces, extents, place) for place in range(len(folds))]
        cubes = {name: folded[find_fold(folds, query)] for name, query in queries.items()}
        return cls(engine, reading.options, pieces, tallies, queries, cubes, inputs)

    def output(self, name: str) -> Output:
        return presets(self.options)[name].present(self, name)

    @cached_property
    def alerts(self) -> PeriodAlerts:
        from seamline.pipelines.traffic.alerts.partitioned import find_alerts

        cubes = self.cubes["alerts"]
        find = partial(find_alerts, self.engine, self.by_second(cubes), cubes.partitions, self.options)
        return alerts_of_period(find, cubes.span if cubes.extents else None, self.options)

    def by_second(self, cubes: Cubes) -> Parts[Stretch]:
        interval = self.options.interval
        return cubes.stretches(interval if interval <= _SHORT_INTERVAL else 1)


def _cubes(engine: Engine, pieces: Parts[Folded], extents: Sequence[Sequence[Extent]], place: int) -> Cubes:
    own = [some[place] for some in extents if some[place].seconds.height]
    return Cubes(engine, pieces.map(lambda piece: piece.cubes[place]), own)


def _table(traffic: Traffic, name: str) -> Output:
    return tables.as_output(name, traffic.cubes[name].rows(traffic.queries[name]))


def _alerts(traffic: Traffic, name: str) -> Output:
    return tables.as_output(
        name, traffic.engine.spread(list(traffic.alerts.rows.iter_slices(PARTITION_ROWS)))
    )


def _text(traffic: Traffic, name: str) -> Output:
    cubes, options = traffic.cubes[name], traffic.options
    if cubes.extents:
        stretches = cubes.stretches(options.interval)
    else:  # a time with no hits may still have alerts
        stretches = traffic.engine.spread([Stretch([Fold(Reading(options)).packed()], -FOREVER, FOREVER)])
    return _written(name, "text", stretches, Form(partial(_render, traffic.alerts.rows, options)))


def _render(alerts: pl.DataFrame, options: TrafficOptions, stretch: Stretch) -> bytes:
    from seamline.pipelines.traffic.rendering.text import render

    inside = tables.as_seconds("at").is_between(stretch.start, stretch.end, "right")
    return render(stretch.cube(), alerts.filter(inside), options)


def _page(traffic: Traffic, name: str) -> Output:
    from seamline.pipelines.traffic.rendering.page import Facts, page_form

    cubes, counts = traffic.cubes[name], counts_of(traffic.tallies)
    facts = Facts(traffic.options, traffic.alerts.with_carried, cubes.span, counts, list(traffic.inputs))
    return _written(
        name, "html", traffic.by_second(cubes).map(lambda one: one.cube(_BLAMED)), page_form(facts)
    )


def _rejects(traffic: Traffic, name: str) -> Output:
    return _written(name, "text", traffic.pieces, Form(lambda piece: piece.rejected))


def _written(name: str, form_name: str, parts: Parts[Any], form: Form) -> Output:
    """An output that has one form and is no table."""
    return Output(name, parts, lambda _: pl.DataFrame(), pl.Schema, {form_name: form})
