"""The names and types that users' DataFrames give their columns."""

import random
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from ipaddress import ip_address

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import seamline
from seamline.kernels.columns import to_column
from seamline.pipelines.ranges.lookup import join as lookup
from seamline.pipelines.ranges.reading.typed import as_addresses

NARROW, WIDE = ["10.0.0.4", "192.168.0.1"], ["2001:db8::", "fe80::1"]
NETWORKS = pl.DataFrame(
    {"cidr": ["10.0.0.0/8", "192.168.0.0/16", "2000::/3", "fe80::/10"], "site": list("abcd")}
)
LABELS = dict(zip(NARROW + WIDE, "abcd", strict=True))


def numbers(addresses):
    return [int(ip_address(address)) for address in addresses]


SIGNED = [number - 2**32 * (number >= 2**31) for number in numbers(NARROW)]
TYPED = {
    "signed": (NARROW, pa.array(SIGNED, pa.int32())),
    "widened": (NARROW, pa.array(SIGNED, pa.int64())),
    "float": (NARROW, pa.array(map(float, SIGNED))),
    "scaled": (NARROW, pa.array(map(Decimal, numbers(NARROW)), pa.decimal128(38, 18))),
    "decimal": (WIDE[:1], pa.array(map(Decimal, numbers(WIDE[:1])), pa.decimal128(38, 0))),
    "packed": (NARROW + WIDE, pa.array([ip_address(address).packed for address in NARROW + WIDE])),
    "bytes": (NARROW + WIDE, pa.array([address.encode() for address in NARROW + WIDE])),
}


@pytest.mark.parametrize("kind", [pa.Table.slice, pl.DataFrame, pl.LazyFrame, pa.Table.to_pandas])
@pytest.mark.parametrize("name", TYPED)
def test_typed_addresses_are_read(name, kind):
    def rows(frame):
        return (frame.collect() if isinstance(frame, pl.LazyFrame) else pl.DataFrame(frame)).rows()

    addresses, column = TYPED[name]
    expected = [(address, address) for address in addresses]
    assert rows(seamline.union(kind(pa.table({"ip": column})))) == expected
    assert rows(seamline.union(kind(pa.table({"a": column, "b": column})), columns=["a", "b"])) == expected
    asked = kind(pa.table({"ip": pa.concat_arrays([column, pa.nulls(1, column.type)])}))
    assert [row[-1] for row in rows(seamline.lookup(asked, NETWORKS))] == [*map(LABELS.get, addresses), ""]
    assert to_column(as_addresses(pl.Series(column))).to_list() == addresses


@pytest.mark.parametrize("number", [int, Decimal])
def test_pandas_holds_whole_ipv6_numbers_as_objects(number):
    frame = pd.DataFrame({"ip": [number(value) for value in numbers(NARROW + WIDE)]})
    assert list(seamline.lookup(frame, NETWORKS)["label"]) == list("abcd")
    assert list(seamline.union(frame)["first"]) == NARROW + WIDE


def test_what_only_looks_like_an_address_is_none():
    everything = ["0.0.0.0/0", "::/0"]
    for column in (
        pl.Series([-1]),
        pl.Series([1.5, 1e30]),
        pl.Series([Decimal("1.5")]),
        pl.Series([b"12345"]),
    ):
        assert set(seamline.lookup(column, everything)["label"]) == {""}
    texts = pl.DataFrame({"cidr": [b"192.168.100.0/24", b"::/0"]})
    assert seamline.union(texts)["first"].to_list() == ["192.168.100.0", "::"]


@pytest.mark.parametrize(
    "column",
    [pl.Series([True]), pl.Series([date(2024, 1, 1)]), pl.Series([[1]]), pl.Series([1], dtype=pl.Float32)],
)
def test_other_types_are_refused(column):
    for call in (seamline.union, lambda frame: seamline.lookup(frame, NETWORKS)):
        with pytest.raises(seamline.UsageError, match="the column 'ip' holds"):
            call(column.to_frame("ip"))


@pytest.mark.parametrize("name", ["id.orig_h", "a`b", "^ip$", "*"])
def test_any_name_will_do_in_process(name):
    frame = pl.LazyFrame({"other": [1], name: NARROW[:1]})
    assert seamline.union(frame, columns=name).collect().rows() == [(NARROW[0],) * 2]
    for asked in (frame, frame.collect()):
        found = seamline.lookup(asked, NETWORKS, column=name, into="x.y").lazy().collect()
        assert found.to_dicts() == [{"other": 1, name: NARROW[0], "x.y": "a"}]


@pytest.mark.spark
def test_any_name_will_do_on_spark(spark):
    listed = spark.createDataFrame([("10.0.0.0/31", 7, "x")], ["id.`net`", "set.id", "Label"])
    united = seamline.union(listed.selectExpr("*", "interval 1 year"), set_column="set.id")
    assert [row.asDict() for row in united.collect()] == [
        {"first": "10.0.0.0", "last": "10.0.0.1", "set.id": 7}
    ]
    with pytest.raises(seamline.UsageError, match="'Label'"):
        seamline.lookup(listed, NETWORKS, column="set.id")


@pytest.mark.spark
@pytest.mark.parametrize("most", [0, lookup.BROADCAST_RANGES])
def test_lookup_reads_each_row_once(spark, monkeypatch, most):
    from pyspark.sql import functions as sql

    monkeypatch.setattr(lookup, "BROADCAST_RANGES", most)
    draw = sql.udf(lambda: SIGNED[1] + random.SystemRandom().randrange(60_000), "int").asNondeterministic()
    kept = sql.expr("named_struct('a.b', map(id, timestamp'2024-01-01'))").alias("`")
    asked = spark.range(50, numPartitions=2).select(
        sql.lit("old").alias("x.y"), draw().alias("id.orig_h"), kept
    )
    found = seamline.lookup(asked, NETWORKS, column="id.orig_h", into="x.y")
    assert found.columns == asked.columns
    rows = found.collect()
    assert [row[0] for row in rows] == ["b"] * 50
    assert sorted(str(row[2]) for row in rows) == sorted(str(row[2]) for row in asked.collect())


@pytest.mark.spark
def test_local_columns_of_any_type_reach_spark(spark):
    values = {
        "ip": ip_address(NARROW[0]).packed,
        "flag": True,
        "day": date(2024, 1, 2),
        "naive": datetime.fromisoformat("2024-01-02T03:00"),
        "aware": datetime(2024, 1, 2, 3, tzinfo=UTC),
        "span": timedelta(seconds=5),
        "price": Decimal("1.50"),
        "tags": ["a"],
        "pair": {"x.y": 1.5},
        "nothing": None,
    }
    kinds = {"f": pl.Float32, "u8": pl.UInt8, "u32": pl.UInt32, "u64": pl.UInt64, "i128": pl.Int128}
    frame = pl.DataFrame([values]).with_columns(
        *(pl.lit(200, kind).alias(name) for name, kind in kinds.items()),
        kind=pl.lit("k", pl.Categorical),
        clock=time(1, 2),
    )
    (row,) = seamline.lookup(frame, NETWORKS, spark=spark).toArrow().to_pylist()
    assert row.pop("clock").startswith("01:02:00")
    assert row == values | dict.fromkeys(kinds, 200) | {"kind": "k", "label": "a"}
