"""Whether `1.250` in a table's column of latencies is one and a quarter, or has a thousands separator."""

import re
from collections.abc import Sequence

import numpy as np

from seamline.errors import SeamlineError, excerpt
from seamline.fields import UNITS
from seamline.kernels.columns import to_column
from seamline.kernels.text import COMMA, SEMICOLON, Spans
from seamline.pipelines.traffic.scanning.agents import replaced

DOTS, COMMAS, BOTH, NEITHER = ".", ",", ".,", ""  # the marks that part thousands

_EITHER = re.compile(r"[1-9]\d{0,2}([.,])\d{3}")
_GROUPED = re.compile(r"[1-9]\d{0,2}([.,])\d{3}(?:\1\d{3})*")
_FRACTION = re.compile(r"\d[\d., ]*([.,])\d+")
_WHOLE = re.compile(r"[1-9]\d*")
_MANY = 20  # whole numbers, among which a fraction would have shown


def thousands_marks(
    latencies: Sequence[str], sizes: Sequence[str], unit: int, delimiter: int, where: str
) -> str:
    """What the first rows show. A size has no fraction, so its marks part thousands."""
    for text in latencies:
        if not _EITHER.fullmatch(text) and (marks := _shown_by(text)):
            return marks
    if unit >= UNITS["s"]:  # a request seldom takes a thousand seconds
        return NEITHER
    doubtful = list(filter(_EITHER.fullmatch, latencies))
    wholes = list(filter(_WHOLE.fullmatch, latencies))
    if marks := next((found[1] for found in map(_GROUPED.fullmatch, sizes) if found), ""):
        return marks
    if any(len(text) > len("999") for text in wholes):
        return NEITHER
    # What writes 250 with no fraction would write 1.25 with no last zero.
    if len(wholes) >= _MANY or (wholes and any(text.endswith("0") for text in doubtful)):
        return BOTH
    unsure = [text for text in doubtful if delimiter == SEMICOLON or (delimiter != COMMA and COMMAS in text)]
    if unsure:
        raise SeamlineError(
            f"{where}: the latency {excerpt(unsure[0])} may have a thousands separator or three decimals, "
            "and the first rows do not show which; save the column with no separator, or with two decimals"
        )
    return DOTS if delimiter == SEMICOLON and wholes else COMMAS


def _shown_by(text: str) -> str:
    if grouped := _GROUPED.fullmatch(text):
        return grouped[1]
    fraction = _FRACTION.fullmatch(text)
    return BOTH.replace(fraction[1], "") if fraction else NEITHER


def respelled(latencies: Spans, marks: str) -> Spans:
    """With no mark that can be read in two ways: those of thousands go, and a decimal comma becomes a dot."""
    rows = np.flatnonzero(latencies.ends - latencies.starts >= len("1.250"))
    openings = latencies.data.take(latencies.starts[rows, None] + np.arange(1, 4))
    rows = rows[np.isin(openings, list((marks + COMMAS).encode())).any(axis=1)]
    if not len(rows):
        return latencies
    texts = to_column(latencies.take(rows))
    if marks:
        texts = texts.str.replace(rf"^([1-9]\d{{0,2}})[{marks}](\d{{3}})(\D|$)", "$1 $2$3")
    return replaced(latencies, rows, texts.str.replace(r"^(\d+),(\d{3})([^\d.,]|$)", "$1.$2$3"))
