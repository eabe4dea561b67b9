"""What a user should know about the choices made for each file."""

from collections.abc import Collection, Sequence
from fnmatch import fnmatch
from os.path import basename

import numpy as np

from seamline.errors import notes
from seamline.kernels.text import lines_of
from seamline.options import TimeOptions
from seamline.parse.layouts import spelled
from seamline.parse.stamp_parts import AMBIGUOUS, AMBIGUOUS_ZONES, ZONED, ZONELESS
from seamline.pipelines.merge.blocks import LINE_BITS, LINE_MASK, Index, Log
from seamline.pipelines.merge.instants import instant_text
from seamline.pipelines.merge.options import MergeOptions
from seamline.pipelines.merge.recognising.detect import count_stamped

_SAMPLE, _GLANCE = 256 * 1024, 8 * 1024
_LONG_RECORD = 5  # lines
_FILES_LOOKED_AT = 4


def remark_on(index: Index, options: MergeOptions) -> None:
    times = options.times
    for log in index.logs if options.explain else ():
        notes.info(explain(log, times))
    _warn_about_zones(index.logs, times)
    remarked = _warn_about_new_layouts(index)
    _warn_about_mixed_layouts(index, remarked)


def _warn_about_new_layouts(index: Index) -> list[int]:
    """A file whose layout changes ends in one long record, which is a block of its own."""
    remarked = []
    last = index.blocks.take(np.diff(index.blocks.inputs, append=-1) != 0)
    last = last.take(last.lines - last.above > _LONG_RECORD)
    for position, offset in zip(last.position.tolist(), last.offset.tolist(), strict=True):
        source = index.logs[position >> LINE_BITS].source
        if source.path and source.is_seekable:
            with source.open() as stream:
                stream.seek(offset)
                lines = lines_of(stream.read(_GLANCE), lone_return=False)
            if 2 * count_stamped(lines.take(slice(1, None))) >= lines.size:
                remarked.append(position >> LINE_BITS)
                notes.warning(
                    f"{source.name}:{position & LINE_MASK}: the lines after this one are stamped another "
                    "way, and stay in its record; split the file there to merge them by their own times"
                )
    return remarked


def _warn_about_mixed_layouts(index: Index, remarked: Collection[int]) -> None:
    """Layouts may also take turns. Looking is slow, so only the likeliest files get it."""
    unstamped = np.bincount(index.blocks.inputs, index.blocks.lines - index.blocks.above, len(index.logs))
    shares = unstamped / [max(log.records, 1) for log in index.logs] - 1
    for number in sorted(np.argsort(-shares, kind="stable")[:_FILES_LOOKED_AT].tolist()):
        log = index.logs[number]
        if shares[number] > 0 and log.style and log.source.path and number not in remarked:
            lines = lines_of(log.source.head(_GLANCE)[0], lone_return=False)
            is_stamped = log.style.stamps(lines).kinds != 0
            others = count_stamped(lines.take(~is_stamped & (np.cumsum(is_stamped) > 0)))
            if others > 1 and 20 * others > lines.size:
                notes.warning(
                    f"{log.source.name}: some lines are stamped another way, and stay in the record above "
                    "them; put them in a file of their own to merge them by their own times"
                )


def _warn_about_zones(logs: Sequence[Log], times: TimeOptions) -> None:
    unplaced = [log for log in logs if log.zone is None]
    zoneless = [log for log in unplaced if ZONELESS in log.kinds]
    zoned = [log for log in logs if max(log.kinds, default=0) >= ZONED]
    if zoneless and zoned:
        notes.warning(
            f"stamps with a zone ({_some(zoned)}) are mixed with stamps without one ({_some(zoneless)}), "
            "which are taken as UTC; --zone [GLOB=]NAME says otherwise"
        )
    for kind, (name, hours) in enumerate(AMBIGUOUS_ZONES.items(), AMBIGUOUS):
        if using := [log for log in unplaced if kind in log.kinds]:
            notes.warning(
                f"{_some(using)}: the zone abbreviation {name} is ambiguous, and is taken as UTC{hours:+g}; "
                "--zone [GLOB=]NAME says otherwise"
            )
    names = [name for log in logs for name in (log.source.name, basename(log.source.name))]
    for glob in (rule.rpartition("=")[0] for rule in times.zones):
        if glob and not any(fnmatch(name, glob) for name in names):
            notes.warning(f"--zone: no input matches {glob!r}")


def explain(log: Log, times: TimeOptions) -> str:
    if log.style is None:
        return f"{log.source.name}: empty"
    lines = lines_of(log.source.head(_SAMPLE)[0], lone_return=False)
    examples = log.style.anchor.locate(lines).take(log.style.stamps(lines).kinds != 0)
    layout = spelled(log.style.layout, examples.item(0)[:40] if examples.size else b"")
    zones = ["in the stamps"] if max(log.kinds) >= ZONED else []
    if ZONELESS in log.kinds or (log.zone and max(log.kinds) >= AMBIGUOUS):
        zones.append(log.zone or "UTC (assumed)")
    origin = "--year" if times.year else "the modification time"
    year = "in the stamps" if log.year is None else f"{log.year} (from {origin})"
    first, last = map(instant_text, log.span)
    return (
        f"{log.source.name}: layout '{layout}' {log.style.anchor}; zone {', else '.join(zones)}; "
        f"year {year}; records {log.records}; first {first}; last {last}"
    )


def _some(logs: Sequence[Log]) -> str:
    return logs[0].source.name + (f" and {len(logs) - 1} more" if len(logs) > 1 else "")
