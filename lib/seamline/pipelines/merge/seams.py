"""Stitches the splits of each file with window functions. A record may run on from one into later ones."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import polars as pl

from seamline.engines.base import Engine
from seamline.pipelines.merge.blocks import Blocks
from seamline.pipelines.merge.reading.summaries import ScannedSplits, Summary

if TYPE_CHECKING:
    import narwhals as nw

SPLITS_SCHEMA = pl.Schema(dict.fromkeys(("input", "start", "end", "lines", "top", "top_line"), pl.Int64))


class Seam(NamedTuple):
    """What the rest of a file adds to the blocks of one split."""

    lines_before: int = 0
    head_bytes: int = 0  # above the file's first stamp, in earlier splits
    head_lines: int = 0
    tail_bytes: int = 0  # of its last record, in later splits
    tail_lines: int = 0


Seams = dict[tuple[int, int], Seam]  # by input and start


def find_seams(engine: Engine, splits: Sequence[Summary]) -> Seams:
    """A file of one split has none."""
    counts = Counter(split.input for split in splits)
    rows = [
        (one.input, one.start, one.end + one.unterminated, one.lines, one.top, one.top_line)
        for one in splits
        if counts[one.input] > 1 and one.lines
    ]
    if not rows:
        return {}
    frame = engine.spread([pl.DataFrame(rows, SPLITS_SCHEMA, orient="row")]).frame(SPLITS_SCHEMA)
    tables = engine.rows(seams_between(frame)).collect()
    return {(number, start): Seam(*seam) for table in tables for number, start, *seam in table.rows()}


def seams_between(splits: nw.LazyFrame[Any]) -> nw.LazyFrame[Any]:
    """A split's `top` is where its first block begins, if it has any. Its last ends at the next top."""
    import narwhals as nw

    def in_file(column: nw.Expr) -> nw.Expr:
        return column.over("input", order_by="start")

    lines, top, before = nw.col("lines"), nw.col("top"), nw.col("lines_before")
    placed = splits.with_columns(
        lines_before=in_file(lines.cum_sum()) - lines,
        file_lines=lines.sum().over("input"),
        file_start=nw.col("start").min().over("input"),
        file_end=nw.col("end").max().over("input"),
    )
    stamped = placed.filter(~top.is_null()).with_columns(top_line=before + nw.col("top_line"))
    neighboured = stamped.with_columns(
        earlier_top=in_file(top.shift(1)),
        next_top=in_file(top.shift(-1)),
        next_line=in_file(nw.col("top_line").shift(-1)),
    )
    opens_file = nw.col("earlier_top").is_null().cast(nw.Int64)
    return neighboured.select(
        "input",
        "start",
        "lines_before",
        head_bytes=opens_file * (top - nw.col("file_start")),
        head_lines=opens_file * nw.col("top_line"),
        tail_bytes=nw.coalesce("next_top", "file_end") - nw.col("end"),
        tail_lines=nw.coalesce("next_line", "file_lines") - before - lines,
    )


def stitched(scanned: ScannedSplits, seams: Seams) -> Blocks:
    """Its blocks, with their true lines and ends."""
    blocks = Blocks(scanned.table.copy())
    ends = np.cumsum([split.blocks for split in scanned.splits]).tolist()
    for split, end in zip(scanned.splits, ends, strict=True):
        if split.blocks and (seam := seams.get((split.input, split.start))):
            first, last = end - split.blocks, end - 1
            blocks.position[first:end] += seam.lines_before
            blocks.position[first] -= seam.head_lines
            blocks.offset[first] -= seam.head_bytes
            blocks.above[first] += seam.head_lines
            blocks.size[first] += seam.head_bytes
            blocks.lines[first] += seam.head_lines
            blocks.size[last] += seam.tail_bytes
            blocks.lines[last] += seam.tail_lines
    return blocks
