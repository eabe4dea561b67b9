"""Every table against the oracle, for any splits and cuts."""

import random
from dataclasses import replace

import narwhals as nw
import pytest

from seamline.engines.local import LocalEngine
from seamline.options import AlertOptions, ListOptions, TrafficOptions
from seamline.options.alerts import Slow
from seamline.pipelines.traffic import folding
from seamline.pipelines.traffic.alerts import windows
from seamline.pipelines.traffic.alerts.rules import COUNTS_SCHEMA
from seamline.pipelines.traffic.inputs import HitSource
from seamline.pipelines.traffic.pipeline import Traffic, plan_reading
from seamline.pipelines.traffic.reading import reader
from seamline.pipelines.traffic.reading.hits import Reading
from seamline.pipelines.traffic.reading.lists import ListInputs
from seamline.sources.finding import find_sources
from seamline.sources.rejects import name_rejects
from tests.pipelines.traffic import oracle
from tests.pipelines.traffic.alerts.oracle import alerts as expected_alerts
from tests.pipelines.traffic.oracle import START, Hit

TABLES = ("reports", "alerts", "clients", "networks")


def random_options(seed):
    chance = random.Random(seed)
    per = {"section": 0.5, "client": 0.3, "host": 0.7, "network": 0.4}
    alerts = AlertOptions(
        window=chance.choice([1, 3, 10, 30]),
        threshold=chance.choice([0, 0.1, 0.7, 1.5]),
        error_share=chance.choice([0.25, 0.4]),
        error_min_hits=chance.choice([1, 4]),
        floor=chance.choice([0.1, 0.6]),
        per=tuple(chance.sample(sorted(per.items()), 2)),
        hold=chance.choice([0, 0, 1, 4, 35]),
    )
    return TrafficOptions(interval=chance.choice([1, 7, 10, 600]), alerts=alerts)


def load_lists(engine, write):
    return ListInputs.find([write(oracle.NETWORKS, "networks.csv")], [], [], ListOptions()).load(engine)


def run(engine, write, hits, options, outputs):
    reading = plan_reading(options, load_lists(engine, write), outputs)
    sources = find_sources([write("".join(hit.line for hit in hits))])
    return Traffic.fold(engine, HitSource(reader.open_files(engine, sources, reading)), reading, outputs)


def rows(traffic, name):
    return [row for table in traffic.output(name).parts.collect() for row in table.rows()]


def text(traffic):
    output = traffic.output("text")
    return b"".join(output.parts.map(output.forms["text"].encode).collect()).decode()


def check(traffic, hits, options):
    assert rows(traffic, "reports") == oracle.reports(hits, options.interval)
    assert rows(traffic, "networks") == oracle.networks(hits, options.interval)
    assert rows(traffic, "clients") == oracle.clients(hits)
    assert rows(traffic, "alerts") == expected_alerts(hits, options.alerts)


@pytest.mark.parametrize("seed", range(24))
def test_tables_match_the_oracle_for_any_splits_and_cuts(write, seed):
    hits, options = oracle.random_hits(seed), random_options(seed)
    with LocalEngine(memory=seed % 2 * 10**9) as engine:
        engine.grain = [1, 2e-4, 7e-5][seed % 3]
        check(run(engine, write, hits, options, TABLES), hits, options)


def test_engines_agree_with_the_oracle_and_on_the_text(engine, write):
    hits, options = oracle.random_hits(100), replace(random_options(3), interval=10)
    with LocalEngine() as whole:
        expected = text(run(whole, write, hits, options, ["text"]))
    engine.grain = 3e-4
    traffic = run(engine, write, hits, options, [*TABLES, "text"])
    check(traffic, hits, options)
    assert text(traffic) == expected
    assert "generated an alert" in expected


@pytest.mark.parametrize("name", ["reports", "networks", "clients"])
def test_a_table_is_the_same_when_it_is_the_only_one(write, name):
    hits = oracle.random_hits(5)
    with LocalEngine() as engine:
        assert rows(run(engine, write, hits, TrafficOptions(), [name]), name) == getattr(oracle, name)(hits)


def test_an_alert_that_spans_many_blocks_is_one_alert(write):
    hits = [Hit(START + 100 * step) for step in range(200)] + [Hit(START + 9000), Hit(START + 40_000)]
    options = TrafficOptions(alerts=AlertOptions(threshold=0, per=(("section", 0),), hold=5000))
    with LocalEngine() as engine:
        found = rows(run(engine, write, hits, options, ["alerts"]), "alerts")
    assert [(row[0], row[3], row[6], row[7]) for row in found if row[1] == "section"] == [
        (oracle.time(START + 5001), "firing", None, None),
        (oracle.time(START + 19_900 + 121), "resolved", 15_020, 3),
    ]


def test_a_stamp_centuries_away_is_one_more_report(write):
    hits = [Hit(START), Hit(START + 200 * 365 * 86_400), Hit(0)]
    with LocalEngine() as engine:
        traffic = run(engine, write, hits, TrafficOptions(alerts=AlertOptions(threshold=0)), TABLES)
        assert rows(traffic, "reports") == oracle.reports(hits)
        assert [row[3] for row in rows(traffic, "alerts")] == ["firing", "resolved"] * 2 + ["firing"]


def test_rejects_keep_their_line_numbers_across_splits(write):
    lines = [Hit(START).line] * 300
    lines[7] = lines[150] = lines[299] = "junk\n"
    with LocalEngine() as engine:
        engine.grain = 1e-4
        reading = Reading(TrafficOptions())
        source = HitSource(reader.open_files(engine, find_sources([write("".join(lines))]), reading))
        tallies = Traffic.fold(engine, source, reading, []).tallies
    assert len(tallies) > 3
    assert [reject.split(":")[1] for reject in name_rejects(tallies, ["log"])] == ["8", "151", "300"]


def test_a_threshold_is_exact(write):
    hits = [Hit(START)] * 29
    with LocalEngine() as engine:
        options = TrafficOptions(alerts=AlertOptions(window=100, threshold=0.29))  # 28.999... as floats
        assert rows(run(engine, write, hits, options, ["alerts"]), "alerts") == []


def test_a_scan_of_many_sections_keeps_the_text_short(write, monkeypatch):
    monkeypatch.setattr(folding, "_CUBE_ROWS", 1000)
    hits = [Hit(START, f"10.0.{n // 256}.{n % 256}", f"/{n}") for n in range(40_000)]
    with LocalEngine() as engine:
        lines = text(run(engine, write, hits, TrafficOptions(), ["text"])).splitlines()
    assert len(lines) < 25
    assert "  and 39990 more sections" in lines


@pytest.mark.spark
def test_every_window_in_the_spark_plan_is_partitioned(spark):
    counts = spark.createDataFrame([("traffic", "", 5, 6, 1, 0)], list(COUNTS_SCHEMA))
    rules = AlertOptions(spike=3, slow=Slow(95, 1))
    states = windows.window_states(
        nw.from_native(counts), rules, windows.Tests(6, 100, 100, 5, 5)
    ).to_native()
    plan = states._jdf.queryExecution().executedPlan().toString()
    steps = [line for line in plan.splitlines() if "Window [" in line]
    assert steps
    assert all("windowspecdefinition(rule#" in line and "block#" in line for line in steps)
    assert "SinglePartition" not in plan


@pytest.mark.parametrize("has_clients", [True, False])
def test_the_text_of_a_log_in_time_order_is_the_same_when_its_clients_are_thinned(write, has_clients):
    chance = random.Random(3)
    clients = [f"192.0.2.{chance.randrange(30)}" if has_clients else "-" for _ in range(3000)]
    hits = [Hit(START + at // 9, client=client, host=client) for at, client in enumerate(clients)]
    texts = []
    for grain in (1, 2e-4 if has_clients else 2e-5):
        with LocalEngine(most_cores=2) as engine:
            engine.grain = grain
            texts.append(text(run(engine, write, hits, TrafficOptions(), ["text"])))
    assert texts[0] == texts[1]
    assert ("client " in texts[0]) == has_clients
