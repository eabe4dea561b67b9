"""A flattened table in memory, for labelling addresses."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from seamline.engines.base import Engine
from seamline.errors import UsageError
from seamline.kernels.text import Ints, Spans
from seamline.options import ListOptions
from seamline.pipelines.ranges.attributes import Attributes
from seamline.pipelines.ranges.flatten import flatten_partitions
from seamline.pipelines.ranges.model import LABEL, Ranges
from seamline.pipelines.ranges.reading.finding import RangeInput
from seamline.pipelines.ranges.reading.inputs import RangeLists
from seamline.pipelines.ranges.search import NOT_ADDRESS, Addresses, AddressIndex, parse_addresses

MOST_SHARED_RANGES = 20_000_000  # of IPv6, that is near the 1 GiB that a Spark driver collects


@dataclass(frozen=True)
class Networks:
    index: AddressIndex
    attributes: pl.DataFrame  # each row once, sorted

    @classmethod
    def of(cls, pieces: Sequence[Ranges], schema: pl.Schema | None = None) -> "Networks":
        """From disjoint labelled ranges in order, IPv4 first."""
        listed = [piece.attributes for piece in pieces if piece.attributes is not None]
        if not listed:
            return cls(AddressIndex.of([]), pl.DataFrame(schema=schema or {LABEL: pl.String}))
        attributes = Attributes.concatenate(listed).distinct()
        return cls(AddressIndex.of(pieces, attributes.codes), attributes.table)

    @property
    def labels(self) -> pl.Series:
        return self.attributes.get_column(LABEL).alias("")

    def find(self, texts: Spans, integers: bool = False) -> Ints:
        """Each text's row in `attributes`, NO_MATCH or NOT_ADDRESS."""
        return self.search(parse_addresses(texts, integers))

    def search(self, addresses: Addresses) -> Ints:
        return self.index.locate(addresses)

    def names(self, codes: Ints) -> pl.Series:
        return self._padded_labels.gather(pl.Series((codes - NOT_ADDRESS).astype(np.uint32)))

    def values(self, codes: Ints) -> pl.DataFrame:
        """The attributes that the codes name. A miss is null."""
        rows = pl.Series((codes - NOT_ADDRESS).astype(np.uint32))
        return pl.DataFrame([column.gather(rows) for column in self._padded])

    @cached_property
    def _padded(self) -> pl.DataFrame:
        return pl.concat([self.attributes.clear(-NOT_ADDRESS), self.attributes], rechunk=True)

    @cached_property
    def _padded_labels(self) -> pl.Series:
        return pl.concat([pl.Series("", ["", ""]), self.labels], rechunk=True)


def load_networks(engine: Engine, inputs: Sequence[RangeInput], options: ListOptions) -> Networks:
    return flattened(RangeLists(engine, inputs, options, labelled=True))


def flattened(lists: RangeLists) -> Networks:
    swept, _ = flatten_partitions(lists)
    if lists.engine.name != "local" and (count := lists.counts["ranges"]) > MOST_SHARED_RANGES:
        raise UsageError(
            f"{', '.join(lists.names[:3])}: {count:,} ranges are too many to send to every Spark task, which "
            f"takes {MOST_SHARED_RANGES:,}; label the rows with lookup, which takes any number"
        )
    return Networks.of([partition.ranges for partition in swept.collect()], lists.schema)
