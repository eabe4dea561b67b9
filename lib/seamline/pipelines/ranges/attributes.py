"""What a list says about its ranges: a table of typed columns, and for each range a code that names a row."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from seamline.kernels.columns import to_column, to_spans
from seamline.kernels.text import Array, Ints

_BYTES_PER_CELL = 16  # a text's place in its column; short texts need no more


@dataclass(frozen=True)
class Attributes:
    """Ranges may share a row, and rows may be equal or unused, so that a reader need not hash them."""

    table: pl.DataFrame
    codes: Array

    @classmethod
    def of_rows(cls, table: pl.DataFrame) -> Attributes:
        return cls(table, np.arange(len(table), dtype=np.uint32))

    @classmethod
    def concatenate(cls, pieces: Sequence[Attributes]) -> Attributes:
        pieces = [piece._trimmed() for piece in pieces]
        starts = np.cumsum([0, *(len(piece.table) for piece in pieces[:-1])], dtype=np.uint32)
        codes = [piece.codes + start for piece, start in zip(pieces, starts, strict=True)]
        schema = common_schema([piece.table.schema for piece in pieces])
        return cls(
            pl.concat([piece.cast(schema).table for piece in pieces], rechunk=True), np.concatenate(codes)
        )

    @property
    def nbytes(self) -> int:
        return self.codes.nbytes + min(len(self.codes), len(self.table)) * self.table.width * _BYTES_PER_CELL

    def take(self, rows: Ints | slice) -> Attributes:
        return Attributes(self.table, self.codes[rows])

    def cast(self, schema: pl.Schema) -> Attributes:
        if self.table.schema == schema:
            return self
        columns = (
            as_text(column) if kind == pl.String else column.cast(kind)
            for column, kind in zip(self.table, schema.dtypes(), strict=True)
        )
        return Attributes(pl.DataFrame(dict(zip(schema, columns, strict=True))), self.codes)

    def column(self, name: str) -> pl.Series:
        """A value for each range."""
        return self.table.get_column(name).gather(pl.Series(self.codes))

    def columns(self) -> list[pl.Series]:
        return [self.column(name) for name in self.table.columns]

    def same_as_next(self) -> Array:
        """For each range but the last, whether the next has the same values."""
        same = [column[1:].eq_missing(column[:-1]).to_numpy() for column in self.columns()]
        return np.logical_and.reduce(same)  # type: ignore[no-any-return]

    def distinct(self) -> Attributes:
        """The same values, in a sorted table that has each row once."""
        trimmed, names = self._trimmed(), self.table.columns
        table = trimmed.table.unique().sort(names)
        code = "_" + max(names, key=len)  # the name of no column
        found = trimmed.table.join(
            table.with_row_index(code), names, "left", nulls_equal=True, maintain_order="left"
        )
        return Attributes(table, found.get_column(code).to_numpy()[trimmed.codes])

    def _trimmed(self) -> Attributes:
        """With no more rows than ranges."""
        return self if len(self.table) <= len(self.codes) else self.of_rows(pl.DataFrame(self.columns()))

    def __reduce__(self) -> tuple[Any, ...]:
        """A few ranges that go to another task do not take their whole list's table along."""
        trimmed = self._trimmed()
        return Attributes, (trimmed.table, trimmed.codes)


def common_schema(schemas: Sequence[pl.Schema]) -> pl.Schema:
    """Lists that differ on a column's type share numbers if all have numbers, and else text."""
    common = {}
    for name in schemas[0]:
        kinds = {schema[name] for schema in schemas} - {pl.Null()} or {pl.Null()}
        if len(kinds) == 1 or all(kind.is_numeric() for kind in kinds):
            empties = [pl.DataFrame(schema={name: kind}) for kind in sorted(kinds, key=str)]
            common[name] = pl.concat(empties, how="vertical_relaxed").dtypes[0]
        else:
            common[name] = pl.String()
    return pl.Schema(common)


def as_text(values: pl.Series) -> pl.Series:
    """A null stays null, and what is nested becomes JSON."""
    if values.dtype.is_nested():
        encoded = values.to_frame("v").to_struct().struct.json_encode()
        texts = encoded.str.strip_prefix('{"v":').str.strip_suffix("}")
    else:
        texts = values if values.dtype == pl.String else to_column(to_spans(values))
    return texts.set(values.is_null(), None) if values.null_count() > texts.null_count() else texts
