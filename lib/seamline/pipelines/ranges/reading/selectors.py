"""What follows an input's name, each after a `#`: conditions, the column of labels, the columns of ranges."""

import glob
import os
import re
from dataclasses import dataclass, replace

from seamline.conditions.language import Condition, is_condition, parse_condition
from seamline.errors import UsageError, excerpt, redact

_MARK = re.compile(r"(?<!\\)#")
_MYSQL_TABLE = re.compile(r"[?&](?:table|dataset)=")


@dataclass(frozen=True)
class Selectors:
    conditions: tuple[Condition, ...] = ()
    label: str | None = None
    columns: tuple[str, ...] = ()
    input_format: str | None = None


def take_apart(given: str) -> tuple[str, Selectors]:
    """The longest name that exists, and the selectors after it."""
    start = 0
    if given.startswith("mysql://"):  # a password may hold a mark, and must not be shown as a selector
        start = found.end() if (found := _MYSQL_TABLE.search(given)) else len(given)
    marks = [mark.start() for mark in _MARK.finditer(given, start)]
    if not marks:
        return given, Selectors()
    ends = [] if start else [len(given), *reversed(marks)]
    end = next((end for end in ends if _exists(given[:end])), marks[0] or len(given))
    name, selectors = given[:end], Selectors()
    for text in _MARK.split(given[end:])[1:]:
        selectors = _with_selector(selectors, text.replace(r"\#", "#"), redact(name))
    return name, selectors


def _exists(name: str) -> bool:
    """Never true of a URI, in which a mark that belongs to the name is written %23."""
    return os.path.lexists(name) or any(glob.iglob(name, recursive=True))


def _with_selector(selectors: Selectors, text: str, name: str) -> Selectors:
    if not text.strip():
        raise UsageError(f"{name}: a selector is empty; after # comes a column, or a condition on one")
    if not is_condition(text):
        if selectors.label is not None:
            raise UsageError(
                f"{name}: {excerpt(selectors.label)} and {excerpt(text)} cannot both be the label"
            )
        return replace(selectors, label=text.strip())
    condition = parse_condition(text)
    if condition.field.replace("_", "-") == "input-format" and condition.operator == "=":
        return replace(selectors, input_format=condition.value)
    if (condition.field, condition.operator) != ("columns", "="):
        return replace(selectors, conditions=(*selectors.conditions, condition))
    columns = tuple(column.strip() for column in condition.value.split(","))
    if selectors.columns or len(columns) > 2 or not all(columns):
        raise UsageError(f"{name}: columns= takes one column of ranges, or the two that hold their ends")
    return replace(selectors, columns=columns)
