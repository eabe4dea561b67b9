"""A MySQL table, view or stored dataset, which tasks read in slices."""

import json
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import polars as pl

from seamline.databases.mysql.packets import Values, read_rows
from seamline.databases.mysql.session import Session, connect, mysql_server, quoted
from seamline.databases.mysql.slices import primary_key, slices_by_digest, slices_by_key
from seamline.databases.retries import Stop
from seamline.databases.servers import Server
from seamline.engines.base import Engine, Parts
from seamline.engines.local import LocalEngine
from seamline.errors import SeamlineError, UsageError
from seamline.kernels.columns import to_column
from seamline.tables import tables_of

_SELECTORS = ("dataset", "table")
_ROWS_PER_TASK = 100_000
_MOST_TASKS = 32  # each holds a connection
_TIMEOUT = 3600  # a view may sort for long before its first row
_SAMPLE = 1000
_GENERATED_KEY = "auto_increment INVISIBLE"  # a server may put one before the columns of a table with no key
_INTEGERS = ("tinyint", "smallint", "mediumint", "int", "bigint")
# Types whose values come back from Python unchanged and compare in index order.
_SLICEABLE = {*_INTEGERS, "decimal", "char", "varchar", "binary", "varbinary"}
_SLICEABLE |= {"date", "datetime", "timestamp"}


@dataclass(frozen=True)
class MysqlTable:
    name: str
    server: Server
    table: str
    types: dict[str, str]  # of each column, as in `bigint unsigned` or `varbinary(16)`
    key: tuple[str, ...]
    estimated_rows: int
    run: int | None = None  # a stored dataset is read from the run that was published when it was opened

    @property
    def columns(self) -> list[str]:
        return list(self.types)

    def read(self, engine: Engine, columns: Sequence[str]) -> Parts[pl.DataFrame]:
        """Rows in primary key order, or with no key in an order that only their values decide."""
        columns = list(dict.fromkeys(columns))
        size = max(
            engine.portion(self.estimated_rows, _ROWS_PER_TASK), self.estimated_rows // _MOST_TASKS + 1
        )
        with connect(self.server, _TIMEOUT) as session:
            packed = [column for column in columns if self._holds_packed_addresses(session, column)]
            self._refuse_padded_ipv4(session, [name for name in packed if self.types[name] == "binary(16)"])
            selected = ", ".join(self._as_text(column, column in packed) for column in columns)
            if self.key:
                order = ", ".join(map(quoted, self.key))
                count = max(math.ceil(self.estimated_rows / size), 1)
                slices = list(slices_by_key(session, self._rows, self.key, size, count))
            else:
                # Each of these slices scans the whole table, so more of them than cores would be waste.
                digest = f"CRC32(CONCAT_WS(',', {selected}))"
                order = f"{digest}, {selected}"
                slices = slices_by_digest(digest, min(self.estimated_rows // size + 1, engine.cores))
        stop = Stop(lambda: isinstance(engine, LocalEngine) and engine.closing)
        return engine.spread(slices).flat_map(partial(self._fetch, stop, columns, selected, order))

    @property
    def _rows(self) -> str:
        return f"{quoted(self.table)} WHERE {'TRUE' if self.run is None else f'run = {self.run}'}"

    def _fetch(
        self, stop: Stop, columns: list[str], selected: str, order: str, condition: str
    ) -> Iterator[pl.DataFrame]:
        with connect(self.server, _TIMEOUT, stop=stop) as session:
            query = f"SELECT {selected} FROM {self._rows} AND ({condition}) ORDER BY {order}"
            with session.raw_result(query) as receive:
                for values in read_rows(receive, len(columns)):
                    yield pl.DataFrame(list(map(self._column, columns, values)))
            state = "SELECT state FROM seamline_runs WHERE id = %s"
            if self.run is not None and session.value(state, self.run) != "published":
                raise SeamlineError(f"{self.name}: the dataset was replaced while it was read; run again")

    def _column(self, name: str, values: Values) -> pl.Series:
        column, kind = to_column(values.texts, name, _escaped), self.types[name]
        if values.is_null.any():
            column = column.set(pl.Series(values.is_null), None)
        fits = _base(kind) in _INTEGERS and not (_base(kind) == "bigint" and "unsigned" in kind)
        return column.cast(pl.Int64) if fits else column

    def _as_text(self, column: str, packed: bool) -> str:
        name = quoted(column)
        if packed:  # a value of another length is shown, and then fails to parse
            return f"COALESCE(INET6_NTOA({name}), CONCAT('0x', HEX({name})))"
        # These come as text anyway. With no key the values order the rows, and so need a collation.
        is_plain = self.key and _base(self.types[column]) in (*_INTEGERS, "char", "varchar", "text")
        if is_plain or _is_binary(self.types[column]):
            return name
        return f"CONVERT({name} USING utf8mb4) COLLATE utf8mb4_0900_bin"

    def _holds_packed_addresses(self, session: Session, column: str) -> bool:
        """A binary column holds either what INET6_ATON makes, or text."""
        if not _is_binary(self.types[column]):
            return False
        name = quoted(column)
        sample = session.rows(
            f"SELECT {name} FROM {self._rows} AND LENGTH({name}) IN (4, 16) LIMIT {_SAMPLE}"
        )
        texts = (bytes(value).decode(errors="surrogateescape") for (value,) in sample)
        return self.types[column] == "binary(4)" or not all(text.isprintable() for text in texts)

    def _refuse_padded_ipv4(self, session: Session, columns: Sequence[str]) -> None:
        """BINARY(16) pads 1.2.3.4 with zeros, and it would be read as 102:304::."""
        padded = " AND ".join(f"RIGHT({quoted(name)}, 12) = UNHEX(REPEAT('00', 12))" for name in columns)
        if columns and session.rows(f"SELECT 1 FROM {self._rows} AND {padded} LIMIT 1"):
            raise SeamlineError(
                f"{self.name}: the BINARY(16) column {columns[0]} seems to hold IPv4 addresses padded with "
                "zeros, which cannot be told from IPv6; use VARBINARY(16), or a view that gives text"
            )


def open_table(url: str) -> MysqlTable:
    server = mysql_server(url, _SELECTORS)
    wanted = {key: value for key, value in sorted(server.parameters.items()) if key in _SELECTORS and value}
    if not wanted:
        raise UsageError(f"{server.name}: say what to read, with ?table=NAME or ?dataset=NAME")
    name = server.name + "?" + "&".join(f"{key}={value}" for key, value in wanted.items())
    with connect(server, _TIMEOUT) as session:
        if "dataset" in wanted:
            return _stored(session, name, server, wanted["dataset"], wanted.get("table", "ranges"))
        return _described(session, name, server, wanted["table"])


def _stored(session: Session, name: str, server: Server, dataset: str, table: str) -> MysqlTable:
    if table not in tables_of("ranges"):
        raise UsageError(f"{name}: a dataset's table of ranges is ranges or input_ranges")
    published = "FROM seamline_runs WHERE job = 'ranges' AND is_current = 1"
    if not session.version():
        raise SeamlineError(f"{name}: this database holds no datasets")
    found = session.rows(f"SELECT id, contents {published} AND dataset = %s", dataset)
    if not found:
        latest = [row[0] for row in session.rows(f"SELECT dataset {published} ORDER BY id DESC LIMIT 5")]
        raise SeamlineError(
            f"{name}: no such dataset of ranges; the latest are: {', '.join(latest) or 'none'}"
        )
    run, contents = found[0][0], json.loads(found[0][1])
    if table not in contents:
        raise SeamlineError(f"{name}: the dataset was stored without {table}")
    types = dict.fromkeys(contents[table]["columns"], "text")
    key = primary_key(session, f"seamline_{table}")[1:]
    return MysqlTable(name, server, f"seamline_{table}", types, key, contents[table]["rows"], run)


def _described(session: Session, name: str, server: Server, table: str) -> MysqlTable:
    columns = session.rows(f"SHOW COLUMNS FROM {quoted(table)}")
    types = {row[0]: row[1] if isinstance(row[1], str) else row[1].decode() for row in columns}
    key = primary_key(session, table)
    usable = all(_base(types.get(column, "")) in _SLICEABLE for column in key)
    for column, *_, extra in columns:
        if extra == _GENERATED_KEY:
            del types[column]
    rows = session.value(f"SELECT COUNT(*) FROM {quoted(table)}")
    return MysqlTable(name, server, table, types, key if usable else (), rows)


def _escaped(value: bytes) -> str:
    return value.decode(errors="backslashreplace")


def _base(kind: str) -> str:
    return kind.partition("(")[0].partition(" ")[0]


def _is_binary(kind: str) -> bool:
    return _base(kind).endswith(("binary", "blob"))
