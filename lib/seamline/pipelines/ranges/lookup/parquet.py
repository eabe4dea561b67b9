"""Addresses in a column of a Parquet file."""

from collections.abc import Iterator
from dataclasses import dataclass

import polars as pl
import pyarrow as pa
import pyarrow.parquet

from seamline.errors import SeamlineError
from seamline.kernels.columns import to_column
from seamline.pipelines.ranges.lookup.batches import ADDRESS, AddressFile, AddressRows, address_column
from seamline.pipelines.ranges.reading.typed import as_addresses, column_addresses
from seamline.sources.files import Source
from seamline.sources.splits import Split

_SAMPLE_ROWS, _BATCH_ROWS = 200, 1 << 17


@dataclass(frozen=True)
class ParquetRows(AddressFile):
    columns: pl.Schema
    path: tuple[str, ...]  # a column, and the fields that lead to the addresses inside it
    keeps: bool

    @classmethod
    def of(cls, source: Source, column: str | None, keeps: bool) -> "ParquetRows":
        with source.open() as stream:
            try:
                file = pyarrow.parquet.ParquetFile(stream)
                sample = pl.DataFrame(next(file.iter_batches(_SAMPLE_ROWS), file.schema_arrow.empty_table()))
            except (pa.ArrowException, OSError) as error:
                raise SeamlineError(f"{source.name}: not a whole Parquet file: {error}") from error
        leaves = {".".join(path): (path, leaf) for top in sample for path, leaf in _leaves(top)}
        texts = {
            name: leaf.drop_nulls().to_list() if leaf.dtype in (pl.String, pl.Categorical) else []
            for name, (_, leaf) in leaves.items()
        }
        return cls(sample.schema, leaves[address_column(texts, column, source.name)][0], keeps)

    def describe(self) -> str:
        return f"Parquet, with addresses in {'.'.join(self.path)!r}"

    def schema(self) -> pl.Schema:
        return self.columns if self.keeps else pl.Schema({ADDRESS: pl.String})

    def read(self, split: Split) -> Iterator[AddressRows]:
        for table in self._tables(split):
            values = table.get_column(self.path[0])
            values = dict(_leaves(values))[self.path]
            own = table if self.keeps else to_column(as_addresses(values), ADDRESS).to_frame()
            yield AddressRows(column_addresses(values), own)

    def _tables(self, split: Split) -> Iterator[pl.DataFrame]:
        """The row groups are spaced evenly over the file's bytes, and a split has those that fall in it."""
        source, wanted = split.source, None if self.keeps else [self.path[0]]
        with source.open() as stream:
            try:
                file = pyarrow.parquet.ParquetFile(stream)
                count, end = file.num_row_groups, source.size if split.end is None else split.end
                groups = [
                    group for group in range(count) if split.start <= source.size * group // count < end
                ]
                yield from map(
                    pl.DataFrame, file.iter_batches(_BATCH_ROWS, groups, wanted, use_threads=False)
                )
            except (pa.ArrowException, OSError) as error:
                raise SeamlineError(f"{source.name}: the Parquet file is damaged: {error}") from error


def _leaves(column: pl.Series, above: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], pl.Series]]:
    path = (*above, column.name)
    if isinstance(column.dtype, pl.Struct):
        for inner in column.struct.unnest():
            yield from _leaves(inner, path)
    else:
        yield path, column
