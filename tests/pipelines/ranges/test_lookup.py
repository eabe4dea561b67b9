"""`lookup --add`, against the csv, json and ipaddress modules."""

import csv
import datetime
import io
import ipaddress
import json
import random
from functools import partial

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import seamline
from seamline.errors import SeamlineError, UsageError
from seamline.options import OutputOptions
from seamline.pipelines.datasets import Command
from seamline.pipelines.job import Caller
from seamline.pipelines.ranges.lookup import join
from seamline.pipelines.ranges.lookup.run import run_lookup
from seamline.pipelines.ranges.options import LookupOptions

NETWORKS = {
    "network": ["192.0.2.0/24", "192.0.2.8/29", "2001:db8::/32"],
    "asn": [64496, 2**53 + 1, 64498],
    "site": ["Paris, FR", 'the "lab"', "Lyon"],
    "is_ours": [True, False, None],
}
ADDRESSES = ["192.0.2.1", "192.0.2.9", "2001:db8::1", "203.0.113.1", "host.example", ""]
NOTES = ["", "a,b", 'say "hi"', "two\nlines", "#7", "née", "a;b", "007"]


def attribute(name, address):
    try:
        wanted = ipaddress.ip_address(address)
    except ValueError:
        return None
    networks = list(map(ipaddress.ip_network, NETWORKS["network"]))
    holding = [(network.num_addresses, row) for row, network in enumerate(networks) if wanted in network]
    return NETWORKS[name][min(holding)[1]] if holding else None


def enriched(rows):
    return [row | {name: attribute(name, row["src"]) for name in ("asn", "site", "is_ours")} for row in rows]


def flows(seed, count=60):
    chance = random.Random(seed)
    rows = [{"note": chance.choice(NOTES), "src": chance.choice(ADDRESSES), "n": n} for n in range(count)]
    return [{"note": "first", "src": "192.0.2.1", "n": -1}, *rows]


@pytest.fixture
def add(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pq.write_table(pa.table(NETWORKS), "networks.parquet")
    return {name: f"networks.parquet#{name}" for name in ("asn", "site", "is_ours")}


def saved(content, name="asked"):
    with open(name, "w", newline="") as file:
        file.write(content)
    return name


def as_csv(rows, delimiter=","):
    text = io.StringIO()
    writer = csv.DictWriter(text, rows[0], delimiter=delimiter)
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


def as_json(rows):
    return "".join(f"{json.dumps(row)}\n" for row in rows)


@pytest.mark.parametrize("delimiter", ",;\t|")
@pytest.mark.parametrize("seed", range(3))
def test_a_table_keeps_its_cells(add, seed, delimiter):
    rows = [row | {"n": str(row["n"])} for row in flows(seed)]
    assert seamline.lookup(saved(as_csv(rows, delimiter)), add=add).to_pylist() == enriched(rows)


@pytest.mark.parametrize("most", [0, join.BROADCAST_RANGES])
def test_every_kind_of_file_in_small_splits(engine, add, monkeypatch, most):
    monkeypatch.setattr(join, "BROADCAST_RANGES", most)
    rows, engine.grain = flows(4), 2e-4
    pq.write_table(pa.Table.from_pylist(rows), "asked.parquet", row_group_size=7)
    names = [saved(as_json(rows)), "asked.parquet", saved("src\n192.0.2.9\n", "list")]
    options = LookupOptions(column="src", add={name: [given] for name, given in add.items()})
    caller = Caller(Command(["lookup"], {}, "", False), OutputOptions(), lambda _: engine, ["lookup"])
    monkeypatch.setattr(engine, "close", lambda: None)
    found = pl.concat(engine.rows(run_lookup(names, [], options, caller).tables["lookup"]).collect())
    monkeypatch.undo()
    assert found.to_dicts() == enriched([*rows, *rows, {"note": None, "src": "192.0.2.9", "n": None}])


@pytest.mark.parametrize("kind", [pa.table, pl.DataFrame, pl.LazyFrame, partial(pd.DataFrame, index=[5, 3])])
def test_a_frame_keeps_its_kind_and_the_types(add, kind):
    asked = {"src": ["192.0.2.9", "::1"], "n": [1, 2]}
    found = seamline.lookup(kind(asked), "networks.parquet#site", add=add, column="src")
    assert type(found) is type(kind(asked))
    table = found.collect() if kind is pl.LazyFrame else pl.DataFrame(found)
    assert table.rows() == [
        ("192.0.2.9", 1, 'the "lab"', 2**53 + 1, 'the "lab"', False),
        ("::1", 2, "", None, None, None),
    ]


@pytest.mark.spark
def test_a_spark_frame_keeps_the_types(spark, add):
    asked = spark.createDataFrame([(("192.0.2.9",),), (("::1",),)], "client struct<ip: string>")
    inputs = {"asn": add["asn"], "ours": pl.DataFrame({"ip": ["::1"], "is": [True]}), "site": add["site"]}
    found = seamline.lookup(asked, add=inputs, column="client.ip")
    assert found.columns == ["client", "asn", "ours", "site"]
    assert [tuple(row)[1:] for row in found.collect()] == [(2**53 + 1, None, 'the "lab"'), (None, True, None)]


def test_json_lines_stay_as_written(add):
    lines = [
        '{"c": {"ip": "192.0.2.1"}, "id": 18446744073709551616, "x": 1.10}',
        '{"x":[{}],"é":null}',
        "{ }",
    ]
    seamline.lookup(saved("\r\n\r\n".join(lines)), add={"asn": add["asn"]}, to="out.jsonl")
    with open("out.jsonl") as file:
        assert file.read().splitlines() == [
            lines[0][:-1] + ',"asn":64496}',
            lines[1][:-1] + ',"asn":null}',
            '{"asn":null}',
        ]


def test_a_key_has_one_type_for_all_lines(add):
    rows = [{"ip": "::1", "n": 1, "mixed": True, "tags": [], "none": None}] * 300
    rows += [{"ip": "::1", "n": 0.5, "mixed": 7, "tags": ['a "b\\'], "late": {"id": 2**63}}]
    found = seamline.lookup(saved(as_json(rows)), add={"asn": add["asn"]}).to_pylist()
    both = {"ip": "::1", "none": None, "asn": None}
    assert found[0] == both | {"n": 1, "mixed": "true", "tags": [], "late": None}
    assert found[-1] == both | {"n": 0.5, "mixed": "7", "tags": ['a "b\\'], "late": {"id": str(2**63)}}


def test_any_parquet_type_can_be_written(add):
    noon = datetime.datetime.fromisoformat("2024-01-01T12:00")
    zoned = pa.array([noon], pa.timestamp("us", "Europe/Paris"))
    columns = {"ip": [3221225985], "at": zoned, "local": [noon], "=a,b": [[1]], "^raw$": [b"\xff"]}
    pq.write_table(pa.table(columns), "asked")
    seamline.lookup("asked", add={"asn": add["asn"]}, to=["out.csv", "out.parquet"])
    with open("out.csv") as file:
        assert list(csv.reader(file)) == [
            ["ip", "at", "local", "'=a,b", "^raw$", "asn"],
            ["3221225985", "2024-01-01T12:00:00Z", "2024-01-01T12:00:00", "[1]", "ff", "64496"],
        ]
    assert pq.read_table("out.parquet").to_pylist() == [pa.table(columns).to_pylist()[0] | {"asn": 64496}]
    assert seamline.lookup("asked", add["site"]).to_pylist() == [
        {"address": "192.0.2.1", "label": "Paris, FR"}
    ]


@pytest.mark.parametrize(
    ("content", "own"),
    [
        ("# clients\n192.0.2.1\n", {"address": "192.0.2.1"}),
        ("ip\n192.0.2.1\n", {"ip": "192.0.2.1"}),
        ("192.0.2.1,7\n", {"column1": "192.0.2.1", "column2": "7"}),
        (
            "Flows of May\n\n,src,n,n\n0,192.0.2.1,1,2,,\n,,,\n",
            {"column1": "0", "src": "192.0.2.1", "n": "1", "n_4": "2"},
        ),
        ("mac,host\n00:1a:2b:3c:4d:5e,192.0.2.1\n", {"mac": "00:1a:2b:3c:4d:5e", "host": "192.0.2.1"}),
        ("ticket,ip\n#12,192.0.2.1\n", {"ticket": "#12", "ip": "192.0.2.1"}),
        (
            "#fields\tts\tid.orig_h\tn\n#types\ttime\taddr\tcount\n1.5\t192.0.2.1\t-\n#close\t2024\n",
            {"ts": "1.5", "id.orig_h": "192.0.2.1", "n": "-"},
        ),
    ],
)
def test_the_names_of_the_columns(add, content, own):
    assert seamline.lookup(saved(content), add={"asn": add["asn"]}).to_pylist() == [own | {"asn": 64496}]


@pytest.mark.parametrize(
    ("content", "error", "message"),
    [
        ("ip,ASN\n::1,1\n", UsageError, "a column 'ASN' already"),
        ('{"ip": "::1"}\n' * 300 + '{"site": null}\n', UsageError, "a column 'site' already"),
        ("src_ip,dst_ip\n::1,::2\n", UsageError, "name the column of addresses with --column"),
        ('{"src": "::1", "dst": "::2"}\n', UsageError, "--column, one of 'src', 'dst'"),
        ("ip,n\n::1,1\n::1,1,,lost\n", SeamlineError, "asked:3: the row has more than 2 cells"),
        ('ip,n\n::1,1\n::1,"open\n', SeamlineError, "asked:3: a quote is not closed"),
        ('{"ip": "::1"}\n\n{"ip": "::1",', SeamlineError, "asked:3: not one whole JSON object"),
        ('[{"ip": "::1"}]', SeamlineError, "asked:1: not one whole JSON object"),
        ("PAR1 cut", SeamlineError, "asked: not a whole Parquet file"),
    ],
)
def test_what_would_lose_or_confuse_data_is_refused(add, content, error, message):
    with pytest.raises(error, match=message):
        seamline.lookup(saved(content), add=add)


def test_a_frame_loses_no_column(add):
    with pytest.raises(UsageError, match="a column 'site' already"):
        seamline.lookup(pl.DataFrame({"ip": ["::1"], "site": ["mine"]}), add=add)


def test_from_the_command_line(cli, add):
    options = ["--add", "site=networks.parquet#site", "--add", "site=::1", "--explain"]
    done = cli("ranges", "lookup", *options, stdin=b"192.0.2.1\n::1\n10.0.0.1\n")
    assert done.stdout == b'address,site\n192.0.2.1,"Paris, FR"\n::1,::1\n10.0.0.1,\n'
    assert b"an address on each line" in done.stderr
