"""From texts that should be entries to a block of ranges. Every kind of input ends here."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from seamline.kernels.points import FAMILIES
from seamline.kernels.text import Array, Ints, Spans, interleave, spans_of
from seamline.options import ListOptions
from seamline.pipelines.ranges.model import Block, Ranges, concatenate
from seamline.pipelines.ranges.reading.entries import FAULTS, NOT_ENTRY, Entries
from seamline.sources.rejects import Reject, Tally

if TYPE_CHECKING:
    import polars as pl

_BLOCK_RANGES = 4_000_000


@dataclass(frozen=True)
class EntryReader:
    """What a task needs to know about one input."""

    input: int
    stem: str
    options: ListOptions
    labelled: bool

    def labels(self, found: pl.Series | None, size: int, asked: bool) -> pl.Series:
        """The input's name stands in for a label that it does not have, unless that column was asked for."""
        import polars as pl

        if found is None:
            return pl.repeat(self.stem, size, eager=True).alias("")
        found = found.fill_null("").alias("")
        return found if asked else found.replace("", self.stem)

    def ranges(self, entries: Entries, labels: pl.Series | None, places: Ints) -> Iterator[Ranges]:
        for family in FAMILIES:
            ranges, rows = entries.of_family(family)
            if len(ranges) and labels is not None:
                positions = np.column_stack([np.full(len(ranges), self.input), places[rows]])
                ranges = replace(ranges, labels=labels[rows], positions=positions)
            if len(ranges):
                yield ranges


def join_cells(first: Spans, second: Spans, joiners: bytes, choice: Array | int = 0) -> Spans:
    """Two columns as one entry, with one of the `joiners` between them where the second is not empty."""
    at = np.zeros(first.size, np.int64) + choice
    return interleave(
        [first, Spans(spans_of([joiners]).data, at, at + (second.ends > second.starts)), second]
    )


def reject_faults(
    tally: Tally, entries: Entries, text_of: Callable[[int], bytes], line_of: Callable[[int], int]
) -> None:
    rows = np.flatnonzero(entries.outcomes >= NOT_ENTRY)
    tally.reject(
        len(rows),
        (Reject(line_of(row), FAULTS[entries.outcomes[row]], text_of(row)) for row in map(int, rows)),
    )


def gather_blocks(
    input: int, read: Callable[[Tally], Iterable[Iterable[Ranges]]], stop_early: bool
) -> Iterator[Block]:
    """Join the ranges of successive chunks into blocks of bounded size. `read` fills in the tally."""
    tally, held = Tally(input), list[Ranges]()

    def block() -> Block:
        families = [[ranges for ranges in held if ranges.family == family] for family in FAMILIES]
        done = replace(tally, counts=tally.counts.copy(), rejects=list(tally.rejects))
        done.counts["ranges"] = sum(map(len, held))
        tally.lines, tally.rejects = 0, []
        tally.counts.clear()
        held.clear()
        return Block([concatenate(pieces) for pieces in families if pieces], done)

    for chunk in read(tally):
        held.extend(chunk)
        if stop_early and tally.rejects:
            break
        if sum(map(len, held)) >= _BLOCK_RANGES:
            yield block()
    yield block()
