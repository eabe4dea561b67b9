"""`seamline.merge`."""

from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta
from typing import Any, Unpack

from seamline.api.arguments import adopted, glob_rules
from seamline.api.caller import OutputSettings, caller, refuse_unknown
from seamline.api.frames import Frame, Input, listed, start_call
from seamline.options import TimeOptions, parse_time
from seamline.pipelines.merge.options import MergeOptions, Selection
from seamline.pipelines.merge.rendering.outputs import TABLE
from seamline.pipelines.merge.run import run


class MergeSettings(OutputSettings, total=False):
    """But for `column`, each is the option of `seamline merge` with the same name."""

    column: str | None
    skip: str | Sequence[str] | None
    grep: str | Sequence[str] | None
    grep_not: str | Sequence[str] | None
    ignore_case: bool
    level: str | None
    since: str | datetime | timedelta | None
    until: str | datetime | timedelta | None
    shift: str | timedelta | Sequence[str] | Mapping[str, str | timedelta] | None
    input_format: str | None
    zone: str | Sequence[str] | Mapping[str, str] | None
    year: int | None
    time_format: str | None
    time_field: str | None
    source: bool
    explain: bool


def merge(inputs: Input, *, spark: Any = None, **settings: Unpack[MergeSettings]) -> Frame:
    """All records in time order, as `time, source, line, record, sequence, level`.

    `inputs` are paths, or DataFrames with a line of text in each row. `column` names the text if that is
    not plain; a column `source` parts the rows into logs, and a column `line` orders each log's rows.
    `zone` is a name, rules such as `"ny*=America/New_York"`, or a mapping from globs to names. `shift`
    is the same with durations, such as `"-40s"` or a timedelta.
    """
    refuse_unknown(settings, MergeSettings.__optional_keys__)
    given, options = listed(inputs), _options(settings)
    with start_call(given, spark) as call:
        own = adopted(call, given)
        tables = run(
            own, options, caller(call.engine, "merge", {"inputs": given, **settings}, [TABLE])
        ).tables
        return call.give_back(tables[TABLE]) if tables else None


def _options(settings: MergeSettings) -> MergeOptions:
    times = TimeOptions(
        time_format=settings.get("time_format"),
        time_field=settings.get("time_field"),
        zones=glob_rules(settings.get("zone")),
        year=settings.get("year"),
        since=parse_time(settings.get("since")),
        until=parse_time(settings.get("until")),
    )
    selection = Selection(
        tuple(listed(settings.get("grep"))),
        tuple(listed(settings.get("grep_not"))),
        settings.get("ignore_case", False),
        settings.get("level"),
    )
    return MergeOptions(
        times,
        show_source=settings.get("source", False),
        explain=settings.get("explain", False),
        column=settings.get("column"),
        selection=selection,
        shifts=glob_rules(settings.get("shift")),
        input_format=settings.get("input_format"),
        skip=tuple(listed(settings.get("skip"))),
    )
