"""The kernels that step over what comes before a stamp."""

import numpy as np

from seamline.kernels.compiled import apart, inline, kernel
from seamline.kernels.machine import byte
from seamline.kernels.text import (
    BACKSLASH,
    COLON,
    LOWER_A,
    QUOTE,
    RETURN,
    SPACE,
    TAB,
    Bytes,
    Ints,
    find,
    is_digit,
    is_letter,
    look_ahead,
    padded,
    peek,
    read_number,
    same,
)
from seamline.parse.envelopes.lead import read_lead, skip_colours
from seamline.parse.stamp_parts import FAILED, read_name, skip_spaces
from seamline.pipelines.merge.recognising.level_words import read_level

# The ways in which a prefix ends.
OPENER, ANY_OPENER, GLOG_LETTER, LEVEL, WORDS, MARK, KEY = range(7)

_GLOG_LETTERS = np.isin(np.arange(256), list(b"DIWEF"))
_OPENERS = np.isin(np.arange(256), list(b"[(<"))
_POD, _POD_SIZE, _BAR = padded(b"[pod/"), len(b"[pod/"), ord("|")


@apart
def _next_word(data: Bytes, at: int, end: int) -> int:
    """Step over spaces, punctuation and colours."""
    while True:
        at = skip_colours(data, at, end)
        if at >= end or is_digit(byte(data, at)) or is_letter(byte(data, at)) or byte(data, at) >= 0x80:
            return at
        at += 1


@inline
def _is_level(data: Bytes, at: int, end: int) -> bool:
    """A word in capitals, or a usual level in any case."""
    after, level, is_capital = read_level(data, at, end)
    return after > at and (level > 0 or is_capital or (after == at + 1 and byte(data, at) < LOWER_A))


@kernel
def after_label(data: Bytes, start: int, end: int) -> int:
    """Step over the name that kubectl (`[pod/web/app] `), Compose (`web-1  | `) or pm2 (`0|app  | `) adds.

    pm2 and Foreman may put a time of day before it.
    """
    name, at = start, find(data, start, end, SPACE, SPACE)
    if at - start > _POD_SIZE and same(data, start, _POD, 0, _POD_SIZE):
        return min(at + 1, end)
    if at - start == len("00:00:00") and byte(data, start + 2) == byte(data, start + 5) == COLON:
        name, at = at + 1, find(data, at + 1, end, SPACE, SPACE)
    number_end = read_number(data, name, end)[0]
    is_numbered = at > name and is_letter(byte(data, name)) and is_digit(byte(data, at - 1))
    is_numbered |= name < number_end < at - 1 and byte(data, number_end) == _BAR
    while peek(data, at, end) == SPACE:
        at += 1
    return (
        min(skip_colours(data, at + 1, end) + 1, end)
        if is_numbered and peek(data, at, end) == _BAR
        else start
    )


@inline
def _after_opener(data: Bytes, at: int, end: int) -> int:
    """Where a stamp may begin: at a digit, a month or a weekday, after any one bracket."""
    at = skip_colours(data, at + _OPENERS[peek(data, at, end)], end)
    is_name = read_name(data, at, end, True)[0] != FAILED or read_name(data, at, end, False)[0] != FAILED
    return at if is_name or is_digit(peek(data, at, end)) else end


@inline
def _after_mark(data: Bytes, at: int, end: int, mark: Bytes, size: int) -> int:
    while True:
        at = find(data, at, end, byte(mark, size - 1), byte(mark, size - 1)) + 1
        if at > end or (at >= size and same(data, at - size, mark, 0, size)):
            return min(at, end)


@inline
def _after_key(data: Bytes, at: int, end: int, key: Bytes, size: int) -> int:
    """Look at the start of each word that is not inside quotes."""
    while at + size <= end:
        if same(data, at, key, 0, size):
            return at + size
        quoted = False
        while at < end and (quoted or byte(data, at) > SPACE):
            quoted ^= byte(data, at) == QUOTE
            at += 2 if byte(data, at) == BACKSLASH else 1
        at += 1
    return end


@kernel
def skip_prefixes(
    data: Bytes, starts: Ints, ends: Ints, text: Bytes, rule: tuple[int, int, int, int, int], found: Ints
) -> None:
    """A line that lacks the prefix gets its end, where no stamp can be."""
    way, size, count, levelled, indented = rule
    for row in range(len(starts)):
        look_ahead(data, starts, row)
        at, end = starts[row], ends[row]
        if not is_digit(peek(data, at, end)):
            at = read_lead(data, at, end)[0]
            after = skip_spaces(data, at, end)
            at = skip_colours(data, after, end) if indented or after == at else end
        elif way == OPENER and size == 0 and not levelled:  # the usual line, which has no prefix
            found[row] = at
            continue
        if levelled and not _is_level(data, _next_word(data, at, end), end):
            at = end
        if way == OPENER:
            if size:
                opens = at + size <= end and same(data, at, text, 0, size)
                at = skip_colours(data, at + size, end) if opens else end
        elif way == ANY_OPENER:
            at = _after_opener(data, after_label(data, at, end), end)
        elif way == LEVEL:
            after, level, is_capital = read_level(data, at + _OPENERS[peek(data, at, end)], end)
            at = _next_word(data, after, end) if level and is_capital else end
        elif way == GLOG_LETTER:
            at = at + 1 if _GLOG_LETTERS[peek(data, at, end)] else end
        else:
            for _ in range(count):
                if way == WORDS:
                    at = find(data, _next_word(data, at, end), end, SPACE, TAB)
                elif way == MARK:
                    at = _after_mark(data, at, end, text, size)
                else:
                    at = _after_key(data, at, end, text, size)
            at = _next_word(data, at, end)
        found[row] = at


@kernel
def find_values(
    data: Bytes, starts: Ints, ends: Ints, key: Bytes, size: int, firsts: Ints, lasts: Ints
) -> None:
    for row in range(len(starts)):
        end = ends[row]
        at = _after_key(data, read_lead(data, starts[row], end)[0], end, key, size)
        quoted = peek(data, at, end) == QUOTE
        firsts[row] = at + quoted
        lasts[row] = find(data, at + 1, end, QUOTE, QUOTE) if quoted else find(data, at, end, SPACE, RETURN)
