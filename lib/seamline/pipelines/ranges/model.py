"""Ranges of one family as arrays, and what reading a stretch of input gives."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from seamline.kernels.points import family_of
from seamline.kernels.text import Array, Ints
from seamline.sources.rejects import Reject, Tally

if TYPE_CHECKING:
    from seamline.pipelines.ranges.attributes import Attributes

# The names of attribute columns, which are also those of the result's columns.
LABEL, SET = "label", "set"


@dataclass(frozen=True)
class Ranges:
    """Both ends are inclusive. Attributes and positions are there only for jobs that need them."""

    firsts: Array
    lasts: Array
    attributes: Attributes | None = None
    positions: Ints | None = None  # (n, 2): the input, and the byte or row in it where the entry is

    def __len__(self) -> int:
        return len(self.firsts)

    @property
    def family(self) -> int:
        return family_of(self.firsts)

    @property
    def nbytes(self) -> int:
        return self.firsts.nbytes * 2 + sum(
            more.nbytes for more in (self.attributes, self.positions) if more is not None
        )

    def take(self, rows: Ints | slice) -> Ranges:
        return Ranges(
            self.firsts[rows],
            self.lasts[rows],
            None if self.attributes is None else self.attributes.take(rows),
            None if self.positions is None else self.positions[rows],
        )


def concatenate(pieces: Sequence[Ranges]) -> Ranges:
    if len(pieces) == 1:
        return pieces[0]
    attributes = [piece.attributes for piece in pieces if piece.attributes is not None]
    positions = [piece.positions for piece in pieces if piece.positions is not None]
    return Ranges(
        np.concatenate([piece.firsts for piece in pieces]),
        np.concatenate([piece.lasts for piece in pieces]),
        attributes[0].concatenate(attributes) if attributes else None,
        np.concatenate(positions) if positions else None,
    )


class ExampleRow(NamedTuple):
    line: int
    text: bytes
    fields: list[tuple[str, str]]


@dataclass
class ListTally(Tally):
    left_out: int = 0  # ranges that selectors, or the format itself, did not keep
    fields: set[str] = field(default_factory=set)  # of those that were asked for, the ones that it has
    keys: set[str] = field(default_factory=set)  # some that it does have, if no header names them
    actions: set[tuple[str, str]] = field(default_factory=set)  # the field and each word in it that was kept
    example: ExampleRow | None = None
    cut: Reject | None = None  # the last row so far, if it seems cut short; its line counts from the end

    def handed_over(self) -> ListTally:
        """What was tallied so far. The counts begin anew."""
        done = replace(self, fields=set(self.fields), keys=set(self.keys), actions=set(self.actions))
        self.lines, self.left_out, self.counts, self.rejects = 0, 0, Counter(), []
        return done


@dataclass(frozen=True)
class Block:
    """The ranges of a stretch of one input: at most one `Ranges` for each family, none of them empty."""

    families: list[Ranges]
    tally: ListTally

    @property
    def nbytes(self) -> int:
        return sum(ranges.nbytes for ranges in self.families)
