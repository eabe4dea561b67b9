import gzip
import os
import random
import re
import tarfile
from datetime import timedelta

import pytest

from seamline.engines.local import LocalEngine
from seamline.errors import SeamlineError
from seamline.pipelines.merge import index as index_module
from seamline.pipelines.merge.index import index_files
from seamline.pipelines.merge.options import MergeOptions, Selection
from seamline.pipelines.merge.plan import plan_files
from seamline.pipelines.merge.reading import scan
from seamline.pipelines.merge.sort import sort_slices
from seamline.sources.finding import find_sources
from tests.pipelines.merge.conftest import merge_on
from tests.pipelines.merge.oracle import OPTIONS, write_logs

LINE = b"2024-03-01T10:00:%02dZ some text\n"


def check(engine, paths, records, inputs=None, **options):
    text, table = merge_on(engine, inputs or paths, **OPTIONS, **options)
    assert text == b"".join(record.text for record in records)
    assert table.select("time", "source", "line", "sequence").rows() == [
        (record.time, str(paths[record.input]), record.line, place) for place, record in enumerate(records, 1)
    ]


def slices_of(engine, path):
    index = index_files(engine, find_sources([str(path)]), MergeOptions())
    return sort_slices(engine, plan_files(engine, index, MergeOptions()), False)


@pytest.mark.parametrize("seed", range(60))
def test_the_output_is_the_records_stably_sorted_for_any_split_size(tmp_path, seed):
    chance = random.Random(seed)
    paths, records = write_logs(tmp_path, chance, files=chance.randint(1, 5), most_records=90)
    with LocalEngine(memory=chance.choice([0, 1 << 20])) as engine:
        engine.grain = chance.choice([20, 100, 400, 2000, 10**7]) / (8 << 20)
        check(engine, paths, records)
        if records:
            since = chance.choice(records).time
            until = since + timedelta(seconds=chance.choice([1, 10, 3000]))
            kept = [record for record in records if since <= record.time < until]
            check(engine, paths, kept, since=since, until=until)


def check_an_incident(engine, folder, chance, files):
    """A bundle, with one host's clock off, cut down by filters."""
    paths, records = write_logs(folder, chance, files, most_records=120)
    with tarfile.open(bundle := folder / "b.tar.gz", "w:gz") as tar:
        for path in paths:
            tar.add(path, path.name)
    shift = chance.choice([-3600, -0.25, 40])
    records = [one._replace(time=one.time + timedelta(seconds=shift * (one.input == 0))) for one in records]
    wanted, unwanted = (
        chance.choice(["", "MAIN .", "^caused", "banner", ":[03]0"]),
        chance.choice(["2020", "$x"]),
    )
    level = chance.choice([None, "info", "warn"])
    dropped = {None: [], "info": ["debug"], "warn": ["debug", "info"]}[level]
    kept = [
        one
        for one in sorted(records)
        if re.search(wanted.encode(), one.text, re.I | re.M)
        and not re.search(unwanted.encode(), one.text)
        and one.level not in dropped
    ]
    selection = Selection((wanted,), (unwanted,), True, level)
    names = [f"{bundle}/{path.name}" for path in paths]
    check(engine, names, kept, [bundle], selection=selection, shifts=(f"0-*={shift}s",))


@pytest.mark.parametrize("seed", range(50))
def test_filters_shifts_and_bundles_agree_with_the_oracle_for_any_split_size(tmp_path, monkeypatch, seed):
    chance = random.Random(seed)
    for name in ("CHUNK_BYTES", "_SKIMMED_CHUNK"):
        monkeypatch.setattr(scan, name, chance.choice([200, 1500, 1 << 20]))
    monkeypatch.setattr(scan, "SIEVE", chance.choice([1, 3, 31]))
    with LocalEngine(memory=chance.choice([0, 1 << 20])) as engine:
        engine.grain = chance.choice([100, 400, 2000, 10**7]) / (8 << 20)
        check_an_incident(engine, tmp_path, chance, files=chance.randint(1, 4))


def test_both_engines_cut_an_incident_alike(engine, tmp_path):
    engine.grain = 1 / 1000
    check_an_incident(engine, tmp_path, random.Random(1), files=9)


def test_both_engines_agree_with_the_oracle(engine, tmp_path):
    paths, records = write_logs(tmp_path, random.Random(3), files=9, most_records=200)
    engine.grain = 1 / 1000
    check(engine, paths, records)


@pytest.mark.parametrize("order", ["one stamp", "reversed", "shuffled", "two clocks"])
def test_slices_are_even_whatever_the_order(tmp_path, order):
    seconds = {
        "one stamp": [0] * 100_000,
        "reversed": range(100_000, 0, -1),
        "shuffled": random.Random(0).sample(range(100_000), 100_000),
        "two clocks": [row + row % 2 * 10**6 for row in range(100_000)],
    }[order]
    (tmp_path / "a").write_bytes(b"".join(b"%d %52d\n" % (1700000000 + second, 0) for second in seconds))
    with LocalEngine() as engine:
        engine.grain = 1 / 16
        sizes = slices_of(engine, tmp_path / "a").map(lambda part: len(part.order)).collect()
    assert sum(sizes) == 100_000
    assert len(sizes) > 3
    assert max(sizes) < 2 * 100_000 / len(sizes)


def test_a_growing_file_is_read_up_to_its_size_at_the_start(tmp_path):
    path = tmp_path / "a"
    path.write_bytes(LINE % 2 + (LINE % 1)[:-6])
    with LocalEngine() as engine:
        slices = slices_of(engine, path)
        with path.open("ab") as file:
            file.write(b" text\n" + LINE % 0)
        (part,) = slices.collect()
    assert part.text().tobytes() == b"2024-03-01T10:00:01Z some\n" + LINE % 2


@pytest.mark.parametrize(
    ("content", "replace", "cause"),
    [
        (LINE % 1, False, "truncated"),
        (LINE % 7 * 9, False, "rewritten"),
        (b"no stamps any more\n" * 9, False, "rewritten"),
        (LINE % 1 * 3, True, "replaced"),
    ],
)
def test_a_file_that_changes_between_the_passes_is_named(tmp_path, content, replace, cause):
    path = tmp_path / "a.log"
    path.write_bytes(LINE % 1 * 3)
    with LocalEngine() as engine:
        slices = slices_of(engine, path)
        if replace:
            os.rename(path, tmp_path / "a.log.1")
        path.write_bytes(content)
        with pytest.raises(SeamlineError, match=f"a.log: .*{cause}"):
            slices.collect()


def test_a_damaged_archive_is_named(tmp_path):
    (tmp_path / "a.gz").write_bytes(gzip.compress(LINE % 1 * 90_000)[:-20])
    with LocalEngine() as engine, pytest.raises(SeamlineError, match=r"a\.gz: the archive is damaged"):
        slices_of(engine, tmp_path / "a.gz")


def test_a_record_of_ten_megabytes_is_fine_and_one_past_the_limit_is_named(tmp_path, monkeypatch):
    big = LINE % 3 + b"\tat a frame of the trace\n" * 400_000
    (tmp_path / "a").write_bytes(LINE % 4 + big + LINE % 2)
    with LocalEngine() as engine:
        assert merge_on(engine, [tmp_path / "a"])[0] == LINE % 2 + big + LINE % 4
        monkeypatch.setattr(index_module, "MAX_RECORD", len(big) - 1)
        with pytest.raises(SeamlineError, match="a:2: the record is longer than"):
            slices_of(engine, tmp_path / "a")
