"""An operation's result, fitted into a number of entries. The whole result comes to the driver for that."""

from collections.abc import Sequence
from functools import partial

from seamline.engines.base import Parts
from seamline.errors import notes
from seamline.kernels.points import count_addresses
from seamline.options import Operation
from seamline.pipelines.ranges.algebra import Partition, partition, with_depth
from seamline.pipelines.ranges.cover.choice import cover
from seamline.pipelines.ranges.model import Ranges
from seamline.pipelines.ranges.reading.inputs import RangeLists
from seamline.pipelines.ranges.seams import in_slices
from seamline.pipelines.ranges.sweep import MINUS, at_least, join_by_family, sweep


def fit(operation: Operation, lists: RangeLists, families: Sequence[int], most: int) -> Parts[Ranges]:
    operation = with_depth(operation, lists)
    swept = partition(operation, lists).map(partial(_result_and_minus, operation)).collect()
    result = join_by_family([own for own, _ in swept if own.family in families])
    blocks = cover(result, join_by_family([piece for _, minus in swept for piece in minus]), most)
    _note_added(result, blocks, most)
    return lists.engine.spread([piece for ranges in join_by_family(blocks) for piece in in_slices(ranges)])


def _result_and_minus(operation: Operation, partition: Partition) -> tuple[Ranges, list[Ranges]]:
    has_minus = operation.name == "subtract" and MINUS in partition.layers
    return sweep(operation, partition.layers), [at_least(partition.layers[MINUS], 1)] if has_minus else []


def _note_added(result: Sequence[Ranges], blocks: Sequence[Ranges], most: int) -> None:
    added = {
        exact.family: count_addresses(wider.firsts, wider.lasts) - count_addresses(exact.firsts, exact.lasts)
        for exact, wider in zip(result, blocks, strict=True)
    }
    told = [
        f"{count} IPv{family} {'address' if count == 1 else 'addresses'}" for family, count in added.items()
    ]
    notes.warning(f"--max-entries {most} added {' and '.join(told) or '0 addresses'}")
    if len(added) > 1 and added[4]:
        notes.warning(
            f"IPv4 got {len(blocks[0])} of the entries and IPv6 {len(blocks[1])}: a gap in IPv6 mostly holds "
            "more addresses than all of IPv4, so IPv4 is widened first; --family gives each its own limit"
        )
