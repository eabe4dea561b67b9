"""A fresh database or index prefix for a test, read as a user would read it."""

import json
import re
import ssl
import uuid
from datetime import datetime

import mysql.connector
import urllib3
from elasticsearch.helpers import scan

from seamline.databases.elasticsearch.session import connect, elastic_server
from seamline.databases.mysql.session import mysql_server
from seamline.tables import STORED
from tests.services.proxy import Proxy


class MysqlReader:
    def __init__(self, base):
        self.database = f"seamline_test_{uuid.uuid4().hex[:12]}"
        self.url = f"{base}/{self.database}"
        self.server = server = mysql_server(self.url)
        self.connection = mysql.connector.connect(
            host=server.host, port=server.port, user=server.user, password=server.password, use_pure=True
        )
        self.connection.autocommit = True
        self.sql(f"CREATE DATABASE {self.database}")
        self.sql(f"USE {self.database}")

    def sql(self, statement, *values):
        cursor = self.connection.cursor(dictionary=True)
        cursor.execute(statement, values)
        return cursor.fetchall() if cursor.with_rows else []

    def documents(self, table):
        if not self.sql("SHOW TABLES LIKE %s", table):
            return []
        rows = self.sql(f"SELECT * FROM {table}")
        for row in rows if table == "runs" else ():
            row |= {name: json.loads(row[name] or "{}") for name in ("inputs", "counts")}
        return rows

    def rows(self, table, *columns):
        return sorted((tuple(row[name] for name in columns) for row in self.documents(table)), key=repr)

    def runs_held(self):
        """How many runs take up room, shown or not."""
        selects = [f"SELECT run FROM seamline_{table}" for table in (*STORED, "leases")]
        return len(self.sql(" UNION ".join(["SELECT id FROM seamline_runs", *selects])))

    def close(self):
        self.sql(f"DROP DATABASE IF EXISTS {self.database}")
        self.connection.close()


class ElasticReader:
    def __init__(self, base):
        self.prefix = f"seamline-test-{uuid.uuid4().hex[:12]}"
        self.url = f"{base}/{self.prefix}"
        self.server = elastic_server(self.url)
        self._connection = connect(self.server, 60)
        self.client = self._connection.__enter__()

    def search(self, table, query=None):
        index = f"{self.prefix}-{table}"
        found = self.client.search(index=index, query=query, size=10_000, ignore_unavailable=True)
        assert found["_shards"]["failed"] == 0
        hits = found["hits"]["hits"]
        return [
            hit["_source"]
            for hit in (
                hits if len(hits) < 10_000 else scan(self.client, query and {"query": query}, index=index)
            )
        ]

    def documents(self, table):
        rows = self.search(table)
        for row in rows:
            for name in {"time", "start", "at"} & set(row):
                row[name] = datetime.fromisoformat(row[name]).replace(tzinfo=None)
        return rows

    def rows(self, table, *columns):
        for name, index in self._indices().items():
            if any(alias.endswith(".inlet") for alias in index["aliases"]):  # live rows show within a second
                self.client.indices.refresh(index=name, ignore_unavailable=True)
        return sorted((tuple(row.get(name) for name in columns) for row in self.documents(table)), key=repr)

    def runs_held(self):
        """How many runs take up room, shown or not. In version 1, each had an index."""
        keys = set()
        for name, index in self._indices().items():
            self.client.indices.refresh(index=name)
            runs = {"runs": {"terms": {"field": "run", "size": 10_000}}}
            found = self.client.search(index=name, size=0, aggs=runs)["aggregations"]["runs"]["buckets"]
            keys |= {bucket["key"] for bucket in found}
            keys |= {".".join(alias.split(".")[-3:-1]) for alias in index["aliases"] if ".inlet" in alias}
            keys |= set(re.findall(r"\.(\w{20}\.\w{32})$", name))
        return len(keys)

    def shards(self):
        """Of each index, by its name after the prefix."""
        found = self.client.indices.get_settings(index=f"{self.prefix}.*")
        return {
            name.removeprefix(f"{self.prefix}."): int(index["settings"]["index"]["number_of_shards"])
            for name, index in found.items()
        }

    def proxy(self, meddle, tls=None):
        """A way to the same server on which a test can make trouble."""
        server, headers = self.server, {}
        if key := server.parameters.get("api_key"):
            headers["Authorization"] = f"ApiKey {key}"
        elif server.user:
            headers = urllib3.make_headers(basic_auth=f"{server.user}:{server.password}")
        secure = server.scheme.endswith("https")
        trust = {"ssl_context": ssl.create_default_context(cadata=server.ca_text or None)} if secure else {}
        pool = urllib3.PoolManager(maxsize=16, headers=headers, **trust)
        return Proxy(f"http{'s' * secure}://{server.host}:{server.port}", meddle, tls, pool)

    def close(self):
        for name in self._indices():
            self.client.indices.delete(index=name)
        self._connection.__exit__(None, None, None)

    def _indices(self):
        return dict(self.client.indices.get_alias(index=f"{self.prefix}*"))
