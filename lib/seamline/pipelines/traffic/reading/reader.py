"""The first step of the pipeline: every file's head is proven, and then tasks read splits into hits."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import count
from typing import NamedTuple

from seamline.engines.base import MIB, Engine, Parts
from seamline.errors import SeamlineError, UsageError, notes
from seamline.kernels.text import Spans, items, lines_of
from seamline.pipelines.traffic.reading.hits import Hits, Reading
from seamline.pipelines.traffic.reading.parser import Learnt, NotRecognised, Parser, refuse_unless_empty
from seamline.pipelines.traffic.recognising.bystanders import ROTATION_NOTICE, bystander
from seamline.pipelines.traffic.scanning.objects import export_objects, is_export
from seamline.sources.files import Source
from seamline.sources.logs import skip
from seamline.sources.rejects import Tally
from seamline.sources.splits import Chunk, Split, plan_splits

SPLIT_BYTES = 32 * MIB
_MOST_GROWTH = 4  # of the splits of a big input, since each task numbers its texts anew
_FEWEST_ROUNDS = 4  # of such splits, for each core
CHUNK_BYTES = 4 * MIB  # each costs a hundred calls from Python, which hold the other threads up
_HEAD_SIZES = (1 << 15, 1 << 20)
_HEADS_PER_TASK = 256
_MOST_NAMED = 50
# Parquet or ORC, and not a line that happens to begin so. A head ends at its last newline.
_TABLE = re.compile(rb"(?s)(?:PAR1|ORC)(?:.{0,63}[\x00-\x08\x0e-\x1a]|\n$)")


@dataclass(frozen=True)
class Parsed:
    """Some hits, and what became of the lines that they came from."""

    hits: Hits
    tally: Tally
    rejected: Sequence[Spans] = ()

    @property
    def rejected_lines(self) -> list[bytes]:
        return items(self.rejected)


# Reads the inputs: all of them, or for some parts the chunks that an earlier reading numbered so.
Parse = Callable[[Reading, Mapping[int, Collection[int]] | None], Parts[Parsed]]


class Opened(NamedTuple):
    """What a file's head shows. At most one of `explanation`, `skipped_as` and `error` is set."""

    learnt: Learnt = Learnt()
    is_export: bool = False  # whether its JSON objects, and not its lines, are the records
    needs_order: bool = True
    explanation: str = ""
    skipped_as: str = ""
    error: SeamlineError | None = None
    is_table: bool = False  # in Parquet or ORC


def open_files(
    engine: Engine, sources: Sequence[Source], reading: Reading, split_bytes: int = SPLIT_BYTES
) -> Parse:
    """A way to read the files, in the same parts and chunks whichever fields a reading asks for."""
    opened = _open_all(engine, sources, reading)
    growth = sum(source.weight for source in sources) // (engine.cores * _FEWEST_ROUNDS * SPLIT_BYTES)
    usual = max(split_bytes, min(growth, _MOST_GROWTH) * SPLIT_BYTES)
    tasks = plan_splits(engine, sources, lambda index: opened[index].needs_order, usual)
    work = [[(split, opened[split.input]) for split in splits] for splits in tasks]

    def parse(wanted: Reading, chosen: Mapping[int, Collection[int]] | None) -> Parts[Parsed]:
        chunks = dict.fromkeys(range(len(work))) if chosen is None else chosen
        own = engine.spread([(work[part], numbers) for part, numbers in chunks.items()])
        return own.flat_map(lambda task: _parse_splits(*task, wanted))

    return parse


def _open_all(engine: Engine, sources: Sequence[Source], reading: Reading) -> list[Opened]:
    """Stop before any file is read through, and name all those that cannot be."""
    Parser("", reading)  # options that are wrong for every file are named once
    batches = [sources[at : at + _HEADS_PER_TASK] for at in range(0, len(sources), _HEADS_PER_TASK)]
    if len(batches) > 1:
        opened = (
            engine.spread(batches).flat_map(lambda some: (_open(each, reading) for each in some)).collect()
        )
    else:
        opened = [_open(source, reading) for source in sources]
    for source, head in zip(sources, opened, strict=True):
        if head.skipped_as:
            skip(source, head.skipped_as)
        elif head.explanation:
            notes.warning(head.explanation)
    errors = [head.error for head in opened if head.error]
    if len(errors) == 1:
        raise errors[0]
    if errors:
        named = "".join(f"\n{error}" for error in errors[:_MOST_NAMED]) + "\n..." * (
            len(errors) > _MOST_NAMED
        )
        kind = UsageError if all(isinstance(error, UsageError) for error in errors) else SeamlineError
        raise kind(f"{len(errors)} files cannot be read; --skip GLOB leaves files of a folder out{named}")
    if all(head.skipped_as not in ("", ROTATION_NOTICE) for head in opened):
        raise SeamlineError("none of the files is an access log")
    return opened


def _open(source: Source, reading: Reading) -> Opened:
    try:
        for size in _HEAD_SIZES:
            head, complete = source.head(size)
            if _TABLE.match(head):
                return _open_table(source, reading)
            by_objects = is_export(head)
            parser = Parser(source.name, reading, Learnt())
            lines = next(export_objects(source, size), lines_of(b"")) if by_objects else lines_of(head)
            if parser.learn(lines, complete, further=_records(Split(0, source), by_objects)):
                explanation = parser.explain(lines) if reading.options.explain else ""
                return Opened(parser.learnt, by_objects, parser.needs_order or by_objects, explanation)
            if complete:
                break
        return _without_hits(source, parser, lines)
    except SeamlineError as error:
        return Opened(error=error)


def _open_table(source: Source, reading: Reading) -> Opened:
    from seamline.pipelines.traffic.columnar import prove_table

    parser, explanation = prove_table(source, reading)
    return Opened(
        parser.learnt, False, parser.needs_order, explanation * reading.options.explain, is_table=True
    )


def _without_hits(source: Source, parser: Parser, lines: Spans) -> Opened:
    try:
        refuse_unless_empty(parser, lines)
    except NotRecognised:
        kind = bystander(source.name, lines)
        if kind == ROTATION_NOTICE or (kind and source.may_be_skipped):
            return Opened(skipped_as=kind)
        raise
    return Opened(explanation=f"{source.name}: its first lines have no hit" * parser.reading.options.explain)


def _records(split: Split, by_objects: bool) -> Iterator[Spans]:
    if by_objects:
        yield from export_objects(split.source, CHUNK_BYTES)
    else:
        yield from (chunk.lines() for chunk in split.chunks(CHUNK_BYTES))


def _parse_splits(
    splits: Sequence[tuple[Split, Opened]], chosen: Collection[int] | None, reading: Reading
) -> Iterator[Parsed]:
    numbers, last = count(), max(chosen or (), default=None)
    for split, opened in splits:
        parser = Parser(split.source.name, reading, opened.learnt)
        for parse in () if opened.skipped_as else _chunks(split, opened, parser):
            number = next(numbers)
            if chosen is None or number in chosen:
                yield parse()
            elif opened.needs_order:
                parse()
            if number == last:
                return


def _chunks(split: Split, opened: Opened, parser: Parser) -> Iterator[Callable[[], Parsed]]:
    """Each is read, but parsed only on demand."""
    if opened.is_table:
        from seamline.pipelines.traffic.columnar import table_chunks
        from seamline.pipelines.traffic.reading.frames import parse_rows

        chunks = table_chunks(split, parser.reading)
        return (partial(parse_rows, plan, rows, split.input, parser) for plan, rows in chunks)
    if opened.is_export:
        objects = export_objects(split.source, CHUNK_BYTES)
        return (partial(parse_lines, some, split.input, parser, False) for some in objects)
    return (partial(_parse_chunk, chunk, split.input, parser) for chunk in split.chunks(CHUNK_BYTES))


def _parse_chunk(chunk: Chunk, index: int, parser: Parser) -> Parsed:
    return parse_lines(chunk.lines(), index, parser, True)


def parse_lines(lines: Spans, index: int, parser: Parser, are_numbered: bool) -> Parsed:
    tally, rejected = Tally(index), list[Spans]()
    hits = parser.parse(lines, tally, rejected)
    if not are_numbered:
        tally.rejects = [reject._replace(line=-1) for reject in tally.rejects]
    return Parsed(hits, tally, rejected)
