"""The second pass: reads blocks back as records."""

import contextlib
from collections.abc import Iterable, Iterator, Sequence
from typing import BinaryIO

import numpy as np

from seamline.errors import SeamlineError
from seamline.kernels.compiled import kernel
from seamline.kernels.text import NEWLINE, PADDING, Array, Bytes, Ints, Spans, buffer, ints, split_lines
from seamline.parse.zones import Clock, Known
from seamline.pipelines.merge.blocks import LINE_BITS, Blocks, Log
from seamline.pipelines.merge.instants import seconds_of, to_instants
from seamline.pipelines.merge.records import Records
from seamline.sources.splits import CHUNK_BYTES, read_into

# The time and position of the first record to keep, and of the first after those.
Window = tuple[int, int, int, int]


class RecordReader:
    """Reads any blocks of some logs. Those of an archive must come in order."""

    def __init__(self, logs: Sequence[Log]) -> None:
        self.logs = logs
        # Files that are stamped alike are parsed together, however many there are.
        manners = dict.fromkeys((log.style, log.zone) for log in logs)
        numbers = {manner: number for number, manner in enumerate(manners)}
        self.manners = list(manners)
        self.manner_of = np.array([numbers[log.style, log.zone] for log in logs], np.int64)

    def records(self, batches: Iterable[Blocks], window: Window) -> Iterator[Records]:
        for blocks, data in self._texts(batches):
            lines = split_lines(data, 0, len(data) - PADDING, lone_return=False)
            tops = np.cumsum(blocks.lines) - blocks.lines
            self._check(blocks, _end_as_indexed(blocks, lines, tops))
            stamped, instants = self._times(blocks, lines, tops)
            self._check(blocks, instants[tops + blocks.above] == blocks.first)
            found = ints((4, lines.size))
            count = _select(lines.ends, stamped, instants, blocks.position, blocks.lines, window, *found)
            starts, ends, times, positions = found[:, :count]
            yield Records(Spans(data, starts, ends), times, positions)

    def _texts(self, batches: Iterable[Blocks]) -> Iterator[tuple[Blocks, Bytes]]:
        """Only one file is open at a time."""
        opened, place = -1, 0
        with contextlib.ExitStack() as files:
            for blocks in batches:
                data, at = buffer(int(blocks.size.sum())), 0
                runs = zip(blocks.inputs.tolist(), blocks.offset.tolist(), blocks.size.tolist(), strict=True)
                for number, offset, size in runs:
                    log = self.logs[number]
                    if number != opened:
                        files.close()
                        stream, opened, place = files.enter_context(log.source.open()), number, 0
                    if log.source.is_seekable:
                        stream.seek(offset)
                    else:
                        _discard(stream, offset - place)
                    stored = min(size, log.size - offset)
                    if read_into(stream, data[at : at + stored]) < stored:
                        raise SeamlineError(f"{log.source.name}: the file was truncated during the run")
                    at, place = at + size, offset + stored
                    if stored < size:
                        data[at - 1] = NEWLINE
                yield blocks, data

    def _times(self, blocks: Blocks, lines: Spans, tops: Ints) -> tuple[Bytes, Ints]:
        """Each line's kind of stamp, and its instant."""
        manners = self.manner_of[blocks.inputs]
        if (manners == manners[0]).all():
            return self._times_alike(manners[0], lines, Known(tops + blocks.above, seconds_of(blocks.first)))
        kinds, instants = np.empty(lines.size, np.uint8), ints(lines.size)
        for manner in np.unique(manners):
            own = blocks.take(manners == manner)
            own_tops = np.cumsum(own.lines) - own.lines
            rows = np.arange(own.lines.sum()) + np.repeat(tops[manners == manner] - own_tops, own.lines)
            known = Known(own_tops + own.above, seconds_of(own.first))
            kinds[rows], instants[rows] = self._times_alike(manner, lines.take(rows), known)
        return kinds, instants

    def _times_alike(self, manner: int, lines: Spans, known: Known) -> tuple[Bytes, Ints]:
        style, zone = self.manners[manner]
        assert style
        stamps = style.stamps(lines)
        if not stamps.kinds[known.rows].all():  # the file has changed, which the caller reports
            return stamps.kinds, stamps.seconds
        return stamps.kinds, to_instants(Clock(zone).settle(stamps, known), stamps.nanos)

    def _check(self, blocks: Blocks, unchanged: Array) -> None:
        if not unchanged.all():
            name = self.logs[blocks.position[np.argmin(unchanged)] >> LINE_BITS].source.name
            raise SeamlineError(f"{name}: the file was truncated or rewritten during the run")


def _end_as_indexed(blocks: Blocks, lines: Spans, tops: Ints) -> Array:
    last_lines = tops + blocks.lines - 1
    ends = lines.ends[np.minimum(last_lines, lines.size - 1)] + 1
    return (last_lines < lines.size) & (ends == np.cumsum(blocks.size))  # type: ignore[no-any-return]


def _discard(stream: BinaryIO, size: int) -> None:
    while size > 0 and (skipped := stream.read(min(size, CHUNK_BYTES))):
        size -= len(skipped)


@kernel
def _select(
    line_ends: Ints,
    stamped: Bytes,
    instants: Ints,
    block_positions: Ints,
    block_lines: Ints,
    window: Window,
    starts: Ints,
    ends: Ints,
    times: Ints,
    positions: Ints,
) -> int:
    """Join lines into records, and keep those in the window. Return how many."""
    low_time, low_position, high_time, high_position = window
    count = row = start = 0
    for block in range(len(block_lines)):
        base, stop = block_positions[block] - row, row + block_lines[block]
        while row < stop:
            position = base + row
            while not stamped[row] and row + 1 < stop:
                row += 1
            time = instants[row]
            row += 1
            while row < stop and not stamped[row]:
                row += 1
            end = line_ends[row - 1] + 1
            starts[count], ends[count], times[count], positions[count] = start, end, time, position
            after_low = time > low_time or (time == low_time and position >= low_position)
            count += after_low and (time < high_time or (time == high_time and position < high_position))
            start = end
    return count
