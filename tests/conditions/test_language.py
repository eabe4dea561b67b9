import ipaddress
from datetime import UTC, datetime

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from seamline.conditions.language import Scale, is_condition, parse_condition
from seamline.errors import UsageError

TEXTS = ["/a", "/A", "/a,b", "9", "10", "", None]
STATUSES = [200, 404, 499, 500, 599, 0]
CLIENTS = ["192.0.2.1", "192.0.3.1", "2001:db8::1", "Host.example", "-"]
TIMES = [datetime(2024, 3, day, tzinfo=UTC) for day in (1, 2)]


def kept(text, values, scale=Scale.TEXT, none=()):
    column = pl.Series(values)
    return column.filter(parse_condition(text).holds(column, scale, none)).to_list()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("path=/a", ["/a"]),
        ("path == /a, 9", ["/a", "9"]),
        (r"path=/a\,b", ["/a,b"]),
        ("path=", ["", None]),
        ("path!=/a,", ["/A", "/a,b", "9", "10"]),
        ("path~(?i)^/a$", ["/a", "/A"]),
        ("path ~ a{1,2},", ["/a,b"]),
        ("path!~^/", ["9", "10", "", None]),
        ("path>9", ["10"]),
        ("path<=/a", ["/a", "/A"]),
    ],
)
def test_text(text, expected):
    assert kept(text, TEXTS) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("status=5XX,404", [404, 500, 599]),
        ("status!=4xx", [200, 500, 599, 0]),
        ("status>4xx", [500, 599]),
        ("status>=4xx", [404, 499, 500, 599]),
        ("status<4xx", [200]),
        ("status<=49x", [200, 404, 499]),
        ("status=", [0]),
        ("status~99$", [499, 599]),
    ],
)
def test_statuses(text, expected):
    assert kept(text, STATUSES, Scale.STATUS, [0]) == expected


def test_other_scales():
    assert kept("latency>=250ms", [0.249, 0.25, 2.0, None, float("nan")], Scale.SECONDS) == [0.25, 2.0]
    assert kept("latency=0.007s", [0.007, 7.0], Scale.SECONDS) == [0.007]
    assert kept("method=get", ["GET", "POST"], Scale.WORD) == ["GET"]
    assert kept("asn=64496", [64496, 1, None]) == [64496]
    assert kept("anycast=True", [True, False]) == [True]
    assert kept("time>=2024-03-02", TIMES, Scale.TIME) == TIMES[1:]
    assert kept("client=192.0.2.0/24,host.example", CLIENTS, Scale.ADDRESS, ["-"]) == [CLIENTS[0], CLIENTS[3]]
    assert kept("client=::/0,", CLIENTS, Scale.ADDRESS, ["-"]) == ["2001:db8::1", "-"]


@given(st.lists(st.ip_addresses(), min_size=1, max_size=5), st.integers(0, 128))
def test_a_cidr_holds_what_the_standard_library_says(addresses, length):
    addresses = [getattr(address, "ipv4_mapped", None) or address for address in addresses]
    block = ipaddress.ip_network((addresses[0], length % (addresses[0].max_prefixlen + 1)), strict=False)
    expected = [str(address) for address in addresses if address in block]
    assert kept(f"client={block}", list(map(str, addresses)), Scale.ADDRESS) == expected


@pytest.mark.parametrize(
    ("text", "scale", "cause"),
    [
        ("latency>250", Scale.SECONDS, "with its unit"),
        ("status=bad", Scale.STATUS, "class such as 5xx"),
        ("bytes>1e", Scale.NUMBER, "is a number"),
        ("path~(a", Scale.TEXT, "unclosed group"),
        (r"path~(a)\1", Scale.TEXT, "backreferences"),
        ("client=192.0.2.0/33", Scale.ADDRESS, "not an address or a CIDR"),
        ("client>192.0.2.0", Scale.ADDRESS, "with = and a CIDR"),
        ("path>", Scale.TEXT, "needs a value"),
        ("status", Scale.STATUS, "not a condition"),
    ],
)
def test_what_makes_no_sense_is_refused_before_any_data(text, scale, cause):
    with pytest.raises(UsageError, match=cause):
        parse_condition(text).check(scale)
    assert is_condition(text) == (text != "status")
