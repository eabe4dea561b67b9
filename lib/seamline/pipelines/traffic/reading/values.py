"""Reads the fields of a hit that are not its time or client: the request, the status and the size."""

from typing import NamedTuple

from seamline.kernels.compiled import inline, kernel
from seamline.kernels.machine import VECTOR, byte, matches, trailing_zeros, word
from seamline.kernels.text import (
    APOSTROPHE,
    COLON,
    COMMA,
    DASH,
    DOT,
    HASH,
    LOWER_CASE,
    PLUS,
    QUESTION,
    SLASH,
    SPACE,
    UNDERSCORE,
    Bytes,
    Ints,
    Spans,
    find,
    ints,
    is_digit,
    is_letter,
    look_ahead,
    peek,
    read_number,
    skip_blanks,
)
from seamline.parse.json_values import NULL

NOT_A_NUMBER = -1
_MOST_DIGITS = 15  # a petabyte; sums stay far from overflow
_LONGEST_METHOD = 24
_AFTER_SCHEME = int.from_bytes(b"://", "little")
_VERSION, _VERSION_SIZE, _SIX_BYTES = int.from_bytes(b" HTTP/", "little"), len(" HTTP/1.1"), (1 << 48) - 1
_MINUS_ONE = int.from_bytes(b"-1", "little")
_NARROW_SPACE = int.from_bytes("\u202f".encode(), "little")
_EXPONENT = ord("e")
_EACH_BYTE = 0x0101010101010101


class Requests(NamedTuple):
    """Each part is empty where a request does not have it."""

    method: Spans
    section: Spans
    host: Spans  # of a URL, and else empty where the path begins


def read_requests(fields: Spans, whole: bool) -> Requests:
    """Read whole request lines, or fields that hold only a path or URL."""
    method_ends, firsts, lasts, hosts, paths = places = ints((5, fields.size))
    _read_requests(*fields, whole, places)
    method, section = Spans(fields.data, fields.starts, method_ends), Spans(fields.data, firsts, lasts)
    return Requests(method, section, Spans(fields.data, hosts, paths))


def read_targets(fields: Spans, whole: bool, requests: Requests) -> tuple[Spans, Spans]:
    """The paths and the queries."""
    paths, queries = bounds = ints((2, 2, fields.size))
    _read_targets(fields._replace(starts=requests.host.ends), requests.section, whole, bounds)
    return Spans(fields.data, *paths), Spans(fields.data, *queries)


def read_counts(fields: Spans) -> Ints:
    """Whole numbers as servers and spreadsheets write them. A dash, -1 and an empty field are 0."""
    values = ints(fields.size)
    _read_counts(*fields, values)
    return values


@inline
def _segment_end(data: Bytes, at: int, end: int, terminator: int) -> int:
    while at < end:
        found = matches(data, at, SLASH) | matches(data, at, QUESTION)
        found |= matches(data, at, HASH) | matches(data, at, terminator)
        if found:
            return min(at + trailing_zeros(found), end)
        at += VECTOR
    return end


@inline
def _host_start(data: Bytes, at: int, end: int) -> int:
    """Where the host of a URL begins, or -1. Without a scheme, it needs a dot or a port, and a path."""
    after = at
    while is_letter(peek(data, after, end)):
        after += 1
    if at < after <= end - 3 and word(data, after) & 0xFFFFFF == _AFTER_SCHEME:
        return after + 3
    is_host = False
    while after < end and byte(data, after) != SLASH:
        character = byte(data, after)
        if after > at and (character == DOT or (character == COLON and is_digit(peek(data, after + 1, end)))):
            is_host = True
        elif not (is_letter(character) or is_digit(character) or character == DASH):
            return -1
        after += 1
    return at if is_host and after < end else -1


@inline
def _method_end(data: Bytes, start: int, end: int) -> int:
    """The end of a first word that is made of letters and has a space after it, else `start`."""
    size = trailing_zeros(matches(data, start, SPACE))
    if size > _LONGEST_METHOD or start + size >= end:
        return start
    # Adding sets the top bit of each byte from `A` on, and of each byte past `Z`.
    letters = word(data, start) & ~(LOWER_CASE * _EACH_BYTE)
    others = (~(letters + 0x3F * _EACH_BYTE) | (letters + 0x25 * _EACH_BYTE) | letters) >> 7 & _EACH_BYTE
    at = start + min(trailing_zeros(others) >> 3, size)
    while at < start + size:
        character = byte(data, at)
        if not (is_letter(character) or character in (DASH, UNDERSCORE)):
            return start
        at += 1
    return at


@kernel
def _read_requests(data: Bytes, starts: Ints, ends: Ints, whole: bool, places: Ints) -> None:
    methods, firsts, lasts, hosts, paths = places[0], places[1], places[2], places[3], places[4]
    terminator = SPACE if whole else SLASH
    for row in range(len(starts)):
        look_ahead(data, starts, row)
        at, end = starts[row], ends[row]
        methods[row] = after = _method_end(data, at, end) if whole else at
        at = after + (after > at)
        while peek(data, at, end) == SPACE:
            at += 1
        hosts[row] = paths[row] = first = last = at
        host = -1 if peek(data, at, end) == SLASH else _host_start(data, at, end)
        if host >= 0:
            first, last = host - 1, host  # a slash, in case the URL has no path
            at = _segment_end(data, host, end, terminator)
            hosts[row], paths[row] = host, at
        if peek(data, at, end) == SLASH:
            while peek(data, at, end) == SLASH:
                at += 1
            first = at - 1
            last = _segment_end(data, at, end, terminator)
        firsts[row], lasts[row] = first, last


@kernel
def _read_targets(targets: Spans, sections: Spans, whole: bool, bounds: Ints) -> None:
    data, starts, ends = targets
    for row in range(len(starts)):
        look_ahead(data, starts, row)
        first = starts[row]
        end = find(data, first, ends[row], SPACE, SPACE) if whole else ends[row]
        if end + _VERSION_SIZE < ends[row] and word(data, ends[row] - _VERSION_SIZE) & _SIX_BYTES == _VERSION:
            end = ends[row] - _VERSION_SIZE  # the target has spaces
            while byte(data, end - 1) == SPACE and end > first:
                end -= 1
        last = find(data, first, end, QUESTION, QUESTION)
        bounds[1, 0, row], bounds[1, 1, row] = min(last + 1, end), end
        if first == last:  # a slash, if this is a URL that has no path
            first, last = sections.starts[row], sections.ends[row]
        bounds[0, 0, row], bounds[0, 1, row] = first, last


@inline
def _after_separator(data: Bytes, at: int, end: int) -> int:
    character = peek(data, at, end)
    if character in (COMMA, DOT, APOSTROPHE):
        return at + 1
    return at + 3 if word(data, at) & 0xFFFFFF == _NARROW_SPACE else skip_blanks(data, at, end)


@inline
def _scientific(data: Bytes, start: int, end: int) -> int:
    """A whole number such as `1.25e+05`, as R and spreadsheets write round ones."""
    point, value = read_number(data, start, end)
    at, fraction = read_number(data, point + (peek(data, point, end) == DOT), end)
    places = max(at - point - 1, 0)
    if point != start + 1 or places > _MOST_DIGITS or peek(data, at, end) | LOWER_CASE != _EXPONENT:
        return NOT_A_NUMBER
    at += 1 + (peek(data, at + 1, end) == PLUS)
    after, power = read_number(data, at, end)
    if after != end or not 1 <= after - at <= 2 or power >= _MOST_DIGITS:
        return NOT_A_NUMBER
    value = value * 10**places + fraction
    if power >= places:
        return int(value * 10 ** (power - places))
    return int(value // 10 ** (places - power)) if value % 10 ** (places - power) == 0 else NOT_A_NUMBER


@inline
def _spelled_count(data: Bytes, start: int, end: int) -> int:
    """A number with separators, a fraction of zeros or an exponent, or a sign that there is none."""
    size, text = end - start, word(data, start)
    is_dash = size == 1 and text & 0xFF == DASH
    is_null = size == 4 and (text | LOWER_CASE * _EACH_BYTE) & 0xFFFFFFFF == NULL
    if size == 0 or is_dash or is_null or (size == 2 and text & 0xFFFF == _MINUS_ONE):
        return 0
    start += text & 0xFF == PLUS  # HAProxy's mark for a size logged early
    at, value = read_number(data, start, end)
    digits = at - start
    grouped = digits <= 3 and value > 0
    while 0 < digits <= _MOST_DIGITS:
        if skip_blanks(data, at, end) == end:
            return value
        group = _after_separator(data, at, end)
        after, number = read_number(data, group, end)
        if grouped and after - group == 3:
            value, digits = value * 1000 + number, digits + 3
        elif after != end or number != 0 or byte(data, at) not in (DOT, COMMA):
            break
        at = after
    return _scientific(data, start, end)


@kernel
def _read_counts(data: Bytes, starts: Ints, ends: Ints, values: Ints) -> None:
    for row in range(len(starts)):
        look_ahead(data, starts, row)
        start, size = starts[row], ends[row] - starts[row]
        # Sizes vary in length at random, so up to eight digits are checked and summed without branches.
        digits = (word(data, start) ^ 0x30 * _EACH_BYTE) << (8 * (8 - size) & 63)
        if 1 <= size <= 8 and ((digits + 0x76 * _EACH_BYTE) | digits) >> 7 & _EACH_BYTE == 0:
            digits = (digits * 10 + (digits >> 8)) & 0x00FF00FF00FF00FF
            digits = (digits * 100 + (digits >> 16)) & 0x0000FFFF0000FFFF
            values[row] = (digits * 10000 + (digits >> 32)) & 0xFFFFFFFF
        else:
            values[row] = _spelled_count(data, start, start + size)
