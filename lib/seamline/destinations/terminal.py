"""Bytes that a terminal shows and does not obey."""

import re

_CONTROL = rb"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f]|\r(?!\n)|\xc2[\x80-\x9f]"
_COLOUR = rb"\x1b\[[0-9;]*m"


def for_terminal(text: bytes, coloured: bool = False) -> bytes:
    """Spell out control characters, apart from colours where they are wanted."""
    pattern = rb"(?!%s)(?:%s)" % (_COLOUR, _CONTROL) if coloured else _CONTROL
    return re.sub(pattern, lambda control: rb"\x%02x" % control[0][-1], text)
