"""Builds the index: detect each file's style, scan its splits, and stitch them with window functions."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import groupby, pairwise

import numpy as np
import polars as pl

from seamline.engines.base import MIB, Engine
from seamline.errors import SeamlineError
from seamline.kernels.text import Array, ints
from seamline.pipelines.merge import cuts
from seamline.pipelines.merge.blocks import LINE_BITS, LINE_MASK, MAX_RECORD, BlockIndex, Blocks, Log
from seamline.pipelines.merge.inputs import describe, stop_for
from seamline.pipelines.merge.instants import seconds_of
from seamline.pipelines.merge.options import MergeOptions
from seamline.pipelines.merge.reading.chunk_blocks import COLUMNS, HIGH, LOW
from seamline.pipelines.merge.reading.copies import without_holes
from seamline.pipelines.merge.reading.matching import Matcher
from seamline.pipelines.merge.reading.scan import ScanOptions, SplitIndex, needs_one_reader, scan
from seamline.pipelines.merge.recognising.strays import readings_for
from seamline.sources.files import Source
from seamline.sources.splits import Split, plan_splits


def index_files(engine: Engine, sources: Sequence[Source], options: MergeOptions) -> BlockIndex:
    total = sum(source.weight for source in sources)
    return build_index(engine, sources, options, cuts.block_size(engine, total, len(sources)))


def build_index(
    engine: Engine, sources: Sequence[Source], options: MergeOptions, block_size: int
) -> BlockIndex:
    """A file is scanned again if the scan shows that its head did not tell all about it."""
    matcher = Matcher(options.selection)
    seeks_levels = options.selection.level is not None
    scanning = ScanOptions(block_size, matcher if matcher.sifts else None, seeks_levels, not options.explain)
    logs = describe(engine, sources, options)
    scans: dict[int, list[SplitIndex]] = {}
    due = dict(enumerate(logs))
    while due:
        scans |= _scan_all(engine, due, scanning)
        for number, log in list(due.items()):
            if _has_hole(scans[number]):
                (due[number],) = describe(engine, [without_holes(engine, log.source)], options)
            elif scanning.skims(log) and any(found.sightings for found in scans[number]):
                due[number] = _summed(log, scans[number])  # to be read in full before anything is concluded
            else:
                logs[number] = due[number] = _with_strays(_summed(log, scans[number]), scans[number])
                if (due[number].style, due[number].follows_regions) == (log.style, log.follows_regions):
                    del due[number]
    blocks, is_wanted = stitch([found for number in range(len(logs)) for found in scans[number]])
    _refuse_huge_records(BlockIndex(logs, blocks))
    return BlockIndex(logs, blocks if is_wanted.all() else blocks.take(is_wanted))


def _scan_all(engine: Engine, logs: Mapping[int, Log], options: ScanOptions) -> dict[int, list[SplitIndex]]:
    numbers = list(logs)

    def scan_one(split: Split) -> SplitIndex | SeamlineError:
        number = numbers[split.input]
        try:
            return scan(replace(split, input=number), logs[number], options)
        except SeamlineError as error:
            return error

    sources = [log.source for log in logs.values()]
    tasks = plan_splits(engine, sources, lambda place: needs_one_reader(logs[numbers[place]]))
    results = [
        one
        for task in engine.spread(tasks).map(lambda task: [*map(scan_one, task)]).collect()
        for one in task
    ]
    stop_for([one for one in results if isinstance(one, SeamlineError)])
    scans = (one for one in results if isinstance(one, SplitIndex))
    return {number: list(own) for number, own in groupby(scans, lambda found: found.input)}


def _has_hole(scans: Sequence[SplitIndex]) -> bool:
    """A split steps over the longest holes itself, which then show as a gap."""
    read = (found for found in scans if found.start >= 0)
    return any(found.has_hole for found in scans) or any(
        one.end != other.start for one, other in pairwise(read)
    )


def stitch(scans: Sequence[SplitIndex]) -> tuple[Blocks, Array]:
    """A block ends where the next in its file begins, whichever split found that one.

    Also return which of them are to be read.
    """
    numbers = np.array([(s.input, s.start, s.end + s.unterminated, s.lines) for s in scans], np.int64)
    splits = pl.DataFrame(numbers.reshape(-1, 4), ["input", "start", "end", "lines"], orient="row").select(
        "input",
        lines_before=(pl.col("lines").cum_sum() - pl.col("lines")).over("input"),
        file_lines=pl.col("lines").sum().over("input"),
        file_start=pl.col("start").first().over("input"),
        file_end=pl.col("end").max().over("input"),
    )
    found = np.concatenate([ints((0, len(COLUMNS))), *(split.blocks for split in scans)])
    split_of_block = np.repeat(np.arange(len(scans)), [len(split.blocks) for split in scans])
    blocks = pl.DataFrame(found, COLUMNS, orient="row").hstack(splits[split_of_block])

    opens_file = pl.col("input").ne_missing(pl.col("input").shift(1))
    closes_file = pl.col("input").ne_missing(pl.col("input").shift(-1))
    stamp_line = pl.col("lines_before") + pl.col("line")
    line = pl.when(opens_file).then(0).otherwise(stamp_line)
    offset = pl.when(opens_file).then("file_start").otherwise("offset")
    stitched = blocks.select(
        position=pl.col("input") * (1 << LINE_BITS) + line + 1,
        offset=offset,
        size=pl.when(closes_file).then("file_end").otherwise(pl.col("offset").shift(-1)) - offset,
        lines=pl.when(closes_file).then("file_lines").otherwise(stamp_line.shift(-1)) - line,
        above=stamp_line - line,
        first="first",
        low="low",
        high="high",
    )
    is_wanted = blocks.select(
        opens_file | (pl.col("is_wanted") != 0)
    )  # lines above a stamp were not searched
    return Blocks(*(column.to_numpy(writable=True) for column in stitched)), is_wanted.to_series().to_numpy()


def _summed(log: Log, scans: list[SplitIndex]) -> Log:
    if log.style is None:
        return log
    stamped = [split.blocks for split in scans if len(split.blocks)]
    if not stamped:
        raise SeamlineError(f"{log.source.name}: the file was changed during the run")
    kinds = np.sum([split.kinds for split in scans], axis=0)
    span = min(int(one[:, LOW].min()) for one in stamped), max(int(one[:, HIGH].max()) for one in stamped)
    return replace(
        log,
        years=scans[0].years,
        size=max(split.end for split in scans),
        records=int(kinds.sum()),
        kinds=frozenset(np.flatnonzero(kinds).tolist()),
        span=span,
        levelled=frozenset().union(*(split.levelled for split in scans)),
    )


def _with_strays(log: Log, scans: list[SplitIndex]) -> Log:
    sightings = [seen for split in scans for seen in split.sightings]
    if not (log.style and sightings):
        return log
    low, high = seconds_of(np.array(log.span), log.shift).tolist()
    strays = readings_for(sightings, log.style.own.anchor, (low, high), log.source.name)
    return replace(log, style=replace(log.style, strays=tuple(strays)))


def _refuse_huge_records(index: BlockIndex) -> None:
    for position in index.blocks.position[index.blocks.size > MAX_RECORD].tolist():
        raise SeamlineError(
            f"{index.logs[position >> LINE_BITS].source.name}:{position & LINE_MASK}: the record is longer "
            f"than {MAX_RECORD // MIB} MiB"
        )
