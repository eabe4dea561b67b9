"""Rules such as nginx's `deny all`. They are no entries, and must leave the entries the whole truth."""

import numpy as np
import polars as pl

from seamline.kernels.columns import to_column
from seamline.kernels.points import FAMILIES
from seamline.kernels.text import Array, Ints, Spans
from seamline.pipelines.ranges.recognising.shapes import Statements
from seamline.sources.rejects import Reject

_CAUSE = "this rule is for every address, so the listed ones are not all that the file {}"
_DEAD = "this rule is for every address, so the entries below it never apply"
_VERBS = {"allow": "allows", "permit": "permits", "deny": "denies"}
_ACCESS_LIST = r"^[a-z ]*access-list (?:standard |extended )?(\S+)"


def overruling(texts: Spans, lines: Ints, outcomes: Array, statements: Statements) -> list[Reject]:
    """Those that do what the kept entries of their block do, or that come before any of these."""
    column = to_column(texts)
    if not (is_catch_all := column.str.contains(statements.catch_all)).any():
        return []
    rules = pl.DataFrame(
        {
            "action": column.str.extract(r"(?i)^(?:[^#]*?\s)??(allow|permit|deny)\s").str.to_lowercase(),
            "block": column.str.contains(r"^[^#]*[{}<]").cum_sum()
            + column.str.extract(_ACCESS_LIST).forward_fill().rle_id(),
            "is_kept": np.isin(outcomes, FAMILIES),
            "is_catch_all": is_catch_all,
        }
    ).with_row_index("row")
    kept = rules.filter("is_kept").drop_nulls("action")
    if kept["action"].n_unique() > 1:  # which is refused, unless the result shows each action
        return []
    entries = kept.group_by("block").agg(own=pl.col("action").first(), last=pl.col("row").max())
    does_the_same = pl.col("action") == pl.col("own")
    found = rules.filter("is_catch_all").join(entries, on="block")
    comes_first = (pl.col("row") < pl.col("last")) & statements.is_ordered
    found = found.filter(does_the_same | comes_first).sort("row")
    return [
        Reject(int(lines[row]), _CAUSE.format(_VERBS[action]) if action == own else _DEAD, texts.item(row))
        for row, action, own in found.select("row", "action", "own").iter_rows()
    ]
