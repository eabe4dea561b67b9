"""Looks at the head of each input, and settles how it is read, or that it is skipped or refused."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from seamline.engines.base import Engine
from seamline.errors import SeamlineError, UsageError, excerpt, notes
from seamline.kernels.text import lines_of
from seamline.pipelines.merge.blocks import Log
from seamline.pipelines.merge.options import MergeOptions
from seamline.pipelines.merge.reading.copies import as_json_lines, is_kept_table
from seamline.pipelines.merge.recognising.asked import Asked
from seamline.pipelines.merge.recognising.detect import FIRST_SAMPLE, detect
from seamline.pipelines.merge.recognising.levels import level_place
from seamline.sources.files import Source
from seamline.sources.logs import skip

_FILES_PER_TASK = 256
_LEVEL_SAMPLE = 32 << 10
_TIME_OF_DAY = re.compile(
    rb"(?<![\d:])[012]?\d[:h][0-5]\d(?:[:m][0-5]\d|\s)(?![\d:])|^\W*\d{4}\W\d\d\W\d\d\b"
)
_LINES_PER_TIME = 4  # in a log, at most


class _Verdict(NamedTuple):
    """A log, or why there is none."""

    log: Log | None = None
    is_as_asked: bool = False
    is_table: bool = False  # in Parquet, and so to be copied first
    skipped: str = ""
    error: SeamlineError | None = None


def describe(engine: Engine, sources: Sequence[Source], options: MergeOptions) -> list[Log]:
    """A given format or field must fit some file; those that it does not fit are detected as usual."""
    asked = Asked(options.times.time_format, options.times.time_field, options.input_format)
    look = partial(_look_at, options, asked)
    tasks = [sources[start : start + _FILES_PER_TASK] for start in range(0, len(sources), _FILES_PER_TASK)]
    verdicts = [
        one for task in engine.spread(tasks).map(lambda task: [*map(look, task)]).collect() for one in task
    ]
    for number, (source, verdict) in enumerate(zip(sources, verdicts, strict=True)):
        if verdict.is_table:
            verdicts[number] = engine.spread([as_json_lines(engine, source)]).map(look).collect()[0]
        elif verdict.skipped:
            skip(source, verdict.skipped)
    stop_for([verdict.error for verdict in verdicts if verdict.error])
    logs = [verdict.log for verdict in verdicts if verdict.log]
    if sources and not logs:
        raise SeamlineError(f"{sources[0].name}: no timestamps here or in any other input")
    unfit = [one.log.source for one in verdicts if one.log and one.log.style and not one.is_as_asked]
    if unfit and not any(verdict.is_as_asked for verdict in verdicts):
        raise _no_stamps(unfit[0], asked)
    if unfit:
        others = f" and {len(unfit) - 1} more" if len(unfit) > 1 else ""
        notes.warning(f"{unfit[0].name}{others}: no stamps that fit {asked}; using the layout found there")
    return logs


def stop_for(errors: Sequence[SeamlineError]) -> None:
    """Name all the unreadable files at once."""
    if len(causes := dict.fromkeys(map(str, errors))) > 1:
        raise SeamlineError("\n  ".join([f"{len(causes)} inputs cannot be read:", *causes]))
    if errors:
        raise errors[0]


def _look_at(options: MergeOptions, asked: Asked, source: Source) -> _Verdict:
    try:
        return _verdict(options, asked, source)
    except UsageError:
        raise
    except SeamlineError as error:
        return _Verdict(error=error)


def _verdict(options: MergeOptions, asked: Asked, source: Source) -> _Verdict:
    head = source.head(FIRST_SAMPLE)
    top = head[0]
    if top.startswith(b"PAR1"):
        if is_kept_table(source):
            return _Verdict(is_table=True)
        if source.may_be_skipped:
            return _Verdict(skipped="a Parquet file that merge did not write")
        raise SeamlineError(f"{source.name}: this Parquet file is not the table of a merge")
    as_asked = detect(source, asked, head)
    style = as_asked or (detect(source, Asked(), head) if str(asked) else None)
    if style is None and top:
        if source.may_be_skipped and not _has_times(top):
            return _Verdict(skipped="text with no time in it")
        raise _no_stamps(source, asked)
    times = options.times
    log = Log(source, style, times.zone_of(source.name), times.year, options.shift_of(source.name))
    if style and options.needs_levels and not style.is_kept:
        log = replace(
            log, levels=level_place(lines_of(source.head(_LEVEL_SAMPLE)[0], lone_return=False), style)
        )
    return _Verdict(log, as_asked is not None)


def _has_times(top: bytes) -> bool:
    """A log in a layout that cannot be read must not pass for a README."""
    lines = [line for line in top.splitlines() if line.strip()]
    is_json = re.match(rb'\s*[\[{][\s{]*"', top) and re.search(rb'"@?(?:time|timestamp|ts)"\s*:', top)
    timed = sum(bool(_TIME_OF_DAY.search(line)) for line in lines)
    return bool(is_json) or (timed > 0 and timed * _LINES_PER_TIME >= len(lines))


def _no_stamps(source: Source, asked: Asked) -> SeamlineError:
    top = source.head(FIRST_SAMPLE)[0]
    lines = list(enumerate(top.split(b"\n"), 1))
    number, line = next((pair for pair in lines if re.search(rb"\d", pair[1])), lines[0])
    cause = f"that fit {asked}" if str(asked) else "with a date and a time"
    advice = f"leave the file out{' with --skip' if source.may_be_skipped else ''}, or give --time-format"
    if re.match(rb"\s*(\[\s*\{|\{\s*\n|\{[^\n]*?\[ *\{)", top):
        advice = "JSON must have one object on each line"
    elif re.search(rb"(?<![\d.])[34]\d{4}[.,]\d{4}", line):
        advice = "if that is a spreadsheet's day number, save the column as a date and time"
    return SeamlineError(
        f"{source.name}:{number}: no timestamps {cause}, as in {excerpt(line.strip())}; {advice}"
    )
