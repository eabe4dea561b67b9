"""The rows of a long result, cut out of MySQL's packets by kernels. The connector takes microseconds a value.

A packet is three bytes of length, one of sequence, and a payload. A row's payload is its values, each as text
after its length. A payload that fills a packet goes on in the next.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from mysql.connector.errorcode import CR_MALFORMED_PACKET
from mysql.connector.errors import InterfaceError, get_exception

from seamline.engines.base import MIB
from seamline.kernels.compiled import inline, kernel
from seamline.kernels.machine import byte, word
from seamline.kernels.text import Array, Bytes, Ints, Spans, buffer, ints, spans_of

ITEM_BYTES, ITEM_ROWS = 8 * MIB, 100_000  # a row in these bytes never fills a packet
_HEADER, _FULL_PACKET = 4, 0xFFFFFF
# The first byte of a value. A lower one is the length itself, and after a higher one it takes eight bytes.
_NULL, _TWO_BYTES, _THREE_BYTES = 0xFB, 0xFC, 0xFD
# The first byte of a payload that is no row. A row begins with _END only if it fills a packet.
_END, _ERROR = 0xFE, 0xFF

# Fills the start of a buffer with at least one byte, and returns how many.
Receive = Callable[[memoryview], int]


class Values(NamedTuple):
    """One column of some rows."""

    texts: Spans
    is_null: Array


def read_rows(receive: Receive, width: int) -> Iterator[list[Values]]:
    """The same result gives the same items, however its bytes arrive."""
    packets = _Packets(receive)
    while True:
        rows = packets.short_rows()
        if not rows.size:
            payload = packets.payload()
            if payload[0] == _ERROR:
                raise get_exception(bytes(_HEADER) + payload)
            if payload[0] == _END and len(payload) < _FULL_PACKET:
                return
            rows = spans_of([payload])
        yield _columns(rows, width)


class _Packets:
    def __init__(self, receive: Receive) -> None:
        self._receive = receive
        self._waiting = memoryview(b"")  # received, and not yet handed out

    def short_rows(self) -> Spans:
        """The payloads of the next rows, as far as they fit in one item."""
        data, starts, ends = buffer(ITEM_BYTES), ints(ITEM_ROWS), ints(ITEM_ROWS)
        room, filled, at, count = data.data[:ITEM_BYTES], len(self._waiting), 0, 0
        room[:filled] = self._waiting
        while True:
            at, count, wants_more = _find_rows(data, at, filled, count, starts, ends)
            if not wants_more or filled == ITEM_BYTES:
                self._waiting = room[at:filled]
                return Spans(data, starts[:count], ends[:count])
            filled += self._receive(room[filled:])

    def payload(self) -> bytes:
        """The next one, of any kind and length."""
        pieces: list[bytearray] = []
        while not pieces or len(pieces[-1]) == _FULL_PACKET:
            pieces.append(self._take(int.from_bytes(self._take(_HEADER)[:-1], "little")))
        return b"".join(pieces)

    def _take(self, size: int) -> bytearray:
        taken, filled = bytearray(size), min(size, len(self._waiting))
        taken[:filled], self._waiting = self._waiting[:filled], self._waiting[filled:]
        while filled < size:
            filled += self._receive(memoryview(taken)[filled:])
        return taken


def _columns(rows: Spans, width: int) -> list[Values]:
    starts, ends, marks = (ints((width, rows.size)) for _ in range(3))
    if not _cut_values(rows.data, rows.starts, rows.ends, starts, ends, marks):
        raise InterfaceError(errno=CR_MALFORMED_PACKET)
    return [Values(Spans(rows.data, starts[at], ends[at]), marks[at] == _NULL) for at in range(width)]


@kernel
def _find_rows(data: Bytes, at: int, end: int, count: int, starts: Ints, ends: Ints) -> tuple[int, int, bool]:
    """Add whole rows. Return where they end, their count, and whether only a lack of bytes stopped it."""
    while count < len(starts):
        start = at + _HEADER
        stop = start + (word(data, at) & _FULL_PACKET)
        if start > end or stop > end:
            return at, count, True
        if byte(data, start) in (_END, _ERROR):
            break
        starts[count], ends[count] = start, stop
        at, count = stop, count + 1
    return at, count, False


@kernel
def _cut_values(data: Bytes, row_starts: Ints, row_ends: Ints, starts: Ints, ends: Ints, marks: Ints) -> bool:
    """Store each value's span and first byte. Return whether the values fill their rows exactly."""
    for row in range(len(row_starts)):
        at = row_starts[row]
        for column in range(len(starts)):
            marks[column, row] = byte(data, at)
            at, size = _read_length(data, at)
            if not 0 <= size <= row_ends[row] - at:
                return False
            starts[column, row], ends[column, row] = at, at + size
            at += size
        if at != row_ends[row]:
            return False
    return True


@inline
def _read_length(data: Bytes, at: int) -> tuple[int, int]:
    """Return the position after it, and its value."""
    mark = byte(data, at)
    if mark < _NULL:
        return at + 1, mark
    if mark == _NULL:
        return at + 1, 0
    if mark == _TWO_BYTES:
        return at + 3, word(data, at + 1) & 0xFFFF
    if mark == _THREE_BYTES:
        return at + 4, word(data, at + 1) & 0xFFFFFF
    return at + 9, word(data, at + 1)
