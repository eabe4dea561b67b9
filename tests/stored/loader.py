"""Puts the frozen files where a user would have them, and reads a store by the columns that it had then."""

import contextlib
import json
import re
import shutil
import sqlite3
from datetime import datetime
from decimal import Decimal
from hashlib import sha256
from pathlib import Path
from urllib.parse import urlsplit

FROZEN = Path(__file__).parent / "version_1"
INPUTS = FROZEN / "inputs"
SHOWN = json.loads((FROZEN / "shown.json").read_bytes())
TABLES = list(SHOWN["mysql"])


def kind_of(store):
    return re.match("[a-z]+", store.url)[0]


def load(store):
    if kind_of(store) == "mysql":
        for statement in filter(str.strip, (FROZEN / "mysql.sql").read_text("utf-8").split(";\n")):
            store.sql(statement)
        return

    def renamed(name):
        return store.prefix + name.removeprefix("seamline")

    for name, index in json.loads((FROZEN / "elasticsearch.json").read_bytes()).items():
        aliases = {renamed(alias): settings for alias, settings in index["aliases"].items()}
        store.client.indices.create(
            index=renamed(name), aliases=aliases, mappings=index["mappings"], settings=index["settings"]
        )
        lines = [line for key, row in index["documents"].items() for line in ({"index": {"_id": key}}, row)]
        assert not store.client.bulk(index=renamed(name), operations=lines, refresh=True)["errors"]


def frozen(store, *datasets):
    """What release 0.2.0 showed of these datasets."""
    return {table: _chosen(store, table, SHOWN[kind_of(store)][table], datasets) for table in TABLES}


def shown(store, *datasets):
    """What the views or aliases show of them now."""
    if kind_of(store) == "mysql":
        found = {table: store.sql(f"SELECT * FROM {table}") for table in TABLES}
    else:
        store.client.indices.refresh(index=f"{store.prefix}-runs")
        found = {table: store.search(table) for table in TABLES}
    return {table: _chosen(store, table, rows, datasets) for table, rows in found.items()}


def _chosen(store, table, rows, datasets):
    columns = sorted({name for row in SHOWN[kind_of(store)][table] for name in row})
    rows = json.loads(json.dumps([row for row in rows if row["dataset"] in datasets], default=_plain))
    rows = [{name: row.get(name) for name in columns} for row in rows]
    return sorted(rows, key=lambda row: json.dumps(row, sort_keys=True))


def _plain(value):
    if isinstance(value, Decimal):
        return int(value) if value == int(value) else float(value)
    return value.isoformat() if isinstance(value, datetime) else value.hex()


def place_state(folder, destination):
    """Copy the state and the part of the log that it has read, as if the monitor had run in this folder.

    The rows that wait for this kind of destination get its name. Returns the lines that are yet to come.
    """
    shutil.copyfile(FROZEN / "monitor.state", folder / "monitor.state")
    log, content = folder / "followed.log", (INPUTS / "followed.log").read_bytes()
    url = urlsplit(destination)
    if url.scheme == "http":
        old, name = "webhook %", f"webhook {sha256(destination.encode()).hexdigest()[:6]} at {url.hostname}"
    else:
        user = f"{url.username}@" if url.username else ""
        old = f"{url.scheme.partition('+')[0]}:%"
        name = f"{url.scheme}://{user}{url.hostname}:{url.port}{url.path}"
    with contextlib.closing(sqlite3.connect(folder / "monitor.state")) as state, state:
        facts = json.loads(state.execute("SELECT facts FROM checkpoint").fetchone()[0])
        [(_, _, offset, mark)] = facts["places"]
        log.write_bytes(content[:offset])
        facts["places"] = [[str(log), log.stat().st_ino, offset, mark]]
        state.execute("UPDATE checkpoint SET facts = ?", [json.dumps(facts)])
        state.execute("DELETE FROM outbox WHERE destination NOT LIKE ?", [old])
        state.execute("UPDATE outbox SET destination = ?", [name])
    return content[offset:]
