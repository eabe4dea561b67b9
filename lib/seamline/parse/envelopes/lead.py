"""What may come before any line's own text, for kernels that look at lines where they lie."""

from seamline.kernels.compiled import inline
from seamline.kernels.machine import byte, word
from seamline.kernels.text import GREATER, LESS, Bytes, peek, read_number
from seamline.parse.envelopes.rewriting import code_end

NO_PRIORITY = -1
_BOM = 0xBFBBEF
_VERSION_1 = int.from_bytes(b"1 ", "little")


@inline
def skip_colours(data: Bytes, at: int, end: int) -> int:
    while True:
        after = code_end(data, at, end)
        if after == at:
            return at
        at = after


@inline
def read_lead(data: Bytes, at: int, end: int) -> tuple[int, int]:
    """Step over NULs, the BOM of a joined file, colours and a syslog priority. Also return that priority."""
    while at < end and byte(data, at) == 0:
        at += 1
    if at + 3 <= end and word(data, at) & 0xFFFFFF == _BOM:
        at += 3
    at = skip_colours(data, at, end)
    if peek(data, at, end) == LESS:
        after, priority = read_number(data, at + 1, min(end, at + 4))
        if after > at + 1 and peek(data, after, end) == GREATER:
            has_version = after + 3 <= end and word(data, after + 1) & 0xFFFF == _VERSION_1
            return after + (3 if has_version else 1), priority
    return at, NO_PRIORITY
