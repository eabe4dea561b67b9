"""Range inputs of every kind as one collection of blocks."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import accumulate
from typing import TYPE_CHECKING

from seamline.engines.base import Engine, Made, Parts
from seamline.errors import notes
from seamline.options import ListOptions
from seamline.parse.names import pick
from seamline.pipelines.ranges.model import LABEL, SET, Block, ListTally
from seamline.pipelines.ranges.reading.finding import RangeInput
from seamline.pipelines.ranges.reading.from_text import is_spreadsheet, read_text
from seamline.pipelines.ranges.reading.reader import (
    EntryReader,
    Listing,
    Wanted,
    gather_blocks,
    require_fields,
)
from seamline.pipelines.ranges.reading.verdict import Verdict
from seamline.pipelines.ranges.recognising.choice import shape_of
from seamline.pipelines.ranges.recognising.columns import names_decide
from seamline.pipelines.ranges.recognising.shapes import ListKind, Shape
from seamline.sources.files import Source
from seamline.sources.finding import hold_pipes
from seamline.sources.rejects import total
from seamline.sources.splits import Split, plan_splits

if TYPE_CHECKING:
    import polars as pl

_RECORDS = (ListKind.JSON, ListKind.MMDB)


@dataclass
class RangeLists:
    """Inputs on their way through one pass. `keep` runs the pass and judges it."""

    engine: Engine
    inputs: Sequence[RangeInput]
    options: ListOptions
    labelled: bool = False
    # In place of a label: attributes that keep their types, with the field of each input that gives them.
    added: Mapping[str, Sequence[str | None]] = field(default_factory=dict)
    keeps_lines: bool = False

    def __post_init__(self) -> None:
        self.attribute = SET if self.options.set_column else LABEL if self.labelled else None
        self.attributes = (self.attribute,) if self.attribute else tuple(self.added)
        self.schema: pl.Schema | None = None  # of the attributes, after the pass
        self.names = [given.list_name for given in self.inputs if not given.continues]
        # For each input, its list's place in `names`.
        self.list_of = [count - 1 for count in accumulate(int(not given.continues) for given in self.inputs)]
        self.counts: Counter[str] = Counter()
        self.readers = [self._reader(index, given) for index, given in enumerate(self.inputs)]
        self.shapes: dict[int, Shape] = {}
        self.blocks = self._read()

    def keep(
        self, prepare: Callable[[Block], Block], summarise: Callable[[Block], Made]
    ) -> tuple[Parts[Block], list[Made]]:
        blocks, kept = self.blocks.map(prepare).keep(
            lambda block: (block.tally, _schemas(block), summarise(block))
        )
        tallies = sorted((tally for tally, _, _ in kept), key=lambda tally: tally.input)
        self.counts = total(tallies)
        Verdict(self.inputs, self.readers, self.shapes, self.options).judge(tallies)
        if self.attributes:
            self.schema = _one_schema(
                self.attributes, [schema for _, schemas, _ in kept for schema in schemas]
            )
        if self.added:
            blocks = blocks.map(partial(_cast, self.schema))
        return blocks, [summary for _, _, summary in kept]

    def hold(self) -> Parts[Block]:
        """Keep the ranges as they were read, for a job that also stores its input."""
        self.blocks = self.blocks.keep(lambda _: None)[0]
        return self.blocks

    def _reader(self, index: int, given: RangeInput) -> EntryReader:
        selectors, options = given.selectors, self.options
        wanted = {name: Wanted(fields[index]) for name, fields in self.added.items()}
        if self.attribute and selectors.label:
            wanted[self.attribute] = Wanted(selectors.label)
        elif self.attribute:
            wanted[self.attribute] = Wanted(options.set_column or options.label, is_required=False)
        options = replace(
            options,
            columns=selectors.columns or options.columns,
            input_format=selectors.input_format or options.input_format,
        )
        unused = [selectors.label] if selectors.label and not wanted else []
        return EntryReader(
            index,
            given.stem,
            options,
            wanted,
            selectors.conditions,
            unused,
            bool(self.added),
            self.keeps_lines,
        )

    def _read(self) -> Parts[Block]:
        collections, texts = [], []
        for given, reader in zip(self.inputs, self.readers, strict=True):
            if not given.file:
                collections.append(self._read_typed(given, None, reader))
                continue
            (file,) = hold_pipes(self.engine, [given.file])
            shape = self.shapes[reader.input] = shape_of(file, reader.options, reader.fields)
            if shape.kind == ListKind.PARQUET:
                collections.append(self._read_typed(given, file, reader))
            else:
                _check_fields(file, shape, reader)
                texts.append((file, shape, reader))
        whole = [shape.kind in _RECORDS or is_spreadsheet(file, shape) for file, shape, _ in texts]
        tasks = plan_splits(self.engine, [file for file, _, _ in texts], whole.__getitem__)
        if tasks or not collections:
            work = [[(split, *texts[split.input][1:]) for split in task] for task in tasks]
            collections.append(self.engine.spread(work).flat_map(_read_splits))
        return self.engine.chain(collections)

    def _read_typed(self, given: RangeInput, file: Source | None, reader: EntryReader) -> Parts[Block]:
        from seamline.pipelines.ranges.reading.from_tables import (
            frame_sample,
            names_to_read,
            parquet_tables,
            read_tables,
            sample_of_types,
            table_columns,
        )

        if file:
            names, columns, tables = parquet_tables(self.engine, file, reader)
        elif given.table:
            names = given.table.columns
            columns = table_columns(
                names,
                None if reader.options.columns else sample_of_types(given.table.types),
                reader.options,
                given.name,
            )
            tables = given.table.read(self.engine, names_to_read(names, columns, reader, given.name))
        else:
            assert given.frame is not None
            names = given.frame.collect_schema().names()
            is_told = reader.options.columns or names_decide(names)
            sample = None if is_told else frame_sample(self.engine, given.frame)
            columns = table_columns(names, sample, reader.options, given.name)
            wanted = {name: name for name in names_to_read(names, columns, reader, given.name)}
            tables = self.engine.rows(self.engine.select(given.frame, wanted))
        self.shapes[reader.input] = Shape(ListKind.PARQUET if file else ListKind.TABLE, columns=columns)
        return tables.transform(partial(read_tables, reader, names, columns))


def _check_fields(file: Source, shape: Shape, reader: EntryReader) -> None:
    columns = shape.columns
    if shape.kind in _RECORDS or not shape.has_rows:
        return
    require_fields(reader, columns, file.name)
    if SET in reader.attributes and reader.options.set_column:
        pick(columns.names, reader.attributes[SET].field or "", file.name, columns.width)
    has_own_labels = any(wanted.field is None for wanted in reader.attributes.values())
    if has_own_labels and shape.header and columns.first and columns.label is None:
        notes.warning(
            f"{file.name}: no column follows the ranges, so its name is their label; --label picks a column"
        )


def _schemas(block: Block) -> list[pl.Schema]:
    return [ranges.attributes.table.schema for ranges in block.families if ranges.attributes]


def _one_schema(names: Sequence[str], schemas: Sequence[pl.Schema]) -> pl.Schema:
    import polars as pl

    from seamline.pipelines.ranges.attributes import common_schema

    common = common_schema([pl.Schema(dict.fromkeys(names, pl.Null)), *schemas])
    return pl.Schema({name: pl.String() if kind == pl.Null else kind for name, kind in common.items()})


def _cast(schema: pl.Schema | None, block: Block) -> Block:
    assert schema is not None
    families = [replace(r, attributes=r.attributes and r.attributes.cast(schema)) for r in block.families]
    return Block(families, block.tally)


def _read_splits(task: list[tuple[Split, Shape, EntryReader]]) -> Iterator[Block]:
    for split, shape, reader in task:
        yield from gather_blocks(reader, partial(_listings, reader, split, shape))


def _listings(reader: EntryReader, split: Split, shape: Shape, tally: ListTally) -> Iterator[Listing]:
    if shape.kind == ListKind.MMDB:
        from seamline.pipelines.ranges.reading.records.from_mmdb import read_mmdb

        return read_mmdb(reader, split.source, tally)
    if shape.kind != ListKind.JSON:
        return read_text(reader, split, shape, tally)
    from seamline.pipelines.ranges.reading.records.from_json import read_json

    return read_json(reader, split.source, tally)
