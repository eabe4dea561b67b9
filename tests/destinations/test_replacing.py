"""What becomes of the file or folder that a result replaces."""

import contextlib
import os
import stat
import struct
import subprocess
import sys
from pathlib import Path

import pytest

from seamline.destinations import drafts
from seamline.destinations.base import Catalogue, Form, Output, Run
from seamline.destinations.choice import choose_destinations
from seamline.destinations.deliver import deliver
from seamline.engines.local import LocalEngine
from seamline.errors import SeamlineError
from seamline.options import OutputOptions

RUN = Run("test", [], "test")
ROOT = Path(__file__).parents[2]
both = pytest.mark.parametrize("name", ["out", "out/"])


@pytest.fixture(autouse=True)
def in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@contextlib.contextmanager
def opened(name):
    [destination] = choose_destinations(OutputOptions((name,)), Catalogue({"text": "lines"}), [])
    with contextlib.closing(destination):
        destination.open(RUN)
        yield destination


def finish(destination, text, encode=bytes):
    with LocalEngine() as engine:
        deliver(
            [Output("lines", engine.spread([text]), None, None, {"text": Form(encode)})], [destination], RUN
        )


def write(name, text=b"new\n", encode=bytes):
    with opened(name) as destination:
        finish(destination, text, encode)


def read(name):
    path = Path(name)
    return b"".join(part.read_bytes() for part in (sorted(path.iterdir()) if path.is_dir() else [path]))


def killed(script):
    """Run Python that ends by `kill()`."""
    start = f"import os; from {__name__} import *; kill = lambda *_: os.kill(os.getpid(), 9)\n"
    paths = os.pathsep.join(filter(None, [str(ROOT), os.environ.get("PYTHONPATH")]))
    done = subprocess.run(
        [sys.executable, "-c", start + script], env=os.environ | {"PYTHONPATH": paths}, check=False
    )
    assert done.returncode == -9


@pytest.mark.parametrize("mode", ["ab", "wb"])
@pytest.mark.parametrize(
    "spelling",
    ["/dev/fd/{}", "/proc/self/fd/{}", "/proc/thread-self/fd/{}", "file:///dev/fd/{}", "link", "fds/{}"],
)
def test_the_file_behind_a_descriptor_is_added_to(spelling, mode):
    with open("kept", mode, buffering=0) as file:
        os.symlink("/dev/fd", "fds")
        os.symlink(f"fds/{file.fileno()}", "link")
        file.write(b"before\n")
        write(spelling.format(file.fileno()))
        file.write(b"after\n")
    assert read("kept") == b"before\nnew\nafter\n"


def test_the_standard_streams_are_added_to():
    Path("log").write_text(
        '192.0.2.1 - - [01/Mar/2024:10:00:00 +0000] "GET /a HTTP/1.1" 200 5\n' * 3 + "junk\n"
    )
    command = (
        f"'{sys.executable}' -m seamline traffic log --table clients --to /dev/stdout --rejects /dev/stderr"
    )
    subprocess.run(f"echo kept | tee out > err; {command} >> out 2>> err", shell=True, check=True)
    assert read("out").startswith(b"kept\nclient,")
    assert read("err").startswith(b"kept\n") and b"junk\n" in read("err")


def test_another_process_keeps_the_file_behind_its_descriptor():
    Path("kept").write_bytes(b"before\n")
    with open("kept", "ab") as file, subprocess.Popen(["cat"], stdin=subprocess.PIPE, stdout=file) as other:
        write(f"/proc/{other.pid}/fd/1")
    assert read("kept") == b"before\nnew\n"


def test_a_descriptor_that_is_not_open_is_refused():
    with pytest.raises(SeamlineError, match="/dev/fd/987: Bad file descriptor"):
        write("/dev/fd/987")


@both
@pytest.mark.parametrize("mode", [0o700, 0o2770, 0o777])
def test_the_mode_is_kept(name, mode):
    write(name, b"old\n")
    os.chmod(name, mode)
    write(name)
    assert (read(name), stat.S_IMODE(os.stat(name).st_mode), os.listdir()) == (b"new\n", mode, ["out"])


def test_a_new_result_has_the_usual_mode():
    write("file")
    write("folder/")
    Path("usual").touch()
    Path("usual folder").mkdir()
    assert os.stat("file").st_mode == os.stat("usual").st_mode
    assert os.stat("folder").st_mode == os.stat("usual folder").st_mode


@both
@pytest.mark.skipif(os.geteuid() != 0, reason="only root gives files away")
def test_the_owner_and_group_are_kept(name, monkeypatch):
    write(name)
    os.chown(name, 1234, 5678)
    os.chmod(name, 0o770)
    write(name)
    assert (os.stat(name).st_uid, os.stat(name).st_gid) == (1234, 5678)

    monkeypatch.setattr(os, "chown", lambda *_: None)  # as for a user outside that group
    write(name)
    assert stat.S_IMODE(os.stat(name).st_mode) == 0o700


@both
def test_an_access_list_is_neither_lost_nor_gained(name):
    nobody = 0xFFFFFFFF
    entries = [(1, 7, nobody), (2, 5, 1234), (4, 0, nobody), (16, 5, nobody), (32, 0, nobody)]
    listed = struct.pack("<I", 2) + b"".join(struct.pack("<HHI", *entry) for entry in entries)
    write(name)
    try:
        os.setxattr(".", "system.posix_acl_default", listed)
    except OSError:
        pytest.skip("this file system has no access lists")
    write(name)
    assert not [attribute for attribute in os.listxattr(name) if "acl" in attribute]
    os.removexattr(".", "system.posix_acl_default")
    os.setxattr(name, "system.posix_acl_access", listed)
    write(name)
    assert os.getxattr(name, "system.posix_acl_access") == listed


@both
def test_the_draft_of_a_private_result_is_private(name):
    write(name)
    os.chmod(name, 0o700)
    open_to_others = []

    def look(text):
        [draft] = Path().glob(".*")
        for file in (path for path in [draft, *draft.rglob("*")] if path.is_file() and path.name != "lock"):
            open_to_others.append(all(step.stat().st_mode & 0o077 for step in [file, *file.parents[:-1]]))
        return text

    write(name, encode=look)
    assert open_to_others == [False]


def test_another_hard_link_keeps_the_old_content_and_the_run_says_so(monkeypatch):
    monkeypatch.setattr(drafts.notes, "warning", (warnings := []).append)
    write("out", b"old\n")
    os.link("out", "snapshot")
    write("out")
    assert (read("out"), read("snapshot")) == (b"new\n", b"old\n")
    assert "hard links keep the old content" in warnings[0]


@both
def test_the_old_result_stays_until_the_new_one_is_on_the_disk(name, monkeypatch):
    def fail(_):
        raise OSError(5, "Input/output error")

    write(name, b"old\n")
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(SeamlineError, match="Input/output error"):
        write(name)
    assert (read(name), os.listdir()) == (b"old\n", ["out"])


@both
def test_the_next_run_removes_a_killed_runs_draft_but_not_a_living_ones(name):
    with opened("slow" + name) as living:
        killed(f"write({name!r}, encode=kill)")
        assert len(os.listdir()) == 2
        write("another")
        finish(living, b"slow\n")
    assert sorted(os.listdir()) == ["another", "slowout"]
    assert read("slowout") == b"slow\n"


def test_a_folder_survives_a_kill_between_its_two_renames():
    write("out/", b"old\n")
    killed("drafts._exchange = lambda *_: False; os.replace = kill; write('out/')")
    assert not os.path.exists("out")
    with opened("out/"):
        pass
    assert (read("out"), os.listdir()) == (b"old\n", ["out"])


def test_a_folder_survives_an_interruption_between_its_two_renames(monkeypatch):
    write("out/", b"older\n")
    monkeypatch.setattr(drafts, "_exchange", lambda *_: False)
    write("out/", b"old\n")
    monkeypatch.setattr(os, "replace", lambda *_: sys.exit(143))
    with pytest.raises(SystemExit):
        write("out/")
    assert (read("out"), os.listdir()) == (b"old\n", ["out"])


def test_markers_and_checksums_do_not_block_a_rerun():
    write("out/", b"old\n")
    for litter in ("_SUCCESS", "._SUCCESS.crc", ".part-000000-0000.txt.crc", ".DS_Store"):
        Path("out", litter).write_text("stale")
    write("out/")
    assert read("out") == b"new\n"


def test_a_file_that_comes_into_the_folder_during_the_run_is_not_lost():
    write("out/", b"")
    with (
        opened("out/") as destination,
        pytest.raises(SeamlineError, match="holds notes, which is not a part"),
    ):
        Path("out/notes").write_text("mine")
        finish(destination, b"new\n")
    assert read("out") == b"mine"


def test_the_folders_above_are_made_and_a_failed_run_leaves_none():
    with opened("a/b/c/"):
        pass
    assert os.listdir() == []
    write("a/b/c/")
    assert read("a/b/c") == b"new\n"
