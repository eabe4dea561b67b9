"""Paths such as `request.client.ip` into the nested columns of a user's DataFrame."""

from collections.abc import Iterable, Mapping, Sequence
from functools import reduce
from typing import Any

import narwhals as nw
import polars as pl
from narwhals.dependencies import is_pandas_dataframe, is_polars_dataframe, is_polars_lazyframe

from seamline.api.frames import Frame, Input, as_polars, is_spark
from seamline.engines.spark.rows import quoted


def with_nested(frame: Frame, path: str | None, name: str) -> Frame | None:
    """The frame with the field at the path as its column `name`, which is replaced if it is there.

    None if the path leads to no nested field, or is the name of a column: that wins.
    """
    if not path or "." not in str(path) or not hasattr(type(frame), "columns"):
        return None
    names = nw.from_native(frame).collect_schema().names()
    if path in names:
        return None
    tops = sorted((top for top in names if path.startswith(f"{top}.")), key=lambda top: -len(str(top)))
    for top in tops:
        column = _alone(frame, top)
        kind = nw.from_native(column).collect_schema().dtypes()[0]
        if steps := _steps(kind, path.removeprefix(f"{top}.")):
            return (
                _add_on_spark(frame, top, steps, name) if is_spark(frame) else _add(frame, top, steps, name)
            )
    return None


def with_fields(inputs: Sequence[Input], fields: Iterable[tuple[str, str]]) -> list[Input]:
    """The inputs, each DataFrame with a column for each nested path in `fields`, named as the path is."""
    # A latency's path may end in its unit, as in `timing.total:ms`.
    paths = [path for _, given in fields for path in (given, str(given).rpartition(":")[0])]
    return [reduce(_with_path, paths, given) for given in inputs]


def _with_path(frame: Frame, path: str) -> Frame:
    wider = with_nested(frame, path, path)
    return frame if wider is None else wider


def _steps(kind: Any, path: str) -> list[str] | None:
    """The field names on a path. They may hold dots too, and the longest that leads on wins."""
    fields: Mapping[str, Any] = kind.to_schema() if isinstance(kind, nw.Struct) else {}
    if path in fields:
        return [path]
    for field in sorted(fields, key=len, reverse=True):
        if path.startswith(f"{field}.") and (rest := _steps(fields[field], path.removeprefix(f"{field}."))):
            return [field, *rest]
    return None


def _alone(frame: Frame, top: str) -> Frame:
    """One column as a frame that knows its fields, which pandas' dictionaries do not."""
    if is_spark(frame):
        return frame.select(quoted(top))
    if is_polars_dataframe(frame) or is_polars_lazyframe(frame):
        return frame.select(pl.nth(frame.collect_schema().names().index(top)))
    return as_polars(frame[[top]] if is_pandas_dataframe(frame) else frame.select([top]))


def _add(frame: Frame, top: str, steps: list[str], name: str) -> Frame:
    if is_polars_dataframe(frame) or is_polars_lazyframe(frame):
        field = pl.nth(frame.collect_schema().names().index(top))
        for step in steps:
            field = field.struct.field(step)
        return frame.with_columns(field.alias(name))
    values = _add(_alone(frame, top), top, steps, top).to_series()
    added = values.to_arrow(compat_level=pl.CompatLevel.oldest())
    if is_pandas_dataframe(frame):
        return frame.assign(**{name: added.to_pandas(integer_object_nulls=True).set_axis(frame.index)})
    if name in frame.column_names:
        return frame.set_column(frame.column_names.index(name), name, added)
    return frame.append_column(name, added)


def _add_on_spark(frame: Frame, top: str, steps: list[str], name: str) -> Frame:
    """Not `withColumn`, which would also replace a column whose name differs in case alone."""
    columns = {own: quoted(own) for own in frame.columns}
    columns[name] = f"{'.'.join(map(quoted, [top, *steps]))} AS {quoted(name)}"
    return frame.selectExpr(*columns.values())
