"""Range lists. Every shape is drawn in IPv4; IPv6 gives each of those addresses a /48 of 2a00::/16."""

import numpy as np

from seamline.kernels.points import from_words
from seamline.kernels.text import Array, Ints, Spans, concatenate
from seamline.parse.address_text import write_addresses
from seamline.pipelines.generate.blocks import Draw, lines, numerals, skewed, weighted
from seamline.pipelines.generate.options import RangeSample

_LAST = 2**32 - 1
_PUBLIC_16S = 223 * 256  # the /16s from 1.0.0.0 up to multicast
_SCATTER = 40_507  # shares no factor with _PUBLIC_16S, so that the busy /16s lie far apart
_NARROW = 10 << 24 | 20 << 16
# How often a realistic range has each number of host bits: mostly single addresses, few wide networks.
_HOST_BITS = {0: 11_000, 1: 1500, 2: 1500, 3: 1400, 4: 1200, 5: 900, 6: 600, 7: 300, 8: 1550, 10: 45, 12: 5}
_IPV6_BASE = np.uint64(0x2A00 << 48)
_IPV6_SMALL_LENGTHS = np.array([48, 56, 64, 128])


def range_names(sample: RangeSample) -> list[str]:
    names = {"pairs": ["first", "last"], "cidrs": ["network"], "addresses": ["address"]}[sample.entries]
    return [*names, "label"] if sample.labels else names


def range_columns(sample: RangeSample, block: Draw) -> list[Spans]:
    random = block.random(sample.seed)
    if sample.family == "mixed":
        is_ipv6 = np.arange(block.size) % 4 == 1
        ipv4 = _entries(sample, block._replace(size=int((~is_ipv6).sum())), random, 4)
        ipv6 = _entries(sample, block._replace(size=int(is_ipv6.sum())), random, 6)
        columns = [_mix(*both, is_ipv6) for both in zip(ipv4, ipv6, strict=True)]
    else:
        columns = _entries(sample, block, random, int(sample.family))
    if sample.labels:
        columns.append(numerals(b"net-%d", sample.labels).take(skewed(random, sample.labels, block.size)))
    return columns


def range_text(sample: RangeSample, block: Draw) -> Array:
    first, *last = range_columns(sample, block)
    return lines(first, b"-", *last, b"\n") if last else lines(first, b"\n")


def _entries(sample: RangeSample, block: Draw, random: np.random.Generator, family: int) -> list[Spans]:
    copies = sample.shape == "copies"
    if copies:
        random = np.random.default_rng(sample.seed)
    addresses, bits = _draw(sample.shape, random, 1 if copies else block.size)
    lasts = np.minimum(
        addresses + (1 << bits) - 1 - random.integers((1 << bits >> 1) + 1) * (bits > 1), _LAST
    )
    if sample.shape == "narrow":
        lasts = np.minimum(lasts, _NARROW | 0xFFFF)
    if sample.shape == "giant" and block.start == 0:
        addresses[:1], bits[:1], lasts[:1] = 0, 32, _LAST
    write = _ipv4_columns if family == 4 else _ipv6_columns
    columns = write(sample.entries, addresses, lasts, bits, random)
    return [column.take(np.zeros(block.size, np.int64)) for column in columns] if copies else columns


def _draw(shape: str, random: np.random.Generator, size: int) -> tuple[Ints, Ints]:
    """An address, and the host bits of the range there. The busy /16s are the same for every seed."""
    if shape == "uniform":
        return random.integers(_LAST + 1, size=size), random.integers(9, size=size)
    bits = np.array(list(_HOST_BITS))[weighted(random, list(_HOST_BITS.values()), size)]
    busy = (skewed(random, _PUBLIC_16S, size) + 1) * _SCATTER % _PUBLIC_16S + 256
    return (_NARROW if shape == "narrow" else busy << 16) | random.integers(1 << 16, size=size), bits


def _ipv4_columns(entries: str, firsts: Ints, lasts: Ints, bits: Ints, _: np.random.Generator) -> list[Spans]:
    if entries == "cidrs":
        return [write_addresses(from_words([firsts >> bits << bits]), 32 - bits, b"{}/{}")]
    ends = [firsts, lasts] if entries == "pairs" else [firsts]
    return [write_addresses(from_words([end])) for end in ends]


def _ipv6_columns(
    entries: str, firsts: Ints, lasts: Ints, bits: Ints, random: np.random.Generator
) -> list[Spans]:
    def inside(addresses: Ints, subnets: range) -> list[Array]:
        subnet = random.integers(subnets.start, subnets.stop, len(addresses))
        host = random.integers(2**64, size=len(addresses), dtype=np.uint64)
        return [_IPV6_BASE | (addresses << 16 | subnet).astype(np.uint64), host]

    if entries == "cidrs":
        lengths = np.where(bits > 0, 48 - bits, random.choice(_IPV6_SMALL_LENGTHS, len(bits)))
        high, low = inside(firsts, range(1 << 16))
        unused = np.maximum(64 - lengths, 0).astype(np.uint64)
        network = from_words([high >> unused << unused, low * (lengths == 128)])
        return [write_addresses(network, lengths, b"{}/{}")]
    ends = [inside(firsts, range(1 << 15))]
    if entries == "pairs":
        ends.append(inside(lasts, range(1 << 15, 1 << 16)))
    return [write_addresses(from_words(end)) for end in ends]


def _mix(ipv4: Spans, ipv6: Spans, is_ipv6: Array) -> Spans:
    rows = np.where(is_ipv6, ipv4.size + np.cumsum(is_ipv6), np.cumsum(~is_ipv6)) - 1
    return concatenate([ipv4, ipv6]).take(rows)
