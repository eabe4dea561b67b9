import gzip
import os
import random
import struct

import pytest

from seamline.engines.local import LocalEngine
from seamline.errors import SeamlineError
from seamline.sources import splits
from seamline.sources.finding import find_sources
from seamline.sources.logs import find_logs, hold_logs
from seamline.sources.splits import Split
from tests.sources.test_bundles import tar_of, text_of

LINE = b"2024-03-01T10:00:00Z up\n"


@pytest.fixture
def make(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write(*names, content=LINE):
        for name in names:
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_bytes(gzip.compress(content) if name.endswith(".gz") else content)

    return write


def names(sources):
    return [source.name for source in sources]


def test_what_tools_leave_is_ignored_unless_it_is_named(make):
    make("d/a", "d/_SUCCESS", "d/.a.crc", "d/_temporary/0/a", "d/ELBAccessLogTestFile", "d/.git/HEAD")
    for given in ("d", "d/*", "d/**"):
        assert names(find_sources([given])) == ["d/a"]
    assert names(find_sources(["d/_temporary", "d/_SUCCESS"])) == ["d/_temporary/0/a", "d/_SUCCESS"]


@pytest.mark.parametrize("glob", ["old", "old/", "*.bak", "x.bak", "old/*", "d/old/x.bak", "d/o*"])
def test_skip_leaves_out_what_was_not_named(make, glob):
    make("d/a", "d/old/x.bak")
    assert names(find_sources(["d"], [glob])) == names(find_sources(["d/**"], [glob])) == ["d/a"]
    assert names(find_sources(["d/old/x.bak"], [glob])) == ["d/old/x.bak"]


def test_a_folder_of_parts_is_one_input(make):
    make("d/out/part-00000.txt", "d/out/day=1/part-00001.txt", "d/mixed/part-0", "d/mixed/notes")
    assert [source.folder_of_parts for source in find_sources(["d"])] == ["", "", "d/out", "d/out"]


def test_all_that_cannot_be_opened_is_named_at_once(make):
    make("d/a")
    make("d/b.tar", content=tar_of({"a": LINE})[:600])
    os.symlink("gone", "d/link")
    with pytest.raises(SeamlineError, match=r"d/b\.tar: .*\nd/link: .*\nabsent: "):
        find_sources(["d", "absent"])


def test_log_jobs_skip_and_name_what_is_no_text(make, caplog):
    make("d/a", "d/b.gz")
    make("d/crashed", content=LINE + bytes(300) + LINE + bytes(300) + LINE)
    make("d/hive", content=b"2024-03-01\x0110:00:00\x01a\x01b\n" * 9)
    make("d/wide", content=LINE.decode().encode("utf-16"))  # which a job then refuses
    make("d/wtmp", content=struct.pack("<hi32s4s32s256s52x", 7, 812, b"pts/0", b"ts/0", b"ann", b"host") * 9)
    make("d/lastlog", content=bytes(292_000) + struct.pack("<i32s256s", 1709287200, b"pts/0", b"host") * 2)
    make("d/core.gz", content=random.Random(1).randbytes(9000))
    os.symlink("gone", "d/link")
    assert names(find_logs(["d"])) == ["d/a", "d/b.gz", "d/crashed", "d/hive", "d/wide"]
    assert all(f"d/{name}: skipped" in caplog.text for name in ("wtmp", "lastlog", "core.gz", "link"))
    assert names(find_logs(["d/wtmp"])) == ["d/wtmp"]
    with pytest.raises(SeamlineError, match="none of the files is a log"):
        find_logs(["d/wtm*"])


@pytest.mark.parametrize(
    "oldest_first",
    [
        "a.log.10.gz a.log.2.gz a.log.1 a.log",
        "syslog.1 syslog.0 syslog",
        "a.log-20240229.gz a.log-20240301 a.log",
        "a.2024-02-29.9.log.gz a.2024-02-29.10.log a.2024-03-01.0.log a.log",
        "a.2.log a.1.log a.log",
        "0.log.20240301-090000.gz 0.log.20240301-100000 0.log",
    ],
)
def test_rotated_files_come_oldest_first(make, oldest_first):
    files = oldest_first.split()
    make("other", *files)
    assert names(find_logs([files[-1], "other", *files[-2::-1]])) == [files[0], "other", *files[1:]]


def test_numbered_servers_keep_their_order(make):
    make(*(files := ["10.0.0.1", "10.0.0.2", "web.1.log", "web.2.log"]))
    assert names(find_logs(files)) == files


@pytest.mark.parametrize("name", ["log", "log.gz"])
def test_a_hole_of_any_size_is_stepped_over(make, monkeypatch, name):
    monkeypatch.setattr(splits, "MAX_LINE", 10_000)
    make(name, content=bytes(3_000_000) + LINE + bytes(100_000) + LINE + bytes(50_000))
    (log,) = find_logs([name])
    assert log.head(len(LINE))[0] == LINE
    assert text_of(log) == 2 * LINE
    for cut in range(1, log.size, 9_973) if log.is_splittable else ():
        chunks = [chunk for ends in ((0, cut), (cut, None)) for chunk in Split(0, log, *ends).chunks(700)]
        assert b"".join(chunk.data[chunk.start : chunk.end].tobytes() for chunk in chunks) == 2 * LINE


def test_a_bundle_may_come_through_a_pipe():
    reading, writing = os.pipe()
    os.write(writing, tar_of({"a.log": LINE, "a.log.1": LINE, "x": LINE}, "w:gz"))
    os.close(writing)
    with LocalEngine() as engine:
        logs = hold_logs(engine, find_logs([f"/dev/fd/{reading}"]), ["x"])
        assert [(log.member, text_of(log)) for log in logs] == [("/a.log.1", LINE), ("/a.log", LINE)]
    os.close(reading)
