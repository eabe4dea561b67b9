"""The latencies of the last window, for the live view."""

import numpy as np

from seamline.kernels.text import Ints
from seamline.pipelines.traffic.grouping.latencies import UNTIMED, Histograms, buckets_of
from seamline.pipelines.traffic.reading.hits import Hits

_STEPS = 30  # in a window, which slides by whole steps


class RecentLatencies:
    def __init__(self, window: int) -> None:
        self.window, self.step = window, -(-window // _STEPS)
        self.counts: dict[int, Ints] = {}  # of each bucket, by step

    def add(self, hits: Hits) -> None:
        buckets, steps = buckets_of(hits.numbers["latency"]), hits.seconds // self.step
        for step in np.unique(steps[buckets != UNTIMED])[-2 * _STEPS :].tolist():
            counts = np.bincount(buckets[steps == step], minlength=UNTIMED)[:UNTIMED]
            self.counts[step] = self.counts.get(step, 0) + counts
        for step in list(self.counts)[: -4 * _STEPS]:
            del self.counts[step]

    def percentiles(self, clock: int, percents: list[int]) -> list[float] | None:
        steps = range((clock - self.window) // self.step, clock // self.step + 1)
        held = [self.counts[step] for step in steps if step in self.counts]
        if not held:
            return None
        whole = Histograms(np.array([0, UNTIMED]), np.arange(UNTIMED), np.sum(held, axis=0))
        return [float(column[0]) for column in whole.percentiles(percents)]
