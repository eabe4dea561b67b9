"""What the monitor must not forget: where it was, and what it has yet to send.

Both are saved in one transaction, and before anything is sent or shown. After a crash the monitor sends the
same batches again, which databases recognise, and reads on from the lines that they did not cover.
"""

import io
import json
import os
import sqlite3
import threading
from collections.abc import Sequence
from typing import Any, NamedTuple

import polars as pl

from seamline.engines.base import MIB
from seamline.errors import SeamlineError

VERSION = 1
_APPLICATION = int.from_bytes(b"Seam")
_ROOM = 4096 * MIB  # for each destination; past it the monitor stops reading
_SCHEMA = f"""
    BEGIN;
    CREATE TABLE checkpoint (id INTEGER PRIMARY KEY, facts TEXT, tail BLOB);
    CREATE TABLE outbox (
        batch INTEGER PRIMARY KEY AUTOINCREMENT, destination TEXT, name TEXT, height INTEGER, rows BLOB
    );
    CREATE INDEX waiting ON outbox (destination, batch);
    PRAGMA application_id = {_APPLICATION};
    PRAGMA user_version = {VERSION};
    COMMIT;
"""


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
            self.database = sqlite3.connect(path or "", timeout=0, check_same_thread=False)
            self.database.executescript("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE; COMMIT;")
            if not self._one("SELECT count(*) FROM sqlite_master"):
                self.database.executescript(_SCHEMA)
        except (OSError, sqlite3.Error) as error:
            cause = "another monitor is using it" if "locked" in str(error) else error
            raise SeamlineError(f"{path}: cannot use it as the state file: {cause}") from error
        if self._one("PRAGMA application_id") != _APPLICATION or self._one("PRAGMA user_version") > VERSION:
            raise SeamlineError(f"{path}: not a state file of this version of Seamline")
        self.sizes = dict(
            self.database.execute("SELECT destination, sum(length(rows)) FROM outbox GROUP BY 1")
        )

    def checkpoint(self) -> tuple[dict[str, Any], pl.DataFrame] | None:
        with self.lock:
            row = self.database.execute("SELECT facts, tail FROM checkpoint").fetchone()
        return None if row is None else (json.loads(row[0]), pl.read_ipc(row[1]))

    def commit(
        self, batches: Sequence[Batch], checkpoint: tuple[dict[str, Any], pl.DataFrame] | None
    ) -> None:
        try:
            with self.lock, self.database:
                if checkpoint:
                    values = json.dumps(checkpoint[0]), _packed(checkpoint[1])
                    self.database.execute("REPLACE INTO checkpoint VALUES (1, ?, ?)", values)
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

    def _one(self, query: str, *values: Any) -> int:
        return int(self.database.execute(query, values).fetchone()[0])


def _packed(table: pl.DataFrame) -> bytes:
    content = io.BytesIO()
    table.write_ipc(content, compression="lz4")
    return content.getvalue()
