"""Which forks of the prefix tree to take whole. A fork saves all but one of the entries below it.

A dynamic programme finds the best way to save a given number, in time that grows with that number times the
blocks. Where that is too long, the merges that add least for each entry that they save are made first.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from seamline.errors import SeamlineError
from seamline.kernels import points
from seamline.kernels.compiled import inline, kernel
from seamline.kernels.text import Array, Ints
from seamline.pipelines.ranges.cover.tree import CidrBlocks, Tree, grow, prune
from seamline.pipelines.ranges.model import Ranges
from seamline.pipelines.ranges.rendering.cidr import cidr_blocks

_MOST_EXACT_SAVINGS, _EXACT_STEPS = 20_000, 10**9


def cover(result: Sequence[Ranges], barred: Sequence[Ranges], most: int) -> list[Ranges]:
    """At most `most` ranges, each one CIDR block, that hold the result and nothing of `barred`.

    The lists have at most one sorted, disjoint `Ranges` for each family, IPv4 first.
    """
    if not result:
        return []
    blocks = CidrBlocks(*map(np.concatenate, zip(*map(_prefixes, result), strict=True)))
    if len(blocks.hosts) > most:
        tree = grow(blocks, barred)
        if (fewest := len(prune(tree, np.isfinite(tree.added)).hosts)) > most:
            raise SeamlineError(
                f"--max-entries {most} cannot be met: it takes {fewest} to keep the families apart and leave "
                "out all of --minus"
            )
        exact_savings = min(_MOST_EXACT_SAVINGS, _EXACT_STEPS // most + 1)
        if tree.size > most + exact_savings:
            tree = grow(prune(tree, _cheapest_first(tree, most + exact_savings)), barred)
        blocks = prune(tree, _best(tree, tree.size - most))
    return [blocks.ranges(ranges.family) for ranges in result]


def _prefixes(ranges: Ranges) -> CidrBlocks:
    addresses, lengths, _ = cidr_blocks(ranges)
    family = np.full(len(lengths), ranges.family)
    return CidrBlocks(family, *points.high_and_low(addresses), points.BITS[ranges.family] - lengths)


class _Prices(NamedTuple):
    """What each node would still add and save, given the merges below it, and a heap of nodes by price."""

    adds: Array
    saves: Ints
    heap: Ints
    keys: Array


def _cheapest_first(tree: Tree, target: int) -> Array:
    """Merge until `target` entries are left."""
    saves, forks = tree.leaves - 1, np.flatnonzero(np.isfinite(tree.added) & (tree.leaves > 1))
    keys = tree.added[forks] / saves[forks]
    order = np.argsort(keys, kind="stable")
    is_whole = np.zeros(len(saves), np.bool_)
    _merge(
        tree.parent,
        _Prices(tree.added.copy(), saves, forks[order], keys[order]),
        tree.size - target,
        is_whole,
    )
    return is_whole


@inline
def _sink(prices: _Prices, size: int, node: int, key: float) -> None:
    """Put a node in the place of the heap's top."""
    heap, keys, at = prices.heap, prices.keys, 0
    while 2 * at + 1 < size:
        child = 2 * at + 1
        child += child + 1 < size and keys[child + 1] < keys[child]
        if keys[child] >= key:
            break
        heap[at], keys[at], at = heap[child], keys[child], child
    heap[at], keys[at] = node, key


@kernel
def _merge(parents: Ints, prices: _Prices, wanted: int, is_whole: Array) -> None:
    """A merge only raises the prices above it, so a price is brought up to date when it reaches the top."""
    adds, saves, heap, keys = prices
    size = len(heap)
    while wanted and size:
        node = heap[0]
        if adds[node] / saves[node] > keys[0]:
            _sink(prices, size, node, adds[node] / saves[node])
            continue
        size -= 1
        _sink(prices, size, heap[size], keys[size])
        above = parents[node]
        while above >= 0 and not is_whole[above]:
            above = parents[above]
        if above < 0 and saves[node] <= wanted:
            is_whole[node], wanted, above = True, wanted - saves[node], parents[node]
            while above >= 0:
                adds[above] -= adds[node]
                saves[above] -= saves[node]
                above = parents[above]


def _best(tree: Tree, savings: int) -> Array:
    """Each node has a row: the fewest addresses to add below it, to save at least 0, 1, 2... entries."""
    rows = np.append(0, np.cumsum(np.minimum(tree.leaves, savings + 1)))
    table, wanted = np.full(rows[-1], np.inf), np.zeros(len(tree.leaves), np.int64)
    table[rows[:-1]], wanted[-1] = 0, savings
    is_whole = np.zeros(len(wanted), np.bool_)
    _fill(tree, rows, table)
    _trace(tree, rows, table, wanted, is_whole)
    return is_whole


@inline
def _row(rows: Ints, node: int) -> slice:
    return slice(rows[node], rows[node + 1])


@kernel
def _fill(tree: Tree, rows: Ints, table: Array) -> None:
    for node in range(tree.leaves[-1], len(tree.leaves)):
        own = table[_row(rows, node)]
        left, right = table[_row(rows, tree.left[node])], table[_row(rows, tree.right[node])]
        for saved in range(len(left)):
            cost, rest = left[saved], own[saved:]
            for more in range(min(len(right), len(rest))):
                rest[more] = min(rest[more], cost + right[more])
        for saved in range(len(own)):
            own[saved] = min(own[saved], tree.added[node])


@kernel
def _trace(tree: Tree, rows: Ints, table: Array, wanted: Ints, is_whole: Array) -> None:
    """Hand each node's savings down to its children, or take it whole if no way of doing so is as good."""
    for node in range(len(tree.leaves) - 1, tree.leaves[-1] - 1, -1):
        savings = wanted[node]
        left, right = table[_row(rows, tree.left[node])], table[_row(rows, tree.right[node])]
        for saved in range(max(savings - len(right) + 1, 0), min(savings + 1, len(left))):
            if left[saved] + right[savings - saved] == table[rows[node] + savings]:
                wanted[tree.left[node]], wanted[tree.right[node]] = saved, savings - saved
                break
        else:
            is_whole[node] = True
