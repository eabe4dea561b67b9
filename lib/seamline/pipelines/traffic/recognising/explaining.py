"""Says how an input is read, for `--explain`."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import reduce
from typing import TYPE_CHECKING

import numpy as np

from seamline.errors import excerpt, inert
from seamline.fields import FIELDS, LOGGED
from seamline.kernels.text import Spans
from seamline.parse.stamps import ZONED
from seamline.pipelines.traffic.reading.candidates import STAMP_KINDS
from seamline.pipelines.traffic.reading.clients import ClientLists
from seamline.pipelines.traffic.reading.columns import text_column
from seamline.pipelines.traffic.reading.hits import Hits

if TYPE_CHECKING:
    from seamline.pipelines.traffic.reading.parser import Parser

_SHOWN = tuple(name for name in LOGGED if FIELDS[name].is_column and name != "time")
_WIDTH = 200


def explanation(parser: "Parser", lines: Spans) -> str:
    """The format, and the fields of the first hit. The parser is used up."""
    assert parser.way
    lists = parser.reading.lists if "forwarded" in parser.reading.fields else ClientLists()
    parser.reading = replace(parser.reading, dimensions=_SHOWN, lists=lists)
    hits, checks = parser.candidates(lines)
    said = [f"{parser.name}: read as {parser.way.title}", f"fields: {inert(parser.way.format.describe())}"]
    for row in np.flatnonzero(reduce(np.logical_and, checks.values()))[:1].tolist():
        hit = hits.take(np.array([row]))
        zone = (
            ""
            if hit.numbers[STAMP_KINDS][0] == ZONED
            else f" (no zone written; taken as {parser.clock.zone or UTC})"
        )
        time = datetime.fromtimestamp(0, UTC) + timedelta(seconds=int(parser.in_utc(hit).seconds[0]))
        said += [
            f"line {row + 1}: {excerpt(lines.item(row), _WIDTH)}",
            f"  time: {time:%Y-%m-%dT%H:%M:%SZ}{zone}",
        ]
        said += [f"  {name}: {_value(hit, name)}" for name in _SHOWN]
    return "\n  ".join(said)


def _value(hit: Hits, name: str) -> str:
    if name in hit.texts:
        return inert(text_column(name, hit.texts[name])[0][:_WIDTH]) or "-"
    number = hit.numbers[name][0]
    return "-" if np.isnan(number) else f"{number}{' s' * (name == 'latency')}"
