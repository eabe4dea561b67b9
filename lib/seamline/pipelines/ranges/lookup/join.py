"""The range join: a small table goes to every task, and a big one is co-partitioned with the addresses."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from itertools import accumulate
from typing import Any, NamedTuple

import narwhals as nw
import numpy as np
import polars as pl

from seamline.engines.base import Engine, PartedKernel, Parts
from seamline.errors import notes
from seamline.kernels import points
from seamline.kernels.order import groups
from seamline.kernels.text import Ints
from seamline.pipelines.ranges.cuts import AddressCuts
from seamline.pipelines.ranges.flatten import flatten_partitions
from seamline.pipelines.ranges.lookup.batches import AddressRows
from seamline.pipelines.ranges.model import LABEL
from seamline.pipelines.ranges.networks import Networks
from seamline.pipelines.ranges.reading.inputs import RangeLists
from seamline.pipelines.ranges.reading.typed import column_addresses
from seamline.pipelines.ranges.seams import Swept
from seamline.pipelines.ranges.search import Addresses

BROADCAST_RANGES = 2_000_000
_HOME_BATCHES = 64  # that one task puts together again with their answers

_Key = tuple[int, int]  # a batch's part, and its place there
_Finder = Callable[[Addresses], pl.DataFrame]


class _Question(NamedTuple):
    key: _Key
    rows: Ints
    addresses: Addresses


class _Answer(NamedTuple):
    rows: Ints
    found: pl.DataFrame


@dataclass(frozen=True)
class _Attributes:
    """The columns that one table adds. With `into` it is the one label, which is empty and not null."""

    listed: pl.Schema
    into: str | None

    @property
    def schema(self) -> pl.Schema:
        return pl.Schema({self.into: pl.String}) if self.into else self.listed

    def finder(self, partitions: list[Swept]) -> _Finder:
        return partial(self._find, Networks.of([swept.ranges for swept in partitions], self.listed))

    def _find(self, networks: Networks, addresses: Addresses) -> pl.DataFrame:
        codes = networks.search(addresses)
        return networks.names(codes).to_frame(self.into) if self.into else networks.values(codes)


@dataclass(frozen=True)
class RangeJoin:
    engine: Engine
    table: Parts[Swept]
    cuts: AddressCuts
    attributes: _Attributes
    find: _Finder | None  # over the whole table, if it is small enough to broadcast

    @classmethod
    def prepare(
        cls, lists: RangeLists, into: str | None = LABEL, broadcast: bool | None = None
    ) -> "RangeJoin":
        swept, cuts = flatten_partitions(lists)
        # Flattening at most doubles the ranges, and threads share one copy of any size.
        if broadcast is None:
            broadcast = lists.engine.name == "local" or lists.counts["ranges"] <= BROADCAST_RANGES
        attributes = _Attributes(lists.schema or pl.Schema({LABEL: pl.String}), into)
        return cls(
            lists.engine, swept, cuts, attributes, attributes.finder(swept.collect()) if broadcast else None
        )

    def over_batches(self, batches: Parts[AddressRows]) -> Parts[AddressRows]:
        """The same batches in the same order, with this table's columns added."""
        if find := self.find:
            return batches.map(lambda batch: batch.adding(find(batch.addresses)))
        numbered, parts = batches.transform(_number).keep(lambda item: item[0][0])
        homes = {part: -(-count // _HOME_BATCHES) for part, count in Counter(parts).items()}
        first_homes = dict(zip(homes, accumulate(homes.values(), initial=0), strict=False))
        questions = self.engine.chain([self._addressed(), numbered.flat_map(partial(_ask, self.cuts))])
        answers = questions.shuffle(len(self.cuts)).transform(partial(_answer, self.attributes))
        going_home = self.engine.chain([numbered, answers]).map(partial(_send_home, first_homes))
        return going_home.shuffle(sum(homes.values())).transform(_reunite)

    def over_frame(self, frame: nw.LazyFrame[Any], column: str, notes_strangers: bool) -> nw.LazyFrame[Any]:
        attributes = self.attributes

        def build(partitions: list[Swept]) -> Callable[[pl.Series], pl.DataFrame]:
            return partial(_of_column, attributes.finder(partitions), notes_strangers)

        if self.find:
            return self.engine.derive(
                frame, column, attributes.schema, partial(_of_column, self.find, notes_strangers)
            )
        kernel = PartedKernel(partial(_route, self.cuts), self._addressed(), len(self.cuts), build)
        return self.engine.derive(frame, column, attributes.schema, kernel)

    def _addressed(self) -> Parts[tuple[int, Any]]:
        return self.table.map(lambda swept: (swept.part, swept))


def note_strangers(count: int) -> None:
    if count:
        notes.warning(
            f"{count:,} {'value is' if count == 1 else 'values are'} not an address, and got an empty label"
        )


def _of_column(find: _Finder, notes_strangers: bool, column: pl.Series) -> pl.DataFrame:
    addresses = column_addresses(column)
    if notes_strangers:
        note_strangers(int(np.count_nonzero(addresses.families == 0)))
    return find(addresses)


def _parts_of(cuts: AddressCuts, addresses: Addresses) -> Ints:
    families, high, low = addresses
    parts = np.zeros(len(families), np.int64)
    for family in points.FAMILIES:
        rows = families == family
        parts[rows] = cuts.parts_of(points.from_high_and_low(family, high[rows], low[rows]))
    return parts


def _route(cuts: AddressCuts, column: pl.Series) -> pl.Series:
    addresses = column_addresses(column)
    # What is no address can go anywhere. Its place must not depend on its row, or a retry could lose it.
    anywhere = (column.hash() % len(cuts)).to_numpy().astype(np.int64)
    return pl.Series(np.where(addresses.families > 0, _parts_of(cuts, addresses), anywhere))


def _number(part: int, batches: Iterator[AddressRows]) -> Iterator[tuple[_Key, Any]]:
    filled = (batch for batch in batches if len(batch.own))
    return (((part, place), batch) for place, batch in enumerate(filled))


def _ask(cuts: AddressCuts, numbered: tuple[_Key, AddressRows]) -> Iterator[tuple[int, Any]]:
    key, addresses = numbered[0], numbered[1].addresses
    parts = np.where(addresses.families > 0, _parts_of(cuts, addresses), sum(key) % len(cuts))
    for part, rows in groups(parts):
        yield part, _Question(key, rows, addresses.take(rows))


def _answer(attributes: _Attributes, _: int, arrivals: Iterator[Any]) -> Iterator[tuple[_Key, Any]]:
    items = list(arrivals)
    find = attributes.finder([item for item in items if isinstance(item, Swept)])
    for item in items:
        if isinstance(item, _Question):
            yield item.key, _Answer(item.rows, find(item.addresses))


def _send_home(first_homes: Mapping[int, int], item: tuple[_Key, Any]) -> tuple[int, tuple[_Key, Any]]:
    part, place = item[0]
    return first_homes[part] + place // _HOME_BATCHES, item


def _reunite(_: int, arrivals: Iterator[tuple[_Key, Any]]) -> Iterator[AddressRows]:
    batches, answers = {}, defaultdict(list)
    for key, item in arrivals:
        if isinstance(item, AddressRows):
            batches[key] = item
        else:
            answers[key].append(item)
    for key in sorted(batches):
        order = np.argsort(np.concatenate([answer.rows for answer in answers[key]]))
        yield batches[key].adding(pl.concat(answer.found for answer in answers[key])[order])
