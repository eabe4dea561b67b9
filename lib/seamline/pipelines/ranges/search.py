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
_ANSWER, _LAST_LOW, _LAST_HIGH = range(3)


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
    """The whole line as ranges and the gaps between them, so that a search ends where its answer is."""

    rows: Array  # the columns are below; only IPv6 has the last, since a search waits mostly for memory
    shortcuts: Array  # the first row that reaches each value of the leading bits
    shift: int

    @classmethod
    def of(cls, ranges: Ranges, codes: Array) -> "_Table":
        lasts, answers = _with_gaps(ranges, codes)
        high, low = points.high_and_low(lasts)
        is_narrow = ranges.family == 4
        rows = np.empty((len(lasts), 2), np.uint32) if is_narrow else ints((len(lasts), 3))
        for column, values in zip(rows.T, (answers, low, high), strict=False):
            column[:] = values
        bits = min(len(lasts).bit_length() + 1, _MOST_INDEX_BITS)
        shift = (32 if is_narrow else 64) - bits
        leading = (points.words(lasts)[0] >> shift).astype(np.int64)
        shortcuts = np.append(0, np.bincount(leading, minlength=1 << bits).cumsum()).astype(np.uint32)
        return cls(rows, shortcuts, shift)

    def ranges(self, family: int) -> Ranges:
        lasts = points.from_high_and_low(family, self.rows[:, -1], self.rows[:, _LAST_LOW])
        firsts, is_range = points.step(np.roll(lasts, 1), 1), self.rows[:, _ANSWER] != 0
        return Ranges(firsts[is_range], lasts[is_range])


def _with_gaps(ranges: Ranges, codes: Array) -> tuple[Array, Array]:
    """The last address of each range and gap, and its code less NO_MATCH."""
    top = points.step(np.zeros(1, ranges.lasts.dtype), -1)
    befores = points.step(ranges.firsts, -1)
    gaps = np.flatnonzero(befores != np.concatenate([top, ranges.lasts[:-1]]))
    places = np.append(gaps, len(ranges))
    lasts = np.insert(ranges.lasts, places, np.concatenate([befores[gaps], top]))
    return lasts, np.insert(codes + -NO_MATCH, places, 0)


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

    def ranges(self, family: int) -> Ranges:
        """Those that it was made from, of a family that it has."""
        return self.tables[family].ranges(family)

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
    """Binary searches for the first row that does not end below each address.

    A batch of them steps together and without branches, so that their cache misses overlap.
    """
    families, highs, lows = addresses
    rows, shortcuts, shift = table
    width = rows.shape[1]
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
            prefetch(rows, ((bottoms[slot] + tops[slot]) >> 1) * width)
        count = size
        while count:
            searching, count = count, 0
            for index in range(searching):
                slot = unfinished[count] = unfinished[index]
                count += bottoms[slot] < tops[slot]
            for slot in unfinished[:count]:
                at, middle = members[slot], (bottoms[slot] + tops[slot]) >> 1
                last_high = rows[middle, _LAST_HIGH] if family == 6 else 0
                above = -_is_below(last_high, rows[middle, _LAST_LOW], highs[at], lows[at])
                bottoms[slot] += (middle + 1 - bottoms[slot]) & above
                tops[slot] = middle + ((tops[slot] - middle) & above)
                prefetch(rows, ((bottoms[slot] + tops[slot]) >> 1) * width)
        for slot in range(size):
            codes[members[slot]] = rows[bottoms[slot], _ANSWER] + NO_MATCH
