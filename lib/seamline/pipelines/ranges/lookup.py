"""The range join: a small table goes to every task, and a big one is co-partitioned with the addresses."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import narwhals as nw
import numpy as np
import polars as pl

from seamline.engines.base import Engine, Parts
from seamline.errors import notes
from seamline.kernels import points
from seamline.kernels.columns import to_spans
from seamline.kernels.order import groups
from seamline.pipelines.ranges.cuts import AddressCuts
from seamline.pipelines.ranges.flatten import flatten_partitions
from seamline.pipelines.ranges.networks import NOT_ADDRESS, Networks, parse_addresses
from seamline.pipelines.ranges.reading.address_files import address_shape, read_addresses
from seamline.pipelines.ranges.reading.from_text import is_spreadsheet
from seamline.pipelines.ranges.reading.inputs import RangeLists
from seamline.pipelines.ranges.seams import Swept
from seamline.sources.files import Source
from seamline.sources.splits import Split, plan_splits

BROADCAST_RANGES = 2_000_000
SCHEMA = pl.Schema({"address": pl.String, "label": pl.String})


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

    def label_files(self, sources: Sequence[Source], columns: tuple[str, ...]) -> Parts[pl.DataFrame]:
        """Tables of `address`, `label` and `valid`, in input order."""
        shapes = [address_shape(source, columns) for source in sources]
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

    def label_frame(self, frame: nw.LazyFrame[Any], column: str, into: str) -> nw.LazyFrame[Any]:
        if self.networks:
            return self.engine.derive(frame, column, into, partial(_label_column, self.networks))
        # Only the distinct addresses travel by range; the rows then meet their labels in an equi-join.
        key, kind = "seamline_address", frame.collect_schema()[column]
        keyed = frame.with_columns(nw.col(column).cast(nw.String).alias(key)).drop(into, strict=False)
        distinct = self.engine.rows(keyed.select(address=nw.col(key)).drop_nulls().unique())
        labelled = self._co_partition(distinct, kind.is_numeric()).map(lambda table: table.select(*SCHEMA))
        labels = labelled.frame(SCHEMA).rename({"address": key, "label": into})
        return keyed.join(labels, on=key, how="left").with_columns(nw.col(into).fill_null("")).drop(key)

    def _co_partition(self, addresses: Parts[pl.DataFrame], integers: bool) -> Parts[pl.DataFrame]:
        table: Parts[tuple[int, Any]] = self.table.map(lambda swept: (swept.part, swept))
        both = self.engine.chain([table, addresses.flat_map(partial(_by_range, self.cuts, integers))])
        return both.shuffle(len(self.cuts)).transform(partial(_label_partition, integers))


def note_strangers(count: int) -> None:
    if count:
        notes.warning(
            f"{count:,} {'value is' if count == 1 else 'values are'} not an address, and got an empty label"
        )


def _label(networks: Networks, integers: bool, table: pl.DataFrame) -> pl.DataFrame:
    codes = networks.find(to_spans(table["address"]), integers)
    return table.with_columns(label=networks.names(codes), valid=codes != NOT_ADDRESS)


def _label_column(networks: Networks, addresses: pl.Series) -> pl.Series:
    table = _label(networks, addresses.dtype.is_numeric(), addresses.to_frame("address"))
    note_strangers(int((~table["valid"]).sum()))
    return table["label"]


def _by_range(cuts: AddressCuts, integers: bool, table: pl.DataFrame) -> Iterator[tuple[int, Any]]:
    families, high, low = parse_addresses(to_spans(table["address"]), integers)
    parts = np.arange(len(table)) % len(cuts)  # what is no address can go anywhere
    for family in points.FAMILIES:
        rows = families == family
        parts[rows] = cuts.parts_of(points.from_high_and_low(family, high[rows], low[rows]))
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
