"""Joining the pieces that a cut divided. Only the two edges of each partition come to the driver."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from seamline.engines.base import Parts
from seamline.kernels import points
from seamline.kernels.text import Array
from seamline.pipelines.ranges.model import Ranges, concatenate

# Text and CIDR blocks are many times the size of packed ranges, so they are made a slice at a time.
_SLICE_RANGES = {4: 1 << 17, 6: 1 << 14}


@dataclass(frozen=True)
class Swept:
    """One partition's result. It is `apart` if a range begins at its cut, so that no seam is there."""

    part: int
    ranges: Ranges
    apart: bool = False

    @property
    def nbytes(self) -> int:
        return self.ranges.nbytes


class _Repair(NamedTuple):
    drop_first: bool = False
    new_last: Array | None = None


def join_seams(swept: Parts[Swept]) -> Parts[Ranges]:
    kept, edges = swept.keep(_edges)
    repairs: dict[int, _Repair] = {}
    owner, before = 0, None  # the partition where the latest piece begins, and the edges that hold its end
    for edge in filter(lambda edge: len(edge.ranges), edges):
        joins = before is not None and not edge.apart and _touch(before, edge.ranges)
        if joins:
            repairs[owner] = repairs.get(owner, _Repair())._replace(new_last=edge.ranges.lasts[:1])
            repairs[edge.part] = _Repair(drop_first=True)
        if not joins or len(edge.ranges) > 1:
            owner = edge.part
        before = edge.ranges
    return kept.flat_map(partial(_repair, repairs))


def in_slices(ranges: Ranges) -> Iterator[Ranges]:
    size = _SLICE_RANGES[ranges.family]
    return (ranges.take(slice(start, start + size)) for start in range(0, len(ranges), size))


def _edges(swept: Swept) -> Swept:
    size = len(swept.ranges)
    return replace(swept, ranges=swept.ranges.take(np.array([0, size - 1][:size], np.int64)))


def _touch(before: Ranges, after: Ranges) -> bool:
    if before.family != after.family or points.step(before.lasts[-1:], 1)[0] != after.firsts[0]:
        return False
    attributes = concatenate([before.take(slice(-1, None)), after.take(slice(1))]).attributes
    return attributes is None or bool(attributes.same_as_next()[0])


def _repair(repairs: dict[int, _Repair], swept: Swept) -> Iterator[Ranges]:
    ranges, repair = swept.ranges, repairs.get(swept.part, _Repair())
    if repair.new_last is not None:
        ranges = replace(ranges, lasts=np.concatenate([ranges.lasts[:-1], repair.new_last]))
    return in_slices(ranges.take(slice(int(repair.drop_first), None)))
