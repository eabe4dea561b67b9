"""Questions about lists."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, Unpack

from seamline.api.arguments import adopted
from seamline.api.caller import caller, refuse_unknown
from seamline.api.frames import Frame, Input, listed, start_call
from seamline.api.ranges.settings import (
    FormSettings,
    ListSettings,
    form_options,
    list_options,
    skip_globs,
)
from seamline.pipelines.job import Outcome
from seamline.pipelines.ranges.options import QuestionOptions
from seamline.pipelines.ranges.questions.compare import PAIRS, run_compare
from seamline.pipelines.ranges.questions.diff import CHANGES, run_diff
from seamline.pipelines.ranges.questions.grep import LINES, run_grep
from seamline.pipelines.ranges.questions.why import ROWS, run_why


def compare(*inputs: Input, family: int | None = None, **settings: Unpack[ListSettings]) -> Frame:
    """For each pair of inputs and each family, the addresses that they share."""
    refuse_unknown(settings, ListSettings.__optional_keys__)
    return _ask("compare", run_compare, PAIRS, {"inputs": inputs}, {"family": family, **settings})


def diff(old: Input, new: Input, **settings: Unpack[FormSettings]) -> Frame:
    """`change`, `first` and `last` of what `new` has gained (`+`) and lost (`-`), in address order."""
    refuse_unknown(settings, FormSettings.__optional_keys__)
    return _ask("diff", run_diff, CHANGES, {"old": old, "new": new}, settings)


def why(
    entry: Input, *inputs: Input, label: str | int | None = None, **settings: Unpack[ListSettings]
) -> Frame:
    """`source`, `line`, `first`, `last` and `label` of each row that touches an address or a range."""
    refuse_unknown(settings, ListSettings.__optional_keys__)
    run = partial(run_why, entry=str(entry))
    return _ask("why", run, ROWS, {"inputs": inputs}, {"label": label, **settings})


def grep(
    networks: Input, *inputs: Input, invert_match: bool = False, **settings: Unpack[ListSettings]
) -> Frame:
    """The lines of text files that hold an address in `networks`, as the column `text`."""
    refuse_unknown(settings, ListSettings.__optional_keys__)
    run = partial(run_grep, invert=invert_match)
    return _ask("grep", run, LINES, {"networks": networks, "inputs": inputs}, settings)


def _ask(
    name: str, run: Callable[..., Outcome], table: str, sides: dict[str, Input], settings: Mapping[str, Any]
) -> Frame:
    """`run` takes a list of inputs for each of the `sides`, then the options and the caller."""
    options = QuestionOptions(list_options(settings), skip_globs(settings), form_options(settings))
    with start_call(listed(list(sides.values())), settings.get("spark")) as call:
        asker = caller(call.engine, f"ranges {name}", {**sides, **settings}, [table])
        tables = run(*(adopted(call, side) for side in sides.values()), options, asker).tables
        return call.give_back(tables[table]) if tables else None
