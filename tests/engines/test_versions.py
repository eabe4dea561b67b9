"""What differs between versions of Spark gives the same on each."""

from datetime import UTC, date, datetime
from decimal import Decimal

import narwhals as nw
import polars as pl
import pytest

from seamline.engines.base import PartedKernel
from seamline.engines.spark.versions import require_support, to_partitions, with_hash_key
from seamline.errors import UsageError


def test_each_part_goes_to_the_partition_of_its_number(spark):
    parts = spark.range(0, 2**31, 2**31 // 5000).toDF("part")
    assert with_hash_key(parts).where("hash(hash_key) != part").count() == 0
    sent = to_partitions(spark.range(40).selectExpr("id % 13 AS part"), 13)
    assert sent.columns == ["part"]
    assert set(map(tuple, sent.selectExpr("*", "spark_partition_id()").collect())) == {
        (part, part) for part in range(13)
    }


def test_a_kernel_sees_values_beside_nulls_as_they_are(spark):
    from seamline.engines.spark.engine import SparkEngine

    def describe(column):
        values = column.cast(pl.Binary) if column.dtype == pl.String else column
        return pl.DataFrame({"seen": [f"{column.dtype.base_type()} {one!r}" for one in values]})

    seen = {
        "-1": "Int32 -1",
        f"{2**53 + 1}L": f"Int64 {2**53 + 1}",
        "string(X'41FF')": "String b'A\\xff'",
        "X'00FF'": "Binary b'\\x00\\xff'",
        f"{10**30 + 1}BD": f"Decimal {Decimal(10**30 + 1)!r}",
    }
    values = (f"if(id = 0, {value}, NULL) AS v{at}" for at, value in enumerate(seen))
    frame = nw.from_native(spark.range(2, numPartitions=1).selectExpr(*values))
    with SparkEngine(spark) as engine:
        for name in frame.columns:
            frame = engine.derive(frame, name, pl.Schema({name: pl.String}), describe)
    filled, empty = frame.to_native().collect()
    assert list(filled) == list(seen.values())
    assert list(empty) == [f"{text.split()[0]} None" for text in filled]


@pytest.mark.parametrize("is_parted", [False, True])
def test_a_kernels_columns_keep_their_types_beside_nulls(engine, is_parted):
    row = {"id": "replaced", "a.b": 2**53 + 1, "real": 0.5, "flag": True, "day": date(2024, 3, 1)}
    row |= {"list": [2**53 + 1, None], "place": {"code": 2**53 + 1}, "time": datetime(2024, 3, 1, tzinfo=UTC)}
    table = pl.DataFrame([row, dict.fromkeys(row)])

    def kernel(values):
        return table[values]

    frame = engine.spread([pl.DataFrame({"id": [0, 1]})]).frame(pl.Schema({"id": pl.Int64}))
    parted = PartedKernel(lambda values: values * 0, engine.spread([(0, "item")]), 1, lambda _: kernel)
    derived = engine.derive(frame, "id", table.schema, parted if is_parted else kernel)
    assert (
        pl.concat(engine.rows(derived).collect()).sort("id", nulls_last=True).to_dicts() == table.to_dicts()
    )


@pytest.mark.parametrize(("version", "is_remote"), [("3.4.4", False), ("3.5.1-amzn-0", True)])
def test_a_spark_that_is_too_old_is_refused(version, is_remote):
    with pytest.raises(UsageError, match=version):
        require_support(type("Session", (), {"version": version}), is_remote)
