"""Listing and dropping datasets."""

import json
from datetime import UTC, datetime, timedelta

import pytest

import seamline
from seamline.cli.main import run
from seamline.databases import datasets
from seamline.errors import SeamlineError, UsageError
from tests.databases.jobs import live, load, opened, ranges, reports, write
from tests.stored import loader


def listed(store):
    return [found[:4] for found in seamline.list_datasets(store.url)]


@pytest.mark.service
def test_datasets_are_listed_and_dropped_by_name(store, capfd, monkeypatch):
    for name in ("handlers", "propagate", "level"):  # the CLI sets them
        monkeypatch.setattr(datasets.notes, name, getattr(datasets.notes, name))
    assert listed(store) == []
    write(store.url, "=it's", ranges=ranges(3), input_ranges=ranges(2).drop("label"))
    write(store.url, "kept", reports=reports(["/kept"]))
    with live(store.url, dataset="=it's") as monitor:
        monitor.append("reports", 0, reports(["/live"]))
    with opened(store.url, dataset="loading") as loading:
        load(loading, "ranges", ranges(1))
        both = [("=it's", "ranges", "published", 5), ("=it's", "traffic", "stopped", None)]
        assert listed(store) == [both[0], ("kept", "traffic", "published", 1), both[1]]
        assert run(["datasets", "list", store.url, "--format", "csv"]) == 0
        assert capfd.readouterr().out.startswith(
            "dataset,job,state,rows,updated\n'=it's,ranges,published,5,2"
        )
        with pytest.raises(SeamlineError, match="no dataset is named 'Kept', so nothing was dropped"):
            seamline.drop_datasets(store.url, "=it's", "Kept")
        assert run(["datasets", "drop", store.url, "kept", "--dry-run"]) == 0
        assert capfd.readouterr().out.split()[-4:] == ["traffic", "published", "1", "kept"]
        assert run(["datasets", "drop", store.url, "=it's", "--format", "jsonl"]) == 0
        assert [tuple(json.loads(line).values())[:4] for line in capfd.readouterr().out.splitlines()] == both
        loading.publish(loading.run)
    assert store.rows("ranges", "dataset") + store.rows("reports", "dataset") == [("loading",), ("kept",)]
    assert store.runs_held() == 2


@pytest.mark.service
def test_age_spares_recent_runs_and_running_monitors(store, monkeypatch):
    class LongAgo(datetime):
        @classmethod
        def now(cls, zone):
            return datetime.now(zone) - timedelta(days=91)

    with monkeypatch.context() as patch:
        patch.setattr("seamline.databases.store.datetime", LongAgo)
        patch.setattr("seamline.destinations.base.datetime", LongAgo)
        for name in ("old", "again"):
            write(store.url, name, reports=reports(["/a"]))
        with live(store.url, dataset="stopped"):
            pass
        watching = live(store.url, dataset="running")
        monitor = watching.__enter__()
    write(store.url, "again", reports=reports(["/a"]))
    assert seamline.drop_datasets(store.url, older_than=timedelta(days=92)) == []
    dropped = seamline.drop_datasets(store.url, older_than="90d")
    assert [found.dataset for found in dropped] == ["old", "stopped"]
    assert (datetime.now(UTC) - dropped[0].updated).days == 91
    assert listed(store) == [("running", "traffic", "live", None), ("again", "traffic", "published", 1)]

    monitor.append("reports", 0, reports(["/before"]))
    seamline.drop_datasets(store.url, "running")
    monitor.append("reports", 1, reports(["/after"]))
    watching.__exit__(None, None, None)
    assert store.rows("reports", "section") == [("/a",), ("/after",)]


@pytest.mark.service
def test_an_old_store_is_listed_and_dropped_from_before_and_after_its_migration(store):
    loader.load(store)
    names = {"offices", "pools", "incident", "morning", "stream"}
    assert {name for name, *_ in listed(store)} == names
    seamline.drop_datasets(store.url, "pools")
    if loader.kind_of(store) == "mysql":
        assert store.rows("seamline_schema", "version") == [(1,)]
    else:  # a cluster at its limit of shards could not make an index
        assert len(store.shards()) == 4
    write(store.url, ranges=ranges(1))
    seamline.drop_datasets(store.url, "morning", "stream")
    assert loader.shown(store, *names) == loader.frozen(store, "offices", "incident")
    assert store.runs_held() == 3


@pytest.mark.parametrize(
    ("names", "age", "cause"),
    [
        ((), None, "either the names"),
        (("a",), "90d", "either the names"),
        ((), "90", "such as 90d"),
        ((), 90, "such as 90d"),
        ((), "6m", "such as 90d"),
        ((), "-1d", "not a whole number"),
        (("a",), None, "name the database first"),
    ],
)
def test_an_unclear_request_is_refused(names, age, cause):
    with pytest.raises(UsageError, match=cause):
        seamline.drop_datasets("2024-03-01", *names, older_than=age)
