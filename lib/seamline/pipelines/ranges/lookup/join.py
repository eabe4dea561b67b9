"""The range join: a small table goes to every task, and a big one is co-partitioned with the addresses."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import narwhals as nw
import numpy as np
import polars as pl

from seamline.destinations.base import Output
from seamline.engines.base import Engine, PartedKernel, Parts, TableKernel
from seamline.errors import UsageError, notes
from seamline.kernels import points
from seamline.kernels.columns import to_spans
from seamline.kernels.order import groups
from seamline.kernels.text import Ints, Spans
from seamline.pipelines.ranges.cuts import AddressCuts
from seamline.pipelines.ranges.flatten import flatten_partitions
from seamline.pipelines.ranges.networks import Networks
from seamline.pipelines.ranges.reading.address_files import address_shape, read_addresses
from seamline.pipelines.ranges.reading.from_text import is_spreadsheet
from seamline.pipelines.ranges.reading.inputs import RangeLists
from seamline.pipelines.ranges.reading.typed import entry_texts, require_address_type
from seamline.pipelines.ranges.recognising.columns import is_range_name
from seamline.pipelines.ranges.seams import Swept
from seamline.pipelines.ranges.search import NOT_ADDRESS, parse_addresses
from seamline.sources.files import Source
from seamline.sources.splits import Split, plan_splits

BROADCAST_RANGES = 2_000_000
STRANGERS = "not_addresses"


@dataclass(frozen=True)
class RangeJoin:
    engine: Engine
    table: Parts[Swept]
    cuts: AddressCuts
    networks: Networks | None  # the whole table, if it is small enough to broadcast

    @classmethod
    def prepare(cls, lists: RangeLists, broadcast: bool | None = None) -> "RangeJoin":
        swept, cuts = flatten_partitions(lists)
        # Flattening at most doubles the ranges, and threads share one copy of any size.
        if broadcast is None:
            broadcast = lists.engine.name == "local" or lists.counts["ranges"] <= BROADCAST_RANGES
        networks = Networks.of([partition.ranges for partition in swept.collect()]) if broadcast else None
        return cls(lists.engine, swept, cuts, networks)

    def label_files(self, sources: Sequence[Source], column: str | None) -> Parts[pl.DataFrame]:
        """Tables of `address`, `label` and `valid`, in input order."""
        shapes = [address_shape(source, (column,) if column else ()) for source in sources]
        tasks = plan_splits(self.engine, sources, lambda index: is_spreadsheet(sources[index], shapes[index]))
        splits: Parts[Split] = self.engine.spread(tasks).flat_map(iter)
        addresses = splits.flat_map(lambda split: read_addresses(split, shapes[split.input]))
        integers = bool(shapes) and all(shape.grammar.integers for shape in shapes)
        if self.networks:
            return addresses.map(partial(_label, self.networks, integers))
        labelled = self._co_partition(addresses.transform(_number), integers)
        return (
            labelled.flat_map(_send_home)
            .shuffle(len(tasks))
            .transform(lambda _, tables: [pl.concat(tables).sort("row")])
        )

    def label_frame(self, frame: nw.LazyFrame[Any], column: str | None, into: str) -> nw.LazyFrame[Any]:
        schema = frame.collect_schema()
        column = address_column(schema.names(), column)
        require_address_type(column, schema[column])
        added = pl.Schema({into: pl.String})
        if self.networks:
            return self.engine.derive(frame, column, added, partial(_label_column, into, self.networks))
        build = partial(_labeller, into)
        kernel = PartedKernel(partial(_route, self.cuts), self._addressed(), len(self.cuts), build)
        return self.engine.derive(frame, column, added, kernel)

    def _addressed(self) -> Parts[tuple[int, Any]]:
        return self.table.map(lambda swept: (swept.part, swept))

    def _co_partition(self, addresses: Parts[pl.DataFrame], integers: bool) -> Parts[pl.DataFrame]:
        sent = addresses.flat_map(partial(_by_range, self.cuts, integers))
        both = self.engine.chain([self._addressed(), sent])
        return both.shuffle(len(self.cuts)).transform(partial(_label_partition, integers))


def address_column(names: list[str], column: str | None) -> str:
    candidates = names if len(names) == 1 else [name for name in names if is_range_name(str(name))]
    candidates = [column] if column else candidates
    if len(candidates) != 1 or candidates[0] not in names:
        raise UsageError(f"name the column of addresses with column=, one of {', '.join(map(repr, names))}")
    return candidates[0]


def addresses_output(name: str, tables: Parts[pl.DataFrame], into: str) -> Output:
    """`tables` are those of `label_files`."""
    if into == "address":
        raise UsageError("the addresses come back in the column 'address', so into= needs another name")
    return Output(
        name,
        tables,
        lambda table: table.select("address", pl.col("label").alias(into)),
        lambda: pl.Schema({"address": pl.String, into: pl.String}),
        count=lambda table: {STRANGERS: int((~table["valid"]).sum())},
    )


def note_strangers(count: int) -> None:
    if count:
        notes.warning(
            f"{count:,} {'value is' if count == 1 else 'values are'} not an address, and got an empty label"
        )


def _label(networks: Networks, integers: bool, table: pl.DataFrame) -> pl.DataFrame:
    codes = networks.find(to_spans(table["address"]), integers)
    return table.with_columns(label=networks.names(codes), valid=codes != NOT_ADDRESS)


def _label_column(into: str, networks: Networks, addresses: pl.Series) -> pl.DataFrame:
    codes = networks.find(entry_texts(addresses), addresses.dtype.is_numeric())
    note_strangers(int((codes == NOT_ADDRESS).sum()))
    return networks.names(codes).to_frame(into)


def _labeller(into: str, partitions: list[Swept]) -> TableKernel:
    return partial(_label_column, into, Networks.of([swept.ranges for swept in partitions]))


def _parts_of(cuts: AddressCuts, texts: Spans, integers: bool) -> Ints:
    families, high, low = parse_addresses(texts, integers)
    # What is no address can go anywhere. Its place must not depend on its row, or a retry could lose it.
    parts = (texts.ends - texts.starts) % len(cuts)
    for family in points.FAMILIES:
        rows = families == family
        parts[rows] = cuts.parts_of(points.from_high_and_low(family, high[rows], low[rows]))
    return parts


def _route(cuts: AddressCuts, addresses: pl.Series) -> pl.Series:
    return pl.Series(_parts_of(cuts, entry_texts(addresses), addresses.dtype.is_numeric()))


def _by_range(cuts: AddressCuts, integers: bool, table: pl.DataFrame) -> Iterator[tuple[int, Any]]:
    parts = _parts_of(cuts, to_spans(table["address"]), integers)
    return ((part, table[rows]) for part, rows in groups(parts))


def _label_partition(integers: bool, _: int, arrivals: Iterator[Any]) -> Iterator[pl.DataFrame]:
    items = list(arrivals)
    networks = Networks.of([item.ranges for item in items if isinstance(item, Swept)])
    return (_label(networks, integers, item) for item in items if isinstance(item, pl.DataFrame))


def _number(part: int, tables: Iterator[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    done = 0
    for table in tables:
        yield table.with_columns(home=part, row=np.arange(done, done := done + len(table)))


def _send_home(table: pl.DataFrame) -> Iterator[tuple[int, pl.DataFrame]]:
    return ((home, rows) for (home,), rows in table.group_by("home"))
