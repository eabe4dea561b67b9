"""`slow`, `spike` and `per` on any field against the oracle: stored, live and one period at a time."""

import random
from dataclasses import asdict
from itertools import pairwise

import polars as pl
import pytest

import seamline
from seamline.errors import UsageError
from seamline.options import AlertOptions
from seamline.options.alerts import Slow
from tests.pipelines.traffic.alerts.oracle import HOUR, Visit, random_visits
from tests.pipelines.traffic.alerts.oracle import alerts as expected_alerts
from tests.pipelines.traffic.oracle import NETWORKS, START, time

PATIENT = 60  # a lateness that no line of these logs passes


def random_rules(seed):
    chance = random.Random(seed)
    per = {"subnet": 0.6, "route": 0.3, "agent": 0.5, "status": 0.4, "path": 0.2}
    return AlertOptions(
        window=chance.choice([3, 10, 30]),
        threshold=chance.choice([0.7, 1.5]),
        error_share=0.4,
        error_min_hits=chance.choice([1, 4]),
        floor=chance.choice([None, 0.6]),
        per=tuple(chance.sample(sorted(per.items()), 2)),
        hold=chance.choice([0, 0, 2, 35]),
        slow=Slow(chance.choice([50, 75, 99.9]), 0.25),
    )


def spiking(seed):
    """An hour of steady hits, and then bursts of all sizes."""
    chance, seconds = random.Random(seed), []
    for second in range(HOUR + 100):
        seconds += [second] * chance.choice([0, 0, 1])
    for burst in range(HOUR - 60, HOUR + 400, 50):
        seconds += [burst + chance.randrange(25) for _ in range(chance.choice([5, 90, 130, 200]))]
    return [Visit(START + second, path=chance.choice(["/a", "/b/1"])) for second in sorted(seconds)]


def settings_of(rules, write):
    slow = rules.slow and f"p{rules.slow.percentile}={rules.slow.seconds}s"
    return asdict(rules) | {"per": dict(rules.per), "slow": slow, "networks": write(NETWORKS, "networks.csv")}


def log_of(write, visits):
    return write("".join(visit.line for visit in visits))


def stored(log, **settings):
    table = seamline.traffic(log, table="alerts", **settings).alerts
    return pl.DataFrame(table.toArrow() if "spark" in settings else table).rows()


def live(log, **settings):
    updates = seamline.monitor(log, table="alerts", lateness=PATIENT, **settings)
    return [row for update in updates for row in pl.DataFrame(update["alerts"]).rows()]


@pytest.mark.parametrize("seed", range(8))
def test_slow_and_any_field_match_the_oracle_stored_and_live(write, seed):
    visits, rules = random_visits(seed), random_rules(seed)
    log, settings, expected = log_of(write, visits), settings_of(rules, write), expected_alerts(visits, rules)
    assert stored(log, **settings) == expected
    assert live(log, **settings) == expected


@pytest.mark.parametrize(("seed", "factor"), [(0, 3), (1, 12.5)])
def test_a_spike_matches_the_oracle_stored_and_live(write, seed, factor):
    visits, rules = spiking(seed), AlertOptions(window=20, threshold=1000, spike=factor, hold=seed)
    log, settings, expected = log_of(write, visits), settings_of(rules, write), expected_alerts(visits, rules)
    assert {row[1:4] for row in expected} == {("spike", "", "firing"), ("spike", "", "resolved")}
    assert stored(log, **settings) == live(log, **settings) == expected
    since = expected[-1][0]
    assert stored(log, since=since, **settings) == live(log, since=since, **settings) == expected[-1:]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("run", [stored, live])
def test_periods_add_up_with_their_causes(write, seed, run):
    visits, rules = random_visits(seed), random_rules(seed)
    log, settings, expected = log_of(write, visits), settings_of(rules, write), expected_alerts(visits, rules)
    cuts = sorted(time(visit.second) for visit in random.Random(seed).sample(visits, 2))
    periods = [
        run(log, since=since, until=until, **settings) for since, until in pairwise([None, *cuts, None])
    ]
    assert [row for period in periods for row in period] == expected


@pytest.mark.parametrize("name", ["Country", "busy", "name"])
def test_an_added_field_may_have_a_threshold(write, name):
    visits = [Visit(START + second, client) for second in range(30) for client in ("192.0.2.1", "10.0.0.1")]
    log, settings = log_of(write, visits), {"window": 10, "add": {name: write(NETWORKS, "networks.csv")}}
    settings["per"] = {name.lower(): 0.5}
    assert [row[:5] for row in stored(log, **settings)] == [(time(START + 6), name, "low", "firing", 6)]
    assert live(log, **settings) == stored(log, **settings)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"per": {"colour": 1}}, "not one of the fields client, network, subnet"),
        ({"per": {"latency": 1}}, "not one of the fields"),
        ({"per": {"client": 1, "Client": 2}}, "one threshold for each field"),
        ({"slow": "1s"}, "such as p95=1s"),
        ({"slow": "p101=1s"}, "percentile"),
        ({"spike": 0.5}, "multiple of the usual rate"),
    ],
)
def test_a_rule_that_makes_no_sense_is_refused(write, settings, cause):
    with pytest.raises(UsageError, match=cause):
        stored(log_of(write, [Visit(START)]), **settings)


def test_a_rule_whose_field_no_hit_has_is_named(write, caplog):
    stored(log_of(write, [Visit(START, agent="", latency=None)]), slow="p95=1s", per={"bot": 1})
    assert "no hit has a latency, so --slow does nothing" in caplog.text
    assert "no hit has an agent, so --per bot does nothing" in caplog.text


@pytest.mark.spark
def test_spark_gives_the_same_alerts(write, spark):
    visits = spiking(0) + random_visits(1)
    rules = AlertOptions(20, 4, error_min_hits=4, per=(("route", 2),), slow=Slow(75, 0.25), spike=3)
    found = stored(log_of(write, visits), spark=spark, **settings_of(rules, write))
    assert found == expected_alerts(visits, rules)
    assert {row[1] for row in found} == {"traffic", "route", "slow", "spike"}
