import random
from collections import Counter

import numpy as np
import polars as pl
import pytest

from seamline.pipelines.traffic.cube import PackedCube
from seamline.pipelines.traffic.rendering.contenders import contenders, shared_intervals, thinned

NAMES = ["", "-", "a", "a", *"bcdef"]  # two spellings of a client leave one name twice


def cube_of(rows, chance):
    names = chance.sample(range(len(NAMES)), len(NAMES))
    seconds, codes, hits = (
        np.array([(at, names.index(name), n) for at, name, n in rows], np.int8).reshape(-1, 3).T
    )
    return PackedCube({"second": seconds, "client": codes, "hits": hits}, {"client": pl.Series(NAMES)[names]})


@pytest.mark.parametrize("seed", range(20))
def test_the_rows_of_the_busiest_names_and_their_ties_are_chosen(seed):
    chance, count = random.Random(seed), seed % 3 + 1
    size = chance.choice([0, 1, 30, 200])
    rows = [(chance.randrange(-20, 30), chance.randrange(9), chance.randrange(4)) for _ in range(size)]
    rows = sorted(rows) if seed % 2 else rows
    cubes = [cube_of(rows[:20], chance), cube_of(rows[20:], chance)]
    rows = [(second, NAMES[name], hits) for second, name, hits in rows]
    sums = Counter()
    for second, name, hits in rows:
        sums[second // 10, name] += hits * (name not in ("", "-"))

    def is_leading(interval, name):
        ahead = sum(own == interval and hits > sums[interval, name] for (own, _), hits in sums.items())
        return sums[interval, name] > 0 and ahead < count

    chosen = contenders(cubes, "client", 10, count)
    assert chosen.rows() == [row for row in rows if is_leading(row[0] // 10, row[1])]


def test_cubes_that_were_thinned_have_the_same_contenders():
    dropped = 0
    for seed in range(60):
        chance, count, cubes = random.Random(seed), seed % 3 + 1, []
        for _ in range(chance.randrange(1, 6)):
            first, length = chance.randrange(-100, 80), chance.choice([1, 15, 40])
            rows = [(first + chance.randrange(length), chance.randrange(9), 1) for _ in range(60)]
            cubes.append(cube_of(rows, chance))
        shared = shared_intervals([cube.span for cube in cubes], 10)
        fewer = [thinned(cube, "client", 10, count, shared) for cube in cubes]
        assert contenders(fewer, "client", 10, count).equals(contenders(cubes, "client", 10, count))
        dropped += sum(60 - len(cube.seconds) for cube in fewer)
    assert dropped > 1000
