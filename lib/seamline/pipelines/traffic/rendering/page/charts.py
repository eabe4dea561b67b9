"""The numbers behind the page's charts. No text from a log is among them."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from seamline.kernels.text import Array, Ints
from seamline.options import DAY, TrafficOptions
from seamline.pipelines.traffic.alerts.rules import FLOOR
from seamline.pipelines.traffic.grouping.leaders import PERCENTILES
from seamline.pipelines.traffic.period import whole_bounds
from seamline.pipelines.traffic.rendering.page.survey import Survey
from seamline.pipelines.traffic.rendering.page.timeline import CLASSES

_MOST_STRAYS = 100  # on each side, and no more than a tenth of the hits
_REACH = 10  # strays lie beyond a silence of this many times the length of the rest, and of a day


class FirstView(NamedTuple):
    """The time that is worth showing at first, and the number of stray hits outside it."""

    first: int
    last: int
    strays: int


def usual_view(survey: Survey, first: int, last: int) -> FirstView:
    """Grows from the bulk of the hits and the alerts. A stray stamp alone can set off the floor."""
    starts, hits = survey.buckets["start"].to_numpy(), survey.buckets["hits"].to_numpy()
    ends, running = starts + survey.grid.lengths(starts), np.cumsum(hits)
    spare = min(_MOST_STRAYS, running[-1] // 10)
    fired = survey.incidents.alerts.filter(pl.col("rule") != FLOOR)["at"].to_numpy()
    bulk = np.searchsorted(running, [spare + 1, running[-1] - spare])
    kept = np.append(bulk, (np.searchsorted(starts, fired) - 1).clip(0))
    low, high = kept.min(), kept.max()
    while True:
        reach = max(_REACH * (ends[high] - starts[low]), DAY)
        near = np.flatnonzero((ends >= starts[low] - reach) & (starts <= ends[high] + reach))
        if (near[0], near[-1]) == (low, high):
            strays = int(running[-1] - hits[near].sum())
            return FirstView(max(int(starts[low]), first), min(int(ends[high]) - 1, last), strays)
        low, high = near[0], near[-1]


def chart_data(survey: Survey, options: TrafficOptions, first: int, last: int) -> dict[str, Any]:
    """A value holds from its time until the next. Only `windowed` is of its instant."""
    grid, buckets, view = survey.grid, survey.buckets, usual_view(survey, first, last)
    rules, (since, _) = options.alerts, whole_bounds(options)
    edges = _edges(survey, rules.window, last)
    times = edges.clip(first, last + 1)
    at_edges = (
        pl.DataFrame({"start": edges}).join(buckets, "start", "left", maintain_order="left").fill_null(0)
    )
    seconds = np.diff(times, append=last + 2)
    has_window = grid.step < rules.window and rules.window % grid.step == 0
    classes = [name for name in CLASSES if survey.has_status and buckets[name].sum()]
    return {
        "times": times.tolist(),
        "view": _with_silences(view, survey, first, last),
        "rate": _rounded(at_edges["hits"].to_numpy() / seconds),
        "busiest": at_edges["busiest"].to_list() if grid.step > 1 and not has_window else None,
        "windowed": _windowed(survey, edges, rules.window, since, last),
        "window": rules.window,
        "hold": rules.hold,
        "threshold": float(rules.threshold),
        "classes": {name: _rounded(at_edges[name].to_numpy() / seconds) for name in classes},
        "latencies": {} if "latency" in survey.lacking else _percentiles(survey.latencies, edges),
        "unlisted": _joined(survey.incidents.unlisted.rows(), grid.step),
    }


def _with_silences(view: FirstView, survey: Survey, first: int, last: int) -> list[int]:
    """Between `--since` and `--until`, an alert may end before the first hit or go on after the last."""
    ends = survey.incidents.alerts["until"].to_numpy()
    start = view.first if view.first > first else ends.min(initial=first + 1) - 1
    return [int(start), int(view.last + 1 if view.last < last else ends.max(initial=last + 1))]


def _edges(survey: Survey, window: int, last: int) -> Ints:
    """Both ends of each bucket, and in a silence the times at which those leave the window."""
    starts = survey.buckets["start"].to_numpy()
    ends = np.append(starts, starts + survey.grid.lengths(starts))
    leaving = ends[ends + window <= last] + window
    return np.unique(np.append(ends, leaving[survey.grid.starts(leaving) == leaving]))


def _windowed(survey: Survey, edges: Ints, window: int, since: int, last: int) -> list[float | None] | None:
    """The rate that the rules test, wherever the window is made of whole buckets that are shorter than it."""
    grid, starts = survey.grid, survey.buckets["start"].to_numpy()
    so_far = np.append(0, np.cumsum(survey.buckets["hits"].to_numpy()))
    hits = so_far[np.searchsorted(starts, edges)] - so_far[np.searchsorted(starts, edges - window)]
    is_known = (grid.starts(edges - window) == edges - window) & (grid.lengths(edges - 1) < window)
    is_known &= (edges - window >= since) & (edges <= last + 1)  # the rules also saw the hits before `since`
    means = [mean if known else None for mean, known in zip(_rounded(hits / window), is_known, strict=True)]
    return means if is_known.any() else None


def _percentiles(latencies: pl.DataFrame, edges: Ints) -> dict[str, list[float | None]]:
    at_edges = pl.DataFrame({"start": edges}).join(latencies, "start", "left", maintain_order="left")
    return {name: at_edges[name].to_list() for name in PERCENTILES}


def _rounded(rates: Array) -> list[float]:
    return [float(f"{rate:.4g}") or 0 for rate in rates]


def _joined(spans: Iterable[tuple[int, int]], step: int) -> list[list[int]]:
    """Join the bands that the chart could not show apart."""
    joined: list[list[int]] = []
    for start, end in sorted(spans):
        if joined and start - joined[-1][1] < step:
            joined[-1][1] = max(joined[-1][1], end)
        else:
            joined.append([start, end])
    return joined
