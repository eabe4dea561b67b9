"""Blocks of rows into MySQL, as long INSERT statements that Polars spells out a column at a time."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import polars as pl
from mysql.connector import IntegrityError, errorcode

from seamline.databases.blocks import bounded, numbered, origin
from seamline.databases.mysql.session import Pool, quoted
from seamline.databases.retries import Stop, retry
from seamline.databases.store import RunRemovedError
from seamline.destinations.base import Key
from seamline.engines.base import MIB
from seamline.errors import SeamlineError
from seamline.tables import STORED, Kind

_STATEMENT_BYTES = MIB // 16  # the server parses longer statements more slowly
_PACKET_OVERHEAD = 1024


@dataclass(frozen=True)
class MysqlRows:
    pool: Pool
    run: int
    timeout: int
    patience: float
    stop: Stop

    def __call__(self, table: str, key: Key, rows: pl.DataFrame) -> None:
        retry(partial(self._insert, table, key, rows), self.patience, self.stop)

    def _insert(self, table: str, key: Key, rows: pl.DataFrame) -> None:
        """A block is one transaction, so a duplicate key means that an earlier attempt stored all of it."""
        with self.pool.session(self.timeout, self.stop) as session:
            # The shared lock keeps the run from being discarded until these rows can be removed with it.
            state = session.value("SELECT state FROM seamline_runs WHERE id = %s FOR SHARE", self.run)
            if state not in ("loading", "live"):
                raise RunRemovedError(self.pool.server.name)
            packet = session.value("SELECT @@max_allowed_packet")
            try:
                for statement in self._statements(table, key, rows, packet - _PACKET_OVERHEAD):
                    session.connection.cmd_query(statement)
            except IntegrityError as error:
                if error.errno != errorcode.ER_DUP_ENTRY:
                    raise
                session.connection.rollback()

    def _statements(self, table: str, key: Key, rows: pl.DataFrame, room: int) -> Iterator[bytes]:
        for name, kind in STORED[table].columns.items():
            if kind is Kind.INSTANT:  # DATETIME stops at microseconds
                rows = rows.with_columns(nanosecond=pl.col(name).dt.nanosecond())
        for piece in numbered(rows):
            columns = ",".join(map(quoted, piece.columns))
            head = f"INSERT INTO seamline_{table} (run,part,place,{columns}) VALUES "
            literals = [pl.lit(f"({self.run},{key[0]},{key[1]}"), *map(_literal, piece)]
            tuples = piece.select(pl.concat_str(literals, separator=",") + "),").to_series()
            for index, values in bounded(tuples, min(_STATEMENT_BYTES, room)):
                if len(values) > room:
                    raise SeamlineError(
                        f"{self.pool.server.name}: {origin(table, piece, index)} takes {len(values):,} "
                        "bytes, more than the server's max_allowed_packet allows; raise that setting"
                    )
                yield head.encode() + values[:-1]


def _literal(column: pl.Series) -> pl.Expr:
    """The session has no backslash escapes, so only quotes are special."""
    value = pl.col(column.name)
    if column.dtype == pl.Struct:
        value = value.struct.json_encode()
    if column.dtype in (pl.String, pl.Struct):
        value = "'" + value.str.replace_all("'", "''", literal=True) + "'"
    elif column.dtype == pl.Datetime:
        value = "'" + value.dt.truncate("1us").dt.cast_time_unit("us").cast(pl.String) + "'"
    return value.cast(pl.String).fill_null("DEFAULT")
