"""A Spark result is one answer for as long as any frame derived from it lives."""

import gc
import random
import time
from ipaddress import IPv4Address
from pathlib import Path

import narwhals as nw
import numpy as np
import polars as pl
import pytest

import seamline
from seamline.engines.spark.seals import digest_of
from seamline.kernels.text import spans_of

EXAMPLES = Path(__file__).parents[2] / "examples"
CHANGED = "the input has changed"


def held(spark):
    return dict(spark.sparkContext._jsc.getPersistentRDDs())


def lose_blocks(rdds):
    for blocks in rdds.values():
        blocks.unpersist(True)
    for blocks in rdds.values():
        blocks.rdd().cleanShuffleDependencies(True)


def collect_garbage(spark):
    gc.collect()
    spark.sparkContext._jvm.System.gc()


def random_ranges(spark):
    from pyspark.sql import functions as sql

    draw = sql.udf(lambda: random.SystemRandom().randrange(10**6), "long").asNondeterministic()
    firsts = spark.range(300, numPartitions=2).select(draw().alias("first"))
    return firsts.withColumn("last", firsts["first"] + 3000)


def test_a_digest_depends_on_values_alone():
    def item(word, numbers, texts):
        return [word, word + "", numbers, pl.DataFrame({"text": texts}), spans_of([b"a", word.encode()])]

    one = item("word", np.arange(0, 6, 2), pl.Series(["a", "b"], dtype=pl.Categorical))
    pieces = pl.concat([pl.Series(["a"]), pl.Series(["z", "b"])[1:]], rechunk=False)
    other = item("".join(["wo", "rd"]), np.arange(6)[::2], pieces)
    other[-1].data[-1] += 1  # padding
    assert digest_of(one) == digest_of(other)
    for place, value in enumerate(item("ward", np.arange(3), pl.Series(["b", "a"]))):
        assert digest_of([*one[:place], value, *one[place + 1 :]]) != digest_of(one)


@pytest.mark.spark
def test_a_view_keeps_the_answer_and_its_storage_goes_with_it(spark):
    before = set(held(spark))
    seamline.union(random_ranges(spark)).select("first", "last").createTempView("united")
    collect_garbage(spark)
    rows = spark.table("united").collect()
    ends = [int(IPv4Address(end)) for row in rows for end in row]
    assert len(ends) > 20 and ends == sorted(set(ends))
    assert spark.table("united").collect() == rows
    assert set(held(spark)) - before
    spark.catalog.dropTempView("united")
    for _ in range(100):
        collect_garbage(spark)
        if not set(held(spark)) - before:
            break
        time.sleep(0.2)
    assert not set(held(spark)) - before


@pytest.mark.spark
def test_a_table_that_is_overwritten_leaves_the_answer_alone(spark, tmp_path):
    def store(*entries):
        frame = spark.createDataFrame([(entry,) for entry in entries], "cidr string")
        frame.write.mode("overwrite").parquet(str(tmp_path))

    store("10.0.0.0/25", "10.0.0.128/25")
    united = seamline.union(spark.read.parquet(str(tmp_path)))
    store("9.0.0.0/30", "10.0.0.200/32")
    assert [tuple(row) for row in united.collect()] == [("10.0.0.0", "10.0.0.255")]


@pytest.mark.spark
@pytest.mark.parametrize("job", ["flatten", "lookup", "merge", "hits", "traffic"])
def test_lost_blocks_are_made_again_unless_the_input_changed(spark, tmp_path, job):
    log, networks = (EXAMPLES / "access.log").read_text(), str(EXAMPLES / "networks.csv")
    text, run = {
        "flatten": ("10.0.0.0/24,a\n10.0.0.0/25,b\n", lambda path: seamline.flatten(path, spark=spark)),
        "lookup": ("10.0.0.1\n203.0.113.5\n", lambda path: seamline.lookup(path, networks, spark=spark)),
        "merge": (log, lambda path: seamline.merge(path, spark=spark)),
        "hits": (log, lambda path: seamline.hits(path, spark=spark)),
        "traffic": (log, lambda path: seamline.traffic(path, spark=spark, tables=["clients"]).clients),
    }[job]
    (path := tmp_path / "input").write_text(text)
    result = run(str(path))
    rows, blocks = result.collect(), held(spark)
    lose_blocks(blocks)
    assert result.select("*").collect() == rows != []
    path.write_text(text.replace("203.0.113.", "203.0.114.").replace("10.0.0.0/25", "10.0.1.0/25"))
    lose_blocks(blocks)
    with pytest.raises(Exception, match=CHANGED):
        result.select("*").collect()


@pytest.mark.spark
def test_a_partition_that_comes_back_empty_is_refused(spark, tmp_path):
    from pyspark.sql import functions as sql

    from seamline.engines.spark.engine import SparkEngine

    gone = tmp_path / "gone"
    is_there = sql.udf(lambda number: number == 0 and not gone.exists(), "boolean")
    with SparkEngine(spark) as engine:
        rows = engine.rows(nw.from_native(spark.range(2, numPartitions=2).where(is_there("id"))))
        kept, sizes = rows.keep(len)
        assert sizes == [1]
        gone.touch()
        lose_blocks(held(spark))
        with pytest.raises(seamline.SeamlineError, match=CHANGED):
            kept.collect()
