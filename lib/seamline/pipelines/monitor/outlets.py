"""Where the monitor's results go: which places were asked for, and those places once they are open."""

from __future__ import annotations

import contextlib
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatch
from typing import TYPE_CHECKING, NamedTuple

from seamline.destinations.base import Catalogue
from seamline.destinations.choice import choose_destinations
from seamline.destinations.files import Stream
from seamline.destinations.registry import database_destination, medium_of
from seamline.errors import UsageError, notes
from seamline.options import COMPRESSIONS, TABLES, OutputOptions
from seamline.pipelines.job import Caller
from seamline.pipelines.monitor.checkpoint import Checkpoint
from seamline.pipelines.monitor.following.listing import as_glob
from seamline.pipelines.monitor.options import FORMS
from seamline.pipelines.monitor.rendering.appender import Appender
from seamline.pipelines.monitor.rendering.printing import Printer
from seamline.pipelines.monitor.senders import Senders, Target, webhook
from seamline.pipelines.monitor.state import Batch
from seamline.pipelines.monitor.timeline import Timeline, Update
from seamline.pipelines.traffic.reading.hits import Hits
from seamline.sources.files import Source
from seamline.sources.rejects import Tally

if TYPE_CHECKING:
    from seamline.pipelines.monitor.run import MonitorRequest

STDOUT = "-"


class Printout(NamedTuple):
    path: str
    form: str
    tables: Sequence[str]


@dataclass
class Outlets:
    senders: Senders
    shows: list[Callable[[Update], None]] = field(default_factory=list)
    observers: list[Callable[[Hits | None, Tally], None]] = field(default_factory=list)
    draws: list[Callable[[], None]] = field(default_factory=list)  # also when nothing has fallen due

    def batches(self, updates: Sequence[Update]) -> list[Batch]:
        return [batch for update in updates for batch in self.senders.batches(update)]

    def show(self, updates: Sequence[Update]) -> None:
        """Their batches must have been saved."""
        if updates:
            self.senders.wake()
        for update in updates:
            for show in self.shows:
                show(update)
        for draw in self.draws:
            draw()


@dataclass(frozen=True)
class OutletChoice:
    printouts: Sequence[Printout]
    databases: Sequence[str]
    webhooks: Sequence[Target]
    rejects: str | None
    metrics: tuple[str, int] | None
    has_view: bool
    wanted: set[str]  # the outputs of traffic that they need

    @property
    def has_alerts(self) -> bool:
        return bool(self.wanted & {"text", "alerts"})

    @property
    def observed(self) -> list[str]:
        """The fields that are looked at in hits, beside those of the outputs."""
        return ["latency"] if self.metrics or self.has_view else []

    def open_rejects(self, stack: contextlib.ExitStack) -> Appender | None:
        return stack.enter_context(Appender(self.rejects)) if self.rejects else None

    @contextlib.contextmanager
    def open(self, timeline: Timeline, checkpoint: Checkpoint) -> Iterator[Outlets]:
        with contextlib.ExitStack() as stack:
            targets = [*self.webhooks, *(_open_database(url, checkpoint, stack) for url in self.databases)]
            outlets = Outlets(Senders(checkpoint.state, targets))
            stack.callback(outlets.senders.finish)
            stack.enter_context(contextlib.suppress(BrokenPipeError))
            if self.metrics:
                from seamline.pipelines.monitor.rendering.metrics import Metrics, serving

                metrics = Metrics(timeline, outlets.senders)
                stack.enter_context(serving(metrics, *self.metrics))
                outlets.shows.append(metrics.show)
                outlets.observers.append(metrics.count)
            for path, form, tables in self.printouts:
                if path == STDOUT and self.has_view:
                    from rich.console import Console

                    from seamline.pipelines.monitor.rendering.view import View

                    view = stack.enter_context(View(timeline, Console()))
                    outlets.shows.append(view.show)
                    outlets.observers.append(view.count)
                    outlets.draws.append(view.draw)
                else:
                    printer = Printer(stack.enter_context(Appender(path)), form, tables, timeline.options)
                    printer.begin()
                    outlets.shows.append(printer.show)
            yield outlets


def choose_outlets(request: MonitorRequest, caller: Caller, inputs: Sequence[Source]) -> OutletChoice:
    """The command prints unless it is told of a file. A Python caller gets the tables instead."""
    output, live = caller.output, request.live
    databases = [name for name in output.to if medium_of(name).takes_several_tables]
    paths = [name for name in output.to if name not in databases] or [STDOUT] * (caller.returns is None)
    printouts = _printouts(replace(output, to=tuple(paths)), request.table, inputs) if paths else []
    if request.rejects:  # this refuses a file that is an input
        choose_destinations(OutputOptions((request.rejects,), "text"), Catalogue({"text": ""}), inputs)
    for path in (*paths, request.rejects, live.state) if live.follow or request.stream is not None else ():
        if path and path != STDOUT and any(_covers(pattern, path) for pattern in request.inputs):
            raise UsageError(f"{path} would be followed as an input; put it somewhere else")
    wanted = {name for _, form, tables in printouts for name in (["text"] if form == "text" else tables)}
    if databases or live.state or caller.returns:  # a later run may want other tables from the same state
        wanted |= {"text", *TABLES}
    if live.webhooks or live.metrics or request.fail_on_alert:
        wanted.add("alerts")
    webhooks = [webhook(url) for url in live.webhooks]
    prints_text = any((path, form) == (STDOUT, "text") for path, form, _ in printouts)
    has_view = prints_text and not output.format and sys.stdout.isatty()
    return OutletChoice(
        printouts, databases, webhooks, request.rejects, live.metrics_address(), has_view, wanted
    )


def _printouts(output: OutputOptions, table: str | None, inputs: Sequence[Source]) -> list[Printout]:
    if table and output.format == "text":
        raise UsageError("--table goes with csv or jsonl, not text")
    catalogue = Catalogue(dict.fromkeys((form for form in FORMS if not table or form != "text"), ""))
    printouts = []
    for path, chosen in zip(output.to, choose_destinations(output, catalogue, inputs), strict=True):
        is_plain = medium_of(path).appends_live and path.rpartition(".")[2] not in COMPRESSIONS
        if not (is_plain and isinstance(chosen, Stream)):
            raise UsageError(f"{chosen.name}: the monitor appends to plain local files only")
        tables = [table] if table else TABLES[:1] if chosen.form == "csv" else TABLES
        printouts.append(Printout(path, chosen.form, tables))
    return printouts


def _covers(pattern: str, path: str) -> bool:
    pattern, path = as_glob(os.path.abspath(pattern)), os.path.abspath(path)
    return fnmatch(path, pattern) and ("**" in pattern or path.count("/") == pattern.count("/"))


def _open_database(url: str, checkpoint: Checkpoint, stack: contextlib.ExitStack) -> Target:
    database = database_destination(url, TABLES, 1)
    stack.callback(database.close)
    database.open_live(checkpoint.record, checkpoint.stream)
    notes.info(f"writing dataset {checkpoint.record.dataset} to {database.name}")
    return Target(database.name, TABLES, database.append)
