"""The first pass: reads a split's stamps, and keeps only where its blocks begin and what they span."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from seamline.errors import SeamlineError
from seamline.kernels.text import NEWLINE, PADDING, Ints, Spans, ints, padded
from seamline.parse.stamp_parts import YEARLESS
from seamline.parse.stamps import Stamps
from seamline.pipelines.merge.blocks import MAX_RECORD, Log
from seamline.pipelines.merge.instants import seconds_of, to_instants
from seamline.pipelines.merge.reading.chunk_blocks import (
    COLUMNS,
    KINDS,
    LINE,
    OFFSET,
    SIEVE,
    Sifted,
    blocks_of,
    sift,
    sifted_blocks,
)
from seamline.pipelines.merge.reading.copies import has_hole, holds_hole
from seamline.pipelines.merge.reading.filters import levelled_among
from seamline.pipelines.merge.reading.matching import Matcher
from seamline.pipelines.merge.reading.years import (
    CLOCK_SKEW,
    Years,
    YearStretch,
    joined_stretches,
    likely_years,
    stretches_of,
)
from seamline.pipelines.merge.recognising.readings import YEAR
from seamline.pipelines.merge.recognising.strays import Sighting, look_out, summed, suspects
from seamline.pipelines.merge.recognising.style import Style
from seamline.pipelines.merge.sizes import MOST_BLOCKS
from seamline.sources.splits import CHUNK_BYTES, Chunk, Split

_CHUNK = 2 * CHUNK_BYTES  # few passes are made over it, so it need not stay in cache
_SKIMMED_CHUNK = 4 * CHUNK_BYTES  # a search passes over the bytes less often, and costs more to start


class ScanOptions(NamedTuple):
    block_size: int
    bounds: tuple[int, int]
    matcher: Matcher | None = None  # blocks without a match are not wanted
    seeks_levels: bool = False
    may_skim: bool = False  # whether stamps far from any match may go unread

    def skims(self, log: Log) -> bool:
        """Only while each line speaks for itself, and nothing but the file's own readings has been seen."""
        is_simple = log.style and not (
            log.style.is_kept or log.style.lacks_years or log.records or needs_one_reader(log)
        )
        return bool(self.may_skim and self.matcher and is_simple)


class _Read(NamedTuple):
    """A chunk's lines, and the stamps of all or else of the sifted ones."""

    offset: int
    lines: Spans
    stamps: Stamps
    sifted: Sifted | None = None


@dataclass
class SplitIndex:
    """What one split holds. Its blocks have a row each, with lines counted from the split's start."""

    input: int
    blocks: Ints = field(default_factory=lambda: ints((0, len(COLUMNS))))
    start: int = -1
    end: int = 0
    unterminated: bool = False
    lines: int = 0
    kinds: Ints = field(default_factory=lambda: np.zeros(KINDS, np.int64))  # how many stamps are of each
    years: Years | None = None
    stretches: list[YearStretch] = field(default_factory=list)
    sightings: list[Sighting] = field(default_factory=list)
    levelled: set[str] = field(default_factory=set)
    has_hole: bool = False


def needs_one_reader(log: Log) -> bool:
    """Whether a line's meaning depends on those before it."""
    if log.style is None:
        return False
    borrows_years = log.style.lacks_years and log.style.has_years
    return borrows_years or log.style.needs_neighbours or log.clock().shifts


def given_year(log: Log) -> int | None:
    return log.year if log.style and not log.style.own.layout.has_year else None


def latest_of(log: Log) -> int:
    """When a yearless stamp can have been at most. Among stamps with years, it is near those."""
    if log.style and log.style.own.layout.has_year and log.records:
        return int(seconds_of(np.array(log.span))[1]) + YEAR // 2
    return int(log.source.modified or time.time()) + CLOCK_SKEW


def scan(split: Split, log: Log, options: ScanOptions) -> SplitIndex:
    """Until a log's years are settled, its stamps get those that are likely."""
    found, clock, style = SplitIndex(split.input, years=log.years), log.clock(), log.style
    extent = log.source.weight if needs_one_reader(log) or not log.source.is_splittable else 0
    block_size = max(options.block_size, extent // MOST_BLOCKS)
    if style is None:
        return found
    tables, chunks = (
        [found.blocks],
        _up_to_a_hole(split, _SKIMMED_CHUNK if options.skims(log) else _CHUNK, found),
    )
    matcher = None if style.is_kept or style.container else options.matcher  # their text is encoded
    reads = (
        _skimmed(chunks, style, matcher, found)
        if matcher and options.skims(log)
        else _whole(chunks, style, found)
    )
    for offset, lines, stamps, sifted in reads:
        if style.lacks_years:
            _give_years(found, stamps, offset + lines.starts, log)
        if options.seeks_levels and (style.is_kept or not found.levelled):
            kinds = style.stamps(lines).kinds if sifted else stamps.kinds
            found.levelled |= levelled_among(log, lines.take(kinds != 0))
        kinds, instants = stamps.kinds, to_instants(clock.settle(stamps), stamps.nanos, log.shift)
        if matcher:
            found.kinds[1:] += np.bincount(kinds, minlength=KINDS)[1:]
            if sifted is None:
                sifted = sift(lines, np.flatnonzero(kinds)[::SIEVE], matcher)
                kinds, instants = kinds[sifted.rows], instants[sifted.rows]
            table = sifted_blocks(sifted, lines.starts[sifted.rows], kinds, instants, block_size)
        else:
            table = blocks_of(lines, kinds, instants, block_size, found.kinds)
        table[:, OFFSET] += offset
        table[:, LINE] += found.lines
        tables.append(table)
        found.lines += lines.size
    found.blocks = np.concatenate(tables)
    return found


def _whole(chunks: Iterator[Chunk], style: Style, found: SplitIndex) -> Iterator[_Read]:
    """Where lines depend on their neighbours, a chunk's last record is held back to begin the next."""
    held = None
    for chunk in chunks:
        if held:
            data = padded(b"".join(one.data[one.start : one.end].data for one in (held, chunk)))
            chunk = Chunk(data, 0, len(data) - PADDING, held.offset + held.start)
        lines = _lines(chunk, found)
        held, stamps = None, _stamps(lines, style, found)
        if style.needs_neighbours:
            last = int(np.flatnonzero(stamps.kinds).max(initial=0))
            if chunk.end - lines.starts[last] <= MAX_RECORD:
                held = chunk._replace(start=int(lines.starts[last]))
                lines, stamps = lines.take(slice(last)), stamps.take(slice(last))
        if lines.size:
            yield _Read(chunk.offset, lines, stamps)
    if held:
        lines = _lines(held, found)
        yield _Read(held.offset, lines, _stamps(lines, style, found))


def _skimmed(chunks: Iterator[Chunk], style: Style, matcher: Matcher, found: SplitIndex) -> Iterator[_Read]:
    """Search first, between a few of the stamped lines, and then read the stamps only where it matters."""
    for chunk in chunks:
        lines = _lines(chunk, found)
        marks = np.arange(0, lines.size, SIEVE)
        sifted = sift(lines, marks[style.stamps(lines.take(marks)).kinds != 0], matcher)
        yield _Read(chunk.offset, lines, _stamps(lines.take(sifted.rows), style, found), sifted)


def _up_to_a_hole(split: Split, size: int, found: SplitIndex) -> Iterator[Chunk]:
    try:
        for chunk in split.chunks(size):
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


def _lines(chunk: Chunk, found: SplitIndex) -> Spans:
    lines = chunk.lines(lone_return=False)
    found.has_hole |= has_hole(lines)
    return lines


def _stamps(lines: Spans, style: Style, found: SplitIndex) -> Stamps:
    stamps = style.line_stamps(lines)
    if not (style.strays or style.is_kept) and len(rows := suspects(lines, stamps.kinds, style.own.anchor)):
        seen = (sighting for _, sighting in look_out(lines.take(rows), style.own.anchor))
        found.sightings = summed([*found.sightings, *seen])
    if style.container:
        style.container.join(lines, stamps, np.empty(0, np.int64))
    return stamps


def _give_years(found: SplitIndex, stamps: Stamps, offsets: Ints, log: Log) -> None:
    if stretches := stretches_of(stamps, offsets):
        found.stretches[-1:] = joined_stretches([*found.stretches[-1:], *stretches])
        first = int(stamps.seconds[np.argmax(stamps.kinds & YEARLESS)])
        found.years = found.years or likely_years(first, given_year(log), latest_of(log))
        found.years.apply(stamps, offsets)
