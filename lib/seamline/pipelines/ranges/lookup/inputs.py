"""Files of addresses, of every kind, as one table in batches."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import polars as pl

from seamline.engines.base import Engine, Parts
from seamline.errors import notes
from seamline.pipelines.ranges.lookup.batches import ADDRESS, AddressFile, AddressRows, common_schema
from seamline.pipelines.ranges.lookup.json_lines import JsonLines, storable, survey
from seamline.pipelines.ranges.lookup.text import TextRows
from seamline.pipelines.ranges.options import LookupOptions
from seamline.pipelines.ranges.recognising.head import sample_lines
from seamline.pipelines.ranges.recognising.shapes import HEAD_BYTES, JSON_START, PARQUET_START
from seamline.sources.files import Source
from seamline.sources.splits import Split, plan_splits

_Task = list[tuple[Split, AddressFile]]


class AddressTable(NamedTuple):
    batches: Parts[AddressRows]  # in input order
    schema: pl.Schema  # the columns of all the files


def read_table(engine: Engine, sources: Sequence[Source], options: LookupOptions) -> AddressTable:
    files = [_recognise(source, options.column, keeps=bool(options.add)) for source in sources]
    for source, file in zip(sources, files, strict=True) if options.lists.explain else ():
        notes.warning(f"{source.name}: {file.describe()}")
    planned = plan_splits(engine, sources, lambda index: files[index].is_whole)
    tasks = engine.spread([[(split, files[split.input]) for split in task] for task in planned])
    needs_survey = any(isinstance(file, JsonLines) and file.keeps for file in files)
    schemas = tasks.flat_map(_schemas).collect() if needs_survey else [file.schema() for file in files]
    schema = pl.Schema({name: storable(kind) for name, kind in common_schema(schemas).items()})
    return AddressTable(tasks.flat_map(_read), schema or pl.Schema({ADDRESS: pl.String}))


def _recognise(source: Source, column: str | None, keeps: bool) -> AddressFile:
    head, _ = source.head(HEAD_BYTES)
    if head.startswith(PARQUET_START):
        from seamline.pipelines.ranges.lookup.parquet import ParquetRows

        return ParquetRows.of(source, column, keeps)
    kind = JsonLines if JSON_START.match(head) else TextRows
    return kind.of(source, sample_lines(head), column, keeps)


def _schemas(task: _Task) -> Iterator[pl.Schema]:
    return (survey(split) if isinstance(file, JsonLines) else file.schema() for split, file in task)


def _read(task: _Task) -> Iterator[AddressRows]:
    return (batch for split, file in task for batch in file.read(split))
