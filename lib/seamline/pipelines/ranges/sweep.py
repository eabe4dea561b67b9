"""The sweep: tests on the depth, which is the number of ranges that cover an address.

Depth depends only on where ranges begin and end, so firsts and lasts are sorted separately. Then the depth
is at least k exactly from the (i + k - 1)th first to the i-th last, for each i, and every test is a
comparison of two shifted arrays. Every function here takes and gives ends that are sorted in this way.
"""

from collections.abc import Sequence

import numpy as np

from seamline.kernels import points
from seamline.kernels.text import Array
from seamline.options import Operation
from seamline.pipelines.ranges.model import Ranges, concatenate

MINUS = 1  # the layer of what `subtract` takes away; the rest is layer 0


def sort_ends(pieces: Sequence[Ranges]) -> Ranges:
    ranges = concatenate(pieces)
    return Ranges(points.sort(ranges.firsts), points.sort(ranges.lasts))


def deepest(operation: Operation) -> int:
    """The depth past which more ranges of one layer make no difference."""
    if is_layered(operation):
        return 1
    return 2 if operation.name == "exclusive" else operation.at_least


def is_layered(operation: Operation) -> bool:
    """Whether it counts inputs, each as the union of its ranges."""
    return operation.count_by == "input" or operation.name in ("intersect", "subtract", "compare")


def layer_of(operation: Operation, input: int) -> int:
    if operation.name == "subtract":
        return MINUS if input >= operation.first_minus else 0
    return input if is_layered(operation) else 0


def keeps_touching_apart(operation: Operation) -> bool:
    return operation.name == "exclusive" and not is_layered(operation)


def sweep(operation: Operation, layers: dict[int, Ranges]) -> Ranges:
    if is_layered(operation):
        unions = {layer: at_least(ends, 1) for layer, ends in layers.items()}
        if operation.name == "subtract":
            # What is taken away counts twice, which leaves depth 1 only where it is absent.
            return exactly_one(sort_ends([ends for layer, ends in unions.items() for _ in range(layer + 1)]))
        ends = sort_ends(list(unions.values()))
    else:
        (ends,) = layers.values()
    if operation.name != "exclusive":
        return at_least(ends, operation.at_least)
    return exactly_one(ends) if keeps_touching_apart(operation) else at_least(exactly_one(ends), 1)


def at_least(ends: Ranges, depth: int) -> Ranges:
    """The maximal ranges with this depth or more."""
    firsts, lasts = ends.firsts[depth - 1 :], ends.lasts[: max(len(ends) - depth + 1, 0)]
    if depth > 1:
        deep = np.flatnonzero(firsts <= lasts)
        firsts, lasts = firsts[deep], lasts[deep]
    gaps = (firsts[1:] > lasts[:-1]) & (firsts[1:] != points.step(lasts[:-1], 1))
    return Ranges(_keep(firsts, 1, gaps, 0), _keep(lasts, 0, gaps, 1))


def join_by_family(pieces: Sequence[Ranges]) -> list[Ranges]:
    """Disjoint pieces in address order as maximal ranges: one `Ranges` for each family that has any."""
    families = ([own for own in pieces if own.family == family and len(own)] for family in points.FAMILIES)
    return [at_least(concatenate(own), 1) for own in families if own]


def exactly_one(ends: Ranges) -> Ranges:
    """The pieces with depth 1: at most one for each i, after the last before it and before the next first."""
    firsts, lasts = ends.firsts.copy(), ends.lasts.copy()
    overlap = ends.firsts[1:] <= ends.lasts[:-1]
    firsts[1:] = np.where(overlap, points.step(ends.lasts[:-1], 1), firsts[1:])
    lasts[:-1] = np.where(overlap, points.step(ends.firsts[1:], -1), lasts[:-1])
    kept = firsts <= lasts
    kept[1:] &= ends.lasts[1:] != ends.lasts[:-1]  # also where the step wrapped round the end of the line
    kept[:-1] &= ends.firsts[1:] != ends.firsts[:-1]
    return Ranges(firsts, lasts).take(np.flatnonzero(kept))


def thin(ends: Ranges, depth: int) -> Ranges:
    """Fewer ranges with the same depth wherever it is at most `depth`, which makes copies free."""
    if len(ends) <= depth:
        return ends
    needed = ends.firsts[depth:] > ends.lasts[:-depth]
    return Ranges(_keep(ends.firsts, depth, needed, 0), _keep(ends.lasts, 0, needed, depth))


def _keep(values: Array, leading: int, chosen: Array, trailing: int) -> Array:
    mask = np.concatenate([np.ones(leading, np.bool_), chosen, np.ones(trailing, np.bool_)])
    return values[np.flatnonzero(mask[: len(values)])]
