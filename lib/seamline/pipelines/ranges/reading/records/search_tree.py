"""The networks in a MaxMind search tree, whose nodes have two links, each to a node, a record, or nothing."""

from typing import NamedTuple

import numpy as np

from seamline.kernels.compiled import inline, kernel
from seamline.kernels.machine import byte
from seamline.kernels.text import Bytes, Ints, ints
from seamline.parse.addresses import MAPPED, host_mask

SEPARATOR_BYTES = 16  # between the tree and the records
_IPV4_DEPTH = 96
_TOO_DEEP, _BAD_LINK, _TOO_MANY = -1, -2, -3
_FAULTS = {
    _TOO_DEEP: "its search tree runs in a circle",
    _BAD_LINK: "its search tree points outside the records",
    _TOO_MANY: "its search tree reaches the same nodes again and again",
}
# A writer may let branches share nodes, so a walk takes more steps than the tree has nodes.
_STEPS_PER_NODE, _SPARE_STEPS = 16, 1 << 22


class DamagedTree(ValueError):
    pass


class SearchTree(NamedTuple):
    data: Bytes
    nodes: int  # also the link to nothing
    link_bits: int
    links_end: int  # the link to the first byte past the records


class Leaves(NamedTuple):
    """Networks in address order."""

    words: Ints  # (4, n): the high and the low word of the first address, then of the last
    records: Ints


def leaves_of(tree: SearchTree, family: int, tree_family: int) -> Leaves:
    """An IPv6 tree holds IPv4 in ::/96, and links to it from other places, which are left out."""
    root, alias = 0, -1
    if tree_family == 6:
        ipv4 = _descend(tree, 0)
        ipv4 = _descend(tree, MAPPED) if ipv4 == tree.nodes else ipv4
        root, alias = (ipv4, -1) if family == 4 else (0, ipv4 if ipv4 < tree.nodes else -1)
    elif family == 6:
        root = tree.nodes
    bits, stack = 32 if family == 4 else 128, ints((130, 4))
    count = _walk(tree, root, alias, bits, stack, Leaves(ints((4, 0)), ints(0)))
    if count < 0:
        raise DamagedTree(_FAULTS[count])
    leaves = Leaves(ints((4, count)), ints(count))
    _walk(tree, root, alias, bits, stack, leaves)
    return leaves


def distinct_records(leaves: Leaves) -> tuple[Ints, Ints]:
    """One leaf for each record, and for each leaf its record's place among those."""
    records, codes = np.unique(leaves.records, return_inverse=True)
    examples = ints(len(records))
    examples[codes] = np.arange(len(codes))
    return examples, codes


@inline
def _link(tree: SearchTree, node: int, side: int) -> int:
    """Links of 28 bits keep their top four in the node's middle byte."""
    data, size = tree.data, tree.link_bits // 8
    start = node * (tree.link_bits // 4)
    at, value = start + side * size, 0
    if tree.link_bits == 28:
        at, value = at + side, byte(data, start + 3) >> (4 - 4 * side) & 0xF
    for offset in range(size):
        value = value << 8 | byte(data, at + offset)
    return value


@kernel
def _descend(tree: SearchTree, low: int) -> int:
    """The link that stands for a /96 whose high word is 0."""
    link = 0
    for bit in range(127, 127 - _IPV4_DEPTH, -1):
        if link < tree.nodes:
            link = _link(tree, link, low >> bit & 1 if bit < 64 else 0)
    return link


@kernel
def _walk(tree: SearchTree, root: int, alias: int, bits: int, stack: Ints, leaves: Leaves) -> int:
    """Count the leaves, and write as many as there is room for. Or return a fault."""
    words, records = leaves
    stack[0, 0], stack[0, 1], stack[0, 2], stack[0, 3] = root, bits, 0, 0
    waiting, count, steps = 1, 0, tree.nodes * _STEPS_PER_NODE + _SPARE_STEPS
    while waiting:
        waiting -= 1
        link, hosts, high, low = stack[waiting, 0], stack[waiting, 1], stack[waiting, 2], stack[waiting, 3]
        is_ipv4 = bits == 128 and hosts == 32 and high == 0 and (low == 0 or low == MAPPED)
        if link == tree.nodes or link == alias or is_ipv4:
            continue
        if link > tree.nodes:
            if not tree.nodes + SEPARATOR_BYTES <= link < tree.links_end:
                return _BAD_LINK
            if count < len(records):
                high_mask, low_mask = host_mask(hosts)
                words[0, count], words[1, count], records[count] = high, low, link
                words[2, count], words[3, count] = high | high_mask, low | low_mask
            count += 1
            continue
        steps -= 1
        if hosts == 0 or steps < 0:
            return _TOO_DEEP if hosts == 0 else _TOO_MANY
        hosts -= 1
        for side in (1, 0):
            stack[waiting, 0], stack[waiting, 1] = _link(tree, link, side), hosts
            stack[waiting, 2] = high | side << (hosts - 64) if hosts >= 64 else high
            stack[waiting, 3] = low if hosts >= 64 else low | side << hosts
            waiting += 1
    return count
