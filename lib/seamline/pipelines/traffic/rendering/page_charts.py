"""The numbers behind the report page's charts. No text from a log is among them."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from seamline.kernels.text import Array, Ints
from seamline.options import AlertOptions
from seamline.pipelines.traffic.rendering.page_summary import CLASSES, PageSummary

_HOUR = 3600
_REACH = 10  # a stamp is a stray when it is this many times the busy stretch's length away from it


def usual_view(summary: PageSummary) -> tuple[int, int, int]:
    """The first and last bucket worth showing at first, and the number of stray hits outside them."""
    starts, hits = summary.buckets["start"].to_numpy(), summary.buckets["hits"].to_numpy()
    low, high = starts[np.searchsorted(np.cumsum(hits), np.array([0.2, 0.8]) * hits.sum())]
    reach = _REACH * max(high - low, _HOUR)
    near = (starts >= low - reach) & (starts <= high + reach)
    return int(starts[near][0]), int(starts[near][-1]), int(hits[~near].sum())


def chart_data(
    summary: PageSummary, rules: AlertOptions, alerts: Iterable[tuple[int, int]], first: int, last: int
) -> dict[str, Any]:
    step, starts = summary.step, summary.buckets["start"].to_numpy()
    has_window = step < rules.window and rules.window % step == 0
    # A point on each side of every change lets straight lines cross a silence of any length.
    offsets = [-step, 0, step, *([rules.window - step, rules.window] if has_window else [])]
    times = np.unique(np.clip(np.add.outer(starts, offsets), starts[0], starts[-1]))
    seconds = np.maximum(np.minimum(times + step, last + 1) - np.maximum(times, first), 1)

    def total(name: str, length: int = step) -> Ints:
        """The sum of a column over the `length` seconds that end with each point's bucket."""
        so_far = np.concatenate([[0], np.cumsum(summary.buckets[name].to_numpy())])
        after, before = (so_far[np.searchsorted(starts, end, "right")] for end in (times, times - length))
        return after - before  # type: ignore[no-any-return]

    return {
        "times": times.tolist(),
        "step": step,
        "view": usual_view(summary)[:2],
        "rate": _rounded(total("hits") / seconds),
        "busiest": total("busiest").tolist() if step > 1 and not has_window else None,
        "windowed": _rounded(total("hits", rules.window) / rules.window) if has_window else None,
        "window": rules.window,
        "threshold": float(rules.threshold),
        "classes": {name: _rounded(total(name) / seconds) for name in CLASSES if summary.buckets[name].sum()},
        "alerts": _shading(alerts, step),
    }


def _rounded(rates: Array) -> list[float]:
    return [float(f"{rate:.4g}") for rate in rates]


def _shading(alerts: Iterable[tuple[int, int]], step: int) -> list[list[int]]:
    """Join the alerts that the chart could not show apart."""
    joined: list[list[int]] = []
    for start, end in sorted(alerts):
        if joined and start - joined[-1][1] < step:
            joined[-1][1] = max(joined[-1][1], end)
        else:
            joined.append([start, end])
    return joined
