"""The rows of DataFrames as sheets: runs of one source's lines, which stand in for the splits of a file."""

import pickle
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import narwhals as nw
import numpy as np
import polars as pl

from seamline.engines.base import Engine
from seamline.errors import SeamlineError, UsageError
from seamline.kernels.columns import to_spans
from seamline.kernels.text import NEWLINE, PADDING, Bytes, Ints, Spans, interleave, padded, repeated
from seamline.parse.names import pick, plain_name
from seamline.pipelines.merge.blocks import LINE_MASK
from seamline.pipelines.merge.reading.copies import HOLE
from seamline.sources.files import BOM, Source
from seamline.sources.splits import CHUNK_BYTES, Chunk, Split

_TEXT_NAMES = ("value", "text", "record", "line", "message", "log")
_HOLE = re.compile(rb"\0{%d,}" % HOLE)


class Label(NamedTuple):
    """Labels sort into the order of the input."""

    frame: int
    name: str
    part: int
    place: int
    size: int
    first: int  # of its rows' numbers
    last: int
    is_numbered: bool  # or else those count from 0 in each sheet


class Sheet(NamedTuple):
    """`numbers` has the row's own line number for each line of the text."""

    label: Label
    text: bytes
    numbers: Ints

    @property
    def nbytes(self) -> int:
        return len(self.text) + self.numbers.nbytes


class SheetPlace(NamedTuple):
    """Where a sheet lies in its source."""

    input: int
    offset: int
    renumbering: int  # to add to its numbers


@dataclass(frozen=True)
class SheetSplit(Split):
    text: bytes = b""

    def chunks(self, size: int = CHUNK_BYTES) -> Iterator[Chunk]:
        data: Bytes = padded(self.text)
        start = len(BOM) if self.start == 0 and self.text.startswith(BOM) else 0
        while start < len(self.text):
            end = self.text.find(b"\n", start + size) + 1 or len(self.text)
            yield Chunk(data[start : end + PADDING], 0, end - start, self.start + start)
            start = end


def in_order(engine: Engine, frame: nw.LazyFrame[Any], column: str | None) -> nw.LazyFrame[Any]:
    """The columns `text`, and `source` and `line` if there are such."""
    schema = frame.collect_schema()
    plain = {plain_name(name): name for name in schema}
    source, line = plain.get("source"), plain.get("line")
    texts = [name for name, kind in schema.items() if kind in (nw.String, nw.Binary) and name != source]
    usual = [plain[name] for name in _TEXT_NAMES if plain.get(name) in texts]
    if column is None and len(texts) != 1 and not usual:
        raise UsageError(
            f"say which column holds the lines; the DataFrame has {', '.join(map(repr, schema))}"
        )
    text = (
        (usual or texts)[0]
        if column is None
        else schema.names()[pick(schema.names(), column, "the DataFrame")]
    )
    names = {"source": source} if source and source != text else {}
    if line and schema[line].is_numeric():
        names["line"] = line
    casts = [nw.col(name).cast(nw.Int64 if name == "line" else nw.String) for name in names]
    chosen = engine.select(frame, {"text": text, **names}).select("text", *casts)
    return chosen.sort(*names) if "line" in names else chosen


def sheets_of(frame: int, part: int, tables: Iterator[pl.DataFrame]) -> Iterator[Sheet]:
    unnamed = f"DataFrame {frame + 1}"
    for place, table in enumerate(tables):
        sources = {(unnamed,): table} if len(table) else {}
        if "source" in table:
            sources = table.with_columns(pl.col("source").fill_null(unnamed)).partition_by(
                "source", as_dict=True
            )
        for (name,), rows in sources.items():
            numbers = rows["line"].fill_null(-1).to_numpy() if "line" in rows else np.arange(len(rows))
            if (np.diff(numbers, prepend=-1) <= 0).any() or numbers[-1] > LINE_MASK:
                raise _bad_numbers(name)
            text, row_of_line = _lines_of(rows["text"])
            label = Label(
                frame, name, part, place, len(text), int(numbers[0]), int(numbers[-1]), "line" in rows
            )
            yield Sheet(label, text, numbers[row_of_line])


def places_of(labels: Iterable[Label], modified: float) -> tuple[list[Source], dict[Label, SheetPlace]]:
    """The sources have no path. They are in order of frame, and then of name."""
    sources: list[Source] = []
    places, before, last = {}, None, -1
    for label in sorted(labels):
        if before != (label.frame, label.name):
            sources.append(Source(label.name, "", 0, modified))
            before, last = (label.frame, label.name), -1
        renumbering = 0 if label.is_numbered else max(last, 0) + 1
        if label.first + renumbering <= last:
            raise _bad_numbers(label.name)
        last = label.last + renumbering
        places[label] = SheetPlace(len(sources) - 1, sources[-1].size, renumbering)
        sources[-1] = replace(sources[-1], size=sources[-1].size + label.size)
    return sources, places


def spool(engine: Engine, source: Source, sheets: Iterable[tuple[SheetPlace, Sheet]]) -> tuple[Source, Ints]:
    """Write a source's lines and their numbers to scratch files. Its sheets arrive in any order."""
    text, arrived, numbers = (engine.scratch() / name for name in ("text", "arrived", "numbers"))
    offsets = []
    with text.open("wb") as text_file, arrived.open("w+b") as held, numbers.open("wb") as numbers_file:
        for place, sheet in sheets:
            text_file.seek(place.offset)
            text_file.write(sheet.text)
            offsets.append((place.offset, held.tell()))
            pickle.dump(sheet.numbers + place.renumbering, held, pickle.HIGHEST_PROTOCOL)
        for _, offset in sorted(offsets):
            held.seek(offset)
            numbers_file.write(pickle.load(held).tobytes())
    return replace(source, path=str(text), size=text.stat().st_size), np.memmap(numbers, np.int64, "r")


def _lines_of(rows: pl.Series) -> tuple[bytes, Ints]:
    """Each row ends in one line end. Also return the row of each line."""
    data, starts, ends = to_spans(rows)
    ends = ends - ((ends > starts) & (data[ends - 1] == NEWLINE))
    lines = interleave([Spans(data, starts, ends), repeated(b"\n", len(rows))])
    text = lines.data[: lines.ends[-1]]
    is_line_end = text == NEWLINE
    row_of_line = np.arange(len(rows))
    if np.count_nonzero(is_line_end) > len(rows):
        row_of_line = np.searchsorted(lines.ends, np.flatnonzero(is_line_end), side="right")
    return _HOLE.sub(b"", text.data) if (ends - starts).max() >= HOLE else text.tobytes(), row_of_line


def _bad_numbers(name: str) -> SeamlineError:
    return SeamlineError(f"{name}: the column 'line' must number each row of a source once, from 0 or more")
