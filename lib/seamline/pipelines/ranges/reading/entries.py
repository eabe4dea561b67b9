"""The parser of entries: an address, a CIDR, or two ends."""

from ipaddress import IPv4Address, IPv6Address
from typing import NamedTuple

import numpy as np

from seamline.kernels.compiled import apart, inline, kernel
from seamline.kernels.machine import below, byte, trailing_zeros, word, wrapping_add
from seamline.kernels.points import from_words
from seamline.kernels.text import (
    CLOSE_BRACKET,
    COLON,
    COMMA,
    DASH,
    DOT,
    HASH,
    PLUS,
    SEMICOLON,
    SLASH,
    Array,
    Bytes,
    Ints,
    Spans,
    hex_value,
    ints,
    is_digit,
    peek,
    read_number,
    skip_blanks,
)
from seamline.parse.addresses import (
    DOTTED,
    INTEGER,
    INVALID,
    LOW_32,
    MAPPED,
    host_mask,
    is_ipv4,
    read_address,
    read_dotted,
)
from seamline.pipelines.ranges.model import Ranges

# A row's outcome is its family (4 or 6), NOTHING, LEFT_OUT, or one of the faults.
NOTHING, LEFT_OUT = 0, 1
NOT_ENTRY, BAD_END, REVERSED, BAD_LENGTH, MIXED, SEVERAL, OPEN_QUOTE, CUT_SHORT, MASK_OR_END = range(10, 19)
NOT_STATEMENT, LEVEL_OR_LABEL = range(19, 21)
FAULTS = {
    NOT_ENTRY: "not an address, a CIDR or a range",
    BAD_END: "the range's last address is not valid",
    REVERSED: "the range is reversed",
    BAD_LENGTH: "the prefix length, mask or count is not valid",
    MIXED: "the range's ends are of different families",
    SEVERAL: "more than one entry on the line (--columns picks one)",
    OPEN_QUOTE: "a quoted cell does not end with a quote",
    CUT_SHORT: "the registry's record lacks fields",
    MASK_OR_END: "the second address could be a netmask or the last; write ADDRESS/MASK or FIRST-LAST",
    NOT_STATEMENT: "the line does not fit the format of the others",
    LEVEL_OR_LABEL: "the number could be a label, or an eMule level that allows the range; "
    "give --input-format list or emule",
}
BAR, _STAR = ord("|"), ord("*")
_LAST_PORT = 65535
_EN_DASH = int.from_bytes("\u2013".encode(), "little")

Entry = tuple[int, int, int, int, int]  # outcome, then the two words of each end


class Grammar(NamedTuple):
    """What a file's entries may look like, beyond the plain forms."""

    trailing: bool = False  # text may follow, such as a label
    pairs: bool = False  # whatever follows a lone address must be the other end
    integers: bool = False  # a lone integer is an address
    counts: bool = False  # `first+count`, as the registries mean it
    joined: bool = False  # it is made of two cells, so the second is no short form of an end


class Entries(NamedTuple):
    outcomes: Bytes
    narrow: Array  # the ends of IPv4 rows
    wide: Ints  # the words of IPv6 rows
    rests: Ints  # where each entry ends

    def of_family(self, family: int) -> tuple[Ranges, Ints | slice]:
        """The ranges of one family, and their rows."""
        chosen = self.outcomes == family
        rows = slice(None) if chosen.all() else np.flatnonzero(chosen)
        if family == 4:
            return Ranges(self.narrow[0][rows], self.narrow[1][rows]), rows
        words = [column[rows] for column in self.wide]
        return Ranges(from_words(words[:2]), from_words(words[2:])), rows

    def written(self, row: int) -> str:
        """One row's range, for messages."""
        if self.outcomes[row] == 4:
            return "-".join(str(IPv4Address(int(end))) for end in self.narrow[:, row])
        words = self.wide[:, row].astype(">i8")
        return f"{IPv6Address(words[:2].tobytes())}-{IPv6Address(words[2:].tobytes())}"


def parse_entries(texts: Spans, grammar: Grammar) -> Entries:
    size = texts.size
    entries = Entries(np.empty(size, np.uint8), np.empty((2, size), np.uint32), ints((4, size)), ints(size))
    _parse(texts, grammar, entries)
    return entries


@inline
def _is_separator(character: int) -> bool:
    return character in (COMMA, SEMICOLON, BAR)


@apart
def _resembles_address(data: Bytes, at: int, end: int) -> bool:
    """Whether the text was meant as an address, valid or not. Dates, times and host names were not."""
    start, dots, digits = at, 0, 0
    while is_digit(peek(data, at, end)) or (peek(data, at, end) == DOT and at > start):
        dots, digits = (dots + 1, 0) if byte(data, at) == DOT else (dots, digits + 1)
        at += 1
    if dots:
        return dots == 3 or (dots == 2 and digits != 4) or (dots > 3 and digits > 0)
    colons = 0
    while hex_value(peek(data, at, end)) >= 0 or peek(data, at, end) == COLON:
        if byte(data, at) == COLON:
            colons += 3 if peek(data, at + 1, end) == COLON else 1
        at += 1
    return colons >= 3


@inline
def _host_bits(mask: int) -> int:
    """How many bits an IPv4 netmask leaves to hosts, or -1 if it is no netmask."""
    hosts = ~mask & LOW_32
    return trailing_zeros(hosts + 1) if hosts & (hosts + 1) == 0 else -1


@inline
def _read_length(data: Bytes, at: int, end: int, bits: int) -> tuple[int, int]:
    """The position after a prefix length or a netmask, and the number of host bits, or -1."""
    after, length = read_number(data, at, end)
    if peek(data, after, end) != DOT:
        return after, bits - length if 1 <= after - at <= 3 and length <= bits else -1
    after, mask = read_dotted(data, at, end)
    return after, _host_bits(mask) if bits == 32 and mask >= 0 else -1


@apart
def _read_wildcard(data: Bytes, at: int, end: int) -> tuple[int, int, int]:
    """Of `192.0.2.*`, `10.*.*.*` or `10.*`: where it ends, its first address, and its host bits or 0."""
    value, hosts = 0, 32
    while hosts > 8 and is_digit(peek(data, at, end)):
        at, octet = read_number(data, at, min(end, at + 3))
        if octet > 255 or peek(data, at, end) != DOT:
            return at, 0, 0
        at, value, hosts = at + 1, value << 8 | octet, hosts - 8
    if hosts == 32 or peek(data, at, end) != _STAR:
        return at, 0, 0
    last = at + hosts // 4 - 2
    while at < last and peek(data, at + 1, end) == DOT and peek(data, at + 2, end) == _STAR:
        at += 2
    return at + 1, MAPPED | value << hosts, hosts


@inline
def _may_be_masked(first: int, second: int) -> bool:
    """Whether two IPv4 addresses are a unicast one and a netmask from /8 to /30."""
    return 2 <= _host_bits(second) <= 24 and 1 <= first >> 24 & 0xFF <= 223


@inline
def _ends(spelling: int, high: int, low: int, last_spelling: int, last_high: int, last_low: int) -> Entry:
    if spelling == INTEGER and last_spelling == INTEGER and high | last_high | (low | last_low) >> 32 == 0:
        low, last_low = low | MAPPED, last_low | MAPPED
    family = 4 if is_ipv4(high, low) and is_ipv4(last_high, last_low) else 6
    if family == 6 and (spelling == DOTTED or last_spelling == DOTTED):
        family = MIXED
    elif below(last_high, high) or (last_high == high and below(last_low, low)):
        family = REVERSED
    return family, high, low, last_high, last_low


@inline
def _judge_rest(data: Bytes, at: int, end: int, alone: bool) -> int:
    """Text after an entry must be set apart from it, and must not be more addresses that would be lost."""
    start = skip_blanks(data, at, end)
    mark = peek(data, start, end)
    if mark == HASH or (mark == SEMICOLON and start > at):
        return NOTHING
    if start == at and not _is_separator(mark):
        return NOT_ENTRY
    if _is_separator(mark):
        start = skip_blanks(data, start + 1, end)
    elif alone or mark == DASH:  # as in "first to last"
        limit = min(start + 8, end)
        while start < limit and not _resembles_address(data, start, end) and not is_digit(byte(data, start)):
            start += 1
    return SEVERAL if _resembles_address(data, start, end) else NOTHING


@kernel
def _parse(texts: Spans, grammar: Grammar, entries: Entries) -> None:
    data, starts, ends = texts
    outcomes, narrow, wide, rests = entries
    trailing, pairs, integers, counts, joined = grammar
    for row in range(len(starts)):
        end = ends[row]
        at = skip_blanks(data, starts[row], end)
        outcomes[row], rests[row] = NOTHING, end
        if at == end or byte(data, at) == HASH or byte(data, at) == SEMICOLON:
            continue
        start = at
        spelling, high, low, at = read_address(data, at, end)
        last_spelling, last_high, last_low = spelling, high, low
        fault, alone = NOTHING, False
        after = skip_blanks(data, at, end)
        mark = peek(data, after, end)
        if spelling == INVALID:
            at, low, hosts = _read_wildcard(data, start, end)
            high, last_high, last_low = 0, 0, low | (1 << hosts) - 1
            fault = NOTHING if hosts else NOT_ENTRY
        elif mark == COLON and after == at and (spelling == DOTTED or byte(data, at - 1) == CLOSE_BRACKET):
            at, port = read_number(data, after + 1, min(end, after + 6))
            fault, alone = NOTHING if at > after + 1 and port <= _LAST_PORT else NOT_ENTRY, True
        elif mark == SLASH:
            is_narrow = spelling == DOTTED or (spelling == INTEGER and high | low >> 32 == 0)
            at, hosts = _read_length(data, skip_blanks(data, after + 1, end), end, 32 if is_narrow else 128)
            mask_high, mask_low = host_mask(max(hosts, 0))
            high, low, last_high, last_low = (
                high & ~mask_high,
                low & ~mask_low,
                high | mask_high,
                low | mask_low,
            )
            fault = (
                BAD_LENGTH if hosts < 0 else NOT_ENTRY if spelling == INTEGER and not integers else NOTHING
            )
        elif mark == PLUS and counts:
            at, count = read_number(data, after + 1, min(end, after + 12))
            last_low = wrapping_add(low, count - 1)
            fault = NOTHING if count > 0 and is_ipv4(last_high, last_low) else BAD_LENGTH
        else:
            dash = 1 if mark == DASH else 3 * (after + 3 <= end and word(data, after) & 0xFFFFFF == _EN_DASH)
            second = skip_blanks(data, after + dash + _is_separator(mark), end)
            other, other_high, other_low, other_at = INVALID, 0, 0, second
            if at < second < end:
                other, other_high, other_low, other_at = read_address(data, second, end)
            if other != INVALID and (other == INTEGER) == (spelling == INTEGER):
                last_spelling, last_high, last_low, at = other, other_high, other_low, other_at
                if dash == 0 and other == DOTTED and _may_be_masked(low, other_low):
                    fault = MASK_OR_END
            elif other == INTEGER and spelling == DOTTED and mark == DASH and second == at + 1 and not joined:
                fault = NOTHING if other_at - second <= 3 and other_low <= 255 else BAD_END
                last_low, at = low & ~0xFF | other_low, other_at
            else:
                alone = True
                remark = mark == HASH or (mark == SEMICOLON and after > at)
                expected = dash > 0 or (pairs and second < end and not remark)
                if spelling == INTEGER and not integers:
                    fault = NOT_ENTRY
                elif expected or (second > at and _resembles_address(data, second, end) and not remark):
                    fault = BAD_END
        if fault == NOTHING and at < end and skip_blanks(data, at, end) < end:
            fault = _judge_rest(data, at, end, alone) if trailing else NOT_ENTRY
        family, high, low, last_high, last_low = _ends(
            spelling, high, low, last_spelling, last_high, last_low
        )
        outcomes[row], rests[row] = fault or family, at
        if family == 4:
            narrow[0, row], narrow[1, row] = low, last_low
        else:
            wide[0, row], wide[1, row], wide[2, row], wide[3, row] = high, low, last_high, last_low
