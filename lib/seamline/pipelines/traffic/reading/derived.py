"""The fields that are worked out from another: `route`, `subnet` and `bot`."""

from collections.abc import Callable

from seamline.kernels.compiled import inline, kernel
from seamline.kernels.machine import byte, copy, put_word
from seamline.kernels.text import DASH, SLASH, Bytes, Ints, Spans, buffer, find, hex_value, ints
from seamline.parse.address_text import put_address
from seamline.parse.addresses import is_ipv4, read_peer
from seamline.pipelines.traffic.reading.bots import bots

_ID, _SLASH_24, _SLASH_48 = (int.from_bytes(text, "little") for text in (b":id", b"/24", b"/48"))
_MARK_SIZE = 3  # of each of those
_FEWEST_HEX_DIGITS = 16
_UUID_SIZE = 36
_UUID_DASHES = sum(1 << place for place in (8, 13, 18, 23))
_LONGEST_SUBNET = len("ffff:ffff:ffff::/48")


def routes(paths: Spans) -> Spans:
    """Each segment that is a number, a UUID or a long run of hex digits becomes `:id`."""
    # At worst every other byte is a digit, and grows to three.
    text, offsets = buffer(2 * int((paths.ends - paths.starts + 1).sum())), ints(paths.size + 1)
    _routes(*paths, text, offsets)
    return Spans(text, offsets[:-1], offsets[1:])


def subnets(clients: Spans) -> Spans:
    """The /24 or /48 of each address. A host name has none."""
    text, offsets = buffer(_LONGEST_SUBNET * clients.size), ints(clients.size + 1)
    _subnets(*clients, text, offsets)
    return Spans(text, offsets[:-1], offsets[1:])


DERIVERS: dict[str, Callable[[Spans], Spans]] = {"route": routes, "subnet": subnets, "bot": bots}


@inline
def _is_id(data: Bytes, start: int, end: int) -> bool:
    size, highest, dashes = end - start, 0, 0
    for place in range(size):
        digit = hex_value(byte(data, start + place))
        if digit < 0:
            if size != _UUID_SIZE or byte(data, start + place) != DASH:
                return False
            dashes |= 1 << place
        highest = max(highest, digit)
    if dashes:
        return dashes == _UUID_DASHES
    return size >= _FEWEST_HEX_DIGITS or (size > 0 and highest <= 9)


@kernel
def _routes(data: Bytes, starts: Ints, ends: Ints, text: Bytes, offsets: Ints) -> None:
    to = offsets[0] = 0
    for row in range(len(starts)):
        at = copied = starts[row]
        end = ends[row]
        while at < end:
            after = find(data, at, end, SLASH, SLASH)
            if _is_id(data, at, after):
                to = copy(text, to, data, copied, at - copied)
                put_word(text, to, _ID)
                to, copied = to + _MARK_SIZE, after
            at = after + 1
        to = offsets[row + 1] = copy(text, to, data, copied, end - copied)


@kernel
def _subnets(data: Bytes, starts: Ints, ends: Ints, text: Bytes, offsets: Ints) -> None:
    at = offsets[0] = 0
    for row in range(len(starts)):
        is_address, high, low = read_peer(data, starts[row], ends[row])
        if is_address:
            if is_ipv4(high, low):
                at, length = put_address(text, at, 4, high, low & ~0xFF), _SLASH_24
            else:
                at, length = put_address(text, at, 6, high & ~0xFFFF, 0), _SLASH_48
            put_word(text, at, length)
            at += _MARK_SIZE
        offsets[row + 1] = at
