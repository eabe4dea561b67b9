"""Any query, and the sums that are too big for a table."""

from collections import Counter

import numpy as np
import polars as pl
import pytest

import seamline
from seamline.engines.local import LocalEngine
from seamline.kernels.hashing import Sums
from seamline.options import TrafficOptions
from seamline.pipelines.traffic import pipeline
from seamline.pipelines.traffic.cube import IS_ERROR, MOST_SUMMED
from seamline.pipelines.traffic.query import HITS, Measure, Query, plan_folds
from tests.pipelines.traffic import oracle
from tests.pipelines.traffic.oracle import START, Hit
from tests.pipelines.traffic.test_pipeline import rows, run

ERRORS = Measure("errors", (pl.col("hits") * IS_ERROR).sum(), ("status",))
HUGE = 10**15 - 1
HUGE_LOG = Hit(START, bytes=HUGE).line * 20_000


def test_queries_share_a_fold_only_if_one_has_all_the_fields():
    queries = [Query(("client",), 60), Query(("path", "host"), 10), Query(("client",), 90, (ERRORS,))]
    assert plan_folds(queries) == [Query(("path", "host"), 10), Query(("client", "status"), 30)]


@pytest.mark.parametrize("interval", [0, 60])
def test_a_new_output_is_only_a_query(write, monkeypatch, interval):
    def is_big(hits):
        return hits.numbers["bytes"] > 100

    query = Query(("host", "path"), interval, (HITS, ERRORS), (is_big,), sort=ERRORS)
    known = pipeline.presets(TrafficOptions())
    monkeypatch.setattr(
        pipeline, "presets", lambda _: known | {"worst": known["reports"]._replace(query=query)}
    )
    hits, counts, errors = oracle.random_hits(3), Counter(), Counter()
    for hit in (hit for hit in hits if hit.bytes > 100):
        start = (oracle.time(hit.second // interval * interval),) if interval else ()
        counts[start, hit.host, hit.section + "/x"] += 1
        errors[start, hit.host, hit.section + "/x"] += hit.status >= 500
    ordered = sorted(counts, key=lambda key: (key[0], -errors[key], key))
    with LocalEngine() as engine:
        engine.grain = 1e-4
        traffic = run(engine, write, hits, TrafficOptions(), ["worst", "reports"])
        assert rows(traffic, "worst") == [(*key[0], *key[1:], counts[key], errors[key]) for key in ordered]
        assert rows(traffic, "reports") == oracle.reports(hits)


def test_a_cube_keeps_any_sum_exact():
    sums = Sums(1)
    sums.add((np.zeros(30_000, np.int64),), np.full(30_000, HUGE))
    _, hits, sizes = sums.columns().tolist()
    assert (sum(hits), sum(sizes)) == (30_000, 30_000 * HUGE)


@pytest.mark.parametrize("name", ["out.txt", "out.csv", "out.html"])
def test_a_run_refuses_more_bytes_than_a_table_holds(write, tmp_path, name):
    with pytest.raises(
        seamline.SeamlineError, match=f"access.log: the sizes add up to {20_000 * HUGE} bytes"
    ):
        seamline.traffic(write(HUGE_LOG), to=tmp_path / name)
    assert not (tmp_path / name).exists()


def test_a_result_without_bytes_does_not_mind_them(write):
    assert seamline.traffic(write(HUGE_LOG), table="alerts").alerts["hits"].to_pylist() == [20_000]


def test_the_monitor_goes_on_past_that_many_bytes(write, cli):
    write(HUGE_LOG)
    done = cli("monitor", "access.log", "--to", "-", "--to", "out.jsonl")
    assert b"20000 hits, 20000000.0 TB" in done.stdout
    assert f"a row has {20_000 * HUGE} bytes".encode() in done.stderr
    (update,) = seamline.monitor(write(HUGE_LOG))
    assert update["reports"]["bytes"].to_pylist() == [MOST_SUMMED]
