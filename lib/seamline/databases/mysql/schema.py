"""Applies the numbered files of sql/ to a database that lacks them."""

import re
from importlib import resources
from importlib.resources.abc import Traversable
from pathlib import Path

from seamline.databases.mysql.session import NoDatabaseError, Pool, Session, connect, quoted
from seamline.databases.retries import TransientError
from seamline.databases.servers import FORMAT_VERSION
from seamline.errors import SeamlineError
from seamline.tables import STORED

_LOCK_SECONDS = 60
_VERSIONS = """CREATE TABLE IF NOT EXISTS seamline_schema (
    version INT NOT NULL PRIMARY KEY, applied DATETIME NOT NULL
) ENGINE = InnoDB"""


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
    with connect(server, 2 * _LOCK_SECONDS) as session:
        if not session.value("SELECT GET_LOCK('seamline_schema', %s)", _LOCK_SECONDS):
            raise TransientError(f"{server.name}: another run is still creating the tables")
        _migrate(session)


def _migrate(session: Session) -> None:
    """Every statement can be repeated, since MySQL cannot roll back a half-applied file."""
    existing = set(session.tables())
    if "seamline_schema" not in existing and (taken := existing & {"runs", *STORED}):
        raise SeamlineError(
            f"{session.name}: it already has a table or view named {min(taken)}, which Seamline needs for "
            "its own; write to another database"
        )
    session.change(_VERSIONS)
    applied = session.version()
    for file in sorted(sql_folder().iterdir(), key=lambda file: file.name):
        number = re.fullmatch(r"(\d+)_\w+\.sql", file.name)
        if number and int(number[1]) > applied:
            for statement in filter(str.strip, file.read_text("utf-8").split(";\n")):
                session.change(statement)
            session.change("INSERT INTO seamline_schema VALUES (%s, UTC_TIMESTAMP())", int(number[1]))
