"""Conditions, written `FIELD OP VALUE`.

A condition is tested on a Polars column, best one of distinct values. Polars loads only then.
"""

from __future__ import annotations

import ipaddress
import operator
import re
from collections.abc import Callable, Collection
from dataclasses import dataclass
from decimal import Decimal
from enum import Enum, auto
from functools import reduce
from typing import TYPE_CHECKING, Any, NoReturn

from seamline.errors import UsageError, excerpt
from seamline.options import parse_time

if TYPE_CHECKING:
    import polars as pl

_SPELLING = re.compile(
    r"(?s)\s*(?P<field>[^=!~<>]*[^=!~<>\s])\s*(?P<operator>!=|!~|<=|>=|==?~?|~|<|>)(?P<value>.*)"
)
_SYNONYMS = {"==": "=", "=~": "~", "==~": "~"}
_ORDERINGS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
NUMBER = r"[+-]?(?:\d+\.?\d*|\.\d+)"
ISO_DATE = r"^\s*\d{4}-\d\d\b"
_SECONDS_IN = {"us": "1e-6", "µs": "1e-6", "ms": "1e-3", "s": "1", "m": "60", "min": "60", "h": "3600"}


class Scale(Enum):
    """What a field's values are, which decides what a condition may say about them."""

    TEXT = auto()  # ordered as numbers if the condition's value is one
    WORD = auto()  # text whose letter case does not count
    NUMBER = auto()
    STATUS = auto()  # a number, or a class such as 5xx
    SECONDS = auto()  # written with a unit
    TIME = auto()
    ADDRESS = auto()  # text, which may lie in a CIDR block


@dataclass(frozen=True)
class Condition:
    field: str
    operator: str
    value: str

    def __str__(self) -> str:
        """Text that parses as this condition again."""
        gap = " " if self.value.startswith(("=", "~")) else ""
        return f"{self.field}{gap}{self.operator}{gap}{self.value}"

    def holds(self, column: pl.Series, scale: Scale = Scale.TEXT, none: Collection[Any] = ()) -> pl.Series:
        """Which values meet it. Null, empty text and those in `none` are no value, which only `=` finds."""
        import polars as pl

        if scale in (Scale.TEXT, Scale.WORD) and (column.dtype.is_numeric() or column.dtype == pl.Boolean):
            scale = Scale.WORD if column.dtype == pl.Boolean else Scale.NUMBER
        if scale in (Scale.TEXT, Scale.WORD, Scale.ADDRESS):
            column, none = column.cast(pl.String), ["", *none]
        values = (column.fill_nan(None) if column.dtype.is_float() else column).alias("value")
        values = values.set(values.is_in(list(none)).fill_null(False), None) if none else values
        if self.operator in _ORDERINGS:
            return self._ordered(values, scale).fill_null(False)
        found = self._matching(values) if "~" in self.operator else self._among(values, scale, none)
        return ~found if self.operator.startswith("!") else found

    def check(self, scale: Scale) -> None:
        """Fail now if it makes no sense for a field of this scale."""
        import polars as pl

        types = {Scale.NUMBER: pl.Int64(), Scale.STATUS: pl.Int64(), Scale.SECONDS: pl.Float64()}
        kind = pl.Datetime("us", "UTC") if scale is Scale.TIME else types.get(scale, pl.String())
        self.holds(pl.Series([None], dtype=kind), scale)

    def _matching(self, values: pl.Series) -> pl.Series:
        import polars as pl

        try:
            return values.cast(pl.String).fill_null("").str.contains(self.value)
        except pl.exceptions.ComputeError as error:
            cause = re.search(r"error: (?!regex)(.*)", str(error))
            self.refuse(f"the regular expression is not valid: {cause[1] if cause else error}")

    def _among(self, values: pl.Series, scale: Scale, none: Collection[Any]) -> pl.Series:
        tests = [
            values.is_null() if choice in ("", *map(str, none)) else self._equal(values, scale, choice)
            for choice in _alternatives(self.value)
        ]
        return reduce(operator.or_, (test.fill_null(False) for test in tests))

    def _equal(self, values: pl.Series, scale: Scale, choice: str) -> pl.Series:
        if scale is Scale.ADDRESS:
            return self._in_block(values, choice)
        if scale is Scale.WORD:
            return values.str.to_lowercase() == choice.lower()
        if scale is Scale.TEXT:
            return values == choice
        return values.is_between(*self._bounds(scale, choice))

    def _ordered(self, values: pl.Series, scale: Scale) -> pl.Series:
        import polars as pl

        compare: Callable[[pl.Series, Any], pl.Series] = _ORDERINGS[self.operator]
        value = self.value.strip()
        if scale is Scale.ADDRESS:
            self.refuse("addresses are matched with = and a CIDR")
        if not value:
            self.refuse("it needs a value")
        if scale in (Scale.TEXT, Scale.WORD):
            if not re.fullmatch(NUMBER, value):
                is_date = re.match(ISO_DATE, value)  # no word, such as "never", is before or after one
                return compare(values, value) & (values.str.contains(ISO_DATE) if is_date else True)
            values, scale = values.str.strip_chars().cast(pl.Float64, strict=False), Scale.NUMBER
        low, high = self._bounds(scale, value)
        return compare(values, low if self.operator in ("<", ">=") else high)

    def _bounds(self, scale: Scale, text: str) -> tuple[Any, Any]:
        """The lowest and the highest value that the text stands for."""
        if scale is Scale.TIME:
            return (moment := parse_time(text)), moment
        if scale is Scale.SECONDS:
            return (seconds := parse_seconds(text)), seconds
        if scale is Scale.STATUS:
            if not re.fullmatch(r"(?i)[1-5]xx|\d\dx|\d{1,3}", text):
                self.refuse("a status is a code such as 404, or a class such as 5xx")
            return int(text.lower().replace("x", "0")), int(text.lower().replace("x", "9"))
        if not re.fullmatch(NUMBER, text):
            self.refuse(f"{self.field} is a number")
        number = float(text) if "." in text else int(text)
        return number, number

    def _in_block(self, values: pl.Series, choice: str) -> pl.Series:
        import polars as pl

        from seamline.conditions.cidr import lie_in
        from seamline.kernels.columns import to_spans

        try:
            block = ipaddress.ip_network(choice, strict=False)
        except ValueError:
            if re.search(r"[/*]|^[\d.:-]+$", choice):
                self.refuse(f"{excerpt(choice)} is not an address or a CIDR")
            return values.str.to_lowercase() == choice.lower()  # a host name
        return pl.Series(lie_in(to_spans(values.str.replace(r"/\d+$", "")), block))

    def refuse(self, cause: str) -> NoReturn:
        raise UsageError(f"the condition {excerpt(str(self))}: {cause}")


def is_condition(text: str) -> bool:
    return bool(_SPELLING.fullmatch(text))


def parse_condition(text: str) -> Condition:
    """The caller knows which fields there are, and lists them if this one is unknown."""
    found = _SPELLING.fullmatch(text)
    if not found:
        raise UsageError(
            f"{excerpt(text)} is not a condition; write FIELD=VALUE, or use != ~ !~ < <= > >= in place of =, "
            "and quote it for the shell"
        )
    spelled, value = _SYNONYMS.get(found["operator"], found["operator"]), found["value"]
    is_spaced = found.end("field") < found.start("operator")  # as in `agent ~ curl`
    return Condition(found["field"], spelled, value.lstrip() if is_spaced else value)


def parse_seconds(text: str) -> float:
    found = re.fullmatch(rf"({NUMBER}) ?(\w*)", text.strip().lower())
    if not found or not (found[2] in _SECONDS_IN or (not found[2] and not Decimal(found[1]))):
        raise UsageError(f"{excerpt(text)} is not a time with its unit, such as 250ms or 1.5s")
    return float(Decimal(found[1]) * Decimal(_SECONDS_IN[found[2] or "s"]))


def _alternatives(value: str) -> list[str]:
    """A backslash keeps a comma in its value."""
    return [choice.strip().replace(r"\,", ",") for choice in re.split(r"(?<!\\),", value)]
