"""What the monitor must not forget: where it was, and what it has yet to send.

Both are saved in one transaction, and before anything is sent or shown. After a crash the monitor sends the
same batches again, which databases recognise, and reads on from the lines that they did not cover.
"""

import io
import json
import os
import sqlite3
import threading
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import polars as pl

from seamline.engines.base import MIB
from seamline.errors import SeamlineError

VERSION = 2
_APPLICATION = int.from_bytes(b"Seam")
_ROOM = 4096 * MIB  # for each destination; past it the monitor stops reading
# The steps to each version from the one before.
_MIGRATIONS = (
    f"""
    CREATE TABLE checkpoint (id INTEGER PRIMARY KEY, facts TEXT, tail BLOB);
    CREATE TABLE outbox (
        batch INTEGER PRIMARY KEY AUTOINCREMENT, destination TEXT, name TEXT, height INTEGER, rows BLOB
    );
    CREATE INDEX waiting ON outbox (destination, batch);
    PRAGMA application_id = {_APPLICATION};
    """,
    "CREATE TABLE places (key INTEGER PRIMARY KEY, facts TEXT, head BLOB);",
)


class Saved(NamedTuple):
    """Places are saved only when they change, and one of None is removed."""

    facts: dict[str, Any]
    tail: pl.DataFrame
    places: Mapping[int, tuple[dict[str, Any], bytes] | None]


class Batch(NamedTuple):
    destination: str
    table: str
    rows: pl.DataFrame


class StateFile:
    """A SQLite file, or with no path a temporary one that SQLite removes."""

    def __init__(self, path: str | None) -> None:
        self.path, self.lock, self.room = path, threading.Lock(), _ROOM
        try:
            if path:
                os.close(os.open(path, os.O_CREAT | os.O_RDWR, 0o600))
            self.last_written = os.path.getmtime(path) if path else 0
            self.database = sqlite3.connect(path or "", timeout=0, check_same_thread=False)
            self.database.executescript("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE; COMMIT;")
            self._migrate()
        except (OSError, sqlite3.Error) as error:
            cause = "another monitor is using it" if "locked" in str(error) else error
            raise SeamlineError(f"{path}: cannot use it as the state file: {cause}") from error
        self.sizes = dict(
            self.database.execute("SELECT destination, sum(length(rows)) FROM outbox GROUP BY 1")
        )

    def saved(self) -> Saved | None:
        with self.lock:
            row = self.database.execute("SELECT facts, tail FROM checkpoint").fetchone()
            rows = self.database.execute("SELECT key, facts, head FROM places")
            places = {key: (json.loads(facts), head) for key, facts, head in rows}
        return None if row is None else Saved(json.loads(row[0]), pl.read_ipc(row[1]), places)

    def commit(self, batches: Sequence[Batch], saved: Saved | None) -> None:
        try:
            with self.lock, self.database:
                if saved:
                    self._save(saved)
                for destination, table, rows in batches:
                    packed = _packed(rows)
                    self.sizes[destination] = self.sizes.get(destination, 0) + len(packed)
                    self.database.execute(
                        "INSERT INTO outbox VALUES (NULL, ?, ?, ?, ?)",
                        (destination, table, len(rows), packed),
                    )
        except sqlite3.Error as error:
            raise SeamlineError(
                f"{self.path or 'the temporary queue'}: cannot save the state: {error}"
            ) from error

    def oldest(self, destination: str) -> tuple[int, Batch] | None:
        with self.lock:
            query = "SELECT batch, name, rows FROM outbox WHERE destination = ? ORDER BY batch LIMIT 1"
            row = self.database.execute(query, (destination,)).fetchone()
        return None if row is None else (row[0], Batch(destination, row[1], pl.read_ipc(row[2])))

    def remove(self, number: int) -> None:
        with self.lock, self.database:
            query = "SELECT destination, length(rows) FROM outbox WHERE batch = ?"
            destination, size = self.database.execute(query, (number,)).fetchone()
            self.database.execute("DELETE FROM outbox WHERE batch = ?", (number,))
            self.sizes[destination] -= size

    def waiting(self) -> dict[str, int]:
        """The rows that each destination has yet to get."""
        with self.lock:
            return dict(self.database.execute("SELECT destination, sum(height) FROM outbox GROUP BY 1"))

    def close(self) -> None:
        with self.lock:
            self.database.close()

    def _migrate(self) -> None:
        version, is_new = (
            self._one("PRAGMA user_version"),
            not self._one("SELECT count(*) FROM sqlite_master"),
        )
        if version > VERSION or not (is_new or self._one("PRAGMA application_id") == _APPLICATION):
            raise SeamlineError(f"{self.path}: not a state file of this version of Seamline")
        for number, steps in enumerate(_MIGRATIONS[version:], version + 1):
            self.database.executescript(f"BEGIN; {steps} PRAGMA user_version = {number}; COMMIT;")

    def _save(self, saved: Saved) -> None:
        execute = self.database.execute
        execute("REPLACE INTO checkpoint VALUES (1, ?, ?)", (json.dumps(saved.facts), _packed(saved.tail)))
        for key, place in saved.places.items():
            if place:
                execute("REPLACE INTO places VALUES (?, ?, ?)", (key, json.dumps(place[0]), place[1]))
            else:
                execute("DELETE FROM places WHERE key = ?", (key,))

    def _one(self, query: str, *values: Any) -> int:
        return int(self.database.execute(query, values).fetchone()[0])


def _packed(table: pl.DataFrame) -> bytes:
    content = io.BytesIO()
    table.write_ipc(content, compression="lz4")
    return content.getvalue()
