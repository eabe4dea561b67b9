"""The leading names of many overlapping windows, in time that grows with their sum and not their product.

A stay says that a name has some hits in each of the windows numbered from `first` up to `end`. Hits may be
negative, so the stays of one window less those of another give what rose most.
"""

from typing import NamedTuple

import numpy as np

from seamline.kernels.compiled import inline, kernel
from seamline.kernels.order import stable_order
from seamline.kernels.text import Ints, ints

_ROOT = 1


class Changes(NamedTuple):
    """In order of window. Names are numbered in their own order."""

    windows: Ints
    names: Ints
    hits: Ints


class Stays(NamedTuple):
    names: Ints
    firsts: Ints
    ends: Ints
    hits: Ints


def window_leaders(stays: Stays, most: int) -> Changes:
    """For each window, the `most` highest sums above zero, in order of falling hits and then of name."""
    is_inside = stays.firsts < stays.ends
    names, firsts, ends, hits = (column[is_inside] for column in stays)
    if not len(names):
        return Changes(names, names, names)
    windows = np.concatenate([firsts, ends])
    order = stable_order(windows)
    changes = Changes(windows[order], np.tile(names, 2)[order], np.concatenate([hits, -hits])[order])
    room, leaves = most * int(changes.windows[-1] - changes.windows[0]), int(names.max()) + 1
    found = Changes(ints(room), ints(room), ints(room))
    # A tournament: node n holds the winner of nodes 2n and 2n + 1, and the names are the leaves.
    count = _slide(changes, most, np.zeros(leaves, np.int64), ints(2 * leaves), found)
    return Changes(*(column[:count].copy() for column in found))


@kernel
def _slide(changes: Changes, most: int, sums: Ints, winners: Ints, found: Changes) -> int:
    for name in range(len(sums)):
        winners[len(sums) + name] = name
    for node in range(len(sums) - 1, 0, -1):
        winners[node] = _play(sums, winners, node)
    count = 0
    for row in range(len(changes.windows) - 1):
        name = changes.names[row]
        _set_sum(sums, winners, name, sums[name] + changes.hits[row])
        if sums[winners[_ROOT]] > 0:
            for window in range(changes.windows[row], changes.windows[row + 1]):
                count = _list_leaders(sums, winners, window, most, found, count)
    return count


@inline
def _list_leaders(sums: Ints, winners: Ints, window: int, most: int, found: Changes, start: int) -> int:
    """Take the winner out again and again, and then put them all back."""
    end = start
    while end < start + most and sums[winners[_ROOT]] > 0:
        name = winners[_ROOT]
        found.windows[end], found.names[end], found.hits[end] = window, name, sums[name]
        _set_sum(sums, winners, name, 0)
        end += 1
    for row in range(start, end):
        _set_sum(sums, winners, found.names[row], found.hits[row])
    return end


@inline
def _set_sum(sums: Ints, winners: Ints, name: int, total: int) -> None:
    sums[name] = total
    node = (len(sums) + name) // 2
    while node >= _ROOT:
        winner = _play(sums, winners, node)
        if winner == winners[node] and winner != name:
            break
        winners[node] = winner
        node //= 2


@inline
def _play(sums: Ints, winners: Ints, node: int) -> int:
    one, other = winners[2 * node], winners[2 * node + 1]
    is_ahead = sums[one] > sums[other] or (sums[one] == sums[other] and one < other)
    return int(one if is_ahead else other)
