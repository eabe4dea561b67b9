"""One declaration is all that a field takes."""

import json
import subprocess
import sys

import pytest

import seamline
from seamline.fields import FIELDS
from seamline.kernels.text import spans_of
from seamline.pipelines.traffic.cube import cube_schema
from seamline.pipelines.traffic.reading.columns import passes
from tests.pipelines.traffic.oracle import START, time

GOOD_AND_BAD = {
    "client": (
        ["192.0.2.1", "[::1]:80", "fe80::1%eth0", "a.example", "unix:", "-", "", "::1, 10.0.0.1"],
        ["a b"],
    ),
    "host": (["bücher.example:80", "*.example", "[::1]", "-"], ["2024-03-21T10:00:09.5Z", "/a"]),
    "method": (["GET", "VERSION-CONTROL", "-"], ["/a", "200"]),
    "status": (["200", "-"], ["1000", "OK"]),
    "bytes": (["1,234", "-"], ["1.5", "9" * 16]),
}


@pytest.mark.parametrize("name", GOOD_AND_BAD)
def test_a_field_tells_its_values_from_those_of_others(name):
    good, bad = GOOD_AND_BAD[name]
    found = passes(FIELDS[name], spans_of([text.encode() for text in good + bad]))
    assert found.tolist() == [True] * len(good) + [False] * len(bad)


def test_a_cube_has_the_columns_that_stored_states_have():
    assert " ".join(cube_schema()) == "second section method status client network host hits bytes"


def test_the_declaration_is_light():
    code = "import sys, seamline.fields; assert not {'numpy', 'polars'} & set(sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


@pytest.mark.parametrize("key", ["time\ud800", "\udc00time", "time\U0001f552"])
def test_an_escaped_json_key_is_read(write, read, key):
    line = json.dumps({key: "2024-03-01T10:00:00Z", "path": "/a", "status\udfff": 404}) + "\n"
    assert read(line, "section status") == [("/a", 404)]
    assert seamline.merge(write(line))["time"].to_pylist() == [time(START)]
