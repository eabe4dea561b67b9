"""The keywords that the range functions share, and the options that they make."""

from collections.abc import Mapping, Sequence
from typing import Any

from seamline.api.caller import OutputSettings
from seamline.api.frames import listed
from seamline.options import ListOptions
from seamline.pipelines.ranges.options import FormOptions


class ListSettings(OutputSettings, total=False):
    columns: str | Sequence[str]
    skip_bad: bool
    allow_empty: bool
    input_format: str | None
    explain: bool
    skip: str | Sequence[str] | None
    spark: Any


class FormSettings(ListSettings, total=False):
    """`family` is 4 or 6. `template` is a line to write for each range or block, and needs `to`."""

    family: int | None
    template: str | None


class RangeSettings(FormSettings, total=False):
    """`name` and `maxelem` are for firewall sets. `no_store_input` keeps the input out of databases."""

    name: str
    maxelem: int | None
    no_store_input: bool


class AlgebraSettings(RangeSettings, total=False):
    """`set_column` solves each of its values alone. `max_entries` widens the result to that many blocks."""

    set_column: str | None
    max_entries: int | None


def skip_globs(given: Mapping[str, Any]) -> tuple[str, ...]:
    return tuple(listed(given.get("skip")))


def list_options(given: Mapping[str, Any]) -> ListOptions:
    label = given.get("label")
    return ListOptions(
        tuple(map(str, listed(given.get("columns")))),
        None if label is None else str(label),
        given.get("set_column"),
        skip_bad=given.get("skip_bad", False),
        allow_empty=given.get("allow_empty", False),
        explain=given.get("explain", False),
        input_format=given.get("input_format"),
    )


def form_options(given: Mapping[str, Any]) -> FormOptions:
    return FormOptions.of(given.get("family"), given.get("template"), given.get("maxelem"))
