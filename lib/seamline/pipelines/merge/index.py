"""Builds the index: detect each file's style, scan its splits, and stitch them. It stays on the executors."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from seamline.engines.base import MIB, Engine, Parts
from seamline.errors import SeamlineError
from seamline.pipelines.merge.blocks import LINE_BITS, LINE_MASK, MAX_RECORD, Blocks, Log
from seamline.pipelines.merge.inputs import describe, stop_for
from seamline.pipelines.merge.instants import seconds_of
from seamline.pipelines.merge.options import MergeOptions
from seamline.pipelines.merge.reading.copies import without_holes
from seamline.pipelines.merge.reading.matching import Matcher
from seamline.pipelines.merge.reading.scan import ScanOptions, given_year, latest_of, needs_one_reader
from seamline.pipelines.merge.reading.summaries import ScannedSplits, Summary, scan_splits
from seamline.pipelines.merge.reading.years import joined_stretches, settle_years
from seamline.pipelines.merge.recognising.strays import readings_for
from seamline.pipelines.merge.seams import Seams, find_seams, stitched
from seamline.pipelines.merge.sizes import block_size, split_size
from seamline.sources.files import Source
from seamline.sources.splits import Split, plan_splits

Scanner = Callable[[Mapping[int, Log], ScanOptions], Parts[ScannedSplits]]  # of some logs, by their numbers


class BlockIndex(NamedTuple):
    logs: Sequence[Log]
    splits: Sequence[Summary]
    blocks: Parts[Blocks]  # those that may hold a wanted record


def index_files(engine: Engine, sources: Sequence[Source], options: MergeOptions) -> BlockIndex:
    return index_logs(engine, describe(engine, sources, options), options, partial(scan_files, engine))


def index_logs(
    engine: Engine, described: Sequence[Log], options: MergeOptions, scanner: Scanner
) -> BlockIndex:
    """A log is scanned again if the scan shows that its head did not tell all about it."""
    logs, due = list(described), dict(enumerate(described))
    scanning = _scan_options(engine, logs, options)
    splits: dict[int, list[Summary]] = {}
    rounds: list[tuple[Parts[ScannedSplits], set[int]]] = []  # each with the logs that it settled
    while due:
        kept, seen = scanner(due, scanning).keep(lambda scanned: (scanned.splits, scanned.errors))
        errors = [error for _, own in seen for error in own]
        stop_for(errors)
        splits |= {number: [] for number in due}
        for split in sorted((one for own, _ in seen for one in own), key=lambda one: one.start):
            splits[split.input].append(split)
        scanned, due = due, {}
        for number, log in scanned.items():
            try:
                logs[number], is_settled = _conclude(engine, log, splits[number], options, scanning)
            except SeamlineError as error:
                errors.append(error)
            else:
                due |= {} if is_settled else {number: logs[number]}
        stop_for(errors)
        rounds.append((kept, scanned.keys() - due.keys()))
    summaries = [split for own in splits.values() for split in own]
    finish = partial(
        _finished, find_seams(engine, summaries), [log.source.name for log in logs], scanning.bounds
    )
    blocks = [kept.map(partial(finish, settled)) for kept, settled in rounds if settled]
    return BlockIndex(logs, summaries, engine.chain(blocks or [engine.spread([])]))


def scan_files(engine: Engine, logs: Mapping[int, Log], options: ScanOptions) -> Parts[ScannedSplits]:
    return engine.spread(scan_tasks(engine, logs)).map(partial(scan_splits, options=options))


def scan_tasks(engine: Engine, logs: Mapping[int, Log]) -> list[list[tuple[Split, Log]]]:
    """Each split brings its own log, or every task would receive them all."""
    numbers, own = list(logs), list(logs.values())
    sources = [log.source for log in own]
    size = split_size(engine, sum(source.weight for source in sources))
    tasks = plan_splits(engine, sources, lambda place: needs_one_reader(own[place]), size)
    return [[(replace(one, input=numbers[one.input]), own[one.input]) for one in task] for task in tasks]


def _scan_options(engine: Engine, logs: Sequence[Log], options: MergeOptions) -> ScanOptions:
    matcher = Matcher(options.selection)
    return ScanOptions(
        block_size(engine, sum(log.source.weight for log in logs), len(logs)),
        options.times.bounds,
        matcher if matcher.sifts else None,
        seeks_levels=options.selection.level is not None,
        may_skim=not options.explain,
    )


def _conclude(
    engine: Engine, log: Log, splits: Sequence[Summary], options: MergeOptions, scanning: ScanOptions
) -> tuple[Log, bool]:
    """The log as its scan shows it to be, and whether that scan stands."""
    if _has_hole(splits):
        return describe(engine, [without_holes(engine, log.source)], options)[0], False
    if scanning.skims(log) and any(split.sightings for split in splits):
        return _summed(log, splits), False  # to be read in full before anything is concluded
    if log.years is None and (
        stretches := joined_stretches(one for split in splits for one in split.stretches)
    ):
        years = settle_years(stretches, given_year(log), latest_of(log), log.source.name)
        log = replace(log, years=years)
        if not all(years.agrees_with(split.years, split.stretches) for split in splits if split.years):
            return log, False
    found = _with_strays(_summed(log, splits), splits)
    if (found.style, found.follows_regions) == (log.style, log.follows_regions):
        return found, True
    return replace(found, years=None), False


def _has_hole(splits: Sequence[Summary]) -> bool:
    """A split steps over the longest holes itself, which then show as a gap."""
    read = (split for split in splits if split.start >= 0)
    return any(split.has_hole for split in splits) or any(
        one.end != other.start for one, other in pairwise(read)
    )


def _summed(log: Log, splits: Sequence[Summary]) -> Log:
    if log.style is None:
        return log
    spans = [split.span for split in splits if split.blocks]
    if not spans:
        raise SeamlineError(f"{log.source.name}: the file was changed during the run")
    return replace(
        log,
        size=max(split.end for split in splits),
        records=sum(split.records for split in splits),
        kinds=frozenset().union(*(split.kinds for split in splits)),
        span=(min(low for low, _ in spans), max(high for _, high in spans)),
        levelled=frozenset().union(*(split.levelled for split in splits)),
    )


def _with_strays(log: Log, splits: Sequence[Summary]) -> Log:
    sightings = [seen for split in splits for seen in split.sightings]
    if not (log.style and sightings):
        return log
    low, high = seconds_of(np.array(log.span), log.shift).tolist()
    strays = readings_for(sightings, log.style.own.anchor, (low, high), log.source.name)
    return replace(log, style=replace(log.style, strays=tuple(strays)))


def _finished(
    seams: Seams, names: Sequence[str], bounds: tuple[int, int], settled: set[int], scanned: ScannedSplits
) -> Blocks:
    blocks = stitched(scanned, seams)
    is_settled = [split.input in settled for split in scanned.splits]
    is_wanted = np.repeat(np.array(is_settled, np.bool_), [split.blocks for split in scanned.splits])
    for position in blocks.position[is_wanted & (blocks.size > MAX_RECORD)].tolist():
        raise SeamlineError(
            f"{names[position >> LINE_BITS]}:{position & LINE_MASK}: the record is longer "
            f"than {MAX_RECORD // MIB} MiB"
        )
    is_wanted &= blocks.touch(*bounds)
    return blocks if is_wanted.all() else blocks.take(is_wanted)
