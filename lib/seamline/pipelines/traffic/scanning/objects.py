"""JSON objects apart from their values: which keys each has, and where each lies in an export."""

import functools
import json
import re
from collections.abc import Iterator

from seamline.errors import SeamlineError
from seamline.kernels.compiled import inline, kernel
from seamline.kernels.machine import byte, copy
from seamline.kernels.text import (
    CLOSE_BRACE,
    CLOSE_BRACKET,
    COLON,
    COMMA,
    NEWLINE,
    OPEN_BRACE,
    OPEN_BRACKET,
    QUOTE,
    SPACE,
    Bytes,
    Ints,
    Spans,
    buffer,
    find,
    ints,
    padded,
    peek,
    skip_blanks,
)
from seamline.parse.head import KeyPath
from seamline.pipelines.traffic.scanning.pairs import closing_quote
from seamline.sources.files import BOM, Source
from seamline.sources.splits import MAX_LINE

_EXPORT = re.compile(rb"\s*(?:\[(?!\s*\n\s*\{.*\},?\r?\n)\s*\{|\{[ \t]*\r?\n)")
_KEY_OR_BRACE = re.compile(rb'"(?:[^"\\]|\\.)*"|[{}]')


def outlines(lines: Spans) -> Spans:
    """The keys and braces of each line that opens an object, less those inside arrays."""
    text, offsets = buffer(int((lines.ends - lines.starts).sum())), ints(lines.size + 1)
    _outlines(*lines, text, offsets)
    return Spans(text, offsets[:-1], offsets[1:])


@functools.lru_cache(1024)
def paths_in(outline: bytes) -> tuple[KeyPath, ...]:
    """The paths of an outline's plain values."""
    paths, above = list[KeyPath](), list[KeyPath]()
    for token in _KEY_OR_BRACE.findall(outline):
        if token == b"{":
            above.append(paths.pop() if paths and above else ())
        elif token == b"}":
            above = above[:-1]
        elif above:
            paths.append((*above[-1], _unescaped(token)))
    return tuple(paths)


def _unescaped(key: bytes) -> str:
    text = key.decode(errors="replace")
    try:
        return str(json.loads(text, strict=False)) if "\\" in text else text[1:-1]
    except ValueError:
        return text


def is_export(head: bytes) -> bool:
    """Whether a file holds JSON objects that are not one to a line."""
    return bool(_EXPORT.match(head))


def export_objects(source: Source, size: int) -> Iterator[Spans]:
    """Each outermost object as one line. Other text, but for an array's own marks, is a line too."""
    with source.open() as stream:
        content = stream.read(size).removeprefix(BOM)
        while content:
            more = stream.read(max(size, len(content)))
            data, bounds = padded(content), ints((2, len(content) + 1))
            count, done = _find_objects(data, len(content), not more, bounds)
            if len(content) - done > MAX_LINE:
                raise SeamlineError(f"{source.name}: a JSON object does not end within {MAX_LINE >> 20} MiB")
            if count:
                yield Spans(data, *bounds[:, :count].copy())
            content = content[done:] + more


@kernel
def _outlines(data: Bytes, starts: Ints, ends: Ints, text: Bytes, offsets: Ints) -> None:
    to = offsets[0] = 0
    for row in range(len(starts)):
        end, arrays = ends[row], 0
        at = skip_blanks(data, starts[row], end)
        at = at if peek(data, at, end) == OPEN_BRACE else end
        while at < end:
            character, after = byte(data, at), at + 1
            is_kept = character in (OPEN_BRACE, CLOSE_BRACE)
            if character == QUOTE:
                after = closing_quote(data, after, end) + 1
                is_kept = peek(data, skip_blanks(data, after, end), end) == COLON
            arrays += int(character == OPEN_BRACKET) - int(character == CLOSE_BRACKET)
            if is_kept and not arrays:
                to = copy(text, to, data, at, after - at)
            at = after
        offsets[row + 1] = to


@inline
def _object_end(data: Bytes, at: int, end: int) -> int:
    """The position after the object that opens here, or past `end`. Its line breaks become spaces."""
    depth = 0
    while at < end:
        character = byte(data, at)
        if character == QUOTE:
            at = closing_quote(data, at + 1, end)
        elif character < SPACE:
            data[at] = SPACE
        depth += int(character == OPEN_BRACE) - int(character == CLOSE_BRACE)
        at += 1
        if depth == 0:
            return at
    return end + 1


@kernel
def _find_objects(data: Bytes, end: int, is_last: bool, bounds: Ints) -> tuple[int, int]:
    """Return the number of objects, and where the first that is unfinished begins."""
    at = count = 0
    while at < end:
        character = byte(data, at)
        if character <= SPACE or character in (COMMA, OPEN_BRACKET, CLOSE_BRACKET):
            at += 1
            continue
        is_object = character == OPEN_BRACE
        after = _object_end(data, at, end) if is_object else find(data, at, end, OPEN_BRACE, NEWLINE)
        if after >= end and not is_last:
            break
        bounds[0, count], bounds[1, count] = at, min(after, end)
        at, count = after, count + 1
    return count, min(at, end)
