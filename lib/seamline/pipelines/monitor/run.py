"""The monitor: read what has come, move the clock, save, and only then send and show what has fallen due."""

import contextlib
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from seamline.destinations.registry import resembles_url
from seamline.engines.choice import Demand
from seamline.errors import UsageError, notes
from seamline.options import TrafficOptions
from seamline.pipelines.datasets import describe_run
from seamline.pipelines.job import Caller
from seamline.pipelines.monitor.checkpoint import Checkpoint
from seamline.pipelines.monitor.following.follower import Follower
from seamline.pipelines.monitor.options import MonitorOptions
from seamline.pipelines.monitor.outlets import Outlets, choose_outlets
from seamline.pipelines.monitor.reading.feeds import open_feeds
from seamline.pipelines.monitor.state import StateFile
from seamline.pipelines.monitor.timeline import Timeline, Update
from seamline.pipelines.monitor.watcher import Watcher
from seamline.pipelines.traffic.pipeline import plan_reading
from seamline.pipelines.traffic.reading.accounting import account, counts_of
from seamline.pipelines.traffic.reading.lists import ListInputs
from seamline.sources.files import STDIN, is_uri
from seamline.sources.logs import find_logs
from seamline.sources.rejects import Tally

_PAUSE = 0.05  # seconds between looks at a queue that is full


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

    def __post_init__(self) -> None:
        if self.live.follow and any(name == STDIN or is_uri(name) for name in self.inputs):
            raise UsageError("--follow needs local files, folders or globs")
        if self.live.state and not self.live.follow:
            raise UsageError("--state needs --follow; add --from-start to read what the files hold already")
        if self.live.state and resembles_url(self.live.state):
            raise UsageError("--state takes a local file; if that is one, begin its name with ./")


@contextlib.contextmanager
def run(
    request: MonitorRequest, caller: Caller, must_stop: Callable[[], bool] = lambda: False
) -> Iterator[Iterator[Update]]:
    """All is opened on entry, so "the end" of a file is its end then. The work is done by iterating."""
    live = request.live
    sources = [] if live.follow else find_logs(request.inputs, request.skip)
    choice = choose_outlets(request, caller, [*sources, *request.lists.files])
    with caller.start_engine(Demand()) as engine:
        reading = plan_reading(request.options, request.lists.load(engine), choice.wanted)
    reading = replace(reading, dimensions={*reading.dimensions, *choice.observed})
    timeline = Timeline(reading, live.lateness, choice.has_alerts)
    with contextlib.ExitStack() as stack:
        state = stack.enter_context(contextlib.closing(StateFile(live.state)))
        record = describe_run(caller.command, sources, caller.output)
        checkpoint = Checkpoint(state, timeline, record, request.inputs, is_named=bool(caller.output.dataset))
        follower = None
        if live.follow:
            follower = Follower(request.inputs, live.from_start, checkpoint.memory, request.skip)
            stack.callback(follower.close)
        due: list[Update] = []
        watcher = Watcher(timeline, due.append, follower, choice.open_rejects(stack))
        watcher.add(open_feeds(sources))
        if follower:
            watcher.discover()
        checkpoint.save([], follower)  # before a database hears of the stream
        outlets = stack.enter_context(choice.open(timeline, checkpoint))
        watcher.observers = outlets.observers
        yield _watch(watcher, due, checkpoint, outlets, must_stop)


def _watch(
    watcher: Watcher,
    due: list[Update],
    checkpoint: Checkpoint,
    outlets: Outlets,
    must_stop: Callable[[], bool],
) -> Iterator[Update]:
    follower, is_last, late_hits = watcher.follower, False, 0
    while not is_last:
        is_last = must_stop()
        if is_last and follower:
            watcher.discover()  # for the lines that came just before the signal
        has_backlog = watcher.step()
        if is_last := is_last or watcher.is_done:
            watcher.finish()
            checkpoint.record.counts = counts_of([Tally(0, counts=watcher.counts)])
        if due or is_last or (follower and follower.has_moved):
            checkpoint.save(outlets.batches(due), follower)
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
