"""Merge, as a function."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any

from seamline.api.frames import Frame, Input, listed, start_call
from seamline.errors import UsageError
from seamline.options import TimeOptions, parse_time
from seamline.pipelines.merge.pipeline import index_files, merge_files, merge_records
from seamline.pipelines.merge.reading.frames import index_frames
from seamline.pipelines.merge.rendering.outputs import log_records
from seamline.pipelines.merge.rendering.remarks import warn
from seamline.sources.finding import once_each


def merge(
    inputs: Input,
    *,
    spark: Any = None,
    column: str | None = None,
    since: str | datetime | None = None,
    until: str | datetime | None = None,
    zone: str | Sequence[str] | Mapping[str, str] | None = None,
    year: int | None = None,
    time_format: str | None = None,
    time_field: str | None = None,
) -> Frame:
    """All records in time order, as `time, source, line, record, sequence`.

    `inputs` are paths, or DataFrames with a line of text in each row. `column` names the text if that is
    not plain; a column `source` parts the rows into logs, and a column `line` orders each log's rows.
    `zone` is a name, rules such as `"ny*=America/New_York"`, or a mapping from globs to names.
    """
    rules = [f"{glob}={name}" for glob, name in zone.items()] if isinstance(zone, Mapping) else listed(zone)
    times = TimeOptions(time_format, time_field, tuple(rules), year, parse_time(since), parse_time(until))
    given = listed(inputs)
    paths = [name for name in given if isinstance(name, str)]
    if not given or 0 < len(paths) < len(given):
        raise UsageError("give either paths or DataFrames to merge")
    with start_call(given, spark) as call:
        if paths:
            index = index_files(call.engine, once_each(call.sources(paths)), times)
            slices = merge_files(call.engine, index, times.bounds, numbered=True)
        else:
            index, records = index_frames(call.engine, [call.adopt(frame) for frame in given], column, times)
            slices = merge_records(call.engine, index.blocks, records, times.bounds)
        warn(index, times)
        return call.result(log_records(slices, [log.source.name for log in index.logs]))
