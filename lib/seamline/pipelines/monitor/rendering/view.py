"""The live view on a terminal."""

import logging
from collections import deque
from datetime import UTC, datetime
from typing import Any

import polars as pl
from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.table import Table
from rich.text import Text

from seamline.errors import inert, notes, redact
from seamline.pipelines.monitor.clock import NEVER
from seamline.pipelines.monitor.timeline import Timeline, Update
from seamline.pipelines.traffic.cube import IS_ERROR, NONE
from seamline.pipelines.traffic.rendering.text import alert_sentence, spelled_out

_BARS = " ▁▂▃▄▅▆▇█"
_COLUMN_WIDTH = 34
_KEPT = 1000


class View(logging.Handler):
    """It also takes the notes, which would tear the screen. They and the alerts are printed when it ends."""

    def __init__(self, timeline: Timeline, console: Console) -> None:
        super().__init__()
        self.timeline, self.console = timeline, console
        self.rates: dict[int, int] = {}
        self.history: deque[Text] = deque(maxlen=_KEPT)
        self.remarks: deque[logging.LogRecord] = deque(maxlen=_KEPT)
        self.live = Live(console=console, screen=True, auto_refresh=False)
        self.drawn: object = None

    def __enter__(self) -> "View":
        self.usual_handlers, notes.handlers = notes.handlers, [self]
        self.live.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.live.stop()
        notes.handlers = self.usual_handlers
        for record in self.remarks:
            notes.handle(record)
        for line in self.history:
            self.console.print(line, soft_wrap=True)

    def emit(self, record: logging.LogRecord) -> None:
        self.remarks.append(record)

    def show(self, update: Update) -> None:
        interval = update.interval
        for number, hits in (
            update.cube.group_by(pl.col("second") // interval).agg(pl.sum("hits")).iter_rows()
        ):
            self.rates[number] = self.rates.get(number, 0) + hits
        self.rates = dict(sorted(self.rates.items())[-_KEPT:])
        for state, sentence in update.alerts.select("state", alert_sentence().alias("sentence")).iter_rows():
            self.history.append(Text(sentence, "bold red" if state == "firing" else "green"))

    def draw(self) -> None:
        moment = (self.timeline.clock, self.console.size, len(self.remarks), self.timeline.tail.height)
        if moment != self.drawn:
            self.drawn = moment
            self.live.update(self.render(), refresh=True)

    def render(self) -> RenderableType:
        timeline, (width, height) = self.timeline, self.console.size
        if timeline.clock == NEVER:
            return Text("seamline monitor: waiting for lines", "dim")
        rules = timeline.options.alerts
        recent = timeline.tail.filter(
            pl.col("second").is_between(timeline.clock - rules.window, timeline.clock, "left")
        )
        hits, errors = recent.select(pl.sum("hits"), errors=(pl.col("hits") * IS_ERROR).sum()).row(0)
        firing = sum(breach.fired for breach in timeline.tracker.breaches.values())
        status = (f" {firing} FIRING ", "bold white on red") if firing else (" OK ", "bold black on green")
        lines: list[RenderableType] = [
            Text.assemble(status, f" {datetime.fromtimestamp(timeline.clock, UTC):%Y-%m-%dT%H:%M:%SZ}"),
            Text(
                f"{hits / rules.window:,.1f}/s over {rules.window} s (alert above {rules.threshold:g}), "
                f"{errors / max(hits, 1):.0%} 5xx"
            ),
            self._sparkline(width),
            Text(),
        ]
        # The alerts get their room first, then the top lists share the rest.
        footer = (
            [Text(inert(redact(self.remarks[-1].getMessage())), "yellow", no_wrap=True)]
            if self.remarks
            else []
        )
        wrapped = [
            part for line in reversed(list(self.history)[-height:]) for part in line.wrap(self.console, width)
        ]
        alerts = wrapped[: max(height // 3, 2)] or [Text("none", "dim")]
        room = height - len(self.console.render_lines(Group(*lines))) - len(alerts) - len(footer) - 1
        return Group(
            *lines, *self._tops(recent, width, room), Text("Alerts, newest first", "bold"), *alerts, *footer
        )

    def _sparkline(self, width: int) -> Text:
        interval, threshold = self.timeline.options.interval, self.timeline.options.alerts.threshold
        end = (self.timeline.clock - self.timeline.lateness) // interval
        rates = [self.rates.get(number, 0) / interval for number in range(end - max(width - 16, 4), end)]
        top = max(rates) or 1
        bars = [
            (_BARS[max(round(rate / top * 8), 1) if rate else 0], "red" if rate > threshold else "cyan")
            for rate in rates
        ]
        return Text.assemble(*bars, (f" max {max(rates):,.0f}/s", "dim"), no_wrap=True)

    def _tops(self, recent: pl.DataFrame, width: int, room: int) -> list[Any]:
        kinds = ["section", "client", *["network"] * (self.timeline.reading.lists.networks is not None)]
        across = max(min(width // _COLUMN_WIDTH, len(kinds)), 1)
        rows = min(room // -(-len(kinds) // across) - 2, self.timeline.options.top)
        if rows < 1:
            return []
        grid = Table.grid(padding=(0, 3), expand=True)
        for _ in range(across):
            grid.add_column(ratio=1)
        lists = [_top_list(recent, kind, rows) for kind in kinds]
        for start in range(0, len(lists), across):
            grid.add_row(*lists[start : start + across])
            grid.add_row()
        return [grid]


def _top_list(recent: pl.DataFrame, kind: str, rows: int) -> Table:
    summed = recent.group_by(kind).agg(pl.sum("hits")).sort("hits", kind, descending=[True, False]).head(rows)
    table = Table(box=None, expand=True, pad_edge=False)
    table.add_column(f"Top {kind}s", no_wrap=True, ratio=1)
    table.add_column("hits", justify="right")
    for name, hits in summed.select(spelled_out(pl.col(kind)), "hits").iter_rows():
        table.add_row(Text(name or NONE), f"{hits:,}")
    return table
