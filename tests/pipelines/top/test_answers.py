"""`top` against its oracle, however the work is cut."""

import contextlib
import random
from itertools import groupby

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import seamline
from seamline.api import top as api
from seamline.api.frames import Call
from seamline.engines.local import LocalEngine
from seamline.options.top import SORTS
from seamline.pipelines.traffic.grouping import answers, groups, leaders
from seamline.pipelines.traffic.grouping.latencies import buckets_of, seconds_of
from seamline.pipelines.traffic.reading import reader
from tests.pipelines.top import oracle
from tests.pipelines.top.oracle import Hit, log_of


def top_on(engine, monkeypatch, *inputs, **settings):
    with monkeypatch.context() as patch:
        patch.setattr(api, "start_call", lambda *_: contextlib.nullcontext(Call(engine, None)))
        table = seamline.top(*inputs, **settings)
    return (
        table if table is None else pl.DataFrame(table.toArrow() if engine.name == "spark" else table).rows()
    )


def leading(rows, by, interval, sort, top):
    def start(row):
        return row[0] if interval else 0

    def order(row):
        measure = row[SORTS.index(sort) - len(SORTS)]
        fields = [(value is not None, value) for value in row[bool(interval) :][: len(by)]]
        return start(row), 1 if measure is None else -measure, fields

    return [row for _, some in groupby(sorted(rows, key=order), start) for row in list(some)[: top or None]]


@pytest.mark.parametrize("seed", range(18))
def test_top_agrees_with_the_oracle_for_any_split_size(write, monkeypatch, seed):
    chance, hits = random.Random(seed), oracle.random_hits(seed)
    by = chance.sample(["path", "client", "status", "team"], seed % 4)
    interval, sort = chance.choice([None, None, 7, 86_400]), SORTS[seed // 3] if by else "hits"
    log, add = write(log_of(hits)), {"team": write(oracle.TEAM_LIST, "teams.csv")}
    whole = pl.DataFrame(seamline.top(log, by=by, interval=interval, sort=sort, top=0, add=add)).rows()
    expected = oracle.groups(hits, by, interval)
    assert len(whole) == len(expected)
    for row in whole:
        assert row[-6:-3] == expected[row[:-6]][:3]
        assert list(row[-3:]) == [
            exact and pytest.approx(exact, rel=0.01, abs=0) for exact in expected[row[:-6]][3:]
        ]

    monkeypatch.setattr(groups, "_MOST_GROUPS", chance.choice([3, 1000]))
    monkeypatch.setattr(leaders, "_SPARE_BYTES", chance.choice([0, 10**6]))
    monkeypatch.setattr(answers, "_FEW_ROWS", chance.choice([0, 1000]))
    with LocalEngine(chance.choice([0, 10**8])) as engine:
        engine.grain = chance.choice([1e-6, 5e-6])
        for top in (0, chance.choice([1, 3, 25])):
            found = top_on(engine, monkeypatch, log, by=by, interval=interval, sort=sort, top=top, add=add)
            assert found == leading(whole, by, interval, sort, top)


@pytest.mark.spark
def test_spark_gives_the_same_bytes(write, monkeypatch, tmp_path, spark):
    from seamline.engines.spark.engine import SparkEngine

    log, add = write(log_of(oracle.random_hits(1))), {"team": write(oracle.TEAM_LIST, "teams.csv")}
    question = {"by": ["team", "path"], "sort": "p95", "interval": 60, "top": 3, "add": add}
    with SparkEngine(spark) as engine:
        engine.grain = 1.5e-5
        assert (
            top_on(engine, monkeypatch, log, **question) == pl.DataFrame(seamline.top(log, **question)).rows()
        )
        for settings in ({}, {"by": "path"}):
            top_on(engine, monkeypatch, log, to=tmp_path / "spark.txt", **settings)
            seamline.top(log, to=tmp_path / "local.txt", **settings)
            assert (tmp_path / "spark.txt").read_text() == (tmp_path / "local.txt").read_text() != ""


@given(st.floats(1e-9, 1e8))
def test_a_bucket_stands_for_its_latencies_within_one_percent(seconds):
    assert seconds_of(int(buckets_of(np.array([seconds]))[0])) == pytest.approx(seconds, rel=0.01, abs=0)


def test_whole_milliseconds_come_back_as_they_were():
    seconds = np.array([*range(251), 500, 1000, 2500, 30_000]) / 1000
    assert [seconds_of(bucket) for bucket in buckets_of(seconds).tolist()] == seconds.tolist()


def test_a_scanner_fills_only_bounded_blocks(write, monkeypatch):
    sizes, take = [], groups.GroupCounter.take
    monkeypatch.setattr(groups, "_MOST_TEXT", 1 << 20)
    monkeypatch.setattr(reader, "CHUNK_BYTES", 2 << 20)
    monkeypatch.setattr(
        groups.GroupCounter, "take", lambda self: sizes.append(self.known.text_size) or take(self)
    )
    log = write(log_of(Hit(path=f"/{number:0999}") for number in [*range(9000), 7]))
    assert pl.DataFrame(seamline.top(log, by="path", top=1))["path", "hits"].row(0) == (f"/{7:0999}", 2)
    assert max(sizes) < 3.5e6 < sum(sizes) / 2


def test_spellings_of_one_client_are_one_group(write):
    log = write(log_of(Hit(client=one) for one in ["2001:DB8::1", "2001:db8:0::1", "192.0.2.1"]))
    assert pl.DataFrame(seamline.top(log, by="Client"))["client", "hits"].rows() == [
        ("2001:db8::1", 2),
        ("192.0.2.1", 1),
    ]


def test_no_hits_give_no_rows(write):
    table = seamline.top(write(Hit().line), by="path", interval="1h", where="status=404")
    assert (table.num_rows, table.column_names) == (0, ["start", "path", *SORTS])


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"by": "url"}, "'url' is not one of the fields client, .*bot"),
        ({"by": "network"}, "needs --networks"),
        ({"sort": "p95"}, "needs --by"),
        ({"by": "path", "sort": "p90"}, "one of hits"),
        ({"top": -1}, "0, for all"),
        ({"top": 0, "to": "-"}, "give --by"),
        ({"interval": 0}, "from 1 second"),
    ],
)
def test_a_wrong_question_is_refused(write, settings, message):
    with pytest.raises(seamline.UsageError, match=message):
        seamline.top(write(Hit().line), **settings)
