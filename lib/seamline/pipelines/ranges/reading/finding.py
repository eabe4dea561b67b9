"""From what users name as range inputs to files, tables and DataFrames."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from seamline.errors import UsageError
from seamline.pipelines.ranges.recognising.columns import is_entry
from seamline.sources.files import TYPED, Source
from seamline.sources.finding import find_sources

if TYPE_CHECKING:
    import narwhals as nw

    from seamline.databases.mysql.source import MysqlTable

_ROW_BYTES = 30  # about what a range takes as a line of text


@dataclass(frozen=True)
class RangeInput:
    """A file, a MySQL table, or one of the engine's own DataFrames."""

    name: str
    stem: str
    file: Source | None = None
    table: MysqlTable | None = None
    frame: nw.LazyFrame[Any] | None = None

    @property
    def weight(self) -> int:
        return self.file.weight if self.file else self.table.estimated_rows * _ROW_BYTES if self.table else 0


def require_one_stdin(given: Sequence[Any]) -> None:
    if sum(isinstance(item, str) and item == "-" for item in given) > 1:
        raise UsageError("standard input can be read only once")


def find_inputs(given: Sequence[Any]) -> list[RangeInput]:
    require_one_stdin(given)
    inputs = []
    for number, item in enumerate(given, 1):
        if not isinstance(item, str):
            inputs.append(RangeInput(f"input{number}", f"input{number}", frame=item))
        elif item.startswith("mysql://"):
            from seamline.databases.mysql.source import open_table

            table = open_table(item)
            inputs.append(RangeInput(table.name, table.name.rpartition("=")[2], table=table))
        else:
            inputs += [RangeInput(source.name, source.stem, source) for source in files_or_entry(item)]
    return inputs


def files_or_entry(name: str) -> list[Source]:
    """An address or a range that names no file stands for a list of that one entry."""
    if re.fullmatch(r"[\da-fA-F:./-]+", name) and is_entry(name) and not os.path.lexists(name):
        return [Source(name, TYPED + name, len(name))]
    return find_sources([name])


def files_of(inputs: Sequence[RangeInput]) -> list[Source]:
    return [given.file for given in inputs if given.file]
