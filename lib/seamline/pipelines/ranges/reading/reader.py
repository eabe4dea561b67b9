"""From texts that should be entries to a block of ranges. Every kind of input ends here."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from seamline.kernels.points import FAMILIES
from seamline.kernels.text import Array, Ints, Spans, interleave, spans_of
from seamline.options import ListOptions
from seamline.parse.names import pick
from seamline.pipelines.ranges.model import LABEL, Block, ExampleRow, ListTally, Ranges, concatenate
from seamline.pipelines.ranges.reading.entries import FAULTS, LEFT_OUT, NOT_ENTRY, NOTHING, Entries
from seamline.sources.rejects import Reject

if TYPE_CHECKING:
    import polars as pl

    from seamline.conditions.language import Condition
    from seamline.pipelines.ranges.attributes import Attributes
    from seamline.pipelines.ranges.recognising.columns import Columns

_BLOCK_RANGES = 4_000_000
_ACTIONS = 100  # a column with more words than this is about something else


class Listing(NamedTuple):
    """What every kind of list yields for a run of its rows."""

    entries: Entries
    places: Callable[[], Ints]  # numbers by which the earlier of two equal ranges is told
    lines: Callable[[], Ints]  # of each row, from 0, after those that are tallied
    line_count: int
    text_of: Callable[[int], bytes]
    # The values of a field as the user names it, or of the list's own label for None. None if it has none.
    values_of: Callable[[str | None], pl.Series | None]
    codes: Array | None = None  # if rows share their values: each row's place among them
    action: str | None = None  # the field that says whether a row allows or denies
    names: Sequence[str] = ()  # of its fields
    more_faults: Callable[[], list[Reject]] = list  # that depend on which entries the selectors keep


class Wanted(NamedTuple):
    """Where an attribute comes from."""

    field: str | None = None  # None for the list's own label
    is_required: bool = True  # else a list without the field keeps its own labels


@dataclass(frozen=True)
class EntryReader:
    """What a task needs to know about one input."""

    input: int
    stem: str
    options: ListOptions
    attributes: Mapping[str, Wanted] = field(default_factory=dict)
    conditions: tuple[Condition, ...] = ()
    unused: Sequence[str] = ()  # fields that must exist, though the job has no use for them
    keeps_types: bool = False
    keeps_lines: bool = False  # so a range's position is its line within the block

    @property
    def required_fields(self) -> list[str]:
        labels = [wanted.field for wanted in self.attributes.values() if wanted.field and wanted.is_required]
        return list(
            dict.fromkeys([*(condition.field for condition in self.conditions), *labels, *self.unused])
        )

    def columns_read(self, columns: Columns) -> list[int]:
        """Those of a table that it looks at, beside the ranges."""
        asked = [columns.index_of(name) for name in self.fields]
        has_label = (
            self.options.explain
            or None in asked
            or any(wanted.field is None for wanted in self.attributes.values())
        )
        return [
            column
            for column in (*asked, columns.action, columns.label if has_label else None)
            if column is not None
        ]

    @property
    def fields(self) -> list[str]:
        labels = [wanted.field for wanted in self.attributes.values() if wanted.field]
        return list(dict.fromkeys([*self.required_fields, *labels]))

    def ranges(self, listing: Listing, tally: ListTally) -> Iterator[Ranges]:
        listing = listing._replace(values_of=cache(listing.values_of))
        tally.fields.update(name for name in self.fields if self._values(listing, name) is not None)
        outcomes = listing.entries.outcomes
        if (is_left_out := outcomes == LEFT_OUT).any():
            tally.left_out += int(np.count_nonzero(is_left_out))
            outcomes[is_left_out] = NOTHING
        for condition in self.conditions:
            self._select(listing, condition, tally)
        _reject_faults(listing, tally)
        if listing.action:
            self._note_actions(listing, listing.action, tally)
        if self.options.explain and not tally.example:
            tally.example = self._example(listing, tally.lines)
        if self.attributes:
            attributes = self._attributes(listing)
            places = listing.lines() + tally.lines if self.keeps_lines else listing.places()
        tally.lines += listing.line_count
        for family in FAMILIES:
            ranges, rows = listing.entries.of_family(family)
            if len(ranges) and self.attributes:
                positions = np.column_stack([np.full(len(ranges), self.input), places[rows]])
                ranges = replace(ranges, attributes=attributes.take(rows), positions=positions)
            if len(ranges):
                yield ranges

    def _values(self, listing: Listing, name: str) -> pl.Series | None:
        values = listing.values_of(name)
        return listing.values_of(None) if values is None and name.lower() == LABEL else values

    def _select(self, listing: Listing, condition: Condition, tally: ListTally) -> None:
        """A row that is left out need be no entry, unless it lacks the field too, as a cut row does."""
        import polars as pl

        from seamline.pipelines.ranges.attributes import as_text
        from seamline.pipelines.ranges.reading.records.comparing import holds, require_comparable

        outcomes, values = listing.entries.outcomes, self._values(listing, condition.field)
        if values is None:
            size = len(outcomes) if listing.codes is None else int(listing.codes.max(initial=0)) + 1
            values = pl.repeat(None, size, dtype=pl.String, eager=True)
        rows = slice(None) if listing.codes is None else listing.codes
        is_range = (outcomes != NOTHING) & (outcomes < NOT_ENTRY)
        require_comparable(condition, values.filter(is_range) if listing.codes is None else values)
        fails = ~holds(condition, values)[rows]
        if (is_stranger := fails & (outcomes == NOT_ENTRY)).any():
            outcomes[is_stranger & (as_text(values).fill_null("") != "").to_numpy()[rows]] = NOTHING
        tally.left_out += int(np.count_nonzero(fails & is_range))
        outcomes[fails & is_range] = NOTHING

    def _note_actions(self, listing: Listing, action: str, tally: ListTally) -> None:
        """A job that shows each row's action does not confuse them."""
        from seamline.pipelines.ranges.attributes import as_text

        if self.keeps_lines or (values := listing.values_of(action)) is None:
            return
        shown = (self._values(listing, wanted.field) for wanted in self.attributes.values() if wanted.field)
        if not any(own is not None and own.equals(values) for own in shown):
            kept = values.filter(np.isin(listing.entries.outcomes, FAMILIES))
            tally.actions.update(
                (action, word) for word in as_text(kept).drop_nulls().unique().head(_ACTIONS)
            )

    def _example(self, listing: Listing, lines_before: int) -> ExampleRow | None:
        from seamline.pipelines.ranges.attributes import as_text

        if not len(rows := np.flatnonzero(np.isin(listing.entries.outcomes, FAMILIES))):
            return None
        row = int(rows[0])
        at = row if listing.codes is None else int(listing.codes[row])
        columns: dict[str, pl.Series | str | None] = {
            name: listing.values_of(name) for name in (*listing.names, *self.fields)
        }
        for name, wanted in (self.attributes or {LABEL: Wanted()}).items():
            columns[name] = self._attribute(listing, wanted)
        fields = [("range", listing.entries.written(row))]
        for name, values in columns.items():
            if values is not None and name != "range":
                fields.append(
                    (name, values if isinstance(values, str) else as_text(values[at : at + 1])[0] or "")
                )
        return ExampleRow(lines_before + int(listing.lines()[row]), listing.text_of(row), fields)

    def _attributes(self, listing: Listing) -> Attributes:
        import polars as pl

        from seamline.pipelines.ranges.attributes import Attributes

        columns = {name: self._attribute(listing, wanted) for name, wanted in self.attributes.items()}
        table = pl.select(pl.lit(values).alias(name) for name, values in columns.items())
        if not any(isinstance(values, pl.Series) for values in columns.values()):
            return Attributes(table, np.zeros(len(listing.entries.outcomes), np.uint32))
        return Attributes.of_rows(table) if listing.codes is None else Attributes(table, listing.codes)

    def _attribute(self, listing: Listing, wanted: Wanted) -> pl.Series | str | None:
        """A value for each row, or one for all. The input's name stands in for a label that is missing."""
        from seamline.pipelines.ranges.attributes import as_text

        values = self._values(listing, wanted.field) if wanted.field else None
        if wanted.field and wanted.is_required:
            if self.keeps_types:
                return values
            return "" if values is None else as_text(values).fill_null("")
        if values is not None:
            return as_text(values).fill_null(self.stem if listing.codes is None else "")
        own = listing.values_of(None)
        if own is None:
            return self.stem
        if listing.codes is not None:  # a database's name is no stand-in for a country
            return own if self.keeps_types else as_text(own).fill_null("")
        if self.keeps_types and own.dtype.to_python() is not str:
            return own
        return as_text(own).fill_null(self.stem).replace("", self.stem)


def require_fields(reader: EntryReader, columns: Columns, where: str) -> None:
    for name in reader.required_fields:
        if name.lower() != LABEL and columns.index_of(name) is None:
            pick(columns.names, name, where, columns.width)


def join_cells(first: Spans, second: Spans, joiners: bytes, choice: Array | int = 0) -> Spans:
    """Two columns as one entry, with one of the `joiners` between them where the second is not empty."""
    at = np.zeros(first.size, np.int64) + choice
    return interleave(
        [first, Spans(spans_of([joiners]).data, at, at + (second.ends > second.starts)), second]
    )


def _reject_faults(listing: Listing, tally: ListTally) -> None:
    outcomes = listing.entries.outcomes
    if len(rows := np.flatnonzero(outcomes >= NOT_ENTRY)):
        lines = listing.lines()
        rejects = (Reject(int(lines[row]), FAULTS[outcomes[row]], listing.text_of(int(row))) for row in rows)
        tally.reject(len(rows), rejects)
    if more := listing.more_faults():
        tally.reject(len(more), more)


def gather_blocks(reader: EntryReader, read: Callable[[ListTally], Iterable[Listing]]) -> Iterator[Block]:
    """Join the ranges of successive listings into blocks of bounded size."""
    tally, held = ListTally(reader.input), list[Ranges]()

    def block() -> Block:
        families = [[ranges for ranges in held if ranges.family == family] for family in FAMILIES]
        tally.counts["ranges"] = sum(map(len, held))
        held.clear()
        return Block([concatenate(pieces) for pieces in families if pieces], tally.handed_over())

    for listing in read(tally):
        held.extend(reader.ranges(listing, tally))
        if tally.rejects and not reader.options.skip_bad:
            break
        if sum(map(len, held)) >= _BLOCK_RANGES:
            yield block()
    yield block()
