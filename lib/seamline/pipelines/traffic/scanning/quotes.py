"""Where an agent or a referrer ends. Clients may put quotes in them, and not every server escapes those."""

from seamline.kernels.compiled import apart, inline
from seamline.kernels.machine import byte
from seamline.kernels.text import QUOTE, SPACE, Bytes, find, peek
from seamline.pipelines.traffic.scanning.pairs import closing_quote

_EQUALS = ord("=")


@inline
def true_closing(data: Bytes, start: int, first: int, end: int) -> int:
    """The quote that ends the text at `start`, whose first quote with no backslash is at `first`."""
    if first + 1 >= end:
        return first
    if byte(data, first + 1) <= SPACE:
        if byte(data, first + 2) == QUOTE:
            return first
        later = find(data, first + 2, end, QUOTE, QUOTE)
        if later >= end:
            return first
        opens = peek(data, later + 1, end) > SPACE or byte(data, later - 1) <= SPACE
        if (opens or byte(data, later - 1) == _EQUALS) and _are_paired(data, later, end):
            return first
    return _before_pairs(data, start, first, end)


@inline
def _are_paired(data: Bytes, at: int, end: int) -> bool:
    """Whether each quote that opens a text, from this one on, is closed."""
    while at < end:
        at = closing_quote(data, at + 1, end)
        if at >= end:
            return False
        at = find(data, at + 1, end, QUOTE, QUOTE)
    return True


@apart
def _before_pairs(data: Bytes, start: int, first: int, end: int) -> int:
    """The first quote that ends a word and leaves the later ones in pairs. Backslashes are text here."""
    left = 0
    for at in range(start, end):
        left += byte(data, at) == QUOTE
    for at in range(start, end):
        if byte(data, at) == QUOTE:
            left -= 1
            if left % 2 == 0 and peek(data, at + 1, end) <= SPACE:
                return at
    return first
