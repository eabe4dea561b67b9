import csv
import io
import json
import random

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from seamline.kernels.order import stable_order
from seamline.kernels.text import lines_of, spans_of
from seamline.parse.cells import split_cells
from seamline.parse.json_values import json_values


def items(spans):
    return [spans.item(row) for row in range(spans.size)]


@given(st.text("a\r\n", max_size=150).map(str.encode))
def test_lines_agree_with_python(content):
    assert items(lines_of(content)) == content.splitlines()


@given(
    st.lists(
        st.sampled_from(["", "a", 'say "x"', '"', "a,b", '","', "long " * 9 + '"z']), min_size=2, max_size=6
    ),
    st.sampled_from([csv.QUOTE_ALL, csv.QUOTE_MINIMAL]),
)
def test_cells_agree_with_the_csv_module(cells, quoting):
    csv.writer(text := io.StringIO(), quoting=quoting).writerow(cells)
    found, counts = split_cells(lines_of(text.getvalue().encode()), ord(","), range(len(cells)))
    assert [cell.item(0).decode().replace('""', '"') for cell in found] == cells
    assert counts[0] == len(cells)


@given(st.text(), st.text(), st.integers(), st.booleans())
def test_json_values_agree_with_the_json_module(one, other, number, escape):
    document = {"x": [{"a": "decoy"}, 1], "a": one, "b": {"a": other, "n": number}, "c": None}
    line = json.dumps(document, ensure_ascii=escape).encode()
    values, whole = json_values(spans_of([line, line[:-1]]), [("a",), ("b", "a"), ("b", "n"), ("c",)])
    assert [value.item(0).decode() for value in values] == [one, other, str(number), ""]
    assert whole.tolist() == [True, False]


def test_runs_of_backslashes_are_read_wherever_they_lie():
    chance = random.Random(4)
    pairs = [["".join(chance.choices('\\\\"xxx', k=chance.randrange(90))) for _ in "ab"] for _ in range(3000)]
    lines = spans_of([json.dumps({"a": one, "b": other}).encode() for one, other in pairs])
    values, whole = json_values(lines, [("a",), ("b",)])
    assert whole.all()
    assert [[value.item(row).decode() for value in values] for row in range(lines.size)] == pairs


def test_junk_stays_in_bounds():
    chance = random.Random(3)
    lines = spans_of(
        [b"{" + bytes(chance.choices(b'{{}[]":, \\\\ua1d8', k=chance.randrange(90))) for _ in range(20_000)]
    )
    for spans in (*json_values(lines, [("a",)])[0], *split_cells(lines, ord(","), [0, 2])[0]):
        assert ((spans.starts <= spans.ends) & (spans.ends <= lines.ends)).all()


@given(st.lists(st.tuples(st.sampled_from([-(2**63), -1, 0, 2**63 - 1]), st.integers(0, 2**64 - 1))))
def test_stable_order_agrees_with_sorted(rows):
    keys = (np.array([row[index] for row in rows], kind) for index, kind in enumerate((np.int64, np.uint64)))
    assert stable_order(*keys).tolist() == sorted(range(len(rows)), key=rows.__getitem__)


@given(st.lists(st.tuples(st.integers(0, 2), st.sampled_from([-9, 0, 2**16 - 10, 2**16 - 9]))))
def test_stable_order_of_keys_that_span_about_sixteen_bits(rows):
    keys = np.array(rows, np.int64).reshape(-1, 2).T
    assert stable_order(*keys).tolist() == sorted(range(len(rows)), key=rows.__getitem__)
