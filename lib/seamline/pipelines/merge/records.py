"""Records in memory: as they are read, as they travel between tasks, and in their final order."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from seamline.kernels.compiled import kernel
from seamline.kernels.machine import copy, prefetch
from seamline.kernels.order import run_starts, stable_order
from seamline.kernels.text import PADDING, Bytes, Ints, Spans, buffer, pack
from seamline.pipelines.merge.blocks import MEMORY_PER_LINE
from seamline.pipelines.merge.cuts import Weighed

_CACHE_LINE = 64
_NUMBERS = 3  # size, time and position


class Piece(NamedTuple):
    """Records on their way to one stretch, as plain bytes, which are quick to pickle."""

    turn: int  # orders the pieces from one task, as the records in a DataFrame's row share a position
    text: bytes
    numbers: bytes
    levels: bytes

    @property
    def nbytes(self) -> int:
        return len(self.text) + len(self.numbers) + len(self.levels)

    def weighed(self) -> Weighed:
        sizes, times, positions = np.frombuffer(self.numbers, np.int64).reshape(-1, _NUMBERS).T
        return Weighed(times, positions, sizes + MEMORY_PER_LINE)


class Records(NamedTuple):
    """In order of position. Each text includes its last line end."""

    text: Spans
    times: Ints
    positions: Ints
    levels: Bytes  # all 0 unless they are needed

    @property
    def nbytes(self) -> int:
        return self.text.data.nbytes + 4 * self.times.nbytes

    def take(self, rows: Ints) -> "Records":
        return Records(self.text.take(rows), self.times[rows], self.positions[rows], self.levels[rows])

    def pieces(self, stretches: Ints, turn: int = 0) -> Iterator[tuple[int, Piece]]:
        """Deal the records to the stretches given for them."""
        order = stable_order(stretches)
        starts = run_starts(stretches[order]).tolist()
        text, times, positions, levels = self.take(order)
        numbers = np.column_stack([text.ends - text.starts, times, positions])
        for start, end in zip(starts, [*starts[1:], len(order)], strict=False):
            content = pack(text.take(slice(start, end))).data[:-PADDING].tobytes()
            columns = numbers[start:end].tobytes(), levels[start:end].tobytes()
            yield int(stretches[order[start]]), Piece(turn, content, *columns)


def from_pieces(pieces: list[Piece]) -> Records:
    """Empties the list, so that a slice is not held twice."""
    pieces.sort(key=lambda piece: piece.turn)
    data = np.frombuffer(bytearray().join([*(piece.text for piece in pieces), bytes(PADDING)]), np.uint8)
    numbers = np.frombuffer(b"".join(piece.numbers for piece in pieces), np.int64)
    levels = np.frombuffer(b"".join(piece.levels for piece in pieces), np.uint8)
    pieces.clear()
    sizes, times, positions = numbers.reshape(-1, _NUMBERS).T
    ends = np.cumsum(sizes)
    order = np.argsort(positions, kind="stable")  # quick, as each piece is in order
    return Records(Spans(data, ends - sizes, ends), times, positions, levels).take(order)


class Slice(NamedTuple):
    """A stretch of the result: `records` in `order`, after `before` records in earlier slices."""

    records: Records
    order: Ints
    before: int

    @property
    def nbytes(self) -> int:
        return self.records.nbytes + self.order.nbytes

    def text(self) -> Bytes:
        target = buffer(len(self.records.text.data))
        return target[: _interlace(*self.records.text, self.order, target)]


@kernel
def _interlace(data: Bytes, starts: Ints, ends: Ints, order: Ints, target: Bytes) -> int:
    """Each file is read forwards, so what follows a record is asked for now, and is there in its turn."""
    at = 0
    for row in order:
        start, end = starts[row], ends[row]
        for lines in (1, 2, 3):
            prefetch(data, end + lines * _CACHE_LINE)
        prefetch(starts, row + _CACHE_LINE // 8)
        prefetch(ends, row + _CACHE_LINE // 8)
        at = copy(target, at, data, start, end - start)
    return at
