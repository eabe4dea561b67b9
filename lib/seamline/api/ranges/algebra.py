"""The range functions whose result is a list."""

from typing import Any, Unpack

import narwhals as nw

from seamline.api.arguments import adopted
from seamline.api.caller import caller, refuse_unknown
from seamline.api.frames import Frame, Input, listed, start_call
from seamline.api.ranges.settings import (
    AlgebraSettings,
    RangeSettings,
    form_options,
    list_options,
    skip_globs,
)
from seamline.options import Operation
from seamline.pipelines.ranges.model import SET
from seamline.pipelines.ranges.options import DEFAULT_NAME, RangeOptions
from seamline.pipelines.ranges.run import run
from seamline.tables import RANGES


def exclusive(*inputs: Input, count_by: str = "range", **settings: Unpack[AlgebraSettings]) -> Frame:
    """The addresses in exactly one range, as `first` and `last`."""
    return _apply(Operation("exclusive", count_by=count_by), inputs, settings)


def union(*inputs: Input, **settings: Unpack[AlgebraSettings]) -> Frame:
    """The addresses in at least one range."""
    return _apply(Operation("union"), inputs, settings)


def overlaps(
    *inputs: Input, at_least: int = 2, count_by: str = "range", **settings: Unpack[AlgebraSettings]
) -> Frame:
    """The addresses in `at_least` ranges, or with `count_by="input"` in that many inputs."""
    return _apply(Operation("overlaps", at_least, count_by), inputs, settings)


def intersect(*inputs: Input, **settings: Unpack[AlgebraSettings]) -> Frame:
    """The addresses in every input."""
    return _apply(Operation("intersect"), inputs, settings)


def subtract(*inputs: Input, minus: Input, **settings: Unpack[AlgebraSettings]) -> Frame:
    """The addresses in the inputs and not in `minus`."""
    return _apply(Operation("subtract"), inputs, settings, minus=minus)


def flatten(*inputs: Input, label: str | int | None = None, **settings: Unpack[RangeSettings]) -> Frame:
    """Disjoint ranges as `first`, `last` and `label`. The narrowest range wins, and then the earlier row."""
    return _apply(Operation("flatten"), inputs, settings, label=label)


def _apply(operation: Operation, inputs: Input, settings: RangeSettings, **more: Any) -> Frame:
    known = RangeSettings if operation.name == "flatten" else AlgebraSettings
    refuse_unknown(settings, known.__optional_keys__)
    given: dict[str, Any] = {"inputs": listed(inputs), **more, **settings, **_chosen(operation)}
    lists, name = list_options(given), settings.get("name", DEFAULT_NAME)
    options = RangeOptions(
        operation,
        lists,
        name,
        settings.get("no_store_input", False),
        skip_globs(given),
        form_options(given),
        given.get("max_entries"),
    )
    with start_call(listed([inputs, more.get("minus")]), settings.get("spark")) as call:
        kept, taken = adopted(call, inputs), adopted(call, more.get("minus"))
        asker = caller(call.engine, f"ranges {operation.name}", given, [RANGES.name])
        frame = run(kept, taken, options, asker).tables.get(RANGES.name)
        if frame is None:
            return None
        return call.give_back(_with_sets(frame, lists.set_column, kept[0]) if lists.set_column else frame)


def _chosen(operation: Operation) -> dict[str, Any]:
    """The operation's settings that are not the default, which like the CLI's go into a dataset's name."""
    usual = Operation(operation.name, at_least=2 if operation.name == "overlaps" else 1)
    return {key: value for key, value in vars(operation).items() if value != getattr(usual, key)}


def _with_sets(frame: nw.LazyFrame[Any], name: str, first_input: Any) -> nw.LazyFrame[Any]:
    """The set column comes back under its own name, and with its own type if that is an integer."""
    kind = None if isinstance(first_input, str) else first_input.collect_schema().get(name)
    sets = nw.col(SET)
    if kind is not None and kind.is_integer():
        sets = nw.when(sets != "").then(sets).cast(kind)
    return frame.select("first", "last", sets.alias(name))
