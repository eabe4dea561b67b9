"""Testing a selector's condition on a field. One that its values cannot answer is refused."""

import contextlib
import json
import re

import polars as pl

from seamline.conditions.language import ISO_DATE, NUMBER, Condition, Scale
from seamline.errors import excerpt
from seamline.kernels.text import Array
from seamline.pipelines.ranges.attributes import as_text
from seamline.pipelines.ranges.reading.records.fields import paths_in

_NESTED = r'^(?:\{"|\[[{"\d])'
_PATHS_SHOWN = 8


def holds(condition: Condition, values: pl.Series) -> Array:
    """A list of values has what any of them has."""
    if values.dtype.is_numeric():
        return condition.holds(values).to_numpy()
    if values.dtype != pl.List:
        return condition.holds(as_text(values), Scale.WORD).to_numpy()
    items = values.to_frame("item").with_row_index().explode("item", empty_as_null=True)
    items = items.with_columns(item=holds(condition, items["item"]))
    verdict = pl.col("item").all() if condition.operator.startswith("!") else pl.col("item").any()
    return items.group_by("index", maintain_order=True).agg(verdict)["item"].to_numpy()


def require_comparable(condition: Condition, values: pl.Series) -> None:
    values = values.explode(empty_as_null=True) if values.dtype == pl.List else values
    if "~" in condition.operator or not condition.value.strip() or values.dtype.is_numeric():
        return
    texts = as_text(values)
    _require_plain(condition, texts)
    if condition.operator.startswith(("<", ">")):
        _require_order(condition, texts.filter(texts.str.contains(r"\d")))


def _require_plain(condition: Condition, texts: pl.Series) -> None:
    """No word equals an object, so `country!=GB` would keep every row."""
    for text in texts.filter(texts.str.contains(_NESTED)).head(1):
        with contextlib.suppress(ValueError, RecursionError):  # a text that only begins as JSON does
            paths = list(paths_in(json.loads(text), f"{condition.field}."))[:_PATHS_SHOWN]
            inner = "" if paths == [condition.field] else f" ({', '.join(map(excerpt, paths))})"
            condition.refuse(f"{condition.field} holds several values{inner}; name one, or match them with ~")


def _require_order(condition: Condition, texts: pl.Series) -> None:
    """Only numbers have an order, and dates whose order is that of their text."""
    if re.fullmatch(NUMBER, value := condition.value.strip()):
        kind, fits = "a plain number", texts.str.strip_chars().cast(pl.Float64, strict=False).is_not_null()
    elif re.match(ISO_DATE, value):
        kind, fits = "a date such as 2024-03-13", texts.str.contains(ISO_DATE)
    else:
        condition.refuse(f"{condition.operator} takes a plain number, or a date such as 2024-03-13")
    for text in texts.filter(~fits).head(1):
        condition.refuse(f"{condition.field} holds {excerpt(text)}, which is not {kind}")
