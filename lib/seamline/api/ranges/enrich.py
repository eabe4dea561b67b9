"""Looking addresses up."""

from collections.abc import Mapping, Sequence
from typing import Any, Unpack

import narwhals as nw
import polars as pl
from narwhals.dependencies import is_pandas_dataframe

from seamline.api.arguments import adopted, mapping_at
from seamline.api.caller import caller, refuse_unknown
from seamline.api.frames import Call, Frame, Input, listed, start_call
from seamline.api.nesting import with_nested
from seamline.api.ranges.settings import ListSettings, list_options, skip_globs
from seamline.errors import UsageError
from seamline.pipelines.ranges.lookup.output import LOOKUP
from seamline.pipelines.ranges.lookup.run import refuse_clashes, run_lookup
from seamline.pipelines.ranges.model import LABEL
from seamline.pipelines.ranges.options import LookupOptions
from seamline.pipelines.ranges.reading.typed import require_address_type
from seamline.pipelines.ranges.recognising.spellings import is_range_name


def lookup(
    addresses: Input,
    networks: Input = None,
    *,
    add: Mapping[str, Input] | None = None,
    column: str | None = None,
    into: str | None = None,
    label: str | int | None = None,
    **settings: Unpack[ListSettings],
) -> Frame:
    """`addresses` with more columns, each from the narrowest range that holds the row's address.

    `networks` gives the column `label`, or `into`, which may replace one. It is empty where nothing matches.
    `add` gives a column for each of its names, which keeps its type and is null where nothing matches.
    Paths keep their own columns with `add`, and otherwise give `address` and the label.
    """
    refuse_unknown(settings, ListSettings.__optional_keys__)
    add = mapping_at({"add": add}, "add")
    asked, sides = listed(addresses), {name: listed(given) for name, given in add.items()}
    new_names = [*([into or LABEL] if listed(networks) else []), *sides]
    if not new_names or (into and not listed(networks)):
        raise UsageError("give networks" + (" for into=" if into else " or add="))
    named = [item for name, inputs in sides.items() for item in (name, *inputs)] or None
    given = {
        "addresses": asked,
        "networks": networks,
        "add": named,
        "column": column,
        "label": label,
        **settings,
    }
    with start_call(listed([asked, networks, *sides.values()]), settings.get("spark")) as call:

        def enriched(addresses: Any, column: str | None) -> nw.LazyFrame[Any] | None:
            asker = caller(call.engine, "ranges lookup", given, [LOOKUP])
            added = {name: adopted(call, inputs) for name, inputs in sides.items()}
            options = LookupOptions(list_options(given), column, into or LABEL, skip_globs(given), added)
            return run_lookup(addresses, adopted(call, networks), options, asker).tables.get(LOOKUP)

        if all(isinstance(item, str) for item in asked):
            found = enriched(asked, column)
            return None if found is None else _given_back(call, found, list(sides))
        if isinstance(addresses, list | tuple):
            raise UsageError("addresses is one DataFrame, or paths")
        names = nw.from_native(asked[0]).collect_schema().names()
        if listed(networks) and not into and LABEL in names:
            raise UsageError("the DataFrame has a column 'label' already; name the new one with into=")
        refuse_clashes([*names, *new_names[: len(new_names) - len(sides)]], list(sides))
        frame, column = _with_addresses(asked[0], column, new_names[0])
        if call.engine.name == "spark" or isinstance(frame, nw.LazyFrame) or settings.get("to"):
            found = enriched(call.adopt(frame.to_native()), str(column))
            return None if found is None else call.give_back(found)
        # The other columns stay as they are, with their types and pandas' index.
        alone = call.adopt(frame.get_column(column).alias(new_names[0]).to_frame().to_native())
        require_address_type(str(column), alone.collect_schema()[new_names[0]])
        found = enriched(alone, new_names[0])
        assert found is not None
        return _beside(frame, _given_back(call, found, list(sides)))


def _with_addresses(native: Frame, column: str | None, spare: str) -> tuple[Any, Any]:
    """The frame and its column of addresses. A nested one is put in `spare`, which the result replaces."""
    names = nw.from_native(native).collect_schema().names()
    if (wider := with_nested(native, column, spare)) is not None:
        return nw.from_native(wider), spare
    likely = names if len(names) == 1 else [name for name in names if is_range_name(str(name))]
    likely = [column] if column else likely
    if len(likely) != 1 or likely[0] not in names:
        raise UsageError(f"name the column of addresses with column=, one of {', '.join(map(repr, names))}")
    return nw.from_native(native), likely[0]


def _given_back(call: Call, found: nw.LazyFrame[Any], added: Sequence[str]) -> Frame:
    """Beside a null, pandas would make floats of integers and objects of booleans."""
    if call.engine.name == "spark" or not is_pandas_dataframe(call.model):
        return call.give_back(found)
    table: pl.DataFrame = found.to_native().collect()
    result = table.to_pandas()
    for column in map(table.get_column, added):
        if column.dtype.is_integer() or column.dtype == pl.Boolean:
            result[column.name] = column.to_pandas(use_pyarrow_extension_array=True).convert_dtypes()
    return result


def _beside(frame: nw.DataFrame[Any], found: Frame) -> Frame:
    index = nw.maybe_get_index(frame)
    added = nw.from_native(found if index is None else found.set_axis(index), eager_only=True)
    return frame.with_columns(*added.iter_columns()).to_native()
