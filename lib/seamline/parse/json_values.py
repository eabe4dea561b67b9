"""The scanner for JSON lines: the values at given key paths, found without building objects."""

import functools
from collections.abc import Sequence

import numpy as np

from seamline.kernels.compiled import inline, kernel
from seamline.kernels.machine import (
    VECTOR,
    byte,
    copy,
    matches,
    shift_right,
    trailing_zeros,
    word,
    wrapping_add,
)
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
NULL = int.from_bytes(b"null", "little")
_ODD_BITS = 0x2AAAAAAAAAAAAAAA
_NO_COPY = np.empty(0, np.uint8)
_UNICODE = ord("u")
_ESCAPED = np.arange(256, dtype=np.uint8)
_ESCAPED[list(b"bfnrt")] = list(b"\b\f\n\r\t")

KeyPath = tuple[str, ...]


def json_values(lines: Spans, paths: Sequence[KeyPath]) -> tuple[list[Spans], Array]:
    """Each path's unescaped value in each line, empty if absent or null, and which lines are whole objects.

    An array stands for its last element.
    """
    hashes = np.array([_path_hash(path) for path in paths], np.int64)
    bounds, whole = np.zeros((len(paths), 2, lines.size), np.int64), np.empty(lines.size, np.bool_)
    data, parents = lines.data, ints(MAX_DEPTH)
    done = _scan(lines, 0, _NO_COPY, hashes, parents, bounds, whole)
    if done < lines.size:  # a string that matters has escapes, which are replaced in a copy
        data = data.copy()
        _scan(lines, done, data, hashes, parents, bounds, whole)
    return [Spans(data, starts, ends) for starts, ends in bounds], whole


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
    escapes = carried = 0
    while at < end:
        quotes, slashes = matches(data, at, QUOTE), matches(data, at, BACKSLASH)
        if slashes | carried:
            # A borrow runs through each row of backslashes, and marks every other one and what it escapes.
            opening = slashes & ~carried
            marked = ((opening << 1 | _ODD_BITS) - opening) ^ _ODD_BITS
            quotes &= ~(marked ^ (slashes | carried))
            escapes |= slashes & (quotes ^ (quotes - 1))
            carried = (marked & slashes) >> VECTOR - 1
        if quotes:
            return min(at + trailing_zeros(quotes), end), escapes != 0
        at += VECTOR
    return end, escapes != 0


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
def _unescape(data: Bytes, at: int, end: int, plain: Bytes) -> int:
    """Write a string over itself in the copy, its escapes as UTF-8, which is no longer. Return its end."""
    to = at
    while at < end:
        size = min(trailing_zeros(matches(data, at, BACKSLASH)), VECTOR, end - at)
        if at + VECTOR <= end:  # a fixed size takes no call
            copy(plain, to, data, at, VECTOR)
        else:
            copy(plain, to, data, at, size)
        at, to = at + size, to + size
        if size == VECTOR or at == end:
            continue
        code = _code_unit(data, at, end)
        if code < 0:
            plain[to] = _ESCAPED[byte(data, at + 1)]
            at, to = at + 2, to + 1
            continue
        at += 6
        low = _code_unit(data, at, end)
        if code >> 10 == 0x36 and low >> 10 == 0x37:  # a surrogate pair
            code, at = 0x10000 + ((code & 0x3FF) << 10 | low & 0x3FF), at + 6
        extra = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000)
        plain[to] = (0xFF80 >> extra if extra else 0) | code >> 6 * extra
        for index in range(1, extra + 1):
            plain[to + index] = 0x80 | code >> 6 * (extra - index) & 0x3F
        to += extra + 1
    return to


@inline
def _word_end(data: Bytes, start: int, end: int) -> int:
    """The end of a number, `true`, `false` or `null`."""
    at = find(data, start, end, COMMA, CLOSE_BRACE)
    while byte(data, at - 1) <= SPACE or byte(data, at - 1) == CLOSE_BRACKET:
        at -= 1
    return at


@kernel
def _scan(
    lines: Spans, done: int, plain: Bytes, hashes: Ints, parents: Ints, bounds: Ints, whole: Array
) -> int:
    """Go on after the rows that are done, and return how many are. Without a copy, stop at an escape."""
    data, starts, ends = lines
    sieve = 0  # a bit for each wanted hash spares the other keys a search
    for slot in range(len(hashes)):
        sieve |= 1 << shift_right(hashes[slot], 58)
    for row in range(done, len(starts)):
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
                at = last + 1
                if peek(data, at, end) not in (COLON, COMMA):
                    at = skip_blanks(data, at, end)
                if peek(data, at, end) == COLON:
                    if not escaped:
                        path = _key_hash(data, first, last, parent)
                    elif len(plain):
                        path = _key_hash(plain, first, _unescape(data, first, last, plain), parent)
                    else:
                        return row
                    at += 1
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
                at = _word_end(data, first, end)
                last = first if word(data, first) & 0xFFFFFFFF == NULL else at
            if last >= 0:
                at += peek(data, at, end) == COMMA
                for slot in range(len(hashes) if sieve >> shift_right(path, 58) & 1 else 0):
                    if hashes[slot] == path:
                        if escaped and not len(plain):
                            return row
                        if escaped:
                            last, escaped = _unescape(data, first, last, plain), False
                        bounds[slot, 0, row], bounds[slot, 1, row] = first, last
    return len(starts)
