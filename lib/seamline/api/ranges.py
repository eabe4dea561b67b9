"""Range algebra on DataFrames or paths.

Every function takes these keywords:

- `columns`: the column of entries, or the two columns of ends. By default they are found by name or content.
- `skip_bad`: go on past entries that do not parse.
- `spark`: a session, to run paths or local DataFrames on Spark.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, TypedDict, Unpack

import narwhals as nw

from seamline.api.frames import Call, Frame, Input, listed, start_call
from seamline.errors import UsageError
from seamline.options import ListOptions, Operation
from seamline.pipelines.ranges import algebra
from seamline.pipelines.ranges import compare as comparing
from seamline.pipelines.ranges import flatten as flattening
from seamline.pipelines.ranges.lookup import SCHEMA, RangeJoin
from seamline.pipelines.ranges.reading.finding import files_or_entry, find_inputs
from seamline.pipelines.ranges.reading.inputs import RangeLists
from seamline.pipelines.ranges.rendering.forms import ranges_output
from seamline.sources.finding import hold_pipes


class ListSettings(TypedDict, total=False):
    columns: str | Sequence[str]
    skip_bad: bool
    spark: Any


def exclusive(
    *inputs: Input, count_by: str = "range", set_column: str | None = None, **reading: Unpack[ListSettings]
) -> Frame:
    """The addresses in exactly one range, as `first` and `last`. Each set is solved alone."""
    return _apply(Operation("exclusive", count_by=count_by), inputs, (), set_column, reading)


def union(*inputs: Input, set_column: str | None = None, **reading: Unpack[ListSettings]) -> Frame:
    """The addresses in at least one range."""
    return _apply(Operation("union"), inputs, (), set_column, reading)


def overlaps(
    *inputs: Input,
    at_least: int = 2,
    count_by: str = "range",
    set_column: str | None = None,
    **reading: Unpack[ListSettings],
) -> Frame:
    """The addresses in `at_least` ranges, or with `count_by="input"` in that many inputs."""
    return _apply(Operation("overlaps", at_least, count_by), inputs, (), set_column, reading)


def intersect(*inputs: Input, set_column: str | None = None, **reading: Unpack[ListSettings]) -> Frame:
    """The addresses in every input."""
    return _apply(Operation("intersect"), inputs, (), set_column, reading)


def subtract(
    *inputs: Input, minus: Input, set_column: str | None = None, **reading: Unpack[ListSettings]
) -> Frame:
    """The addresses in the inputs and not in `minus`."""
    return _apply(Operation("subtract"), inputs, minus, set_column, reading)


def flatten(*inputs: Input, label: str | int | None = None, **reading: Unpack[ListSettings]) -> Frame:
    """Disjoint ranges as `first`, `last` and `label`. The narrowest range wins, and then the earlier row."""
    with start_call(listed(inputs), reading.get("spark")) as call:
        lists = _lists(call, inputs, _options(reading, label), labelled=True)
        return call.result(ranges_output(flattening.flatten(lists), "label"))


def compare(*inputs: Input, **reading: Unpack[ListSettings]) -> Frame:
    """For each pair of inputs and each family, the addresses that they share."""
    with start_call(listed(inputs), reading.get("spark")) as call:
        table = comparing.compare(_lists(call, inputs, _options(reading)))
        return call.give_back(call.engine.spread([table]).frame(table.schema))


def lookup(
    addresses: Input,
    networks: Input,
    *,
    column: str | None = None,
    into: str | None = None,
    label: str | int | None = None,
    **reading: Unpack[ListSettings],
) -> Frame:
    """`addresses` with one more column: the label of the narrowest range that holds each address.

    The column is `label`, or `into`, which may replace one. It is empty for no match and for no address.
    Paths and typed addresses give the columns `address` and the label.
    """
    given, name = listed(addresses), into or "label"
    with start_call(given + listed(networks), reading.get("spark")) as call:
        join = RangeJoin.prepare(_lists(call, networks, _options(reading, label), labelled=True))
        if all(isinstance(item, str) for item in given):
            sources = hold_pipes(call.engine, [source for item in given for source in files_or_entry(item)])
            tables = join.label_files(sources, (column,) if column else ())
            return call.give_back(
                tables.map(lambda table: table.select(*SCHEMA)).frame(SCHEMA).rename({"label": name})
            )
        if isinstance(addresses, list | tuple):
            raise UsageError("addresses is one DataFrame, or paths")
        (table,) = given
        frame = nw.from_native(table)
        names = frame.collect_schema().names()
        if into is None and name in names:
            raise UsageError("the DataFrame has a column 'label' already; name the new one with into=")
        column = _address_column(names, column)
        if call.engine.name == "spark" or isinstance(frame, nw.LazyFrame):
            return call.give_back(join.label_frame(call.adopt(table), column, name))
        # The other columns stay as they are, with their types and pandas' index.
        asked = call.adopt(frame.get_column(column).alias("address").to_frame().to_native())
        labels = call.give_back(join.label_frame(asked, "address", name).select(name))
        added = nw.from_native(labels, eager_only=True)[name]
        if (index := nw.maybe_get_index(frame)) is not None:
            added = nw.from_native(added.to_native().set_axis(index), series_only=True)
        return frame.with_columns(added).to_native()


def _address_column(names: list[str], column: str | None) -> str:
    from seamline.pipelines.ranges.recognising.columns import is_range_name

    candidates = (
        [column]
        if column
        else names
        if len(names) == 1
        else [name for name in names if is_range_name(str(name))]
    )
    if len(candidates) != 1 or candidates[0] not in names:
        raise UsageError(f"name the column of addresses with column=, one of {', '.join(map(repr, names))}")
    return candidates[0]


def _apply(
    operation: Operation, inputs: Input, minus: Input, set_column: str | None, reading: ListSettings
) -> Frame:
    with start_call(listed([inputs, minus]), reading.get("spark")) as call:
        kept, taken = (_inputs(call, given) for given in (inputs, minus))
        if not kept:
            raise UsageError("give at least one input")
        lists = RangeLists(call.engine, kept + taken, replace(_options(reading), set_column=set_column))
        parts = algebra.apply(replace(operation, first_minus=len(kept)), lists)
        output = ranges_output(parts, set_column and "set")
        frame = output.parts.map(output.rows).frame(output.schema())
        if set_column:
            # The set column comes back under its own name, and with its own type if that is an integer.
            kind = kept[0].frame.collect_schema().get(set_column) if kept[0].frame is not None else None
            names = nw.col("set")
            typed = (
                nw.when(names != "").then(names).cast(kind)
                if kind is not None and kind.is_integer()
                else names
            )
            frame = frame.select("first", "last", typed.alias(set_column))
        return call.give_back(frame)


def _inputs(call: Call, given: Input) -> list[Any]:
    return find_inputs([item if isinstance(item, str) else call.adopt(item) for item in listed(given)])


def _lists(call: Call, given: Input, options: ListOptions, labelled: bool = False) -> RangeLists:
    return RangeLists(call.engine, _inputs(call, given), options, labelled)


def _options(reading: ListSettings, label: str | int | None = None) -> ListOptions:
    if unknown := set(reading) - set(ListSettings.__annotations__):
        raise TypeError(f"unexpected keyword argument {unknown.pop()!r}")
    columns = tuple(map(str, listed(reading.get("columns"))))
    return ListOptions(
        columns, None if label is None else str(label), skip_bad=reading.get("skip_bad", False)
    )
