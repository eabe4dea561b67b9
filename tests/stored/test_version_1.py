"""What release 0.2.0 stored opens whole. These tests know the product only as a user does."""

import json
import subprocess
import sys
import threading
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.services.programs import wait_until
from tests.stored.loader import INPUTS, frozen, load, place_state, shown

DATASETS = {"offices", "pools", "incident", "morning", "stream"}
RULES = ["--networks", INPUTS / "offices.csv", "--interval", 300, "--window", 600, "--threshold", 0.015]

# The alerts of followed.log. The state was saved between the third and the fourth.
ALERTS = [
    ("10:03:01", "traffic", "firing", 10, None, None),
    ("10:09:31", "section", "firing", 13, None, None),
    ("10:10:03", "section", "resolved", 12, 32, 15),
    ("10:14:01", "section", "firing", 13, None, None),
    ("10:17:03", "section", "resolved", 12, 182, 15),
    ("10:21:03", "traffic", "resolved", 9, 1082, 21),
]


def alerts(rows):
    columns = ("rule", "state", "hits", "duration", "peak")
    return [(row["at"][11:19], *(row[name] for name in columns)) for row in rows]


def hits_by(column, rows):
    totals = Counter()
    for row in rows:
        totals[row[column][11:16] if column == "start" else row[column]] += row["hits"]
    return totals


def resume(folder, option, destination):
    """Resume the frozen monitor on the rest of its log, stop it, and return the rows that it printed."""
    rest = place_state(folder, destination)
    with (folder / "followed.log").open("ab") as log:
        log.write(rest)
    command = [sys.executable, "-m", "seamline", "monitor", "--follow", "followed.log", "--from-start"]
    command += ["--state", "monitor.state", *map(str, RULES), "--per", "section=0.02", "--lateness", "90"]
    command += [option, destination, "--to", "out.jsonl", "--table", "alerts"]
    out = folder / "out.jsonl"
    with subprocess.Popen(command, cwd=folder, stderr=subprocess.PIPE, text=True) as process:
        try:
            wait_until(lambda: process.poll() is not None or "10:21:03" in out.read_text(), "the recovery")
            process.terminate()
            notes = process.communicate(timeout=60)[1]
        finally:
            process.kill()
    assert process.returncode == 0, notes
    assert "9 counted" in notes
    return [json.loads(line) for line in out.read_text().splitlines()]


@pytest.fixture
def old(store):
    load(store)
    return store


@pytest.fixture
def webhook():
    posts = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            posts.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(200)
            self.end_headers()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/hook", posts
        server.shutdown()


@pytest.mark.service
def test_old_datasets_stay_whole_beside_new_and_replaced_ones(old, cli):
    assert all(frozen(old, *DATASETS).values())
    assert shown(old, *DATASETS) == frozen(old, *DATASETS)

    cli("traffic", INPUTS / "access.log", *RULES, "--dataset", "again", "--to", old.url)
    assert shown(old, *DATASETS) == frozen(old, *DATASETS)
    for table in ("reports", "alerts", "clients", "networks"):
        again = [row | {"dataset": "morning"} for row in shown(old, "again")[table]]
        assert again == frozen(old, "morning")[table]

    cli("ranges", "union", "-", "--dataset", "pools", "--to", old.url, stdin=b"198.51.100.0/24\n")
    pools, others = shown(old, "pools"), DATASETS - {"pools"}
    for table in ("ranges", "input_ranges"):
        assert [(row["first"], row["last"]) for row in pools[table]] == [("198.51.100.0", "198.51.100.255")]
    assert len(pools["runs"]) == 1
    assert shown(old, *others) == frozen(old, *others)


@pytest.mark.service
@pytest.mark.parametrize(
    ("dataset", "operation", "column"), [("offices", "flatten", "label"), ("pools", "union", "set")]
)
def test_old_ranges_are_read_as_input(mysql, cli, dataset, operation, column):
    load(mysql)
    options = ["--set", "set"] if column == "set" else []
    done = cli("ranges", operation, f"{mysql.url}?dataset={dataset}", *options, "--format", "jsonl")
    found, stored = (
        sorted((row["first"], row["last"], row[column]) for row in rows)
        for rows in (map(json.loads, done.stdout.splitlines()), frozen(mysql, dataset)["ranges"])
    )
    assert found == stored


def test_an_old_monitor_resumes_and_posts_what_was_waiting(tmp_path, webhook):
    url, posts = webhook
    assert alerts(resume(tmp_path, "--webhook", url)) == ALERTS[3:]
    assert alerts(posts) == ALERTS


@pytest.mark.service
def test_an_old_monitor_carries_on_its_stream(old, tmp_path):
    resume(tmp_path, "--to", old.url)
    stream, others = shown(old, "stream"), DATASETS - {"stream"}
    # The first interval was stored, the second waited in the outbox, and the third was open.
    by_start = {"10:00": 12, "10:05": 9, "10:10": 9, "10:15": 3, "10:40": 3}
    assert hits_by("start", stream["reports"]) == hits_by("start", stream["networks"]) == by_start
    assert hits_by("client", stream["clients"]) == {"192.0.2.7": 18, "2001:db8::7": 9, "203.0.113.9": 9}
    assert hits_by("network", stream["networks"]) == {"head-office": 18, "campus": 9, "": 9}
    assert sorted(alerts(stream["alerts"])) == ALERTS
    assert [row["state"] for row in stream["runs"]] == ["live"]
    assert shown(old, *others) == frozen(old, *others)
