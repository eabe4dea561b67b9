"""`seamline.monitor`."""

from collections import deque
from collections.abc import Iterator
from typing import Any, Unpack

import polars as pl

from seamline.api.frames import Input, listed, start_call
from seamline.api.traffic import Duration, TrafficSettings, load_lists, traffic_options
from seamline.errors import UsageError
from seamline.options import TABLES, MonitorOptions, parse_duration
from seamline.pipelines.monitor.reading.feeds import open_feeds
from seamline.pipelines.monitor.reading.follow import Follower
from seamline.pipelines.monitor.timeline import Timeline, Update
from seamline.pipelines.monitor.watcher import Watcher
from seamline.pipelines.traffic.reading.hits import Reading
from seamline.sources.finding import find_sources, once_each


def monitor(
    inputs: Input,
    *,
    follow: bool = False,
    from_start: bool = False,
    lateness: Duration = MonitorOptions.lateness,
    **settings: Unpack[TrafficSettings],
) -> Iterator[dict[str, Any]]:
    """The new rows of each table, in Arrow, whenever some fall due. With `follow` it never ends."""
    names, options = listed(inputs), traffic_options(settings, TrafficSettings.__optional_keys__)
    if not names or not all(isinstance(name, str) for name in names):
        raise UsageError("the monitor reads paths")
    with start_call([]) as call:
        reading = Reading(options, load_lists(call, settings))
    updates: deque[Update] = deque()
    follower = Follower(names, from_start, None) if follow else None
    watcher = Watcher(Timeline(reading, parse_duration(lateness)), updates.append, follower)
    if follow:
        watcher.discover()  # now, so that "the end" is the end at the time of the call
    else:
        watcher.add(open_feeds(once_each(find_sources(names))))
    return _tables(watcher, updates)


def _tables(watcher: Watcher, updates: deque[Update]) -> Iterator[dict[str, Any]]:
    while not watcher.is_done:
        has_backlog = watcher.step()
        if watcher.is_done:
            watcher.finish()
        elif not (has_backlog or updates):
            watcher.wait()
        while updates:
            update = updates.popleft()
            yield {
                name: update.table(name).drop("due").to_arrow(compat_level=pl.CompatLevel.oldest())
                for name in TABLES
            }
