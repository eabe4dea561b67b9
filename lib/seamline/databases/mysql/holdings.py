"""The runs in a MySQL database, and the deletion of those that nobody sees."""

import json
from collections.abc import Collection
from datetime import UTC
from typing import Any

from seamline.databases.holdings import Holdings, StoredRun
from seamline.databases.leases import Lease
from seamline.databases.mysql.session import Session, connect, literal, mysql_server
from seamline.databases.mysql.slices import primary_key, slices_by_key
from seamline.databases.servers import BATCH_SECONDS
from seamline.tables import tables_of

_ROWS_PER_DELETE = 50_000


class MysqlHoldings(Holdings):
    def __init__(self, url: str) -> None:
        self.server = mysql_server(url)
        self.name = self.server.name

    def runs(self) -> list[StoredRun]:
        with connect(self.server, BATCH_SECONDS) as session:
            if not session.version():
                return []
            rows = session.rows(
                "SELECT id, dataset, job, state, contents, started, finished FROM seamline_runs "
                "WHERE state IN ('published', 'live')"
            )
        return list(map(_run, rows))

    def hide(self, keys: Collection[str]) -> None:
        ids = ", ".join(literal(int(key)) for key in keys)
        with connect(self.server, BATCH_SECONDS) as session:
            session.change(f"UPDATE seamline_runs SET state = 'discarded' WHERE id IN ({ids})")

    def sweep(self) -> None:
        with connect(self.server, BATCH_SECONDS) as session:
            sweep(session)


def sweep(session: Session, failed: Collection[int] = ()) -> None:
    """Also discards the runs that were abandoned, and the `failed` ones unless they are shown."""
    session.connection.autocommit = True
    for run, *lease in session.rows("SELECT run, owner, renewed FROM seamline_leases"):
        if run in failed or Lease(*lease).is_abandoned:
            session.change(
                "UPDATE seamline_runs SET state = 'discarded' WHERE id = %s AND state = 'loading'", run
            )
    for run, job in session.rows("SELECT id, job FROM seamline_runs WHERE state = 'discarded'"):
        if session.value("SELECT GET_LOCK(CONCAT('seamline_', CRC32(DATABASE()), '_', %s), 0)", run):
            _delete(session, run, job)  # else another sweep is at it


def _run(row: tuple[Any, ...]) -> StoredRun:
    key, dataset, job, state, contents, started, finished = row
    times = started.replace(tzinfo=UTC), finished and finished.replace(tzinfo=UTC)
    return StoredRun(str(key), dataset, job, state == "live", json.loads(contents or "{}"), *times)


def _delete(session: Session, run: int, job: str) -> None:
    """In short transactions, and the run's own row last, so that a later sweep can finish the work."""
    for table in tables_of(job):
        # DELETE with a LIMIT would pass over the rows that are not yet purged, again and again.
        rows, key = f"seamline_{table} WHERE run = {run}", primary_key(session, f"seamline_{table}")[1:]
        for condition in slices_by_key(session, rows, key, _ROWS_PER_DELETE):
            session.change(f"DELETE FROM {rows} AND ({condition})")
    session.change("DELETE FROM seamline_leases WHERE run = %s", run)
    session.change("DELETE FROM seamline_runs WHERE id = %s", run)
