"""Applies the numbered files of sql/ to a database that lacks them."""

import re
from collections.abc import Iterator
from functools import partial
from importlib import resources
from importlib.resources.abc import Traversable
from pathlib import Path

from mysql.connector import Error, errorcode

from seamline.databases.mysql.session import NoDatabaseError, Pool, Session, connect, quoted
from seamline.databases.retries import TransientError, retry
from seamline.databases.servers import FORMAT_VERSION, Server
from seamline.errors import SeamlineError
from seamline.tables import STORED

_LOCK_SECONDS = 60
_TABLE_WAIT_SECONDS = 1
_NOT_INSTANT = (errorcode.ER_ALTER_OPERATION_NOT_SUPPORTED, errorcode.ER_ALTER_OPERATION_NOT_SUPPORTED_REASON)
_VERSIONS = """CREATE TABLE IF NOT EXISTS seamline_schema (
    version INT NOT NULL PRIMARY KEY, applied DATETIME NOT NULL
) ENGINE = InnoDB"""


class _InUseError(TransientError):
    pass


def sql_folder() -> Traversable:
    """Inside the package when it came from a wheel, and beside lib/ in a checkout."""
    shipped = resources.files("seamline") / "sql"
    return shipped if shipped.is_dir() else Path(__file__).parents[4] / "sql"


def prepare_database(pool: Pool, timeout: int) -> None:
    server = pool.server
    try:
        with pool.session(timeout) as session:
            if session.version() == FORMAT_VERSION:
                return
    except NoDatabaseError:
        with connect(server, timeout, in_database=False) as session:
            session.change(f"CREATE DATABASE IF NOT EXISTS {quoted(server.path)} COLLATE utf8mb4_0900_bin")
    retry(partial(_migrate, server), _LOCK_SECONDS, only=_InUseError)


def _migrate(server: Server) -> None:
    """Every statement can be repeated, since MySQL cannot roll back a half-applied file."""
    with connect(server, 2 * _LOCK_SECONDS) as session:
        if not session.value("SELECT GET_LOCK('seamline_schema', %s)", _LOCK_SECONDS):
            raise TransientError(f"{server.name}: another run is still creating the tables")
        _refuse_taken_names(session)
        applied = session.version()
        # While a change waits for a table, every new query of that table waits behind it.
        session.change(f"SET SESSION lock_wait_timeout = {_TABLE_WAIT_SECONDS}")
        for number, statements in _migrations():
            if number > applied:
                for statement in (_VERSIONS, *statements):
                    _apply(session, statement)
                session.change("INSERT INTO seamline_schema VALUES (%s, UTC_TIMESTAMP())", number)


def _migrations() -> Iterator[tuple[int, list[str]]]:
    for file in sorted(sql_folder().iterdir(), key=lambda file: file.name):
        if number := re.fullmatch(r"(\d+)_\w+\.sql", file.name):
            yield int(number[1]), list(filter(str.strip, file.read_text("utf-8").split(";\n")))


def _refuse_taken_names(session: Session) -> None:
    """Each of Seamline's views is made after the table behind it."""
    existing = set(session.tables())
    for name in sorted(existing & {"runs", *STORED}):
        if f"seamline_{name}" not in existing:
            raise SeamlineError(
                f"{session.name}: it already has a table or view named {name}, which Seamline needs for "
                "its own; rename it, or write to another database"
            )


def _apply(session: Session, statement: str) -> None:
    try:
        session.change(statement)
    except Error as error:
        failure = f"{session.name}: cannot bring its tables to format version {FORMAT_VERSION}"
        if error.errno == errorcode.ER_LOCK_WAIT_TIMEOUT:
            raise _InUseError(f"{failure} while another session's transaction uses them") from error
        if error.errno == errorcode.ER_TABLEACCESS_DENIED_ERROR:
            raise SeamlineError(
                f"{failure}: {error.msg}; one run needs the rights CREATE, ALTER, CREATE VIEW and DROP"
            ) from error
        if error.errno in _NOT_INSTANT:
            by_hand = statement.strip().removesuffix(", ALGORITHM = INSTANT")
            raise SeamlineError(
                f"{failure} without rewriting one that was compressed or given a full-text index; at a "
                f"quiet time, run: {by_hand}"
            ) from error
        if error.errno != errorcode.ER_DUP_FIELDNAME:  # MySQL has no ADD COLUMN IF NOT EXISTS
            raise
