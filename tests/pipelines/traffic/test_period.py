"""`since` and `until`: periods that follow each other add up to one run."""

import random
import re
from dataclasses import asdict
from datetime import timedelta
from itertools import pairwise

import polars as pl
import pytest

import seamline
from tests.pipelines.traffic import oracle
from tests.pipelines.traffic.alerts.oracle import alerts as expected_alerts
from tests.pipelines.traffic.oracle import START, Hit, time
from tests.pipelines.traffic.test_pipeline import random_options

BURST = [Hit(START + second) for second in range(20) for _ in range(3)]
RULES = {"window": 10, "threshold": 1}


def log_of(write, hits):
    return write("".join(hit.line for hit in hits))


def rows(table):
    return pl.DataFrame(table).rows()


def alerts(log, **settings):
    found = pl.DataFrame(seamline.traffic(log, table="alerts", **settings).alerts)
    return found.select(pl.col("at").dt.epoch("s") - START, "rule", "state").rows()


def written(log, path, **settings):
    seamline.traffic(log, to=path, **settings)
    return path.read_text()


@pytest.mark.parametrize("seed", range(12))
def test_periods_add_up_to_one_run(write, seed):
    chance, hits, rules = random.Random(seed), oracle.random_hits(seed), random_options(seed).alerts
    settings = asdict(rules) | {"per": dict(rules.per), "networks": write(oracle.NETWORKS, "networks.csv")}
    log, expected = log_of(write, hits), expected_alerts(hits, rules)
    seconds = [hit.second for hit in hits]
    cuts = {time(chance.randrange(min(seconds) - 5, max(seconds) + 2)) for _ in range(2)}
    cuts |= {row[0] for row in chance.sample(expected, min(len(expected), 2)) if row[0] <= time(max(seconds))}
    cuts.add(time(chance.choice(seconds)) + timedelta(milliseconds=500))
    found = []
    for since, until in pairwise([None, *sorted(cuts), None]):
        result = seamline.traffic(log, since=since, until=until, **settings)
        own = [hit for hit in hits if (since or time(0)) <= time(hit.second) < (until or time(2 * START))]
        assert rows(result.reports) == oracle.reports(own)
        assert rows(result.networks) == oracle.networks(own)
        assert rows(result.clients) == oracle.clients(own)
        assert (result.counts["counted"], result.counts["excluded"]) == (len(own), len(hits) - len(own))
        found += rows(result.alerts)
    assert found == expected


def test_the_texts_of_periods_add_up_even_where_one_has_no_hits(write, tmp_path):
    log, path = log_of(write, [*BURST, Hit(START + 100)]), tmp_path / "out.txt"
    cuts = [None, time(START + 10), time(START + 20), time(START + 50), None]
    texts = [written(log, path, since=since, until=until, **RULES) for since, until in pairwise(cuts)]
    assert texts[2].startswith("Traffic returned to normal")
    *bodies, whole = (
        re.split(r"(?m)^(?:.* is still firing|Total:)", text)[0]
        for text in [*texts, written(log, path, **RULES)]
    )
    assert "".join(bodies) == whole


@pytest.mark.parametrize("since", [10, 20])
def test_the_page_shows_an_alert_that_fired_before_its_time(write, tmp_path, since):
    log, path = log_of(write, [*BURST, Hit(START + 100)]), tmp_path / "out.html"
    page = written(log, path, since=time(START + since), until=time(START + 50), **RULES)
    assert "<dt>Fired</dt><dd><time>2024-03-01T10:00:04Z" in page
    assert "<dt>Recovered</dt><dd><time>2024-03-01T10:00:27Z" in page
    assert f"<dt>Hits</dt><dd>{3 * (20 - since)}</dd>" in page
    assert "No alert fired" in written(log, path, since=time(START + 50), **RULES)


def test_only_the_floor_tests_the_silence_up_to_a_past_until(write):
    log, rules = log_of(write, BURST), RULES | {"floor": 0.5}
    fired = [(4, "traffic", "firing")]
    assert alerts(log, **rules) == alerts(log, until="2200-01-01", **rules) == fired
    assert alerts(log, until=time(START + 29), **rules) == fired
    assert alerts(log, until=time(START + 30), **rules) == [*fired, (29, "floor", "firing")]
    assert alerts(log, since=time(START + 25), until="2025-01-01", hold=60, **rules) == [
        (89, "floor", "firing")
    ]


def test_a_floor_with_no_hit_to_start_from_is_named(write, caplog):
    assert alerts(log_of(write, BURST), until=time(START - 500), floor=1) == []
    assert "--floor has nothing to start from" in caplog.text


def test_the_rules_never_see_excluded_clients(write):
    log = log_of(write, [*BURST, Hit(START + 20, "192.0.2.2"), Hit(START + 90)])
    result = seamline.traffic(log, since=time(START + 10), exclude="192.0.2.1", **RULES)
    assert result.alerts.num_rows == 0
    assert [result.counts[name] for name in ("counted", "out_of_time", "listed")] == [1, 30, 31]


def test_an_alert_that_goes_on_firing_fails_the_run_and_one_that_is_over_does_not(cli, write):
    log_of(write, [*BURST, Hit(START + 100)])
    command = ["traffic", "access.log", "--window", 10, "--threshold", 1, "--fail-on-alert", "--since"]
    assert b"fired before --since" in cli(*command, START + 10, "--until", START + 20, code=3).stderr
    cli(*command, START + 50)


@pytest.mark.spark
def test_spark_writes_the_same_text_for_a_period_with_no_hits(write, tmp_path, spark):
    log, path = log_of(write, [*BURST, Hit(START + 100)]), tmp_path / "out.txt"
    settings = RULES | {"since": time(START + 20), "until": time(START + 50)}
    assert written(log, path, spark=spark, **settings) == written(log, path, **settings) != ""
