"""DataFrames of lines as records. One task spools each source to a file, and reads it as any other."""

import pickle
import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import narwhals as nw
import numpy as np
import polars as pl

from seamline.engines.base import Engine, Parts
from seamline.engines.local import LocalEngine
from seamline.errors import SeamlineError, UsageError
from seamline.kernels.columns import to_spans
from seamline.kernels.text import NEWLINE, Ints, Spans, interleave, repeated
from seamline.parse.names import pick, plain_name
from seamline.pipelines.merge.blocks import LINE_BITS, LINE_MASK, BlockIndex, Blocks, Log
from seamline.pipelines.merge.cuts import block_size, slice_weight
from seamline.pipelines.merge.index import build_index, stitch
from seamline.pipelines.merge.options import MergeOptions
from seamline.pipelines.merge.reading.reader import RecordReader
from seamline.pipelines.merge.records import Records
from seamline.sources.files import Source

_TEXT_NAMES = ("value", "text", "record", "line", "message", "log")


class _Sheet(NamedTuple):
    """Consecutive rows of one source. `numbers` has the row's own line number for each line of the text."""

    frame: int
    name: str
    place: tuple[int, int]
    text: bytes
    numbers: Ints
    numbered: bool

    @property
    def nbytes(self) -> int:
        return len(self.text) + self.numbers.nbytes


def index_frames(
    engine: Engine, frames: Sequence[nw.LazyFrame[Any]], options: MergeOptions
) -> tuple[BlockIndex, Parts[Records]]:
    """Inputs are in order of frame, and then of source name."""
    cut = [
        engine.rows(_in_order(engine, frame, options.column)).transform(partial(_sheets, number))
        for number, frame in enumerate(frames)
    ]
    sheets, seen = engine.chain(cut).keep(lambda sheet: ((sheet.frame, sheet.name), sheet.nbytes))
    inputs = {key: number for number, key in enumerate(sorted({key for key, _ in seen}))}
    total = sum(size for _, size in seen)
    sizes = block_size(engine, total, 1), slice_weight(engine, total, None)
    by_source = sheets.map(lambda sheet: (inputs[sheet.frame, sheet.name], sheet)).shuffle(len(inputs))
    kept, summaries = by_source.transform(partial(_read_source, options, sizes)).keep(
        lambda item: item if isinstance(item, BlockIndex) else None
    )
    indexes = [index for index in summaries if index]
    columns = zip(stitch([])[0], *(index.blocks for index in indexes), strict=True)
    whole = BlockIndex([index.logs[0] for index in indexes], Blocks(*map(np.concatenate, columns)))
    return whole, kept.flat_map(lambda item: [item] if isinstance(item, Records) else [])


def _in_order(engine: Engine, frame: nw.LazyFrame[Any], column: str | None) -> nw.LazyFrame[Any]:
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


def _sheets(frame: int, part: int, tables: Iterator[pl.DataFrame]) -> Iterator[_Sheet]:
    unnamed = f"DataFrame {frame + 1}"
    for place, table in enumerate(tables):
        source = pl.col("source").fill_null(unnamed) if "source" in table else pl.lit(unnamed)
        for (name,), rows in table.with_columns(source=source).group_by("source"):
            numbers = rows["line"].fill_null(-1).to_numpy() if "line" in rows else np.arange(len(rows))
            if (np.diff(numbers, prepend=-1) <= 0).any() or numbers[-1] > LINE_MASK:
                raise _bad_numbers(str(name))
            data, starts, ends = to_spans(rows["text"])
            ends = ends - ((ends > starts) & (data[ends - 1] == NEWLINE))
            lines = interleave([Spans(data, starts, ends), repeated(b"\n", len(rows))])
            text = lines.data[: lines.ends[-1]]
            row_of_line = np.searchsorted(lines.ends, np.flatnonzero(text == NEWLINE), side="right")
            yield _Sheet(
                frame, str(name), (part, place), text.tobytes(), numbers[row_of_line], "line" in rows
            )


def _read_source(
    options: MergeOptions, sizes: tuple[int, int], number: int, sheets: Iterable[_Sheet]
) -> Iterator[BlockIndex | Records]:
    """Yield the source's index, and then its records."""
    block, weight = sizes
    with LocalEngine(most_cores=1) as engine:  # this is one task among others
        source, numbers = _spool(engine, sheets)
        logs, blocks = build_index(engine, [source], options, block)
        base = number << LINE_BITS

        def renumbered(positions: Ints) -> Ints:
            return base + np.asarray(numbers[positions - 1])

        log: Log = replace(logs[0], source=replace(source, path=""))
        yield BlockIndex([log], blocks._replace(position=renumbered(blocks.position)))
        since, until = options.times.bounds
        for records in RecordReader(logs, options).records(blocks.batches(weight), (since, 0, until, 0)):
            yield records._replace(positions=renumbered(records.positions))


def _spool(engine: Engine, sheets: Iterable[_Sheet]) -> tuple[Source, Ints]:
    """Write a source's lines and their numbers to scratch files. Its sheets arrive in any order."""
    arrived, text, numbers = (engine.scratch() / name for name in ("arrived", "text", "numbers"))
    places = []
    with arrived.open("w+b") as held, text.open("wb") as text_file, numbers.open("wb") as numbers_file:
        for sheet in sheets:
            places.append((sheet.place, held.tell()))
            pickle.dump(sheet, held, pickle.HIGHEST_PROTOCOL)
        last = -1
        for _, offset in sorted(places):
            held.seek(offset)
            sheet = pickle.load(held)
            own = sheet.numbers if sheet.numbered else sheet.numbers + max(last, 0) + 1
            if own[0] <= last:
                raise _bad_numbers(sheet.name)
            last = int(own[-1])
            text_file.write(sheet.text)
            numbers_file.write(own.tobytes())
    source = Source(sheet.name, str(text), text.stat().st_size, time.time())
    return source, np.memmap(numbers, np.int64, "r")


def _bad_numbers(name: str) -> SeamlineError:
    return SeamlineError(f"{name}: the column 'line' must number each row of a source once, from 0 or more")
