"""How many addresses each pair of inputs shares."""

from collections import Counter
from itertools import combinations

import polars as pl

from seamline.kernels.points import FAMILIES, count_addresses
from seamline.options import Operation
from seamline.pipelines.ranges.algebra import Partition, partition
from seamline.pipelines.ranges.model import Ranges
from seamline.pipelines.ranges.reading.inputs import RangeLists
from seamline.pipelines.ranges.sweep import at_least, sort_ends

# Counts are text, because those of IPv6 fit no integer type that all engines have.
SCHEMA = pl.Schema(
    dict.fromkeys(("a", "b", "family", "addresses_a", "addresses_b", "shared"), pl.String)
    | dict.fromkeys(("share_of_a", "share_of_b"), pl.Float64)
)


def compare(lists: RangeLists) -> pl.DataFrame:
    shared: Counter[tuple[int, int, int]] = Counter()
    for counts in partition(Operation("compare"), lists).map(_count_shared).stream():
        shared.update(counts)
    rows = []
    for a, b in combinations(range(len(lists.names)), 2):
        for family in FAMILIES:
            sizes, both = (shared[family, a, a], shared[family, b, b]), shared[family, a, b]
            if any(sizes):
                names = lists.names[a], lists.names[b], f"ipv{family}"
                rows.append(
                    (*names, *map(str, (*sizes, both)), *(both / size if size else 0.0 for size in sizes))
                )
    return pl.DataFrame(rows, SCHEMA, orient="row")


def _count_shared(partition: Partition) -> dict[tuple[int, int, int], int]:
    """Addresses by family and pair of inputs. An input paired with itself gives its size."""
    unions = {layer: at_least(ends, 1) for layer, ends in sorted(partition.layers.items())}
    counts = {(ranges.family, layer, layer): _size(ranges) for layer, ranges in unions.items()}
    for (a, one), (b, other) in combinations(unions.items(), 2):
        counts[one.family, a, b] = _size(at_least(sort_ends([one, other]), 2))
    return counts


def _size(ranges: Ranges) -> int:
    return count_addresses(ranges.firsts, ranges.lasts)
