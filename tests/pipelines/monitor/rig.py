"""A monitor with a clock that the test moves, and feeds that the test fills."""

import io
import json
from datetime import UTC, datetime

from seamline.options import TABLES, AlertOptions, TrafficOptions
from seamline.pipelines.monitor.reading.feeds import Feed
from seamline.pipelines.monitor.rendering.printing import Printer
from seamline.pipelines.monitor.timeline import Timeline
from seamline.pipelines.monitor.watcher import Watcher
from seamline.pipelines.traffic.reading.hits import DIMENSIONS, Reading

START = 1_709_287_200


def line(second, section="a", status=200, client=1):
    stamp = datetime.fromtimestamp(START + second, UTC).strftime("%d/%b/%Y:%H:%M:%S")
    return f'192.0.2.{client} - - [{stamp} +0000] "GET /{section} HTTP/1.1" {status} 5\n'.encode()


def offset(time):
    return int(datetime.fromisoformat(time).timestamp()) - START


class Scripted(Feed):
    name = "scripted"

    def __init__(self, *chunks):
        self.chunks = list(chunks)

    @property
    def behind(self):
        return bool(self.chunks)

    def read(self):
        return self.chunks.pop(0)


class Rig:
    def __init__(self, *feeds, follower=None, lateness=5, pace=0, wall=2e9, saved=None, also=(), **alerts):
        self.options = TrafficOptions(alerts=AlertOptions(**{"window": 10, "threshold": 1} | alerts))
        self.wall, self.pace, self.text, self.json = wall, pace, io.BytesIO(), io.BytesIO()
        printers = [
            Printer(self.text, "text", [], self.options),
            Printer(self.json, "jsonl", TABLES, self.options),
        ]
        self.timeline = Timeline(Reading(self.options, dimensions=[*DIMENSIONS, *also]), lateness)
        if saved:
            self.timeline.restore(*saved)
        self.watcher = Watcher(
            self.timeline, lambda update: [p.show(update) for p in printers], follower, now=self.now
        )
        self.watcher.add(feeds, must_be_known=False)

    def now(self):
        self.wall += self.pace  # the time that work takes
        return self.wall

    def settle(self, after=0):
        self.wall += after
        while self.watcher.step():
            pass

    def end(self):
        self.settle()
        for watched in self.watcher.inputs:
            watched.feed.ended = True
        self.watcher.follower = None
        self.watcher.step()
        self.watcher.finish()

    def rows(self, table):
        return [row for row in map(json.loads, self.json.getvalue().splitlines()) if row["table"] == table]

    def alerts(self):
        return [(offset(row["at"]), row["rule"], row["state"], row["hits"]) for row in self.rows("alerts")]

    def reports(self):
        return [(offset(row["start"]), row["hits"], row["late"]) for row in self.rows("reports")]
