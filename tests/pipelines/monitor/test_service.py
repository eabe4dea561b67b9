"""For a monitor that is left running: metrics, a file of options, a unit, and the view."""

import io
import logging
import re
import subprocess
import urllib.request
from pathlib import Path

import pytest
from prometheus_client.parser import text_string_to_metric_families
from rich.console import Console

import seamline
from seamline.cli.main import seamline as root
from seamline.errors import UsageError, notes
from seamline.pipelines.monitor.rendering.view import View
from tests.pipelines.monitor.rig import Rig, Scripted, line
from tests.services.fixtures import program

SERVICE = Path(__file__).parents[3] / "examples/service"


def timed(second, section, status, seconds):
    return line(second, section, status).replace(b"\n", b' "-" "curl" rt=%.3f\n' % seconds)


@pytest.fixture
def scraped(tmp_path, caplog):
    caplog.set_level(logging.INFO, "seamline")
    hits = [
        timed(second, f"stranger{second}", 200, 0.1) * 3 + timed(second, "b", 503, 2) for second in range(40)
    ]
    (tmp_path / "a.log").write_bytes(b"".join(hits) + b"junk\n")
    updates = seamline.monitor(
        tmp_path / "a.log", follow=True, from_start=True, metrics=0, window=10, threshold=1
    )
    next(updates)
    (port,) = re.findall(r"serving metrics on 127\.0\.0\.1:(\d+)", caplog.text)
    with urllib.request.urlopen(f"http://127.0.0.1:{port}/metrics") as answer:
        yield answer.read().decode()
    updates.close()


def test_metrics_count_what_was_read_under_bounded_labels(scraped):
    samples = (sample for family in text_string_to_metric_families(scraped) for sample in family.samples)
    values = {
        (sample.name.removeprefix("seamline_"), *sample.labels.values()): sample.value for sample in samples
    }
    assert (values["hits_total", "2xx"], values["hits_total", "5xx"], values["bytes_total",]) == (
        120,
        40,
        800,
    )
    assert [values["latency_seconds_bucket", bound] for bound in ("0.05", "0.1", "1.0", "+Inf")] == [
        0,
        120,
        120,
        160,
    ]
    assert values["latency_seconds_sum",] == pytest.approx(92)
    assert (values["rejected_lines_total",], values["alerts_firing", "traffic"]) == (1, 1)
    assert values["lag_seconds",] > 0
    assert "stranger" not in scraped


def test_promtool_accepts_the_metrics(scraped):
    done = subprocess.run(
        [program("promtool"), "check", "metrics"], input=scraped, text=True, capture_output=True
    )
    assert done.returncode == 0, done.stderr


def parameters(*arguments):
    return root.get_command(None, "monitor").make_context("monitor", list(map(str, arguments))).params


def test_a_file_of_options_means_what_the_command_line_does(tmp_path):
    typed = """/var/log/nginx/*access.log --follow --state /var/lib/seamline/monitor.state --metrics 9464
        --table alerts --format jsonl --threshold 7 --spike 3 --error-share 5% --slow p95=1s --floor 0.1
        --per client=20 --per subnet=50"""
    assert parameters("--threshold", 7, "--config", SERVICE / "monitor.toml") == parameters(*typed.split())


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("treshold = 5", "unknown key 'treshold'; did you mean threshold"),
        ('follow = "no"', "follow takes true or false"),
        ("window = [1, 2]", "window takes one value"),
        ("error_share = 0.1\nerror-share = 0.2", "given twice"),
        ("window = 5m", "not valid TOML.*line 1"),
    ],
)
def test_a_wrong_file_of_options_is_refused(tmp_path, text, cause):
    (tmp_path / "c.toml").write_text(text)
    with pytest.raises(UsageError, match=rf"c\.toml: .*{cause}"):
        parameters("--config", tmp_path / "c.toml")


def test_systemd_accepts_the_unit():
    command = [program("systemd-analyze"), "verify", SERVICE / "seamline-monitor.service"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, "seamline-monitor" in done.stderr) == (0, False), done.stderr


def test_the_view_lists_what_is_firing_in_whole_sentences():
    rig = Rig(feed := Scripted(), per=(("section", 1),), also=["latency"])
    view = View(rig.timeline, Console(file=io.StringIO(), width=80, height=24))
    rig.watcher.deliver, rig.watcher.observers = view.show, [view.count]
    view.emit(notes.makeRecord("seamline", logging.INFO, "", 0, "compiling kernels", (), None))
    feed.chunks.append(b"".join(timed(second, "search", 200, 0.25) * 3 for second in range(25)))
    rig.settle()
    view.console.print(view.render())
    rows = view.console.file.getvalue().splitlines()
    screen = " ".join(" ".join(rows).split())
    assert len(rows) <= 24
    assert "2 FIRING" in screen and "p95 0.25 s" in screen and "compiling" not in screen
    assert re.search(r"Firing .*section /search for \d+ s, peak 30: .*\(\+\d+\)", screen)
    assert re.search(r"traffic for \d+ s, peak 30: .*section /search \(\+\d+\)", screen)
    assert screen.count("generated an alert") == screen.count("triggered at") > 0
