"""--family, --template, --max-entries and diff."""

import ipaddress
import logging
import re

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import seamline
from seamline.errors import SeamlineError, UsageError
from seamline.options import Operation
from seamline.pipelines.ranges.cover.fitting import fit
from seamline.pipelines.ranges.questions.diff import CHANGE, diff
from seamline.pipelines.ranges.rendering.templates import range_rows
from tests.pipelines.ranges import oracle
from tests.pipelines.ranges.test_algebra import grains, local, random_lists, read, rows

BOTH = ["192.0.2.0-192.0.2.2", "2001:db8::/32"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("lists")


@pytest.fixture
def written(tmp_path):
    def write(function, *inputs, name="out", **settings):
        function(*inputs, to=tmp_path / name, **settings)
        return (tmp_path / name).read_text()

    return write


@pytest.fixture
def notes(caplog, monkeypatch):
    monkeypatch.setattr(logging.getLogger("seamline"), "propagate", True)
    return caplog


def changes(lists):
    def verdict(covering):
        sides = {number > 0 for number, _, _ in covering}
        return "-+"[sides.pop()] if len(sides) == 1 else None

    return oracle.solve(lists, verdict)


def diff_rows(engine, folder, lists):
    tables = diff(read(engine, folder, lists), 1).map(lambda ranges: range_rows(CHANGE, ranges))
    return [row for table in tables.stream() for row in table.rows()]


@given(lists=oracle.inputs(2).filter(all), grain=grains)
def test_diff_agrees_with_the_oracle(folder, lists, grain):
    with local(grain) as engine:
        assert diff_rows(engine, folder, lists) == changes(lists)


def test_diff_and_a_cover_on_each_engine(engine, folder):
    lists, engine.grain = random_lists(3), 1e-4
    assert diff_rows(engine, folder, lists) == changes(lists)
    operation = Operation("subtract", first_minus=1)
    fitted = rows(fit(operation, read(engine, folder, lists), (4, 6), 10_000))
    assert fitted == oracle.depth_operation(operation, lists)


def test_the_forms_of_diff(written):
    old, new = "192.0.2.0/24", ["192.0.2.64-192.0.3.0", "::1"]
    assert written(seamline.diff, old, new) == "-192.0.2.0-192.0.2.63\n+192.0.3.0-192.0.3.0\n+::1-::1\n"
    assert written(seamline.diff, old, new, format="cidr", family=4) == "-192.0.2.0/26\n+192.0.3.0/32\n"
    assert written(seamline.diff, old, new, format="csv", family=6) == "change,first,last\n+,::1,::1\n"
    assert written(seamline.diff, old, new, template="{first} {change}", family=6) == "::1 +\n"
    assert seamline.diff(old, old).column_names == ["change", "first", "last"]


@given(lists=oracle.inputs(2).filter(all), grain=grains, most=st.integers(1, 12))
def test_a_cover_holds_the_result_and_nothing_of_minus(folder, lists, grain, most):
    operation = Operation("subtract", first_minus=1)
    with local(grain) as engine:
        try:
            fitted = rows(fit(operation, read(engine, folder, lists), (4, 6), most))
        except SeamlineError as error:
            most = int(re.search(r"it takes (\d+)", str(error))[1])
            fitted = rows(fit(operation, read(engine, folder, lists), (4, 6), most))
    ends = [tuple(map(ipaddress.ip_address, row)) for row in fitted]
    assert sum(len(list(ipaddress.summarize_address_range(*pair))) for pair in ends) <= most
    spans = [(first.version, int(first), int(last)) for first, last in ends]
    for row in oracle.depth_operation(operation, lists):
        first, last = map(ipaddress.ip_address, row)
        assert any(
            own == first.version and low <= int(first) <= int(last) <= high for own, low, high in spans
        )
    for family, first, last in (entry for minus in lists[1:] for entry in minus):
        assert not any(own == family and low <= last and first <= high for own, low, high in spans)


def test_a_cover_says_what_it_added_to_each_family(notes):
    listed = ["192.0.2.0/26", "192.0.2.192/26", "2001:db8::/48", "2001:db8:2::/48"]
    assert seamline.union(listed, max_entries=3)["last"][0].as_py() == "192.0.2.255"
    assert "added 128 IPv4 addresses and 0 IPv6 addresses" in notes.text and "--family" in notes.text
    notes.clear()
    assert len(seamline.union(listed, max_entries=2, family=4)) == 2
    assert notes.messages[-1] == "--max-entries 2 added 0 IPv4 addresses"
    assert len(seamline.intersect(listed[:1], listed[1:2], max_entries=1)) == 0


@pytest.mark.parametrize(
    ("template", "expected"),
    [
        ("deny {cidr};", "deny 192.0.2.0/31;\ndeny 192.0.2.2/32;\ndeny 2001:db8::/32;\n"),
        ("{cidr} {last}", "192.0.2.0/31 192.0.2.1\n192.0.2.2/32 192.0.2.2\n2001:db8::/32 2001:db8:ffff:"),
        ('{{"v{family}": "{first}"}} 100%d', '{"v4": "192.0.2.0"} 100%d\n{"v6": "2001:db8::"} 100%d\n'),
        ("{family}", "4\n6\n"),
    ],
)
def test_templates(written, template, expected):
    assert written(seamline.union, BOTH, template=template, name="out.json").startswith(expected)


def test_a_label_cannot_start_a_line(written):
    listed = pl.DataFrame({"network": ["10.0.0.0/8"], "name": ["a\r\nallow all;\x85{cidr}\u2028b"]})
    text = written(seamline.flatten, listed, template="{cidr} # {label}")
    assert text == "10.0.0.0/8 # a allow all; {cidr} b\n"


def test_sets_keep_their_order_in_one_family(written):
    listed = pl.DataFrame({"network": ["::2", "10.0.0.2", "::1", "10.0.0.1"], "user": ["b", "b", "a", "a"]})
    settings = {"set_column": "user", "template": "{set} {cidr}"}
    assert written(seamline.union, listed, **settings).split()[::2] == list("aabb")
    assert written(seamline.union, listed, family=6, **settings) == "a ::1/128\nb ::2/128\n"


def test_one_family_leaves_the_other_firewall_set_alone(written):
    for form in ("nft", "ipset"):
        assert "v6" not in written(seamline.union, BOTH, family=4, format=form)
    assert seamline.compare(BOTH, family=6)["family"].to_pylist() == ["ipv6"]


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"template": "{cdir}"}, "not {cdir}"),
        ({"template": "{}"}, "not {}"),
        ({"template": "{cidr:>20}"}, "not {cidr:>20}"),
        ({"template": "set { {cidr} }"}, "brace"),
        ({"template": "{cidr} }"}, "lone brace"),
        ({"template": "{label}"}, "flatten gives labels"),
        ({"template": "deny ;"}, "no placeholder"),
        ({"template": "{cidr}", "format": "csv"}, "not both"),
        ({"template": "{cidr}", "to": None}, "needs to="),
        ({"family": 5}, "4 or 6"),
        ({"max_entries": 0}, "1 or more"),
        ({"max_entries": 1, "set_column": "a"}, "sets"),
    ],
)
def test_refusals(tmp_path, settings, cause):
    with pytest.raises(UsageError, match=re.escape(cause)):
        seamline.union(BOTH, **{"to": tmp_path / "out", **settings})
    assert not list(tmp_path.iterdir())
