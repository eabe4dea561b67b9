"""The lines of any text that hold an address of a list, unchanged."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import TYPE_CHECKING, Any

from seamline.destinations.base import Catalogue, Form, Output
from seamline.destinations.files import File, Stream, is_written_in_place
from seamline.engines.base import Engine, Parts
from seamline.errors import UsageError, writing_to
from seamline.kernels.compiled import inline, kernel
from seamline.kernels.machine import byte, copy
from seamline.kernels.text import NEWLINE, Bytes, Ints, buffer, find, lines_of
from seamline.options import Operation
from seamline.pipelines.job import Caller, Job, Outcome, start_job
from seamline.pipelines.ranges import algebra
from seamline.pipelines.ranges.options import TEXT, QuestionOptions
from seamline.pipelines.ranges.questions.mentions import find_mentions
from seamline.pipelines.ranges.questions.pipes import arriving_lines
from seamline.pipelines.ranges.reading.finding import files_of, find_inputs, require_one_stdin
from seamline.pipelines.ranges.reading.inputs import RangeLists
from seamline.pipelines.ranges.run import demand
from seamline.pipelines.ranges.search import NO_MATCH, AddressIndex
from seamline.sources.files import Source
from seamline.sources.finding import find_sources, hold_pipes
from seamline.sources.splits import Chunk, Split, plan_splits

if TYPE_CHECKING:
    import polars as pl

LINES = "lines"
_HEAD_BYTES = 1024
_CHUNK_BYTES = 1 << 19  # each byte is used only briefly, so it should still be in the core's own cache


def run_grep(
    networks: Sequence[Any], inputs: Sequence[Any], options: QuestionOptions, caller: Caller, invert: bool
) -> Outcome:
    require_one_stdin([*networks, *inputs])
    if not (networks and inputs and all(isinstance(name, str) for name in inputs)):
        raise UsageError("grep takes a list and the paths of text; for a DataFrame, use lookup")
    found, sources = find_inputs(networks, options.skip), find_sources(inputs, options.skip)
    for source in sources:
        if not source.is_pipe:
            source.head(_HEAD_BYTES)  # refuses UTF-16, in which nothing would ever match
    caller = replace(caller, output=replace(caller.output, format=caller.output.format or TEXT))
    with start_job(caller, sources + files_of(found), Catalogue({TEXT: LINES}), demand(found, False)) as job:
        union = algebra.apply(Operation("union"), RangeLists(job.engine, found, options.lists))
        sieve = Sieve(AddressIndex.of(union.collect()), invert)
        stream = job.destinations[0] if len(job.destinations) == 1 else None
        if isinstance(stream, Stream) and any(source.is_pipe for source in sources):
            _relay(job, stream, sieve, sources)
        else:
            job.deliver([_output(sieve.over(job.engine, sources))], {})
    return job.outcome


@dataclass(frozen=True)
class Sieve:
    index: AddressIndex
    invert: bool

    def over(self, engine: Engine, sources: Sequence[Source]) -> Parts[Bytes]:
        tasks = plan_splits(engine, hold_pipes(engine, sources), lambda _: False)
        splits: Parts[Split] = engine.spread(tasks).flat_map(iter)
        return splits.flat_map(self._of_split)

    def lines(self, chunk: Chunk) -> Bytes:
        """A last line with no end gets one."""
        mentions = find_mentions(chunk.data, chunk.start, chunk.end)
        places = mentions.places[self.index.locate(mentions.addresses) != NO_MATCH]
        kept = buffer(chunk.end - chunk.start)
        size = _copy_lines(chunk.data, chunk.start, chunk.end, places, self.invert, kept)
        return kept[:size] if 2 * size > len(kept) else kept[:size].copy()

    def _of_split(self, split: Split) -> Iterator[Bytes]:
        for chunk in split.chunks(_CHUNK_BYTES):
            has_bom = split.start == chunk.offset == 0  # which is part of the line too
            if len(kept := self.lines(chunk._replace(start=0) if has_bom else chunk)):
                yield kept


def _relay(job: Job, stream: Stream, sieve: Sieve, sources: Sequence[Source]) -> None:
    """The driver reads the pipes itself, and passes each line on as it arrives."""
    output = _output(job.engine.spread([]))
    stream.writer(output)
    has_reader = not isinstance(stream, File) or is_written_in_place(stream.path)
    for piece in _in_order(job.engine, sieve, sources):
        stream.receive(output, piece)
        if has_reader:
            with writing_to(stream.name):
                stream.stream.flush()
    job.deliver([], {})


def _in_order(engine: Engine, sieve: Sieve, sources: Sequence[Source]) -> Iterator[Bytes]:
    for is_pipe, alike in groupby(sources, lambda source: source.is_pipe):
        if is_pipe:
            yield from (sieve.lines(chunk) for source in alike for chunk in arriving_lines(source))
        else:
            yield from sieve.over(engine, list(alike)).stream()


def _output(pieces: Parts[Bytes]) -> Output:
    return Output(LINES, pieces, _rows, _schema, {TEXT: Form(lambda piece: piece)})


def _rows(piece: Bytes) -> pl.DataFrame:
    from seamline.kernels.columns import to_column

    lines = to_column(lines_of(piece.tobytes(), lone_return=False), TEXT)
    return lines.str.strip_suffix("\r").to_frame()


def _schema() -> pl.Schema:
    import polars as pl

    return pl.Schema({TEXT: pl.String})


@inline
def _line_around(data: Bytes, start: int, at: int, end: int) -> tuple[int, int]:
    first = at
    while first > start and byte(data, first - 1) != NEWLINE:
        first -= 1
    return first, min(find(data, at, end, NEWLINE, NEWLINE) + 1, end)


@kernel
def _copy_lines(data: Bytes, start: int, end: int, places: Ints, invert: bool, kept: Bytes) -> int:
    """Copy the lines that hold one of the rising places, or with `invert` the others. Return their size."""
    size, done = 0, start
    for place in places:
        if place >= done:
            first, after = _line_around(data, done, place, end)
            size = (
                copy(kept, size, data, done, first - done)
                if invert
                else copy(kept, size, data, first, after - first)
            )
            done = after
    if invert:
        size = copy(kept, size, data, done, end - done)
    if size and byte(kept, size - 1) != NEWLINE:
        kept[size] = NEWLINE
        size += 1
    return size
