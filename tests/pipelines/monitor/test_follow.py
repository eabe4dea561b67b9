import shutil

import pytest

from seamline.pipelines.monitor.reading.follow import Follower
from tests.pipelines.monitor.rig import Rig, line


@pytest.fixture
def log(tmp_path):
    (tmp_path / "a.log").write_bytes(line(0, "old"))
    return tmp_path / "a.log"


def append(path, content):
    with path.open("ab") as file:
        file.write(content)


def follow(pattern, from_start=False, places=None):
    rig = Rig(follower=Follower([str(pattern)], from_start, places))
    rig.settle()
    return rig


def sections(rig):
    for _ in range(2):
        rig.settle(after=0.6)
    rig.end()
    return sorted(row["section"][1:] for row in rig.rows("reports") for _ in range(row["hits"]))


@pytest.mark.parametrize(("from_start", "expected"), [(False, ["half"]), (True, ["half", "old"])])
def test_a_half_written_line_waits_for_its_end(log, from_start, expected):
    append(log, line(1, "half")[:50])
    rig = follow(log, from_start)
    append(log, line(1, "half")[50:])
    assert sections(rig) == expected
    assert rig.watcher.counts["rejected"] == 0


@pytest.mark.parametrize("pattern", ["a.log", "a.log*"])
def test_rename_rotation_drains_the_old_file(log, pattern):
    rig = follow(log.with_name(pattern))
    old = log.rename(log.with_name("a.log.1"))
    log.write_bytes(line(1, "new"))
    rig.settle(after=0.6)
    append(old, line(1, "straggler"))
    assert sections(rig) == ["new", "straggler"]


@pytest.mark.parametrize("pattern", ["a.log", "a.log*"])
@pytest.mark.parametrize("looks_between", [True, False])
def test_copy_and_truncate_loses_and_repeats_nothing(log, pattern, looks_between):
    rig = follow(log.with_name(pattern), from_start=True)
    append(log, line(1, "unread"))
    shutil.copy(log, log.with_name("a.log.1"))
    if looks_between:
        rig.settle(after=0.6)
    log.write_bytes(line(2, "new") * 3)  # longer than before, so its size does not give it away
    assert sections(rig) == ["new", "new", "new", "old", "unread"]


def test_new_files_are_read_from_their_start_and_strangers_do_no_harm(log):
    rig = follow(log.with_name("*"))
    log.with_name("b.log").write_bytes(line(1, "b"))
    log.with_name("c.gz").write_bytes(b"\x1f\x8b\x08\n")
    log.with_name("notes").write_bytes(b"not a log\n" * 200)
    assert sections(rig) == ["b"]
    assert rig.watcher.counts["rejected"] == 200


def test_the_header_is_learnt_when_following_from_the_end(log, caplog):
    log.write_bytes(b"status,date,request,remotehost\n200,1709287200,GET /old HTTP/1.1,h\n")
    rig = follow(log)
    append(log, b"200,1709287201,GET /new HTTP/1.1,h\njunk\n")
    assert sections(rig) == ["new"]
    assert "a.log:4: " in caplog.text


def test_resuming_finds_a_file_that_was_rotated_meanwhile(log):
    places = follow(log).watcher.places()
    append(log, line(1, "missed"))
    log.rename(log.with_name("archived"))
    log.write_bytes(line(2, "new"))
    assert sections(follow(log, places=places)) == ["missed", "new"]
