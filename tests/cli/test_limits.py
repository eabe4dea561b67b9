"""Input past a limit is refused, within a cap on memory that reading it whole would break."""

import gzip
import subprocess
import sys

import pytest

MIB = 1 << 20
HIT = b'192.0.2.1 - - [01/Mar/2024:10:00:00 +0000] "GET /a HTTP/1.1" 200 5\n'
# Stops the command as soon as its resident memory passes 1 GiB.
CAPPED = """
import os, resource, sys, threading, time
def guard():
    while resource.getrusage(resource.RUSAGE_SELF).ru_maxrss < 1 << (30 if sys.platform == "darwin" else 20):
        time.sleep(0.01)
    os._exit(99)
if os.fork():  # a new process, since the peak that was inherited from the test runner would count
    sys.exit(os.waitstatus_to_exitcode(os.wait()[1]))
threading.Thread(target=guard, daemon=True).start()
from seamline.cli.main import main
main()
"""


@pytest.mark.parametrize("compressed", [False, True])
@pytest.mark.parametrize(
    ("command", "first"), [("ranges union", b"10.0.0.1\n"), ("merge", HIT), ("traffic", HIT)]
)
def test_a_line_without_end(tmp_path, command, first, compressed):
    with (tmp_path / "input").open("wb") as file:
        if compressed:
            file.write(gzip.compress(first) + gzip.compress(b"x" * 16 * MIB) * 256)
        else:
            file.write(first + b"x")  # NULs alone would be a hole
            file.truncate(4096 * MIB)
    done = subprocess.run(
        [sys.executable, "-c", CAPPED, *command.split(), "input"], cwd=tmp_path, capture_output=True
    )
    assert (done.returncode, done.stdout) == (1, b""), done.stderr
    assert b"input:2: the line is longer than 64 MiB" in done.stderr


def test_a_json_value_without_end(tmp_path):
    (tmp_path / "input").write_bytes(
        gzip.compress(b'{"a": [\n') + gzip.compress(b'"abcdefghijklmnopqrstuvwxyz",\n' * 500_000) * 256
    )
    done = subprocess.run(
        [sys.executable, "-c", CAPPED, "ranges", "union", "input"], cwd=tmp_path, capture_output=True
    )
    assert done.returncode == 1
    assert b"input:1: a JSON value is over 64 MiB" in done.stderr
