import itertools
import json

import pytest

from seamline.kernels.text import spans_of
from seamline.parse.envelopes.kinds import CARRIERS, CRI, DOCKER_JSON, Cell
from seamline.parse.envelopes.peeling import layers, peel, wrapping_of
from tests.parse.wrappers import CARRIED, ISO, STAMP, WRAPPERS, csv_row

LINE = r'192.0.2.1 - - [21/Mar/2024:11:00:07 +0100] "GET /é HTTP/1.1" 404 5 "" "say \"hi\""'


def spans(*lines):
    return spans_of([line.encode() for line in lines])


def texts(column):
    return [column.item(row).decode() for row in range(column.size)]


def peeled(*lines):
    return peel(spans(*lines), wrapping_of(spans(*lines)))


@pytest.mark.parametrize("name", WRAPPERS)
def test_an_envelope_is_found_and_peeled(name):
    found = peeled(WRAPPERS[name](LINE), WRAPPERS[name](LINE), LINE)
    assert texts(found.payload) == [LINE] * 3
    assert found.is_wrapped.tolist() == [True, True, False]


def test_envelopes_nest_and_each_line_may_have_its_own():
    pairs = list(itertools.product(CARRIED, repeat=2))
    lines = spans(*(CARRIED[outer](CARRIED[inner](LINE)) for outer, inner in pairs))
    innermost = {}
    for layer in layers(lines):
        innermost |= dict(zip(layer.rows.tolist(), texts(layer.peeled.payload), strict=True))
    assert [pairs[row] for row, payload in innermost.items() if payload != LINE] == []


@pytest.mark.parametrize(
    ("name", "stamp", "stream"),
    [
        ("cri", STAMP, "stdout"),
        ("docker", STAMP, "stdout"),
        ("syslog", "Mar  1 10:00:07", ""),
        ("syslog 5424", ISO, ""),
        ("journald", "1711015209500000", ""),
        ("compose", "", ""),
    ],
)
def test_what_an_envelope_says(name, stamp, stream):
    found = peeled(WRAPPERS["kubectl"](WRAPPERS[name](LINE)))
    assert (*texts(found.stamp), *texts(found.stream)) == (stamp, stream)


def test_partial_and_empty_lines():
    found = peel(spans(f"{STAMP} stderr P a ", f"{STAMP} stderr F \tb", f"{STAMP} stdout F"), [CRI])
    assert (texts(found.payload), found.is_partial.tolist()) == (["a ", "\tb", ""], [True, False, False])
    lines = [json.dumps({"log": text, "stream": "stderr"}) for text in ("a", "b\r\n", "\n")]
    found = peel(spans(*lines, other := r'{"stream": "a\tb"}'), [DOCKER_JSON])
    assert texts(found.payload) == ["a", "b", "", other]
    assert found.is_partial.tolist() == [True, False, False, False]


def test_a_cell_loses_its_quotes():
    found = peel(spans(csv_row("a", LINE, "b"), "a,plain", "short"), [Cell("cell", ord(","), 1)])
    assert texts(found.payload) == [LINE, "plain", "short"]


@pytest.mark.parametrize(
    "start", ["2001:db8::1", "12:2001:db8::1", "blog.example:80 192.0.2.1", "a.example", "host:192.0.2.1\t"]
)
def test_the_start_of_an_access_line_is_no_envelope(start):
    assert wrapping_of(spans(LINE.replace("192.0.2.1", start))) == ()


@pytest.mark.parametrize("line", [f"{ISO} INFO main: up", f"{ISO} up", "INFO | up", '{"msg": "up"}', ""])
def test_a_programs_own_line_has_no_carrier(line):
    assert wrapping_of(spans(line), CARRIERS) == ()
