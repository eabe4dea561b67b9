"""A DataFrame of lines gives what its files would, however its rows are partitioned."""

import gzip
import random

import narwhals as nw
import polars as pl
import pytest

import seamline
from seamline.engines import local
from seamline.engines.local import LocalEngine
from seamline.pipelines.merge.options import MergeOptions
from seamline.pipelines.merge.reading import frames
from tests.pipelines.merge.oracle import write_logs

SETTINGS = {"zone": {"*-ny": "America/New_York"}, "year": 2023}


@pytest.mark.parametrize("seed", range(16))
def test_lines_agree_with_the_oracle_for_any_partitioning(tmp_path, monkeypatch, seed):
    chance = random.Random(seed)
    monkeypatch.setattr(local, "_ROWS_PER_PART", chance.choice([2, 7, 50]))
    paths, records = write_logs(tmp_path, chance, files=3, most_records=40)
    rows = []
    for path in paths:
        text = path.read_bytes()
        text = gzip.decompress(text) if text.startswith(b"\x1f\x8b") else text
        text = b"" if text == b"\xef\xbb\xbf" else text
        rows += [(path.name, line, row) for line, row in enumerate(text.splitlines(keepends=True), 1)]
    chance.shuffle(rows)
    lines = pl.DataFrame(rows, {"source": pl.String, "line": pl.Int64, "text": pl.Binary}, orient="row")
    merged = seamline.merge(lines, **SETTINGS)
    assert merged.select("time", "source", "line").rows() == [
        (record.time, paths[record.input].name, record.line) for record in records
    ]
    assert merged["record"].to_list() == seamline.merge(paths, **SETTINGS)["record"].to_pylist()


def test_one_source_is_read_by_many_tasks(engine):
    lines = pl.DataFrame(
        {"value": [f"Mar 13 15:04:{row:02} a" if row % 3 == 0 else "\tat b" for row in range(60)]}
    )
    given = engine.spread(list(lines.iter_slices(20))).frame(lines.schema)
    if engine.name == "local":
        engine.rows = lambda frame: engine.spread(list(frame.collect().to_native().iter_slices(20)))
    _, records = frames.index_frames(engine, [given], MergeOptions())
    seen = records.transform(lambda part, own: [(part, sum(len(one.times) for one in own))]).collect()
    assert seen == [(0, 7), (1, 7), (2, 6)]


def test_a_head_does_not_settle_the_order_of_day_and_month(monkeypatch):
    monkeypatch.setattr(frames, "_HEAD", 100)
    lines = pl.LazyFrame({"value": ["03/03/2024 10:00:00 a"] * 20 + ["03/04/2024 10:00:00 b"]})
    with LocalEngine() as engine, pytest.raises(seamline.SeamlineError, match="day and month"):
        frames.index_frames(engine, [nw.from_native(lines)], MergeOptions())
