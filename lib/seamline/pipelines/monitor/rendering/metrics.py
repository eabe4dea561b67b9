"""`--metrics`: the monitor's figures for Prometheus. No label holds any text of a log."""

import contextlib
import time
from collections import Counter
from collections.abc import Iterator

import numpy as np
from prometheus_client import CollectorRegistry, ProcessCollector, start_http_server
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily, Metric
from prometheus_client.registry import Collector

from seamline.errors import SeamlineError, notes
from seamline.pipelines.monitor.clock import NEVER
from seamline.pipelines.monitor.senders import Senders
from seamline.pipelines.monitor.timeline import Timeline, Update
from seamline.pipelines.traffic.alerts.rules import rule_names
from seamline.pipelines.traffic.reading.hits import Hits
from seamline.sources.rejects import Tally

_CLASSES = ("none", "1xx", "2xx", "3xx", "4xx", "5xx")
_LATENCY_BOUNDS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 10.0, 30.0, 60.0)


class Metrics(Collector):
    """The monitor's thread counts, and the server's thread only reads."""

    def __init__(self, timeline: Timeline, senders: Senders) -> None:
        self.timeline, self.senders = timeline, senders
        self.hits = np.zeros(len(_CLASSES), np.int64)
        self.latencies = np.zeros(len(_LATENCY_BOUNDS) + 1, np.int64)
        self.bytes = self.seconds = 0.0
        self.rejected = self.late = 0

    def count(self, hits: Hits | None, tally: Tally) -> None:
        self.rejected += tally.counts["rejected"]
        if hits is None:
            return
        hundreds = hits.numbers["status"] // 100
        self.hits += np.bincount(np.where(hundreds < len(_CLASSES), hundreds, 0), minlength=len(_CLASSES))
        self.bytes += float(hits.numbers["bytes"].sum(dtype=np.float64))
        timed = hits.numbers["latency"][~np.isnan(hits.numbers["latency"])]
        self.latencies += np.bincount(np.searchsorted(_LATENCY_BOUNDS, timed), minlength=len(self.latencies))
        self.seconds += float(timed.sum())

    def show(self, update: Update) -> None:
        self.late += int(update.cube.filter("late")["hits"].sum())

    def collect(self) -> Iterator[Metric]:
        hits = CounterMetricFamily("seamline_hits", "Hits, by the class of their status.", labels=["status"])
        for name, count in zip(_CLASSES, self.hits.tolist(), strict=True):
            hits.add_metric([name], count)
        yield hits
        yield CounterMetricFamily("seamline_bytes", "Bytes of responses.", self.bytes)
        bounds = [*map(str, _LATENCY_BOUNDS), "+Inf"]
        buckets = list(zip(bounds, self.latencies.cumsum().tolist(), strict=True))
        yield HistogramMetricFamily(
            "seamline_latency_seconds", "Latency of timed hits.", buckets, self.seconds
        )
        yield CounterMetricFamily("seamline_rejected_lines", "Lines that could not be read.", self.rejected)
        yield CounterMetricFamily("seamline_late_lines", "Hits that came after their report.", self.late)
        if (clock := self.timeline.clock) != NEVER:
            yield GaugeMetricFamily("seamline_lag_seconds", "The present less log time.", time.time() - clock)
        yield self._firing()
        yield self._waiting()

    def _firing(self) -> Metric:
        gauge = GaugeMetricFamily("seamline_alerts_firing", "Alerts that are firing.", labels=["rule"])
        firing = Counter(one.rule for one in list(self.timeline.tracker.breaches.values()) if one.fired)
        for rule in rule_names(self.timeline.options.alerts):
            gauge.add_metric([rule], firing[rule])
        return gauge

    def _waiting(self) -> Metric:
        gauge = GaugeMetricFamily("seamline_rows_waiting", "Rows not yet delivered.", labels=["destination"])
        waiting = self.senders.store.waiting()
        for target in self.senders.targets:
            gauge.add_metric([target.name], waiting.get(target.name, 0))
        return gauge


@contextlib.contextmanager
def serving(metrics: Metrics, host: str, port: int) -> Iterator[None]:
    registry = CollectorRegistry()
    registry.register(metrics)
    ProcessCollector(registry=registry)
    try:
        server, _ = start_http_server(port, host, registry)
    except OSError as error:
        raise SeamlineError(f"cannot serve metrics on {host}:{port}: {error.strerror}") from error
    notes.info(f"serving metrics on {host}:{server.server_port}")
    with server:
        try:
            yield
        finally:
            server.shutdown()
