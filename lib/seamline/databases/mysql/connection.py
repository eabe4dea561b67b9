"""Opens a connection to MySQL that behaves alike whatever the server's defaults."""

import contextlib
import socket
import ssl
import tempfile
from typing import Any

from mysql.connector.connection import MySQLConnection  # pure Python: the C one loads on some systems only
from mysql.connector.errorcode import (
    CR_SERVER_LOST,
    CR_SERVER_LOST_EXTENDED,
    CR_SSL_CONNECTION_ERROR,
    ER_QUERY_TIMEOUT,
)
from mysql.connector.errors import (
    ConnectionTimeoutError,
    Error,
    InterfaceError,
    OperationalError,
    ReadTimeoutError,
)
from mysql.connector.network import MySQLTCPSocket

from seamline.databases.servers import CONNECT_SECONDS, Server
from seamline.errors import SeamlineError

UNVERIFIED = "unverified"

# Strict mode refuses what would be cut. With no backslash escapes, a quote is all that text must escape.
_SETTINGS = (
    "SET SESSION sql_mode = 'STRICT_ALL_TABLES,NO_BACKSLASH_ESCAPES,NO_ENGINE_SUBSTITUTION', "
    "time_zone = '+00:00', transaction_isolation = 'READ-COMMITTED', lock_wait_timeout = 60, "
    "wait_timeout = 600, net_write_timeout = 3600, sql_select_limit = DEFAULT, sql_safe_updates = 0"
)


def open_connection(server: Server, in_database: bool) -> MySQLConnection:
    verifies = "tls" not in server.parameters and bool(server.ca_text or server.sends_secret_afar)
    try:
        return _log_in(server, in_database, verifies)
    except InterfaceError as error:
        if verifies and (error.errno == CR_SSL_CONNECTION_ERROR or "CERTIFICATE_VERIFY_FAILED" in str(error)):
            raise SeamlineError(
                f"{server.name}: the server could not be verified, so no password was sent: {error.msg}; "
                f"name the CA of a certificate for this host with ?ca=FILE, or add ?tls={UNVERIFIED} to "
                "trust the network"
            ) from error
        raise


def answers(server: Server) -> bool:
    """A refusal is an answer. This logs in, since MySQL blocks a host that often leaves before doing so."""
    try:
        open_connection(server, in_database=False).close()
    except (ConnectionTimeoutError, ReadTimeoutError):
        return False
    except (Error, OSError, SeamlineError):
        pass
    return True


def _log_in(server: Server, in_database: bool, verifies: bool) -> MySQLConnection:
    with contextlib.ExitStack() as stack:
        tls: dict[str, Any] = {"ssl_verify_cert": True, "ssl_verify_identity": True} if verifies else {}
        if verifies and server.ca_text:
            file = stack.enter_context(tempfile.NamedTemporaryFile("w", suffix=".pem"))
            print(server.ca_text, file=file, flush=True)
            tls["ssl_ca"] = file.name
        return _Connection(
            host=server.host.strip("[]"),
            port=server.port,
            user=server.user,
            password=server.password,
            database=server.path if in_database else "",
            charset="utf8mb4",
            collation="utf8mb4_0900_bin",
            init_command=_SETTINGS,
            connection_timeout=CONNECT_SECONDS,
            read_timeout=CONNECT_SECONDS,
            write_timeout=CONNECT_SECONDS,
            **tls,
        )


class _Socket(MySQLTCPSocket):
    """Does three things for which the connector has no option."""

    def __init__(self, host: str, port: int, password: str) -> None:
        super().__init__(host, port)
        self._bare_password = password.encode() + b"\0"
        self.set_connection_timeout(CONNECT_SECONDS)

    def open_connection(self) -> None:
        """Without TCP_NODELAY, each long statement waits for a delayed ACK."""
        super().open_connection()
        assert self.sock
        self.sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    def build_ssl_context(self, *arguments: Any, **options: Any) -> Any:
        """The connector loads the public CAs even if it checks nothing, which is most of a login."""
        if options.get("ssl_verify_cert") is not False:
            return super().build_ssl_context(*arguments, **options)
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        return context

    def send(self, payload: bytes, *arguments: Any, **options: Any) -> None:
        """For caching_sha2_password the connector sends the password as it is, even with no TLS."""
        if payload == self._bare_password and not isinstance(self.sock, ssl.SSLSocket):
            raise InterfaceError(
                "the server wants the bare password but offers no TLS, so it was not sent; turn on its TLS"
            )
        super().send(payload, *arguments, **options)


class _Connection(MySQLConnection):
    def cut(self) -> None:
        """Wake the thread that waits on it, which still has the socket and its TLS state to close."""
        with contextlib.suppress(OSError):
            if self._socket and self._socket.sock:
                socket.socket.shutdown(self._socket.sock, socket.SHUT_RDWR)

    def receive_into(self, room: memoryview) -> int:
        """Fails as the connector's own reading does."""
        assert self._socket and self._socket.sock
        try:
            received = self._socket.sock.recv_into(room)
        except TimeoutError as error:
            raise ReadTimeoutError(errno=ER_QUERY_TIMEOUT) from error
        except OSError as error:
            raise OperationalError(
                errno=CR_SERVER_LOST_EXTENDED, values=(self._socket.address, str(error))
            ) from error
        if not received:
            raise InterfaceError(errno=CR_SERVER_LOST)
        return received

    def _get_connection(self) -> _Socket:
        return _Socket(self.server_host, self.server_port, self._password)
