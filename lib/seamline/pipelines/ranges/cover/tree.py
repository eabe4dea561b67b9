"""The prefix tree over disjoint CIDR blocks, with only the nodes where it forks."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from seamline.kernels import points
from seamline.kernels.compiled import kernel
from seamline.kernels.machine import leading_zeros
from seamline.kernels.text import Array, Ints, ints
from seamline.parse.addresses import host_mask
from seamline.pipelines.ranges.model import Ranges

_ABOVE_FAMILIES = 129  # the host bits of the fork between IPv4 and IPv6, which is no block


class CidrBlocks(NamedTuple):
    """Blocks in address order, IPv4 first. The bits of `high` and `low` below `hosts` do not count."""

    family: Ints
    high: Ints
    low: Ints
    hosts: Ints

    def take(self, rows: Array) -> "CidrBlocks":
        return CidrBlocks(*(column[rows] for column in self))

    def ranges(self, family: int) -> Ranges:
        own = self.take(self.family == family)
        ends = ints((4, len(own.hosts)))
        _ends(own, ends)
        return Ranges(
            points.from_high_and_low(family, *ends[:2]), points.from_high_and_low(family, *ends[2:])
        )


class Tree(NamedTuple):
    """The leaves come first. Then come the forks, each after its children, and so the root is last."""

    blocks: CidrBlocks
    left: Ints
    right: Ints
    parent: Ints  # -1 for the root
    first_leaf: Ints
    leaves: Ints  # how many lie under each node
    added: Array  # the addresses of a node's block that its leaves lack; infinite if it is barred

    @property
    def size(self) -> int:
        return int(self.leaves[-1])


def grow(leaves: CidrBlocks, barred: Sequence[Ranges]) -> Tree:
    """`barred` has at most one sorted, disjoint `Ranges` for each family."""
    count = len(leaves.hosts)
    hosts = ints(count - 1)
    _fork_hosts(leaves, hosts)
    gaps = np.argsort(hosts, kind="stable")  # each fork lies between two neighbouring leaves
    forks = leaves.take(gaps)._replace(hosts=hosts[gaps])
    blocks = CidrBlocks(*(np.concatenate(pair) for pair in zip(leaves, forks, strict=True)))
    added = np.concatenate([np.zeros(count), np.where(_is_barred(forks, barred), np.inf, 0)])
    left, right, parent, first_leaf, below = np.full((5, len(added)), -1)
    tree = Tree(blocks, left, right, parent, first_leaf, below, added)
    _link(tree, gaps, np.arange(count), np.arange(count))
    return tree


def prune(tree: Tree, is_whole: Array) -> CidrBlocks:
    """The blocks that remain when the marked nodes stand for all below them."""
    is_whole = is_whole | (tree.leaves == 1)
    nodes = np.flatnonzero(is_whole)[::-1]
    nodes = nodes[np.argsort(tree.first_leaf[nodes], kind="stable")]  # outer nodes before inner ones
    reach = np.maximum.accumulate(tree.first_leaf[nodes] + tree.leaves[nodes])
    return tree.blocks.take(nodes[tree.first_leaf[nodes] >= np.append(0, reach[:-1])])


def _is_barred(forks: CidrBlocks, barred: Sequence[Ranges]) -> Array:
    is_barred: Array = forks.hosts == _ABOVE_FAMILIES
    for ranges in barred:
        own = (forks.family == ranges.family) & (forks.hosts != _ABOVE_FAMILIES)
        blocks = forks.take(own).ranges(ranges.family)
        begun = np.searchsorted(ranges.firsts, blocks.lasts, "right")
        is_barred[own] = begun > np.searchsorted(ranges.lasts, blocks.firsts)
    return is_barred


@kernel
def _ends(blocks: CidrBlocks, ends: Ints) -> None:
    for row in range(len(blocks.hosts)):
        mask_high, mask_low = host_mask(blocks.hosts[row])
        ends[0, row], ends[1, row] = blocks.high[row] & ~mask_high, blocks.low[row] & ~mask_low
        ends[2, row], ends[3, row] = blocks.high[row] | mask_high, blocks.low[row] | mask_low


@kernel
def _fork_hosts(leaves: CidrBlocks, hosts: Ints) -> None:
    for gap in range(len(hosts)):
        high, low = leaves.high[gap] ^ leaves.high[gap + 1], leaves.low[gap] ^ leaves.low[gap + 1]
        differing = 128 - leading_zeros(high) if high else 64 - leading_zeros(low)
        hosts[gap] = differing if leaves.family[gap] == leaves.family[gap + 1] else _ABOVE_FAMILIES


@kernel
def _link(tree: Tree, gaps: Ints, starting_at: Ints, ending_at: Ints) -> None:
    """`starting_at` and `ending_at` give the highest node so far whose first or last leaf is each leaf."""
    count, hosts = len(starting_at), tree.blocks.hosts
    for leaf in range(count):
        tree.first_leaf[leaf], tree.leaves[leaf] = leaf, 1
    for node in range(count, len(hosts)):
        left, right = ending_at[gaps[node - count]], starting_at[gaps[node - count] + 1]
        first, leaves = tree.first_leaf[left], tree.leaves[left] + tree.leaves[right]
        tree.left[node], tree.right[node], tree.first_leaf[node], tree.leaves[node] = (
            left,
            right,
            first,
            leaves,
        )
        tree.parent[left] = tree.parent[right] = starting_at[first] = ending_at[first + leaves - 1] = node
        half = 2.0 ** (hosts[node] - 1)
        around = (half - 2.0 ** hosts[left]) + (half - 2.0 ** hosts[right])
        tree.added[node] += around + tree.added[left] + tree.added[right]
