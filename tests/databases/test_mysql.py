import contextlib
import random
import re
import uuid
from dataclasses import replace
from datetime import timedelta
from ipaddress import ip_address
from urllib.parse import quote

import polars as pl
import pytest
from mysql.connector import DatabaseError

from seamline.databases.mysql import rows as mysql_rows
from seamline.databases.mysql.schema import sql_folder
from seamline.databases.mysql.source import open_table
from seamline.databases.servers import FORMAT_VERSION
from seamline.destinations.registry import database_destination
from seamline.errors import SeamlineError
from seamline.tables import STORED
from tests.databases.jobs import NOON, a_run, load, opened, ranges, records, reports, write
from tests.services.fixtures import required
from tests.services.readers import MysqlReader
from tests.services.servers import own_mysql_server

pytestmark = pytest.mark.service
BOTH_WAYS_OUT = r"no password was sent.*\?ca=FILE.*\?tls=unverified"


def example(mysql, name, **variables):
    for variable, value in ({"dataset": "day"} | variables).items():
        mysql.sql(f"SET @{variable} = %s", value)
    statement = (sql_folder() / "queries" / f"{name}.sql").read_text().rstrip(";\n")
    return [tuple(row.values()) for row in mysql.sql(statement)]


def drop_connections(mysql):
    """Those of the run under test, which alone uses this database."""
    others = "SELECT id FROM information_schema.processlist WHERE db = %s AND id <> CONNECTION_ID()"
    dropped = [row["id"] for row in mysql.sql(others, mysql.database)]
    for connection in dropped:
        with contextlib.suppress(DatabaseError):  # it has just ended by itself
            mysql.sql(f"KILL CONNECTION {connection}")
    return dropped


def test_the_schema_is_applied_once_to_a_database_made_on_demand(mysql):
    mysql.sql(f"DROP DATABASE {mysql.database}")
    write(mysql.url, ranges=ranges(1))
    mysql.sql(f"USE {mysql.database}")
    applied = mysql.sql("SELECT * FROM seamline_schema")
    write(mysql.url, ranges=ranges(1))
    assert mysql.sql("SELECT * FROM seamline_schema") == applied
    assert [row["version"] for row in applied] == list(range(1, FORMAT_VERSION + 1))
    for name, table in STORED.items():
        assert {row["Field"] for row in mysql.sql(f"SHOW COLUMNS FROM {name}")} >= {"dataset", *table.columns}


def test_a_half_applied_schema_is_finished(mysql):
    write(mysql.url, ranges=ranges(1))
    mysql.sql("DROP VIEW networks")
    mysql.sql("DELETE FROM seamline_schema")
    write(mysql.url, "next", ranges=ranges(1))
    assert mysql.sql("SELECT * FROM networks") == []
    assert len(mysql.rows("ranges", "first")) == 2


def test_a_newer_format_is_refused(mysql):
    write(mysql.url, ranges=ranges(1))
    mysql.sql("INSERT INTO seamline_schema VALUES (%s, NOW())", FORMAT_VERSION + 1)
    with pytest.raises(SeamlineError, match=r"format version 3.*upgrade"):
        write(mysql.url, ranges=ranges(1))


def test_the_users_own_view_is_not_replaced(mysql):
    mysql.sql("CREATE VIEW alerts AS SELECT 1 AS mine")
    with pytest.raises(SeamlineError, match="already has a table or view named alerts"):
        write(mysql.url, ranges=ranges(1))
    assert mysql.sql("SELECT * FROM alerts") == [{"mine": 1}]


def test_the_range_of_an_address_is_one_step_down_the_index(mysql):
    other_family = pl.DataFrame([("a00::", "a01::", "six")], ranges(0).schema, orient="row")
    write(mysql.url, ranges=pl.concat([ranges(1000), other_family]))
    write(mysql.url, "other", ranges=ranges(1000, "other"))

    def rows_read():
        return sum(int(row["Value"]) for row in mysql.sql("SHOW SESSION STATUS LIKE 'Handler_read%'"))

    for offset in [0, 7, 8, -1, *random.Random(1).sample(range(16_100), 30)]:
        address, first = 0x0A000000 + offset, 0x0A000000 + offset // 16 * 16
        held = 0 <= offset < 16_000 and offset % 16 < 8
        before = rows_read()
        found = example(mysql, "range_of_address", address=str(ip_address(address)))
        assert rows_read() - before < 20
        assert found == [(str(ip_address(first)), str(ip_address(first + 7)), "x")] * held
    assert example(mysql, "range_of_address", address="a00:1::") == other_family.rows()


def test_the_example_queries_on_traffic(mysql):
    times = [NOON + timedelta(seconds=second) for second in (0, 30, 90)]
    states = {"state": ["firing", "resolved", "firing"], "hits": [9, 1, 8]}
    alerts = pl.DataFrame({"at": times, "rule": "traffic", "scope": "", **states})
    write(mysql.url, reports=reports(["/api", "/API", "/api ", "/api"]), alerts=alerts)
    busiest = [row[:2] for row in example(mysql, "busiest_sections")]
    assert busiest == [("/api", 2), ("/API", 1), ("/api ", 1)]
    fired, resolved, again = (time.replace(tzinfo=None) for time in times)
    assert example(mysql, "alert_history") == [
        ("traffic", "", fired, resolved, 9),
        ("traffic", "", again, None, 8),
    ]


def test_nanoseconds_are_kept_beside_the_time(mysql):
    write(mysql.url, log_records=records(["x"]))
    assert mysql.rows("log_records", "time", "nanosecond") == [
        (NOON.replace(microsecond=999_999, tzinfo=None), 999_999_999)
    ]


def test_a_connection_dropped_in_a_block_loses_and_repeats_nothing(mysql, monkeypatch):
    statements, drops = mysql_rows.MysqlRows._statements, []

    def dropping(*arguments):
        for index, statement in enumerate(statements(*arguments)):
            if index == 2 and len(drops) < 2:
                drops.append(drop_connections(mysql))
            yield statement

    monkeypatch.setattr(mysql_rows, "_STATEMENT_BYTES", 500)
    monkeypatch.setattr(mysql_rows.MysqlRows, "_statements", dropping)
    with opened(mysql.url) as destination:
        load(destination, "ranges", ranges(150))
        destination.publish(destination.run)
    assert len(drops) == 2 and all(drops)
    assert mysql.rows("ranges", "first", "last", "label") == sorted(ranges(150).rows(), key=repr)


def test_a_monitor_reconnects_after_its_idle_connection_is_dropped(mysql):
    with contextlib.closing(database_destination(mysql.url, ["reports"], 1)) as monitor:
        monitor.open_live(a_run(), uuid.uuid4().hex)
        assert drop_connections(mysql)
        monitor.append("reports", 0, reports(["/a"]))
    assert mysql.rows("reports", "section") == [("/a",)]


def test_a_replaced_run_is_deleted_slice_by_slice(mysql, monkeypatch):
    monkeypatch.setattr("seamline.databases.mysql.holdings._ROWS_PER_DELETE", 7)
    for count in (120, 1):
        write(mysql.url, ranges=ranges(count), input_ranges=ranges(count).drop("label"))
        write(mysql.url, log_records=records(["x"] * count))
    assert mysql.runs_held() == 2


def test_an_open_reader_keeps_its_result_and_blocks_no_run(mysql):
    write(mysql.url, ranges=ranges(2, "old"))
    mysql.sql("START TRANSACTION")
    before = mysql.rows("ranges", "label")
    write(mysql.url, ranges=ranges(1, "new"))
    assert mysql.rows("ranges", "label") == before
    mysql.sql("COMMIT")
    assert mysql.rows("ranges", "label") == [("new",)]


def test_passwords_come_from_the_url_or_the_environment(mysql, monkeypatch):
    user, password = f"u{uuid.uuid4().hex[:12]}", "p@ss/w:rd#?1"
    mysql.sql("CREATE USER %s IDENTIFIED BY %s", user, password)
    mysql.sql(
        f"GRANT SELECT, INSERT, UPDATE, DELETE, CREATE, ALTER, DROP, CREATE VIEW ON {mysql.database}.* TO %s",
        user,
    )

    def url(secret):
        return f"mysql://{user}{secret}@{mysql.server.host}:{mysql.server.port}/{mysql.database}"

    try:
        write(url(f":{password}"), "plain", ranges=ranges(1))
        mysql.sql(f"REVOKE CREATE, ALTER, DROP, CREATE VIEW ON {mysql.database}.* FROM %s", user)
        write(url(f":{password}"), "plain", ranges=ranges(1))
        write(url(f":{quote(password, safe='')}"), "encoded", ranges=ranges(1))
        monkeypatch.setenv("SEAMLINE_MYSQL_PASSWORD", password)
        write(url(""), "environment", ranges=ranges(1))
        assert len(mysql.rows("ranges", "dataset")) == 3
        with pytest.raises(SeamlineError, match=re.escape(url("")) + ": Access denied"):
            write(url(":wrong"), ranges=ranges(1))
    finally:
        mysql.sql("DROP USER %s", user)


def test_a_ca_file_makes_the_certificate_count(mysql, certify):
    with pytest.raises(SeamlineError, match=r"(?i)certificate"):
        write(f"{mysql.url}?ca={certify('IP:127.0.0.1')}", ranges=ranges(1))


@contextlib.contextmanager
def account_on_a_server_with(*options):
    """The URL of a user with a password who has not yet logged in, and a reader of that database."""
    with (
        required("this test needs a server of its own"),
        own_mysql_server(*options) as base,
        contextlib.closing(MysqlReader(base)) as mysql,
    ):
        mysql.sql("CREATE USER me IDENTIFIED WITH caching_sha2_password BY 'hunter2'")
        mysql.sql(f"GRANT ALL ON {mysql.database}.* TO me")
        yield mysql.url.replace("root@", "me:hunter2@"), mysql


def test_a_certificate_must_come_from_the_ca_and_name_the_host(certify, monkeypatch):
    trusted = certify("IP:127.0.0.1")
    tls = f"--ssl-cert={trusted}", f"--ssl-key={trusted.with_suffix('.key')}"
    with account_on_a_server_with(*tls) as (url, mysql):
        write(f"{url}?ca={trusted}", ranges=ranges(1))
        assert mysql.rows("ranges", "label") == [("x",)]
        with pytest.raises(SeamlineError, match="Hostname mismatch"):
            write(f"{url.replace('127.0.0.1', 'localhost')}?ca={trusted}", ranges=ranges(1))

        monkeypatch.setattr("seamline.databases.servers.is_loopback", lambda _: False)
        for use in (lambda: write(url, ranges=ranges(1)), lambda: open_table(f"{url}?dataset=day")):
            with pytest.raises(SeamlineError, match=BOTH_WAYS_OUT):
                use()
        write(f"{url}?ca={trusted}", "own CA", ranges=ranges(1))
        write(f"{url}?tls=unverified", "unverified", ranges=ranges(1))
        write(mysql.url, "no password", ranges=ranges(1))
        assert open_table(f"{url}?tls=unverified&dataset=day").name.endswith("?dataset=day")
        monkeypatch.setenv("SSL_CERT_FILE", str(trusted))
        write(url, "public CA", ranges=ranges(1))
        assert len(mysql.rows("ranges", "dataset")) == 5


def test_the_password_never_travels_in_the_clear(certify, monkeypatch):
    with account_on_a_server_with("--tls-version=") as (url, mysql):
        with pytest.raises(SeamlineError, match="offers no TLS, so it was not sent"):
            write(url, ranges=ranges(1))
        with pytest.raises(SeamlineError, match="SSL is required"):
            write(f"{url}?ca={certify('IP:127.0.0.1')}", ranges=ranges(1))
        write(mysql.url, ranges=ranges(1))  # a login that needs no bare password still works
        assert mysql.rows("ranges", "label") == [("x",)]
        monkeypatch.setattr("seamline.databases.servers.is_loopback", lambda _: False)
        with pytest.raises(SeamlineError, match=BOTH_WAYS_OUT):
            write(url, ranges=ranges(1))


@pytest.mark.parametrize("command", ["a delimiter b\nc", "#`delimiter \n#", "delimiter \\\n", "100%s"])
def test_a_command_is_not_taken_for_a_script(mysql, command):
    with contextlib.closing(database_destination(mysql.url, ["reports"], 1)) as monitor:
        monitor.open_live(replace(a_run(), command=command), uuid.uuid4().hex)
    assert mysql.rows("runs", "command") == [(command,)]
