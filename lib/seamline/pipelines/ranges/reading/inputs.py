"""Range inputs of every kind as one collection of blocks, and the verdict on what was read."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import accumulate

from seamline.engines.base import Engine, Made, Parts
from seamline.errors import SeamlineError, UsageError, notes
from seamline.options import ListOptions
from seamline.pipelines.ranges.model import LABEL, SET, Block
from seamline.pipelines.ranges.reading.finding import RangeInput
from seamline.pipelines.ranges.reading.from_text import is_spreadsheet, read_text
from seamline.pipelines.ranges.reading.reader import EntryReader, gather_blocks
from seamline.pipelines.ranges.recognising.columns import names_decide
from seamline.pipelines.ranges.recognising.shapes import ListKind, Shape, shape_of
from seamline.sources.files import Source
from seamline.sources.finding import hold_pipes
from seamline.sources.rejects import SHOWN, Tally, name_rejects, total
from seamline.sources.splits import Split, plan_splits


@dataclass
class RangeLists:
    """Inputs on their way through one pass. `keep` runs the pass and judges it."""

    engine: Engine
    inputs: Sequence[RangeInput]
    options: ListOptions
    labelled: bool = False

    def __post_init__(self) -> None:
        self.attribute = SET if self.options.set_column else LABEL if self.labelled else None
        self.labelled = self.attribute is not None
        self.names = [given.list_name for given in self.inputs if not given.continues]
        # For each input, its list's place in `names`.
        self.list_of = [count - 1 for count in accumulate(int(not given.continues) for given in self.inputs)]
        self.counts: Counter[str] = Counter()
        self.shapes: dict[int, Shape] = {}
        self.blocks = self._read()

    def keep(
        self, prepare: Callable[[Block], Block], summarise: Callable[[Block], Made]
    ) -> tuple[Parts[Block], list[Made]]:
        blocks, summaries = self.blocks.map(prepare).keep(lambda block: (block.tally, summarise(block)))
        self._judge([tally for tally, _ in summaries])
        return blocks, [summary for _, summary in summaries]

    def hold(self) -> Parts[Block]:
        """Keep the ranges as they were read, for a job that also stores its input."""
        self.blocks = self.blocks.keep(lambda _: None)[0]
        return self.blocks

    def _read(self) -> Parts[Block]:
        collections, texts = [], []
        for index, given in enumerate(self.inputs):
            reader = EntryReader(index, given.stem, self.options, (self.attribute,) if self.attribute else ())
            if not given.file:
                collections.append(self._read_typed(given, None, reader))
                continue
            (file,) = hold_pipes(self.engine, [given.file])
            shape = self.shapes[index] = shape_of(file, self.options)
            if shape.kind == ListKind.PARQUET:
                collections.append(self._read_typed(given, file, reader))
            else:
                self._check_labels(file, shape)
                texts.append((file, shape, reader))
        whole = [shape.kind == ListKind.JSON or is_spreadsheet(file, shape) for file, shape, _ in texts]
        tasks = plan_splits(self.engine, [file for file, _, _ in texts], whole.__getitem__)
        if tasks or not collections:
            work = [[(split, *texts[split.input][1:]) for split in task] for task in tasks]
            collections.append(self.engine.spread(work).flat_map(_read_splits))
        return self.engine.chain(collections)

    def _check_labels(self, file: Source, shape: Shape) -> None:
        has_sets = shape.kind == ListKind.JSON or shape.columns.label_was_asked
        if self.options.set_column and file.size and not has_sets:
            raise UsageError(f"{file.name} has no column {self.options.set_column!r}")
        if self.labelled and shape.header and shape.columns.first and shape.columns.label is None:
            notes.warning(
                f"{file.name}: no column follows the ranges, so its name is their label; "
                "--label picks a column"
            )

    def _read_typed(self, given: RangeInput, file: Source | None, reader: EntryReader) -> Parts[Block]:
        from seamline.pipelines.ranges.reading.from_tables import (
            frame_sample,
            names_to_read,
            parquet_tables,
            read_tables,
            table_columns,
        )

        if file:
            names, columns, tables = parquet_tables(self.engine, file, self.options, self.labelled)
        elif given.table:
            names = given.table.columns
            columns = table_columns(names, None, self.options, given.name)
            tables = given.table.read(self.engine, names_to_read(names, columns, self.labelled))
        else:
            assert given.frame is not None
            names = given.frame.collect_schema().names()
            is_told = self.options.columns or names_decide(names)
            sample = None if is_told else frame_sample(self.engine, given.frame)
            columns = table_columns(names, sample, self.options, given.name)
            wanted = {name: name for name in names_to_read(names, columns, self.labelled)}
            tables = self.engine.rows(self.engine.select(given.frame, wanted))
        return tables.transform(partial(read_tables, reader, names, columns))

    def _judge(self, tallies: list[Tally]) -> None:
        tallies.sort(key=lambda tally: tally.input)
        self.counts = counts = total(tallies)
        names = [given.name for given in self.inputs]
        rejects = name_rejects(tallies, names)
        if counts["rejected"] and not self.options.skip_bad:
            raise SeamlineError(f"{next(rejects)} (--skip-bad goes on without it)")
        for _, reject in zip(range(SHOWN), rejects, strict=False):
            notes.warning(reject)
        if counts["rejected"]:
            notes.warning(
                f"skipped {counts['rejected']:,} bad {'entry' if counts['rejected'] == 1 else 'entries'}"
            )
        filled, labelled, faulty = (
            {tally.input for tally in tallies if tally.counts[key]}
            for key in ("ranges", "labelled", "rejected")
        )
        said = {self.list_of[index] for index in filled}  # an empty part of a list is no news
        for index in sorted(set(range(len(names))) - filled):
            if index in faulty or not self.shapes.get(index, Shape(ListKind.LIST)).may_be_empty:
                raise SeamlineError(f"{names[index]}:1: the file is not empty, yet holds no range")
            if self.list_of[index] not in said:
                said.add(self.list_of[index])
                notes.warning(f"{self.inputs[index].list_name} is empty")
        if (wanted := self.options.set_column or self.options.label) and self.labelled and filled:
            if not labelled:
                raise UsageError(f"no input has a column or key {wanted!r}")
            for index in sorted(filled - labelled):
                notes.warning(f"{names[index]} has no {wanted!r}, so it keeps its usual labels")
        del counts["labelled"]


def _read_splits(task: list[tuple[Split, Shape, EntryReader]]) -> Iterator[Block]:
    for split, shape, reader in task:
        read = partial(read_text, reader, split, shape)
        if shape.kind == ListKind.JSON:
            from seamline.pipelines.ranges.reading.from_json import read_json

            read = partial(read_json, reader, split.source)
        yield from gather_blocks(reader, read)
