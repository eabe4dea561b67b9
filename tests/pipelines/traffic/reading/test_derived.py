"""The derived and added fields, and `where`, against plain Python."""

import ipaddress
import re

import polars as pl
import pytest
from crawleruseragents import CRAWLER_USER_AGENTS_DATA as CRAWLERS
from crawleruseragents import is_crawler
from hypothesis import given
from hypothesis import strategies as st

import seamline
from seamline.kernels.columns import to_column
from seamline.kernels.text import spans_of
from seamline.pipelines.traffic.reading import bots
from seamline.pipelines.traffic.reading.derived import routes, subnets

ID = r"(?i)[0-9]+|[0-9a-f]{16,}|[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}"
SEGMENTS = st.one_of(
    st.text("019afFg-.", max_size=3),
    st.text("09aF", min_size=14, max_size=17),
    st.uuids().map(str),
    st.uuids().map(lambda uuid: str(uuid)[1:] + "0"),
)
LOG = "".join(
    f'{client} - - [01/Mar/2024:10:00:0{second} +0000] "{request}" {status} {size}\n'
    for second, (client, request, status, size) in enumerate(
        [
            ("192.0.2.1", "GET /a/7 HTTP/1.1", 200, 5),
            ("192.0.2.200", "POST /login HTTP/1.1", 401, 50),
            ("2001:db8::1", "GET /a/8 HTTP/1.1", 503, 500),
            ("a.example", "-", "-", 0),
        ]
    )
)


def derive(function, texts):
    return to_column(function(spans_of([text.encode() for text in texts]))).to_list()


@given(st.lists(st.lists(SEGMENTS, max_size=40)))
def test_a_route_has_no_ids(paths):
    expected = ["/".join(":id" if re.fullmatch(ID, one) else one for one in path) for path in paths]
    assert derive(routes, map("/".join, paths)) == expected


def test_a_route_may_be_twice_as_long_as_its_path():
    assert derive(routes, ["1" + "/1" * 500] * 99) == [":id" + "/:id" * 500] * 99


@given(st.lists(st.ip_addresses().filter(lambda address: not getattr(address, "ipv4_mapped", None))))
def test_a_subnet_is_a_24_or_a_48(addresses):
    expected = [
        ipaddress.ip_network((one, 24 if one.version == 4 else 48), strict=False) for one in addresses
    ]
    assert derive(subnets, map(str, addresses)) == list(map(str, expected))


def test_a_subnet_is_that_of_the_bare_address():
    clients = ["::ffff:192.0.2.7", "192.0.2.7:80", "[2001:db8:1:2::1]:80", "a.example", "-"]
    assert derive(subnets, clients) == ["192.0.2.0/24", "192.0.2.0/24", "2001:db8:1::/48", "", ""]


def test_bots_are_those_of_the_list():
    agents = [agent for crawler in CRAWLERS for agent in crawler["instances"]]
    agents += ["Mozilla/5.0 (X11; Linux x86_64; rv:120.0) Gecko/20100101 Firefox/120.0", "not curl", "-", ""]
    assert [bool(name) for name in derive(bots.bots, agents)] == [is_crawler(agent) for agent in agents]


def test_a_bot_has_a_short_name_and_each_agent_is_tested_once(monkeypatch):
    names = {
        "Mozilla/5.0 (compatible; Googlebot/2.1; +http://www.google.com/bot.html)": "Googlebot",
        "AdsBot-Google (+http://www.google.com/adsbot.html)": "AdsBot-Google",
        "AdsBot-Google-Mobile-Apps": "AdsBot-Google-Mobile",
        "Screaming+Frog+SEO+Spider/5.1": "Screaming Frog SEO Spider",
        "curl/8.5.0": "curl",
    }
    tested, find = [], bots._names
    monkeypatch.setattr(bots, "_remembered", {})
    monkeypatch.setattr(bots, "_names", lambda agents: tested.extend(agents) or find(agents))
    for _ in range(2):
        assert derive(bots.bots, [*names] * 3) == [*names.values()] * 3
    assert tested == list(names)


@pytest.mark.parametrize(
    ("where", "sizes"),
    [
        ("status=4xx,5xx", [50, 500]),
        ("status=", [0]),
        ("status<300", [5]),
        (["route=/a/:id", "Method=get", "bytes>5"], [500]),
        ("path=/login", [50]),
        ("path!~^/a", [50, 0]),
        ("path = ~a", []),
        ("method=", [0]),
        ("client=192.0.2.128/25", [50]),
        ("subnet=2001:db8::/48", [500]),
        ("network=", [5, 50, 500, 0]),
        ("time>=2024-03-01T10:00:02Z", [500, 0]),
        ("time<1d", [5, 50, 500, 0]),
        ("team=red", [5]),
        ("TEAM=", [500, 0]),
    ],
)
def test_hits_that_fail_a_condition_are_excluded(write, where, sizes):
    teams = write("network,name\n192.0.2.0/25,red\n192.0.2.128/25,blue\n", "teams.csv")
    settings = {"where": where, "add": {"team": teams}}
    assert seamline.hits(write(LOG), **settings)["bytes"].to_pylist() == sizes
    result = seamline.traffic(write(LOG), tables=["reports"], **settings)
    assert (result.counts["counted"], result.counts["excluded"]) == (len(sizes), 4 - len(sizes))
    assert sum(result.reports["bytes"].to_pylist()) == sum(sizes)
    live = [pl.DataFrame(update["reports"]) for update in seamline.monitor(write(LOG), **settings)]
    assert sum(rows["bytes"].sum() for rows in live) == sum(sizes)


def test_an_added_field_is_null_for_a_miss(write, read):
    teams = write("network,name\n192.0.2.0/25,red\n", "teams.csv")
    assert read(LOG, "team", add={"team": teams}) == [("red",), (None,), (None,), (None,)]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (
            {"where": "url=/a", "add": {"team": "192.0.2.0/24"}},
            "'url' is not one of the fields time, .*, team",
        ),
        ({"where": "status=bad"}, "a class such as 5xx"),
        ({"where": "path=/a?b=1"}, "the rest is the query"),
        ({"where": "path"}, "not a condition"),
        ({"add": {"Host": "192.0.2.0/24"}}, "taken"),
        ({"add": {"a b": "192.0.2.0/24"}}, "one word"),
    ],
)
def test_a_wrong_condition_or_name_is_refused(write, settings, message):
    with pytest.raises(seamline.UsageError, match=message):
        seamline.hits(write(LOG), **settings)
