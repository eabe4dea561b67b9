"""The referrers and agents of lines whose fields after the size are not those of their file's first lines."""

import numpy as np
import polars as pl

from seamline.kernels.columns import to_column, to_spans
from seamline.kernels.text import QUOTE, Array, Ints, Spans, concatenate
from seamline.pipelines.traffic.recognising.patterns import Step

# Python's and Polars' regular expressions both read these.
URL = r"[a-z][a-z+-]*://"
AGENT = r"[A-Za-z][\w .!-]*/v?\d"
BARE_PAIR = rf'^((?:[\d.-]+ )*)(?P<referrer>-|{URL}\S*) (?P<agent>{AGENT}[^"=]*)$'
FIELD_AT_END = r" [\d.:-]+$"  # which cannot be told from the end of an agent without quotes

_QUOTED_PAIR = rf'^(?:[\d.-]+ )*"(?P<referrer>-?|{URL}[^"]*)" "(?P<agent>(?:[^"\\]|\\.)*)"(?:\s|$)'
_OPENS_REFERRER = np.isin(np.arange(256), list(b"-h"))  # nearly all do; the others only take longer
NAMES = ("referrer", "agent")


def with_stray_agents(fields: dict[str, Spans], rest: Spans, steps: tuple[Step, ...]) -> dict[str, Spans]:
    """`fields` are what the steps found in the rest of each line."""
    if not len(rows := np.flatnonzero(_are_misfits(fields, rest, steps))):
        return fields
    texts = to_column(rest.take(rows))
    quoted = texts.str.extract_groups(_QUOTED_PAIR).struct
    bare = texts.set(texts.str.contains(FIELD_AT_END), "").str.extract_groups(BARE_PAIR).struct
    found = {name: quoted.field(name).fill_null(bare.field(name)) for name in NAMES}
    rows = rows[found["agent"].is_not_null().to_numpy()]
    return fields | {
        name: replaced(fields.get(name, rest.blank()), rows, values.drop_nulls())
        for name, values in (found.items() if len(rows) else ())
    }


def _are_misfits(fields: dict[str, Spans], rest: Spans, steps: tuple[Step, ...]) -> Array:
    """The lines that end before their agent, or whose fields begin otherwise than the steps expect."""
    opens_bare = len(steps) > 1 and not (steps[0].literal or steps[1].is_quoted_or_dash)
    are_misfits: Array = _openings(rest) == QUOTE if opens_bare else np.zeros(rest.size, np.bool_)
    for step in steps:
        if step.field in NAMES and step.field in fields:
            are_misfits |= fields[step.field].starts >= rest.ends
    if any(step.field == "referrer" and step.literal == " " and not step.is_quoted_or_dash for step in steps):
        are_misfits |= ~_OPENS_REFERRER[_openings(fields["referrer"])]
    return are_misfits & (rest.ends > rest.starts)


def _openings(texts: Spans) -> Array:
    return texts.data.take(texts.starts)


def replaced(texts: Spans, rows: Ints, values: pl.Series) -> Spans:
    order = np.arange(texts.size)
    order[rows] = texts.size + np.arange(len(rows))
    return concatenate([texts, to_spans(values)]).take(order)
