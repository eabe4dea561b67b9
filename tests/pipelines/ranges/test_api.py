from ipaddress import ip_address, ip_network

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from chispa import assert_df_equality

import seamline

LISTED = {"start": ["10.0.0.0", "10.0.0.4"], "end": ["10.0.0.9", "10.0.0.5"], "site": ["wide", "narrow"]}
EXCLUSIVE = [("10.0.0.0", "10.0.0.3"), ("10.0.0.6", "10.0.0.9")]


@pytest.mark.parametrize("kind", [pa.table, pl.DataFrame, pd.DataFrame, pl.LazyFrame])
def test_the_same_kind_comes_back(kind):
    def rows(frame):
        assert type(frame) is type(kind(LISTED))
        return (frame.collect() if kind is pl.LazyFrame else pl.DataFrame(frame)).rows()

    assert rows(seamline.exclusive(kind(LISTED))) == EXCLUSIVE
    asked = kind({"n": [1, 2, 3], "ip": ["10.0.0.4", None, "10.0.0.9"]})
    assert rows(seamline.lookup(asked, kind(LISTED))) == [
        (1, "10.0.0.4", "narrow"),
        (2, None, ""),
        (3, "10.0.0.9", "wide"),
    ]


def test_lookup_keeps_the_index_and_takes_integers():
    asked = pd.DataFrame({"ip": [167772164, 5]}, index=[7, 3])
    assert seamline.lookup(asked, pl.DataFrame(LISTED), into="site")["site"].to_dict() == {7: "narrow", 3: ""}


def test_columns_are_found_by_content_or_named():
    frame = pl.DataFrame({"x": LISTED["start"], "y": LISTED["end"]})
    assert seamline.exclusive(frame, columns=["x", "y"]).rows() == EXCLUSIVE
    assert seamline.exclusive(frame.rename({"x": "_c0", "y": "_c1"})).rows() == EXCLUSIVE
    assert (
        seamline.union(pl.DataFrame({"network": ["office"], "cidr": ["10.0.0.0/30"]})).rows() == EXCLUSIVE[:1]
    )
    assert seamline.union(frame, columns="y").rows() == [("10.0.0.5",) * 2, ("10.0.0.9",) * 2]


@pytest.mark.spark
def test_spark_frames(spark):
    settings = spark.conf.getAll
    listed = spark.createDataFrame(pa.table(LISTED)).repartition(2)
    assert_df_equality(
        seamline.exclusive(listed), spark.createDataFrame(EXCLUSIVE, "first string, last string")
    )
    asked = spark.createDataFrame([("10.0.0.4", [1]), (None, [2])], "ip string, tags array<int>")
    expected = [("10.0.0.4", [1], "narrow"), (None, [2], "")]
    assert_df_equality(
        seamline.lookup(asked, listed),
        spark.createDataFrame(expected, "ip string, tags array<int>, label string"),
    )
    assert spark.conf.getAll == settings


@pytest.mark.spark
def test_spark_sets_and_mixed_inputs(spark):
    sets = spark.createDataFrame([(1, 1, 5), (2, 3, 9), (1, 4, 5)], "set_id int, begin long, end long")
    expected = [("0.0.0.1", "0.0.0.3", 1), ("0.0.0.3", "0.0.0.9", 2)]
    assert_df_equality(
        seamline.exclusive(sets, set_column="set_id"),
        spark.createDataFrame(expected, "first string, last string, set_id int"),
    )
    left = seamline.subtract(sets, minus=pl.DataFrame({"cidr": ["0.0.0.0/29"]}))
    assert [tuple(row) for row in left.collect()] == [("0.0.0.8", "0.0.0.9")]


def test_lookup_replaces_a_column_only_when_it_is_named():
    asked = pl.DataFrame({"ip": ["10.0.0.4"], "label": ["mine"]})
    with pytest.raises(seamline.UsageError, match="into="):
        seamline.lookup(asked, pl.DataFrame(LISTED))
    assert seamline.lookup(asked, pl.DataFrame(LISTED), into="label").rows() == [("10.0.0.4", "narrow")]


@pytest.mark.parametrize(
    "asked",
    [
        pd.Series(["10.0.0.4", None]),
        pl.Series(["10.0.0.4", None]),
        pd.DataFrame(["10.0.0.4", None]),
        pd.DataFrame({"ip": [ip_address("10.0.0.4"), None]}),
    ],
)
def test_lookup_takes_series_unnamed_columns_and_address_objects(asked):
    assert list(seamline.lookup(asked, pl.DataFrame(LISTED))["label"]) == ["narrow", ""]


def test_a_typed_entry_is_a_list_of_one():
    left = seamline.subtract("10.0.0.0-10.0.0.9", minus=[ip_network("10.0.0.4/31"), "2001:db8::/32"])
    assert pl.DataFrame(left).rows() == EXCLUSIVE
    found = seamline.lookup(["10.0.0.4", "::1"], ["10.0.0.0/8", "10.0.0.0/24"])
    assert pl.DataFrame(found).rows() == [("10.0.0.4", "10.0.0.0/24"), ("::1", "")]
    with pytest.raises(seamline.SeamlineError, match="no such file"):
        seamline.union("2024.01.15.txt")


@pytest.mark.spark
def test_a_second_call_on_spark_sees_that_the_files_have_changed(spark, tmp_path):
    results = []
    for network in ("10.0.0.0/24", "10.0.2.0/24"):
        (tmp_path / "list.txt").write_text(f"{network}\n")
        results.append(seamline.union(spark.read.text(str(tmp_path))))
    assert [result.first()["first"] for result in results] == ["10.0.0.0", "10.0.2.0"]


def test_python_writes_what_the_command_writes(cli, tmp_path):
    pl.DataFrame(LISTED).write_csv(tmp_path / "list.csv")
    assert seamline.exclusive(pl.DataFrame(LISTED), to=tmp_path / "out", format="nft", name="bad") is None
    command = cli("ranges", "exclusive", "list.csv", "--format", "nft", "--name", "bad")
    assert (tmp_path / "out").read_bytes() == command.stdout
    seamline.union(tmp_path / "list.csv", to=tmp_path / "out.cidr")
    assert (tmp_path / "out.cidr").read_text() == "10.0.0.0/29\n10.0.0.8/31\n"
    with pytest.raises(seamline.UsageError, match="overwrite the input"):
        seamline.union(tmp_path / "list.csv", to=tmp_path / "list.csv")


def test_lookup_and_compare_write_too(tmp_path):
    listed, out = pl.DataFrame(LISTED), tmp_path / "out.csv"
    seamline.lookup(pd.DataFrame({"n": [1], "ip": ["10.0.0.4"]}), listed, to=out)
    assert out.read_text() == "n,ip,label\n1,10.0.0.4,narrow\n"
    seamline.lookup("10.0.0.9", listed, into="site", to=out)
    assert out.read_text() == "address,site\n10.0.0.9,wide\n"
    seamline.compare(listed, "10.0.0.0/31", to=out)
    assert pl.read_csv(out)["shared"].to_list() == [2]


def test_a_folder_of_parts_is_one_input(tmp_path, caplog):
    (folder := tmp_path / "blocked").mkdir()
    for number, text in enumerate(["10.0.0.0/31,a\n", "", "10.0.0.1-10.0.0.3,a\n"]):
        (folder / f"part-{number:05}.csv").write_text("range,site\n" + text)

    def rows(table):
        return pl.DataFrame(table).rows()

    whole = [("10.0.0.0", "10.0.0.3")]
    assert rows(seamline.intersect(folder, "10.0.0.0/8")) == whole
    assert rows(seamline.exclusive(folder, count_by="input")) == whole
    assert rows(seamline.intersect(folder, set_column="site")) == [(*whole[0], "a")]
    assert rows(seamline.subtract(folder, minus="10.0.0.3")) == [("10.0.0.0", "10.0.0.2")]
    assert rows(seamline.subtract(folder, minus=folder)) == []
    assert [row[:4] for row in rows(seamline.compare(folder, "10.0.0.3"))] == [
        (str(folder), "10.0.0.3", "ipv4", "4")
    ]
    assert "empty" not in caplog.text
    assert rows(seamline.union(folder, skip="*2.csv")) == [("10.0.0.0", "10.0.0.1")]
    (folder / "part-00001.csv").write_text("10.0.0.9\n")
    assert rows(seamline.lookup("10.0.0.9", folder)) == [("10.0.0.9", "blocked")]
