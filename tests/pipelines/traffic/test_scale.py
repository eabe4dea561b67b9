"""Nothing that grows with the input goes to the driver or to one task."""

import pickle

import numpy as np
import pytest

from seamline.engines.base import MIB
from seamline.engines.local import LocalEngine
from seamline.options import DAY, TrafficOptions
from seamline.pipelines.traffic import first_reading, folding
from seamline.pipelines.traffic.grouping import groups
from seamline.pipelines.traffic.grouping.answers import Answers, Counted, count_groups
from seamline.pipelines.traffic.grouping.groups import Grouping
from seamline.pipelines.traffic.grouping.leaders import Question
from seamline.pipelines.traffic.partitions import Cubes, Extent
from seamline.pipelines.traffic.query import Query
from seamline.pipelines.traffic.reading.hits import Reading
from seamline.pipelines.traffic.reading.reader import CHUNK_BYTES, open_files
from seamline.sources.logs import find_logs
from tests.pipelines.traffic import oracle
from tests.pipelines.traffic.oracle import START, Hit
from tests.pipelines.traffic.test_pipeline import rows, run

TASK_BYTES = 512 * MIB  # on Spark
TASKS = 10**13 // TASK_BYTES
SCAN = [Hit(START + number % 50, section=f"/{number}") for number in range(600)]
READING = Reading(TrafficOptions(), dimensions=("section", "method", "status", "latency"))


@pytest.fixture
def cluster():
    with LocalEngine() as engine:
        engine.grain, engine.cores = 16, 1000
        yield engine


@pytest.fixture
def chunks(write):
    """As many as a task on Spark reads, each with rejects."""
    log = write("".join(hit.line for hit in SCAN) + "junk\n" * 9)
    with LocalEngine() as engine:
        return open_files(engine, find_logs([log]), READING)(READING, None).collect() * (
            TASK_BYTES // CHUNK_BYTES
        )


def test_ten_terabytes_of_traffic_leave_little_on_the_driver(chunks, monkeypatch):
    monkeypatch.setattr(folding, "_CUBE_ROWS", 1)
    plan = first_reading.FirstReading(READING, [Query(("section",), 10)], (), True, False)
    *pieces, marked = plan._task(0, iter(chunks))
    summaries = list(map(first_reading._summary, pieces))
    assert len(pieces) == len(chunks)
    assert len(pickle.dumps([*summaries, marked])) * TASKS < 50 * MIB
    (tally,), (extent,), marks = summaries[-1].tallies, summaries[-1].extents, marked.marks
    assert tally.counts["counted"] == extent.rows == len(SCAN) * len(chunks)
    assert [chunk for mark in marks for chunk in mark.chunks] == list(range(len(chunks)))


def test_ten_terabytes_of_top_leave_little_on_the_driver(chunks, monkeypatch):
    monkeypatch.setattr(groups, "_MOST_GROUPS", 1)
    *blocks, task = count_groups(chunks, READING, [Grouping(("section",))])
    assert len(blocks) == len(chunks)
    assert len(pickle.dumps([None] * len(blocks) + [task])) * TASKS < 25 * MIB


def test_a_day_of_distinct_paths_takes_as_many_tasks_as_its_size_needs(cluster):
    question = Question(Grouping(("path",), DAY))
    answers = Answers(cluster, [question], cluster.spread([]), [Counted([TASK_BYTES // 2])] * TASKS)
    assert TASKS * TASK_BYTES // 2 / answers._partitions(question.grouping) <= TASK_BYTES
    cubes = Cubes(cluster, cluster.spread([]), [Extent(np.full(32, START), 10**6, START, START)] * TASKS)
    assert not cubes._intervals_fit(DAY)
    assert TASKS * 10**6 / cubes.partitions <= 6_400_000


def test_a_heavy_day_of_reports_is_spread_over_tasks(write):
    hits = [*SCAN, Hit(START + DAY)]
    with LocalEngine() as engine:
        engine.grain = 2e-4
        traffic = run(engine, write, hits, TrafficOptions(interval=DAY), ["reports"])
        assert max(map(len, traffic.output("reports").parts.collect())) < len(hits) / 3
        assert rows(traffic, "reports") == oracle.reports(hits, DAY)


def test_a_dealt_share_carries_only_its_own_texts(write):
    reading = Reading(TrafficOptions(), dimensions=("path", "latency"))
    log = write("".join(Hit(START, section=f"/{number:0200}").line for number in range(2000)))
    with LocalEngine() as engine:
        parsed = open_files(engine, find_logs([log]), reading)(reading, None).collect()
    block, _ = count_groups(parsed, reading, [Grouping(("path",))])
    shares = [pickle.dumps(share) for _, share in block.groups.deal(50)]
    assert len(shares) == 50
    assert sum(map(len, shares)) < 2 * len(pickle.dumps(block))
