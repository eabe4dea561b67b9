import gzip
import os
import resource
import shutil

import pytest

from seamline.pipelines.monitor.following.follower import Follower, Memory
from tests.pipelines.monitor.rig import Rig, line


@pytest.fixture
def log(tmp_path):
    (tmp_path / "a.log").write_bytes(line(0, "old"))
    return tmp_path / "a.log"


def append(path, content):
    with path.open("ab") as file:
        file.write(content)


def follow(pattern, from_start=False, memory=None):
    rig = Rig(follower=Follower([str(pattern)], from_start, memory))
    rig.settle()
    return rig


def stop(rig):
    follower = rig.watcher.follower
    follower.close()
    return Memory(follower.take_changes(), follower.since)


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
    memory = stop(follow(log))
    append(log, line(1, "missed"))
    log.rename(log.with_name("archived"))
    log.write_bytes(line(2, "new"))
    assert sections(follow(log, memory=memory)) == ["missed", "new"]


def test_lines_that_came_while_it_was_stopped_on_an_empty_file(log, caplog):
    log.write_bytes(b"")
    memory = stop(follow(log))
    append(log, line(1, "copied"))
    shutil.copy(log, log.with_name("a.log.1"))
    log.write_bytes(line(2, "new"))
    assert sections(follow(log, memory=memory)) == ["copied", "new"]
    assert "not read" not in caplog.text


def test_old_rotated_files_stay_unread_while_the_middle_one_is_read(log):
    log.with_name("a.log.1.gz").write_bytes(gzip.compress(line(0, "ancient") * 2))
    memory = stop(follow(log))
    append(log, line(1, "first"))
    log.with_name("a.log.1.gz").rename(log.with_name("a.log.3.gz"))
    log.with_name("a.log.2.gz").write_bytes(gzip.compress(log.read_bytes()))
    log.with_name("a.log.1").write_bytes(line(2, "middle"))
    log.write_bytes(line(3, "new"))
    assert sections(follow(log, memory=memory)) == ["first", "middle", "new"]


def test_a_copy_beside_the_target_of_a_link(log, tmp_path):
    (tmp_path / "links").mkdir()
    (link := tmp_path / "links/current").symlink_to(log)
    memory = stop(follow(link))
    append(log, line(1, "copied"))
    shutil.copy(log, log.with_name("a.log-20240301"))
    log.write_bytes(line(2, "new"))
    assert sections(follow(link, memory=memory)) == ["copied", "new"]


@pytest.mark.parametrize("backup", [None, "a.log~", "a.log.bak"])
def test_a_longer_copy_in_its_place_is_read_on(log, backup):
    append(log, line(0, "b") + line(0, "c"))
    rig = follow(log)
    log.with_name(".part").write_bytes(log.read_bytes() + line(1, "more"))
    if backup:
        log.rename(log.with_name(backup))
    log.with_name(".part").rename(log)
    assert sections(rig) == ["more"]


def test_a_log_of_equal_lines_is_not_taken_for_its_predecessor(log):
    rig = follow(log, from_start=True)
    log.rename(log.with_name("a.log.1"))
    log.write_bytes(line(0, "old") * 3)
    assert sections(rig) == ["old"] * 4


def test_the_note_names_the_file_whose_lines_may_be_lost_and_no_other(log, caplog):
    append(log, line(0, "b"))
    rig = follow(log)
    log.rename(log.with_name("a.log.1"))
    log.write_bytes(line(1, "second"))
    rig.settle(after=0.6)
    memory = stop(rig)
    log.with_name("a.log.1").unlink()
    log.write_bytes(line(2, "third"))
    assert sections(follow(log, memory=memory)) == ["third"]
    (note,) = (message for message in caplog.messages if "not read" in message)
    assert note.startswith(f"{log} is gone or was truncated")


def test_a_damaged_archive_gives_what_it_can_and_says_so(log, caplog):
    memory = stop(follow(log))
    append(log, line(1, "saved") * 9000)
    log.with_name("a.log.1.gz").write_bytes(gzip.compress(log.read_bytes()) + gzip.compress(line(1))[:20])
    log.unlink()
    assert sections(follow(log, memory=memory))[:3000] == ["saved"] * 3000
    assert "a.log.1.gz: the archive is damaged" in caplog.text


def test_more_files_than_descriptors(tmp_path):
    usual = resource.getrlimit(resource.RLIMIT_NOFILE)
    for number in range(300):
        (tmp_path / f"{number}.log").write_bytes(line(0, f"s{number}"))
    resource.setrlimit(resource.RLIMIT_NOFILE, (len(os.listdir("/proc/self/fd")) + 100, usual[1]))
    try:
        rig = follow(tmp_path / "*.log", from_start=True)
        for number in range(300):
            append(tmp_path / f"{number}.log", line(1, f"s{number}"))
        assert sections(rig) == sorted([f"s{number}" for number in range(300)] * 2)
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, usual)
