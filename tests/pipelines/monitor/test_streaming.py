"""On Structured Streaming the monitor gives the rows of `traffic`, each once, whatever stops it."""

import contextlib
import gzip
import json
import os
import random
import shutil
import sys
from collections import Counter
from datetime import UTC, datetime
from pathlib import Path

import pytest

import seamline
from seamline.errors import SeamlineError, UsageError
from seamline.pipelines.monitor.streaming import rounds
from seamline.pipelines.monitor.streaming.watcher import StreamWatcher
from tests.pipelines.monitor.rig import START, line
from tests.services.fixtures import required
from tests.services.programs import running, wait_until

ROOT = Path(__file__).parents[3]
RULES = {"window": 20, "threshold": 3}
JUNK = b"\xff\xfe\x00 no log\n" * 150


def bursts(first, last):
    """Half a minute in each hundred seconds is over the threshold."""
    dice = random.Random(first)
    return [
        line(second, dice.choice("abc"), client=dice.randrange(5))
        for second in range(first, last)
        for _ in range(8 if second % 100 // 30 == 1 else 1)
    ]


def expected(lines, folder):
    (log := folder / "whole.log").write_bytes(b"".join(lines))
    found = seamline.traffic(log, **RULES)
    reports = Counter(
        {(row["start"].timestamp(), row["section"]): row["hits"] for row in found.reports.to_pylist()}
    )
    return reports, [(row["state"], row["hits"], row["causes"]) for row in found.alerts.to_pylist()]


def written(path):
    reports, alerts = Counter(), []
    for row in map(json.loads, path.read_text().splitlines()):
        if row["table"] == "reports":
            assert not row["late"]
            reports[datetime.fromisoformat(row["start"]).timestamp(), row["section"]] += row["hits"]
        elif row["table"] == "alerts":
            alerts.append((row["state"], row["hits"], row["causes"]))
    return reports, alerts


def deliver(folder, name, content):
    folder.mkdir(exist_ok=True)
    (folder / ".draft").write_bytes(content)
    (folder / ".draft").rename(folder / name)


def test_junk_restarts_and_a_replayed_batch_change_nothing(spark, tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(rounds, "ROUND_LINES", 1000)
    folder, out, state = tmp_path / "in", tmp_path / "out.jsonl", tmp_path / "state"
    first, second, third = bursts(0, 200), bursts(200, 201), bursts(201, 1000)

    def start():
        rejects = tmp_path / "rejects"
        stream = spark.readStream.text(str(folder))
        return seamline.monitor(stream, to=out, checkpoint=state, rejects=rejects, lateness=60, **RULES)

    deliver(folder, "0", JUNK)
    query = start()
    query.processAllAvailable()
    deliver(folder, "1", b"".join(random.Random(1).sample(first, len(first))))
    query.processAllAvailable()
    deliver(folder, "2", JUNK + b"".join(second))
    query.processAllAvailable()
    query.stop()
    assert not query.isActive and query.exception() is None
    for commit in (state / "spark/commits").glob("*2*"):  # as if the driver died before Spark's commit
        commit.unlink()

    count, calls = StreamWatcher._count, []

    def fail_in_second_round(watcher, arrivals):
        calls.append(any(arrival.portion.hits for arrival in arrivals))
        if sum(calls) == 2 and calls[-1]:
            raise SeamlineError("the driver broke")
        count(watcher, arrivals)

    monkeypatch.setattr(StreamWatcher, "_count", fail_in_second_round)
    for part in range(3):
        deliver(folder, f"3-{part}", b"".join(third[part::3]))
    with pytest.raises(SeamlineError, match="the driver broke"):
        start().awaitTermination(200)
    query = start()
    query.processAllAvailable()
    query.stop()

    reports, alerts = expected(first + second + third, tmp_path)
    assert len(alerts) == 20 and written(out) == (reports, alerts)
    assert (tmp_path / "rejects").read_bytes().count(b"no log") == 300
    assert "its lines are rejected" in caplog.text


def test_columns_are_read_and_a_query_may_be_stopped_through_spark(spark, tmp_path):
    rows = [{"time": START + second, "request": {"path": "/a/b"}} for second in range(30)]
    deliver(tmp_path / "in", "0", "".join(json.dumps(row) + "\n" for row in rows).encode())
    stream = spark.readStream.schema("time long, request struct<path: string>").json(str(tmp_path / "in"))
    query = seamline.monitor(stream, to=tmp_path / "out.jsonl", fields={"path": "request.path"})
    query.processAllAvailable()
    spark.streams.get(query.id).stop()
    assert query.awaitTermination(60)
    assert written(tmp_path / "out.jsonl")[0] == {(START + start, "/a"): 10 for start in (0, 10, 20)}
    with pytest.raises(UsageError, match="need a place"):
        seamline.monitor(stream)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("kafka://127.0.0.1:1/a", "--engine spark"),
        ("kafka://127.0.0.1/a --engine spark", "as in kafka://broker:9092/access"),
        ("- --engine spark", "appear in a folder"),
        (". --follow --engine spark", "a file that grows"),
        (". . --engine spark", "one folder"),
    ],
)
def test_what_a_stream_cannot_be_is_refused_before_spark_starts(cli, arguments, cause):
    assert cause in cli("monitor", *arguments.split(), code=2).stderr.decode()


def submitted(folder, *arguments, jars=()):
    submit = shutil.which("spark-submit", path=Path(sys.executable).parent)
    settings = ["spark.ui.enabled=false", "spark.driver.host=127.0.0.1"]
    command = [submit, "--master", "local[2]", *(f"--conf={setting}" for setting in settings)]
    command += [f"--jars={','.join(jars)}"] * bool(jars)
    rules = [f"--{name}={value}" for name, value in RULES.items()]
    environment = os.environ | {"PATH": f"{Path(submit).parent}:{os.environ['PATH']}"}
    return running(
        [*command, ROOT / "jobs/monitor.py", *arguments, *rules], folder / "job.log", env=environment
    )


def wait_for(condition, process, folder):
    wait_until(lambda: process.poll() is not None or condition(), "the job", 400)
    assert process.poll() is None, (folder / "job.log").read_text()[-3000:]


@pytest.mark.spark
def test_the_job_reads_each_file_of_a_folder_as_the_command_does(tmp_path):
    lines, folder, out = bursts(0, 300), tmp_path / "in put", tmp_path / "out.jsonl"
    deliver(folder, "a b%20+.log.gz", gzip.compress(b"".join(lines[::2])))
    deliver(folder, "b.log", b"".join(lines[1::2]) + b"junk\n")
    deliver(folder, "error.log", JUNK)
    deliver(folder, "cut.gz", gzip.compress(JUNK)[:-12])
    deliver(folder, "skipped.log", b"".join(lines))
    with submitted(tmp_path, folder, "--to", out, "--skip", "skipped*") as job:
        wanted = expected(lines, tmp_path)
        wait_for(lambda: written(out)[0].total() >= len(lines), job, tmp_path)
    assert written(out) == wanted
    said = (tmp_path / "job.log").read_text()
    assert f"b.log:{len(lines[1::2]) + 1}: " in said and "cut.gz" in said


@pytest.mark.service
def test_kafka_into_mysql_holds_each_hit_and_alert_once_after_a_kill(mysql, tmp_path):
    from kafka import KafkaProducer

    from tests.services.kafka import broker, connector_jars

    lines, state = bursts(0, 600), tmp_path / "state"
    with contextlib.ExitStack() as stack:
        with required("install Maven to run this test"):
            jars, address = connector_jars(), stack.enter_context(broker(tmp_path))
        producer = stack.enter_context(contextlib.closing(KafkaProducer(bootstrap_servers=address)))

        def send(some):
            for number, text in enumerate(some):
                producer.send("access", text.rstrip(), partition=number % 3)
            producer.flush()

        def start():
            arguments = [f"kafka://{address}/access", "--state", state, "--to", mysql.url, "--lateness", "60"]
            return submitted(tmp_path, *arguments, jars=jars)

        def stored():
            return sum(hits for (hits,) in mysql.rows("reports", "hits"))

        def has_open_batch():
            begun, done = (len(list(state.glob(f"spark/{log}/[0-9]*"))) for log in ("offsets", "commits"))
            return begun > done > 0

        send([*lines[:700], *JUNK.splitlines()])
        with start() as job:
            wait_for(stored, job, tmp_path)
            send(lines[700:1400])
            wait_for(has_open_batch, job, tmp_path)
        assert has_open_batch()
        send([*lines[1400:], *(line(800, "end") for _ in range(9))])
        reports, alerts = expected(lines, tmp_path)
        with start() as job:
            wait_for(
                lambda: stored() >= len(lines) and len(mysql.documents("alerts")) >= len(alerts),
                job,
                tmp_path,
            )
    found = Counter()
    for start, section, hits in mysql.rows("reports", "start", "section", "hits"):
        found[start.replace(tzinfo=UTC).timestamp(), section] += hits * (section != "/end")
    assert +found == reports
    assert Counter(mysql.rows("alerts", "state", "hits", "causes")) == Counter(alerts)
