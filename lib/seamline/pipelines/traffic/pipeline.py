"""The results of traffic, each a query and a way to present it, and the folded hits that they come from."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial, reduce
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import polars as pl

from seamline.destinations.base import Form, Output
from seamline.engines.base import Engine, Parts
from seamline.kernels.text import Array
from seamline.options import HITS_TABLE, TrafficOptions
from seamline.pipelines.traffic import tables
from seamline.pipelines.traffic.alerts.rereading import Rereader
from seamline.pipelines.traffic.alerts.rules import rule_columns, rule_fields
from seamline.pipelines.traffic.cube import FOREVER, Fold, Stretch
from seamline.pipelines.traffic.cuts import PARTITION_ROWS
from seamline.pipelines.traffic.first_reading import FirstReading, Read
from seamline.pipelines.traffic.folding import Folded
from seamline.pipelines.traffic.inputs import HitSource
from seamline.pipelines.traffic.listing import hits_output, listed_hits, whole_reading
from seamline.pipelines.traffic.partitions import Cubes, Extent
from seamline.pipelines.traffic.query import BYTES, HITS, Query, find_fold, plan_folds
from seamline.pipelines.traffic.reading.accounting import counts_of, refuse_too_many_bytes
from seamline.pipelines.traffic.reading.clients import ClientLists
from seamline.pipelines.traffic.reading.hits import Hits, Reading, is_in_time, is_too_late
from seamline.sources.rejects import Tally

if TYPE_CHECKING:
    from seamline.pipelines.traffic.grouping.groups import Grouping
    from seamline.pipelines.traffic.period import PeriodAlerts

OFFENDERS, REJECTS = "offenders", "rejects"
_BY_SECTION, _BY_CLIENT = ("section", "method", "status", "host"), ("client", "network", "status")
_SHORT_INTERVAL = 300  # up to this, one cutting of the time line serves both reports and alerts


class Preset(NamedTuple):
    present: Callable[["Traffic", str], Output]
    query: Query | None = None
    has_alerts: bool = False
    client_query: Query | None = None  # apart, since by client and section there would be a row a hit


def presets(options: TrafficOptions) -> dict[str, Preset]:
    """Every output by its name, in the order that they are written."""
    by_section, by_client = Query(_BY_SECTION, options.interval), Query(_BY_CLIENT, options.interval)
    return {
        "text": Preset(_text, by_section, has_alerts=True, client_query=by_client),
        "reports": Preset(_table, Query(("section", "method", "status"), options.interval)),
        "networks": Preset(_table, Query(("network",), options.interval)),
        "clients": Preset(_table, Query(("client", "network"), sort=HITS)),
        "alerts": Preset(_alerts, has_alerts=True),
        "page": Preset(_page, Query(("status",), 1), has_alerts=True),
        HITS_TABLE: Preset(_hits),
        OFFENDERS: Preset(_offenders, has_alerts=True),
        REJECTS: Preset(_rejects),
    }


def plan_reading(options: TrafficOptions, lists: ClientLists, outputs: Collection[str]) -> Reading:
    """Read only what the outputs need. The alert rules see past `--since` and `--until`."""
    queries = _queries(Reading(options), outputs)
    rules = queries.pop("alerts", None)
    dimensions = {name for query in queries.values() for name in query.fields}
    dimensions |= set(rule_fields(options.alerts) if rules else ())
    if groupings := _groupings(Reading(options, lists), outputs):
        dimensions |= {"latency", *(name for grouping in groupings for name in grouping.by)}
    return Reading(options, lists, dimensions, bool(rules and (options.times.since or options.times.until)))


def _queries(reading: Reading, outputs: Collection[str]) -> dict[str, Query]:
    """The query of each output that has one, and that of `alerts` if any output shows them."""
    wanted = {name: preset for name, preset in presets(reading.options).items() if name in outputs}
    queries = {name: preset.query for name, preset in wanted.items() if preset.query}
    queries |= {f"{name} by client": one.client_query for name, one in wanted.items() if one.client_query}
    if reading.sees_past_bounds:
        queries = {name: replace(query, where=(is_in_time, *query.where)) for name, query in queries.items()}
    if any(preset.has_alerts for preset in wanted.values()):
        # Its condition also keeps it from another's fold, which would then be by the second.
        queries["alerts"] = Query(rule_columns(reading.options.alerts), 1, (HITS,), (_is_seen_by_rules,))
    return queries


def _groupings(reading: Reading, outputs: Collection[str]) -> "Sequence[Grouping]":
    """What the page's lists count, beside the folds."""
    if "page" not in outputs:
        return ()
    from seamline.pipelines.traffic.rendering.page.survey import counted_groupings

    return counted_groupings(reading)


def _is_seen_by_rules(hits: Hits) -> Array:
    """One hit after `--until` shows that the log goes on, so that the rules are tested up to then."""
    is_later = is_too_late(hits)
    is_later[np.flatnonzero(is_later)[:1]] = False
    return ~is_later


@dataclass
class Traffic:
    """The folded hits of a run."""

    engine: Engine
    options: TrafficOptions
    read: Read
    queries: dict[str, Query]
    cubes: dict[str, Cubes]  # for each query
    inputs: Sequence[str]
    rereader: Rereader

    @classmethod
    def fold(cls, engine: Engine, source: HitSource, reading: Reading, outputs: Collection[str]) -> "Traffic":
        queries = _queries(reading, outputs)
        folds = plan_folds(queries.values())
        groupings = _groupings(reading, outputs)
        plan = FirstReading(reading, folds, groupings, "alerts" in queries, REJECTS in outputs)
        read = plan.run(source.parse(reading, None))
        if any(BYTES in query.measures for query in queries.values()):
            refuse_too_many_bytes(read.tallies, source.names)
        folded = [_cubes(engine, read.pieces, read.extents, place) for place in range(len(folds))]
        cubes = {name: folded[find_fold(folds, query)] for name, query in queries.items()}
        rereader = Rereader(source.parse, reading, read.marks, source.has_frames)
        return cls(engine, reading.options, read, queries, cubes, source.names, rereader)

    @property
    def tallies(self) -> list[Tally]:
        return self.read.tallies

    def output(self, name: str) -> Output:
        return presets(self.options)[name].present(self, name)

    @cached_property
    def bare_alerts(self) -> "PeriodAlerts":
        """Without their culprits, which take a second reading."""
        from seamline.pipelines.traffic.alerts.partitioned import find_states
        from seamline.pipelines.traffic.period import alerts_of_period, tests_of_period

        cubes = self.cubes["alerts"]
        tests = tests_of_period(cubes.span if cubes.extents else None, self.options)
        states = find_states(self.engine, self.by_second(cubes), cubes.partitions, self.options.alerts, tests)
        return alerts_of_period(states, tests, self.options)

    @cached_property
    def alerts(self) -> "PeriodAlerts":
        from seamline.pipelines.traffic.alerts.partitioned import name_culprits

        bare = self.bare_alerts
        shown = bare.every if self.queries.keys() & {"text", "page"} else bare.rows
        return bare._replace(every=name_culprits(self.engine, shown, self.rereader))

    def by_second(self, cubes: Cubes) -> Parts[Stretch]:
        interval = self.options.interval
        return cubes.stretches(interval if interval <= _SHORT_INTERVAL else 1)


def _cubes(engine: Engine, pieces: Parts[Folded], extents: Sequence[Sequence[Extent]], place: int) -> Cubes:
    own = [some[place] for some in extents if some[place].rows]
    return Cubes(engine, pieces.map(lambda piece: piece.cubes[place]), own)


def _table(traffic: Traffic, name: str) -> Output:
    return tables.as_output(name, traffic.cubes[name].rows(traffic.queries[name]))


def _alerts(traffic: Traffic, name: str) -> Output:
    return tables.as_output(
        name, traffic.engine.spread(list(traffic.alerts.rows.iter_slices(PARTITION_ROWS)))
    )


def _text(traffic: Traffic, name: str) -> Output:
    from seamline.pipelines.traffic.rendering.closing import Closing, Totals
    from seamline.pipelines.traffic.rendering.text import closing_text

    cubes, options, alerts = traffic.cubes[name], traffic.options, traffic.alerts
    if cubes.extents:
        stretches = _text_cubes(traffic, name).stretches(options.interval)
    else:  # a time with no hits may still have alerts
        stretches = traffic.engine.spread([Stretch([Fold(Reading(options)).packed()], -FOREVER, FOREVER)])
    totals = cubes.parts.map(lambda cube: Totals.of(cube.only(["status"]).frame())).collect()
    closing = Closing(reduce(Totals.plus, totals, Totals()).counting(alerts.rows), alerts.ongoing)
    texts = [
        stretches.map(partial(_render, alerts.rows, options)),
        traffic.engine.spread([closing_text(closing)]),
    ]
    return _written(name, "text", traffic.engine.chain(texts), Form(bytes))


def _text_cubes(traffic: Traffic, name: str) -> Cubes:
    """Those by section and those by client, to be cut at the same times."""
    sections, clients = traffic.cubes[name], traffic.cubes[f"{name} by client"]
    if clients.partitions > 2 * traffic.engine.cores:
        clients = _thinned_clients(clients, traffic.options)
    parts = [
        sections.parts.map(lambda cube: cube.only(_BY_SECTION)),
        clients.parts.map(lambda cube: cube.only(_BY_CLIENT)),
    ]
    return Cubes(traffic.engine, traffic.engine.chain(parts), sections.extents + clients.extents)


def _thinned_clients(clients: Cubes, options: TrafficOptions) -> Cubes:
    """These are nearly a row a hit. Most logs are in time order, and then few rows need to be shuffled."""
    from seamline.pipelines.traffic.rendering.contenders import shared_intervals, thinned
    from seamline.pipelines.traffic.rendering.text import busiest_shown

    cubes = clients.parts.flat_map(lambda cube: [cube] if len(cube.numbers["hits"]) else [])
    shared = shared_intervals(cubes.map(lambda cube: cube.span).collect(), options.interval)
    thin = partial(thinned, interval=options.interval, count=busiest_shown(options), shared=shared)
    kept, extents = cubes.flat_map(lambda cube: (thin(cube, kind) for kind in ("client", "network"))).keep(
        Extent.of
    )
    return Cubes(clients.engine, kept, [extent for extent in extents if extent.rows])


def _render(alerts: pl.DataFrame, options: TrafficOptions, stretch: Stretch) -> bytes:
    from seamline.pipelines.traffic.rendering.text import render

    inside = tables.as_seconds("at").is_between(stretch.start, stretch.end, "right")
    return render(stretch, alerts.filter(inside), options)


def _page(traffic: Traffic, name: str) -> Output:
    from seamline.pipelines.traffic.rendering.page.document import Facts, document
    from seamline.pipelines.traffic.rendering.page.survey import survey

    cubes = traffic.cubes[name]
    seconds = traffic.by_second(cubes).map(lambda stretch: stretch.cube(["status"]))
    surveyed = survey(traffic.engine, seconds, traffic.alerts.every, traffic.read, traffic.rereader)
    page = document(surveyed, Facts(traffic.options, cubes.span, counts_of(traffic.tallies), traffic.inputs))
    return _written(name, "html", traffic.engine.spread([]), Form(bytes, header=page))


def _hits(traffic: Traffic, _: str) -> Output:
    """Read again and written as they come. The first reading has seen to it that few lines are rejected."""
    lists = traffic.rereader.reading.lists
    reading = whole_reading(replace(traffic.options, explain=False), lists)
    return hits_output(listed_hits(traffic.rereader.parse(reading, None), reading), lists)


def _offenders(traffic: Traffic, name: str) -> Output:
    from seamline.pipelines.traffic.alerts.offenders import offenders_output

    excluded = traffic.rereader.reading.lists.exclude
    return offenders_output(traffic.engine, traffic.bare_alerts.with_carried, excluded, name)


def _rejects(traffic: Traffic, name: str) -> Output:
    return _written(name, "text", traffic.read.pieces, Form(lambda piece: piece.rejected))


def _written(name: str, form_name: str, parts: Parts[Any], form: Form) -> Output:
    """An output that has one form and is no table."""
    return Output(name, parts, lambda _: pl.DataFrame(), pl.Schema, {form_name: form})
