"""The first lines of an input, as every job looks at them: as lines, as candidate tables, as JSON objects."""

import csv
import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from seamline.kernels.text import Spans

DELIMITERS = ",;\t|"

Row = list[str]
KeyPath = tuple[str, ...]


class Header(NamedTuple):
    """A line that may name the columns of a table."""

    line: int  # from 0
    delimiter: str
    names: Row


@dataclass(frozen=True)
class Head:
    lines: Sequence[str]

    @classmethod
    def of(cls, lines: Spans) -> "Head":
        return cls([lines.item(row).decode(errors="replace") for row in range(lines.size)])

    def delimiters(self, among: str = DELIMITERS) -> list[str]:
        return [mark for mark in among if any(mark in line for line in self.lines)]

    def rows(self, delimiter: str) -> list[Row]:
        return [cells_of(line, delimiter) for line in self.lines]

    def headers(self, lines: Iterable[int], delimiters: str = DELIMITERS) -> Iterator[Header]:
        """Each way to cut these lines into names, the most columns first. The caller judges the names."""
        for line in lines:
            text = self.lines[line]
            if not _opens_object(text):
                marks = sorted((mark for mark in delimiters if mark in text), key=text.count, reverse=True)
                yield from (Header(line, mark, cells_of(text, mark)) for mark in marks)

    def objects(self) -> Iterator[dict[KeyPath, Any]]:
        return filter(None, map(values_of, self.lines))


def cells_of(line: str, delimiter: str) -> Row:
    try:
        return [cell.strip() for cell in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))]
    except csv.Error:  # a cell too long to be anything that is looked for in a head
        return []


def values_of(line: str) -> dict[KeyPath, Any]:
    """The plain values of the JSON object that a line begins with, by their keys. Empty if there is none."""
    if not _opens_object(line):
        return {}
    try:
        return dict(_flattened(json.JSONDecoder(strict=False).raw_decode(line.lstrip())[0], ()))
    except (ValueError, RecursionError):
        return {}


def _opens_object(line: str) -> bool:
    text = line.lstrip()
    return text.startswith("{") and text[1:].lstrip().startswith('"')


def _flattened(value: Any, above: KeyPath) -> Iterator[tuple[KeyPath, Any]]:
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _flattened(inner, (*above, key))
    else:
        yield above, value
