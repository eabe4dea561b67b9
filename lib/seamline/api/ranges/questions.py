"""Questions about lists."""

from collections.abc import Callable, Mapping
from typing import Any, Unpack

from seamline.api.caller import caller, refuse_unknown
from seamline.api.frames import Frame, Input, listed, start_call
from seamline.api.ranges.settings import (
    FormSettings,
    ListSettings,
    adopted,
    form_options,
    list_options,
    skip_globs,
)
from seamline.pipelines.job import Outcome
from seamline.pipelines.ranges.options import QuestionOptions
from seamline.pipelines.ranges.questions.compare import PAIRS, run_compare
from seamline.pipelines.ranges.questions.diff import CHANGES, run_diff


def compare(*inputs: Input, family: int | None = None, **settings: Unpack[ListSettings]) -> Frame:
    """For each pair of inputs and each family, the addresses that they share."""
    refuse_unknown(settings, ListSettings.__optional_keys__)
    return _ask("compare", run_compare, PAIRS, {"inputs": inputs}, {"family": family, **settings})


def diff(old: Input, new: Input, **settings: Unpack[FormSettings]) -> Frame:
    """`change`, `first` and `last` of what `new` has gained (`+`) and lost (`-`), in address order."""
    refuse_unknown(settings, FormSettings.__optional_keys__)
    return _ask("diff", run_diff, CHANGES, {"old": old, "new": new}, settings)


def _ask(
    name: str, run: Callable[..., Outcome], table: str, sides: dict[str, Input], settings: Mapping[str, Any]
) -> Frame:
    """`run` takes a list of inputs for each of the `sides`, then the options and the caller."""
    options = QuestionOptions(list_options(settings), skip_globs(settings), form_options(settings))
    with start_call(listed(list(sides.values())), settings.get("spark")) as call:
        asker = caller(call.engine, f"ranges {name}", {**sides, **settings}, [table])
        tables = run(*(adopted(call, side) for side in sides.values()), options, asker).tables
        return call.give_back(tables[table]) if tables else None
