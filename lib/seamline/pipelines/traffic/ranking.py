"""The `clients` table: sum each client in the partition of its hash, then order them all by hits and name."""

import polars as pl

from seamline.engines.base import Engine, Parts
from seamline.pipelines.traffic.cube import AS_TEXT, TOTALS
from seamline.pipelines.traffic.cuts import (
    Dealt,
    choose_cuts,
    deal,
    deal_by_hash,
    gather,
    parts_by_cuts,
    sample,
)

_ORDER = ["rank", "client"]


def rank_clients(engine: Engine, cubes: Parts[pl.DataFrame], count: int) -> Parts[pl.DataFrame]:
    """`count` partitions are enough to hold the cubes."""
    by_hash = cubes.flat_map(lambda cube: deal_by_hash(_summed(cube), "client", count)).shuffle(count)
    ranked = by_hash.transform(gather).map(
        lambda some: Dealt(_summed(some).with_columns(rank=-pl.col("hits")))
    )
    kept, samples = ranked.keep(lambda block: sample(block.rows, _ORDER))
    if not samples:
        return engine.spread([])
    cuts = choose_cuts(engine, pl.concat(samples))
    by_rank = kept.flat_map(lambda block: deal(block.rows, parts_by_cuts(block.rows, cuts)))
    return by_rank.shuffle(cuts.height + 1).transform(gather).map(lambda some: some.sort(_ORDER).drop("rank"))


def _summed(cube: pl.DataFrame) -> pl.DataFrame:
    return cube.group_by("client", "network").agg(*TOTALS).with_columns(AS_TEXT)
