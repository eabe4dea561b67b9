"""Arrays of addresses as points on a line.

IPv4 points are uint32. Wider points are big-endian byte strings, which NumPy compares and searches in
address order, so the same array code serves both families.
"""

import numpy as np

from seamline.kernels.order import run_starts, stable_order
from seamline.kernels.text import Array, Ints

FAMILIES = (4, 6)
DTYPES: dict[int, np.dtype[np.generic]] = {4: np.dtype(np.uint32), 6: np.dtype("S16")}
BITS = {4: 32, 6: 128}


def family_of(points: Array) -> int:
    return 4 if points.dtype == DTYPES[4] else 6


def words(points: Array) -> list[Array]:
    """The points as unsigned numbers, most significant word first."""
    if family_of(points) == 4:
        return [points]
    table = np.ascontiguousarray(points).view(">u8").reshape(len(points), points.itemsize // 8)
    return [column.astype(np.uint64) for column in table.T]


def from_words(columns: list[Array]) -> Array:
    if len(columns) == 1:
        return columns[0].astype(np.uint32, copy=False)
    table = np.empty((len(columns[0]), len(columns)), ">u8")
    for index, column in enumerate(columns):
        table[:, index] = column.view(np.uint64)
    return table.view(f"S{8 * len(columns)}").ravel()


def high_and_low(points: Array) -> tuple[Ints, Ints]:
    """The two words that kernels take."""
    if family_of(points) == 4:
        return np.zeros(len(points), np.int64), points.astype(np.int64)
    high, low = words(points)
    return high.view(np.int64), low.view(np.int64)


def from_high_and_low(family: int, high: Ints, low: Ints) -> Array:
    return from_words([low] if family == 4 else [high, low])


def step(points: Array, by: int) -> Array:
    """The next (1) or previous (-1) points, wrapping at the ends of the line."""
    columns, carry = words(points), np.True_
    for index in reversed(range(len(columns))):
        before = columns[index]
        columns[index] = before + carry if by > 0 else before - carry
        if index:
            carry = carry & ((columns[index] if by > 0 else before) == 0)
    return from_words(columns)


def order(points: Array) -> Ints:
    return stable_order(*words(points))


def sort(points: Array) -> Array:
    return np.sort(points) if family_of(points) == 4 else points[order(points)]


def ranks(points: Array) -> tuple[Array, Ints]:
    """The distinct points in order, and each point's index among them."""
    rows = order(points)
    ordered = points[rows]
    starts = run_starts(ordered)
    indices = np.empty(len(points), np.int64)
    indices[rows] = np.repeat(np.arange(len(starts)), np.diff(starts, append=len(points)))
    return ordered[starts], indices


def widths(firsts: Array, lasts: Array) -> list[Array]:
    """`lasts - firsts` as words."""
    result, borrow = [], np.False_
    for first, last in zip(reversed(words(firsts)), reversed(words(lasts)), strict=True):
        result.append(last - first - borrow)
        borrow = (last < first) | ((last == first) & borrow)
    return result[::-1]


def count_addresses(firsts: Array, lasts: Array) -> int:
    total = 0
    for column in widths(firsts, lasts):
        wide = column.astype(np.uint64)
        total = (total << 64) + (int((wide >> 32).sum()) << 32) + int((wide & 0xFFFFFFFF).sum())
    return total + len(firsts)
