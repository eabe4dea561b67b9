"""Sorted slices as the original text, or as the table `log_records`."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import polars as pl

from seamline.destinations.base import Form, Output
from seamline.destinations.terminal import for_terminal
from seamline.engines.base import Parts
from seamline.errors import SeamlineError, inert
from seamline.kernels.text import RETURN, Bytes, Spans, interleave, joined, lines_of, spans_of
from seamline.pipelines.merge.blocks import LINE_BITS, LINE_MASK
from seamline.pipelines.merge.instants import EXACT, instant_text
from seamline.pipelines.merge.records import Slice
from seamline.tables import LOG_RECORDS

TABLE, SCHEMA = LOG_RECORDS.name, LOG_RECORDS.schema()
_COLOURS = (36, 33, 32, 35, 34, 96, 93, 92, 95, 94)


def log_records(
    slices: Parts[Slice], names: Sequence[str], show_source: bool = False, coloured: bool = False
) -> Output:
    text = Form(lambda part: joined(part.text))
    if show_source:
        text = Form(partial(_with_sources, _labels(names, coloured), coloured), coloured=coloured)
    return Output(TABLE, slices, partial(_rows, list(names)), lambda: SCHEMA, {"text": text})


def _labels(names: Sequence[str], coloured: bool) -> Spans:
    labels = [f"{inert(name)}:" for name in names]
    if coloured:
        labels = [f"\x1b[{_COLOURS[row % len(_COLOURS)]}m{label}\x1b[0m" for row, label in enumerate(labels)]
    return spans_of([f"{label} ".encode() for label in labels])


def _with_sources(labels: Spans, coloured: bool, part: Slice) -> Bytes:
    records = part.text
    content = joined(records).tobytes()
    lines = lines_of(content, lone_return=False)
    counts = np.diff(np.searchsorted(lines.starts, np.cumsum(records.ends - records.starts)), prepend=0)
    inputs = np.repeat(part.records.positions[part.order] >> LINE_BITS, counts)
    if coloured:  # the terminal is to obey the labels' colours, but nothing in the logs
        lines = lines_of(for_terminal(content), lone_return=False)
    labelled = interleave([labels.take(inputs), lines._replace(ends=lines.ends + 1)])
    return labelled.data[: labelled.ends[-1]]


def _rows(names: list[str], part: Slice) -> pl.DataFrame:
    from seamline.kernels.columns import to_column

    (data, starts, ends), times, positions = part.records.take(part.order)
    for row in (0, -1):
        if not -EXACT <= times[row] < EXACT:
            raise SeamlineError(
                f"{names[positions[row] >> LINE_BITS]}:{positions[row] & LINE_MASK}: a table holds the years "
                f"1688 to 2251, not {instant_text(times[row])}; use --since or --until, or text output"
            )
    ends = ends - 1 - (data[ends - 2] == RETURN)
    return pl.DataFrame(
        {
            "time": pl.Series(times).cast(SCHEMA["time"]),
            "source": pl.Series(names).gather(positions >> LINE_BITS),
            "line": positions & LINE_MASK,
            "record": to_column(Spans(data, starts, ends)),
            "sequence": np.arange(len(times)) + part.before + 1,
        }
    )
