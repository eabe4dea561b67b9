import random

import narwhals as nw
import polars as pl
import pytest
from chispa import assert_df_equality

import seamline
from tests.pipelines.merge.oracle import write_logs

LINES = [
    ("b", 7, "2024-03-01T10:00:01Z two"),
    ("a", 3, "2024-03-01 10:00:00 one"),
    ("a", 2, "\tat Main"),
    ("a", 1, "2024-03-01 10:00:01 ERROR failed"),
]
MERGED = [
    ("a", 3, "2024-03-01 10:00:00 one", 1, ""),
    ("a", 1, "2024-03-01 10:00:01 ERROR failed\n\tat Main", 2, "error"),
    ("b", 7, "2024-03-01T10:00:01Z two", 3, ""),
]


@pytest.mark.parametrize("convert", [pl.DataFrame.clone, pl.DataFrame.to_arrow, pl.DataFrame.to_pandas])
def test_a_dataframe_of_lines_gives_the_same_kind(convert):
    given = convert(pl.DataFrame(LINES, ["source", "line", "text"], orient="row"))
    merged = seamline.merge(given)
    assert type(merged) is type(given)
    assert pl.DataFrame(merged).drop("time").rows() == MERGED


def test_rows_need_no_source_or_number_and_may_hold_many_lines():
    first = pl.DataFrame({"value": ["1709287203 c\n1709287201 a\nmore\n", None, "1709287202 b"]})
    second = pl.DataFrame({"id": ["x"], "said": ["1709287201 tie"]}).select("said")
    merged = seamline.merge([first, second], until="2024-03-01T10:00:03Z")
    assert merged.select("source", "line", "record").rows() == [
        ("DataFrame 1", 1, "1709287201 a\nmore\n"),
        ("DataFrame 2", 1, "1709287201 tie"),
        ("DataFrame 1", 3, "1709287202 b"),
    ]


def test_an_empty_dataframe_gives_an_empty_table():
    merged = seamline.merge(pl.DataFrame(schema={"value": pl.String}))
    assert (merged.columns, merged.height) == (["time", "source", "line", "record", "sequence", "level"], 0)


def test_unclear_input_is_refused():
    with pytest.raises(seamline.UsageError, match="which column"):
        seamline.merge(pl.DataFrame({"x": ["a"], "y": ["b"]}))
    with pytest.raises(seamline.SeamlineError, match="each row of a source once"):
        seamline.merge(pl.DataFrame({"line": [1, 1], "text": ["1709287201 a", "1709287201 b"]}))


def test_paths_give_an_arrow_table(tmp_path):
    _, records = write_logs(tmp_path, random.Random(5), files=6, most_records=50)
    table = seamline.merge(tmp_path, zone={"*-ny": "America/New_York"}, year=2023)
    assert table["time"].to_pylist() == [record.time for record in records]


@pytest.mark.spark
def test_a_spark_dataframe_gives_a_spark_dataframe(spark):
    merged = seamline.merge(
        spark.createDataFrame(LINES, "source string, line int, value string").repartition(3)
    )
    expected = spark.createDataFrame(
        [(1709287200 + min(row, 1), *values) for row, values in enumerate(MERGED)],
        "time long, source string, line long, record string, sequence long, level string",
    )
    assert_df_equality(
        merged, expected.withColumn("time", expected.time.cast("timestamp")), ignore_nullable=True
    )


def test_column_names_may_hold_dots(engine):
    lines = pl.DataFrame({"log.text": ["1709287202 b", "1709287201 a"], "host.name": ["x", "y"]})
    given = engine.spread([lines]).frame(lines.schema).to_native()
    merged = nw.from_native(seamline.merge(given, column="log.text")).lazy().collect()
    assert merged["record"].to_list() == ["1709287201 a", "1709287202 b"]


def test_python_writes_what_the_command_writes(cli, tmp_path):
    (tmp_path / "a.log").write_text("2024-03-01T10:00:02Z two\n2024-03-01T10:00:01Z one\n")
    assert seamline.merge(tmp_path / "a.log", to=tmp_path / "out.log", source=True) is None
    assert (tmp_path / "out.log").read_bytes() == cli("merge", tmp_path / "a.log", "--source").stdout
    with pytest.raises(seamline.UsageError, match="needs to="):
        seamline.merge(tmp_path / "a.log", format="csv")


def test_a_time_from_a_result_bounds_the_next_merge_to_the_nanosecond(tmp_path):
    (log := tmp_path / "a.log").write_text("".join(f"2024-03-01T10:00:00.00000000{n}Z x\n" for n in range(4)))
    times = seamline.merge(log)["time"].to_pylist()
    assert seamline.merge(log, since=times[1], until=times[3])["line"].to_pylist() == [2, 3]
