"""The monitor: read what has come, move the clock, save, and only then send and show what has fallen due."""

import contextlib
import os
import re
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from seamline.destinations.registry import resembles_url
from seamline.engines.base import Engine
from seamline.engines.choice import Demand
from seamline.errors import UsageError, notes
from seamline.options import TrafficOptions
from seamline.pipelines.datasets import describe_run
from seamline.pipelines.job import Caller
from seamline.pipelines.monitor.checkpoint import Checkpoint
from seamline.pipelines.monitor.following.follower import Follower
from seamline.pipelines.monitor.options import KAFKA, MonitorOptions
from seamline.pipelines.monitor.outlets import Outlets, choose_outlets
from seamline.pipelines.monitor.reading.feeds import open_feeds
from seamline.pipelines.monitor.state import StateFile
from seamline.pipelines.monitor.timeline import Timeline, Update
from seamline.pipelines.monitor.watcher import Watcher
from seamline.pipelines.monitor.watching import Watching
from seamline.pipelines.traffic.pipeline import plan_reading
from seamline.pipelines.traffic.reading.accounting import account, counts_of
from seamline.pipelines.traffic.reading.lists import ListInputs
from seamline.sources.files import STDIN, Source, is_uri
from seamline.sources.logs import find_logs
from seamline.sources.rejects import Tally

_PAUSE = 0.05  # seconds between looks at a queue that is full
_KAFKA_URL = re.compile(rf"{KAFKA}[\w.:,\[\]-]+:\d+/[\w.,-]+")


@dataclass(frozen=True)
class MonitorRequest:
    inputs: Sequence[str]
    options: TrafficOptions
    live: MonitorOptions
    lists: ListInputs
    skip: Sequence[str] = ()
    table: str | None = None
    rejects: str | None = None
    fail_on_alert: bool = False
    stream: Any = None  # what Structured Streaming reads: a DataFrame, a folder or a Kafka URL
    on_query: Callable[[Any], None] = lambda _: None  # is given its StreamingQuery

    def __post_init__(self) -> None:
        if self.live.state and resembles_url(self.live.state):
            raise UsageError("--state takes a local path; if that is one, begin its name with ./")
        if self.stream is not None:
            self._check_stream()
        elif any(name.startswith(KAFKA) for name in self.inputs):
            raise UsageError("Kafka is read on Spark: use jobs/monitor.py, or give --engine spark")
        elif self.live.follow and any(name == STDIN or is_uri(name) for name in self.inputs):
            raise UsageError("--follow needs local files, folders or globs")
        elif self.live.state and not self.live.follow:
            raise UsageError("--state needs --follow; add --from-start to read what the files hold already")

    def _check_stream(self) -> None:
        if self.live.state and os.path.isfile(self.live.state):
            raise UsageError(f"{self.live.state}: on Spark, the state is a folder")
        if not isinstance(name := self.stream, str):
            return
        if len(self.inputs) > 1:
            raise UsageError("on Spark, the monitor reads one folder or one Kafka URL")
        if name.startswith(KAFKA):
            if not _KAFKA_URL.fullmatch(name):
                raise UsageError(
                    "a Kafka URL has a host, a port and a topic, as in kafka://broker:9092/access"
                )
        elif self.live.follow or not (is_uri(name) or os.path.isdir(name)):
            raise UsageError(
                "on Spark, the monitor reads the files that appear in a folder, each once; "
                "for a pipe or a file that grows, leave out --engine spark"
            )


@contextlib.contextmanager
def run(
    request: MonitorRequest, caller: Caller, must_stop: Callable[[], bool] = lambda: False
) -> Iterator[Iterator[Update]]:
    """All is opened on entry, so "the end" of a file is its end then. The work is done by iterating."""
    live, is_stream = request.live, request.stream is not None
    sources = [] if live.follow or is_stream else find_logs(request.inputs, request.skip)
    choice = choose_outlets(request, caller, [*sources, *request.lists.files])
    with contextlib.ExitStack() as stack:
        engine = stack.enter_context(caller.start_engine(Demand()))
        reading = plan_reading(request.options, request.lists.load(engine), choice.wanted)
        reading = replace(reading, dimensions={*reading.dimensions, *choice.observed})
        if not is_stream:
            stack.close()
        timeline = Timeline(reading, live.lateness, choice.has_alerts)
        state = stack.enter_context(contextlib.closing(StateFile(_state_file(request))))
        record = describe_run(caller.command, sources, caller.output)
        checkpoint = Checkpoint(state, timeline, record, request.inputs, is_named=bool(caller.output.dataset))
        due: list[Update] = []
        if is_stream:
            watcher = _open_stream(request, engine, checkpoint, due, stack)
        else:
            watcher = _open_files(request, sources, checkpoint, due, stack)
        watcher.rejects = choice.open_rejects(stack)
        checkpoint.save([], watcher.follower)  # before a database hears of the stream
        outlets = stack.enter_context(choice.open(timeline, checkpoint))
        watcher.observers = outlets.observers
        yield _watch(watcher, due, checkpoint, outlets, must_stop)


def _state_file(request: MonitorRequest) -> str | None:
    if not request.live.state or request.stream is None:
        return request.live.state
    with contextlib.suppress(OSError):  # opening the file names the cause
        os.makedirs(request.live.state, 0o700)
    return os.path.join(request.live.state, "monitor.state")


def _open_files(
    request: MonitorRequest,
    sources: list[Source],
    checkpoint: Checkpoint,
    due: list[Update],
    stack: contextlib.ExitStack,
) -> Watching:
    watcher = Watcher(checkpoint.timeline, due.append)
    watcher.add(open_feeds(sources))
    if request.live.follow:
        watcher.follower = Follower(request.inputs, request.live.from_start, checkpoint.memory, request.skip)
        stack.callback(watcher.follower.close)
        watcher.discover()
    return watcher


def _open_stream(
    request: MonitorRequest,
    engine: Engine,
    checkpoint: Checkpoint,
    due: list[Update],
    stack: contextlib.ExitStack,
) -> Watching:
    from seamline.engines.spark.streams import MicroBatches
    from seamline.pipelines.monitor.streaming.opening import open_stream
    from seamline.pipelines.monitor.streaming.watcher import StreamWatcher

    live, timeline = request.live, checkpoint.timeline
    stream, source = open_stream(engine, request.stream, timeline.reading, live, request.skip)
    batches = MicroBatches(stream, live.state and os.path.join(live.state, "spark"))
    stack.callback(batches.close)
    request.on_query(batches.query)
    return StreamWatcher(timeline, due.append, batches=batches, source=source, checkpoint=checkpoint)


def _watch(
    watcher: Watching,
    due: list[Update],
    checkpoint: Checkpoint,
    outlets: Outlets,
    must_stop: Callable[[], bool],
) -> Iterator[Update]:
    is_last, late_hits = False, 0
    while not is_last:
        is_last = must_stop()
        if is_last:
            watcher.discover()  # for the lines that came just before the signal
        has_backlog = watcher.step()
        if is_last := is_last or watcher.is_done:
            watcher.finish()
            checkpoint.record.counts = counts_of([Tally(0, counts=watcher.counts)])
        if due or is_last or watcher.has_moved:
            checkpoint.save(outlets.batches(due), watcher.follower)
        outlets.show(due)
        late_hits += sum(int(update.cube.filter("late")["hits"].sum()) for update in due)
        yield from due
        due.clear()
        while outlets.senders.is_pressed() and not (is_last or must_stop()):
            time.sleep(_PAUSE)
        if not (has_backlog or is_last):
            watcher.wait()
    if late_hits:
        notes.info(f"{late_hits} hits came after their report; --lateness waits longer")
    notes.info(account(checkpoint.record.counts))
