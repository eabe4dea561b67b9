import csv
import gzip
import io
import ipaddress
import json
import re
from collections import Counter
from datetime import datetime
from pathlib import Path

import polars as pl
import pytest

import seamline
from seamline.engines.local import LocalEngine
from seamline.pipelines.generate.blocks import BLOCK_ROWS
from seamline.pipelines.generate.options import SHAPES, LogSample, RangeSample, TrafficSample
from seamline.pipelines.generate.outputs import output_of

EXAMPLES = Path(__file__).parents[3] / "examples"
COMBINED = re.compile(r'(\S+) - - \[(.+?)\] "(.+?)" (\d{3}) (\d+) ".+" ".+"')


@pytest.fixture
def made(tmp_path):
    def lines(kind, name="sample", **options):
        return Path(seamline.generate(kind, tmp_path / name, **options)).read_text().splitlines()

    return lines


def ends(entry):
    if "/" in entry:
        network = ipaddress.ip_network(entry)  # refuses host bits
        return network[0], network[-1]
    first, _, last = entry.partition("-")
    return ipaddress.ip_address(first), ipaddress.ip_address(last or first)


def combined_hits(lines):
    fields = (COMBINED.fullmatch(line).groups() for line in lines)
    return [
        (client, int(datetime.strptime(stamp, "%d/%b/%Y:%H:%M:%S %z").timestamp()), *rest)
        for client, stamp, *rest in fields
    ]


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("entries", ["pairs", "cidrs", "addresses"])
def test_ranges_are_valid_and_have_their_shape(made, entries, shape):
    ranges = [ends(line) for line in made("ranges", count=800, family="mixed", entries=entries, shape=shape)]
    assert Counter(first.version for first, _ in ranges) == {4: 600, 6: 200}
    assert all(first <= last for first, last in ranges)
    assert (len(set(ranges)) == 2) == (shape == "copies")
    ipv4 = [(int(first), int(last)) for first, last in ranges if first.version == 4]
    assert (len({end >> 16 for pair in ipv4 for end in pair}) == 1) == (shape in ("narrow", "copies"))
    assert ((0, 2**32 - 1) in ipv4) == (shape == "giant" and entries != "addresses")


def test_labelled_ranges_are_the_same_ranges_in_a_table(made):
    rows = list(csv.DictReader(made("ranges", count=500, labels=7)))
    assert [f"{row['first']}-{row['last']}" for row in rows] == made("ranges", count=500)
    assert {row["label"] for row in rows} == {f"net-{number}" for number in range(7)}


@pytest.mark.parametrize(
    ("kind", "form"), [(RangeSample, "text"), (LogSample, "text"), (TrafficSample, "combined")]
)
def test_only_the_seed_changes_the_bytes(engine, kind, form):
    def text(on, seed):
        output = output_of(on, kind(count=2 * BLOCK_ROWS + 5, seed=seed))
        return b"".join(output.parts.map(output.forms[form].encode).stream())

    engine.grain = 16
    with LocalEngine(most_cores=1) as plain:
        assert text(engine, 1) == text(plain, 1) != text(plain, 2)


def test_logs_go_to_one_sorted_file_for_each_server(cli, tmp_path):
    cli(
        "generate", "logs", "-n", "1k", "--files", 12, "--multi-line", 0.5, "--compress", "gz", "--to", "out/"
    )
    files = sorted((tmp_path / "out").iterdir())
    assert [file.name for file in files] == [f"server-{number:02}.log.gz" for number in range(1, 13)]
    texts = [gzip.decompress(file.read_bytes()).decode() for file in files]
    stamps = [re.findall(r"(?m)^2024\S+Z", text) for text in texts]
    assert sum(map(len, stamps)) == 1000
    assert all(one_file == sorted(set(one_file)) for one_file in stamps)
    assert 400 < "".join(texts).count("SQLTimeoutException") < 600


def test_shuffled_logs_repeat_no_stamp_and_have_no_order(made):
    stamps = [line.split()[0] for line in made("logs", count=BLOCK_ROWS + 232, shuffled=True)]
    assert len(set(stamps)) == BLOCK_ROWS + 232
    assert sum(map(str.__gt__, stamps, stamps[1:])) > len(stamps) / 3


def test_every_range_form_holds_the_same_rows(made, tmp_path):
    options = {"count": 50, "labels": 3}
    from_csv = list(csv.DictReader(made("ranges", "list.csv", **options)))
    from_json = list(map(json.loads, made("ranges", "list.jsonl", **options)))
    from_parquet = pl.read_parquet(seamline.generate("ranges", tmp_path / "list.parquet", **options))
    assert len(from_csv) == 50
    assert from_csv == from_json == from_parquet.to_dicts()


def test_every_traffic_form_holds_the_same_hits(made):
    hits = combined_hits(made("traffic", count=3000))
    from_csv = [
        (row["remotehost"], int(row["date"]), row["request"], row["status"], row["bytes"])
        for row in csv.DictReader(made("traffic", "hits.csv", count=3000))
    ]
    from_json = [
        (
            row["remote_addr"],
            int(datetime.fromisoformat(row["time"]).timestamp()),
            row["request"],
            str(row["status"]),
            str(row["body_bytes_sent"]),
        )
        for row in map(json.loads, made("traffic", "hits.jsonl", count=3000))
    ]
    assert len(hits) == 3000
    assert hits == from_csv == from_json


def test_traffic_has_late_lines_and_a_burst_from_one_named_network(made):
    hits = combined_hits(made("traffic", count=6000))
    seconds = [hit[1] for hit in hits]
    assert 0 < sum(map(int.__gt__, seconds, seconds[1:])) < 200
    per_second = Counter(seconds)
    windows = [sum(per_second[end - back] for back in range(120)) for end in range(seconds[0], seconds[-1])]
    assert windows[170] < 1200 < max(windows) and windows[-1] < 1200
    rows = csv.DictReader(io.StringIO((EXAMPLES / "networks.csv").read_text()))
    networks = [ipaddress.ip_network(row["network"]) for row in rows]
    clients = Counter(ipaddress.ip_address(hit[0]) for hit in hits)
    assert all(any(client in network for network in networks) for client in clients)
    assert clients.most_common(1)[0][0] in ipaddress.ip_network("203.0.113.0/24")


def test_a_count_of_zero_gives_only_the_header(made):
    assert made("ranges", count=0) == []
    assert made("ranges", count=0, labels=1) == ["first,last,label"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["ranges", "-n", "lots"], "not a count"),
        (["logs", "--files", 3], "need one folder"),
        (["logs", "--multi-line", 5], "from 0 to 1"),
        (["traffic", "--to", "hits.parquet"], "not parquet"),
    ],
)
def test_bad_usage_names_its_cause(cli, arguments, cause):
    assert cause in cli("generate", *arguments, code=2).stderr.decode()


def test_an_option_of_another_kind_is_refused(tmp_path):
    with pytest.raises(seamline.UsageError, match="logs has no option 'rate'"):
        seamline.generate("logs", tmp_path / "out", rate=5)
