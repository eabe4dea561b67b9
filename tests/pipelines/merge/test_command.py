import gzip
import json
import os
import pty
import signal
import subprocess
import sys

import pytest

COMMAND = [sys.executable, "-m", "seamline", "merge"]


@pytest.fixture(autouse=True)
def logs(tmp_path):
    (tmp_path / "a").write_bytes(b"2024-03-01T10:00:02.000000001Z two \xff\r\n\tat \x1b[8mMain\r\n")
    (tmp_path / "b").write_bytes(b"Mar  1 10:00:01 one")


def test_source_labels_each_line_and_a_file_reached_twice_is_read_once(cli):
    done = cli("merge", "a", "b", "./a", "--year", 2024, "--source")
    assert done.stdout == (
        b"b: Mar  1 10:00:01 one\na: 2024-03-01T10:00:02.000000001Z two \xff\r\na: \tat \x1b[8mMain\r\n"
    )
    assert b"stamps with a zone (a) are mixed with stamps without one (b)" in done.stderr


def test_json_lines_go_to_an_archive_and_explain_shows_the_choices(cli, tmp_path):
    piped = gzip.compress(b"2024-03-01 04:00:03 CST three\n")
    options = ["--year", 2024, "--zone", "b=Europe/Paris", "--explain", "--to", "out.jsonl.gz"]
    remarks = cli("merge", "a", "b", "-", *options, stdin=piped).stderr.decode()
    rows = [
        json.loads(line) for line in gzip.decompress((tmp_path / "out.jsonl.gz").read_bytes()).splitlines()
    ]
    assert [row["source"] for row in rows] == ["b", "a", "stdin"]
    assert rows[1] == {
        "time": "2024-03-01T10:00:02.000000001Z",
        "source": "a",
        "line": 1,
        "record": "2024-03-01T10:00:02.000000001Z two %FF\r\n\tat \x1b[8mMain",
        "sequence": 2,
        "level": "",
    }
    assert (
        "b: layout '%b %d %H:%M:%S' at the start of the line; zone Europe/Paris; year 2024 (from --year); "
        "records 1; first 2024-03-01T09:00:01Z; last 2024-03-01T09:00:01Z"
    ) in remarks
    assert "stdin: the zone abbreviation CST is ambiguous" in remarks


def test_a_format_for_one_file_leaves_the_others_to_detection(cli):
    done = cli("merge", "a", "-", "--time-format", "%d/%m/%Y %T", stdin=b"02/03/2024 00:00:00 last\n")
    assert done.stdout.endswith(b"Main\r\n02/03/2024 00:00:00 last\n")


def test_years_far_away_are_ordered_too(cli):
    lines = [b"%04d-01-01T00:00:00Z\n" % year for year in (9999, 2024, 1601, 3000, 1)]
    assert cli("merge", stdin=b"".join(lines)).stdout == b"".join(sorted(lines))


def test_a_terminal_obeys_the_labels_colours_and_not_the_logs(tmp_path):
    screen, terminal = pty.openpty()
    environment = {name: value for name, value in os.environ.items() if name != "NO_COLOR"}
    subprocess.run([*COMMAND, "a", "--source"], stdout=terminal, cwd=tmp_path, env=environment, check=True)
    os.close(terminal)
    with open(screen, "rb", buffering=0) as shown:
        assert b"\x1b[36ma:\x1b[0m \tat \\x1b[8mMain" in shown.read(4096)


def test_many_files_need_few_descriptors(tmp_path):
    (tmp_path / "many").mkdir()
    for number in range(300):
        (tmp_path / "many" / str(number)).write_bytes(b"%d x\n" % (1700000000 + number))
    limited = ["sh", "-c", 'ulimit -n 64 && exec "$@"', "sh", *COMMAND, "many"]
    done = subprocess.run(limited, cwd=tmp_path, capture_output=True)
    assert done.stdout == b"".join(b"%d x\n" % (1700000000 + number) for number in range(300))


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_scratch_files_are_private_and_go_when_the_run_is_stopped(tmp_path, number):
    (scratch := tmp_path / "scratch").mkdir()
    # A shell's background jobs inherit an ignored SIGINT.
    start = "import signal as s, seamline.cli.main as m; s.signal(s.SIGINT, s.default_int_handler); m.main()"
    environment = os.environ | {"TMPDIR": str(scratch)}
    with subprocess.Popen(
        [sys.executable, "-c", start, "merge"], stdin=subprocess.PIPE, env=environment
    ) as process:
        process.stdin.write(b"1700000000 x\n" * 300_000)  # more than a pipe holds, so the copy has begun
        process.stdin.flush()
        (folder,) = scratch.iterdir()
        assert folder.stat().st_mode & 0o077 == 0
        process.send_signal(number)
        process.stdin.close()
        assert process.wait(60) == 128 + number
    assert not list(scratch.iterdir())


def test_a_terminal_shows_levels_and_matches_in_colour(tmp_path):
    (tmp_path / "a").write_bytes(b"2024-03-01T10:00:02Z ERROR id=7 \x1b[8m error\n")
    screen, terminal = pty.openpty()
    environment = {name: value for name, value in os.environ.items() if name != "NO_COLOR"}
    subprocess.run(
        [*COMMAND, "a", "--grep", r"id=\d"], stdout=terminal, cwd=tmp_path, env=environment, check=True
    )
    os.close(terminal)
    with open(screen, "rb", buffering=0) as shown:
        assert b"Z \x1b[31mERROR\x1b[22;39m \x1b[7mid=7\x1b[27m \\x1b[8m error" in shown.read(4096)
