"""Rows a second into each database, beside the loop that one would write by hand.

Seamline's time is a whole run: open, write, count, publish. A loop's is its writing alone, from rows that
are already Python objects, into a plain table or an index with the same mappings. It uses the tests' servers.
"""

import contextlib

with contextlib.suppress(ImportError):
    import _mysql_connector  # noqa: F401  (on some systems it loads only if it comes before ssl)

import argparse
import statistics
import time
import uuid
from collections.abc import Callable, Collection, Iterator
from datetime import UTC, datetime
from functools import partial

import mysql.connector
import polars as pl
from elasticsearch.helpers import bulk

import seamline
from benchmarks.timing import Failed, print_heading, print_row
from seamline.databases.elasticsearch.mappings import fields_of
from seamline.destinations.base import Output, Run
from seamline.destinations.deliver import deliver
from seamline.destinations.registry import database_destination
from seamline.engines.local import LocalEngine
from tests.services.readers import ElasticReader, MysqlReader
from tests.services.servers import elasticsearch_server, mysql_server

MYSQL_ROWS, ELASTIC_ROWS, ROUNDS, PARTS = 200_000, 60_000, 3, 4
STORES = ("mysql", "elasticsearch")
_PLAIN_TABLES = {
    "ranges": "first VARCHAR(45), last VARCHAR(45), label TEXT, "
    "first_key VARBINARY(16) AS (INET6_ATON(first)) STORED, KEY (first_key)",
    "log_records": "time DATETIME(6), source TEXT, line BIGINT, record LONGTEXT, sequence BIGINT, KEY (time)",
}

# Writes the rows, and returns the seconds that it took and how many rows the server then holds.
Contender = Callable[[], tuple[float, int]]


def tables(count: int) -> Iterator[tuple[str, pl.DataFrame]]:
    row = pl.int_range(count)
    block = pl.format("10.{}.{}", row // 1024, row // 4 % 256)
    first, last = (pl.format("{}.{}", block, row % 4 * 64 + end) for end in (0, 31))
    yield "ranges", pl.select(first=first, last=last, label=pl.format("site-{}", row % 200))
    stamp = pl.lit(datetime(2024, 3, 1, tzinfo=UTC)) + pl.duration(milliseconds=row * 7)
    record = pl.format(
        "{} INFO [worker-{}] order {} paid by 'user{}' in {} ms",
        stamp,
        row % 16,
        row,
        row.hash() % 9999,
        row % 800,
    )
    source = pl.format("web-{}/app.log", row % 8)
    yield (
        "log_records",
        pl.select(time=stamp, source=source, line=row // 8 + 1, record=record, sequence=row + 1),
    )


def with_seamline(url: str, name: str, table: pl.DataFrame, count: Callable[[str], int]) -> tuple[float, int]:
    run, began = Run("benchmark", [], uuid.uuid4().hex), time.perf_counter()
    with LocalEngine() as engine, contextlib.closing(database_destination(url, [name], 8)) as destination:
        destination.open(run)
        parts = engine.spread(list(table.iter_slices(table.height // PARTS)))
        deliver([Output(name, parts, lambda item: item, lambda: table.schema)], [destination], run)
    return time.perf_counter() - began, count(run.dataset)


def connect(reader: MysqlReader, pure: bool):
    server = reader.server
    login = {"host": server.host, "port": server.port, "user": server.user, "password": server.password}
    return mysql.connector.connect(**login, database=server.path, use_pure=pure)


def with_executemany(reader: MysqlReader, name: str, table: pl.DataFrame, pure: bool) -> tuple[float, int]:
    rows = table.rows()
    reader.sql("DROP TABLE IF EXISTS plain")
    reader.sql(f"CREATE TABLE plain ({_PLAIN_TABLES[name]})")
    statement = f"INSERT INTO plain ({', '.join(table.columns)}) VALUES ({', '.join(['%s'] * table.width)})"
    began = time.perf_counter()
    with connect(reader, pure) as connection:
        for start in range(0, len(rows), 5000):
            connection.cursor().executemany(statement, rows[start : start + 5000])
        connection.commit()
    return time.perf_counter() - began, reader.sql("SELECT COUNT(*) AS n FROM plain")[0]["n"]


def with_bulk(reader: ElasticReader, name: str, table: pl.DataFrame) -> tuple[float, int]:
    if name == "ranges":
        table = table.with_columns(range=pl.struct(gte="first", lte="last"))
    index, documents = f"{reader.prefix}-plain-{uuid.uuid4().hex}", table.to_dicts()
    began = time.perf_counter()
    reader.client.indices.create(index=index, mappings={"properties": fields_of([name])})
    bulk(reader.client, documents, index=index)
    reader.client.indices.refresh(index=index)
    return time.perf_counter() - began, reader.client.count(index=index)["count"]


def race(title: str, rows: int, contenders: dict[str, Contender]) -> None:
    """Interleaved medians, after a round that warms the server up."""
    times: dict[str, list[float]] = {name: [] for name in contenders}
    for _ in range(ROUNDS + 1):
        for name, contender in contenders.items():
            seconds, held = contender()
            if held != rows:
                raise Failed(f"{title}: {name} stored {held} rows of {rows}")
            times[name].append(seconds)
    own, *others = (rows / statistics.median(seconds[1:]) for seconds in times.values())
    for name, rate in zip(list(contenders)[1:], others, strict=True):
        print_row(title, f"{rows:,}", f"{own:,.0f}", name, f"{rate:,.0f}", f"{own / rate:.1f}x")


def race_on_mysql(reader: MysqlReader, name: str, table: pl.DataFrame) -> None:
    def count(dataset: str) -> int:
        return int(reader.sql(f"SELECT COUNT(*) AS n FROM {name} WHERE dataset = %s", dataset)[0]["n"])

    contenders: dict[str, Contender] = {"Seamline": partial(with_seamline, reader.url, name, table, count)}
    contenders["`executemany`, pure Python"] = partial(with_executemany, reader, name, table, True)
    if mysql.connector.HAVE_CEXT:
        contenders["`executemany`, C extension"] = partial(with_executemany, reader, name, table, False)
    race(f"MySQL, `{name}`", table.height, contenders)


def race_to_read(reader: MysqlReader, rows: int) -> None:
    """The union of the plain table's ranges, beside only fetching them. None of the ranges touch."""
    reader.sql("ALTER TABLE plain ADD id INT AUTO_INCREMENT PRIMARY KEY")

    def with_union() -> tuple[float, int]:
        began = time.perf_counter()
        found = seamline.union(f"{reader.url}?table=plain")
        return time.perf_counter() - began, found.num_rows

    def with_fetchall(pure: bool) -> tuple[float, int]:
        began = time.perf_counter()
        with connect(reader, pure) as connection:
            (cursor := connection.cursor()).execute("SELECT first, last FROM plain")
            found = cursor.fetchall()
        return time.perf_counter() - began, len(found)

    contenders: dict[str, Contender] = {"Seamline": with_union}
    contenders["`fetchall`, pure Python"] = partial(with_fetchall, True)
    if mysql.connector.HAVE_CEXT:
        contenders["`fetchall`, C extension"] = partial(with_fetchall, False)
    race("MySQL, reading ranges", rows, contenders)


def race_on_elasticsearch(reader: ElasticReader, name: str, table: pl.DataFrame) -> None:
    def count(dataset: str) -> int:
        query = {"term": {"dataset": dataset}}
        return int(reader.client.count(index=f"{reader.prefix}-{name}", query=query)["count"])

    contenders: dict[str, Contender] = {"Seamline": partial(with_seamline, reader.url, name, table, count)}
    contenders["`helpers.bulk`"] = partial(with_bulk, reader, name, table)
    server = reader.client.info()["version"].get("distribution") == "opensearch"
    race(f"{'OpenSearch' if server else 'Elasticsearch'}, `{name}`", table.height, contenders)


def main(stores: Collection[str]) -> None:
    print_heading("Destinations", "destination", "rows", "Seamline, rows/s", "plain loop", "rows/s", "ratio")
    if "mysql" in stores:
        with mysql_server() as url, contextlib.closing(MysqlReader(url)) as database:
            for name, table in tables(MYSQL_ROWS):
                race_on_mysql(database, name, table)
                if name == "ranges":
                    race_to_read(database, table.height)
    if "elasticsearch" in stores:
        with elasticsearch_server() as url, contextlib.closing(ElasticReader(url)) as cluster:
            for name, table in tables(ELASTIC_ROWS):
                race_on_elasticsearch(cluster, name, table)


if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m benchmarks.destinations", description=__doc__)
    parser.add_argument("--only", choices=STORES)
    main([only] if (only := parser.parse_args().only) else STORES)
