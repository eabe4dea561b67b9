"""The table of an earlier merge as an input. Its rows travel as JSON lines, and are opened for use."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from seamline.kernels.text import Array, Bytes, Ints, Spans, concatenate, interleave, pack, repeated
from seamline.parse.json_values import json_values
from seamline.pipelines.merge.blocks import LINE_BITS, LINE_MASK, Log
from seamline.pipelines.merge.recognising.level_words import find_levels
from seamline.pipelines.merge.records import Records


class Originals(NamedTuple):
    """What the user sees of some records."""

    text: Spans
    names: list[str]
    sources: Ints  # places in `names`
    lines: Ints


class Opener:
    def __init__(self, logs: Sequence[Log]) -> None:
        self.names = [log.source.name for log in logs]
        self.is_kept: Array = np.array([bool(log.style and log.style.is_kept) for log in logs], np.bool_)

    def open(self, records: Records) -> Originals:
        sources, lines = records.positions >> LINE_BITS, records.positions & LINE_MASK
        rows = np.flatnonzero(self.is_kept[sources]) if self.is_kept.any() else sources[:0]
        if not len(rows):
            return Originals(records.text, self.names, sources, lines)
        from seamline.kernels.columns import to_column

        (text, source, line), _ = json_values(
            pack(records.text.take(rows)), [("record",), ("source",), ("line",)]
        )
        names = to_column(source)
        distinct = names.unique().sort()
        sources[rows] = len(self.names) + distinct.search_sorted(names).to_numpy()
        lines[rows] = to_column(line).cast(pl.Int64, strict=False).fill_null(0).to_numpy()
        places = np.arange(len(lines))
        places[rows] = len(lines) + np.arange(len(rows))
        texts = concatenate([records.text, interleave([pack(text), repeated(b"\n", len(rows))])])
        return Originals(texts.take(places), [*self.names, *distinct], sources, lines)


def kept_levels(rows: Spans) -> tuple[Bytes, Spans]:
    """Each row's level and source. A row from before that column has the level that its record shows."""
    (level, record, source), _ = json_values(pack(rows), [("level",), ("record",), ("source",)])
    is_given = level.starts > 0
    starts, ends = (
        np.where(is_given, level.starts, record.starts),
        np.where(is_given, level.ends, record.ends),
    )
    levels, shown = np.empty((2, rows.size), np.uint8)
    find_levels(level.data, starts, ends, 0, True, levels)
    find_levels(level.data, starts, ends, 1, False, shown)
    return np.where(is_given, levels, shown), source
