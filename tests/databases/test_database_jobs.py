"""The commands themselves, into and out of the databases."""

import csv
import io
from collections import Counter
from pathlib import Path

import pytest

import seamline

pytestmark = pytest.mark.service

EXAMPLES = Path(__file__).parents[2] / "examples"


def test_default_datasets_keep_different_runs_apart(mysql, cli, tmp_path):
    for folder in "ab":
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "list.txt").write_text("10.0.0.0/24\n")
    for arguments in (["union", "a/list.txt"], ["union", "b/list.txt"], ["exclusive", "a/list.txt"]):
        cli("ranges", *arguments, "--to", mysql.url)
    cli("ranges", "union", tmp_path / "a/list.txt", "--no-store-input", "--to", mysql.url)
    assert len(set(mysql.rows("ranges", "dataset"))) == len(mysql.rows("ranges", "dataset")) == 3
    assert len(mysql.rows("input_ranges", "dataset")) == 2


def test_log_bytes_reach_both_stores_as_text(mysql, elastic, cli, tmp_path):
    lines = [
        b"2024-03-01T10:00:00.000000001Z caf\xe9 \0 'q' \\\n  at trace\n",
        "2024-03-01T10:00:01Z 🙂\n".encode(),
    ]
    (tmp_path / "app.log").write_bytes(b"".join(lines))
    cli("merge", "app.log", "--to", mysql.url, "--to", elastic.url, "--to", "copy.log")
    assert (tmp_path / "copy.log").read_bytes() == b"".join(lines)
    for store in (mysql, elastic):
        assert store.rows("log_records", "line", "record") == [
            (1, "2024-03-01T10:00:00.000000001Z caf%E9 \0 'q' \\\n  at trace"),
            (3, "2024-03-01T10:00:01Z 🙂"),
        ]


def test_a_wrong_password_stops_the_run_before_its_input_is_read(mysql, cli):
    url = f"mysql://nobody:hunter2@{mysql.server.host}:{mysql.server.port}/{mysql.database}"
    done = cli("ranges", "union", "--to", url, "--debug", stdin=b"10.0.0.1\nnonsense\n", code=1)
    assert b"Access denied" in done.stderr and b"nonsense" not in done.stderr
    assert b"hunter2" not in done.stdout + done.stderr


def test_a_stored_dataset_is_an_input_but_not_to_itself(mysql, cli):
    flatten = ["ranges", "flatten", "--format", "csv"]
    cli("ranges", "flatten", EXAMPLES / "networks.csv", "--to", mysql.url, "--dataset", "sites")
    stored = f"{mysql.url}?dataset=sites"
    assert cli(*flatten, stored).stdout == cli(*flatten, EXAMPLES / "networks.csv").stdout
    refused = cli("ranges", "union", stored, "--to", mysql.url, "--dataset", "sites", code=2)
    assert b"would overwrite the input" in refused.stderr


def test_each_set_of_a_table_of_integers_is_solved_alone(mysql, cli):
    mysql.sql("CREATE TABLE blocks (id SERIAL PRIMARY KEY, set_id INT, begin INT UNSIGNED, end INT UNSIGNED)")
    mysql.sql("INSERT INTO blocks (set_id, begin, end) VALUES (1, 1, 9), (2, 1, 9), (1, 5, 12)")
    url = f"{mysql.url}?table=blocks"
    expected = [("0.0.0.1", "0.0.0.4", "1"), ("0.0.0.10", "0.0.0.12", "1"), ("0.0.0.1", "0.0.0.9", "2")]
    done = cli(
        "ranges", "exclusive", url, "--set", "set_id", "--format", "csv", "--to", "-", "--to", mysql.url
    )
    assert list(map(tuple, csv.reader(io.StringIO(done.stdout.decode()))))[1:] == expected
    assert set(mysql.rows("ranges", "first", "last", "set")) == set(expected)
    assert len(mysql.rows("input_ranges", "set")) == 3
    assert seamline.union(url, columns=["begin", "end"]).to_pylist() == [
        {"first": "0.0.0.1", "last": "0.0.0.12"}
    ]


def test_a_monitor_stores_what_traffic_stores(mysql, elastic, cli):
    options = ["--networks", EXAMPLES / "networks.csv", "--to", mysql.url, "--to", elastic.url, "--dataset"]
    for command in ("traffic", "monitor"):
        cli(command, *options, command, stdin=(EXAMPLES / "access.log").read_bytes())
    keys = {"reports": ("start", "section", "method", "status"), "alerts": ("at", "state")}
    keys |= {"clients": ("client", "network"), "networks": ("start", "network")}
    for store in (mysql, elastic):
        for table, key in keys.items():
            totals = {"traffic": Counter(), "monitor": Counter()}
            for dataset, hits, *values in store.rows(table, "dataset", "hits", *key):
                totals[dataset][tuple(values)] += hits
            assert totals["traffic"] and totals["monitor"] == totals["traffic"], table
