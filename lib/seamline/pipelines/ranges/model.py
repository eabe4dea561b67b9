"""Ranges of one family as arrays, and what reading a stretch of input gives."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from seamline.kernels.points import family_of
from seamline.kernels.text import Array, Ints
from seamline.sources.rejects import Tally

if TYPE_CHECKING:
    import polars as pl


@dataclass(frozen=True)
class Ranges:
    """Both ends are inclusive. Labels, or set names, and positions are there only for jobs that need them."""

    firsts: Array
    lasts: Array
    labels: pl.Series | None = None
    positions: Ints | None = None  # (n, 2): the input, and the place in it

    def __len__(self) -> int:
        return len(self.firsts)

    @property
    def family(self) -> int:
        return family_of(self.firsts)

    @property
    def nbytes(self) -> int:
        return self.firsts.nbytes * 2 + len(self) * 40 * (self.labels is not None)

    def take(self, rows: Ints | slice) -> Ranges:
        return Ranges(
            self.firsts[rows],
            self.lasts[rows],
            None if self.labels is None else self.labels[rows],
            None if self.positions is None else self.positions[rows],
        )


def concatenate(pieces: Sequence[Ranges]) -> Ranges:
    if len(pieces) == 1:
        return pieces[0]
    labels = None
    if pieces[0].labels is not None:
        import polars as pl

        labels = pl.concat([piece.labels for piece in pieces if piece.labels is not None], rechunk=True)
    positions = [piece.positions for piece in pieces if piece.positions is not None]
    return Ranges(
        np.concatenate([piece.firsts for piece in pieces]),
        np.concatenate([piece.lasts for piece in pieces]),
        labels,
        np.concatenate(positions) if positions else None,
    )


@dataclass(frozen=True)
class Block:
    """The ranges of a stretch of one input: at most one `Ranges` for each family, none of them empty."""

    families: list[Ranges]
    tally: Tally

    @property
    def nbytes(self) -> int:
        return sum(ranges.nbytes for ranges in self.families)
