"""The second pass: reads blocks back as records."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from seamline.errors import SeamlineError
from seamline.kernels.compiled import kernel
from seamline.kernels.order import groups
from seamline.kernels.text import NEWLINE, PADDING, Array, Bytes, Ints, Spans, buffer, ints, split_lines
from seamline.parse.zones import SettledRows
from seamline.pipelines.merge.blocks import LINE_BITS, Blocks, Log
from seamline.pipelines.merge.cuts import Window
from seamline.pipelines.merge.instants import seconds_of, to_instants
from seamline.pipelines.merge.options import MergeOptions
from seamline.pipelines.merge.reading.filters import Filter, levels_of
from seamline.pipelines.merge.reading.years import Years
from seamline.pipelines.merge.records import Records
from seamline.sources.rereading import KeptFiles, RunReader


class RecordReader:
    """Reads any blocks of some logs. Those of an archive must come in order."""

    def __init__(self, logs: Sequence[Log], options: MergeOptions) -> None:
        self.logs, self.files = logs, KeptFiles()
        self.filter = Filter(logs, options.selection)
        self.needs_levels = options.needs_levels
        # Files that are read alike are parsed together, however many there are. The first stands for all.
        firsts: dict[object, int] = {}
        manners = ((log.style, log.zone, log.follows_regions, log.shift, log.levels) for log in logs)
        self.manner_of = np.array([firsts.setdefault(one, row) for row, one in enumerate(manners)], np.int64)
        self.is_archive = np.array([not log.source.is_seekable for log in logs], np.bool_)
        self.bases = np.cumsum([0, *(log.size for log in logs)])  # offsets, as if all were one file
        years = [(self.bases[number], log.years) for number, log in enumerate(logs) if log.years]
        self.years = Years(
            np.concatenate([ints(0), *(base + own.offsets for base, own in years)]),
            np.concatenate([ints(0), *(own.years for _, own in years)]),
        )

    def records(self, batches: Iterable[Blocks], window: Window) -> Iterator[Records]:
        return (self.parse(blocks, data, window) for blocks, data in self._texts(batches))

    def parse(self, blocks: Blocks, data: Bytes, window: Window) -> Records:
        lines = split_lines(data, 0, len(data) - PADDING, lone_return=False)
        tops = np.cumsum(blocks.lines) - blocks.lines
        self._check(blocks, _end_as_indexed(blocks, lines, tops))
        stamped, instants = self._times(blocks, lines, tops)
        self._check(blocks, instants[tops + blocks.above] == blocks.first)
        found = ints((5, lines.size))
        count = _select(lines.ends, stamped, instants, blocks.position, blocks.lines, window, *found)
        starts, ends, times, positions, heads = found[:, :count]
        levels = (
            self._levels(lines.take(heads), positions) if self.needs_levels else np.zeros(count, np.uint8)
        )
        return self.filter.apply(Records(Spans(data, starts, ends), times, positions, levels))

    def _levels(self, heads: Spans, positions: Ints) -> Bytes:
        levels = np.empty(heads.size, np.uint8)
        for manner, rows in groups(self.manner_of[positions >> LINE_BITS]):
            levels[rows] = levels_of(self.logs[manner], heads.take(rows))
        return levels

    def _texts(self, batches: Iterable[Blocks]) -> Iterator[tuple[Blocks, Bytes]]:
        with RunReader(self.files) as files:
            for blocks in batches:
                data, at = buffer(int(blocks.size.sum())), 0
                runs = zip(blocks.inputs.tolist(), blocks.offset.tolist(), blocks.size.tolist(), strict=True)
                for number, offset, size in runs:
                    log = self.logs[number]
                    stored = min(size, log.size - offset)
                    if files.read(number, log.source, offset, data[at : at + stored]) < stored:
                        raise SeamlineError(f"{log.source.name}: the file was truncated during the run")
                    at += size
                    if stored < size:
                        data[at - 1] = NEWLINE
                yield blocks, data

    def _times(self, blocks: Blocks, lines: Spans, tops: Ints) -> tuple[Bytes, Ints]:
        """Each line's kind of stamp, and its instant."""
        manners = self.manner_of[blocks.inputs]
        if (manners == manners[0]).all():
            return self._times_alike(self.logs[manners[0]], blocks, lines)
        kinds, instants = np.empty(lines.size, np.uint8), ints(lines.size)
        for manner in np.unique(manners):
            own = blocks.take(manners == manner)
            own_tops = np.cumsum(own.lines) - own.lines
            rows = np.arange(own.lines.sum()) + np.repeat(tops[manners == manner] - own_tops, own.lines)
            kinds[rows], instants[rows] = self._times_alike(self.logs[manner], own, lines.take(rows))
        return kinds, instants

    def _times_alike(self, log: Log, blocks: Blocks, lines: Spans) -> tuple[Bytes, Ints]:
        assert log.style
        tops = np.cumsum(blocks.lines) - blocks.lines
        known = SettledRows(tops + blocks.above, seconds_of(blocks.first, log.shift))
        stamps = log.style.stamps(lines, known.rows)
        if not stamps.kinds[known.rows].all():  # the file has changed, which the caller reports
            return stamps.kinds, stamps.seconds
        if log.style.lacks_years:
            moves = self.bases[blocks.inputs] + blocks.offset - lines.starts[tops]
            self.years.apply(stamps, lines.starts + np.repeat(moves, blocks.lines))
        return stamps.kinds, to_instants(log.clock().settle(stamps, known), stamps.nanos, log.shift)

    def _check(self, blocks: Blocks, unchanged: Array) -> None:
        if not unchanged.all():
            name = self.logs[blocks.position[np.argmin(unchanged)] >> LINE_BITS].source.name
            raise SeamlineError(f"{name}: the file was truncated or rewritten during the run")


def _end_as_indexed(blocks: Blocks, lines: Spans, tops: Ints) -> Array:
    last_lines = tops + blocks.lines - 1
    ends = lines.ends[np.minimum(last_lines, lines.size - 1)] + 1
    return (last_lines < lines.size) & (ends == np.cumsum(blocks.size))  # type: ignore[no-any-return]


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
    heads: Ints,
) -> int:
    """Join lines into records, and keep those in the window. Return how many. A head is a stamped line."""
    low_time, low_position, high_time, high_position = window
    count = row = start = 0
    for block in range(len(block_lines)):
        base, stop = block_positions[block] - row, row + block_lines[block]
        while row < stop:
            position = base + row
            while not stamped[row] and row + 1 < stop:
                row += 1
            time, heads[count] = instants[row], row
            row += 1
            while row < stop and not stamped[row]:
                row += 1
            end = line_ends[row - 1] + 1
            starts[count], ends[count], times[count], positions[count] = start, end, time, position
            after_low = time > low_time or (time == low_time and position >= low_position)
            count += after_low and (time < high_time or (time == high_time and position < high_position))
            start = end
    return count
