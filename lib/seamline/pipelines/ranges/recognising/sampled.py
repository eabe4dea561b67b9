"""What the first cells of a column say about it."""

import re
from dataclasses import dataclass
from functools import cached_property
from ipaddress import IPv4Network, ip_address
from itertools import compress

from seamline.parse.names import plain_name
from seamline.pipelines.ranges.recognising.spellings import (
    NETMASK,
    UNICAST,
    has_no_host_bits,
    is_action,
    is_entry,
)

_LONG_MASKS = ("255.255.255.254", "255.255.255.255")
_LENGTHS_BY_MASK = {str(IPv4Network((0, length)).netmask): str(length) for length in range(33)}
_LENGTHS_BY_SIZE = {str(1 << (32 - length)): str(length) for length in range(8, 25)}


@dataclass(frozen=True)
class SampledColumn:
    index: int
    title: str  # as the header has it; empty if there is none
    cells: list[str]  # those that are not empty

    @cached_property
    def name(self) -> str:
        return plain_name(self.title)

    @cached_property
    def has_entries(self) -> bool:
        return _mostly([is_entry(cell) for cell in self.cells])

    @cached_property
    def has_integers(self) -> bool:
        return _mostly([cell.isdecimal() for cell in self.cells])

    @property
    def has_whole_ranges(self) -> bool:
        return _mostly(["/" in cell or "-" in cell for cell in self.cells])

    @property
    def has_slashed_lengths(self) -> bool:
        return _mostly([cell.startswith("/") and cell[1:].isdecimal() for cell in self.cells])

    @property
    def has_actions(self) -> bool:
        return _mostly(list(map(is_action, self.cells)))

    @cached_property
    def has_netmasks(self) -> bool:
        return _mostly([bool(re.fullmatch(NETMASK, cell)) for cell in self.cells if cell not in _LONG_MASKS])

    def has_netmasks_for(self, addresses: "SampledColumn") -> bool:
        return self.has_netmasks and _mostly([bool(re.fullmatch(UNICAST, cell)) for cell in addresses.cells])

    def has_netmasks_of_blocks_at(self, addresses: "SampledColumn") -> bool:
        """Whether the addresses are networks, as in a route, and not the hosts of an inventory."""
        lengths = [_LENGTHS_BY_MASK.get(cell, "") for cell in self.cells]
        return self.has_netmasks and _mostly(list(map(has_no_host_bits, addresses.cells, lengths)))

    def could_be_lengths_of(self, addresses: "SampledColumn") -> bool:
        """Whether most addresses are the start of a block of that length, and some block has several."""
        lengths = [cell.removesuffix(".0") for cell in self.cells]
        aligned = list(map(has_no_host_bits, addresses.cells, lengths))
        return _mostly(aligned) and not set(compress(lengths, aligned)) <= {"32", "128"}

    def could_be_counts_of(self, addresses: "SampledColumn") -> bool:
        """Whether each is the size of a large block that begins at its address."""
        lengths = [_LENGTHS_BY_SIZE.get(cell, "") for cell in self.cells]
        return bool(lengths) and all(map(has_no_host_bits, addresses.cells, lengths))

    def has_lengths_of(self, firsts: "SampledColumn", lasts: "SampledColumn") -> bool:
        """Whether it only says again how long the ranges' prefixes are."""
        rows = zip(firsts.cells, lasts.cells, self.cells, strict=False)
        return self.has_integers and all(_length_between(first, last) == cell for first, last, cell in rows)

    def is_below(self, other: "SampledColumn") -> bool:
        pairs = zip(self.cells, other.cells, strict=False)
        in_order = [(len(low), low) <= (len(high), high) for low, high in pairs]
        return self.has_integers and other.has_integers and _mostly(in_order)


def _length_between(first: str, last: str) -> str:
    if "/" in first:
        return first.partition("/")[2]
    try:
        low, high = ip_address(first), ip_address(last)
    except ValueError:
        return ""
    return str(low.max_prefixlen - (int(high) - int(low)).bit_length())


def _mostly(facts: list[bool]) -> bool:
    return bool(facts) and 2 * sum(facts) >= len(facts)
