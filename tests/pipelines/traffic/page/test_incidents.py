import random
import re

import polars as pl
import pytest

import seamline
from tests.pipelines.traffic.oracle import START, time
from tests.pipelines.traffic.page.pages import DAY, HOUR, RULES, burst, cards, figures, hit, page_of, terms


def spans(page):
    return [(int(start), int(end)) for start, end in re.findall(r'data-from="(\d+)" data-to="(\d+)"', page)]


def test_the_worst_comes_first_with_its_causes_peak_and_duration(tmp_path):
    hits = [
        *burst(0, 10, 6),
        *burst(100, 30, 20, client="198.51.100.7", path="/x"),
        *burst(200, 10, 9),
        hit(300),
    ]
    page = page_of(tmp_path, hits, per={"client": 8}, **RULES)
    worst, second, third = cards(page)
    assert worst == {
        "title": "High traffic",
        "state": "35 s",
        "Causes": "subnet 198.51.100.0/24 (+200), client 198.51.100.7 (+200), "
        "section /x (+200), route /x (+200)",
        "Peak": "200 hits in 10 s",
        "When": "2024-03-01T10:01:43Z to 2024-03-01T10:02:18Z",
        "Alerts": "High traffic, Busy client",
    }
    assert (second["Peak"], third["Peak"]) == ("90 hits in 10 s", "60 hits in 10 s")


@pytest.mark.parametrize("seed", range(4))
def test_incidents_are_the_alerts_joined_where_their_windows_overlap(tmp_path, seed):
    chance, hits = random.Random(seed), [hit(999)]
    for number in range(25):
        hits += burst(chance.randrange(900), chance.randrange(1, 15), 4, client=f"192.0.2.{number}")
    rules = RULES | {"per": {"client": 1}, "hold": seed}
    page = page_of(tmp_path, hits, **rules)
    alerts = pl.DataFrame(seamline.traffic(tmp_path / "access.log", **rules).alerts).filter(state="resolved")
    expected = []
    for start, end in sorted(
        (at.timestamp() - length, at.timestamp()) for at, length in alerts["at", "duration"].rows()
    ):
        if expected and start - 10 - seed < expected[-1][1]:
            expected[-1] = expected[-1][0], max(end, expected[-1][1])
        else:
            expected.append((start, end))
    assert sorted(spans(page)) == expected and 3 < len(expected) < alerts.height


def test_an_alert_that_is_still_firing_has_its_course_so_far(tmp_path):
    page = page_of(tmp_path, [hit(0), *burst(100, 5, 20, path="/x"), *burst(105, 15, 30, path="/x")], **RULES)
    (card,) = cards(page)
    assert (card["state"], card["Peak"]) == ("still firing, 17 s so far", "300 hits in 10 s so far")
    assert "section /x (+300)" in card["Causes"] and figures(page)["Incidents"] == "1 1 still firing"


def test_errors_outweigh_as_many_extra_hits_and_a_crowd_hides_no_rule(tmp_path):
    crowd = [one for number in range(20) for one in burst(100, 10, 2, client=f"192.0.2.{number}", status=503)]
    rules = {"window": 10, "per": {"client": 1}, "error_share": 0.5, "error_min_hits": 10}
    page = page_of(tmp_path, [*burst(0, 10, 60), *crowd, hit(300)], **rules)
    assert cards(page)[0]["Alerts"] == "Server errors, High traffic, Busy client (20)"
    assert re.findall("<h4>([^<]*)", page)[:3] == ["Server errors", "High traffic", "Busy client "]
    assert "The worst 6 of 22 alerts" in page


def test_an_alert_that_lasts_all_day_does_not_swallow_the_others(tmp_path):
    steady = [hit(second, client="192.0.2.9") for second in range(0, DAY, 50)]
    page = page_of(
        tmp_path, [*steady, *burst(HOUR, 5, 200), *burst(9 * HOUR, 5, 150)], threshold=5, per={"client": 0.01}
    )
    assert sorted(card["title"] for card in cards(page)) == ["Busy client 192.0.2.1"] * 2 + [
        "Busy client 192.0.2.9"
    ]


def test_a_month_of_alerts_stays_small_and_keeps_the_worst_and_the_firing(tmp_path):
    hits = [hit(at, client=f"c{at}.example") for at in range(0, 30 * DAY, 1000) for _ in range(3)]
    hits += [*burst(20 * DAY + 500, 10, 9), hit(31 * DAY), hit(31 * DAY)]
    page = page_of(tmp_path, hits, per={"client": 0.1}, **RULES)
    shown = cards(page)
    assert len(page) < 600_000 and len(shown) == 200 and "Left out: 2,394&nbsp;lesser incidents" in page
    assert shown[0]["Peak"] == "90 hits in 10 s" and shown[-1]["state"].startswith("still firing")


@pytest.mark.parametrize(
    ("rule", "title", "peak"),
    [
        ({"slow": "p95=1s", "error_min_hits": 5}, "Slow responses", {"Peak": "200 slow hits in 10 s"}),
        ({"error_share": 0.1, "error_min_hits": 5}, "Server errors", {"Peak": "200 errors in 10 s"}),
        ({"spike": 3}, "Traffic spike", {"Peak": "200 hits in 10 s"}),
        ({"floor": 0.1}, "Low traffic", {"Fewest": "0 hits in 10 s"}),
        ({"per": {"route": 5}}, "Busy route /x/:id", {"Peak": "200 hits in 10 s"}),
    ],
)
def test_each_rule_has_its_own_words(tmp_path, rule, title, peak):
    flood = burst(2 * HOUR, 10, 20, path="/x/1", status=500, request_time=2)
    hits = [hit(0, request_time=0.1), *flood, hit(3 * HOUR, request_time=0.1)]
    card = cards(page_of(tmp_path, hits, window=10, threshold=100, **rule))[0]
    assert card.items() >= {"title": title, **peak}.items()


def test_the_rules_are_stated_and_one_that_had_nothing_to_test_says_so(tmp_path):
    rules = {
        "error_share": 0.07,
        "slow": "p99=250ms",
        "spike": 3,
        "floor": 0.5,
        "per": {"subnet": 1},
        "hold": 90,
    }
    page = page_of(tmp_path, [hit(0)], where="status=2xx", **rules)
    assert terms(re.search('id="rules".*', page)[0]) == {
        "High traffic": "over 10 requests a second",
        "Traffic spike": "over 3 times the rate of the hour before",
        "Server errors": "over 7% 5xx, in 100 hits or more",
        "Slow responses": "p99 over 250 ms, in 100 hits or more (not tested: the log has no latency)",
        "Low traffic": "under 0.5 requests a second",
        "Busy subnet": "over 1 request a second for one subnet",
    }
    assert "had to hold for 1&nbsp;min 30&nbsp;s" in page and "where <code>status=2xx</code>" in page


def test_a_time_with_no_hits_still_has_its_incident(tmp_path):
    page = page_of(
        tmp_path, burst(0, 20, 2), floor=1, since=time(START + 60), until=time(START + 90), **RULES
    )
    assert [card["title"] for card in cards(page)] == ["Low traffic"]
    assert figures(page) == {"Incidents": "1 1 still firing", "Hits": "0"}
