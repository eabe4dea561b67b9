"""What a task, the shuffle and the driver get, for made-up files of many terabytes."""

import pickle
import random
from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl
import pytest

from seamline.engines.base import MIB
from seamline.engines.local import LocalEngine
from seamline.pipelines.merge import cuts, plan, seams, sort
from seamline.pipelines.merge.blocks import LINE_BITS, MEMORY_PER_LINE, Blocks, Log
from seamline.pipelines.merge.index import index_files, scan_tasks
from seamline.pipelines.merge.options import MergeOptions, Selection
from seamline.pipelines.merge.reading.reader import RecordReader
from seamline.pipelines.merge.sizes import Sizes, block_size, sizes_for
from seamline.sources.files import Source
from seamline.sources.finding import find_sources
from tests.pipelines.merge.conftest import merge_on
from tests.pipelines.merge.oracle import write_logs
from tests.pipelines.merge.test_pipeline import check

GB, LINE, MONTH = 10**9, 128, 30 * 86_400 * 10**9


@pytest.fixture
def cluster():
    with LocalEngine() as engine:
        engine.name, engine.grain, engine.cores = "spark", 16, 1000
        yield engine


def write_steady(folder, files, lines):
    for file in range(files):
        text = b"".join(b"%d.%03d %80d\n" % (1700000000 + row, file, row) for row in range(lines))
        (folder / f"{file}.log").write_bytes(text)
    return sorted(folder.glob("*.log"))


def steady_blocks(size, block, share):
    """The first `share` of a sorted file that lasts a month."""
    offsets = np.arange(0, int(size * share), block)
    times, ones = (offsets / size * MONTH).astype(np.int64), np.ones_like(offsets)
    lines, ends = ones * (block // LINE), times + int(block / size * MONTH)
    return Blocks(
        np.array([offsets // LINE + 1, offsets, ones * block, lines, 0 * ones, times, times, ends, lines])
    )


@pytest.mark.parametrize(
    ("files", "size"), [(1000, 50 * MIB), (20, 500 * GB), (1000, 10 * GB), (1000, 512 * GB)]
)
def test_sorted_files_of_any_size_shuffle_only_their_index(cluster, tmp_path, files, size):
    logs = [Log(Source(f"{at}.log", f"/logs/{at}.log", size), None, None) for at in range(files)]
    weight = files * (size + size // LINE * MEMORY_PER_LINE)
    sizes, block = sizes_for(cluster, weight, files, 0), block_size(cluster, files * size, files)
    splits = [split for task in scan_tasks(cluster, dict(enumerate(logs))) for split, _ in task]
    tasks = -(-weight // sizes.task)
    times = np.linspace(0, MONTH, tasks + 1).astype(np.int64)
    time_cuts = cuts.TimeCuts(times, np.zeros_like(times))

    blocks = steady_blocks(size, block, files / len(splits))
    sent = list(plan.deal_blocks(RecordReader(logs, MergeOptions()), time_cuts, sizes.slice, blocks))
    assert all(isinstance(item, Blocks) for _, item in sent)  # no record is dealt
    assert sum(item.size.sum() for _, item in sent) < 1.25 * blocks.size.sum()
    assert len(sent) * len(splits) < 1.1 * files * tasks + 2 * len(splits) < 20_000_000  # shuffle blocks

    index_bytes = len(pickle.dumps(blocks))
    assert max(index_bytes, index_bytes * len(splits) // tasks) < 96 * MIB  # of the largest task
    assert sizes.slice <= 128 * MIB and sizes.task <= max(256 * MIB, weight // 16_000)
    assert block * files <= sizes.slice / 4  # what a slice reads and does not keep

    with LocalEngine() as engine:
        (summary,) = index_files(
            engine, find_sources([str(*write_steady(tmp_path, 1, 9))]), MergeOptions()
        ).splits
    each_split = len(pickle.dumps(summary)) + 8 * (2 + len(seams.Seam._fields))
    assert each_split * len(splits) + 16 * tasks < 16 * MIB  # to the driver


def test_files_that_keep_step_are_cut_evenly():
    """Each of the thousand files gives less than one sample to a stretch."""
    blocks, stretches = steady_blocks(GB, MIB, 1), 40
    files = [Blocks(blocks.table.copy()) for _ in range(1000)]
    for number, file in enumerate(files):
        file.position[:] += number << LINE_BITS
    weight = 1000 * int(blocks.weights.sum()) // stretches
    with LocalEngine() as engine:
        records = engine.spread(files).map(plan.weighed)
        found = cuts.cut_evenly(engine, records, weight, (0, 0, MONTH, 0), eras=[MONTH // 2])
    assert found.stretches <= stretches + 2
    assert np.diff(found.times).max() < 1.25 * MONTH / stretches


@pytest.mark.spark
def test_spark_stitches_and_cuts_in_partitioned_windows(spark, tmp_path, monkeypatch):
    from seamline.engines.spark.engine import SparkEngine

    plans = []
    with SparkEngine(spark) as engine:
        rows, engine.grain = engine.rows, 1 / 500

        def seeing(frame):
            plans.append(frame.to_native()._jdf.queryExecution().executedPlan().toString())
            return rows(frame)

        monkeypatch.setattr(engine, "rows", seeing)
        paths = write_steady(tmp_path, 2, 400)
        assert merge_on(engine, paths)[1]["sequence"].to_list() == list(range(1, 801))
    assert len(plans) == 2
    for text, key in zip(plans, ("input", "era"), strict=True):
        windows = [line for line in text.splitlines() if "Window [" in line]
        assert windows and all(f"windowspecdefinition({key}#" in line for line in windows)
        assert "SinglePartition" not in text


@pytest.mark.parametrize("seed", range(8))
def test_a_task_cuts_a_long_stretch_into_slices(tmp_path, monkeypatch, seed):
    chance = random.Random(seed)
    sizes = Sizes(chance.choice([700, 3000]), chance.choice([9000, 10**6]), False)
    monkeypatch.setattr(plan, "sizes_for", lambda *_: sizes)
    monkeypatch.setattr(sort, "_TASK_ROOM", chance.choice([0, MIB]))
    with LocalEngine() as engine:
        engine.grain = 2000 / (8 << 20)
        check(engine, *write_logs(tmp_path, chance, files=4, most_records=90))


@pytest.mark.parametrize("selection", [Selection(), Selection(grep_not=("7",))])
def test_a_numbered_merge_gathers_once(tmp_path, monkeypatch, selection):
    paths, parsed, parse = write_steady(tmp_path, 3, 9000), [], RecordReader.parse

    def counting(reader, blocks, *rest):
        parsed.append(blocks.size.sum())
        return parse(reader, blocks, *rest)

    monkeypatch.setattr(RecordReader, "parse", counting)
    with LocalEngine() as engine:
        engine.grain = 1 / 16
        table = merge_on(engine, paths, selection)[1]
    assert table["sequence"].equals(pl.int_range(1, len(table) + 1, eager=True), check_names=False)
    assert len(parsed) > 5 and sum(parsed) < 1.2 * sum(path.stat().st_size for path in paths)


def test_many_tasks_scan_a_file_with_no_years(tmp_path):
    times = [datetime(2021, 6, 1, tzinfo=UTC) + timedelta(days=3 * row) for row in range(300)]
    (tmp_path / "a.log").write_text("".join(f"{time:%b %d %T} host a\n" for time in times))
    with LocalEngine() as engine:
        engine.grain = 500 / (8 << 20)
        assert len(index_files(engine, find_sources([str(tmp_path / "a.log")]), MergeOptions()).splits) > 9
        assert merge_on(engine, [tmp_path / "a.log"], year=2021)[1]["time"].to_list() == times
