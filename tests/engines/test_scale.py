"""What a task and the driver receive, for plans as long as those of terabytes."""

import pickle

import polars as pl

from seamline.engines.spark.seals import CLOSING, checked, kept_rows, open_receipts
from seamline.sources.rejects import Tally


def test_a_task_receives_its_own_part_of_a_long_plan_alone(spark):
    from pyspark import TaskContext, cloudpickle

    from seamline.engines.spark.engine import SparkEngine

    def plan(tasks):
        return [[f"/logs/{task}/{split}.log" for split in range(4000)] for task in range(tasks)]

    with SparkEngine(spark) as engine:
        assert len(cloudpickle.dumps(engine.spread(plan(200)).run)) < 1000
        seen = engine.spread(plan(3)).map(lambda splits: (TaskContext.get().partitionId(), splits))
        assert seen.collect() == list(enumerate(plan(3)))
        assert engine.chain([engine.spread(plan(1))] * 2).map(len).collect() == [4000] * 2


def test_the_driver_gets_one_small_receipt_from_a_partition():
    def tally(block):
        counted = Tally(7, 30_000 + block)
        counted.counts.update(read=30_000 + block, counted=30_000, bytes=block * 12_345_678)
        return counted

    blocks = range(1000)
    rows = pl.concat(map(pl.from_arrow, kept_rows(((5, block) for block in blocks), tally, sealed=True)))
    ((part, receipt),) = rows.drop_nulls("receipt").select("part", "receipt").rows()
    assert part == CLOSING and len(receipt) < 32 * len(blocks)
    summaries, seals = open_receipts([(3, receipt)])
    assert summaries == [tally(block) for block in blocks]
    assert len(pickle.dumps(seals)) < 9 * len(blocks)
    again = rows.drop("receipt").with_columns(partition=3).to_arrow(compat_level=pl.CompatLevel.oldest())
    assert [block for _, block in checked(seals, again.to_batches())] == list(blocks)
