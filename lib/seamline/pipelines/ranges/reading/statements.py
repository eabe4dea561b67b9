"""The scanner for lines that are statements, which a format describes with patterns."""

from functools import partial

import numpy as np
import polars as pl

from seamline.kernels.columns import to_column, to_spans
from seamline.kernels.text import Spans
from seamline.pipelines.ranges.reading.entries import LEFT_OUT, NOT_STATEMENT, NOTHING, Grammar, parse_entries
from seamline.pipelines.ranges.reading.scanners import Scanned
from seamline.pipelines.ranges.recognising.shapes import Statements
from seamline.pipelines.ranges.recognising.spellings import MATCH, NO_MATCH

_NO_STATEMENT = r"^\s*(?:#|$)"


def scan_statements(spans: Spans, statements: Statements) -> Scanned:
    lines, rows = to_column(spans).str.strip_chars(" \t\u00a0\ufeff"), None
    if statements.continues:
        lines = lines.str.replace_all(r"\\\r?\n\s*", "")
    is_frame = lines.str.contains("|".join(filter(None, [_NO_STATEMENT, statements.frame])))
    found = _group(lines, statements.entry).set(is_frame, "")
    if statements.parted_by:
        several = found.fill_null("").str.replace_all(statements.parted_by, ",").str.split(",")
        rows = np.arange(len(lines)).repeat(several.list.len().to_numpy())
        lines, is_frame = lines.gather(rows), is_frame.gather(rows)
        found = several.explode(empty_as_null=False)
    for spelling, ours in statements.rewrites.items():
        found = found.str.replace(spelling, ours)
    texts = to_spans(found)
    entries = parse_entries(texts, Grammar())
    entries.outcomes[(entries.outcomes == NOTHING) & ~is_frame.to_numpy()] = NOT_STATEMENT
    if statements.left_out:
        entries.outcomes[(lines.str.contains(statements.left_out) & ~is_frame).to_numpy()] = LEFT_OUT
    return Scanned(entries, texts, partial(_field, lines, statements), rows)


def _group(lines: pl.Series, pattern: str) -> pl.Series:
    """The one of a pattern's groups that took part."""
    return lines.str.extract_groups(pattern).struct.unnest().select(pl.coalesce(pl.all())).to_series()


def _field(lines: pl.Series, statements: Statements, column: int | None) -> Spans | None:
    patterns = list(statements.fields.values())
    if column is None:
        return None
    if column < len(patterns):
        return to_spans(_group(lines, patterns[column]))
    return to_spans(
        pl.Series([MATCH, NO_MATCH]).gather(lines.str.contains(statements.exception).cast(pl.UInt32))
    )
