"""A query over all time: measure each group in the partition of its hash, then order them all."""

from collections.abc import Iterator

import polars as pl

from seamline.engines.base import Engine, Parts
from seamline.pipelines.traffic.cube import AS_TEXT
from seamline.pipelines.traffic.cuts import Dealt, choose_cuts, deal, gather, parts_by_cuts, sample
from seamline.pipelines.traffic.query import Query


def ranked_rows(engine: Engine, cubes: Parts[pl.DataFrame], query: Query, count: int) -> Parts[pl.DataFrame]:
    """`count` partitions are enough to hold the cubes."""
    order = ["rank", *query.by]
    by_hash = cubes.flat_map(lambda cube: _deal_groups(cube, query, count)).shuffle(count)
    measured = by_hash.transform(gather).map(lambda some: Dealt(query.measure(some.lazy()).collect()))
    kept, samples = measured.keep(lambda block: sample(block.rows, order))
    if not samples:
        return engine.spread([])
    cuts = choose_cuts(engine, pl.concat(samples))
    by_rank = kept.flat_map(lambda block: deal(block.rows, parts_by_cuts(block.rows, cuts)))
    return by_rank.shuffle(cuts.height + 1).transform(gather).map(lambda some: some.sort(order).drop("rank"))


def _deal_groups(cube: pl.DataFrame, query: Query, count: int) -> Iterator[tuple[int, Dealt]]:
    rows = cube.group_by(query.fields).agg(pl.sum("hits", "bytes")).with_columns(AS_TEXT)
    return deal(rows, (rows.select(query.by).hash_rows() % count).cast(pl.Int64).to_numpy())
