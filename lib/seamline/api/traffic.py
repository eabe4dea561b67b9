"""`seamline.traffic` and `seamline.hits`."""

import contextlib
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, fields
from datetime import datetime, timedelta
from typing import Any, TypedDict, Unpack

from seamline.api.frames import Call, Frame, Input, listed, start_call
from seamline.engines.base import Parts
from seamline.errors import UsageError
from seamline.fields import GROUPS
from seamline.options import (
    TABLES,
    AlertOptions,
    ListOptions,
    TimeOptions,
    TrafficOptions,
    parse_duration,
    parse_share,
    parse_time,
)
from seamline.pipelines.traffic.pipeline import Traffic, plan_reading
from seamline.pipelines.traffic.reading.accounting import counts_of, report_lines
from seamline.pipelines.traffic.reading.clients import ClientLists
from seamline.pipelines.traffic.reading.frames import hits_frame, parse_frame
from seamline.pipelines.traffic.reading.hits import Reading
from seamline.pipelines.traffic.reading.lists import ListInputs
from seamline.pipelines.traffic.reading.reader import Parsed, parse_files
from seamline.pipelines.traffic.tables import SCHEMAS
from seamline.sources.finding import once_each

Duration = int | str | timedelta
_DURATIONS = {"interval", "window", "hold"}
_LISTS = ("networks", "exclude", "trusted_proxies")


class ReadSettings(TypedDict, total=False):
    """Each is the option of `seamline traffic` with the same name."""

    log_format: str | None
    fields: Mapping[str, str]
    since: str | datetime | None
    until: str | datetime | None
    zone: str | list[str] | None
    time_format: str | None
    networks: Input
    label: str | int | None
    exclude: Input
    trusted_proxies: Input
    skip_bad: bool


class TrafficSettings(ReadSettings, total=False):
    """`hold` is `--for`, and `per` maps scopes to thresholds."""

    interval: Duration
    top: int
    window: Duration
    threshold: float
    error_share: float | str | None
    error_min_hits: int
    floor: float | None
    per: Mapping[str, float]
    hold: Duration


@dataclass(frozen=True)
class TrafficResult:
    """The tables, and how many lines were read, counted, excluded and rejected."""

    counts: dict[str, int]
    reports: Frame = None
    alerts: Frame = None
    clients: Frame = None
    networks: Frame = None


def traffic(
    inputs: Input,
    *,
    spark: Any = None,
    tables: Collection[str] = TABLES,
    **settings: Unpack[TrafficSettings],
) -> TrafficResult:
    """Reports and alerts over log files, DataFrames of hits, or DataFrames of log lines.

    Asking for fewer `tables` is faster; the others are None.
    """
    tables = listed(tables if isinstance(tables, str) else list(tables))
    if not set(tables) <= set(TABLES):
        raise UsageError(f"a table is one of {', '.join(TABLES)}")
    options = traffic_options(settings, TrafficSettings.__optional_keys__)
    with _start(inputs, spark, settings, lambda lists: plan_reading(options, lists, tables)) as run:
        result = Traffic.fold(run.call.engine, run.parsed, run.reading, tables)
        report_lines(result.tallies, run.names, run.reading)
        frames = {name: run.call.result(result.output(name)) for name in tables}
        return TrafficResult(counts_of(result.tallies), **frames)


def hits(inputs: Input, *, spark: Any = None, **settings: Unpack[ReadSettings]) -> Frame:
    """One row for each hit: `time, client, network, host, method, path, section, status, bytes`."""
    options = traffic_options(settings, ReadSettings.__optional_keys__)
    with _start(inputs, spark, settings, lambda lists: Reading(options, lists, GROUPS)) as run:
        reading = run.reading
        framed = run.parsed.map(lambda parsed: (hits_frame(parsed.hits, reading), parsed.tally))
        kept, tallies = framed.keep(lambda pair: pair[1])
        report_lines(tallies, run.names, reading)
        return run.call.give_back(kept.map(lambda pair: pair[0]).frame(SCHEMAS["hits"]))


@dataclass(frozen=True)
class _Run:
    call: Call
    reading: Reading
    parsed: Parts[Parsed]
    names: list[str]


@contextlib.contextmanager
def _start(
    inputs: Input, spark: Any, settings: Mapping[str, Any], plan: Callable[[ClientLists], Reading]
) -> Iterator[_Run]:
    given, lists = listed(inputs), [listed(settings.get(name)) for name in _LISTS]
    if not given:
        raise UsageError("give at least one input")
    with start_call([*given, *(one for some in lists for one in some)], spark) as call:
        reading = plan(load_lists(call, settings))
        sources = once_each(call.sources([one for one in given if isinstance(one, str)]))
        names = [source.name for source in sources]
        parsed = [parse_files(call.engine, sources, reading)] if sources else []
        for frame in (one for one in given if not isinstance(one, str)):
            names.append(f"DataFrame {len(names) - len(sources) + 1}")
            parsed.append(parse_frame(call.engine, call.adopt(frame), len(names) - 1, names[-1], reading))
        yield _Run(call, reading, call.engine.chain(parsed), names)


def load_lists(call: Call, settings: Mapping[str, Any]) -> ClientLists:
    networks, exclude, proxies = (
        [one if isinstance(one, str) else call.adopt(one) for one in listed(settings.get(name))]
        for name in _LISTS
    )
    label = settings.get("label")
    options = ListOptions(
        label=None if label is None else str(label), skip_bad=settings.get("skip_bad", False)
    )
    return ListInputs.find(networks, exclude, proxies, options).load(call.engine)


def traffic_options(settings: Mapping[str, Any], known: Collection[str]) -> TrafficOptions:
    if unknown := sorted(set(settings) - set(known)):
        raise TypeError(f"unexpected keyword argument {unknown[0]!r}")
    values = dict(settings) | {name: tuple(settings.get(name, {}).items()) for name in ("per", "fields")}
    values |= {name: parse_time(settings.get(name)) for name in ("since", "until")}
    values |= {name: parse_duration(settings[name]) for name in _DURATIONS & set(settings)}
    values["error_share"] = parse_share(settings.get("error_share"))
    values["zones"] = tuple(listed(settings.get("zone")))
    if "network" in settings.get("per", {}) and settings.get("networks") is None:
        raise UsageError("a threshold for each network needs networks")

    def build(kind: Any, **parts: Any) -> Any:
        return kind(
            **{field.name: values[field.name] for field in fields(kind) if field.name in values}, **parts
        )

    options: TrafficOptions = build(TrafficOptions, times=build(TimeOptions), alerts=build(AlertOptions))
    return options
