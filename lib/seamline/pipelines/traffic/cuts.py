"""Cuts the time line, or any ordered table, into partitions of even size."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from seamline.engines.base import Engine
from seamline.kernels.text import Ints

PARTITION_ROWS = 400_000
_SAMPLE_ROWS = 32


@dataclass(frozen=True)
class Dealt:
    """Rows on their way to a partition."""

    rows: pl.DataFrame

    @property
    def nbytes(self) -> int:
        return 16 * self.rows.width * self.rows.height


def sample(rows: pl.DataFrame, keys: Sequence[str]) -> pl.DataFrame:
    """Evenly spaced keys, each with the number of rows that it stands for."""
    step = rows.height // _SAMPLE_ROWS + 1
    return rows.select(keys).gather_every(step).with_columns(weight=pl.lit(step, pl.Int64))


def choose_cuts(engine: Engine, samples: pl.DataFrame) -> pl.DataFrame:
    """The first key of each partition but the first."""
    keys = samples.columns[:-1]
    weights = samples.group_by(keys).agg(pl.col("weight").sum()).sort(keys)
    share = engine.portion(int(weights["weight"].sum()), PARTITION_ROWS)
    part = (pl.col("weight").cum_sum() - pl.col("weight")) // share
    return weights.filter(part.diff() > 0).select(keys)


def parts_by_cuts(rows: pl.DataFrame, cuts: pl.DataFrame) -> Ints:
    """The partition of each row, for cuts of several columns."""
    both = pl.concat([cuts, rows.select(cuts.columns)]).with_row_index("row").sort(*cuts.columns, "row")
    places = both["row"].to_numpy().astype(np.int64) - cuts.height
    parts = np.empty(rows.height, np.int64)
    parts[places[places >= 0]] = np.cumsum(places < 0)[places >= 0]
    return parts


def deal(rows: pl.DataFrame, parts: Ints) -> Iterator[tuple[int, Dealt]]:
    """Address each row to its partition, for a shuffle."""
    if len(parts) and parts.min() == parts.max():
        yield int(parts[0]), Dealt(rows)
    elif len(parts):
        dealt = rows.with_columns(part=parts).partition_by("part", as_dict=True, include_key=False)
        yield from ((int(part), Dealt(share)) for (part,), share in dealt.items())


def deal_by_hash(rows: pl.DataFrame, key: str, count: int) -> Iterator[tuple[int, Dealt]]:
    return deal(rows, (rows[key].hash() % count).cast(pl.Int64).to_numpy())


def gather(_: int, blocks: Iterator[Dealt]) -> Iterator[pl.DataFrame]:
    """A partition's blocks as one frame."""
    yield pl.concat([block.rows for block in blocks])
