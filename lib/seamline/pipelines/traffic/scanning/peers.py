"""Tells what a text is as the name of a machine. It is the test of a client, a host and a forwarded field."""

import numpy as np

from seamline.fields import Peer
from seamline.kernels.compiled import inline, kernel
from seamline.kernels.machine import byte, matches, word
from seamline.kernels.text import (
    CLOSE_BRACKET,
    COLON,
    COMMA,
    DASH,
    DOT,
    PLUS,
    SPACE,
    Bytes,
    Ints,
    Spans,
    find,
    is_digit,
    look_ahead,
    read_number,
)
from seamline.parse.addresses import read_peer

NEITHER, ABSENT, NAME, ADDRESS, WITH_PORT, CHAIN = map(int, Peer)
_LONGEST_IPV4 = 15
_UNIX, _UNKNOWN = (int.from_bytes(text, "little") for text in (b"unix:", b"unknown"))
_IN_NAME = np.array([code > 0x7F or chr(code).isalnum() or chr(code) in "._-*@" for code in range(256)])
_IN_MASKED = np.array([chr(code) in "0123456789abcdefABCDEF:.xX*" for code in range(256)])


def peer_kinds(texts: Spans) -> Bytes:
    """A Peer for each text. A chain is judged by its last hop, since a stranger wrote the others."""
    kinds = np.empty(texts.size, np.uint8)
    _peer_kinds(*texts, kinds)
    return kinds


@inline
def _is_dotted(data: Bytes, at: int, end: int) -> bool:
    """A glance that suffices for most clients, and has no branch on their digits."""
    if not 0 < end - at <= _LONGEST_IPV4:
        return False
    inside = (1 << (end - at)) - 1
    dots = matches(data, at, DOT) & inside
    dots &= dots - 1
    dots &= dots - 1
    marks = (matches(data, at, COLON) | matches(data, at, SPACE) | matches(data, at, COMMA)) & inside
    has_three_dots = (dots != 0) & (dots & (dots - 1) == 0)
    return has_three_dots & (marks == 0) & is_digit(byte(data, at)) & is_digit(byte(data, end - 1))


@inline
def _is_name(data: Bytes, at: int, end: int) -> bool:
    """A host name with any port, a Unix socket, or an IPv6 address that is masked or has a bare port."""
    if end - at >= 5 and word(data, at) & 0xFF_FFFF_FFFF == _UNIX:
        return True
    after = at
    while after < end and _IN_NAME[byte(data, after)]:
        after += 1
    if after == end or (byte(data, after) == COLON and read_number(data, after + 1, end)[0] == end):
        return True
    colons = 0
    while at < end and _IN_MASKED[byte(data, at)]:
        at, colons = at + 1, colons + (byte(data, at) == COLON)
    return at == end and colons > 2


@inline
def _kind(data: Bytes, at: int, end: int) -> int:
    hop = end if find(data, at, end, COMMA, COMMA) < end else at
    while hop > at and byte(data, hop - 1) != COMMA:
        hop -= 1
    is_chain = hop > at
    while hop < end and byte(data, hop) in (SPACE, PLUS):  # IIS writes a space as a plus
        hop += 1
    size = end - hop
    if size == 0 or (size == 1 and byte(data, hop) == DASH):
        return ABSENT
    if size == 7 and word(data, hop) & 0xFF_FFFF_FFFF_FFFF == _UNKNOWN:
        return ABSENT
    if not read_peer(data, hop, end)[0]:
        return NAME if _is_name(data, hop, end) else NEITHER
    if is_chain:
        return CHAIN
    is_ipv4 = find(data, hop, end, DOT, DOT) < find(data, hop, end, COLON, COLON) < end
    return WITH_PORT if is_ipv4 or find(data, hop, end, CLOSE_BRACKET, CLOSE_BRACKET) < end - 1 else ADDRESS


@kernel
def _peer_kinds(data: Bytes, starts: Ints, ends: Ints, kinds: Bytes) -> None:
    for row in range(len(starts)):
        look_ahead(data, starts, row)
        at, end = starts[row], ends[row]
        kinds[row] = ADDRESS if _is_dotted(data, at, end) else _kind(data, at, end)
