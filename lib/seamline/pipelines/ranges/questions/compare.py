"""How many addresses each pair of inputs shares."""

from collections import Counter
from collections.abc import Sequence
from itertools import combinations
from typing import Any

import polars as pl

from seamline.destinations.base import Catalogue, Output
from seamline.errors import UsageError
from seamline.kernels.points import FAMILIES, count_addresses
from seamline.options import Operation
from seamline.pipelines.job import Caller, Outcome, start_job
from seamline.pipelines.ranges.algebra import Partition, partition
from seamline.pipelines.ranges.model import Ranges
from seamline.pipelines.ranges.options import TABLE_FORMS, QuestionOptions
from seamline.pipelines.ranges.reading.finding import count_lists, files_of, find_inputs
from seamline.pipelines.ranges.reading.inputs import RangeLists
from seamline.pipelines.ranges.run import demand
from seamline.pipelines.ranges.sweep import at_least, sort_ends

PAIRS = "pairs"
# Counts are text, because those of IPv6 fit no integer type that all engines have.
SCHEMA = pl.Schema(
    dict.fromkeys(("a", "b", "family", "addresses_a", "addresses_b", "shared"), pl.String)
    | dict.fromkeys(("share_of_a", "share_of_b"), pl.Float64)
)


def run_compare(inputs: Sequence[Any], options: QuestionOptions, caller: Caller) -> Outcome:
    """Partition as for a sweep, and add up what each pair of inputs shares in each partition."""
    found = find_inputs(inputs, options.skip)
    if count_lists(found) < 2:
        raise UsageError("compare needs two inputs or more")
    catalogue = Catalogue(dict.fromkeys(TABLE_FORMS, PAIRS))
    with start_job(caller, files_of(found), catalogue, demand(found, False)) as job:
        table = compare(RangeLists(job.engine, found, options.lists), options.forms.families)
        job.deliver([Output(PAIRS, job.engine.spread([table]), lambda rows: rows, lambda: table.schema)], {})
    return job.outcome


def compare(lists: RangeLists, families: Sequence[int] = FAMILIES) -> pl.DataFrame:
    shared: Counter[tuple[int, int, int]] = Counter()
    for counts in partition(Operation("compare"), lists).map(_count_shared).stream():
        shared.update(counts)
    rows = []
    for a, b in combinations(range(len(lists.names)), 2):
        for family in families:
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
