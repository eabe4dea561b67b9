"""From texts that should be entries to a block of ranges. Every kind of input ends here."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from seamline.kernels.points import FAMILIES
from seamline.kernels.text import Array, Ints, Spans, interleave, spans_of
from seamline.options import ListOptions
from seamline.pipelines.ranges.model import Block, Ranges, concatenate
from seamline.pipelines.ranges.reading.entries import FAULTS, NOT_ENTRY, Entries
from seamline.sources.rejects import Reject, Tally

if TYPE_CHECKING:
    import polars as pl

    from seamline.pipelines.ranges.attributes import Attributes

_BLOCK_RANGES = 4_000_000


class AttributeColumn(NamedTuple):
    """What a list gives for one attribute: a value for each row, null where the row has no such key."""

    values: pl.Series | None  # None if the list has no such column
    was_asked: bool = False  # whether it is the column that the user named, and not the format's own


class Listing(NamedTuple):
    """What every kind of list yields for a run of its rows."""

    entries: Entries
    places: Ints  # rising numbers that order the rows of one input
    columns: Mapping[str, AttributeColumn]  # one for each of the reader's attributes


@dataclass(frozen=True)
class EntryReader:
    """What a task needs to know about one input."""

    input: int
    stem: str
    options: ListOptions
    attributes: tuple[str, ...]  # the names of those that the job needs

    def ranges(self, listing: Listing, tally: Tally) -> Iterator[Ranges]:
        attributes = self._attributes(listing) if self.attributes else None
        if attributes:
            tally.counts["labelled"] += all(column.was_asked for column in listing.columns.values())
        for family in FAMILIES:
            ranges, rows = listing.entries.of_family(family)
            if len(ranges) and attributes:
                positions = np.column_stack([np.full(len(ranges), self.input), listing.places[rows]])
                ranges = replace(ranges, attributes=attributes.take(rows), positions=positions)
            if len(ranges):
                yield ranges

    def _attributes(self, listing: Listing) -> Attributes:
        """The input's name stands in for a missing value, and for an empty one unless that was asked for."""
        import polars as pl

        from seamline.pipelines.ranges.attributes import Attributes

        size = len(listing.places)
        if all(column.values is None for column in listing.columns.values()):
            table = pl.DataFrame({name: [self.stem] for name in listing.columns})
            return Attributes(table, np.zeros(size, np.uint32))
        filled = {}
        for name, (values, was_asked) in listing.columns.items():
            values = pl.repeat(self.stem, size, eager=True) if values is None else values.fill_null(self.stem)
            filled[name] = values if was_asked else values.replace("", self.stem)
        return Attributes.of_rows(pl.DataFrame(filled))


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


def gather_blocks(reader: EntryReader, read: Callable[[Tally], Iterable[Listing]]) -> Iterator[Block]:
    """Join the ranges of successive listings into blocks of bounded size. `read` fills in the tally."""
    tally, held = Tally(reader.input), list[Ranges]()

    def block() -> Block:
        families = [[ranges for ranges in held if ranges.family == family] for family in FAMILIES]
        done = replace(tally, counts=tally.counts.copy(), rejects=list(tally.rejects))
        done.counts["ranges"] = sum(map(len, held))
        tally.lines, tally.rejects = 0, []
        tally.counts.clear()
        held.clear()
        return Block([concatenate(pieces) for pieces in families if pieces], done)

    for listing in read(tally):
        held.extend(reader.ranges(listing, tally))
        if tally.rejects and not reader.options.skip_bad:
            break
        if sum(map(len, held)) >= _BLOCK_RANGES:
            yield block()
    yield block()
