"""The conditions of `--where`, as they apply to the fields of a hit."""

from dataclasses import replace

import polars as pl

from seamline.conditions.language import Condition, Scale, parse_condition
from seamline.errors import UsageError, excerpt
from seamline.fields import COLUMNS, NONE
from seamline.kernels.text import Array
from seamline.options import TrafficOptions, field_named, parse_time

_SCALES = {
    "time": Scale.TIME,
    "client": Scale.ADDRESS,
    "subnet": Scale.ADDRESS,
    "host": Scale.WORD,
    "method": Scale.WORD,
    "bot": Scale.WORD,
    "status": Scale.STATUS,
    "bytes": Scale.NUMBER,
    "latency": Scale.SECONDS,
}
# How results show that a hit has no value.
_NONE: dict[str, tuple[str | int, ...]] = {"status": (0,)}
_NONE |= dict.fromkeys(
    ("client", "method", "path", "route", "section", "query", "agent", "referrer"), (NONE,)
)
_PARTS_OF_PATH = ("path", "route", "section")


def with_checked_conditions(options: TrafficOptions) -> TrafficOptions:
    """Fail now if one makes no sense. A time before now is fixed, so that all tasks agree on it."""
    return replace(options, where=tuple(str(_checked(text, options.added)) for text in options.where))


def _checked(text: str, added: tuple[str, ...]) -> Condition:
    condition = parse_condition(text)
    condition = replace(condition, field=field_named(condition.field, (*COLUMNS, *added), "--where"))
    if condition.field not in added:
        condition.check(_SCALES.get(condition.field, Scale.TEXT))
    is_literal = "~" not in condition.operator
    if condition.field in _PARTS_OF_PATH and is_literal and "?" in condition.value:
        raise UsageError(
            f"the condition {excerpt(text)}: a path ends before its ?, and the rest is the query"
        )
    if condition.field == "time" and is_literal and condition.value.strip():
        moments = (parse_time(one.strip()) for one in condition.value.split(","))
        return replace(condition, value=",".join(moment.isoformat() for moment in moments if moment))
    return condition


def meets(condition: Condition, values: pl.Series) -> Array:
    usual = Scale.TEXT if condition.field in COLUMNS else Scale.WORD  # an added field is as in a selector
    scale, none = _SCALES.get(condition.field, usual), _NONE.get(condition.field, ())
    return condition.holds(values, scale, none).to_numpy()
