"""Which rows of a cube can be among an interval's busiest names. Of clients, very few can."""

import numpy as np

from seamline.kernels.compiled import inline, kernel
from seamline.kernels.order import stable_order
from seamline.kernels.text import Array, Ints, ints


def contenders(intervals: Ints, names: Ints, hits: Ints, count: int) -> Array:
    """The rows of each interval's `count` names with the most hits, and of those that tie with them.

    Names are numbered from 0. One with no hits is no contender.
    """
    chosen, sums = np.zeros(len(hits), np.bool_), np.zeros(int(names.max(initial=0)) + 1, np.int64)
    is_in_order = (intervals[1:] >= intervals[:-1]).all()
    order = np.arange(len(hits)) if is_in_order else stable_order(intervals)
    intervals, names, hits = (np.require(one, np.int64, ["C", "W"]) for one in (intervals, names, hits))
    _choose(order, intervals, names, hits, sums, ints(count), chosen)
    return chosen


@kernel
def _choose(
    order: Ints, intervals: Ints, names: Ints, hits: Ints, sums: Ints, most: Ints, chosen: Array
) -> None:
    start = end = 0
    while start < len(order):
        while end < len(order) and intervals[order[end]] == intervals[order[start]]:
            sums[names[order[end]]] -= hits[order[end]]  # a sum is below zero until it has been ranked
            end += 1
        for place in range(len(most)):
            most[place] = 1
        for at in range(start, end):
            name = names[order[at]]
            _rank(most, -sums[name])
            sums[name] = abs(sums[name])
        for at in range(start, end):
            chosen[order[at]] = sums[names[order[at]]] >= most[-1]
        for at in range(start, end):
            sums[names[order[at]]] = 0
        start = end


@inline
def _rank(most: Ints, total: int) -> None:
    """`most` has the highest sums so far, falling."""
    for place in range(len(most)):
        most[place], total = max(most[place], total), min(most[place], total)
