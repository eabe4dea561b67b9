"""The one address parser. An address is two 64-bit words, with IPv4 inside ::ffff:0:0/96."""

from seamline.kernels.compiled import apart, inline
from seamline.kernels.machine import byte, matches, shift_right, trailing_zeros, word
from seamline.kernels.text import (
    CLOSE_BRACKET,
    COLON,
    DOT,
    OPEN_BRACKET,
    PERCENT,
    ZERO,
    Bytes,
    find,
    hex_value,
    is_digit,
    is_letter,
    peek,
    read_number,
)

# How an address was spelled.
INVALID, DOTTED, HEXADECIMAL, INTEGER = range(4)
MAPPED = 0xFFFF << 32
LOW_32 = 0xFFFFFFFF

Address = tuple[int, int, int, int]  # spelling, high word, low word, position after it


@inline
def read_address(data: Bytes, at: int, end: int) -> Address:
    """Read the address at a position. What follows it is the caller's to judge."""
    after, value = read_dotted(data, at, end)
    if value >= 0:
        return DOTTED, 0, MAPPED | value, after
    if peek(data, at, end) == OPEN_BRACKET:
        spelling, high, low, after = _read_hexadecimal(data, at + 1, end)
        return spelling if peek(data, after, end) == CLOSE_BRACKET else INVALID, high, low, after + 1
    if peek(data, _read_group(data, at, end)[0], end) == COLON:
        return _read_hexadecimal(data, at, end)
    return _read_integer(data, at, end)


@inline
def read_peer(data: Bytes, at: int, end: int) -> tuple[bool, int, int]:
    """Read a whole field as a client's address, which may carry a port or a zone."""
    if peek(data, at, end) == OPEN_BRACKET:
        at, end = at + 1, find(data, at, end, CLOSE_BRACKET, PERCENT)
    spelling, high, low, after = read_address(data, at, end)
    if spelling in (INVALID, INTEGER):
        return False, high, low
    if peek(data, after, end) == COLON:
        after = read_number(data, after + 1, end)[0]
    elif peek(data, after, end) == PERCENT and spelling == HEXADECIMAL:
        after = end
    return after == end, high, low


@inline
def is_ipv4(high: int, low: int) -> bool:
    return high == 0 and low & ~LOW_32 == MAPPED


@inline
def read_dotted(data: Bytes, at: int, end: int) -> tuple[int, int]:
    """Return the position after a dotted quad and its value, which is -1 if there is none."""
    start, dots, value = at, matches(data, at, DOT), 0
    for index in range(4):
        # Octets vary in length at random, so their digits are counted and summed without branches.
        digits = (word(data, at) & LOW_32) ^ 0x30303030
        others = ((digits + 0x76767676) | digits) & 0x80808080
        count = min(trailing_zeros(others) >> 3, end - at)
        if not 1 <= count <= 3:
            return at, -1
        digits <<= 8 * (3 - count)
        octet = (digits & 0xF) * 100 + (digits >> 8 & 0xF) * 10 + (digits >> 16 & 0xF)
        at += count
        if octet > 255 or (index < 3 and peek(data, at, end) != DOT):
            return at, -1
        value = value << 8 | octet
        if index < 3:  # by the dots and not by the count, so that no octet waits for the one before
            at, dots = start + trailing_zeros(dots) + 1, dots & dots - 1
    return at, value


@inline
def _read_group(data: Bytes, at: int, end: int) -> tuple[int, int]:
    """The position after up to four hexadecimal digits, and their value, again without branches."""
    text, value, others = word(data, at), 0, 1 << max(min(end - at, 4), 0)
    for index in range(4):
        digit = hex_value(text >> 8 * index)
        value, others = value << 4 | digit & 0xF, others | (digit < 0) << index
    count = trailing_zeros(others)
    return at + count, value >> 4 * (4 - count)


@inline
def _read_hexadecimal(data: Bytes, at: int, end: int) -> Address:
    """Groups shift in from the right. Those before `::` are set aside and moved up at the end."""
    high = low = head_high = head_low = groups = 0
    gap = -1
    while True:
        if peek(data, at, end) == COLON and peek(data, at + 1, end) == COLON and gap < 0:
            head_high, head_low, high, low, gap, at = high, low, 0, 0, groups, at + 2
            if hex_value(peek(data, at, end)) < 0:
                break
        elif groups > 0:
            if peek(data, at, end) != COLON or groups == 8:
                break
            at += 1
        start, bits = at, 16
        at, value = _read_group(data, at, end)
        if peek(data, at, end) == DOT:
            (at, value), bits = read_dotted(data, start, end), 32
        elif at == start:
            value = -1
        if value < 0:
            return INVALID, 0, 0, at
        high, low, groups = (
            high << bits | shift_right(low, 64 - bits),
            low << bits | value,
            groups + bits // 16,
        )
        if bits == 32:
            break
    following = peek(data, at, end)
    if (groups != 8 if gap < 0 else groups > 7) or is_letter(following) or is_digit(following):
        return INVALID, 0, 0, at
    for _ in range(8 - gap if gap > 0 else 0):
        head_high, head_low = head_high << 16 | shift_right(head_low, 48), head_low << 16
    return HEXADECIMAL, head_high | high, head_low | low, at


@apart
def _read_integer(data: Bytes, at: int, end: int) -> Address:
    """Up to 128 bits, kept as four 32-bit limbs so that carries have room."""
    start, first, second, third, fourth = at, 0, 0, 0, 0
    while is_digit(peek(data, at, end)):
        fourth = fourth * 10 + byte(data, at) - ZERO
        third = third * 10 + (fourth >> 32)
        second = second * 10 + (third >> 32)
        first = first * 10 + (second >> 32)
        if first > LOW_32:
            return INVALID, 0, 0, at
        second, third, fourth, at = second & LOW_32, third & LOW_32, fourth & LOW_32, at + 1
    whole = at > start and peek(data, at, end) != DOT
    return INTEGER if whole else INVALID, first << 32 | second, third << 32 | fourth, at


@inline
def host_mask(bits: int) -> tuple[int, int]:
    """The two words with the lowest `bits` bits set."""
    if bits == 0:
        return 0, 0
    return (0, shift_right(-1, 64 - bits)) if bits <= 64 else (shift_right(-1, 128 - bits), -1)
