"""The scanner for JSON lines: the values at given key paths, found without building objects."""

import functools
from collections.abc import Sequence

import numpy as np

from seamline.kernels.compiled import inline, kernel
from seamline.kernels.machine import byte, word, wrapping_add
from seamline.kernels.text import (
    BACKSLASH,
    CLOSE_BRACE,
    CLOSE_BRACKET,
    COLON,
    COMMA,
    OPEN_BRACE,
    OPEN_BRACKET,
    QUOTE,
    SPACE,
    Array,
    Bytes,
    Ints,
    Spans,
    find,
    hex_value,
    ints,
    padded,
    peek,
    skip_blanks,
)

MAX_DEPTH = 64
_MIX = 0x2545F4914F6CDD1D
_NULL = int.from_bytes(b"null", "little")
_UNICODE = ord("u")
_ESCAPED = np.arange(256, dtype=np.uint8)
_ESCAPED[list(b"bfnrt")] = list(b"\b\f\n\r\t")

KeyPath = tuple[str, ...]


def json_values(lines: Spans, paths: Sequence[KeyPath]) -> tuple[list[Spans], Array]:
    """Each path's unescaped value in each line, empty if absent or null, and which lines are whole objects.

    An array stands for its last element.
    """
    data = lines.data.copy()  # values are unescaped in place
    hashes = np.array([_path_hash(path) for path in paths], np.int64)
    starts, ends = (np.zeros((len(paths), lines.size), np.int64) for _ in range(2))
    whole = np.empty(lines.size, np.bool_)
    _scan(Spans(data, lines.starts, lines.ends), hashes, ints(MAX_DEPTH), starts, ends, whole)
    return [Spans(data, *bounds) for bounds in zip(starts, ends, strict=True)], whole


@functools.lru_cache(1024)
def _path_hash(path: KeyPath) -> int:
    result = 0
    for name in path:
        key = name.encode(errors="surrogatepass")  # as `_unescape` writes half a pair
        result = _key_hash(padded(key), 0, len(key), result)
    return result


@kernel
def _key_hash(data: Bytes, at: int, end: int, parent: int) -> int:
    result = wrapping_add(parent, end - at + 1) * _MIX
    while at + 8 <= end:
        result = (result ^ (result >> 29) ^ word(data, at)) * _MIX
        at += 8
    return (result ^ (result >> 29) ^ (word(data, at) & ((1 << 8 * (end - at)) - 1))) * _MIX


@inline
def _string_end(data: Bytes, at: int, end: int) -> tuple[int, bool]:
    """The closing quote of the string whose text starts at a position, and whether it has escapes."""
    escaped = False
    at = find(data, at, end, QUOTE, BACKSLASH)
    while at < end and byte(data, at) == BACKSLASH:
        escaped = True
        at = find(data, at + 2, end, QUOTE, BACKSLASH)
    return at, escaped


@inline
def _code_unit(data: Bytes, at: int, end: int) -> int:
    """The number in a \\uXXXX escape, or a negative number if there is none."""
    if at + 6 > end or byte(data, at) != BACKSLASH or byte(data, at + 1) != _UNICODE:
        return -1
    value = 0
    for digit in range(at + 2, at + 6):
        value = value << 4 | hex_value(byte(data, digit))
    return value


@inline
def _unescape(data: Bytes, at: int, end: int) -> int:
    """Replace the escapes of a string with UTF-8, which is never longer. Return its new end."""
    to = at
    while at < end:
        code = _code_unit(data, at, end)
        if code < 0:
            escaped = byte(data, at) == BACKSLASH
            data[to] = _ESCAPED[byte(data, at + 1)] if escaped else data[at]
            at, to = at + 1 + escaped, to + 1
            continue
        at += 6
        low = _code_unit(data, at, end)
        if code >> 10 == 0x36 and low >> 10 == 0x37:  # a surrogate pair
            code, at = 0x10000 + ((code & 0x3FF) << 10 | low & 0x3FF), at + 6
        extra = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000)
        data[to] = (0xFF80 >> extra if extra else 0) | code >> 6 * extra
        for index in range(1, extra + 1):
            data[to + index] = 0x80 | code >> 6 * (extra - index) & 0x3F
        to += extra + 1
    return to


@kernel
def _scan(lines: Spans, hashes: Ints, parents: Ints, firsts: Ints, lasts: Ints, whole: Array) -> None:
    data, starts, ends = lines
    for row in range(len(starts)):
        end = ends[row]
        at = skip_blanks(data, starts[row], end)
        whole[row] = False
        if peek(data, at, end) != OPEN_BRACE:
            continue
        depth = path = parent = 0
        while at < end:
            character = byte(data, at)
            first, last, escaped = at, -1, False
            at += 1
            if character == QUOTE:
                first = at
                last, escaped = _string_end(data, at, end)
                at = skip_blanks(data, last + 1, end)
                if peek(data, at, end) == COLON:
                    last = _unescape(data, first, last) if escaped else last
                    path, at = _key_hash(data, first, last, parent), at + 1
                    continue
            elif character == OPEN_BRACE:
                if depth == MAX_DEPTH:
                    break
                parents[depth], parent, depth = parent, path, depth + 1
            elif character == CLOSE_BRACE:
                depth -= 1
                path, parent = parent, parents[depth]
                if depth == 0:
                    at = skip_blanks(data, at, end)
                    whole[row] = at + (peek(data, at, end) == COMMA) == end
                    break
            elif character > SPACE and character not in (COMMA, OPEN_BRACKET, CLOSE_BRACKET):
                while peek(data, at, end) > SPACE and byte(data, at) not in (
                    COMMA,
                    CLOSE_BRACE,
                    CLOSE_BRACKET,
                ):
                    at += 1
                last = first if word(data, first) & 0xFFFFFFFF == _NULL else at
            if last >= 0:
                at += peek(data, at, end) == COMMA
                for slot in range(len(hashes)):
                    if hashes[slot] == path:
                        if escaped:
                            last, escaped = _unescape(data, first, last), False
                        firsts[slot, row], lasts[slot, row] = first, last
