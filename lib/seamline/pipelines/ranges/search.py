"""Texts as addresses, and the range that holds each. It needs no Polars, which `grep` would wait for."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from seamline.kernels import points
from seamline.kernels.compiled import inline, kernel
from seamline.kernels.machine import below, prefetch, shift_right
from seamline.kernels.text import Array, Bytes, Ints, Spans, ints, skip_blanks
from seamline.parse.addresses import INTEGER, LOW_32, MAPPED, is_ipv4, read_address, read_peer
from seamline.pipelines.ranges.model import Ranges, concatenate

NO_MATCH, NOT_ADDRESS = -1, -2
_MOST_INDEX_BITS = 20
_BATCH = 256


class Addresses(NamedTuple):
    families: Bytes  # 4, 6, or 0 for text that is no address
    high: Ints
    low: Ints

    def take(self, rows: Ints | slice) -> "Addresses":
        return Addresses(self.families[rows], self.high[rows], self.low[rows])


def parse_addresses(texts: Spans, integers: bool = False) -> Addresses:
    addresses = Addresses(np.empty(texts.size, np.uint8), ints(texts.size), ints(texts.size))
    _parse(*texts, integers, *addresses)
    return addresses


class _Table(NamedTuple):
    last_highs: Array
    last_lows: Array  # apart, because an IPv4 search reads only these, and they stay in cache
    rows: Array  # the words of the first address and the attributes' code, side by side
    shortcuts: Array  # the first row that reaches each value of the leading bits
    shift: int

    @classmethod
    def of(cls, ranges: Ranges, codes: Array) -> "_Table":
        word = np.uint32 if ranges.family == 4 else np.int64  # a search waits mostly for memory
        rows = np.column_stack([*points.high_and_low(ranges.firsts), codes]).astype(word)
        bits = min(len(ranges).bit_length() + 1, _MOST_INDEX_BITS)
        shift = (32 if ranges.family == 4 else 64) - bits
        leading = (points.words(ranges.lasts)[0] >> shift).astype(np.int64)
        shortcuts = np.append(0, np.bincount(leading, minlength=1 << bits).cumsum()).astype(np.uint32)
        last_highs, last_lows = (words.astype(word) for words in points.high_and_low(ranges.lasts))
        return cls(last_highs, last_lows, rows, shortcuts, shift)


@dataclass(frozen=True)
class AddressIndex:
    tables: dict[int, _Table]

    @classmethod
    def of(cls, pieces: Sequence[Ranges], codes: Array | None = None) -> "AddressIndex":
        """From disjoint ranges in order, IPv4 first, and a code for each. With no codes, all are 0."""
        codes = np.zeros(sum(map(len, pieces)), np.uint32) if codes is None else codes
        tables, done = {}, 0
        for family in points.FAMILIES:
            own = [Ranges(piece.firsts, piece.lasts) for piece in pieces if piece.family == family]
            if size := sum(map(len, own)):
                tables[family] = _Table.of(concatenate(own), codes[done : done + size])
                done += size
        return cls(tables)

    def locate(self, addresses: Addresses) -> Ints:
        """The code of each address's range, NO_MATCH or NOT_ADDRESS."""
        codes = np.where(addresses.families > 0, NO_MATCH, NOT_ADDRESS)
        for family, table in self.tables.items():
            _search(family, addresses, table, ints((4, _BATCH)), codes)
        return codes


def trim(texts: Spans) -> Spans:
    trimmed = Spans(texts.data, ints(texts.size), ints(texts.size))
    _trim(*texts, trimmed.starts, trimmed.ends)
    return trimmed


@inline
def _trimmed(data: Bytes, start: int, end: int) -> tuple[int, int]:
    start = skip_blanks(data, start, end)
    while end > start:
        if skip_blanks(data, end - 1, end) == end:
            end -= 1
        elif end - 2 >= start and skip_blanks(data, end - 2, end) == end:  # a no-break space
            end -= 2
        else:
            break
    return start, end


@kernel
def _trim(data: Bytes, starts: Ints, ends: Ints, firsts: Ints, lasts: Ints) -> None:
    for row in range(len(starts)):
        firsts[row], lasts[row] = _trimmed(data, starts[row], ends[row])


@kernel
def _parse(
    data: Bytes, starts: Ints, ends: Ints, integers: bool, families: Bytes, highs: Ints, lows: Ints
) -> None:
    for row in range(len(starts)):
        start, end = _trimmed(data, starts[row], ends[row])
        valid, high, low = read_peer(data, start, end)
        if integers and not valid:
            spelling, high, low, after = read_address(data, start, end)
            valid = spelling == INTEGER and after == end
            low |= MAPPED if high | low >> 32 == 0 else 0
        narrow = is_ipv4(high, low)
        families[row], highs[row], lows[row] = (
            valid * (4 if narrow else 6),
            high,
            low & LOW_32 if narrow else low,
        )


@inline
def _is_below(high: int, low: int, other_high: int, other_low: int) -> int:
    return below(high, other_high) | ((high == other_high) & below(low, other_low))


@kernel
def _search(family: int, addresses: Addresses, table: _Table, work: Ints, codes: Ints) -> None:
    """Binary searches for the first range that does not end below each address.

    A batch of them steps together and without branches, so that their cache misses overlap.
    """
    families, highs, lows = addresses
    last_highs, last_lows, rows, shortcuts, shift = table
    members, bottoms, tops, unfinished = work[0], work[1], work[2], work[3]
    for start in range(0, len(families), _BATCH):
        size = 0
        for at in range(start, min(start + _BATCH, len(families))):
            members[size] = at
            size += families[at] == family
        for slot in range(size):
            leading = shift_right(lows[members[slot]] if family == 4 else highs[members[slot]], shift)
            bottoms[slot] = leading
            prefetch(shortcuts, leading)
        for slot in range(size):
            leading = bottoms[slot]
            bottoms[slot], tops[slot], unfinished[slot] = shortcuts[leading], shortcuts[leading + 1], slot
            prefetch(last_lows, (bottoms[slot] + tops[slot]) >> 1)
        count = size
        while count:
            searching, count = count, 0
            for index in range(searching):
                slot = unfinished[count] = unfinished[index]
                count += bottoms[slot] < tops[slot]
            for slot in unfinished[:count]:
                at, middle = members[slot], (bottoms[slot] + tops[slot]) >> 1
                last_high = last_highs[middle] if family == 6 else 0
                above = -_is_below(last_high, last_lows[middle], highs[at], lows[at])
                bottoms[slot] += (middle + 1 - bottoms[slot]) & above
                tops[slot] = middle + ((tops[slot] - middle) & above)
                prefetch(last_lows, (bottoms[slot] + tops[slot]) >> 1)
        for slot in range(size):
            prefetch(rows, bottoms[slot] * rows.shape[1])
        for slot in range(size):
            at, row = members[slot], min(bottoms[slot], len(rows) - 1)
            outside = _is_below(highs[at], lows[at], rows[row, 0], rows[row, 1]) | (row != bottoms[slot])
            codes[at] = rows[row, 2] | -outside  # all ones is NO_MATCH
