"""Stable ordering by integer keys, on NumPy's vectorised sort."""

import numpy as np

from seamline.kernels.text import Array, Ints

_SHORT = np.iinfo(np.uint16).max


def stable_order(*keys: Array) -> Ints:
    """The rows in order of the keys, the first key most significant, ties in row order.

    `argsort` is several times slower than `sort`, so each pass sorts words that hold the row's number
    below as many of a key's bits as fit, least significant bits first.
    """
    size = len(keys[0])
    rows = np.arange(size, dtype=np.uint64)
    if size < 2:
        return rows.view(np.int64)
    row_bits = (size - 1).bit_length()
    order: Ints | None = None
    for key in reversed(keys):
        distance = (key - key.min()).astype(np.uint64, copy=False)
        used = int(np.bitwise_or.reduce(distance))
        if order is None and 0 < used <= _SHORT:  # NumPy sorts such keys by counting
            order = np.argsort(distance.astype(np.uint16), kind="stable")
            continue
        for shift in range(max((used & -used).bit_length() - 1, 0), used.bit_length(), 64 - row_bits):
            words = (distance if order is None else distance[order]) >> shift
            words <<= row_bits
            words |= rows
            words.sort()
            words &= (1 << row_bits) - 1
            order = words.view(np.int64) if order is None else order[words.view(np.int64)]
    return rows.view(np.int64) if order is None else order


def run_starts(values: Array) -> Ints:
    """The rows whose value differs from the one before, the first row included."""
    return np.flatnonzero(np.concatenate([[True], values[1:] != values[:-1]])[: len(values)])


def groups(keys: Array) -> list[tuple[int, Ints]]:
    """Each key with its rows, in order."""
    order = stable_order(keys)
    starts = run_starts(keys[order])
    return list(zip(keys[order[starts]].tolist(), np.split(order, starts[1:]), strict=False))
