"""What a user should know about the choices made for each file."""

from collections.abc import Sequence
from datetime import timedelta

import numpy as np

from seamline.errors import excerpt, notes
from seamline.kernels.text import Spans, lines_of
from seamline.options import TimeOptions
from seamline.parse.layouts import spelled
from seamline.parse.stamp_parts import AMBIGUOUS, AMBIGUOUS_ZONES, KIND, ZONED, ZONELESS
from seamline.pipelines.merge.blocks import Log
from seamline.pipelines.merge.instants import instant_text, to_instants
from seamline.pipelines.merge.options import LEVELS, MergeOptions, is_named
from seamline.pipelines.merge.reading.filters import levels_of
from seamline.pipelines.merge.recognising.readings import StampReading

_SAMPLE = 256 * 1024


def remark_on(logs: Sequence[Log], options: MergeOptions) -> None:
    for log in logs if options.explain else ():
        notes.info(explain(log))
    _warn_about_zones(logs, options.times)


def _kinds(log: Log) -> set[int]:
    return {kind & KIND for kind in log.kinds}


def _warn_about_zones(logs: Sequence[Log], times: TimeOptions) -> None:
    unplaced = [log for log in logs if log.zone is None]
    zoneless = [log for log in unplaced if ZONELESS in _kinds(log)]
    zoned = [log for log in logs if max(_kinds(log), default=0) >= ZONED]
    if zoneless and zoned:
        notes.warning(
            f"stamps with a zone ({_some(zoned)}) are mixed with stamps without one ({_some(zoneless)}), "
            "which are taken as UTC; --zone [GLOB=]NAME says otherwise"
        )
    for kind, (name, hours) in enumerate(AMBIGUOUS_ZONES.items(), AMBIGUOUS):
        if using := [log for log in unplaced if kind in _kinds(log)]:
            notes.warning(
                f"{_some(using)}: the zone abbreviation {name} is ambiguous, and is taken as UTC{hours:+g}; "
                "--zone [GLOB=]NAME says otherwise"
            )
    for glob in (rule.rpartition("=")[0] for rule in times.zones):
        if glob and not any(is_named(log.source.name, glob) for log in logs):
            notes.warning(f"--zone: no input matches {glob!r}")


def explain(log: Log) -> str:
    if log.style is None:
        return f"{log.source.name}: empty"
    lines = lines_of(log.source.head(_SAMPLE)[0] if log.source.path else b"", lone_return=False)
    layouts = ", else ".join(_described(one, lines) for one in log.style.readings + log.style.strays)
    kinds = _kinds(log)
    zones = ["in the stamps"] if max(kinds) >= ZONED else []
    if ZONELESS in kinds or (log.zone and max(kinds) >= AMBIGUOUS):
        zones.append(log.zone or "UTC (assumed)")
    first, last = map(instant_text, log.span)
    facts = [
        "the table of an earlier merge" if log.style.is_kept else "",
        f"inside {log.style.container}" if log.style.container else "",
        f"layout {layouts}; zone {', else '.join(zones)}; year {_year(log)}",
        f"shift {_shift(log.shift)}" if log.shift else "",
        f"records {log.records}; first {first}; last {last}",
    ]
    return f"{log.source.name}: {'; '.join(filter(None, facts))}{_example(log, lines)}"


def _described(reading: StampReading, lines: Spans) -> str:
    examples = reading.anchor.locate(lines).take(reading.stamps(lines).kinds != 0)
    layout = spelled(reading.layout, examples.item(0)[:40] if examples.size else b"2024-03-13 15:04:05")
    fraction = f" with its fraction {reading.fraction.anchor}" if reading.fraction else ""
    return f"'{layout}' {reading.anchor}{fraction}"


def _year(log: Log) -> str:
    assert log.style
    if log.years is None:
        return "in the stamps"
    origin = "the other stamps or the modification time" if log.style.has_years else "the modification time"
    is_given = log.year and not log.style.own.layout.has_year
    return f"{log.years.years[0]} (from {'--year' if is_given else origin})"


def _shift(nanos: int) -> str:
    return f"{timedelta(microseconds=nanos / 1000).total_seconds():+f}".rstrip("0").rstrip(".") + "s"


def _example(log: Log, lines: Spans) -> str:
    """What became of the first stamped line."""
    assert log.style
    stamps = log.style.stamps(lines)
    if not stamps.kinds.any():
        return ""
    if log.years:
        log.years.apply(stamps, lines.starts)
    row = int(np.argmax(stamps.kinds != 0))
    time = instant_text(to_instants(log.clock().settle(stamps), stamps.nanos, log.shift)[row])
    level = LEVELS[levels_of(log, lines.take(slice(row, row + 1)))[0]] or "none"
    return f"; line {row + 1} has time {time} and level {level}: {excerpt(lines.item(row).rstrip())}"


def _some(logs: Sequence[Log]) -> str:
    return logs[0].source.name + (f" and {len(logs) - 1} more" if len(logs) > 1 else "")
