"""`seamline.monitor`."""

import contextlib
import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, Unpack

import polars as pl

from seamline.api.caller import OutputSettings, caller
from seamline.api.frames import Input, is_spark, listed, start_call
from seamline.api.nesting import with_fields
from seamline.api.query import MonitorQuery
from seamline.api.traffic import Duration, TrafficSettings, find_lists, traffic_options
from seamline.errors import UsageError
from seamline.options import TABLES, parse_duration
from seamline.pipelines.monitor.options import MonitorOptions
from seamline.pipelines.monitor.run import MonitorRequest, run
from seamline.pipelines.monitor.timeline import Update


class MonitorSettings(TrafficSettings, OutputSettings, total=False):
    """Each is the option of `seamline monitor` with the same name."""

    follow: bool
    from_start: bool
    lateness: Duration
    state: str | os.PathLike[str] | None
    webhooks: str | Sequence[str] | None
    metrics: int | str | None
    skip: str | Sequence[str] | None
    table: str | None
    rejects: str | os.PathLike[str] | None


def monitor(
    inputs: Input, *, checkpoint: str | os.PathLike[str] | None = None, **settings: Unpack[MonitorSettings]
) -> Any:
    """The new rows of each table, in Arrow, whenever some fall due. With `follow` it never ends.

    It works, and writes to `to` and `webhooks`, for as long as it is iterated.
    Given a streaming DataFrame, it starts to work at once, and returns the query. `checkpoint` is Spark's
    word for `state`.
    """
    names, options = listed(inputs), traffic_options(settings, MonitorSettings.__optional_keys__)
    stream = with_fields([inputs], options.fields)[0] if is_spark(inputs) and inputs.isStreaming else None
    if stream is None and not (names and all(isinstance(name, str) for name in names)):
        raise UsageError(
            "the monitor reads paths or a streaming DataFrame; traffic reads one that has an end"
        )
    if checkpoint and settings.get("state"):
        raise UsageError("checkpoint= and state= are two names for one thing; give one")
    if (table := settings.get("table")) not in (*TABLES, None):
        raise UsageError(f"a table is one of {', '.join(TABLES)}")
    live = MonitorOptions(
        follow=settings.get("follow", False),
        from_start=settings.get("from_start", False),
        lateness=parse_duration(settings.get("lateness", MonitorOptions.lateness)),
        state=_path(checkpoint or settings.get("state")),
        webhooks=tuple(listed(settings.get("webhooks"))),
        metrics=None if (metrics := settings.get("metrics")) is None else str(metrics),
    )
    if stream is not None and not (settings.get("to") or live.webhooks or live.metrics):
        raise UsageError("a stream's results need a place: give to=, webhooks= or metrics=")
    with contextlib.ExitStack() as stack:
        call = stack.enter_context(start_call([] if stream is None else [stream]))
        lists, skip = find_lists(call, settings), listed(settings.get("skip"))
        own = replace(caller(call.engine, "monitor", {"inputs": names, **settings}, TABLES), returns=TABLES)
        request = MonitorRequest(
            [], options, live, lists, skip, table, _path(settings.get("rejects")), stream=stream
        )
        if stream is None:
            updates = stack.enter_context(run(replace(request, inputs=names), own))
            return _tables(stack.pop_all(), updates, [table] if table else TABLES)
        query = MonitorQuery()
        updates = stack.enter_context(
            run(replace(request, on_query=query.adopt), own, query.must_stop.is_set)
        )
        query.start(stack.pop_all(), updates)
        return query


def _path(given: str | os.PathLike[str] | None) -> str | None:
    return None if given is None else os.fspath(given)


def _tables(
    stack: contextlib.ExitStack, updates: Iterator[Update], names: Sequence[str]
) -> Iterator[dict[str, Any]]:
    with stack:
        for update in updates:
            yield {
                name: update.table(name).drop("due").to_arrow(compat_level=pl.CompatLevel.oldest())
                for name in names
            }
