"""A query of any size: measure each group in the partition of its hash, then order them all."""

from collections.abc import Iterator, Sequence

import polars as pl

from seamline.engines.base import Engine, Parts
from seamline.pipelines.traffic.cube import AS_TEXT
from seamline.pipelines.traffic.cuts import Dealt, choose_cuts, deal, gather, parts_by_cuts, sample
from seamline.pipelines.traffic.query import Query
from seamline.pipelines.traffic.tables import start_of


def ranked_rows(engine: Engine, cubes: Parts[pl.DataFrame], query: Query, count: int) -> Parts[pl.DataFrame]:
    """`count` partitions are enough to hold the cubes. With an interval, `start` is in seconds."""
    starts = ["start"] if query.interval else []
    by_hash = cubes.flat_map(lambda cube: _deal_groups(cube, query, count)).shuffle(count).transform(gather)
    measured = by_hash.map(lambda some: query.measure(some.lazy(), *map(pl.col, starts)).collect())
    return in_order(engine, measured, [*starts, "rank", *query.by]).map(lambda some: some.drop("rank"))


def in_order(engine: Engine, rows: Parts[pl.DataFrame], order: Sequence[str]) -> Parts[pl.DataFrame]:
    """The same rows, sorted across partitions of even size. Each is one frame."""
    kept, samples = rows.map(Dealt).keep(lambda block: sample(block.rows, order))
    if not samples:
        return engine.spread([])
    cuts = choose_cuts(engine, pl.concat(samples))
    by_order = kept.flat_map(lambda block: deal(block.rows, parts_by_cuts(block.rows, cuts)))
    return by_order.shuffle(cuts.height + 1).transform(gather).map(lambda some: some.sort(order))


def _deal_groups(cube: pl.DataFrame, query: Query, count: int) -> Iterator[tuple[int, Dealt]]:
    starts = [start_of(query.interval)] if query.interval else []
    rows = cube.group_by(*starts, *query.fields).agg(pl.sum("hits", "bytes")).with_columns(AS_TEXT)
    hashes = rows.select(*(["start"] if starts else []), *query.by).hash_rows()
    return deal(rows, (hashes % count).cast(pl.Int64).to_numpy())
