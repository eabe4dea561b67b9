"""Builds the index: detect each file's style, scan its splits, and stitch them with window functions."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import groupby

import numpy as np
import polars as pl

from seamline.engines.base import MIB, Engine
from seamline.errors import SeamlineError, excerpt, notes
from seamline.kernels.text import ints
from seamline.options import TimeOptions
from seamline.parse.layouts import compile_layout
from seamline.pipelines.merge import cuts
from seamline.pipelines.merge.blocks import LINE_BITS, LINE_MASK, MAX_RECORD, Blocks, Index, Log
from seamline.pipelines.merge.reading.scan import COLUMNS, HIGH, LOW, SplitIndex, needs_one_reader, scan
from seamline.pipelines.merge.recognising.detect import detect
from seamline.sources.files import Source
from seamline.sources.splits import Split, plan_splits

_FILES_PER_TASK = 256


def index_files(engine: Engine, sources: Sequence[Source], times: TimeOptions) -> Index:
    total = sum(source.weight for source in sources)
    return build_index(engine, sources, times, cuts.block_size(engine, total, len(sources)))


def build_index(engine: Engine, sources: Sequence[Source], times: TimeOptions, block_size: int) -> Index:
    logs = _describe(engine, sources, times)

    def scan_all(splits: list[Split]) -> list[SplitIndex]:
        return [scan(split, logs[split.input], block_size) for split in splits]

    tasks = plan_splits(engine, sources, lambda number: needs_one_reader(logs[number]))
    scans = [found for task in engine.spread(tasks).map(scan_all).collect() for found in task]
    by_input = groupby(scans, lambda found: found.input)
    index = Index([_summed(logs[number], list(own)) for number, own in by_input], stitch(scans))
    _refuse_huge_records(index)
    return index


def stitch(scans: Sequence[SplitIndex]) -> Blocks:
    """A block ends where the next in its file begins, whichever split found that one."""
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
    return Blocks(*(column.to_numpy(writable=True) for column in stitched))


def _describe(engine: Engine, sources: Sequence[Source], times: TimeOptions) -> list[Log]:
    """A given format or field must fit some file; those that it does not fit are detected as usual."""
    if times.time_format:
        compile_layout(times.time_format)
    tasks = [sources[start : start + _FILES_PER_TASK] for start in range(0, len(sources), _FILES_PER_TASK)]
    found = [
        pair for task in engine.spread(tasks).map(partial(_detect_all, times)).collect() for pair in task
    ]
    unfit = [log.source for log, obeyed in found if log.style and not obeyed]
    if unfit and not any(obeyed for _, obeyed in found):
        raise _no_stamps(unfit[0], times)
    if unfit:
        others = f" and {len(unfit) - 1} more" if len(unfit) > 1 else ""
        notes.warning(f"{unfit[0].name}{others}: no stamps {_asked(times)}; using the layout found there")
    return [log for log, _ in found]


def _detect_all(times: TimeOptions, sources: Sequence[Source]) -> list[tuple[Log, bool]]:
    found = []
    for source in sources:
        as_asked = detect(source, times.time_format, times.time_field)
        style = as_asked or (detect(source, None, None) if _asked(times) else None)
        if style is None and source.head(8)[0]:
            raise _no_stamps(source, times)
        found.append((Log(source, style, times.zone_of(source.name), times.year), as_asked is not None))
    return found


def _asked(times: TimeOptions) -> str:
    given = {"--time-format": times.time_format, "--time-field": times.time_field}
    fitting = " and ".join(f"{option} {value!r}" for option, value in given.items() if value)
    return fitting and f"that fit {fitting}"


def _no_stamps(source: Source, times: TimeOptions) -> SeamlineError:
    top = source.head(4096)[0]
    lines = list(enumerate(top.split(b"\n"), 1))
    number, line = next((pair for pair in lines if re.search(rb"\d", pair[1])), lines[0])
    cause = _asked(times) or "with a date and a time"
    advice = "leave the file out, or give --time-format"
    if re.match(rb"\s*(\[\s*\{|\{\s*\n)", top):
        advice = "JSON must have one object on each line"
    elif re.search(rb"(?<![\d.])[34]\d{4}[.,]\d{4}", line):
        advice = "if that is a spreadsheet's day number, save the column as a date and time"
    return SeamlineError(
        f"{source.name}:{number}: no timestamps {cause}, as in {excerpt(line.strip())}; {advice}"
    )


def _summed(log: Log, scans: list[SplitIndex]) -> Log:
    stamped = [split.blocks for split in scans if split.records]
    if log.style and not stamped:
        raise SeamlineError(f"{log.source.name}: the file was changed during the run")
    return replace(
        log,
        year=scans[0].year,
        size=max(split.end for split in scans),
        records=sum(split.records for split in scans),
        kinds=frozenset().union(*(split.kinds for split in scans)),
        span=(
            min((int(blocks[:, LOW].min()) for blocks in stamped), default=0),
            max((int(blocks[:, HIGH].max()) for blocks in stamped), default=0),
        ),
    )


def _refuse_huge_records(index: Index) -> None:
    for position in index.blocks.position[index.blocks.size > MAX_RECORD].tolist():
        raise SeamlineError(
            f"{index.logs[position >> LINE_BITS].source.name}:{position & LINE_MASK}: the record is longer "
            f"than {MAX_RECORD // MIB} MiB; if the stamps change their layout here, split the file"
        )
