"""The addresses that stand alone in free text.

Vector masks of dots and colons point at the few places worth a look. There this module decides where a word
begins and ends, and the one address parser reads it.
"""

from typing import NamedTuple

import numpy as np

from seamline.kernels.compiled import inline, kernel
from seamline.kernels.machine import VECTOR, byte, matches, trailing_zeros
from seamline.kernels.text import (
    BACKSLASH,
    COLON,
    DOT,
    OPEN_BRACKET,
    PERCENT,
    SEMICOLON,
    SLASH,
    Bytes,
    Ints,
    hex_value,
    ints,
    is_digit,
    is_letter,
    peek,
)
from seamline.parse.addresses import HEXADECIMAL, LOW_32, MAPPED, is_ipv4, read_address, read_dotted
from seamline.pipelines.ranges.search import Addresses

_STEP = 48  # of the 64 bytes in a mask; the rest is the look ahead from the last of them
_BYTES_PER_MENTION = 64  # a first guess
_GROUP_DIGITS, _GROUPS, _HARDWARE_BYTES = 4, 8, len("00:11:22:33:44:55:66:77")
_BLANK_ESCAPES, _COLOUR_ENDS = tuple(b"nrt"), tuple(b"mK")
_BYTE_ESCAPE, _UNICODE_ESCAPE, _PUNCTUATION_ROW = b"xu2"
_IS_WORD = np.array([chr(code).isalnum() and code < 128 for code in range(256)])


class Mentions(NamedTuple):
    places: Ints  # rising
    addresses: Addresses


def find_mentions(data: Bytes, start: int, end: int) -> Mentions:
    """`data[start:end]` must be whole lines."""
    room = (end - start) // _BYTES_PER_MENTION + 1
    while True:
        places, addresses = ints(room), Addresses(np.empty(room, np.uint8), ints(room), ints(room))
        count = _find(data, start, end, places, addresses)
        if count <= room:
            return Mentions(places[:count], addresses.take(slice(count)))
        room = count


@inline
def _is_word(character: int) -> bool:
    return bool(_IS_WORD[character])


@inline
def _before(data: Bytes, start: int, at: int) -> int:
    return byte(data, at - 1) if at > start else 0


@inline
def _word_start(data: Bytes, start: int, at: int) -> int:
    """Where the letters and digits before a position begin, less an escape or colour code that opens them."""
    first = at
    while _is_word(_before(data, start, first)):
        first -= 1
    mark, opening, after = _before(data, start, first), peek(data, first, at), first
    if mark == BACKSLASH:
        after += (
            (opening in _BLANK_ESCAPES) + 3 * (opening == _BYTE_ESCAPE) + 5 * (opening == _UNICODE_ESCAPE)
        )
    elif mark == PERCENT and first + 2 < at:  # %20 and %3D, but not the 19 of %192.0.2.1
        after += 2 * (is_digit(opening) and (opening == _PUNCTUATION_ROW or is_letter(byte(data, first + 1))))
    elif mark in (OPEN_BRACKET, SEMICOLON):
        while is_digit(peek(data, after, at)):
            after += 1
        after = after + 1 if peek(data, after, at) in _COLOUR_ENDS else first
    return after if after <= at else first


@inline
def _follows_a_name(data: Bytes, start: int, at: int) -> bool:
    """Whether a dot joins it to what is before, as in a longer version number or a host name."""
    return _before(data, start, at) == DOT and _is_word(_before(data, start, at - 1))


@inline
def _goes_on(data: Bytes, at: int, end: int) -> bool:
    following = peek(data, at, end)
    return _is_word(peek(data, at + 1, end) if following == DOT else following)


@inline
def _ipv4_at(data: Bytes, start: int, dot: int, end: int) -> tuple[int, int]:
    """The end and the value of the address whose first dot this is. The value is -1 if there is none."""
    first = _word_start(data, start, dot)
    after, value = read_dotted(data, first, end)
    return after, -1 if _follows_a_name(data, start, first) or _goes_on(data, after, end) else value


@inline
def _is_group(data: Bytes, first: int, last: int) -> bool:
    if last - first > _GROUP_DIGITS:
        return False
    while first < last and hex_value(byte(data, first)) >= 0:
        first += 1
    return first == last


@inline
def _groups_start(data: Bytes, start: int, colon: int) -> int:
    """Go back over groups and colons. A word that is no group is a label, as in `src:2001:db8::1`."""
    while True:
        first = _word_start(data, start, colon)
        if not _is_group(data, first, colon) or (first < colon and _follows_a_name(data, start, first)):
            return colon + 1
        if _before(data, start, first) != COLON:
            return first
        colon = first - 1


@inline
def _groups_end(data: Bytes, at: int, end: int) -> tuple[int, int]:
    """Go on over groups and colons, and count the colons. A port or a sentence may follow the last one."""
    colons = 0
    while True:
        last = at
        while _is_word(peek(data, last, end)):
            last += 1
        if _goes_on(data, last, end):
            return read_dotted(data, at, end)[0], colons
        is_gap = last == at and peek(data, at, end) == COLON
        if not is_gap and (last == at or not _is_group(data, at, last)):
            ends_with_gap = colons > 1 and byte(data, at - 2) == COLON
            return (at, colons) if ends_with_gap or colons == 0 else (at - 1, colons - 1)
        if peek(data, last, end) != COLON:
            return last, colons
        at, colons = last + 1, colons + 1


@inline
def _is_look_alike(data: Bytes, start: int, first: int, last: int, end: int, colons: int) -> bool:
    """A hardware address of eight bytes, a program's `Face::add` or lone `::`, or passwd's `0:0::/root`."""
    if (
        byte(data, last - 1) == COLON
        and peek(data, last, end) == SLASH
        and is_letter(peek(data, last + 1, end))
    ):
        return True
    digits = pairs = 0
    for at in range(first, last):
        digits += is_digit(byte(data, at))
        pairs += byte(data, at) == COLON and (at - first) % 3 == 2
    is_name = colons == 2 and digits == 0 and _before(data, start, first) != OPEN_BRACKET
    return is_name or (last - first == _HARDWARE_BYTES and pairs == _GROUPS - 1)


@inline
def _ipv6_at(data: Bytes, start: int, colon: int, end: int) -> tuple[int, bool, int, int]:
    """The end of the groups around a colon, whether they are an address, and its words."""
    first = _groups_start(data, start, colon)
    is_gap = peek(data, first + 1, end) == COLON and peek(data, first + 2, end) != COLON
    if peek(data, first, end) == COLON and not is_gap:
        first += 1  # it is a label's own
    last, colons = _groups_end(data, first, end)
    spelling, high, low, after = read_address(data, first, last)
    port = after + 1  # Java writes one after all eight groups, with no brackets
    while is_digit(peek(data, port, last)):
        port += 1
    is_whole = after == last or (port == last and byte(data, after) == COLON)
    is_address = spelling == HEXADECIMAL and is_whole and not _goes_on(data, last, end)
    return last, is_address and not _is_look_alike(data, start, first, after, end, colons), high, low


@inline
def _mask(data: Bytes, at: int, wanted: int) -> int:
    return matches(data, at, wanted) | matches(data, at + VECTOR, wanted) << VECTOR


@inline
def _near(marks: int) -> int:
    """The places that have a mark after them, with one to three bytes between."""
    return marks >> 2 | marks >> 3 | marks >> 4


@inline
def _candidates(data: Bytes, at: int) -> int:
    """The first of three dots, of two colons together, or of four colons: a time of day has fewer."""
    dots, colons = _mask(data, at, DOT), _mask(data, at, COLON)
    chained = colons
    for _ in range(3):
        chained = colons & (_near(chained) | chained >> 5)
    return (dots & _near(dots & _near(dots)) | colons & colons >> 1 | chained) & (1 << _STEP) - 1


@kernel
def _find(data: Bytes, start: int, end: int, places: Ints, addresses: Addresses) -> int:
    """Return the number of addresses, and store as many as fit."""
    families, highs, lows = addresses
    count, dots_done, colons_done = 0, start, start
    for block in range(start, end, _STEP):
        candidates = _candidates(data, block)
        while candidates:
            at = block + trailing_zeros(candidates)
            candidates &= candidates - 1
            if byte(data, at) == DOT and dots_done <= at < end:
                after, value = _ipv4_at(data, start, at, end)
                is_address, high, low = value >= 0, 0, MAPPED | value
            elif byte(data, at) == COLON and colons_done <= at < end:
                after, is_address, high, low = _ipv6_at(data, start, at, end)
                colons_done = after
            else:
                continue
            if is_address:
                if count < len(places):
                    family = 4 if is_ipv4(high, low) else 6
                    places[count], families[count] = at, family
                    highs[count], lows[count] = high, low & LOW_32 if family == 4 else low
                count, dots_done = count + 1, after
    return count
