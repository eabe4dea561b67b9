import random

import polars as pl
import pytest

import seamline
from seamline.options import ListOptions, Operation
from seamline.pipelines.ranges import algebra
from seamline.pipelines.ranges.reading.finding import find_inputs
from seamline.pipelines.ranges.reading.inputs import RangeLists
from seamline.pipelines.ranges.sets import partition_sets
from tests.pipelines.ranges import oracle
from tests.pipelines.ranges.test_algebra import local, random_lists, rows


def saved_sets(engine, path, entries):
    path.write_text("range,id\n" + "".join(f"{oracle.line(entry)},{name}\n" for entry, name in entries))
    return RangeLists(engine, find_inputs([str(path)]), ListOptions(set_column="id"))


@pytest.mark.parametrize("names", [["big"] * 19 + ["small"], ["even", "odd"]], ids=["one giant", "in turns"])
def test_no_task_holds_a_big_set(tmp_path, names):
    chance = random.Random(1)
    entries = [((4, *[chance.getrandbits(20)] * 2), names[row % len(names)]) for row in range(40_000)]
    with local(2000 / 2**17) as engine:
        shares, _ = partition_sets(Operation("exclusive"), saved_sets(engine, tmp_path / "sets.csv", entries))
        sizes = shares.transform(
            lambda _, own: [sum(len(getattr(one, "ends", one)) for one in own)]
        ).collect()
    assert sum(sizes) > 35_000 and max(sizes) < 8000


def test_big_sets_among_small_ones(engine, tmp_path):
    big, other = ([entry for own in random_lists(seed) for entry in own] for seed in (1, 2))
    sets = {"2": big[:2], "10": big, "a": other[:1], "a b": other, "b": big[:1]}
    engine.grain = 4e-5
    lists = saved_sets(
        engine, tmp_path / "sets.csv", [(entry, name) for name in sets for entry in sets[name]]
    )
    expected = [
        (*ends, name)
        for name, own in sets.items()
        for ends in oracle.depth_operation(Operation("union"), [own])
    ]
    assert rows(algebra.apply(Operation("union"), lists), "set") == expected


def test_one_family_of_a_big_set():
    listed = pl.DataFrame({"ip": [oracle.text(4, number) for number in range(40_000)] + ["::1", "10.0.0.1"]})
    listed = listed.with_columns(id=pl.Series(["big"] * 40_001 + ["small"]))
    found = seamline.union(listed, set_column="id", family=4)
    assert found.rows() == [("0.0.0.0", "0.0.156.63", "big"), ("10.0.0.1", "10.0.0.1", "small")]
