"""Which texts are addresses in one CIDR block."""

from ipaddress import IPv4Network, IPv6Network

import numpy as np

from seamline.kernels.compiled import kernel
from seamline.kernels.text import Array, Ints, Spans
from seamline.parse.addresses import is_ipv4, read_peer

_IPV4_BASE, _ALL_ONES = 0xFFFF << 32, (1 << 128) - 1


def lie_in(texts: Spans, block: IPv4Network | IPv6Network) -> Array:
    first = int(block.network_address) + (_IPV4_BASE if block.version == 4 else 0)
    mask = _ALL_ONES ^ int(block.hostmask)
    words = np.frombuffer(first.to_bytes(16) + mask.to_bytes(16), ">i8").astype(np.int64)
    inside = np.empty(texts.size, np.bool_)
    _lie_in(texts, words, inside)
    return inside


@kernel
def _lie_in(texts: Spans, words: Ints, inside: Array) -> None:
    """IPv4 lies inside the IPv6 space, but no IPv6 block is meant to hold it."""
    first_high, first_low, mask_high, mask_low = words[0], words[1], words[2], words[3]
    for row in range(len(inside)):
        is_address, high, low = read_peer(texts.data, texts.starts[row], texts.ends[row])
        is_same_family = is_ipv4(high, low) == is_ipv4(first_high, first_low)
        inside[row] = (
            is_address and is_same_family and (high & mask_high, low & mask_low) == (first_high, first_low)
        )
