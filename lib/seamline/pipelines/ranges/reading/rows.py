"""The rows of lists that touch an entry, each with the place where it stands."""

from collections import Counter
from collections.abc import Sequence
from functools import partial

import numpy as np
import polars as pl

from seamline.engines.base import Engine
from seamline.errors import UsageError, excerpt
from seamline.kernels.columns import to_column
from seamline.kernels.text import spans_of
from seamline.options import ListOptions
from seamline.parse.address_text import write_addresses
from seamline.pipelines.ranges.model import LABEL, Block, Ranges
from seamline.pipelines.ranges.reading.entries import FAULTS, NOT_ENTRY, NOTHING, Grammar, parse_entries
from seamline.pipelines.ranges.reading.finding import RangeInput
from seamline.pipelines.ranges.reading.inputs import RangeLists

_SCHEMA = pl.Schema(
    {"source": pl.String, "line": pl.Int64} | dict.fromkeys(("first", "last", LABEL), pl.String)
)


def rows_touching(
    engine: Engine, inputs: Sequence[RangeInput], options: ListOptions, entry: str
) -> pl.DataFrame:
    """In input order. What has no lines has its rows numbered."""
    narrow = partial(_touching, _range_of(entry))
    lists = RangeLists(engine, inputs, options, labelled=True, keeps_lines=True)
    tables, lines_before = [pl.DataFrame(schema=_SCHEMA)], Counter[int]()
    for block in sorted(lists.keep(narrow, lambda block: block)[1], key=lambda block: block.tally.input):
        index = block.tally.input
        found = [_rows(ranges, inputs[index].name, lines_before[index] + 1) for ranges in block.families]
        tables += [pl.concat(found).sort("line", maintain_order=True)] if found else []
        lines_before[index] += block.tally.lines
    return pl.concat(tables)


def _range_of(entry: str) -> Ranges:
    entries = parse_entries(spans_of([entry.encode(errors="replace")]), Grammar())
    outcome = int(entries.outcomes[0])
    if outcome == NOTHING or outcome >= NOT_ENTRY:
        raise UsageError(f"{FAULTS[outcome or NOT_ENTRY]}: {excerpt(entry)}")
    return entries.of_family(outcome)[0]


def _touching(entry: Ranges, block: Block) -> Block:
    own = (ranges for ranges in block.families if ranges.family == entry.family)
    found = (r.take(np.flatnonzero((r.firsts <= entry.lasts) & (r.lasts >= entry.firsts))) for r in own)
    return Block([ranges for ranges in found if len(ranges)], block.tally)


def _rows(ranges: Ranges, source: str, first_line: int) -> pl.DataFrame:
    assert ranges.attributes is not None and ranges.positions is not None
    ends = (to_column(write_addresses(side)) for side in (ranges.firsts, ranges.lasts))
    columns = [
        [source] * len(ranges),
        ranges.positions[:, 1] + first_line,
        *ends,
        *ranges.attributes.columns(),
    ]
    return pl.DataFrame(dict(zip(_SCHEMA, columns, strict=True)), _SCHEMA)
