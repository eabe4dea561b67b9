"""Byte ranges of files that tasks read for themselves, in chunks of whole lines."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import BinaryIO, NamedTuple

from seamline.engines.base import MIB, Engine
from seamline.errors import SeamlineError
from seamline.kernels.text import NEWLINE, Bytes, Spans, buffer, split_lines
from seamline.sources.files import BOM, Source

MAX_LINE = 64 * MIB
SPLIT_BYTES = 8 * MIB
CHUNK_BYTES = 2 * MIB  # small enough to stay in cache from one kernel to the next
_TAIL_BYTES = 4096
_COST_OF_OPENING = 32 * 1024


class Chunk(NamedTuple):
    """`data[start:end]` holds whole lines, and `data[0]` is at `offset` in the file."""

    data: Bytes
    start: int
    end: int
    offset: int

    def lines(self, lone_return: bool = True) -> Spans:
        return split_lines(self.data, self.start, self.end, lone_return)


@dataclass(frozen=True)
class Split:
    """The lines of a file that begin in `[start, end)`. An end of None is the end of the file."""

    input: int
    source: Source
    start: int = 0
    end: int | None = None

    def chunks(self, size: int = CHUNK_BYTES) -> Iterator[Chunk]:
        """An archive has one reader, so a second thread inflates it while the caller is at work."""
        is_big_archive = self.source.compressed and self.source.weight > SPLIT_BYTES
        return _one_ahead(self._read(size)) if is_big_archive else self._read(size)

    def _read(self, size: int) -> Iterator[Chunk]:
        source = self.source
        offset = max(self.start - 1, 0)  # the byte before says whether a line begins here
        stop = source.text_size if self.end is None else self.end
        carried, owned, finished = buffer(0)[:0], self.start == 0, False
        in_hole = False
        with source.open() as stream:
            if offset:
                stream.seek(offset)
            while not finished:
                position = offset + len(carried)
                wanted = max(size, len(carried))
                if stop is not None:
                    likely = size if in_hole else max(stop - position, len(carried)) + _TAIL_BYTES
                    wanted = min(wanted, likely, source.size - position)
                data = buffer(len(carried) + wanted)
                data[: len(carried)] = carried
                filled = len(carried) + read_into(stream, data[len(carried) : len(carried) + wanted])
                short = filled < len(carried) + wanted
                if short and source.text_size is not None:
                    raise SeamlineError(f"{source.name}: the file was truncated during the run")
                finished = short or (stop is not None and offset + filled == source.size)
                start = len(BOM) if offset == 0 and data[: min(filled, 3)].tobytes() == BOM else 0
                if not owned:
                    start = _after_newline(data, 0, filled) or filled
                    owned = filled > 0 and data[start - 1] == NEWLINE
                    if stop is not None and offset + start >= stop:
                        return
                if source.is_log and (in_hole or filled > MAX_LINE):
                    start, in_hole = _after_hole(data, start, filled, in_hole)
                end = filled if finished else _after_last_line(data, start, filled)
                if stop is not None and (last := _after_newline(data, max(stop - 1 - offset, start), filled)):
                    end, finished = last, True
                if filled > MAX_LINE and (_after_newline(data, start, filled) or filled) - start > MAX_LINE:
                    line = line_at(source, offset + start)
                    raise SeamlineError(
                        f"{source.name}:{line}: the line is longer than {MAX_LINE // MIB} MiB"
                    )
                if end > start:
                    yield Chunk(data, start, end, offset)
                carried, offset = data[end:filled], offset + end


def plan_splits(
    engine: Engine, sources: Sequence[Source], whole: Callable[[int], bool], usual: int = SPLIT_BYTES
) -> list[list[Split]]:
    """Tasks of even size: big files are cut unless `whole` says no, and small files share a task."""
    size = engine.portion(sum(source.weight for source in sources), usual)
    tasks: list[list[Split]] = []
    load = size
    for index, source in enumerate(sources):
        pieces = max(round(source.size / size), 1) if source.is_splittable and not whole(index) else 1
        for piece in range(pieces):
            weight = source.weight // pieces + _COST_OF_OPENING
            if not tasks or load + weight > size * 1.25:
                tasks.append([])
                load = 0
            end = source.size * (piece + 1) // pieces if piece + 1 < pieces else None
            tasks[-1].append(Split(index, source, source.size * piece // pieces, end))
            load += weight
    return tasks


def read_into(stream: BinaryIO, target: Bytes) -> int:
    """Fill the target unless the stream ends first. Return the bytes read."""
    view, done = target.data, 0
    while done < len(view) and (count := stream.readinto(view[done:])):  # type: ignore[attr-defined]
        done += count
    return done


def _one_ahead(chunks: Iterator[Chunk]) -> Iterator[Chunk]:
    with ThreadPoolExecutor(1) as thread:
        coming = thread.submit(next, chunks, None)
        while chunk := coming.result():
            coming = thread.submit(next, chunks, None)
            yield chunk


def _after_hole(data: Bytes, start: int, end: int, in_hole: bool) -> tuple[int, bool]:
    """Step over NULs that are too many for a line. Also say whether they go on past the end."""
    is_text = data[start:end] != 0
    nuls = int(is_text.argmax()) if is_text.any() else end - start
    return (start + nuls, start + nuls == end) if in_hole or nuls >= MAX_LINE else (start, False)


def _after_newline(data: Bytes, start: int, end: int) -> int:
    """The position after the first newline, or 0."""
    for at in range(start, end, _TAIL_BYTES):
        if (found := data[at : min(at + _TAIL_BYTES, end)].tobytes().find(NEWLINE)) >= 0:
            return at + found + 1
    return 0


def _after_last_line(data: Bytes, start: int, end: int) -> int:
    for at in range(end, start, -_TAIL_BYTES):
        low = max(at - _TAIL_BYTES, start)
        if (found := data[low:at].tobytes().rfind(NEWLINE)) >= 0:
            return low + found + 1
    return start


def line_at(source: Source, offset: int) -> int:
    line = 1
    with source.open() as stream:
        while offset > 0 and (content := stream.read(min(offset, CHUNK_BYTES))):
            line, offset = line + content.count(NEWLINE), offset - len(content)
    return line
