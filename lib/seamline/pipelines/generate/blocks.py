"""Samples are made in blocks of a fixed size, each from its own seed, by picking from tables of text."""

import functools
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import NamedTuple

import numpy as np

from seamline.kernels.text import Array, Ints, Spans, interleave, repeated, spans_of

BLOCK_ROWS = 32_768
START = int(datetime(2024, 3, 1, 10, tzinfo=UTC).timestamp())
MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")


class Draw(NamedTuple):
    """Rows `[start, start + size)` of one file."""

    start: int
    size: int
    file: int = 0

    def random(self, seed: int) -> np.random.Generator:
        return np.random.default_rng([seed, self.file, self.start])


def blocks_of(rows: range, file: int = 0) -> list[Draw]:
    return [Draw(start, min(BLOCK_ROWS, rows.stop - start), file) for start in rows[::BLOCK_ROWS]]


def skewed(random: np.random.Generator, choices: int, size: int) -> Ints:
    """Indices of which the first few come up far more often than the rest."""
    even = random.random(size)
    return (even * even * even * choices).astype(np.int64)


def weighted(random: np.random.Generator, weights: Sequence[int], size: int) -> Ints:
    tickets = np.repeat(np.arange(len(weights)), weights)
    return tickets[random.integers(len(tickets), size=size)]


def pick(random: np.random.Generator, weights: Mapping[bytes, int], size: int) -> Spans:
    return spans_of(list(weights)).take(weighted(random, list(weights.values()), size))


@functools.cache
def numerals(pattern: bytes, count: int) -> Spans:
    return spans_of([pattern % number for number in range(count)])


def clock(seconds: Ints, layout: str) -> list[Spans]:
    """Epoch seconds as two columns: all up to the minute in a layout for `str.format`, and the second."""
    minutes = seconds // 60
    earliest, latest = int(minutes.min()), int(minutes.max())
    if latest - earliest < len(minutes):
        distinct, rows = np.arange(earliest, latest + 1), minutes - earliest
    else:
        distinct, rows = np.unique(minutes, return_inverse=True)
    moments = [datetime.fromtimestamp(60 * minute, UTC) for minute in distinct.tolist()]
    texts = [layout.format(moment, month=MONTHS[moment.month - 1]).encode() for moment in moments]
    return [spans_of(texts).take(rows), numerals(b"%02d", 60).take(seconds % 60)]


def lines(*pieces: Spans | bytes) -> Array:
    """Join columns and constant text, row by row."""
    size = next(piece.size for piece in pieces if isinstance(piece, Spans))
    rows = interleave([piece if isinstance(piece, Spans) else repeated(piece, size) for piece in pieces])
    return rows.data[: rows.ends[-1]]
