"""Transactions on MySQL, on pooled connections, whose failures are Seamline's errors."""

import contextlib
import weakref
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from functools import partial
from typing import Any

import mysql.connector
from mysql.connector import errorcode
from mysql.connector.errors import ConnectionTimeoutError

from seamline.databases.mysql.connection import UNVERIFIED, answers, open_connection
from seamline.databases.retries import NEVER_STOP, ReadOnlyError, Stop, TransientError
from seamline.databases.servers import CONNECT_SECONDS, Server, check_version, parse_server
from seamline.databases.watchdog import Watchdog
from seamline.errors import SeamlineError, UsageError

_TRANSIENT = {
    errorcode.CR_CONN_HOST_ERROR,
    errorcode.CR_SERVER_GONE_ERROR,
    errorcode.CR_SERVER_LOST,
    errorcode.CR_SERVER_LOST_EXTENDED,
    errorcode.ER_CON_COUNT_ERROR,
    errorcode.ER_LOCK_DEADLOCK,
    errorcode.ER_LOCK_WAIT_TIMEOUT,
    errorcode.ER_QUERY_INTERRUPTED,
    errorcode.ER_QUERY_TIMEOUT,
    errorcode.ER_SERVER_SHUTDOWN,
    errorcode.ER_TOO_MANY_USER_CONNECTIONS,
    errorcode.ER_USER_LIMIT_REACHED,
}
_READ_ONLY = {errorcode.ER_OPTION_PREVENTS_STATEMENT, errorcode.ER_READ_ONLY_MODE}


class NoDatabaseError(SeamlineError):
    pass


@dataclass(frozen=True)
class Session:
    connection: Any
    name: str

    def rows(self, statement: str, *values: Any) -> list[Any]:
        self._send(statement, values)
        return list(self.connection.get_rows()[0])

    def value(self, statement: str, *values: Any) -> Any:
        return next((row[0] for row in self.rows(statement, *values)), None)

    @contextlib.contextmanager
    def raw_result(self, statement: str) -> Iterator[Callable[[memoryview], int]]:
        """Gives the way to receive the packets of a result's rows, all of which the block must read."""
        self._send(statement, ())
        yield self.connection.receive_into
        self.connection.unread_result = False

    def change(self, statement: str, *values: Any) -> int:
        """Run a statement and return how many rows it changed."""
        return int(self._send(statement, values)["affected_rows"])

    def _send(self, statement: str, values: tuple[Any, ...]) -> Any:
        """Not through a cursor, which takes the word "delimiter" in a value for a command and rewrites it."""
        filled = statement % tuple(map(literal, values)) if values else statement
        return self.connection.cmd_query(filled.encode(errors="backslashreplace"))

    def tables(self) -> list[str]:
        return [name for (name,) in self.rows("SHOW TABLES")]

    def version(self) -> int:
        """The stored format's version, or 0 if there is none yet. A newer one is refused."""
        known = "seamline_schema" in self.tables()
        version = (self.value("SELECT MAX(version) FROM seamline_schema") or 0) if known else 0
        check_version(self.name, version)
        return version


def mysql_server(url: str, parameters: Collection[str] = ()) -> Server:
    server = parse_server(url, 3306, (*parameters, "tls"))
    if not (server.user and server.path):
        raise UsageError(f"{server.name}: name a user and a database, as in mysql://user@host:3306/db")
    if server.parameters.get("tls", UNVERIFIED) != UNVERIFIED or {"tls", "ca"} <= set(server.parameters):
        raise UsageError(f"{server.name}: give either ?ca=FILE or ?tls={UNVERIFIED}, or neither")
    return server


def quoted(name: str) -> str:
    return "`" + name.replace("`", "``") + "`"


def literal(value: int | Decimal | bytes | str | datetime) -> str:
    """A session has no backslash escapes, so only quotes are special."""
    if isinstance(value, int | Decimal):
        return f"{Decimal(value):f}"
    if isinstance(value, bytes | bytearray):
        return f"_binary X'{value.hex()}'"
    return "'" + str(value).replace("'", "''") + "'"


class Pool:
    """Connections that are kept between transactions. A pickled copy starts empty, and ends with its task."""

    def __init__(self, server: Server, in_database: bool = True) -> None:
        self.server, self.in_database = server, in_database
        self._idle: list[Any] = []
        weakref.finalize(self, _quit, self._idle)

    def __reduce__(self) -> tuple[Any, ...]:
        return Pool, (self.server, self.in_database)

    @contextlib.contextmanager
    def session(self, timeout: int, stop: Stop = NEVER_STOP) -> Iterator[Session]:
        """One transaction, committed if the block ends well."""
        with _own_errors(self.server):
            connection = self._take(stop)
            try:
                connection.read_timeout = connection.write_timeout = timeout
                with Watchdog(self.server.name, partial(answers, self.server), stop).watching(connection.cut):
                    yield Session(connection, self.server.name)
                    connection.commit()
            except BaseException:
                connection.shutdown()
                raise
            connection.read_timeout = connection.write_timeout = CONNECT_SECONDS
            self._idle.append(connection)

    def close(self) -> None:
        _quit(self._idle)

    def _take(self, stop: Stop) -> Any:
        stop.check()
        with contextlib.suppress(IndexError):
            if (connection := self._idle.pop()).is_connected():
                return connection
            connection.shutdown()
        stop.check()
        return open_connection(self.server, self.in_database)


@contextlib.contextmanager
def connect(
    server: Server, timeout: int, in_database: bool = True, stop: Stop = NEVER_STOP
) -> Iterator[Session]:
    """One transaction on a connection of its own."""
    with contextlib.closing(Pool(server, in_database)) as pool, pool.session(timeout, stop) as session:
        yield session


def _quit(connections: list[Any]) -> None:
    while connections:
        with contextlib.suppress(mysql.connector.Error, OSError, IndexError):
            connections.pop().close()


@contextlib.contextmanager
def _own_errors(server: Server) -> Iterator[None]:
    try:
        yield
    except ConnectionTimeoutError as error:
        raise TransientError(f"{server.name}: no answer within {CONNECT_SECONDS} seconds") from error
    except mysql.connector.Error as error:
        lost = isinstance(error, mysql.connector.OperationalError) and error.errno == -1
        kind = TransientError if lost or error.errno in _TRANSIENT else SeamlineError
        kind = ReadOnlyError if error.errno in _READ_ONLY else kind
        kind = NoDatabaseError if error.errno == errorcode.ER_BAD_DB_ERROR else kind
        raise kind(f"{server.name}: {error.msg}") from error
    except OSError as error:
        raise TransientError(f"{server.name}: {error.strerror or error}") from error
