"""Colours for a terminal: of sources, levels and matches. Nothing in a log can set one."""

import re
import zlib

import polars as pl

from seamline.destinations.terminal import for_terminal
from seamline.kernels.text import Bytes, Spans
from seamline.pipelines.merge.options import LEVEL_WORDS
from seamline.pipelines.merge.reading.matching import searchable

_SOURCES = (36, 33, 32, 35, 34, 96, 93, 92, 95, 94)
_LEVELS = ("", "2", "2", "32", "33", "31", "1;31")
_PLAIN = "\x1b[0m"
# Two of Unicode's noncharacters stand for the ends of a match until the text is safe.
_OPENS, _CLOSES = "\ufdd0", "\ufdd1"
_MATCH, _UNMATCH = "\x1b[7m", "\x1b[27m"
_LEVEL_WORDS = [
    re.compile(rf"(?i:\b(?:{'|'.join(words.split())})\b)|^{words[:1].upper()}(?=\d{{4}})")
    for words in LEVEL_WORDS
]


def coloured_label(label: str, number: int | None) -> str:
    """A source with no number among the inputs gets its colour by its name."""
    place = zlib.crc32(label.encode()) if number is None else number
    return f"\x1b[{_SOURCES[place % len(_SOURCES)]}m{label}{_PLAIN}"


def coloured_records(records: Spans, levels: Bytes, pattern: str) -> list[bytes]:
    texts = pl.Series([searchable(records.item(row)[:-1]) for row in range(records.size)], dtype=pl.String)
    texts = texts.str.replace_all(f"[{_OPENS}{_CLOSES}]", "\ufffd")
    if pattern:
        texts = texts.str.replace_all(pattern, f"{_OPENS}${{0}}{_CLOSES}")
    return [_coloured(text, level) for text, level in zip(texts, levels.tolist(), strict=True)]


def _coloured(text: str, level: int) -> bytes:
    text = for_terminal(f"{text}\n".encode()).decode()
    if level:
        text = _LEVEL_WORDS[level].sub(
            lambda word: f"\x1b[{_LEVELS[level]}m{word[0]}\x1b[22;39m", text, count=1
        )
    return text.replace(_OPENS + _CLOSES, "").replace(_OPENS, _MATCH).replace(_CLOSES, _UNMATCH).encode()
