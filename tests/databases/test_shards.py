"""Elasticsearch's shards follow the data, not the runs."""

import uuid
from concurrent.futures import ThreadPoolExecutor

import polars as pl
import pytest

from seamline.databases.elasticsearch import layout, placement
from seamline.engines.local import LocalEngine
from seamline.errors import SeamlineError
from tests.databases.jobs import NOON, live, load, opened, output_of, ranges, reports, write
from tests.stored import loader

pytestmark = pytest.mark.service


@pytest.fixture
def tiny_shards(monkeypatch):
    """The home and each shard take about one block of a hundred rows."""
    for name in ("HOME_BYTES", "SHARD_BYTES"):
        monkeypatch.setattr(placement, name, 11_000)


def overflow(elastic):
    return sorted(shards for name, shards in elastic.shards().items() if "_" in name)


def test_runs_and_monitors_share_two_shards(elastic):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda day: write(elastic.url, f"day {day}", reports=reports([f"/{day}"])), range(4)))
    aliases = elastic.client.indices.get_alias(index=f"{elastic.prefix}.traffic.1")
    for _ in range(2):
        with live(elastic.url) as monitor:
            monitor.append("reports", 0, reports(["/live"]))
    assert elastic.shards() == {"traffic.1": 1, "runs.1": 1}
    expected = [(f"day {day}", f"/{day}") for day in range(4)] + [("day", "/live")] * 2
    assert elastic.rows("reports", "dataset", "section") == expected
    now = elastic.client.indices.get_alias(index=f"{elastic.prefix}.traffic.1")
    assert [set(index["aliases"]) for index in now.values()] == [
        set(one["aliases"]) for one in aliases.values()
    ]


@pytest.mark.parametrize("limit", ["SHARD_BYTES", "RUNS_PER_INDEX"])
def test_a_full_index_is_followed_by_another_and_goes_once_it_shows_nothing(elastic, monkeypatch, limit):
    write(elastic.url, "a", ranges=ranges(1, "old"))
    with monkeypatch.context() as patch:
        patch.setattr(layout, limit, 1)
        patch.setattr(layout.Indices, "_size", lambda _, index: limit == "SHARD_BYTES" and index.number == 1)
        write(elastic.url, "b", ranges=ranges(1))
    assert set(elastic.shards()) == {"ranges.1", "ranges.2", "runs.1", "runs.2"}
    write(elastic.url, "a", ranges=ranges(1, "new"))
    assert set(elastic.shards()) == {"ranges.2", "runs.1", "runs.2"}
    assert elastic.rows("ranges", "dataset", "label") == [("a", "new"), ("b", "x")]
    assert elastic.rows("runs", "dataset") == [("a",), ("b",)]


def test_a_big_run_gets_more_shards_and_is_shown_whole_and_once(elastic, tiny_shards):
    write(elastic.url, ranges=ranges(1, "old"))
    table = ranges(600)
    with opened(elastic.url) as destination, LocalEngine() as engine:
        load(destination, "ranges", table)
        task = destination.writer(output_of(engine, "ranges", table))
        for part, block in enumerate(
            table.iter_slices(100)
        ):  # each task again, now that the run has moved on
            destination.receive(output_of(engine, "ranges", table), task((part, 0), block))
        destination.seal(destination.run)
        assert elastic.rows("ranges", "label") == [("old",)]
        destination.publish(destination.run)
        with pytest.raises(SeamlineError, match="removed"):
            task((9, 0), table)
    assert elastic.rows("ranges", *table.columns) == sorted(table.rows(), key=repr)
    assert overflow(elastic) == [1, 2, 4]

    page = elastic.client.search(index=f"{elastic.prefix}-ranges", scroll="1m", size=400)
    write(elastic.url, ranges=ranges(1, "new"))
    assert len(elastic.client.scroll(scroll_id=page["_scroll_id"], scroll="1m")["hits"]["hits"]) == 200
    elastic.client.clear_scroll(scroll_id=page["_scroll_id"])
    with opened(elastic.url) as failing:
        load(failing, "ranges", ranges(200))
    assert (overflow(elastic), elastic.runs_held(), elastic.rows("ranges", "label")) == ([], 1, [("new",)])


def test_a_monitor_that_has_written_much_moves_on_too(elastic, tiny_shards):
    stream, rows = uuid.uuid4().hex, reports([f"/{number}" for number in range(100)])
    for batches in ((0, 1), (0, 1, 2)):
        with live(elastic.url, stream) as monitor:
            for batch in batches:
                monitor.append("reports", batch, rows)
    assert (len(elastic.rows("reports", "section")), overflow(elastic)) == (300, [1, 2])


def test_a_terabyte_takes_tens_of_shards():
    tiers = range(1, placement.tier_at(1 << 40) + 1)
    assert 1 << 40 <= sum(map(placement.shards_of, tiers)) * layout.SHARD_BYTES < 2 << 40


def test_a_row_that_arrives_after_its_run_was_swept_is_never_shown(elastic):
    with opened(elastic.url) as failed:
        load(failed, "ranges", ranges(1))
    write(elastic.url, ranges=ranges(1))
    late = {"run": failed.key, "table": "ranges", "dataset": "day", "label": "late"}
    elastic.client.index(index=failed.home.name, document=late, refresh=True)
    assert elastic.rows("ranges", "label") == [("x",)]


def test_duration_has_one_type_under_each_alias_also_in_an_old_store(elastic):
    loader.load(elastic)
    write(elastic.url, alerts=pl.DataFrame([{"at": NOON, "duration": 7}]))
    write(elastic.url, ranges=ranges(1))
    for table, kind in (("runs", "double"), ("alerts", "long")):
        indices = elastic.client.indices.get_mapping(index=f"{elastic.prefix}-{table}").values()
        assert {index["mappings"]["properties"]["duration"]["type"] for index in indices} == {kind}
    hits = elastic.client.search(index=f"{elastic.prefix}-runs", sort="duration")["hits"]["hits"]
    durations = [hit["_source"]["duration"] for hit in hits if "duration" in hit["_source"]]
    assert len(hits) == 7 and durations == sorted(durations)
