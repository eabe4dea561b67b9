"""The fewest CIDR blocks that make up each range."""

from typing import NamedTuple

from seamline.kernels import points
from seamline.kernels.compiled import kernel
from seamline.kernels.machine import below, leading_zeros, trailing_zeros, wrapping_add
from seamline.kernels.text import Array, Ints, ints
from seamline.parse.addresses import host_mask
from seamline.pipelines.ranges.model import Ranges


class Cidrs(NamedTuple):
    addresses: Array
    lengths: Ints
    rows: Ints  # the range that each block came from


def cidr_blocks(ranges: Ranges, shortest: int = 0) -> Cidrs:
    """`shortest` is the least prefix length allowed."""
    ends = (*points.high_and_low(ranges.firsts), *points.high_and_low(ranges.lasts))
    bits, capacity = points.BITS[ranges.family], 8 * len(ranges)
    while True:
        table = ints((4, capacity))
        count = _split(ends, bits, bits - shortest, table)
        if count <= capacity:
            high, low, lengths, rows = table[:, :count]
            return Cidrs(points.from_high_and_low(ranges.family, high, low), lengths, rows)
        capacity = count


def last_addresses(blocks: Cidrs, ranges: Ranges) -> Array:
    """A block ends before the next of its range begins, or else where the range does."""
    lasts, is_followed = ranges.lasts[blocks.rows], blocks.rows[1:] == blocks.rows[:-1]
    lasts[:-1][is_followed] = points.step(blocks.addresses[1:][is_followed], -1)
    return lasts


@kernel
def _split(ends: tuple[Ints, ...], bits: int, most_hosts: int, table: Ints) -> int:
    """Return the number of blocks, and store as many as fit."""
    count = 0
    for row in range(len(ends[0])):
        high, low, last_high, last_low = ends[0][row], ends[1][row], ends[2][row], ends[3][row]
        while True:
            aligned = trailing_zeros(low) if low else 64 + trailing_zeros(high)
            differing = (
                128 - leading_zeros(high ^ last_high)
                if high != last_high
                else 64 - leading_zeros(low ^ last_low)
            )
            hosts = min(aligned, differing, most_hosts)
            mask_high, mask_low = host_mask(hosts)
            if below(last_high, high | mask_high) or (
                high | mask_high == last_high and below(last_low, low | mask_low)
            ):
                hosts -= 1
                mask_high, mask_low = host_mask(hosts)
            if count < table.shape[1]:
                table[0, count], table[1, count], table[2, count], table[3, count] = (
                    high,
                    low,
                    bits - hosts,
                    row,
                )
            count += 1
            high, low = high | mask_high, low | mask_low
            if high == last_high and low == last_low:
                break
            high, low = wrapping_add(high, low == -1), wrapping_add(low, 1)
    return count
