import contextlib
import importlib
from collections import Counter

import pytest

import seamline
from seamline.api.frames import Call
from seamline.pipelines.traffic.rendering.page import markup, survey
from tests.pipelines.traffic.page.pages import (
    DAY,
    GOOGLE,
    RULES,
    burst,
    figures,
    hit,
    lists,
    page_of,
    random_hits,
)

NETWORKS = "192.0.2.0/25,low\n192.0.2.128/26,high\n"


def leading(values):
    ordered = sorted(Counter(values).items(), key=lambda pair: (-pair[1], pair[0]))
    return [(value, f"{count:,}") for value, count in ordered[:10]]


def test_the_lists_are_exact(tmp_path, write):
    hits, networks = random_hits(4000, 3000), write(NETWORKS, "networks.csv")
    page = page_of(tmp_path, hits, networks=networks, add={"half": networks})
    found = {name: rows[1:] for name, rows in lists(page).items()}
    ends = [int(one["client"].split(".")[-1]) for one in hits]
    halves = ["low" if end < 128 else "high" for end in ends if end < 192]
    expected = {
        "routes": [one["path"][:-1] + ":id" for one in hits],
        "sections": [one["path"][:-2] for one in hits],
        "clients": [one["client"] for one in hits],
        "missing": [one["path"] for one in hits if one["status"] == 404],
        "bots": ["Googlebot" for one in hits if one["user_agent"] == GOOGLE],
        "referrers": [one["referrer"] for one in hits if one["referrer"] != "-"],
        "networks": halves,
        "by-half": halves,
    }
    assert set(found) == {*expected, "slow", "failing"}
    for name, values in expected.items():
        assert [row[:2] for row in found[name]] == leading(values), name
    failing = leading((one["path"], str(one["status"])) for one in hits if one["status"] >= 500)
    assert found["failing"] == [(*key, count) for key, count in failing]
    assert figures(page)["Clients"] == str(len(set(ends))) and f"10 of {len(set(ends))}" in page


def test_one_slow_hit_does_not_make_a_slow_route(tmp_path):
    hits = [*burst(0, 2000, 1, request_time=0.01), hit(5, path="/once", request_time=30)]
    hits += [hit(9, path=f"/cart/{number}", request_time=number / 10) for number in range(1, 21)]
    assert lists(page_of(tmp_path, hits))["slow"] == [
        ("Route", "Hits", "p50", "p95"),
        ("/cart/:id", "20", "1 s", "1.9 s"),
        ("/a", "2,000", "10 ms", "10 ms"),
    ]


def test_what_the_log_does_not_carry_is_left_out(tmp_path):
    page = page_of(tmp_path, [{"time": one["time"], "path": "/a/1"} for one in burst(0, 20, 9)], **RULES)
    assert list(figures(page)) == ["Incidents", "Hits", "Busiest second"]
    assert lists(page) == {
        "routes": [("Route", "Hits"), ("/a/:id", "180")],
        "sections": [("Section", "Hits"), ("/a", "180")],
    }
    assert "5xx" not in page[page.index("<body>") : page.index("<script>")] and "Top clients" not in page


def test_the_bytes_depend_on_neither_engine_nor_partitions(engine, tmp_path, write, monkeypatch):
    hits = [*random_hits(3 * DAY, 1700), *burst(DAY, 10, 9, request_time=2)]
    settings = RULES | {"add": {"half": write(NETWORKS, "networks.csv")}}
    whole, engine.grain = page_of(tmp_path, hits, **settings), 3e-3
    api = importlib.import_module("seamline.api.traffic")
    monkeypatch.setattr(api, "start_call", lambda *_: contextlib.nullcontext(Call(engine, None)))
    assert page_of(tmp_path, hits, **settings) == whole


def test_a_log_that_changes_between_the_readings_is_refused(tmp_path, monkeypatch):
    def rewriting(*arguments, choose=survey.choose_grid):
        log = tmp_path / "access.log"
        log.write_text(log.read_text().replace("200", "404", 2))
        return choose(*arguments)

    monkeypatch.setattr(survey, "choose_grid", rewriting)
    with pytest.raises(seamline.SeamlineError, match="changed"):
        page_of(tmp_path, burst(1, 5, 1, request_time=0.5), where="status=200")
    assert not (tmp_path / "report.html").exists()


def test_rounding_never_overstates():
    assert [markup.size(count) for count in (999, 999_949, 999_960)] == [
        "999&nbsp;B",
        "999.9&nbsp;kB",
        "1.0&nbsp;MB",
    ]
    assert [markup.share(part, 9000) for part in (0, 1, 8999, 9000)] == [
        "0%",
        "&lt;0.1%",
        "&gt;99.9%",
        "100%",
    ]
