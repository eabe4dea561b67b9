"""Sorted slices as the original text, or as the table `log_records`."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import polars as pl

from seamline.destinations.base import Form, Output
from seamline.engines.base import Parts
from seamline.errors import SeamlineError, inert
from seamline.kernels.text import RETURN, Bytes, Spans, interleave, joined, lines_of, spans_of
from seamline.pipelines.merge.blocks import Log
from seamline.pipelines.merge.instants import EXACT, instant_text
from seamline.pipelines.merge.options import LEVELS, MergeOptions
from seamline.pipelines.merge.reading.kept import Opener
from seamline.pipelines.merge.reading.matching import Matcher
from seamline.pipelines.merge.records import Slice
from seamline.pipelines.merge.rendering.colours import coloured_label, coloured_records
from seamline.tables import LOG_RECORDS

TABLE, SCHEMA = LOG_RECORDS.name, LOG_RECORDS.schema()


def log_records(
    slices: Parts[Slice], logs: Sequence[Log], options: MergeOptions, coloured: bool = False
) -> Output:
    opener = Opener(logs)
    text = Form(Slice.text)
    if options.show_source or coloured or opener.is_kept.any():
        pattern = Matcher(options.selection).wanted if coloured else None
        text = Form(partial(_text, opener, options.show_source, pattern), coloured=coloured)
    return Output(TABLE, slices, partial(_rows, opener), lambda: SCHEMA, {"text": text})


def _text(opener: Opener, show_source: bool, pattern: str | None, part: Slice) -> Bytes:
    """It is coloured if there is a pattern to look for, even an empty one."""
    records = part.records.take(part.order)
    text, names, sources, _ = opener.open(records)
    if pattern is not None:
        text = spans_of(coloured_records(text, records.levels, pattern))
    if not show_source:
        return joined(text)
    labels = [f"{inert(name)}:" for name in names]
    if pattern is not None:
        labels = [
            coloured_label(one, row if row < len(opener.names) else None) for row, one in enumerate(labels)
        ]
    lines = lines_of(joined(text).tobytes(), lone_return=False)
    counts = np.diff(np.searchsorted(lines.starts, np.cumsum(text.ends - text.starts)), prepend=0)
    before = spans_of([f"{label} ".encode() for label in labels]).take(np.repeat(sources, counts))
    labelled = interleave([before, lines._replace(ends=lines.ends + 1)])
    return labelled.data[: labelled.ends[-1]]


def _rows(opener: Opener, part: Slice) -> pl.DataFrame:
    from seamline.kernels.columns import to_column

    records = part.records.take(part.order)
    (data, starts, ends), names, sources, lines = opener.open(records)
    times = records.times
    for row in (0, -1):
        if not -EXACT <= times[row] < EXACT:
            raise SeamlineError(
                f"{names[sources[row]]}:{lines[row]}: a table holds the years "
                f"1688 to 2251, not {instant_text(times[row])}; use --since or --until, or text output"
            )
    ends = ends - 1 - (data[ends - 2] == RETURN)
    return pl.DataFrame(
        {
            "time": pl.Series(times).cast(SCHEMA["time"]),
            "source": pl.Series(names).gather(sources),
            "line": lines,
            "record": to_column(Spans(data, starts, ends)),
            "sequence": np.arange(len(times)) + part.before + 1,
            "level": pl.Series(LEVELS).gather(records.levels),
        }
    )
