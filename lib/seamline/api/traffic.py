"""`seamline.traffic` and `seamline.hits`."""

import os
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, fields
from datetime import datetime, timedelta
from typing import Any, TypedDict, Unpack

from seamline.api.alerts import AlertSettings, alert_options
from seamline.api.alerts import Duration as Duration
from seamline.api.arguments import adopted, glob_rules, mapping_at
from seamline.api.caller import OutputSettings, caller, refuse_unknown
from seamline.api.frames import Call, Frame, Input, listed, start_call
from seamline.api.nesting import with_fields
from seamline.errors import UsageError
from seamline.options import (
    HITS_TABLE,
    MAX_REJECTS,
    TABLES,
    ListOptions,
    TimeOptions,
    TrafficOptions,
    parse_duration,
    parse_share,
    parse_time,
)
from seamline.pipelines.traffic.inputs import LogRequest
from seamline.pipelines.traffic.reading.lists import ListInputs
from seamline.pipelines.traffic.reading.where import with_checked_conditions
from seamline.pipelines.traffic.run import TrafficRequest, list_hits, run

_LISTS = ("networks", "exclude", "trusted_proxies")


class ReadSettings(TypedDict, total=False):
    """Each is the option of `seamline traffic` with the same name."""

    where: str | Sequence[str] | None
    add: Mapping[str, Input] | None
    log_format: str | None
    input_format: str | None
    explain: bool
    fields: Mapping[str, str]
    since: str | datetime | timedelta | None
    until: str | datetime | timedelta | None
    zone: str | Sequence[str] | Mapping[str, str] | None
    time_format: str | None
    networks: Input
    label: str | int | None
    columns: str | int | Sequence[str | int] | None
    exclude: Input
    trusted_proxies: Input
    skip_bad: bool
    allow_empty: bool


class TrafficSettings(ReadSettings, AlertSettings, total=False):
    interval: Duration
    top: int


class HitsSettings(ReadSettings, total=False):
    skip: str | Sequence[str] | None


class BatchSettings(TrafficSettings, HitsSettings, OutputSettings, total=False):
    table: str | None
    rejects: str | os.PathLike[str] | None
    max_rejects: float | str


@dataclass(frozen=True)
class TrafficResult:
    """The tables, and how many lines were read, counted, excluded and rejected."""

    counts: dict[str, int]
    reports: Frame = None
    alerts: Frame = None
    clients: Frame = None
    networks: Frame = None
    hits: Frame = None  # only if asked for


def traffic(
    inputs: Input,
    *,
    spark: Any = None,
    tables: Collection[str] = TABLES,
    **settings: Unpack[BatchSettings],
) -> TrafficResult:
    """Reports and alerts over log files, DataFrames of hits, or DataFrames of log lines.

    Asking for fewer `tables` is faster; the others are None. With `to`, they all are.
    """
    options = traffic_options(settings, BatchSettings.__optional_keys__)
    returns = _returned(listed(tables if isinstance(tables, str) else list(tables)), settings)
    given, rejects = listed(inputs), next(iter(listed(settings.get("rejects"))), None)
    with start_call([*given, *list_inputs(settings)], spark) as call:
        request = TrafficRequest(log_request(call, given, options, settings), settings.get("table"), rejects)
        outcome = run(request, caller(call.engine, "traffic", {"inputs": given, **settings}, returns)).outcome
        frames = {name: call.give_back(table) for name, table in outcome.tables.items()}
        return TrafficResult(outcome.counts, **frames)


def hits(inputs: Input, *, spark: Any = None, **settings: Unpack[HitsSettings]) -> Frame:
    """One row for each hit, with a column for each field."""
    given, options = listed(inputs), traffic_options(settings, HitsSettings.__optional_keys__)
    with start_call([*given, *list_inputs(settings)], spark) as call:
        request = log_request(call, given, options, settings)
        outcome = list_hits(request, caller(call.engine, "hits", {"inputs": given, **settings}, ["hits"]))
        return call.give_back(outcome.tables["hits"])


def log_request(
    call: Call, inputs: Input, options: TrafficOptions, settings: Mapping[str, Any]
) -> LogRequest:
    share, skip = parse_share(settings.get("max_rejects")), listed(settings.get("skip"))
    logs, lists = adopted(call, with_fields(inputs, options.fields)), find_lists(call, settings)
    return LogRequest(logs, options, lists, skip, MAX_REJECTS if share is None else share)


def _returned(tables: Sequence[str], settings: BatchSettings) -> Sequence[str]:
    table = settings.get("table")
    if not {*tables, table} <= {*TABLES, HITS_TABLE, None}:
        raise UsageError(f"a table is one of {', '.join(TABLES)}, {HITS_TABLE}")
    if set(tables) != set(TABLES) and (table or settings.get("to")):
        raise UsageError("tables= says which tables to return; with to=, name one with table= alone")
    return [table] if table else tables


def list_inputs(settings: Mapping[str, Any]) -> list[Any]:
    return listed([*(settings.get(name) for name in _LISTS), *mapping_at(settings, "add").values()])


def find_lists(call: Call, settings: Mapping[str, Any]) -> ListInputs:
    networks, exclude, proxies = (adopted(call, settings.get(name)) for name in _LISTS)
    label, columns = settings.get("label"), settings.get("columns")
    options = ListOptions(
        columns=tuple(columns.split(",") if isinstance(columns, str) else map(str, listed(columns))),
        label=None if label is None else str(label),
        skip_bad=settings.get("skip_bad", False),
        allow_empty=settings.get("allow_empty", False),
    )
    add = {name: adopted(call, given) for name, given in mapping_at(settings, "add").items()}
    return ListInputs.find(networks, exclude, proxies, options, add)


def traffic_options(settings: Mapping[str, Any], known: Collection[str]) -> TrafficOptions:
    refuse_unknown(settings, known)
    values = dict(settings) | {"fields": tuple(mapping_at(settings, "fields").items())}
    values |= {name: parse_time(settings.get(name)) for name in ("since", "until")}
    values |= {name: parse_duration(settings[name]) for name in {"interval"} & set(settings)}
    values["zones"] = glob_rules(settings.get("zone"))
    values |= {"where": tuple(listed(settings.get("where"))), "added": tuple(mapping_at(settings, "add"))}
    if "network" in mapping_at(settings, "per") and settings.get("networks") is None:
        raise UsageError("a threshold for each network needs networks")

    def build(kind: Any, **parts: Any) -> Any:
        return kind(
            **{field.name: values[field.name] for field in fields(kind) if field.name in values}, **parts
        )

    options: TrafficOptions = build(TrafficOptions, times=build(TimeOptions), alerts=alert_options(settings))
    return with_checked_conditions(options)
