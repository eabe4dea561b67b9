"""The attributes that `--add NAME=INPUT` gives to addresses."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import polars as pl

from seamline.engines.base import Engine
from seamline.kernels.text import Spans
from seamline.options import ListOptions
from seamline.pipelines.ranges.networks import Networks, flattened
from seamline.pipelines.ranges.reading.finding import RangeInput
from seamline.pipelines.ranges.reading.inputs import RangeLists
from seamline.pipelines.ranges.search import Addresses, parse_addresses


@dataclass(frozen=True)
class Added:
    names: Sequence[str]
    tables: Sequence[Networks]

    @property
    def schema(self) -> pl.Schema:
        return pl.Schema({name: self.table_of(name).attributes.schema[name] for name in self.names})

    def table_of(self, name: str) -> Networks:
        return next(table for table in self.tables if name in table.attributes.columns)

    def columns(self, texts: Spans, integers: bool = False) -> pl.DataFrame:
        return self.at(parse_addresses(texts, integers))

    def at(self, addresses: Addresses) -> pl.DataFrame:
        """A column for each name, null where an address is in no range."""
        found = {
            column.name: column for table in self.tables for column in table.values(table.search(addresses))
        }
        return pl.DataFrame([found[name] for name in self.names])


def load_added(engine: Engine, added: Mapping[str, Sequence[RangeInput]], options: ListOptions) -> Added:
    return Added(list(added), [flattened(lists) for lists in added_lists(engine, added, options)])


def added_lists(
    engine: Engine, added: Mapping[str, Sequence[RangeInput]], options: ListOptions
) -> list[RangeLists]:
    """Names that take the same rows of the same inputs share one pass over them."""
    groups: dict[object, list[str]] = {}
    for name, inputs in added.items():
        groups.setdefault(tuple(map(_rows_taken, inputs)), []).append(name)
    options = replace(options, columns=(), label=None, set_column=None)
    return [
        RangeLists(
            engine,
            added[names[0]],
            options,
            added={name: [given.selectors.label for given in added[name]] for name in names},
        )
        for names in groups.values()
    ]


def _rows_taken(given: RangeInput) -> object:
    origin = given.name if given.frame is None else id(given.frame.to_native())
    return origin, replace(given.selectors, label=None)
