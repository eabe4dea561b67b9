"""Incidents planted in noisy traffic, which `causes` must name every time."""

import random

import pytest

from tests.pipelines.traffic.alerts.oracle import Visit
from tests.pipelines.traffic.alerts.test_rules import live, log_of, stored
from tests.pipelines.traffic.oracle import START

NETWORKS = "10.0.0.0/8,visitors\n203.0.113.0/24,scraper\n198.51.100.0/24,latecomer\n"
SEEDS, APART, LENGTH = 12, 2000, 900  # each seed's incident has a time of its own in one log
BEGINS, ENDS = 300, 600


def arrivals(chance, rate, start, end):
    while (start := start + chance.expovariate(rate)) < end:
        yield int(start)


def visitors(chance, rate):
    for second in arrivals(chance, rate, 0, LENGTH):
        client = f"10.0.{int(chance.paretovariate(1)) % 50}.{chance.randrange(256)}"
        path = chance.choices(["/", f"/item/{chance.randrange(99)}", "/cart", "/search"], [5, 3, 1, 1])[0]
        status, latency = chance.choices([200, 500], [99, 1])[0], chance.choices([80, 1500], [99, 1])[0]
        yield Visit(second, client, path, status, chance.choice(["Firefox", "Chrome"]), latency)


def scraper(chance):
    yield from visitors(chance, 8)
    for second in arrivals(chance, 5, BEGINS, ENDS):
        yield Visit(second, f"203.0.113.{chance.randrange(256)}", "/search", agent="Scrapy")


def latecomer(chance):
    yield from scraper(chance)
    for second in arrivals(chance, 15, BEGINS + 120, ENDS):
        yield Visit(second, "198.51.100.7", "/export", agent="curl")


def broken_endpoint(**symptom):
    def incident(chance):
        for visit in visitors(chance, 8):
            is_hurt = BEGINS <= visit.second < ENDS and visit.section == "/item"
            yield visit._replace(**symptom) if is_hurt else visit

    return incident


SCRAPER = ["network scraper (+", "subnet 203.0.113.0/24 (+", "section /search (+", "agent Scrapy (+"]
LATECOMER = ["network latecomer (+", "client 198.51.100.7 (+", "route /export (+", "agent curl (+"]
ENDPOINT = ["section /item (+", "route /item/:id (+"]


@pytest.mark.parametrize(
    ("incident", "rule", "at_firing", "at_peak"),
    [
        (scraper, "traffic", SCRAPER, SCRAPER),
        (latecomer, "traffic", SCRAPER, LATECOMER),
        (broken_endpoint(latency=2500), "slow", ENDPOINT, ENDPOINT),
        (broken_endpoint(status=503), "errors", ENDPOINT, ENDPOINT),
    ],
    ids=["scraper", "latecomer", "slow", "failing"],
)
def test_the_planted_cause_is_named(write, incident, rule, at_firing, at_peak):
    visits = sorted(
        visit._replace(second=START + seed * APART + visit.second)
        for seed in range(SEEDS)
        for visit in incident(random.Random(seed))
    )
    log = log_of(write, visits)
    settings = {
        "networks": write(NETWORKS, "networks.csv"),
        "slow": "p95=1s",
        "error_share": "5%",
        "hold": 10,
    }
    found = stored(log, **settings)
    assert live(log, **settings) == found
    assert [row[1:4:2] for row in found] == [(rule, "firing"), (rule, "resolved")] * SEEDS
    for _, _, _, state, *_, causes in found:
        assert all(cause in causes for cause in (at_firing if state == "firing" else at_peak)), causes
