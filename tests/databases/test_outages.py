"""Servers that freeze or turn read-only. Each is the test's own."""

import contextlib
import os
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from mysql.connector import DatabaseError

from seamline.databases import retries, store, watchdog
from seamline.databases.elasticsearch import session as elastic_session
from seamline.databases.elasticsearch.placement import Placement
from seamline.databases.elasticsearch.rows import ElasticRows
from seamline.databases.mysql import connection, session
from seamline.databases.mysql.source import open_table
from seamline.engines.local import LocalEngine
from seamline.errors import SeamlineError
from tests.databases.jobs import load, opened, ranges, write
from tests.services.fixtures import required
from tests.services.programs import wait_until
from tests.services.proxy import Proxy
from tests.services.readers import MysqlReader
from tests.services.servers import own_mysql_server


@pytest.fixture(scope="module")
def mysql_base():
    with required("these tests need a server of their own"), own_mysql_server() as url:
        yield url


@pytest.fixture
def remarks(monkeypatch):
    """Also shortens every wait."""
    for module in (connection, session, elastic_session):
        monkeypatch.setattr(module, "CONNECT_SECONDS", 1)
    monkeypatch.setattr(watchdog, "PROBE_SECONDS", 0.2)
    monkeypatch.setattr(watchdog, "_MOST_MISSES", 2)
    monkeypatch.setattr(retries, "_remarked", {})
    monkeypatch.setattr(retries.notes, "warning", (said := []).append)
    return said


@contextlib.contextmanager
def freezer(mysql: MysqlReader):
    process = int(Path(mysql.sql("SELECT @@pid_file AS file")[0]["file"]).read_text())
    assert f"PPid:\t{os.getpid()}\n" in Path(f"/proc/{process}/status").read_text()
    try:
        yield lambda: os.kill(process, signal.SIGSTOP)
    finally:
        os.kill(process, signal.SIGCONT)


def is_running(mysql, statement):
    running = "SELECT 1 FROM information_schema.processlist WHERE db = %s AND info LIKE %s"
    return mysql.sql(running, mysql.database, statement)


def slow_view(mysql, seconds):
    """Its rows are slow to read, but not to count."""
    mysql.sql("CREATE TABLE listed AS SELECT '192.0.2.1' AS address")
    mysql.sql(f"CREATE VIEW slow AS SELECT IF(SLEEP({seconds}), '', address) AS address FROM listed")
    return f"{mysql.url}?table=slow"


def slow_inserts(mysql):
    write(mysql.url, ranges=ranges(1, "old"))
    mysql.sql("CREATE TRIGGER slow BEFORE INSERT ON seamline_ranges FOR EACH ROW DO SLEEP(600)")


@pytest.fixture
def mysql(mysql):
    yield mysql
    others = "SELECT id FROM information_schema.processlist WHERE db = %s AND id <> CONNECTION_ID()"
    for row in mysql.sql(others, mysql.database):  # they would hold the database while they sleep
        with contextlib.suppress(DatabaseError):
            mysql.sql(f"KILL {row['id']}")


@pytest.mark.service
def test_a_long_statement_finishes(mysql, remarks):
    with session.connect(mysql.server, 60) as patient:
        assert patient.value("SELECT SLEEP(3)") == 0
    assert remarks == []


@pytest.mark.service
@pytest.mark.parametrize("role", ["source", "destination"])
def test_a_frozen_server_is_named_and_ends_the_run(mysql, remarks, monkeypatch, role):
    monkeypatch.setattr(store, "PATIENCE", 0)
    write(mysql.url, ranges=ranges(1, "old"))
    send = session.Session._send

    def freezing(self, statement, values):
        if ("ORDER BY" in statement and "LIMIT" not in statement) or "FOR SHARE" in statement:
            freeze()
        return send(self, statement, values)

    monkeypatch.setattr(session.Session, "_send", freezing)
    with (
        freezer(mysql) as freeze,
        LocalEngine() as engine,
        pytest.raises(SeamlineError, match="has stopped answering"),
    ):
        if role == "source":
            open_table(f"{mysql.url}?dataset=day").read(engine, ["first"]).collect()
        else:
            write(mysql.url, ranges=ranges(1, "new"))
    assert remarks == [f"{mysql.url}: the server does not answer; waiting"]
    assert mysql.rows("ranges", "label") == [("old",)]


@pytest.mark.service
@pytest.mark.parametrize("role", ["source", "destination"])
def test_sigterm_ends_a_run_that_waits_for_a_frozen_server(mysql, role):
    if role == "source":
        arguments, statement = [slow_view(mysql, 600), "--columns", "address"], "SELECT CONVERT%"
    else:
        slow_inserts(mysql)
        arguments, statement = ["192.0.2.1", "--to", mysql.url], "DO SLEEP%"
    # With no verdict from the watchdog, only the signal can end it.
    script = "from seamline.databases import watchdog; watchdog.PROBE_SECONDS = 600\n"
    script += "from seamline.cli.main import main; main()"
    run = subprocess.Popen([sys.executable, "-c", script, "ranges", "union", *arguments])
    try:
        with freezer(mysql) as freeze:
            wait_until(lambda: is_running(mysql, statement), statement, 60)
            freeze()
            run.terminate()
            assert run.wait(60) == 128 + signal.SIGTERM
    finally:
        run.kill()
        run.wait()


@pytest.mark.service
@pytest.mark.parametrize("step", ["open", "load", "publish"])
def test_a_run_outlasts_a_failover(mysql, monkeypatch, step):
    write(mysql.url, ranges=ranges(1, "old"))
    pauses = []

    def fail_over(at):
        if at == step:
            mysql.sql("SET GLOBAL super_read_only = 1")

    monkeypatch.setattr(
        retries.Stop, "sleep", lambda *_: pauses.append(mysql.sql("SET GLOBAL read_only = 0"))
    )
    try:
        fail_over("open")
        with opened(mysql.url) as destination:
            fail_over("load")
            load(destination, "ranges", ranges(1, "new"))
            fail_over("publish")
            destination.publish(destination.run)
    finally:
        mysql.sql("SET GLOBAL read_only = 0")
    assert len(pauses) == 1
    assert mysql.rows("ranges", "label") == [("new",)]


@pytest.mark.parametrize("number", [1290, 1836])
def test_both_read_only_errors_may_pass(number):
    server = session.mysql_server("mysql://me@localhost/db")
    with pytest.raises(retries.TransientError, match="read-only"), session._own_errors(server):
        raise DatabaseError("read-only", number)


@pytest.mark.parametrize(("is_stopped", "cause"), [(False, "has stopped answering"), (True, "^stopped$")])
def test_a_frozen_elasticsearch_holds_no_task(remarks, is_stopped, cause):
    asked, thawed = threading.Event(), threading.Event()

    def freeze(*_):
        asked.set()
        thawed.wait()

    with Proxy("", freeze) as proxy, contextlib.ExitStack() as stack:
        stack.callback(thawed.set)
        stop = retries.Stop(lambda: is_stopped and asked.is_set())
        placement = Placement(elastic_session.elastic_server(f"{proxy.url}/p"), "ranges", "key", "inlet", "")
        put = ElasticRows(placement, "day", 60, 0, stop)
        with pytest.raises(SeamlineError, match=cause):
            put("ranges", (0, 0), ranges(1))
    assert bool(remarks) != is_stopped
