"""The live view on a terminal."""

import logging
import math
import time
from collections import deque
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

import polars as pl
from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.table import Table
from rich.text import Text

from seamline.errors import inert, notes, redact
from seamline.pipelines.monitor.clock import NEVER
from seamline.pipelines.monitor.rendering.latencies import RecentLatencies
from seamline.pipelines.monitor.timeline import Timeline, Update
from seamline.pipelines.traffic.cube import IS_ERROR, NONE
from seamline.pipelines.traffic.reading.hits import Hits
from seamline.pipelines.traffic.rendering.text import alert_sentence, spelled_out
from seamline.sources.rejects import Tally

_BARS = " ▁▂▃▄▅▆▇█"
_COLUMN_WIDTH = 34
_KEPT = 1000
_PERCENTS = [50, 95, 99]
_REMARK_SECONDS, _CAUSES_SECONDS = 60, 5
_LONGEST_CAUSES = 200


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
        self.latencies = RecentLatencies(timeline.options.alerts.window)
        self.firing: list[Text] = []
        self.firing_as_of = -math.inf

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
        told = update.alerts.select("state", "causes", sentence=alert_sentence())
        for state, causes, sentence in told.iter_rows():
            text = f"{sentence}: {inert(causes)}" if causes else sentence
            self.history.append(Text(text, "bold red" if state == "firing" else "green"))
        if update.alerts.height:
            self.firing_as_of = -math.inf

    def count(self, hits: Hits | None, _: Tally) -> None:
        if hits is not None and hits.size:
            self.latencies.add(hits)

    def draw(self) -> None:
        moment = (self.timeline.clock, self.console.size, self._remark(), self.timeline.tail.height)
        if moment != self.drawn:
            self.drawn = moment
            self.live.update(self.render(), refresh=True)

    def render(self) -> RenderableType:
        timeline, (width, height) = self.timeline, self.console.size
        footer = [Text(remark, "yellow", no_wrap=True)] if (remark := self._remark()) else []
        if timeline.clock == NEVER:
            return Group(Text("seamline monitor: waiting for lines", "dim"), *footer)
        window = timeline.options.alerts.window
        recent = timeline.tail.filter(
            pl.col("second").is_between(timeline.clock - window, timeline.clock, "left")
        )
        # What is firing gets its room first, then the top lists, and the past alerts take the rest.
        firing = self._firing()
        lines = [*self._wrapped(self._summary(recent, len(firing))), self._sparkline(width), Text()]
        lines += self._whole("Firing", firing, height - len(lines) - len(footer))
        room = height - len(lines) - len(footer)
        tops = self._tops(recent, width, room - (room // 3 if self.history else 0))
        room -= len(self.console.render_lines(Group(*tops))) if tops else 0
        past = self._whole("Alerts, newest first", list(reversed(self.history)), room)
        return Group(*lines, *tops, *past, *footer)

    def _remark(self) -> str:
        """The last warning, for a while. Notes of progress are only printed at the end."""
        record = next((one for one in reversed(self.remarks) if one.levelno >= logging.WARNING), None)
        is_fresh = record and time.time() - record.created < _REMARK_SECONDS
        return inert(redact(record.getMessage())) if record and is_fresh else ""

    def _summary(self, recent: pl.DataFrame, firing: int) -> list[Text]:
        rules, clock = self.timeline.options.alerts, self.timeline.clock
        hits, errors = recent.select(pl.sum("hits"), errors=(pl.col("hits") * IS_ERROR).sum()).row(0)
        status = (f" {firing} FIRING ", "bold white on red") if firing else (" OK ", "bold black on green")
        figures = [f"{hits / rules.window:,.1f}/s over {rules.window} s (alert above {rules.threshold:g})"]
        if recent["status"].max():
            figures.append(f"{errors / hits:.0%} 5xx")
        if seconds := self.latencies.percentiles(clock, _PERCENTS):
            figures += [f"p{percent} {one:.3g} s" for percent, one in zip(_PERCENTS, seconds, strict=True)]
        now = f" {datetime.fromtimestamp(clock, UTC):%Y-%m-%dT%H:%M:%SZ}"
        return [Text.assemble(status, now), Text(", ".join(figures))]

    def _firing(self) -> list[Text]:
        """Causes take some work, so they are found again only now and then."""
        if time.monotonic() - self.firing_as_of > _CAUSES_SECONDS:
            self.firing_as_of = time.monotonic()
            rows = self.timeline.ongoing().sort("duration", descending=True, maintain_order=True)
            self.firing = [_firing_line(row) for row in rows.iter_rows(named=True)]
        return self.firing

    def _wrapped(self, texts: Sequence[Text]) -> list[Text]:
        return [line for text in texts for line in text.wrap(self.console, self.console.width)]

    def _whole(self, heading: str, texts: Sequence[Text], room: int) -> list[Text]:
        """As many of the texts as fit, none of them cut."""
        lines: list[Text] = []
        shown = 0
        for text in texts:
            more = self._wrapped([text])
            if len(lines) + len(more) >= room:
                break
            lines, shown = lines + more, shown + 1
        heading += f" ({shown} of {len(texts)})" if shown < len(texts) else ""
        return [Text(heading, "bold", no_wrap=True), *lines] if shown else []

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


def _firing_line(alert: dict[str, Any]) -> Text:
    subject = inert(f"{alert['rule']} {alert['scope']}".strip())
    course = (
        f" for {alert['duration']:,} s, {'low' if alert['rule'] == 'floor' else 'peak'} {alert['peak']:,}"
    )
    causes = Text(f": {inert(alert['causes'])}" if alert["causes"] else "")
    causes.truncate(_LONGEST_CAUSES, overflow="ellipsis")
    return Text.assemble((subject, "bold red"), course, causes)


def _top_list(recent: pl.DataFrame, kind: str, rows: int) -> Table:
    summed = recent.group_by(kind).agg(pl.sum("hits")).sort("hits", kind, descending=[True, False]).head(rows)
    table = Table(box=None, expand=True, pad_edge=False)
    table.add_column(f"Top {kind}s", no_wrap=True, ratio=1)
    table.add_column("hits", justify="right")
    for name, hits in summed.select(spelled_out(pl.col(kind)), "hits").iter_rows():
        table.add_row(Text(name or NONE), f"{hits:,}")
    return table
