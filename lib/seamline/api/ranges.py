"""Range algebra on DataFrames or paths.

Every function takes these keywords:

- `columns`: the column of entries, or the two columns of ends. By default they are found by name or content.
- `skip_bad`: go on past entries that do not parse.
- `skip`: globs of files to leave out of folders and bundles.
- `spark`: a session, to run paths or local DataFrames on Spark.
- `to`, `format`, `dataset`, `connections`: write the result as the CLI does, and return None.
"""

from collections.abc import Mapping, Sequence
from typing import Any, Unpack

import narwhals as nw

from seamline.api.caller import OutputSettings, caller, refuse_unknown
from seamline.api.frames import Call, Frame, Input, listed, start_call
from seamline.errors import UsageError
from seamline.options import ListOptions, Operation
from seamline.pipelines.ranges.lookup import address_column
from seamline.pipelines.ranges.model import LABEL, SET
from seamline.pipelines.ranges.options import DEFAULT_NAME, LookupOptions, RangeOptions
from seamline.pipelines.ranges.run import LOOKUP, PAIRS, run, run_compare, run_lookup
from seamline.tables import RANGES


class ListSettings(OutputSettings, total=False):
    columns: str | Sequence[str]
    skip_bad: bool
    allow_empty: bool
    skip: str | Sequence[str] | None
    spark: Any


class RangeSettings(ListSettings, total=False):
    """`name` is that of the firewall's sets. `no_store_input` keeps the input out of databases."""

    name: str
    no_store_input: bool


def exclusive(
    *inputs: Input, count_by: str = "range", set_column: str | None = None, **settings: Unpack[RangeSettings]
) -> Frame:
    """The addresses in exactly one range, as `first` and `last`. Each set is solved alone."""
    return _apply(Operation("exclusive", count_by=count_by), inputs, settings, set_column=set_column)


def union(*inputs: Input, set_column: str | None = None, **settings: Unpack[RangeSettings]) -> Frame:
    """The addresses in at least one range."""
    return _apply(Operation("union"), inputs, settings, set_column=set_column)


def overlaps(
    *inputs: Input,
    at_least: int = 2,
    count_by: str = "range",
    set_column: str | None = None,
    **settings: Unpack[RangeSettings],
) -> Frame:
    """The addresses in `at_least` ranges, or with `count_by="input"` in that many inputs."""
    return _apply(Operation("overlaps", at_least, count_by), inputs, settings, set_column=set_column)


def intersect(*inputs: Input, set_column: str | None = None, **settings: Unpack[RangeSettings]) -> Frame:
    """The addresses in every input."""
    return _apply(Operation("intersect"), inputs, settings, set_column=set_column)


def subtract(
    *inputs: Input, minus: Input, set_column: str | None = None, **settings: Unpack[RangeSettings]
) -> Frame:
    """The addresses in the inputs and not in `minus`."""
    return _apply(Operation("subtract"), inputs, settings, minus=minus, set_column=set_column)


def flatten(*inputs: Input, label: str | int | None = None, **settings: Unpack[RangeSettings]) -> Frame:
    """Disjoint ranges as `first`, `last` and `label`. The narrowest range wins, and then the earlier row."""
    return _apply(Operation("flatten"), inputs, settings, label=label)


def compare(*inputs: Input, **settings: Unpack[ListSettings]) -> Frame:
    """For each pair of inputs and each family, the addresses that they share."""
    refuse_unknown(settings, ListSettings.__optional_keys__)
    given: dict[str, Any] = {"inputs": listed(inputs), **settings}
    with start_call(given["inputs"], given.get("spark")) as call:
        asker = caller(call.engine, "ranges compare", given, [PAIRS])
        tables = run_compare(_own(call, inputs), _list_options(given), _skip(given), asker).tables
        return call.give_back(tables[PAIRS]) if tables else None


def lookup(
    addresses: Input,
    networks: Input,
    *,
    column: str | None = None,
    into: str | None = None,
    label: str | int | None = None,
    **settings: Unpack[ListSettings],
) -> Frame:
    """`addresses` with one more column: the label of the narrowest range that holds each address.

    The column is `label`, or `into`, which may replace one. It is empty for no match and for no address.
    Paths and typed addresses give the columns `address` and the label.
    """
    refuse_unknown(settings, ListSettings.__optional_keys__)
    asked, name = listed(addresses), into or LABEL
    given = {"addresses": asked, "networks": networks, "column": column, "label": label, **settings}
    with start_call(asked + listed(networks), settings.get("spark")) as call:

        def labelled(addresses: Any, column: str | None, into: str) -> Frame:
            asker = caller(call.engine, "ranges lookup", given, [LOOKUP])
            options = LookupOptions(_list_options(given), column, into, _skip(given))
            tables = run_lookup(addresses, _own(call, networks), options, asker).tables
            return call.give_back(tables[LOOKUP]) if tables else None

        if all(isinstance(item, str) for item in asked):
            return labelled(asked, column, name)
        if isinstance(addresses, list | tuple):
            raise UsageError("addresses is one DataFrame, or paths")
        frame = nw.from_native(asked[0])
        names = frame.collect_schema().names()
        if into is None and name in names:
            raise UsageError("the DataFrame has a column 'label' already; name the new one with into=")
        column = address_column(names, column)
        if call.engine.name == "spark" or isinstance(frame, nw.LazyFrame) or settings.get("to"):
            return labelled(call.adopt(asked[0]), str(column), name)
        # The other columns stay as they are, with their types and pandas' index.
        alone = frame.get_column(column).alias(str(column)).to_frame().to_native()
        found = labelled(call.adopt(alone), str(column), str(column))
        added = nw.from_native(found, eager_only=True).get_column(str(column)).alias(name)
        if (index := nw.maybe_get_index(frame)) is not None:
            added = nw.from_native(added.to_native().set_axis(index), series_only=True)
        return frame.with_columns(added).to_native()


def _apply(operation: Operation, inputs: Input, settings: RangeSettings, **more: Any) -> Frame:
    refuse_unknown(settings, RangeSettings.__optional_keys__)
    given = {"inputs": listed(inputs), **more, **settings, **_chosen(operation)}
    lists, name = _list_options(given), settings.get("name", DEFAULT_NAME)
    options = RangeOptions(operation, lists, name, settings.get("no_store_input", False), _skip(given))
    with start_call(listed([inputs, more.get("minus")]), settings.get("spark")) as call:
        kept, taken = _own(call, inputs), _own(call, more.get("minus"))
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


def _own(call: Call, given: Input) -> list[Any]:
    return [item if isinstance(item, str) else call.adopt(item) for item in listed(given)]


def _skip(given: Mapping[str, Any]) -> tuple[str, ...]:
    return tuple(listed(given.get("skip")))


def _list_options(given: Mapping[str, Any]) -> ListOptions:
    label = given.get("label")
    return ListOptions(
        tuple(map(str, listed(given.get("columns")))),
        None if label is None else str(label),
        given.get("set_column"),
        given.get("skip_bad", False),
        given.get("allow_empty", False),
    )
