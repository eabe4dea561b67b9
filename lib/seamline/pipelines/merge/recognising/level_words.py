"""The scanner for levels. It reads a line's header, and stops where the message begins.

A word's distance is 0 if only the stamp, numbers, brackets and `key=value` pairs come before it. It is 1
after names such as a host's or a logger's, and one more for each plain word. A soft level is one that a
message could begin with too: in small letters and without brackets, a single letter, or a number.
"""

import numpy as np

from seamline.kernels.compiled import apart, inline, kernel
from seamline.kernels.machine import byte, shift_right, word
from seamline.kernels.text import (
    BACKSLASH,
    CLOSE_BRACKET,
    COLON,
    COMMA,
    DOT,
    LOWER_CASE,
    OPEN_BRACE,
    QUOTE,
    SLASH,
    SPACE,
    TAB,
    Array,
    Bytes,
    Ints,
    find,
    is_digit,
    is_letter,
    peek,
    read_number,
)
from seamline.parse.envelopes.lead import NO_PRIORITY, read_lead, skip_colours
from seamline.parse.stamp_parts import FAILED, read_half, read_name, read_zone, skip_spaces
from seamline.pipelines.merge.options import LEVEL_WORDS, LEVELS

NONE, TRACE, DEBUG, INFO, WARN, ERROR, FATAL = range(len(LEVELS))


def _key(text: str) -> int:
    return int.from_bytes(bytes(value | LOWER_CASE for value in text.encode()[:8]), "little")


def _marks(characters: bytes) -> Array:
    return np.isin(np.arange(256), list(characters))


_WORDS = np.array(
    [(_key(one), len(one), level) for level, words in enumerate(LEVEL_WORDS) for one in words.split()]
)
_KEYS = "level lvl severity loglevel log.level log_level levelname level_name severitytext severity_text"
_LEVEL_KEYS = np.array([(_key(key), len(key)) for key in [*_KEYS.split(), "@l", "@level", "error_severity"]])
_LOG, _MONGO_KEY, _PRIORITY = _key("log"), _key("s"), int.from_bytes(b"PRIORITY", "little")
_BY_SEVERITY = np.array([FATAL, FATAL, FATAL, ERROR, WARN, INFO, INFO, DEBUG])
_BY_LETTER = np.zeros(256, np.int64)
_BY_LETTER[list(b"VTDINWEFC")] = TRACE, TRACE, DEBUG, INFO, INFO, WARN, ERROR, FATAL, FATAL
_OPENERS, _CLOSERS, _IN_NAME = _marks(b"[(<{"), _marks(b"])>}"), _marks(b"_.-/@$")
_ENDS_NAME, _ENDS_LEVEL = _marks(b":|-[,\t"), _marks(b":|\t")
_EQUALS, _AT = b"=@"
_GLOG_DIGITS, _PINO_STEP, _MOST_SOFT_DISTANCE = 4, 10, 1


@inline
def _folded(data: Bytes, at: int, after: int) -> int:
    return (word(data, at) | 0x2020202020202020) & shift_right(-1, 64 - 8 * max(min(after - at, 8), 1))


@apart
def read_level(data: Bytes, at: int, end: int) -> tuple[int, int, bool]:
    """Some letters: the position after them, the level that they spell, and whether all are capitals."""
    after, small = at, 0
    while is_letter(peek(data, after, end)):
        after, small = after + 1, small | byte(data, after) & LOWER_CASE
    if after - at == 1:
        return after, _BY_LETTER[byte(data, at)], False
    key = _folded(data, at, after)
    for index in range(len(_WORDS)):
        if _WORDS[index, 0] == key and _WORDS[index, 1] == after - at:
            return after, _WORDS[index, 2], not small
    return after, NONE, not small


@inline
def _goes_on(data: Bytes, at: int, end: int) -> bool:
    """Whether a name goes on at a position."""
    at += _IN_NAME[peek(data, at, end)]
    return is_letter(peek(data, at, end)) or is_digit(peek(data, at, end)) or peek(data, at, end) >= 0x80


@inline
def _name_end(data: Bytes, at: int, end: int) -> tuple[int, bool]:
    """Also whether it costs no distance: `user@db`, or what leads to the level of `production.ERROR:`."""
    is_free = False
    while _goes_on(data, at, end):
        if byte(data, at) in (DOT, SLASH):
            after, level, is_capital = read_level(data, at + 1, end)
            if level and is_capital and peek(data, after, end) in (COLON, CLOSE_BRACKET):
                return at, True
        at, is_free = at + 1, is_free or byte(data, at) == _AT
    return at, is_free


@inline
def _string_end(data: Bytes, at: int, end: int) -> int:
    at = find(data, at, end, QUOTE, BACKSLASH)
    while peek(data, at, end) == BACKSLASH:
        at = find(data, at + 2, end, QUOTE, BACKSLASH)
    return at


@inline
def _keyed_level(data: Bytes, key_at: int, key_end: int, at: int, end: int, soft: bool) -> int:
    """The level that a value names, if its key is a level's."""
    key, size = _folded(data, key_at, key_end), key_end - key_at
    is_priority = size == 8 and word(data, key_at) == _PRIORITY
    is_level = is_priority or (soft and key == _MONGO_KEY)
    for index in range(len(_LEVEL_KEYS)):
        is_level |= _LEVEL_KEYS[index, 0] == key and _LEVEL_KEYS[index, 1] == size
    if not is_level:
        return NONE
    at += peek(data, at, end) == QUOTE
    after, number = read_number(data, at, min(end, at + 3))
    if after == at or not (soft or is_priority):
        return read_level(data, at, end)[1]
    if is_priority:  # under other keys, programs count small numbers up or down as they please
        return int(_BY_SEVERITY[number % len(_BY_SEVERITY)])
    return number // _PINO_STEP if number % _PINO_STEP == 0 and number <= FATAL * _PINO_STEP else NONE


@inline
def _read_quoted(data: Bytes, at: int, end: int, depth: int, soft: bool) -> tuple[int, int]:
    """A quoted cell or a key of JSON: the position after it, and any level that it gives."""
    closing = _string_end(data, at + 1, end)
    colon = skip_spaces(data, closing + 1, end)
    if peek(data, colon, end) != COLON:
        after, level, _ = read_level(data, at + 1, end)
        return closing + 1, level if soft and after == closing and depth == 0 else NONE
    value = skip_spaces(data, colon + 1, end)
    if peek(data, value, end) == OPEN_BRACE and _folded(data, at + 1, closing) == _LOG:
        return value + 1, NONE  # the keys inside count as the record's own
    return value, _keyed_level(data, at + 1, closing, value, end, soft) if depth == 1 else NONE


@inline
def _bare_level(data: Bytes, at: int, end: int, depth: int, distance: int, soft: bool) -> int:
    after, level, is_capital = read_level(data, at, end)
    size = after - at
    after += size > 1 and is_digit(peek(data, after, end))  # as in DEBUG2
    if not level or peek(data, after, end) == _EQUALS:
        return NONE
    if _goes_on(data, after, end) and not (soft and peek(data, after, end) == SLASH):
        return NONE
    after = skip_colours(data, after, end)
    following = peek(data, after, end)
    if _folded(data, at, at + size) == _LOG and following not in (COLON, COMMA):
        return NONE
    is_closed = depth > 0 and _CLOSERS[peek(data, skip_spaces(data, after, end), end)]
    if is_closed:  # the brackets hold no more than the level and its module
        is_closed = (
            _OPENERS[byte(data, at - 1)] or byte(data, at - 1) == COLON or not is_letter(byte(data, at - 2))
        )
    if is_capital or is_closed or (distance == depth == 0 and size > 1 and _ENDS_LEVEL[following]):
        return level
    return level if soft and (distance <= _MOST_SOFT_DISTANCE or following == COLON) else NONE


@inline
def _is_part_of_stamp(data: Bytes, at: int, after: int, end: int, past_time: bool) -> bool:
    if past_time:
        return read_zone(data, at, end)[0] >= after or read_half(data, at, end)[0] >= after
    return read_name(data, at, end, True)[0] != FAILED or read_name(data, at, end, False)[0] != FAILED


@inline
def _after_padding(data: Bytes, at: int, end: int) -> int:
    """The next byte that is no space."""
    while peek(data, at, end) == SPACE:
        at += 1
    return peek(data, at, end)


@inline
def _header_level(data: Bytes, at: int, end: int, reach: int, soft: bool) -> int:
    depth = distance = level = 0
    past_time = False
    while at < end and distance <= reach and not level:
        character = byte(data, at)
        if is_digit(character):
            while is_digit(peek(data, at, end)) or is_letter(peek(data, at, end)):
                at += 1
            past_time |= peek(data, at, end) == COLON
        elif character == QUOTE:
            at, level = _read_quoted(data, at, end, depth, soft)
        elif is_letter(character) or character >= 0x80:
            level = _bare_level(data, at, end, depth, distance, soft)
            after, is_free = _name_end(data, at, end)
            if peek(data, after, end) == _EQUALS:
                level = _keyed_level(data, at, after, after + 1, end, soft)
                is_quoted = peek(data, after + 1, end) == QUOTE
                closer = CLOSE_BRACKET if depth else TAB
                after = (
                    _string_end(data, after + 2, end) + 1
                    if is_quoted
                    else find(data, after, end, SPACE, closer)
                )
            elif not (level or depth or is_free or _is_part_of_stamp(data, at, after, end, past_time)):
                following = _after_padding(data, after, end)
                is_name = read_level(data, at, end)[0] < after or _ENDS_NAME[following]
                distance = max(distance, 1) + (not is_name)
            at = after
        else:
            depth = max(depth + int(_OPENERS[character]) - int(_CLOSERS[character]), 0)
            at = max(skip_colours(data, at, end), at + 1)
    return level


@kernel
def find_levels(data: Bytes, starts: Ints, ends: Ints, reach: int, soft: bool, levels: Bytes) -> None:
    """The first level of each line that is within some distance."""
    for row in range(len(starts)):
        end = ends[row]
        at, priority = read_lead(data, starts[row], end)
        if priority != NO_PRIORITY:
            levels[row] = _BY_SEVERITY[priority % len(_BY_SEVERITY)]
        elif _BY_LETTER[peek(data, at, end)] and read_number(data, at + 1, end)[0] > at + _GLOG_DIGITS:
            levels[row] = _BY_LETTER[byte(data, at)]
        else:
            levels[row] = _header_level(data, at, end, reach, soft)
