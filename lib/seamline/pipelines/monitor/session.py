"""One run of the monitor: its inputs, outputs and state, from start to stop."""

import contextlib
import signal
import sys
import time
import uuid
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from seamline.destinations.base import Run
from seamline.errors import notes
from seamline.options import TABLES, MonitorOptions, TrafficOptions
from seamline.pipelines.monitor.reading.feeds import open_feeds
from seamline.pipelines.monitor.reading.follow import Follower
from seamline.pipelines.monitor.rendering.appender import Appender
from seamline.pipelines.monitor.rendering.printing import Printer
from seamline.pipelines.monitor.senders import Senders, Target, webhook
from seamline.pipelines.monitor.state import StateFile
from seamline.pipelines.monitor.timeline import Timeline, Update
from seamline.pipelines.monitor.watcher import Watcher
from seamline.pipelines.traffic.alerts.tracker import FIRING
from seamline.pipelines.traffic.pipeline import plan_reading
from seamline.pipelines.traffic.reading.accounting import account, counts_of
from seamline.pipelines.traffic.reading.clients import ClientLists
from seamline.sources.files import Source
from seamline.sources.rejects import Tally


@dataclass(frozen=True)
class Outlets:
    """Where results go. A printout is a path, or `-`, with its form and tables."""

    printouts: Sequence[tuple[str, str, Sequence[str]]] = ()
    databases: Sequence[str] = ()
    rejects: str | None = None
    needs_alerts: bool = False


class Watch:
    def __init__(
        self, options: TrafficOptions, live: MonitorOptions, lists: ClientLists, outlets: Outlets, run: Run
    ) -> None:
        self.options, self.live, self.outlets, self.run = options, live, outlets, run
        self.has_fired, self.late_hits = False, 0
        wanted = {
            name for _, form, names in outlets.printouts for name in (["text"] if form == "text" else names)
        }
        if outlets.databases or live.state:  # a later run may print other tables from the same state
            wanted.add("text")
        if live.webhooks or outlets.needs_alerts:
            wanted.add("alerts")
        self.timeline = Timeline(
            plan_reading(options, lists, wanted), live.lateness, bool(wanted & {"text", "alerts"})
        )

    def watch(self, sources: list[Source], patterns: Sequence[str]) -> None:
        with contextlib.ExitStack() as stack:
            self.store = stack.enter_context(contextlib.closing(StateFile(self.live.state)))
            facts = self._restore()
            self.stream_id: str = facts.get("stream") or uuid.uuid4().hex
            follower = Follower(patterns, self.live.from_start, facts.get("places")) if patterns else None
            rejects = stack.enter_context(Appender(self.outlets.rejects)) if self.outlets.rejects else None
            self.watcher = Watcher(self.timeline, self._deliver, follower, rejects)
            self.watcher.add(open_feeds(sources))
            if follower:
                self.watcher.discover()
            self._save([])  # before a database hears of the stream
            self.senders = Senders(self.store, [*map(webhook, self.live.webhooks), *self._databases(stack)])
            try:
                with contextlib.suppress(BrokenPipeError), contextlib.ExitStack() as screen:
                    self._loop(screen.enter_context(_stop_signals()), self._open_printouts(screen))
                    if self.late_hits:
                        notes.info(f"{self.late_hits} hits came after their report; --lateness waits longer")
                    notes.info(account(self.run.counts))
            finally:
                self.senders.finish()

    def _loop(self, stop: list[int], draw: Callable[[], None]) -> None:
        while not (stop or self.watcher.is_done):
            has_backlog = self.watcher.step()
            draw()
            while not stop and self.senders.is_pressed():
                time.sleep(0.05)
            if not (has_backlog or self.watcher.is_done):
                self.watcher.wait()
        if stop and self.watcher.follower:
            self.watcher.discover()
        if stop:
            self.watcher.step()  # the lines that came just before the signal
        self.watcher.finish()
        self.run.counts = counts_of([Tally(0, counts=self.watcher.counts)])
        self._save([])

    def _deliver(self, update: Update) -> None:
        self.has_fired |= bool((update.alerts["state"] == FIRING).any())
        self.late_hits += int(update.cube.filter("late")["hits"].sum())
        self._save(self.senders.batches(update))
        self.senders.wake()
        for show in self.shows:
            show(update)

    def _save(self, batches: Sequence[Any]) -> None:
        checkpoint = None
        if self.live.state:
            facts, tail = self.timeline.save()
            extra = {"stream": self.stream_id, "dataset": self.run.dataset, "places": self.watcher.places()}
            checkpoint = facts | extra, tail
        self.store.commit(batches, checkpoint)

    def _restore(self) -> dict[str, Any]:
        facts, tail = self.store.checkpoint() or ({}, None)
        if tail is not None:
            self.timeline.restore(facts, tail)
            if self.live.keeps_dataset:
                self.run.dataset = facts["dataset"]
            elif facts["dataset"] != self.run.dataset:
                del facts["stream"]  # a stream belongs to one dataset
        return facts

    def _databases(self, stack: contextlib.ExitStack) -> Iterator[Target]:
        for url in self.outlets.databases:
            from seamline.databases.choice import database_destination

            database = database_destination(url, TABLES, 1)
            stack.callback(database.close)
            database.open_live(self.run, self.stream_id)
            notes.info(f"writing dataset {self.run.dataset} to {database.name}")
            yield Target(database.name, TABLES, database.append)

    def _open_printouts(self, stack: contextlib.ExitStack) -> Callable[[], None]:
        """Fill `shows`, and return what redraws the screen."""
        self.shows: list[Callable[[Update], None]] = []
        draw: Callable[[], None] = lambda: None  # noqa: E731
        for path, form, names in self.outlets.printouts:
            if path == "-" and form == "text" and self.live.view and sys.stdout.isatty():
                from rich.console import Console

                from seamline.pipelines.monitor.rendering.view import View

                view = stack.enter_context(View(self.timeline, Console()))
                self.shows.append(view.show)
                draw = view.draw
                continue
            printer = Printer(stack.enter_context(Appender(path)), form, names, self.options)
            printer.begin()
            self.shows.append(printer.show)
        return draw


@contextlib.contextmanager
def _stop_signals() -> Iterator[list[int]]:
    """The first Ctrl-C or SIGTERM asks the loop to stop, and a second one acts as usual."""
    received: list[int] = []
    usual = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}

    def restore() -> None:
        for number, handler in usual.items():
            signal.signal(number, handler)

    def stop(number: int, _: object) -> None:
        received.append(number)
        restore()

    for number in usual:
        signal.signal(number, stop)
    try:
        yield received
    finally:
        restore()
