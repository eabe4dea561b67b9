"""The first pass: reads a split's stamps, and keeps only where its blocks begin and what they span."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from seamline.errors import SeamlineError
from seamline.kernels.compiled import kernel
from seamline.kernels.machine import byte
from seamline.kernels.order import run_starts
from seamline.kernels.text import NEWLINE, PADDING, Bytes, Ints, Spans, ints, padded
from seamline.parse.stamp_parts import YEARLESS
from seamline.parse.stamps import Stamps
from seamline.pipelines.merge.blocks import MAX_RECORD, Log
from seamline.pipelines.merge.instants import seconds_of, to_instants
from seamline.pipelines.merge.reading.copies import has_hole, holds_hole
from seamline.pipelines.merge.reading.filters import levelled_among
from seamline.pipelines.merge.reading.matching import Matcher
from seamline.pipelines.merge.reading.years import (
    CLOCK_SKEW,
    Stretch,
    Years,
    likely_years,
    settle_years,
    stretches_of,
)
from seamline.pipelines.merge.recognising.readings import YEAR
from seamline.pipelines.merge.recognising.strays import Sighting, look_out, summed, suspects
from seamline.pipelines.merge.recognising.style import Style
from seamline.sources.splits import Chunk, Split

COLUMNS = ("offset", "line", "first", "low", "high", "is_wanted")
OFFSET, LINE, FIRST, LOW, HIGH, IS_WANTED = range(len(COLUMNS))
_KINDS = 256
_GOLDEN = 0x9E3779B1
_SIFTED_BLOCK = 2048  # bytes: about as much is read again for each match
_MOST_SIFTED = 8  # blocks in the place of one, which keeps the index small


class ScanOptions(NamedTuple):
    block_size: int
    matcher: Matcher | None = None  # blocks without a match are not wanted
    seeks_levels: bool = False


@dataclass
class SplitIndex:
    """What one split holds. Its blocks have a row each, with lines counted from the split's start."""

    input: int
    blocks: Ints = field(default_factory=lambda: ints((0, len(COLUMNS))))
    start: int = -1
    end: int = 0
    unterminated: bool = False
    lines: int = 0
    kinds: Ints = field(default_factory=lambda: np.zeros(_KINDS, np.int64))  # how many stamps are of each
    years: Years | None = None
    stretches: list[Stretch] = field(default_factory=list)
    sightings: list[Sighting] = field(default_factory=list)
    levelled: set[str] = field(default_factory=set)
    has_hole: bool = False


def needs_one_reader(log: Log) -> bool:
    """Whether a line's meaning depends on those before it."""
    return bool(log.style and (log.style.lacks_years or log.style.needs_neighbours)) or log.clock().shifts


def scan(split: Split, log: Log, options: ScanOptions) -> SplitIndex:
    """A file with no years is scanned again if they prove to be other than was likely."""
    found = _scan(split, log, options, None)
    if found.years and not found.has_hole:
        years = settle_years(found.stretches, _given_year(log), _latest(log), log.source.name)
        if not years.agrees_with(found.years, found.stretches):
            found = _scan(split, log, options, years)
        found.years, found.stretches = years, []
    return found


def _given_year(log: Log) -> int | None:
    return log.year if log.style and not log.style.own.layout.has_year else None


def _latest(log: Log) -> int:
    """When a yearless stamp can have been at most. Among stamps with years, it is near those."""
    if log.style and log.style.own.layout.has_year and log.records:
        return int(seconds_of(np.array(log.span))[1]) + YEAR // 2
    return int(log.source.modified or time.time()) + CLOCK_SKEW


def _scan(split: Split, log: Log, options: ScanOptions, years: Years | None) -> SplitIndex:
    found, clock, style = SplitIndex(split.input, years=years), log.clock(), log.style
    tables = [found.blocks]
    for chunk, lines, stamps in _stamped(split, style, found) if style else ():
        assert style
        if style.lacks_years:
            _give_years(found, stamps, log)
        if options.seeks_levels and (style.is_kept or not found.levelled):
            found.levelled |= levelled_among(log, lines.take(stamps.kinds != 0))
        instants = to_instants(clock.settle(stamps), stamps.nanos, log.shift)
        matcher = None if style.is_kept or style.container else options.matcher
        table = _blocks(lines, stamps.kinds, instants, options._replace(matcher=matcher), found.kinds)
        table[:, OFFSET] += chunk.offset
        table[:, LINE] += found.lines
        tables.append(table)
        found.lines += lines.size
    found.blocks = np.concatenate(tables)
    return found


def _stamped(split: Split, style: Style, found: SplitIndex) -> Iterator[tuple[Chunk, Spans, Stamps]]:
    """Where lines depend on their neighbours, a chunk's last record is held back to begin the next."""
    held = None
    for chunk in _up_to_a_hole(split, found):
        if held:
            data = padded(b"".join(one.data[one.start : one.end].data for one in (held, chunk)))
            chunk = Chunk(data, 0, len(data) - PADDING, held.offset + held.start)
        lines, stamps = _read(chunk, style, found)
        held = None
        if style.needs_neighbours:
            last = int(np.flatnonzero(stamps.kinds).max(initial=0))
            if chunk.end - lines.starts[last] <= MAX_RECORD:
                held = chunk._replace(start=int(lines.starts[last]))
                lines, stamps = lines.take(slice(last)), stamps.take(slice(last))
        if lines.size:
            yield chunk, lines, stamps
    if held:
        yield held, *_read(held, style, found)


def _up_to_a_hole(split: Split, found: SplitIndex) -> Iterator[Chunk]:
    try:
        for chunk in split.chunks():
            start = chunk.offset + chunk.start
            found.has_hole |= found.start >= 0 and start != found.end
            if found.has_hole:
                return
            found.start = start if found.start < 0 else found.start
            found.end, found.unterminated = (
                chunk.offset + chunk.end,
                bool(chunk.data[chunk.end - 1] != NEWLINE),
            )
            yield chunk
    except SeamlineError:
        if not holds_hole(split.source):  # which may be what made a line too long
            raise
        found.has_hole = True


def _read(chunk: Chunk, style: Style, found: SplitIndex) -> tuple[Spans, Stamps]:
    lines = chunk.lines(lone_return=False)
    found.has_hole |= has_hole(lines)
    stamps = style.line_stamps(lines)
    if not (style.strays or style.is_kept) and len(rows := suspects(lines, stamps.kinds)):
        seen = (sighting for _, sighting in look_out(lines.take(rows), style.own.anchor))
        found.sightings = summed([*found.sightings, *seen])
    if style.container:
        style.container.join(lines, stamps, np.empty(0, np.int64))
    return lines, stamps


def _give_years(found: SplitIndex, stamps: Stamps, log: Log) -> None:
    if stretches := stretches_of(stamps, found.lines + 1):
        found.stretches += stretches
        first = int(stamps.seconds[np.argmax(stamps.kinds & YEARLESS)])
        found.years = found.years or likely_years(first, _given_year(log), _latest(log))
        found.years.apply(stamps, np.arange(found.lines + 1, found.lines + 1 + len(stamps.kinds)))


def _blocks(lines: Spans, kinds: Bytes, instants: Ints, options: ScanOptions, counts: Ints) -> Ints:
    size = min(options.block_size, _SIFTED_BLOCK) if options.matcher else options.block_size
    table = ints((min(4 * (lines.ends[-1] - lines.starts[0]) // size + 4, lines.size), len(COLUMNS)))
    table = table[: _find_blocks(lines.starts, lines.ends, kinds, instants, size, table, counts)]
    table[:, IS_WANTED] = True
    return (
        _sifted(table, lines.data, options.matcher, options.block_size) if options.matcher else table.copy()
    )


def _sifted(table: Ints, data: Bytes, matcher: Matcher, block_size: int) -> Ints:
    """Search small blocks, and join those alike. The last may go on in the next chunk, so it stays wanted."""
    if len(table) < 2:
        return table
    offsets = table[:, OFFSET].copy()
    table[:-1, IS_WANTED] = matcher.may_hold_one(Spans(data, offsets[:-1], offsets[1:]))
    usual = offsets // block_size
    usual[-1] = -1
    starts = run_starts(2 * usual + table[:, IS_WANTED])
    if len(starts) > _MOST_SIFTED * len(run_starts(usual)):
        starts = run_starts(usual)
    joined = table[starts]
    joined[:, LOW] = np.minimum.reduceat(table[:, LOW], starts)
    joined[:, HIGH:] = np.maximum.reduceat(table[:, HIGH:], starts)
    return joined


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
            counts[kind] += same_kind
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
    counts[kind] += same_kind
    return count
