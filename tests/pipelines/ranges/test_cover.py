import functools
import ipaddress
import math
import random
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from seamline.errors import SeamlineError
from seamline.pipelines.ranges.cover import choice
from seamline.pipelines.ranges.cover.choice import cover
from seamline.pipelines.ranges.model import Ranges

BASES = {4: 0xFFFFFFF0, 6: (0x20010DB8 << 96) + (1 << 64) - 16}


def ranges_of(family, numbers):
    def points():
        ordered = sorted(numbers)
        return (
            np.array(ordered, np.uint32)
            if family == 4
            else np.array([n.to_bytes(16) for n in ordered], "S16")
        )

    return [Ranges(points(), points())] if numbers else []


def blocks_of(covering):
    def numbers(points):
        return [int(n) if points.dtype == np.uint32 else int.from_bytes(n.ljust(16, b"\0")) for n in points]

    pairs = [pair for own in covering for pair in zip(numbers(own.firsts), numbers(own.lasts), strict=True)]
    for first, last in pairs:
        assert len(list(ipaddress.summarize_address_range(*map(ipaddress.IPv6Address, (first, last))))) == 1
    return [range(first, last + 1) for first, last in pairs]


@given(
    st.sampled_from([4, 6]),
    st.sets(st.integers(0, 15), min_size=1),
    st.sets(st.integers(0, 15), max_size=2),
    st.integers(1, 3),
)
def test_no_choice_of_blocks_adds_fewer(family, wanted, minus, most):
    wanted, minus = ({BASES[family] + n for n in some} for some in (wanted, minus - wanted))
    space = range(BASES[family], BASES[family] + 16)
    allowed = [set(space[at : at + size]) for size in (1, 2, 4, 8, 16) for at in range(0, 16, size)]
    unions = (set().union(*some) for n in range(most) for some in combinations(allowed, n + 1))
    sizes = [len(union) for union in unions if union >= wanted and not union & minus]
    arguments = ranges_of(family, wanted), ranges_of(family, minus), most
    if not sizes:
        with pytest.raises(SeamlineError, match="cannot be met"):
            cover(*arguments)
        return
    blocks = blocks_of(cover(*arguments))
    covered = set().union(*blocks)
    assert len(blocks) <= most and covered >= wanted and not covered & minus
    assert sum(map(len, blocks)) == min(sizes)


def test_no_block_spans_the_families():
    both = ranges_of(4, [1, 3]) + ranges_of(6, [1 << 64, 3 << 64])
    assert blocks_of(cover(both, [], 2)) == [range(4), range(4 << 64)]
    with pytest.raises(SeamlineError, match="it takes 2"):
        cover(both, [], 1)


def least_cover(numbers, most):
    """The fewest addresses in a cover, by the plain recursion over every prefix."""

    @functools.cache
    def sizes(inside, bits):
        if not inside or not bits:
            return [math.inf] + [1] * most if inside else [0] * (most + 1)
        low, high = (
            sizes(tuple(n for n in inside if (n >> bits - 1) & 1 == bit), bits - 1) for bit in (0, 1)
        )
        split = [min(low[own] + high[count - own] for own in range(count + 1)) for count in range(most + 1)]
        return [math.inf, *(min(size, 1 << bits) for size in split[1:])]

    return sizes(tuple(sorted(numbers)), 16)[most]


@pytest.mark.parametrize("seed", range(3))
def test_merging_the_cheapest_first_stays_near_the_best(monkeypatch, seed):
    dice = random.Random(seed)
    numbers = {at + int(dice.expovariate(0.02)) for at in dice.choices(range(0, 60_000, 997), k=400)}
    best = least_cover(numbers, 40)
    assert sum(map(len, blocks_of(cover(ranges_of(4, numbers), [], 40)))) == best
    monkeypatch.setattr(choice, "_MOST_EXACT_SAVINGS", 20)
    blocks = blocks_of(cover(ranges_of(4, numbers), [], 40))
    assert len(blocks) <= 40 and set().union(*blocks) >= numbers
    assert sum(map(len, blocks)) <= 1.02 * best
