"""What the report page needs of a cube, in a form that adds up to the same whatever the partitions."""

from collections.abc import Sequence
from typing import NamedTuple

import polars as pl

from seamline.options import DAY

CLASSES = ("2xx", "3xx", "4xx", "5xx", "other")
RANKED = ("section", "client", "network")

_MOST_BUCKETS = 1500
# Each step divides the next, so buckets only ever merge whole. A partition has no more buckets than the
# whole log, and so never takes a longer step than the page does.
_STEPS = (1, 5, 10, 30, 60, 300, 600, 1800, 3600, 3 * 3600, 6 * 3600, DAY, 7 * DAY, 28 * DAY, 3640 * DAY)
_SUMS = ("hits", "errors", "bytes")


class PageSummary(NamedTuple):
    step: int
    buckets: pl.DataFrame  # start, hits, busiest (second), bytes, and the hits of each class; none is empty
    totals: dict[str, pl.DataFrame]  # for each of RANKED: name, hits, errors, bytes


def summarise(cube: pl.DataFrame) -> PageSummary:
    """All the hits of one second must be in one cube."""
    hundreds, hits = pl.col("status") // 100, pl.col("hits")
    tests = [*(hundreds == digit for digit in range(2, 6)), ~hundreds.is_between(2, 5)]
    classes = ((hits * test).alias(name) for name, test in zip(CLASSES, tests, strict=True))
    cells = cube.with_columns(classes).with_columns(errors="5xx")
    seconds = cells.group_by(start="second").agg(pl.sum("hits", "bytes", *CLASSES))
    totals = {key: cells.group_by(name=key).agg(pl.sum(*_SUMS)).cast({"name": pl.String}) for key in RANKED}
    return PageSummary(*_coarsen(seconds.with_columns(busiest="hits"), 1), totals)


def combine(summaries: Sequence[PageSummary]) -> PageSummary:
    if not summaries:
        columns = ("second", "status", "hits", "bytes", *RANKED)
        return summarise(pl.DataFrame(schema=dict.fromkeys(columns, pl.Int64)))
    buckets = pl.concat([summary.buckets for summary in summaries])
    totals = {
        key: pl.concat([summary.totals[key] for summary in summaries]).group_by("name").agg(pl.sum(*_SUMS))
        for key in RANKED
    }
    return PageSummary(*_coarsen(buckets, max(summary.step for summary in summaries)), totals)


def _coarsen(buckets: pl.DataFrame, least: int) -> tuple[int, pl.DataFrame]:
    """Take the shortest step that leaves few enough buckets. Silence makes none, so it costs nothing."""
    for step in _STEPS[_STEPS.index(least) :]:
        buckets = buckets.group_by(pl.col("start") // step * step).agg(
            pl.sum("hits", "bytes", *CLASSES), pl.max("busiest")
        )
        if buckets.height <= _MOST_BUCKETS:
            break
    return step, buckets.sort("start")
