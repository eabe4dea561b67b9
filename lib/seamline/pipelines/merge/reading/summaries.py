"""What the first pass leaves: blocks, which stay where they were found, and a summary of each split."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from seamline.errors import SeamlineError
from seamline.kernels.text import Ints, ints
from seamline.pipelines.merge.blocks import LINE_BITS, Blocks, Log
from seamline.pipelines.merge.reading.chunk_blocks import FIRST, HIGH, IS_WANTED, LINE, LOW, OFFSET, RECORDS
from seamline.pipelines.merge.reading.scan import ScanOptions, SplitIndex, scan
from seamline.pipelines.merge.reading.years import Years, YearStretch
from seamline.pipelines.merge.recognising.strays import Sighting
from seamline.sources.splits import Split

_FEW_BLOCKS = 8
_NO_BLOCKS = ints((Blocks.WIDTH, 0))


class Summary(NamedTuple):
    """All that the driver learns of one split. Lines are counted from its start."""

    input: int
    start: int  # -1 if no line begins in it
    end: int
    unterminated: bool
    lines: int
    has_hole: bool
    kinds: frozenset[int]
    records: int
    years: Years | None  # that were assumed
    stretches: list[YearStretch]
    sightings: list[Sighting]
    levelled: set[str]
    blocks: int = 0
    top: int | None = None  # where its first block begins
    top_line: int | None = None
    above: int = 0  # the lines between that and the first stamp
    first: int = 0  # the time of its first record
    span: tuple[int, int] = (0, 0)
    weight: int = 0  # of the blocks that may hold a wanted record
    scattered: int = 0  # about how much of that cannot be read a slice at a time
    lead: bytes | None = None  # the text above its top, if that has no file to be read from


class ScannedSplits(NamedTuple):
    """The splits of one task. The table has the columns of their `Blocks`, which are yet to be stitched."""

    table: Ints
    splits: list[Summary]
    errors: list[SeamlineError]


def scan_splits(splits: Iterable[tuple[Split, Log]], options: ScanOptions) -> ScannedSplits:
    tables, summaries, errors = [_NO_BLOCKS], [], []
    for split, log in splits:
        try:
            found = scan(split, log, options)
        except SeamlineError as error:
            errors.append(error)
            continue
        summaries.append(_summary(found))
        if len(found.blocks):
            tables.append(_closed(found, opens_file=split.start == 0))
            summaries[-1] = _with_blocks(summaries[-1], found, Blocks(tables[-1]), log, options.bounds)
    return ScannedSplits(np.concatenate(tables, axis=1), summaries, errors)


def _summary(found: SplitIndex) -> Summary:
    return Summary(
        found.input,
        found.start,
        found.end,
        found.unterminated,
        found.lines,
        found.has_hole,
        frozenset(found.kinds.nonzero()[0].tolist()),
        int(found.kinds.sum()),
        found.years,
        found.stretches,
        found.sightings,
        found.levelled,
    )


def _closed(found: SplitIndex, opens_file: bool) -> Ints:
    """Each block ends where the next begins, and the last with the split. Only wanted ones are left."""
    rows = found.blocks.T
    table = np.zeros((Blocks.WIDTH, len(found.blocks)), np.int64)
    position, offset, size, lines, above, first, low, high, records = table
    position[:], offset[:], records[:] = rows[LINE], rows[OFFSET], rows[RECORDS]
    first[:], low[:], high[:] = rows[FIRST], rows[LOW], rows[HIGH]
    if opens_file:
        above[0], position[0], offset[0] = position[0], 0, found.start
    size[:-1], size[-1] = offset[1:], found.end + found.unterminated
    lines[:-1], lines[-1] = position[1:], found.lines
    size -= offset
    lines -= position
    position += (found.input << LINE_BITS) + 1
    rows[IS_WANTED, 0] = rows[IS_WANTED, -1] = True  # they may have lines in other splits
    return table if rows[IS_WANTED].all() else table.compress(rows[IS_WANTED], axis=1)


def _with_blocks(
    summary: Summary, found: SplitIndex, blocks: Blocks, log: Log, bounds: tuple[int, int]
) -> Summary:
    low, high = int(found.blocks[:, LOW].min()), int(found.blocks[:, HIGH].max())
    weights = blocks.weights * blocks.touch(*bounds)
    weight, scattered = int(weights.sum()), 0
    if not log.source.is_seekable:
        scattered = weight
    elif len(weights) > _FEW_BLOCKS:
        scattered = int(weights[blocks.high // 2 - blocks.low // 2 > (high - low) // 4].sum())
    return summary._replace(
        blocks=len(weights),
        top=int(blocks.offset[0]),
        top_line=int(blocks.position[0]) - (found.input << LINE_BITS) - 1,
        above=int(blocks.above[0]),
        first=int(blocks.first[0]),
        span=(low, high),
        weight=weight,
        scattered=scattered,
    )
