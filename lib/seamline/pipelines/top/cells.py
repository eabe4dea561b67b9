"""Values as text for people, and how wide a terminal shows them."""

import polars as pl

from seamline.fields import NONE
from seamline.pipelines.traffic.rendering.text import clock_text, size_text, spelled_out

SCREEN_WIDTH = 80
GAP = "  "
_DOUBLE = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Emoji_Presentation}\uff01-\uff60]"
_ZERO_WIDTH = r"[\p{Mn}\p{Cf}]"
_PAST_LAST_DIGIT = 6  # the decimals of a millisecond down to a nanosecond


def cell(name: str) -> pl.Expr:
    """Any column of `top`."""
    column = pl.col(name)
    if name == "start":
        text = clock_text(column)
    elif name == "bytes":
        text = size_text()
    elif name in ("p50", "p95", "p99"):
        text = _duration(column)
    else:
        text = spelled_out(column.cast(pl.String)).replace("0" if name == "status" else "", NONE)
    return text.fill_null(NONE).alias(name)


def widths(texts: pl.Series) -> pl.Series:
    lengths = texts.str.len_chars().cast(pl.Int64)
    if (lengths == texts.str.len_bytes()).all():
        return lengths
    return lengths + texts.str.count_matches(_DOUBLE) - texts.str.count_matches(_ZERO_WIDTH)


def padded(texts: pl.Series, width: int) -> pl.Series:
    return texts.str.pad_end((width + texts.str.len_chars() - widths(texts)).clip(0))


def _duration(seconds: pl.Expr) -> pl.Expr:
    is_short = seconds < 1
    number = pl.when(is_short).then(seconds * 1000).otherwise(seconds).round(_PAST_LAST_DIGIT)
    unit = pl.when(is_short).then(pl.lit(" ms")).otherwise(pl.lit(" s"))
    return number.cast(pl.String).str.strip_suffix(".0") + unit
