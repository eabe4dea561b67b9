"""From version 1 to the present format, also when that is cut short, raced or kept waiting."""

import contextlib
import uuid
from concurrent.futures import ThreadPoolExecutor

import polars as pl
import pytest

from seamline.databases.mysql import schema
from seamline.databases.mysql.session import connect, mysql_server
from seamline.databases.mysql.source import open_table
from seamline.errors import SeamlineError
from seamline.tables import STORED
from tests.databases.jobs import NOON, ranges, records, write
from tests.stored.loader import frozen, load, shown

pytestmark = pytest.mark.service
DATASETS = ("offices", "pools", "incident", "morning", "stream")


@pytest.fixture
def old_mysql(mysql):
    load(mysql)
    return mysql


@contextlib.contextmanager
def account(mysql, rights):
    """Its name, and its URL of the database."""
    user = f"u{uuid.uuid4().hex[:12]}"
    mysql.sql("CREATE USER %s IDENTIFIED BY 'secret'", user)
    try:
        mysql.sql(f"GRANT {rights} ON {mysql.database}.* TO %s", user)
        yield user, f"mysql://{user}:secret@{mysql.server.host}:{mysql.server.port}/{mysql.database}"
    finally:
        mysql.sql("DROP USER %s", user)


def test_runs_that_migrate_at_once_keep_old_rows_and_fill_new_columns(store):
    load(store)
    tables = [
        {"log_records": records(["x"]).with_columns(level=pl.lit("warn"))},
        {"alerts": pl.DataFrame([{"at": NOON, "causes": "section /a (+9)"}])},
        {"top": pl.DataFrame([{"path": "/a", "hits": 1}])},
    ]
    with ThreadPoolExecutor(len(tables)) as pool:
        list(pool.map(lambda table: write(store.url, **table), tables))
    assert shown(store, *DATASETS) == frozen(store, *DATASETS)
    assert set(store.rows("log_records", "dataset", "level")) == {("incident", None), ("day", "warn")}
    causes = {("morning", None), ("stream", None), ("day", "section /a (+9)")}
    assert set(store.rows("alerts", "dataset", "causes")) == causes
    assert store.rows("top", "path") == [("/a",)]


def test_a_migration_may_stop_after_any_statement_and_rewrites_no_table(old_mysql, monkeypatch):
    def table_spaces():
        query = "SELECT name, space FROM information_schema.innodb_tables WHERE name LIKE %s"
        return {tuple(row.values()) for row in old_mysql.sql(query, f"{old_mysql.database}/%")}

    def apply_then_stop(session, statement):
        apply(session, statement)
        if statement not in done:
            done.add(statement)
            raise KeyboardInterrupt

    apply, done, before = schema._apply, set(), table_spaces()
    monkeypatch.setattr(schema, "_apply", apply_then_stop)
    while True:
        with contextlib.suppress(KeyboardInterrupt):
            write(old_mysql.url, ranges=ranges(1))
            break
        assert shown(old_mysql, *DATASETS) == frozen(old_mysql, *DATASETS)
    assert len(done) > 10 and before < table_spaces()
    assert old_mysql.rows("seamline_schema", "version") == [(1,), (2,)]


def test_a_migration_gives_way_to_an_open_transaction(old_mysql, monkeypatch):
    monkeypatch.setattr(schema, "_LOCK_SECONDS", 1)
    old_mysql.sql("START TRANSACTION")
    old_mysql.sql("SELECT * FROM alerts")
    with pytest.raises(SeamlineError, match="another session's transaction"):
        write(old_mysql.url, ranges=ranges(1))
    old_mysql.sql("COMMIT")
    write(old_mysql.url, ranges=ranges(1))


def test_a_table_that_cannot_change_instantly_is_left_to_its_owner(old_mysql):
    old_mysql.sql("CREATE FULLTEXT INDEX words ON seamline_log_records (record)")
    with pytest.raises(SeamlineError, match="at a quiet time") as caught:
        write(old_mysql.url, ranges=ranges(1))
    old_mysql.sql(str(caught.value).rpartition("run: ")[2])
    write(old_mysql.url, ranges=ranges(1))
    assert shown(old_mysql, *DATASETS) == frozen(old_mysql, *DATASETS)


def test_a_view_of_the_users_is_not_replaced_by_a_new_one(old_mysql):
    old_mysql.sql("CREATE VIEW top AS SELECT 1 AS mine")
    with pytest.raises(SeamlineError, match="already has a table or view named top"):
        write(old_mysql.url, ranges=ranges(1))
    assert old_mysql.sql("SELECT * FROM top") == [{"mine": 1}]


def test_reading_needs_no_migration_and_writing_names_the_rights(old_mysql):
    with account(old_mysql, "SELECT") as (_, url):
        assert open_table(f"{url}?dataset=offices").estimated_rows == 6
    with (
        account(old_mysql, "SELECT, INSERT, UPDATE, DELETE, CREATE, CREATE VIEW, DROP") as (_, url),
        pytest.raises(SeamlineError, match="needs the rights CREATE, ALTER, CREATE VIEW and DROP"),
    ):
        write(url, ranges=ranges(1))
    assert shown(old_mysql, *DATASETS) == frozen(old_mysql, *DATASETS)


def test_views_outlive_the_accounts_that_made_them(mysql):
    load(mysql)
    with account(mysql, "ALL") as (user, _):
        for (view,) in (row.values() for row in mysql.sql("SHOW TABLES")):
            if not view.startswith("seamline_"):
                made = mysql.sql(f"SHOW CREATE VIEW {view}")[0]["Create View"].partition(" VIEW ")[2]
                mysql.sql(f"ALTER DEFINER = {user} VIEW {made}")
    with account(mysql, "ALL") as (_, url):
        write(url, top=pl.DataFrame([{"hits": 1}]))
    assert shown(mysql, *DATASETS) == frozen(mysql, *DATASETS)
    assert mysql.rows("top", "hits") == [(1,)]


@pytest.mark.parametrize("is_old", [False, True])
def test_the_documented_rights_suffice_to_write_and_then_to_read(mysql, is_old):
    if is_old:
        load(mysql)  # so its views are root's
    with account(mysql, "SELECT, INSERT, UPDATE, DELETE, CREATE, ALTER, CREATE VIEW, DROP") as (_, url):
        write(url, ranges=ranges(1))
    with account(mysql, "SELECT") as (_, url), connect(mysql_server(url), 60) as session:
        for view in ("runs", *STORED):
            count = session.value(f"SELECT COUNT(*) FROM {view} WHERE dataset = 'day'")
            assert count == (view in ("runs", "ranges"))
