import contextlib
import json
import resource
import signal
import subprocess
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import polars as pl
import pytest

from seamline.errors import SeamlineError
from seamline.pipelines.monitor import senders
from seamline.pipelines.monitor.rendering.appender import Appender
from seamline.pipelines.monitor.state import Batch, StateFile
from tests.pipelines.monitor.rig import line

BURST = b"".join(line(second, "<!channel>") * 30 for second in range(8))


@contextlib.contextmanager
def webhook(*statuses):
    """A server that answers with these statuses, and then with 200."""
    posts, answers = [], list(statuses)

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            posts.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(answers.pop(0) if answers else 200)
            self.end_headers()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/hook-secret", posts
        server.shutdown()


@contextlib.contextmanager
def running(folder, *arguments):
    command = [sys.executable, "-m", "seamline", "monitor", *arguments]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        watchdog = threading.Timer(120, process.kill)
        watchdog.start()
        try:
            yield process
        finally:
            watchdog.cancel()
            process.kill()


def eventually(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


def test_a_webhook_is_retried_and_its_text_is_inert(cli):
    with webhook(503) as (url, posts):
        done = cli("monitor", "--window", 3, "--webhook", url, "--fail-on-alert", stdin=BURST, code=3)
    assert posts[0] == posts[1]
    assert (posts[1]["state"], posts[1]["hits"], len(posts)) == ("firing", 60, 2)
    assert posts[1]["text"].startswith("High traffic generated an alert - hits = 60")
    assert "<" not in posts[1]["text"]
    assert b"hook-secret" not in done.stderr


def test_a_refused_alert_fails_the_run(cli):
    with webhook(404) as (url, _):
        done = cli("monitor", "--window", 3, "--webhook", url, stdin=BURST, code=1)
    assert b"HTTP 404" in done.stderr
    assert b"High traffic" in done.stdout


def test_a_stuck_destination_holds_up_nothing_and_loses_nothing(monkeypatch, caplog):
    monkeypatch.setattr(senders, "_PATIENCE_AT_EXIT", 0)
    store, release, got = StateFile(None), threading.Event(), []
    targets = [
        senders.Target("stuck", ["reports"], lambda *_: release.wait()),
        senders.Target("well", ["reports"], lambda _, __, rows: got.append(rows.item())),
    ]
    store.room = 4000
    sending = senders.Senders(store, targets)
    for number in range(30):
        store.commit(
            [Batch(target.name, "reports", pl.DataFrame({"n": [number]})) for target in targets], None
        )
        sending.wake()
        while "well" in store.waiting():
            time.sleep(0.001)
    assert got == list(range(30))
    assert store.waiting() == {"stuck": 30}
    assert sending.is_pressed()
    assert "stuck: its queue is full" in caplog.text
    with pytest.raises(SeamlineError, match="30 rows did not reach"):
        sending.finish()
    release.set()


def test_resuming_after_a_kill_repeats_no_alert_and_loses_no_hit(cli, tmp_path):
    (tmp_path / "a.log").write_bytes(BURST)
    arguments = [
        "--follow",
        "a.log",
        "--from-start",
        "--state",
        "state",
        "--window",
        "30",
        "--threshold",
        "1",
        "--format",
        "jsonl",
    ]
    with running(tmp_path, *arguments) as first:
        assert json.loads(first.stdout.readline())["state"] == "firing"
        assert b"another monitor" in cli("monitor", *arguments, code=1).stderr
        first.kill()
        before = first.stdout.read()
    with (tmp_path / "a.log").open("ab") as log:
        log.write(line(8) * 7 + line(20) * 3 + line(40) * 3)
    with running(tmp_path, *arguments) as second:
        after = second.stdout.readline()
        second.send_signal(signal.SIGTERM)
        after += second.stdout.read()
        assert second.wait() == 0
        assert b"read 13 lines: 13 counted" in second.stderr.read()
    rows = list(map(json.loads, (before + after).splitlines()))
    assert sum(row["hits"] for row in rows if row["table"] == "reports") == 253
    assert [row["state"] for row in rows if row["table"] == "alerts"] == ["resolved"]


@pytest.mark.service
def test_databases_get_each_hit_once_across_kills(store, tmp_path):
    def stored():
        return sum(hits for (hits,) in store.rows("reports", "hits"))

    arguments = [
        "--follow",
        "a.log",
        "--from-start",
        "--state",
        "state",
        "--to",
        store.url,
        "--window",
        "200",
        "--threshold",
        "1",
    ]
    for turn in range(4):
        with (tmp_path / "a.log").open("ab") as log:
            log.write(b"".join(line(30 * turn + second) * 20 for second in range(30)))
        with running(tmp_path, *arguments) as process:
            process.stdout.readline()  # it is killed on leaving, while it sends what it has just printed
            if turn == 3:
                eventually(lambda: stored() >= 2200)
                process.terminate()
                assert process.wait() == 0
    assert stored() == sum(hits for (hits,) in store.rows("clients", "hits")) == 2400
    assert store.rows("alerts", "state") == [("firing",)]


def test_input_that_is_no_access_log_fails(cli):
    assert b"stdin:1: not recognised" in cli("monitor", stdin=b"hello\n", code=1).stderr


def test_files_are_appended_to_with_one_header(cli, tmp_path):
    for _ in range(2):
        cli("monitor", "--to", "out.csv", "--rejects", "bad", stdin=line(0) + b"junk\n")
    assert pl.read_csv(tmp_path / "out.csv").select("hits", "late").rows() == [(1, False)] * 2
    assert (tmp_path / "bad").read_bytes() == b"junk\n" * 2
    cli("monitor", "--follow", "*.csv", "--to", "out.csv", code=2)


def test_a_failed_append_leaves_no_half_row(tmp_path):
    usual = resource.getrlimit(resource.RLIMIT_FSIZE)
    with Appender(str(tmp_path / "out")) as out:
        out.write(b"whole\n")
        resource.setrlimit(resource.RLIMIT_FSIZE, (10, usual[1]))
        try:
            with pytest.raises(SeamlineError, match="too large"):
                out.write(b"another row\n")
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, usual)
    assert (tmp_path / "out").read_bytes() == b"whole\n"


def test_a_full_disk_is_named_and_late_hits_are_counted(cli):
    log = b"".join(line(second) for second in (0, 30, 31, 32, 1, 2))
    assert b"/dev/full: No space left" in cli("monitor", "--to", "/dev/full", stdin=log, code=1).stderr
    assert b"2 hits came after their report" in cli("monitor", stdin=log).stderr
