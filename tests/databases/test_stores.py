"""What both databases guarantee, on the real servers."""

import contextlib
import json
import os
import socket
import subprocess
import sys
import threading
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from pathlib import Path

import polars as pl
import pytest

from seamline.databases import leases
from seamline.databases import store as stores
from seamline.destinations.base import Output
from seamline.destinations.deliver import deliver
from seamline.engines.local import LocalEngine
from seamline.errors import SeamlineError, UsageError
from tests.databases.jobs import (
    NOON,
    live,
    load,
    opened,
    output_of,
    publishes,
    ranges,
    records,
    reports,
    write,
)
from tests.services.programs import wait_until

pytestmark = pytest.mark.service

AWKWARD = [
    "it's",
    '"q"',
    "back\\",
    "\\'); DROP TABLE runs; -- ",
    "nul\0here",
    "🙂 é",
    "a\r\nb\n",
    "%s %(x)s ?",
]
AWKWARD += ["", "NULL", "/api", "/API", "/api ", "\x1a\x7f\u2028", "x" * 40_000 + " " * 40_000]


def labels(store):
    return store.rows("ranges", "dataset", "label")


def test_every_table_comes_back_as_it_went_in(store, engine):
    ends = [("0.0.0.0", "255.255.255.255"), ("::", "::1:2"), ("2001:db8:0:1:1:1:1:1", "ffff:" * 7 + "ffff")]
    spans = pl.DataFrame(ends, ["first", "last"], orient="row").with_columns(set=pl.lit("7"))
    alert = {"at": NOON, "rule": "traffic", "scope": "", "state": "firing", "hits": 1201, "errors": 0}
    alert |= {
        "duration": None,
        "peak": None,
        "top_sections": "/a (9)",
        "top_clients": "",
        "top_networks": None,
    }
    clients = {"client": ["::1", "host.example", "-"], "network": "", "hits": 2, "bytes": 3}
    jobs = [
        {"ranges": spans, "input_ranges": spans.with_columns(source=pl.lit("a.txt"))},
        {"log_records": records(["one", "two"])},
        {
            "reports": reports([f"/{number}" for number in range(250)]).with_columns(late=True),
            "alerts": pl.DataFrame([alert]),
            "clients": pl.DataFrame(clients),
            "networks": pl.DataFrame([{"start": NOON, "network": "aws", "hits": 1, "bytes": 0}]),
        },
    ]
    for tables in jobs:
        write(store.url, engine=engine, **tables)
    for name, table in (pair for tables in jobs for pair in tables.items()):
        expected = table.with_columns(pl.selectors.datetime().dt.replace_time_zone(None)).rows()
        assert store.rows(name, *table.columns) == sorted(expected, key=repr), name
    assert store.rows("ranges", "family") == [(4,), (6,), (6,)]


def test_top_is_stored_by_any_fields(store):
    totals = {"hits": 3, "bytes": 2**40, "errors": 1, "p50": 1e-7, "p95": 0.1 + 0.2, "p99": None}
    added = {"asn": 64500, "dataset": 'it\'s \\ "🙂"', "added": None, "geo.city": "2024-03-01"}
    write(store.url, "a", top=pl.DataFrame([{"start": NOON, "path": "/a", "status": 503, **added, **totals}]))
    write(store.url, "b", top=pl.DataFrame([{"asn": "unknown", "geo.city": "Oslo", **totals}]))
    assert store.rows("top", "dataset", "start", "path", "status", *totals) == [
        ("a", NOON.replace(tzinfo=None), "/a", 503, *totals.values()),
        ("b", None, None, None, *totals.values()),
    ]
    found = [
        json.loads(text) if isinstance(text, str) else text
        for _, text in store.rows("top", "dataset", "added")
    ]
    assert found == [added | {"asn": "64500"}, {"asn": "unknown", "geo.city": "Oslo"}]


def test_text_is_stored_whole(store):
    texts = [*AWKWARD, "long '" * 1_000_000]
    write(store.url, log_records=records(texts))
    write(store.url, "o'brien \\ %s", reports=reports(AWKWARD))
    assert dict(store.rows("log_records", "sequence", "record")) == dict(enumerate(texts))
    assert set(store.rows("reports", "dataset", "section")) == {("o'brien \\ %s", text) for text in AWKWARD}


def test_a_record_too_long_for_the_server_is_refused_by_name(store):
    with pytest.raises(SeamlineError, match=r"the record at app.log:2 takes 10\d,\d+,\d+ bytes"):
        write(store.url, log_records=records(["short", "x" * (101 << 20)]))
    assert store.runs_held() == 0


def test_a_run_replaces_its_own_dataset_only(store):
    write(store.url, "day", ranges=ranges(3, "old"), input_ranges=ranges(3).drop("label"))
    write(store.url, "Day", ranges=ranges(1, "other"))
    write(store.url, "day", reports=reports(["/a"]))
    write(store.url, "day", ranges=ranges(2, "new"))
    assert labels(store) == [("Day", "other"), ("day", "new"), ("day", "new")]
    assert store.rows("input_ranges", "first") == []
    assert store.rows("reports", "section") == [("/a",)]
    assert store.runs_held() == 3
    write(store.url, "day", ranges=ranges(0))
    assert labels(store) == [("Day", "other")]


def test_runs_says_what_ran(store):
    write(store.url, ranges=ranges(2))
    [(*facts, duration)] = store.rows("runs", "dataset", "job", "command", "inputs", "counts", "duration")
    assert facts == ["day", "ranges", "seamline test", ["a.txt"], {"read": 3}]
    assert duration > 0


def test_readers_see_a_whole_result_while_runs_race(store):
    sizes = {"a": 150, "b": 220, "c": 310, "d": 120}
    seen = []
    with contextlib.ExitStack() as stack, ThreadPoolExecutor(len(sizes)) as pool:
        line = threading.Barrier(len(sizes))

        def race(label):
            for _ in range(2):
                with opened(store.url) as destination:
                    load(destination, "ranges", ranges(sizes[label], label))
                    line.wait(60)
                    destination.publish(destination.run)

        stack.callback(line.abort)
        racers = [pool.submit(race, label) for label in sizes]
        while not all(racer.done() for racer in racers):
            found = [row["label"] for row in store.documents("ranges")]
            seen += [found] if found or seen else []
            time.sleep(0.02)
        for racer in racers:
            racer.result()
    seen.append([label for _, label in labels(store)])
    assert all(found and found == [found[0]] * sizes[found[0]] for found in seen)
    assert len(store.rows("runs", "dataset")) == 1
    write(store.url, ranges=ranges(1))
    assert store.runs_held() == 1


def test_repeated_and_speculative_tasks_leave_no_duplicate(store):
    table = ranges(500)
    with opened(store.url) as destination, LocalEngine() as engine, ThreadPoolExecutor(3) as pool:
        output = output_of(engine, "ranges", table)
        task = destination.writer(output)
        receipts = list(pool.map(lambda _: task((1 << 33, 2), table), range(4)))
        destination.receive(output, receipts[-1])
        destination.seal(destination.run)
        assert labels(store) == []
        destination.publish(destination.run)
        destination.publish(destination.run)  # as after a lost answer
        with pytest.raises(SeamlineError, match="removed"):
            task((5, 0), table)
    assert store.rows("ranges", "first", "last", "label") == sorted(table.rows(), key=repr)


def test_a_task_that_outlives_a_failed_run_leaves_nothing(store):
    with opened(store.url) as destination, LocalEngine() as engine:
        task = destination.writer(output_of(engine, "ranges", ranges(1)))
    with pytest.raises(SeamlineError, match="removed"):
        task((0, 0), ranges(1))
    assert store.runs_held() == 0


def test_rows_that_went_missing_stop_the_run(store):
    write(store.url, ranges=ranges(1, "old"))
    with pytest.raises(SeamlineError, match="2 rows of ranges were written, but it holds 1"):  # noqa: SIM117
        with opened(store.url) as destination, LocalEngine() as engine:
            output = output_of(engine, "ranges", ranges(1))
            destination.receive(output, destination.writer(output)((0, 0), ranges(1)) + 1)
            destination.seal(destination.run)
    assert (labels(store), store.runs_held()) == ([("day", "old")], 1)


def test_a_killed_job_shows_nothing_and_a_later_run_clears_it_away(store):
    write(store.url, ranges=ranges(1, "old"))
    script = (
        "import os, sys; from tests.databases.jobs import *\n"
        "with opened(sys.argv[1]) as store: load(store, 'ranges', ranges(300)); os.kill(os.getpid(), 9)"
    )
    assert (
        subprocess.run([sys.executable, "-c", script, store.url], cwd=Path(__file__).parents[2]).returncode
        == -9
    )
    assert (labels(store), store.runs_held()) == ([("day", "old")], 2)
    write(store.url, "another", ranges=ranges(1, "new"))
    assert (labels(store), store.runs_held()) == ([("another", "new"), ("day", "old")], 2)


def test_a_run_elsewhere_is_removed_only_once_its_lease_has_run_out(store, monkeypatch):
    def elsewhere(age):
        lease = leases.Lease(f"another-machine {os.getpid()}", int(time.time()) - age)
        with monkeypatch.context() as patch:
            patch.setattr(leases.Lease, "now", lambda: lease)
            return stack.enter_context(opened(store.url, dataset=f"aged {age}"))

    with contextlib.ExitStack() as stack:
        fresh, stale = elsewhere(60), elsewhere(1000)
        monkeypatch.setattr(stores, "RENEWAL_SECONDS", 0.2)
        renewed, renewals = elsewhere(2000), []
        monkeypatch.setattr(renewed, "_renew", lambda renew=renewed._renew: renewals.append(renew()))
        wait_until(lambda: renewals, "a renewal")
        for destination in (fresh, stale, renewed):
            load(destination, "ranges", ranges(1))
        write(store.url, ranges=ranges(1))
        fresh.publish(fresh.run)
        renewed.publish(renewed.run)
        with pytest.raises(SeamlineError, match="removed"):
            stale.publish(stale.run)
    assert (labels(store), store.runs_held()) == ([("aged 2000", "x"), ("aged 60", "x"), ("day", "x")], 3)


def test_with_two_destinations_a_failure_says_which_was_published(mysql, elastic, monkeypatch):
    monkeypatch.setattr(stores, "PATIENCE", 0.2)

    def refuse_swap(request, forward):
        return (503, b'{"error": "down"}') if publishes(request) else forward()

    with (
        elastic.proxy(refuse_swap) as proxy,
        opened(mysql.url) as first,
        opened(f"{proxy.url}/{elastic.prefix}") as second,
        LocalEngine() as engine,
        pytest.raises(SeamlineError, match=r"published: mysql://\S+; not published: elasticsearch://"),
    ):
        deliver([output_of(engine, "ranges", ranges(1))], [first, second], first.run)
    assert (labels(mysql), labels(elastic)) == ([("day", "x")], [])


def test_no_more_tasks_write_at_once_than_there_are_connections(mysql, engine, tmp_path):
    def rows(item):
        (tmp_path / "writing").mkdir()  # fails if another task is here
        time.sleep(0.05)
        (tmp_path / "writing").rmdir()
        return item

    output = Output("ranges", engine.spread(list(ranges(6).iter_slices(1))), rows, lambda: ranges(0).schema)
    with opened(mysql.url, connections=1) as destination:
        deliver([output], [destination], destination.run)
    assert len(labels(mysql)) == 6


def test_a_live_run_grows_resumes_and_keeps_history(store):
    stream, another = uuid.uuid4().hex, uuid.uuid4().hex
    with live(store.url, stream) as monitor:
        assert store.rows("runs", "dataset", "state") == [("day", "live")]
        monitor.append("reports", 0, reports(["/a", "/b"]))
        monitor.append("reports", 0, reports(["/a", "/b"]))
        monitor.append("reports", 1, reports(["/a"]).clear())
        assert store.rows("reports", "section") == [("/a",), ("/b",)]
    with live(store.url, stream) as monitor:
        monitor.append("reports", 0, reports(["/a", "/b"]))
        monitor.append("reports", 2, reports(["/c"]).with_columns(start=NOON + timedelta(seconds=10)))
    with live(store.url, another) as monitor:
        monitor.append("reports", 0, reports(["/a"]))
        for batch in range(2):
            monitor.append("clients", batch, pl.DataFrame([{"client": "::1", "network": "", "hits": 2}]))
    write(store.url, "other", reports=reports(["/z"]))  # its sweep must spare them
    assert store.rows("reports", "section") == [("/a",), ("/a",), ("/b",), ("/c",), ("/z",)]
    assert sum(hits for (hits,) in store.rows("clients", "hits")) == 4


def test_a_monitor_carries_on_after_a_batch_run_replaces_its_dataset(store):
    with live(store.url, uuid.uuid4().hex) as monitor:
        monitor.append("reports", 0, reports(["/early"]))
        write(store.url, reports=reports(["/batch"]))
        monitor.append("reports", 1, reports(["/later"]))
    assert store.rows("reports", "section") == [("/batch",), ("/later",)]


@pytest.mark.parametrize("scheme", ["mysql", "elasticsearch"])
def test_a_server_that_refuses_or_never_answers_fails_the_opening(scheme, monkeypatch):
    for module in ("databases.mysql.connection", "databases.elasticsearch.store"):
        monkeypatch.setattr(f"seamline.{module}.CONNECT_SECONDS", 1)
    with socket.socket() as refusing, socket.create_server(("127.0.0.1", 0)) as silent:
        refusing.bind(("127.0.0.1", 0))
        for port in (refusing.getsockname()[1], silent.getsockname()[1]):
            with pytest.raises(SeamlineError, match=f"{scheme}://me@127.0.0.1:{port}/db: ") as caught:
                write(f"{scheme}://me:hunter2@127.0.0.1:{port}/db", ranges=ranges(1))
            assert "hunter2" not in str(caught.value)


@pytest.mark.parametrize("dataset", ["x" * 201, "a\nb", "\udcff"])
def test_a_dataset_name_that_cannot_be_stored_is_refused(mysql, dataset):
    with pytest.raises(UsageError, match="dataset's name"):
        write(mysql.url, dataset, ranges=ranges(1))
