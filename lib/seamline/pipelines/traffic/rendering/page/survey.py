"""Gathers all that the page shows. Only its buckets and the rows of its lists come to the driver."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import polars as pl

from seamline.engines.base import Engine, Parts
from seamline.errors import SeamlineError
from seamline.pipelines.traffic.alerts.rereading import Rereader
from seamline.pipelines.traffic.first_reading import Read
from seamline.pipelines.traffic.grouping.answers import Answers, groupings_of
from seamline.pipelines.traffic.grouping.groups import Grouping
from seamline.pipelines.traffic.grouping.leaders import Leaders, Question
from seamline.pipelines.traffic.reading.hits import Reading
from seamline.pipelines.traffic.reading.reader import Parsed
from seamline.pipelines.traffic.rendering.page.incidents import Incidents, find_incidents
from seamline.pipelines.traffic.rendering.page.lists import TopList, top_lists
from seamline.pipelines.traffic.rendering.page.timeline import Grid, choose_grid, sum_buckets

_MOST_CLOSE_UPS = 20
_WHOLE = Question(Grouping(()))
_BY_BUCKET = Question(Grouping((), interval=1))  # of hits that were moved to the start of their bucket


class Survey(NamedTuple):
    incidents: Incidents
    grid: Grid
    buckets: pl.DataFrame
    lists: Mapping[str, TopList]
    answers: Mapping[Question, Leaders]  # none for a question that no hit bears on
    has_status: bool

    @property
    def whole(self) -> dict[str, Any]:
        """The totals and percentiles of all the hits."""
        if _WHOLE not in self.answers:
            return {"hits": 0, "bytes": 0, "p95": None}
        return self.answers[_WHOLE].rows.row(0, named=True)

    @property
    def latencies(self) -> pl.DataFrame:
        """The percentiles of each bucket, by its `start`."""
        return self.answers[_BY_BUCKET].rows

    @property
    def clients(self) -> int:
        answer = self.answers.get(self.lists["clients"].question)
        return answer.groups if answer else 0

    @property
    def lacking(self) -> set[str]:
        """The fields that no hit has, so that a zero would be no fact."""
        carried = {"status": self.has_status, "bytes": self.whole["bytes"], "client": self.clients}
        carried["latency"] = self.whole["p95"] is not None
        return {field for field, is_carried in carried.items() if not is_carried}


def counted_groupings(reading: Reading) -> list[Grouping]:
    return groupings_of(_questions(top_lists(reading, 0)))


def survey(
    engine: Engine, cubes: Parts[pl.DataFrame], alerts: pl.DataFrame, read: Read, rereader: Rereader
) -> Survey:
    """The cubes are by second and status, with all of a second in one."""
    rules = rereader.reading.options.alerts
    incidents, lead = find_incidents(alerts, rules), 2 * rules.window + rules.hold
    close_ups = [(one.start - lead, one.end + rules.window) for one in incidents.listed[:_MOST_CLOSE_UPS]]
    grid = choose_grid(cubes, close_ups)
    buckets = sum_buckets(cubes, grid)
    lists = top_lists(rereader.reading, int(buckets["hits"].sum()))
    answers = Answers(engine, _questions(lists), read.blocks, read.counted)
    found = Survey(incidents, grid, buckets, lists, answers.leaders(answers.questions), answers.has_status)
    if "latency" in found.lacking:
        return found
    return found._replace(answers={**found.answers, _BY_BUCKET: _bucket_latencies(engine, found, rereader)})


def _questions(lists: Mapping[str, TopList]) -> list[Question]:
    return [_WHOLE, *(one.question for one in lists.values())]


def _bucket_latencies(engine: Engine, found: Survey, rereader: Rereader) -> Leaders:
    """They take a second reading. Percentiles do not add up, so it must know the charts' buckets."""
    options = replace(rereader.reading.options, explain=False)
    reading = Reading(options, rereader.reading.lists, ["latency"])
    parsed = rereader.parse(reading, None).map(partial(_at_bucket_starts, found.grid))
    answer = Answers.count(engine, parsed, reading, [_BY_BUCKET]).leaders([_BY_BUCKET]).get(_BY_BUCKET)
    if not answer or answer.rows["hits"].sum() != found.whole["hits"]:
        raise SeamlineError("an input changed during the run: read again for the page, it has other hits")
    return answer


def _at_bucket_starts(grid: Grid, some: Parsed) -> Parsed:
    if not some.hits.size:
        return some
    numbers = some.hits.numbers | {"second": grid.starts(some.hits.seconds)}
    return replace(some, hits=some.hits._replace(numbers=numbers))
