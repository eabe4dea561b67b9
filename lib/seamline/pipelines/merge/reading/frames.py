"""DataFrames of lines as records. Each sheet is scanned and read by the task that holds it."""

import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import groupby
from typing import Any, NamedTuple

import narwhals as nw
import numpy as np

from seamline.engines.base import MIB, Engine, Parts
from seamline.engines.local import LocalEngine
from seamline.errors import SeamlineError
from seamline.kernels.text import padded
from seamline.parse.layouts import has_rival
from seamline.pipelines.merge.blocks import LINE_BITS, LINE_MASK, Blocks, Log
from seamline.pipelines.merge.index import BlockIndex, index_logs, scan_files
from seamline.pipelines.merge.inputs import describe
from seamline.pipelines.merge.options import MergeOptions
from seamline.pipelines.merge.reading.reader import RecordReader
from seamline.pipelines.merge.reading.scan import ScanOptions, needs_one_reader
from seamline.pipelines.merge.reading.sheets import (
    Label,
    Sheet,
    SheetPlace,
    SheetSplit,
    in_order,
    places_of,
    sheets_of,
    spool,
)
from seamline.pipelines.merge.reading.summaries import ScannedSplits, Summary, scan_splits
from seamline.pipelines.merge.records import Records
from seamline.sources.files import Source

Placed = tuple[SheetPlace, Sheet]

_HEAD, _LONGEST_LEAD, _BATCH = MIB // 2, MIB, 16 * MIB


class _Trim(NamedTuple):
    """What makes whole records of a sheet."""

    lead: int  # the bytes at its start that belong to a record before it
    tail: bytes  # the rest of its last record
    first: int  # the time of its first record
    above: int  # the lines above that record's stamp


def index_frames(
    engine: Engine, frames: Sequence[nw.LazyFrame[Any]], options: MergeOptions
) -> tuple[BlockIndex, Parts[Records]]:
    sources, sheets = _hold(engine, frames, options.column)
    logs = _describe(engine, sources, sheets, options)
    index = index_logs(engine, logs, options, partial(_scan, sheets))
    logs, whole = list(index.logs), {}
    trims: dict[tuple[int, int], _Trim] = {}
    for number, own in groupby(index.splits, lambda split: split.input):
        splits = list(own)
        if needs_one_reader(logs[number]) or not splits[0].blocks or any(one.lead is None for one in splits):
            whole[number] = replace(logs[number], years=None)
        else:
            trims |= _trims(splits)
    records = []
    if whole:
        by_source = sheets.flat_map(lambda one: [(one[0].input, one)] if one[0].input in whole else [])
        read = by_source.shuffle(len(logs)).transform(partial(_read_whole, whole, options))
        kept, seen = read.keep(lambda item: None if isinstance(item, Records) else item)
        for number, log in zip(whole, filter(None, seen), strict=True):
            logs[number] = log
        records.append(kept.flat_map(lambda item: [item] if isinstance(item, Records) else []))
    if trims or not whole:
        records.append(sheets.flat_map(partial(_read_sheet, RecordReader(logs, options), trims, options)))
    return index._replace(logs=logs), engine.chain(records)


def _hold(
    engine: Engine, frames: Sequence[nw.LazyFrame[Any]], column: str | None
) -> tuple[list[Source], Parts[Placed]]:
    cut = [
        engine.rows(in_order(engine, frame, column)).transform(partial(sheets_of, number))
        for number, frame in enumerate(frames)
    ]
    sheets, labels = engine.chain(cut).keep(lambda sheet: sheet.label)
    if len({(label.frame, label.part) for label in labels}) < min(engine.cores, len(labels)):
        homes: dict[Label, int] = {label: row % engine.cores for row, label in enumerate(labels)}
        sheets, _ = (
            sheets.map(lambda sheet: (homes[sheet.label], sheet)).shuffle(engine.cores).keep(lambda _: None)
        )
    sources, places = places_of(labels, time.time())
    return sources, sheets.map(lambda sheet: (places[sheet.label], sheet))


def _describe(
    engine: Engine, sources: Sequence[Source], sheets: Parts[Placed], options: MergeOptions
) -> list[Log]:
    """From the head of each source, or from all of it if that leaves a doubt."""

    def heads(placed: Placed) -> Iterator[tuple[int, Placed]]:
        place, sheet = placed
        if place.offset <= _HEAD:  # the same lines, however the rows are partitioned
            text = sheet.text[: sheet.text.find(b"\n", _HEAD - place.offset) + 1 or None]
            yield place.input, (place, sheet._replace(text=text, numbers=sheet.numbers[:1]))

    def look(is_all: bool, number: int, own: Iterator[Placed]) -> Iterator[tuple[int, Log]]:
        with LocalEngine(most_cores=1) as task:
            try:
                (log,) = describe(task, [spool(task, sources[number], own)[0]], options)
            except SeamlineError:
                if is_all or sources[number].size <= _HEAD:
                    raise
            else:
                has_rivals = log.style and any(has_rival(one.layout) for one in log.style.readings)
                if is_all or sources[number].size <= _HEAD or not has_rivals:  # a head may have only 03/03
                    yield number, replace(log, source=sources[number])

    logs = dict(sheets.flat_map(heads).shuffle(len(sources)).transform(partial(look, False)).collect())
    if doubtful := set(range(len(sources))) - logs.keys():
        whole = sheets.flat_map(lambda one: [(one[0].input, one)] if one[0].input in doubtful else [])
        logs |= whole.shuffle(len(sources)).transform(partial(look, True)).collect()
    return [logs[number] for number in range(len(sources))]


def _scan(sheets: Parts[Placed], logs: Mapping[int, Log], options: ScanOptions) -> Parts[ScannedSplits]:
    def scan_sheet(placed: Placed) -> Iterator[ScannedSplits]:
        place, sheet = placed
        if log := logs.get(place.input):
            split = SheetSplit(place.input, log.source, place.offset, text=sheet.text)
            scanned = scan_splits([(split, log)], options)
            yield scanned._replace(
                splits=[_with_lead(one, sheet.text, place.offset) for one in scanned.splits]
            )

    return sheets.flat_map(scan_sheet)


def _with_lead(split: Summary, text: bytes, offset: int) -> Summary:
    size = len(text) if split.top is None else split.top - offset
    return split._replace(lead=text[:size]) if size <= _LONGEST_LEAD else split


def _trims(splits: Sequence[Summary]) -> dict[tuple[int, int], _Trim]:
    """By input and offset, for the sheets of one source that have a stamp."""
    trims, tail = {}, b""
    for split in reversed(splits):
        lead = split.lead or b""
        if split.blocks:
            trims[split.input, split.start if split is not splits[0] else 0] = _Trim(
                len(lead), tail, split.first, split.above
            )
        tail = lead if split.blocks else lead + tail
    return trims


def _read_sheet(
    reader: RecordReader, trims: Mapping[tuple[int, int], _Trim], options: MergeOptions, placed: Placed
) -> Iterator[Records]:
    place, sheet = placed
    if trim := trims.get((place.input, place.offset)):
        numbers = sheet.numbers[sheet.text.count(b"\n", 0, trim.lead) :]
        text = sheet.text[trim.lead :] + trim.tail
        since, until = options.times.bounds
        extent = (
            (place.input << LINE_BITS) + 1,
            place.offset + trim.lead,
            len(text),
            len(numbers) + trim.tail.count(b"\n"),
        )
        block = Blocks(np.array([[*extent, trim.above, trim.first, since, until, 0]]).T)
        records = reader.parse(block, padded(text), (since, 0, until, 0))
        lines = numbers[(records.positions & LINE_MASK) - 1] + place.renumbering
        yield records._replace(positions=(place.input << LINE_BITS) + lines)


def _read_whole(
    logs: Mapping[int, Log], options: MergeOptions, number: int, sheets: Iterator[Placed]
) -> Iterator[Log | Records]:
    """Where a line's meaning depends on those before it, one task reads the source as a file."""
    with LocalEngine(most_cores=1) as engine:
        source, numbers = spool(engine, logs[number].source, sheets)
        index = index_logs(
            engine, [replace(logs[number], source=source)], options, partial(scan_files, engine)
        )
        yield replace(index.logs[0], source=logs[number].source)
        since, until = options.times.bounds
        batches = Blocks.in_order(index.blocks.collect()).batches(_BATCH)
        for records in RecordReader(index.logs, options).records(batches, (since, 0, until, 0)):
            yield records._replace(
                positions=(number << LINE_BITS) + np.asarray(numbers[records.positions - 1])
            )
