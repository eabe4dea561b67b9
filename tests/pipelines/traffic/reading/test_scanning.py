"""The kernels against regular expressions and dictionaries."""

import random
import re
from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from seamline.kernels.hashing import Sums, Vocabulary
from seamline.kernels.text import lines_of, spans_of
from seamline.options import TrafficOptions
from seamline.pipelines.traffic.reading.hits import Reading
from seamline.pipelines.traffic.reading.parser import Parser
from seamline.pipelines.traffic.reading.values import read_counts, read_requests
from seamline.sources.rejects import Tally
from tests.pipelines.traffic.reading.test_formats import COMMON, LOGS, REQUEST

PIECES = [
    b"GET",
    b"get",
    b"M-SEARCH",
    b"VERSION-CONTROL",
    b" ",
    b" ",
    b"/",
    b"/",
    b"?",
    b"#",
    b"http://",
    b"a" * 31,
    b"\xff",
    b"@",
    b"[",
    b"1",
]


def items(spans):
    return [spans.item(row) for row in range(spans.size)]


@settings(max_examples=300)
@given(st.lists(st.lists(st.sampled_from(PIECES), max_size=8).map(b"".join), min_size=1, max_size=20))
def test_requests_match_a_regular_expression(requests):
    found = read_requests(spans_of(requests), whole=True)
    for request, method, section in zip(requests, items(found.method), items(found.section), strict=True):
        parts = re.match(rb"(?:([A-Za-z_-]{1,24}) )? *([A-Za-z]+://[^/?# ]*)?(?:/*(/[^/?# ]*))?", request)
        assert (method, section) == (parts[1] or b"", parts[3] or (b"/" if parts[2] else b""))


@pytest.mark.parametrize(
    ("request_line", "method", "section"),
    [
        ("GET //API/x HTTP/1.1", "GET", "/API"),
        ("GET /?a=/b HTTP/1.1", "GET", "/"),
        ("GET http://shop.example HTTP/1.1", "GET", "/"),
        ("GET /old", "GET", "/old"),
        ("OPTIONS * HTTP/1.1", "OPTIONS", "-"),
        ("CONNECT shop.example:443 HTTP/1.1", "CONNECT", "-"),
        (r"\x16\x03\x01", "-", "-"),
        ("", "-", "-"),
        (r"GET /a/\" 500 1 HTTP/1.1", "GET", "/a"),
        ('GET /a/" HTTP/1.0', "GET", "/a"),
        ("GET /caf\udce9 HTTP/1.1", "GET", "/caf%E9"),
    ],
)
def test_sections(read, request_line, method, section):
    line = COMMON.replace(REQUEST, request_line).encode(errors="surrogateescape")
    assert read(line, "method section status") == [(method, section, 404)]


@given(st.lists(st.text("0123456789:/x", min_size=1, max_size=17), min_size=1))
def test_plain_counts(texts):
    expected = [int(text) if text.isdecimal() and len(text) <= 15 else -1 for text in texts]
    assert read_counts(spans_of([text.encode() for text in texts])).tolist() == expected


def test_spelled_counts():
    spellings = {
        "": 0,
        "-": 0,
        "-1": 0,
        "NULL": 0,
        "+12": 12,
        "12.0": 12,
        "1,234,567": 1234567,
        "1.234": 1234,
    }
    spellings |= {
        "1\u00a0234": 1234,
        "1'234.00": 1234,
        "1.5": -1,
        "-5": -1,
        "1,23": -1,
        "0.123": -1,
        "1e+05": 100_000,
        "1.2340E+03": 1234,
        "1.25e1": -1,
    }
    assert read_counts(spans_of([text.encode() for text in spellings])).tolist() == list(spellings.values())


def test_a_vocabulary_numbers_texts_as_a_dictionary_does():
    chance, vocabulary, codes = random.Random(1), Vocabulary(), {}
    for size in (0, 1, 7, 3000, 50, 9000):
        texts = [
            b"x" * chance.randrange(40) + bytes(chance.choices(b"\0ab", k=chance.randrange(6)))
            for _ in range(size)
        ]
        assert vocabulary.number(spans_of(texts)).tolist() == [
            codes.setdefault(text, len(codes)) for text in texts
        ]
    assert items(vocabulary.texts()) == list(codes)


def test_sums_match_a_counter():
    chance, sums, expected = np.random.default_rng(1), Sums(3), Counter()
    for size in (0, 1, 5000, 3, 20_000):
        keys = chance.integers(-15, 15, (3, size)) << np.array([[0], [20], [58]])
        sums.add(tuple(keys), np.full(size, 2))
        expected.update(map(tuple, keys.T.tolist()))
    assert sorted(sums.columns().T.tolist()) == sorted([*key, n, 2 * n] for key, n in expected.items())


def test_sums_of_more_keys_than_are_remembered_still_add_up():
    keys, sums = np.random.default_rng(2).integers(0, 150_000, 400_000), Sums(1)
    for some in np.array_split(keys, 7):
        sums.add((some,), some % 5)
    found, hits, sizes = sums.columns()
    assert len(set(found.tolist())) < sums.size < len(keys)
    assert np.bincount(found, hits).tolist() == np.bincount(keys).tolist()
    assert np.bincount(found, sizes).tolist() == np.bincount(keys, keys % 5).tolist()


@pytest.mark.parametrize("name", [name for name in LOGS if name != "repeated header"])
def test_damaged_lines_are_all_accounted_for(name):
    chance, log = random.Random(name), LOGS[name].encode()
    last = log.split(b"\n")[-1]
    damaged = [last[:cut] for cut in range(len(last))]
    for _ in range(200):
        at = chance.randrange(len(last))
        damaged.append(
            last[:at] + bytes(chance.choices(b'\\" ,[]{}:\0\xff', k=3)) + last[at + chance.randrange(4) :]
        )
    parser, tally = Parser(name, Reading(TrafficOptions())), Tally(0)
    parser.parse(lines_of(log), Tally(0))
    lines = lines_of(b"\n".join(damaged))
    hits = parser.parse(lines, tally)
    assert hits.size + tally.counts["excluded"] + tally.counts["rejected"] == lines.size
    assert all((spans.starts <= spans.ends).all() for spans in hits.texts.values())
