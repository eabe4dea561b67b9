"""The first pass: reads a split's stamps, and keeps only where its blocks begin and what they span."""

import time
from typing import NamedTuple

import numpy as np

from seamline.errors import SeamlineError
from seamline.kernels.compiled import kernel
from seamline.kernels.machine import byte
from seamline.kernels.text import NEWLINE, Bytes, Ints, ints
from seamline.parse.stamp_parts import DAY
from seamline.parse.stamps import KIND
from seamline.parse.zones import YEAR, Clock
from seamline.pipelines.merge.blocks import Log
from seamline.pipelines.merge.instants import seconds_of, to_instants
from seamline.sources.splits import Split

COLUMNS = ("offset", "line", "first", "low", "high")
OFFSET, LINE, FIRST, LOW, HIGH = range(len(COLUMNS))
_CLOCK_SKEW = 2 * DAY  # a stamp may be this far ahead of its file's modification time
_YEARS_TO_A_LEAP_DAY = 8
_GOLDEN = 0x9E3779B1


class SplitIndex(NamedTuple):
    """What one split holds. Its blocks have a row each, with lines counted from the split's start."""

    input: int
    blocks: Ints
    start: int
    end: int
    unterminated: bool
    lines: int
    records: int
    kinds: frozenset[int]
    year: int | None


def needs_one_reader(log: Log) -> bool:
    """Whether a stamp's meaning depends on those before it."""
    return bool(log.style and not log.style.layout.has_year) or Clock(log.zone).shifts


def scan(split: Split, log: Log, block_size: int) -> SplitIndex:
    if log.style is None or log.style.layout.has_year:
        return _scan(split, log, None, block_size)[0]
    if log.year is None:
        return _scan_up_to_modification(split, log, block_size)
    found, clock = _scan(split, log, log.year, block_size)
    if clock.lacks_leap_day:
        raise SeamlineError(
            f"{log.source.name}: with --year {log.year}, its 29 February is not in a leap year"
        )
    return found


def _scan_up_to_modification(split: Split, log: Log, block_size: int) -> SplitIndex:
    """Take the latest year that has the file end before it was last written."""
    latest = int(log.source.modified or time.time()) + _CLOCK_SKEW
    year = time.gmtime(latest).tm_year
    opening = _scan(Split(split.input, log.source, 0, 1), log, year, block_size)[0]
    year -= bool((seconds_of(opening.blocks[:1, FIRST]) > latest).any())  # mostly saves a second scan
    for _ in range(_YEARS_TO_A_LEAP_DAY):
        found, clock = _scan(split, log, year, block_size)
        excess = int(seconds_of(found.blocks[:, HIGH]).max(initial=0)) - latest
        if excess <= 0 and not clock.lacks_leap_day:
            return found
        year -= max(excess // YEAR, 1)
    raise SeamlineError(f"{log.source.name}: no year fits its stamps; give --year")


def _scan(split: Split, log: Log, year: int | None, block_size: int) -> tuple[SplitIndex, Clock]:
    clock, tables = Clock(log.zone, year), [ints((0, len(COLUMNS)))]
    start, end, unterminated, line, counts = -1, 0, False, 0, np.zeros(KIND + 1, np.int64)
    for chunk in split.chunks():
        assert log.style
        lines = chunk.lines(lone_return=False)
        stamps = log.style.stamps(lines)
        instants = to_instants(clock.settle(stamps), stamps.nanos)
        table = ints((min(4 * (chunk.end - chunk.start) // block_size + 4, lines.size), len(COLUMNS)))
        count = _find_blocks(lines.starts, lines.ends, stamps.kinds, instants, block_size, table, counts)
        tables.append(table[:count] + np.array([chunk.offset, line, 0, 0, 0]))
        start = chunk.offset + chunk.start if start < 0 else start
        end, unterminated = chunk.offset + chunk.end, bool(chunk.data[chunk.end - 1] != NEWLINE)
        line += lines.size
    kinds = frozenset(np.flatnonzero(counts).tolist())
    blocks = np.concatenate(tables)
    return SplitIndex(
        split.input, blocks, start, end, unterminated, line, int(counts.sum()), kinds, year
    ), clock


@kernel
def _find_blocks(
    starts: Ints, ends: Ints, kinds: Bytes, instants: Ints, block_size: int, table: Ints, counts: Ints
) -> int:
    """Blocks vary in size, so that their first records are a fair sample even of a periodic file.

    A record that may be huge (a long line, or the chunk's last) begins one, so a block's size bounds it.
    """
    last = len(kinds) - 1
    while last >= 0 and not kinds[last]:
        last -= 1
    count = due = low = high = kind = same_kind = 0
    for row in range(last + 1):
        if not kinds[row]:
            continue
        if kinds[row] != kind:
            counts[kind & KIND] += same_kind
            kind, same_kind = byte(kinds, row), 0
        same_kind += 1
        if starts[row] >= due or row == last or ends[row] - starts[row] > block_size:
            if count:
                table[count - 1, LOW], table[count - 1, HIGH] = low, high
            table[count, OFFSET], table[count, LINE] = starts[row], row
            table[count, FIRST] = low = high = instants[row]
            count += 1
            due = starts[row] + (block_size + 1) // 2 + ((instants[row] + row) * _GOLDEN >> 20) % block_size
        low, high = min(low, instants[row]), max(high, instants[row])
    if count:
        table[count - 1, LOW], table[count - 1, HIGH] = low, high
    counts[kind & KIND] += same_kind
    return count
