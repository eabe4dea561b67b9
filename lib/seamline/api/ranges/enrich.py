"""Looking addresses up."""

from typing import Any, Unpack

import narwhals as nw

from seamline.api.caller import caller, refuse_unknown
from seamline.api.frames import Frame, Input, listed, start_call
from seamline.api.ranges.settings import ListSettings, adopted, list_options, skip_globs
from seamline.errors import UsageError
from seamline.pipelines.ranges.lookup.join import address_column
from seamline.pipelines.ranges.lookup.run import LOOKUP, run_lookup
from seamline.pipelines.ranges.model import LABEL
from seamline.pipelines.ranges.options import LookupOptions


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
            options = LookupOptions(list_options(given), column, into, skip_globs(given))
            tables = run_lookup(addresses, adopted(call, networks), options, asker).tables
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
