"""Cuts one chunk's records into blocks. Under `--grep`, those that cannot hold a match are not wanted."""

from typing import NamedTuple

import numpy as np

from seamline.kernels.compiled import kernel
from seamline.kernels.machine import byte
from seamline.kernels.order import run_starts
from seamline.kernels.text import Array, Bytes, Ints, Spans, ints
from seamline.pipelines.merge.reading.matching import Matcher

COLUMNS = ("offset", "line", "first", "low", "high", "records", "is_wanted")
OFFSET, LINE, FIRST, LOW, HIGH, RECORDS, IS_WANTED = range(len(COLUMNS))
KINDS = 256
SIEVE = 31  # lines are searched in runs of about so many; it is odd so as not to keep step with a log
_MOST_SIFTED = 8  # blocks in the place of one, which keeps the index small
_GOLDEN = 0x9E3779B1


class Sifted(NamedTuple):
    """The rows of a chunk that matter: all of each run that is wanted, and the first of each other."""

    rows: Ints
    is_wanted: Array


def sift(lines: Spans, marks: Ints, matcher: Matcher) -> Sifted:
    """`marks` are rows that begin records. The two outer runs may go on in other chunks, so are wanted."""
    is_wanted = np.ones(len(marks) + 1, np.bool_)
    offsets = lines.starts[marks]
    is_wanted[1:-1] = matcher.may_hold_one(Spans(lines.data, offsets[:-1], offsets[1:]))
    firsts = np.append(0, marks)
    counts = np.where(is_wanted, np.diff(firsts, append=lines.size), np.append(True, is_wanted[:-1]))
    rows = np.arange(counts.sum()) + np.repeat(firsts - (np.cumsum(counts) - counts), counts)
    return Sifted(rows, np.repeat(is_wanted, counts))


def blocks_of(lines: Spans, kinds: Bytes, instants: Ints, size: int, counts: Ints) -> Ints:
    """Also count the stamps of each kind."""
    table = ints((min(4 * (lines.ends[-1] - lines.starts[0]) // size + 4, lines.size), len(COLUMNS)))
    table = table[: _find_blocks(lines.starts, lines.ends, kinds, instants, size, table, counts)].copy()
    table[:, IS_WANTED] = True
    return table


def sifted_blocks(sifted: Sifted, offsets: Ints, kinds: Bytes, instants: Ints, size: int) -> Ints:
    """The other columns have a value for each of the sifted rows."""
    heads = np.flatnonzero(kinds)
    offsets, instants, is_wanted = offsets[heads], instants[heads], sifted.is_wanted[heads]
    usual = offsets // size
    usual[-1:] = -1  # the last record may be huge, so it is a block of its own
    starts = run_starts(2 * usual + is_wanted)
    if len(starts) > _MOST_SIFTED * (offsets[-1:] - offsets[:1] + 2 * size).sum() // size:
        starts = run_starts(usual)
    spans = np.minimum.reduceat(instants, starts), np.maximum.reduceat(instants, starts)
    firsts = offsets[starts], sifted.rows[heads[starts]], instants[starts]
    return np.column_stack(
        [*firsts, *spans, np.diff(starts, append=len(heads)), np.maximum.reduceat(is_wanted, starts)]
    )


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
    count = due = low = high = records = kind = same_kind = 0
    for row in range(last + 1):
        if not kinds[row]:
            continue
        if kinds[row] != kind:
            counts[kind] += same_kind
            kind, same_kind = byte(kinds, row), 0
        same_kind += 1
        if starts[row] >= due or row == last or ends[row] - starts[row] > block_size:
            if count:
                table[count - 1, LOW], table[count - 1, HIGH], table[count - 1, RECORDS] = low, high, records
            table[count, OFFSET], table[count, LINE] = starts[row], row
            table[count, FIRST] = low = high = instants[row]
            count, records = count + 1, 0
            due = starts[row] + (block_size + 1) // 2 + ((instants[row] + row) * _GOLDEN >> 20) % block_size
        low, high, records = min(low, instants[row]), max(high, instants[row]), records + 1
    if count:
        table[count - 1, LOW], table[count - 1, HIGH], table[count - 1, RECORDS] = low, high, records
    counts[kind] += same_kind
    return count
