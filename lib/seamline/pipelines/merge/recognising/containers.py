"""A container runtime stamps every line that it is given. These are the lines that begin no record."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from seamline.kernels.compiled import inline, kernel
from seamline.kernels.machine import byte, word
from seamline.kernels.text import COLON, DOT, SPACE, TAB, Array, Bytes, Ints, Spans, find, peek, same
from seamline.parse.envelopes.kinds import DOCKER_JSON
from seamline.parse.envelopes.lead import skip_colours
from seamline.parse.envelopes.peeling import Wrapping, peel
from seamline.parse.stamp_parts import skip_spaces
from seamline.parse.stamps import Stamps
from seamline.pipelines.merge.recognising.anchors import PrefixAnchor
from seamline.pipelines.merge.recognising.level_words import read_level
from seamline.pipelines.merge.recognising.readings import StampReading, fill
from seamline.pipelines.merge.recognising.strays import look_out, suspects

# What a message looks like: the start of a record, a line of a stack trace, or neither.
STAMPED, LEVELLED, PLAIN, TRACE = range(4)
# How many seconds after a record's first line a line of its trace may come, and any other line of it.
_TRACE_SECONDS, _MESSAGE_SECONDS = 30, 1


def _words(*texts: bytes) -> Ints:
    return np.array([int.from_bytes(text, "little") for text in texts], np.int64)


_TRACE_OPENINGS = _words(b"Caused b", b"Tracebac", b"During h", b"The abov", b"goroutin", b"created ")
_TRACEBACK = _TRACE_OPENINGS[1]
_THROWN = _words(b"ption", b"Error", b"wable")  # how the names of exceptions end
_THROWN_SIZE = 5


class _Lines(NamedTuple):
    shapes: Bytes
    seconds: Ints
    streams: Ints  # 1 for standard output and 2 for standard error
    is_partial: Array
    is_wrapped: Array
    is_top: Array
    name_ends: Ints  # of the container's name, if the line begins with one


@dataclass(frozen=True)
class Container:
    wrapping: Wrapping
    inner: tuple[StampReading, ...]  # how the program stamps its own messages

    def __str__(self) -> str:
        return " and ".join(envelope.name for envelope in self.wrapping)

    def shapes(self, messages: Spans) -> Bytes:
        size = messages.size
        stamps = Stamps(np.zeros(size, np.int64), np.zeros(size, np.int64), np.zeros(size, np.uint8))
        fill(stamps, messages, np.arange(size), self.inner)
        rows = suspects(messages, stamps.kinds, PrefixAnchor())
        for found, _ in look_out(messages.take(rows), PrefixAnchor()):
            stamps.kinds[rows[found]] = 1
        shapes = np.empty(size, np.uint8)
        _find_shapes(*messages, stamps.kinds, shapes)
        return shapes

    def join(self, lines: Spans, stamps: Stamps, tops: Ints) -> None:
        """Take the stamp from each line that goes on with a record. `tops` are known to begin one."""
        peeled = peel(lines, self.wrapping)
        is_top = np.zeros(lines.size, np.bool_)
        is_top[tops] = True
        streams = 1 + (peeled.stream.data[peeled.stream.ends - 1] == ord("r")).astype(np.int64)
        name_ends = lines.starts if DOCKER_JSON in self.wrapping else peeled.stamp.starts
        facts = (self.shapes(peeled.payload), stamps.seconds, streams, peeled.is_partial, peeled.is_wrapped)
        _join(lines, peeled.payload, _Lines(*facts, is_top, name_ends), stamps.kinds)


@inline
def _is_among(value: int, values: Ints) -> bool:
    found = False
    for index in range(len(values)):
        found |= values[index] == value
    return found


@inline
def _names_exception(data: Bytes, at: int, end: int) -> bool:
    """As in `java.io.IOException: closed`."""
    after = find(data, at, end, COLON, SPACE)
    is_qualified = find(data, at, after, DOT, DOT) < after - _THROWN_SIZE
    is_whole = after == end or byte(data, after) == COLON
    return is_qualified and is_whole and _is_among(word(data, after - _THROWN_SIZE) & 0xFF_FFFF_FFFF, _THROWN)


@kernel
def _find_shapes(data: Bytes, starts: Ints, ends: Ints, stamped: Bytes, shapes: Bytes) -> None:
    for row in range(len(starts)):
        if stamped[row]:
            shapes[row] = STAMPED
            continue
        end = ends[row]
        start = skip_colours(data, starts[row], end)
        at = skip_spaces(data, start, end)
        _, level, is_capital = read_level(data, at + (peek(data, at, end) == ord("[")), end)
        if (level and is_capital and byte(data, start) != TAB) or word(data, start) & 0xFFFF == _JSON_OPENING:
            shapes[row] = LEVELLED
        elif at > start or at == end or (start + 8 <= end and _is_among(word(data, start), _TRACE_OPENINGS)):
            shapes[row] = TRACE
        else:
            shapes[row] = TRACE if _names_exception(data, start, end) else PLAIN


_JSON_OPENING = int.from_bytes(b'{"', "little")


@kernel
def _join(lines: Spans, messages: Spans, facts: _Lines, kinds: Bytes) -> None:
    """All that is known is forgotten where a record begins, so any record can be read by itself."""
    head, unfinished, in_traceback, after_trace = -1, 0, False, False
    for row in range(len(kinds)):
        if not kinds[row]:
            continue
        shape, stream = facts.shapes[row], facts.streams[row]
        goes_on = False
        if head >= 0 and facts.is_wrapped[row] and not facts.is_top[row]:
            size = facts.name_ends[head] - lines.starts[head]
            delay = abs(facts.seconds[row] - facts.seconds[head])
            is_trace = shape == TRACE or (shape == PLAIN and in_traceback and after_trace)
            has_own_stamp = facts.shapes[head] == STAMPED and stream == facts.streams[head]
            is_message = unfinished != 0 or (shape == PLAIN and has_own_stamp)
            goes_on = (
                unfinished & stream != 0
                or (is_trace and delay <= _TRACE_SECONDS)
                or (is_message and delay <= _MESSAGE_SECONDS)
            ) and (
                size == facts.name_ends[row] - lines.starts[row]
                and same(lines.data, lines.starts[row], lines.data, lines.starts[head], size)
            )
        if goes_on:
            kinds[row] = 0
        else:
            head, unfinished, in_traceback = row if facts.is_wrapped[row] else -1, 0, False
        unfinished = unfinished | stream if facts.is_partial[row] else unfinished & ~stream
        start = messages.starts[row]
        in_traceback |= shape == TRACE and word(messages.data, start) == _TRACEBACK
        after_trace = shape == TRACE and messages.ends[row] > start
