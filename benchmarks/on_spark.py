"""The jobs on a Spark session that is already up: beside plain DataFrame code, and by Spark's own metrics."""

import contextlib
import io
import os
import re
import shlex
import shutil
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple
from unittest import mock

from benchmarks.calls import CALLS, Side
from benchmarks.inputs import Inputs
from benchmarks.spark_events import metrics_of
from benchmarks.timing import Failed, megabytes, print_heading, print_row, shell


class Job(NamedTuple):
    name: str
    arguments: str
    small: str
    large: str  # ten times the small input
    plain: str  # its function in peers/plain_spark.py
    view: str = "cat"


JOBS = [
    Job("union", "ranges union", "ranges-1m.txt", "ranges-10m.txt", "union"),
    Job("merge", "merge", "logs-100mb", "logs-1gb", "merge"),
    Job(
        "traffic",
        "traffic --table reports --format csv",
        "access-500k.log",
        "access-5m.log",
        "reports",
        "grep -v ^start | cut -d, -f1-6 | sort",
    ),
]
SKEWED = {
    "realistic": "ranges-20m.txt",
    "one giant": "giant-20m.txt",
    "one /16": "narrow-20m.txt",
    "copies": "copies-20m.txt",
}
_BYTES_FOR_GRAIN = 100e6  # makes about a dozen tasks of any input, enough to have a median


class Bench(NamedTuple):
    spark: Any
    inputs: Inputs
    scratch: Path

    def timed(self, work: Callable[[str], object], group: str = "unnamed") -> float:
        shutil.rmtree(self.scratch / "out", ignore_errors=True)
        self.spark.sparkContext.setJobGroup(group, group)
        began = time.perf_counter()
        work(f"{self.scratch}/out/")
        return time.perf_counter() - began

    def ours(self, arguments: str, name: str) -> Callable[[str], None]:
        from seamline.cli.main import run

        command = [*arguments.split(), str(self.inputs.path(name)), "--engine", "spark", "--to"]

        def work(folder: str) -> None:
            with contextlib.redirect_stderr(io.StringIO()) as messages:
                if run([*command, folder]):
                    raise Failed(f"{arguments} on Spark: {messages.getvalue()}")

        return work

    def plain(self, function: str, name: str) -> Callable[[str], None]:
        from benchmarks.peers import plain_spark

        path = str(self.inputs.path(name))
        return lambda folder: getattr(plain_spark, function)(self.spark, path, folder)

    def digest(self, view: str) -> str:
        return shell(f"cat {shlex.quote(str(self.scratch))}/out/part-* | {view} | cksum")

    def size(self, name: str) -> int:
        return sum(map(os.path.getsize, self.inputs.files(f"@{name}")))


def beside_plain(inputs: Inputs, rounds: int, wanted: str) -> None:
    if jobs := _jobs(wanted):
        with _bench(inputs) as bench:
            print_heading("spark", "Work", "Input", "Seamline", "Plain DataFrames", "Ratio", "Output")
            for job in jobs:
                _contest(bench, job, rounds)


def by_metrics(inputs: Inputs, rounds: int, wanted: str) -> None:
    skewed = {shape: name for shape, name in SKEWED.items() if wanted in f"exclusive on Spark, {shape}"}
    if not (_jobs(wanted) or skewed):
        return
    with _bench(inputs) as bench:
        from seamline.engines.spark.engine import SparkEngine

        print_heading(
            "spark-metrics",
            *("Work", "Input", "Time", "Shuffled for each input byte", "Sent to the driver"),
            *("Driver's Python, peak", "JVM heap in use after"),
            *("Longest task over median", "Fullest task over median"),
        )
        for job in _jobs(wanted):
            bench.timed(bench.ours(job.arguments, job.small))
            _metrics(bench, f"{job.name} on Spark, 1x", job.arguments, job.small, 1)
            _metrics(bench, f"{job.name} on Spark, 10x", job.arguments, job.large, 1)
        for shape, name in skewed.items():
            with mock.patch.object(SparkEngine, "grain", bench.size(name) / _BYTES_FOR_GRAIN):
                bench.timed(bench.ours("ranges exclusive", name))  # a worker's first task also imports
                _metrics(bench, f"exclusive on Spark, {shape}, small tasks", "ranges exclusive", name, rounds)


def from_python(inputs: Inputs, rounds: int, wanted: str) -> None:
    if calls := {title: call for title, call in CALLS.items() if wanted in title}:
        with _bench(inputs) as bench:
            bench.timed(bench.ours(JOBS[0].arguments, JOBS[0].small))
            _other_work(bench, calls, rounds)


def _jobs(wanted: str) -> list[Job]:
    return [job for job in JOBS if wanted in f"{job.name} on Spark"]


@contextlib.contextmanager
def _bench(inputs: Inputs) -> Iterator[Bench]:
    with tempfile.TemporaryDirectory() as scratch, _session(Path(scratch)) as spark:
        yield Bench(spark, inputs, Path(scratch))


def _contest(bench: Bench, job: Job, rounds: int) -> None:
    """Both warm up on the small input. The plain version is slow, so it has one run, between ours."""
    bench.timed(bench.ours(job.arguments, job.small))
    bench.timed(bench.plain(job.plain, job.small))
    ours = bench.ours(job.arguments, job.large)
    times, found = [bench.timed(ours)], bench.digest(job.view)
    plain = bench.timed(bench.plain(job.plain, job.large))
    if bench.digest(job.view) != found:
        raise Failed(f"{job.name} on Spark: the output differs from that of plain DataFrames")
    own = median(times + [bench.timed(ours) for _ in range(rounds - 1)])
    size, ratio = megabytes(bench.size(job.large)), f"**{plain / own:.2f}x**"
    print_row(f"{job.name} on Spark", size, f"{own:.2f} s", f"{plain:.2f} s (once)", ratio, "equal")


def _metrics(bench: Bench, title: str, arguments: str, name: str, rounds: int) -> None:
    work, context = bench.ours(arguments, name), bench.spark.sparkContext
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    seconds = median(bench.timed(work, f"{title} {turn}") for turn in range(rounds))
    peak = int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) * 1024
    context._jsc.sc().listenerBus().waitUntilEmpty()
    context._jvm.System.gc()
    heap = context._jvm.Runtime.getRuntime()
    runs = [metrics_of(bench.scratch / "events", f"{title} {turn}") for turn in range(rounds)]
    runs.sort(key=lambda metrics: metrics.largest_over_median)
    metrics, size = runs[rounds // 2], bench.size(name)
    worst = f", at worst {runs[-1].largest_over_median:.2f}" * (rounds > 1)
    print_row(
        *(title, megabytes(size), f"{seconds:.2f} s", f"{metrics.shuffled / size:.3f}"),
        *map(megabytes, (metrics.to_driver, peak, heap.totalMemory() - heap.freeMemory())),
        f"{metrics.largest_over_median:.2f} of {metrics.tasks} tasks{worst}",
        f"{metrics.fullest_over_median:.2f}" if metrics.fullest_over_median else "no shuffle",
    )


def _other_work(bench: Bench, others: dict[str, Callable[[Side], Any]], rounds: int) -> None:
    """Each beside the same call in this process. Results are computed and dropped."""

    def work(call: Callable[[Side], Any], spark: Any, _: str) -> None:
        result = call(Side(bench.inputs, spark))
        if spark:
            result.write.format("noop").mode("append").save()

    print_heading("spark-python", "Work", "On Spark", "In-process")
    for title, call in others.items():
        times = [
            [bench.timed(partial(work, call, spark)) for _ in range(rounds)] for spark in (bench.spark, None)
        ]
        print_row(title, *(f"{median(own):.2f} s" for own in times))


@contextlib.contextmanager
def _session(scratch: Path) -> Iterator[Any]:
    from pyspark.sql import SparkSession

    os.environ.update(PYSPARK_PYTHON=sys.executable, SPARK_LOCAL_IP="127.0.0.1")
    (scratch / "events").mkdir()
    settings = {
        "spark.master": "local[*]",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.memory": "6g",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.log.level": "ERROR",
        "spark.sql.session.timeZone": "UTC",
        "spark.sql.shuffle.partitions": str(2 * (os.cpu_count() or 1)),
        "spark.eventLog.enabled": "true",
        "spark.eventLog.dir": (scratch / "events").as_uri(),
        "spark.eventLog.compress": "false",
        "spark.eventLog.rolling.enabled": "false",
    }
    spark = SparkSession.builder.config(map=settings).getOrCreate()
    # A command ends by stopping its session. Here that only drops what the command cached.
    with spark, mock.patch.object(SparkSession, "stop", lambda _: spark.catalog.clearCache()):
        yield spark
