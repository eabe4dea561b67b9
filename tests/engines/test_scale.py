"""What a task and the driver receive, for plans as long as those of terabytes."""

import pickle
from collections import Counter

import polars as pl
import pytest

from seamline.engines.base import MIB
from seamline.engines.local import LocalEngine
from seamline.engines.spark.seals import CLOSING, checked, kept_rows, open_receipts
from seamline.sources.files import Source
from seamline.sources.rejects import Tally
from seamline.sources.splits import plan_splits

TEN_TERABYTES = 10**13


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


@pytest.mark.parametrize("files", [20, 20_000])
def test_ten_terabytes_make_even_tasks_and_little_for_the_driver(files):
    from seamline.engines.spark.engine import SparkEngine

    sources = [Source(f"{at}.log", f"/logs/{at}.log", TEN_TERABYTES // files) for at in range(files)]
    with LocalEngine() as engine:
        engine.grain, engine.cores = SparkEngine.grain, 1000
        tasks = plan_splits(engine, sources, lambda _: False, 32 * MIB)
    loads = [sum((split.end or split.source.size) - split.start for split in task) for task in tasks]
    assert sum(loads) == TEN_TERABYTES and max(loads) < 640 * MIB and len(tasks) < 30_000
    assert max(len(pickle.dumps(task)) for task in tasks) < 2000

    tallies = [Tally(split.input, 10**6, Counter(read=10**6, bytes=10**10)) for split in tasks[-1]]
    *_, closing = kept_rows(iter([(0, tallies)]), list, sealed=True)
    assert len(closing["receipt"][0].as_py()) * len(tasks) < 10 * MIB
