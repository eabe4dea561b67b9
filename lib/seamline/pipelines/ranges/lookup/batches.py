"""Rows to look up, and what every kind of file that holds them must do."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import polars as pl

from seamline.errors import UsageError
from seamline.kernels.columns import to_spans
from seamline.parse.names import pick
from seamline.pipelines.ranges.recognising.spellings import is_range_name
from seamline.pipelines.ranges.search import Addresses, parse_addresses
from seamline.sources.splits import Split

ADDRESS = "address"  # the one column of a plain list


@dataclass(frozen=True)
class AddressRows:
    addresses: Addresses
    own: pl.DataFrame | pl.Series  # the user's columns, or lines of JSON as they were written
    added: Mapping[str, pl.Series] = field(default_factory=dict)

    @property
    def nbytes(self) -> int:
        tables = (self.own, *self.added.values())
        return sum(words.nbytes for words in self.addresses) + int(
            sum(own.estimated_size() for own in tables)
        )

    def adding(self, found: pl.DataFrame) -> "AddressRows":
        return replace(self, added={**self.added, **found.to_dict()})


class AddressFile(ABC):
    """How to read one file. Unless it `keeps` its columns, its rows have the one column `address`."""

    keeps: bool

    @property
    def is_whole(self) -> bool:
        """Whether one task must read all of it."""
        return False

    @abstractmethod
    def describe(self) -> str: ...

    @abstractmethod
    def schema(self) -> pl.Schema:
        """The columns that are known without reading the rows."""

    @abstractmethod
    def read(self, split: Split) -> Iterator[AddressRows]: ...


def holds_addresses(cells: Sequence[str]) -> bool:
    families = parse_addresses(to_spans(pl.Series(cells, dtype=pl.String))).families
    return bool(2 * (families > 0).sum() >= len(cells) > 0)


def address_column(sample: Mapping[str, Sequence[str]], asked: str | None, where: str) -> str:
    """The column that was asked for, or else the only one whose values and name speak of addresses."""
    names = list(sample)
    if asked:
        return names[pick(names, asked, where)]
    holding = [name for name, cells in sample.items() if holds_addresses(cells)]
    likely = holding or names
    chosen = likely if len(likely) == 1 else [name for name in likely if is_range_name(name.split(".")[-1])]
    if len(chosen) != 1:
        raise UsageError(
            f"{where}: name the column of addresses with --column, one of {', '.join(map(repr, likely))}"
        )
    return chosen[0]


def common_type(one: pl.DataType, other: pl.DataType) -> pl.DataType:
    """A type for the values of both, which is text if nothing else is. The order makes no difference."""
    if one == other or other == pl.Null:
        return one
    if one == pl.Null:
        return other
    if isinstance(one, pl.Struct) and isinstance(other, pl.Struct):
        return pl.Struct(common_schema([one.to_schema(), other.to_schema()]))  # type: ignore[list-item]
    if isinstance(one, pl.List) and isinstance(other, pl.List):
        return pl.List(common_type(one.inner, other.inner))  # type: ignore[arg-type]
    if one.is_numeric() and other.is_numeric():
        return pl.concat(
            [pl.DataFrame(schema={"": kind}) for kind in (one, other)], how="vertical_relaxed"
        ).dtypes[0]
    return pl.String()


def common_schema(schemas: Sequence[Mapping[str, pl.DataType]]) -> pl.Schema:
    """Every column, in the order in which they first appear."""
    common: dict[str, pl.DataType] = {}
    for schema in schemas:
        for name, kind in schema.items():
            common[name] = common_type(common.get(name, kind), kind)
    return pl.Schema(common)
