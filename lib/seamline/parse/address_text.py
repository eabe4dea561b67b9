"""The one address writer: dotted IPv4, and IPv6 as in RFC 5952."""

import numpy as np

from seamline.kernels.compiled import inline, kernel
from seamline.kernels.machine import leading_zeros, put_word, word
from seamline.kernels.points import family_of, high_and_low
from seamline.kernels.text import COLON, Array, Bytes, Ints, Spans, buffer, ints, padded

_LONGEST = {4: 15, 6: 39}
# Each octet's digits and a dot as one word, and the number of digits.
_OCTETS = np.array([int.from_bytes(b"%d." % octet, "little") for octet in range(256)], np.int64)
_OCTET_SIZES = np.array([len(str(octet)) for octet in range(256)], np.int64)
_HEX_PAIRS = np.array([int.from_bytes(b"%02x" % pair, "little") for pair in range(256)], np.int64)
_ALONE, _PAIR, _WITH_LENGTH = range(3)


def write_addresses(points: Array, second: Array | None = None, template: bytes = b"{}") -> Spans:
    """Fill a template for each point. A second `{}` takes `second`: more points, or prefix lengths."""
    prefix, *middle, suffix = template.split(b"{}")
    literals = padded(b"".join([prefix, *middle, suffix]))
    sizes = (len(prefix), len(b"".join(middle)), len(suffix))
    family, first_words = family_of(points), high_and_low(points)
    if second is None:
        shape, second_words = _ALONE, first_words
    elif second.dtype == points.dtype:
        shape, second_words = _PAIR, high_and_low(second)
    else:
        shape, second_words = _WITH_LENGTH, (second, second)
    text = buffer(len(points) * (sum(sizes) + _LONGEST[family] * (1 + (shape == _PAIR)) + 3))
    offsets = ints(len(points) + 1)
    _write(family, (*first_words, *second_words), shape, literals, sizes, text, offsets)
    return Spans(text, offsets[:-1], offsets[1:])


def written(rows: Spans) -> Bytes:
    """All the text from `write_addresses`, without a copy."""
    return rows.data[: rows.ends[-1] if rows.size else 0]


@inline
def _put_octet(text: Bytes, at: int, octet: int) -> int:
    put_word(text, at, _OCTETS[octet])
    return int(at + _OCTET_SIZES[octet])


@inline
def _group(high: int, low: int, index: int) -> int:
    return (high if index < 4 else low) >> 16 * (3 - index % 4) & 0xFFFF


@inline
def put_address(text: Bytes, at: int, family: int, high: int, low: int) -> int:
    if family == 4:
        for shift in range(24, -1, -8):
            at = _put_octet(text, at, low >> shift & 0xFF) + 1
        return at - 1
    gap, gap_size, zeros = -1, 1, 0
    for index in range(8):
        zeros = zeros + 1 if _group(high, low, index) == 0 else 0
        if zeros > gap_size:
            gap, gap_size = index + 1 - zeros, zeros
    index = 0
    while index < 8:
        if index == gap:
            put_word(text, at, COLON << 8 | COLON)
            at, index = at + 1 + (index == 0), index + gap_size
            if index == 8:
                return at
        group = _group(high, low, index)
        unused = (leading_zeros(group | 1) - 48) >> 2
        put_word(
            text, at, (_HEX_PAIRS[group >> 8] | _HEX_PAIRS[group & 0xFF] << 16 | COLON << 32) >> 8 * unused
        )
        at, index = at + 5 - unused, index + 1
    return at - 1


@inline
def _put_literal(text: Bytes, at: int, literals: Bytes, start: int, size: int) -> int:
    done = 0
    while done < size:
        put_word(text, at + done, word(literals, start + done))
        done += 8
    return at + size


@kernel
def _write(
    family: int,
    words: tuple[Ints, ...],
    shape: int,
    literals: Bytes,
    sizes: tuple[int, int, int],
    text: Bytes,
    offsets: Ints,
) -> None:
    high, low, second_high, second_low = words
    prefix, middle, suffix = sizes
    at = offsets[0] = 0
    for row in range(len(low)):
        at = _put_literal(text, at, literals, 0, prefix)
        at = put_address(text, at, family, high[row], low[row])
        at = _put_literal(text, at, literals, prefix, middle)
        if shape == _PAIR:
            at = put_address(text, at, family, second_high[row], second_low[row])
        elif shape == _WITH_LENGTH:
            at = _put_octet(text, at, second_low[row])
        at = _put_literal(text, at, literals, prefix + middle, suffix)
        offsets[row + 1] = at
