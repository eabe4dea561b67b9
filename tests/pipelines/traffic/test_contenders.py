import random
from collections import Counter

import numpy as np
import pytest

from seamline.pipelines.traffic.rendering.contenders import contenders


@pytest.mark.parametrize("seed", range(20))
def test_the_rows_of_the_busiest_names_and_their_ties_are_chosen(seed):
    chance, count = random.Random(seed), seed % 3 + 1
    size = chance.choice([0, 1, 30, 200])
    rows = [(chance.randrange(-2, 3), chance.randrange(9), chance.randrange(4)) for _ in range(size)]
    rows = sorted(rows) if seed % 2 else rows
    sums = Counter()
    for interval, name, hits in rows:
        sums[interval, name] += hits

    def is_leading(interval, name):
        ahead = sum(own == interval and hits > sums[interval, name] for (own, _), hits in sums.items())
        return sums[interval, name] > 0 and ahead < count

    chosen = contenders(*np.array(rows, np.int64).reshape(-1, 3).T, count)
    assert chosen.tolist() == [is_leading(interval, name) for interval, name, _ in rows]
