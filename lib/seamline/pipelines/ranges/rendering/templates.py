"""A line of text for each range or block, and the columns that tables and lines are made from."""

from collections.abc import Callable, Collection
from functools import partial

import numpy as np
import polars as pl

from seamline.kernels.columns import to_column
from seamline.parse.address_text import write_addresses
from seamline.pipelines.ranges.model import Ranges
from seamline.pipelines.ranges.options import Template
from seamline.pipelines.ranges.rendering.cidr import cidr_blocks, last_addresses
from seamline.pipelines.ranges.sets import SetRanges

_CONTROLS = r"[\p{Cc}\p{Zl}\p{Zp}]+"  # all that any reader takes for the end of a line are among them


def range_rows(extra: str | None, ranges: Ranges) -> pl.DataFrame:
    table = _by_family(ranges, partial(_texts, ("first", "last"))).drop("row")
    return table.with_columns(ranges.attributes.column(extra)) if extra and ranges.attributes else table


def fill_template(template: Template, extra: str | None, ranges: Ranges) -> bytes:
    """A placeholder that is no part of the entry stands for the attribute `extra`."""
    table = _by_family(ranges, partial(_texts, template.placeholders))
    if extra and ranges.attributes:
        labels = ranges.attributes.column(extra).cast(pl.String).fill_null("").str.replace_all(_CONTROLS, " ")
        table = table.with_columns(attribute=labels.gather(table["row"]))
    pieces = []
    for literal, name in template.pieces:
        pieces += [pl.lit(literal)] if literal else []
        pieces += [pl.col(name if name in table else "attribute")] if name else []
    return str(table.select(pl.concat_str(*pieces, pl.lit("\n")).str.join("")).item()).encode()


def _texts(wanted: Collection[str], ranges: Ranges) -> pl.DataFrame:
    """A row for each range, or for each block if `cidr` is wanted, with the `row` of its range."""
    firsts, lasts, rows, columns = ranges.firsts, ranges.lasts, np.arange(len(ranges)), {}
    if "cidr" in wanted:
        blocks = cidr_blocks(ranges)
        firsts, rows = blocks.addresses, blocks.rows
        lasts = last_addresses(blocks, ranges) if "last" in wanted else firsts
        columns["cidr"] = to_column(write_addresses(firsts, blocks.lengths, b"{}/{}"))
    for name, addresses in (("first", firsts), ("last", lasts)):
        if name in wanted:
            columns[name] = to_column(write_addresses(addresses))
    table = pl.DataFrame({**columns, "row": rows})
    return table.with_columns(family=pl.lit(str(ranges.family))) if "family" in wanted else table


def _by_family(ranges: Ranges, make: Callable[[Ranges], pl.DataFrame]) -> pl.DataFrame:
    """`make` gives a table with the `row` of each range. The results of sets mix both families."""
    if not isinstance(ranges, SetRanges):
        return make(ranges)
    tables = [(pl.Series(rows), make(own)) for rows, own in ranges.by_family()]
    return pl.concat(table.with_columns(row=rows[table["row"]]) for rows, table in tables).sort(
        "row", maintain_order=True
    )
