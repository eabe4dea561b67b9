"""From what users name as range inputs to files, tables and DataFrames."""

from __future__ import annotations

import glob
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from seamline.errors import UsageError
from seamline.pipelines.ranges.reading.selectors import Selectors, take_apart
from seamline.pipelines.ranges.recognising.spellings import is_entry
from seamline.sources.files import TYPED, Source
from seamline.sources.finding import find_sources

if TYPE_CHECKING:
    import narwhals as nw

    from seamline.databases.mysql.source import MysqlTable

_ROW_BYTES = 30  # about what a range takes as a line of text
_NOTICE = re.compile(r"(?i)/(?:licen[cs]e|copyright|readme)(?:[_-]lite)?(?:\.txt|\.md)?$")  # as vendors add


@dataclass(frozen=True)
class RangeInput:
    """A file, a MySQL table, or one of the engine's own DataFrames."""

    name: str
    stem: str
    file: Source | None = None
    table: MysqlTable | None = None
    frame: nw.LazyFrame[Any] | None = None
    continues: bool = False  # whether it is a further part of the list before it
    selectors: Selectors = field(default_factory=Selectors)
    opens_side: bool = False  # whether it is the first of those that were given together

    @property
    def list_name(self) -> str:
        return (self.file and self.file.folder_of_parts) or self.name

    @property
    def weight(self) -> int:
        return self.file.weight if self.file else self.table.estimated_rows * _ROW_BYTES if self.table else 0


def require_one_stdin(given: Sequence[Any]) -> None:
    if sum(isinstance(item, str) and item.partition("#")[0] == "-" for item in given) > 1:
        raise UsageError("standard input can be read only once")


def find_inputs(given: Sequence[Any], skip: Sequence[str] = ()) -> list[RangeInput]:
    """The inputs of one side, such as those of --minus."""
    require_one_stdin(given)
    inputs = []
    for number, item in enumerate(given, 1):
        if isinstance(item, str):
            name, selectors = take_apart(item)
            inputs += [replace(found, selectors=selectors) for found in _named_inputs(name, skip)]
        else:
            inputs.append(RangeInput(f"input{number}", f"input{number}", frame=item))
    return [replace(found, opens_side=True) for found in inputs[:1]] + inputs[1:]


def _named_inputs(name: str, skip: Sequence[str]) -> list[RangeInput]:
    if not name.startswith("mysql://"):
        sources = files_or_entry(name, skip)
        lists = [source for source in sources if not (source.may_be_skipped and _NOTICE.search(source.name))]
        return list(_file_inputs(lists or sources))
    from seamline.databases.mysql.source import open_table

    table = open_table(name)
    return [RangeInput(table.name, table.name.rpartition("=")[2], table=table)]


def count_lists(inputs: Sequence[RangeInput]) -> int:
    """How many inputs there are to the user, to whom a folder of parts is one."""
    return sum(not given.continues for given in inputs)


def _file_inputs(sources: Sequence[Source]) -> Iterator[RangeInput]:
    lists: dict[str | int, list[Source]] = {}
    for index, source in enumerate(sources):
        lists.setdefault(source.folder_of_parts or index, []).append(source)
    for parts in lists.values():
        for index, source in enumerate(parts):
            folder = source.folder_of_parts
            stem = Path(os.path.abspath(folder)).stem if folder else source.stem
            yield RangeInput(source.name, stem, source, continues=index > 0)


def files_or_entry(name: str, skip: Sequence[str] = ()) -> list[Source]:
    """An address or a range that names no file stands for a list of that one entry."""
    if re.fullmatch(r"[\da-fA-F:./*-]+", name) and is_entry(name) and not glob.glob(name):
        return [Source(name, TYPED + name, len(name))]
    return find_sources([name], skip)


def files_of(inputs: Sequence[RangeInput]) -> list[Source]:
    return [given.file for given in inputs if given.file]
