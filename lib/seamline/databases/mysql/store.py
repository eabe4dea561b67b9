"""MySQL as a destination. Rows carry their run's id, and the views show the runs that are published."""

import json
from collections.abc import Collection
from contextlib import AbstractContextManager

from seamline.databases.leases import Lease
from seamline.databases.mysql.holdings import sweep
from seamline.databases.mysql.rows import MysqlRows
from seamline.databases.mysql.schema import prepare_database
from seamline.databases.mysql.session import Pool, Session, mysql_server
from seamline.databases.store import Put, RunRemovedError, Store
from seamline.destinations.base import Run
from seamline.errors import UsageError


class MysqlStore(Store):
    id: int

    def __init__(self, url: str, tables: Collection[str], connections: int | None) -> None:
        super().__init__(mysql_server(url), tables, connections)
        self.pool = Pool(self.server)

    def open(self, run: Run) -> None:
        own = f"{self.name}?dataset={run.dataset}"
        if any(name.partition("&table=")[0] == own for name in run.inputs):
            raise UsageError(f"{self.name} would overwrite the input {own}; give another --dataset")
        super().open(run)

    def close(self) -> None:
        if self.stop.is_due():  # finding out that these are dead would hold up the exit
            self.pool.close()
        super().close()
        self.pool.close()

    def _session(self) -> AbstractContextManager[Session]:
        return self.pool.session(self.timeout)

    def _begin(self) -> None:
        prepare_database(self.pool, self.timeout)
        run = self.summary()
        with self._session() as session:
            # A stream that a batch run has replaced starts afresh, and its old rows are left to the sweep.
            session.change(
                "UPDATE seamline_runs SET token = id WHERE token = %s AND state = 'discarded'", self.token
            )
            session.change(
                "INSERT INTO seamline_runs (token, job, dataset, state, command, inputs, started) "
                "VALUES (%s, %s, %s, %s, %s, %s, %s) ON DUPLICATE KEY UPDATE finished = NULL",
                *(self.token, self.job, run["dataset"], "live" if self.is_live else "loading"),
                *(run["command"], json.dumps(run["inputs"]), run["started"]),
            )
            self.id = session.value(
                "SELECT id FROM seamline_runs WHERE token = %s AND dataset = %s", self.token, run["dataset"]
            )
            if self.id is None:
                raise UsageError(f"{self.name}: this stream already writes to another dataset")
            if not self.is_live:
                session.change("INSERT INTO seamline_leases VALUES (%s, %s, %s)", self.id, *Lease.now())

    def _put(self, patience: float) -> Put:
        return MysqlRows(self.pool, self.id, self.timeout, patience, self.stop)

    def _renew(self) -> None:
        with self._session() as session:
            session.change(
                "UPDATE seamline_leases SET renewed = %s WHERE run = %s", Lease.now().renewed, self.id
            )

    def _count(self, table: str) -> int:
        with self._session() as session:
            return int(session.value(f"SELECT COUNT(*) FROM seamline_{table} WHERE run = %s", self.id))

    def _record(self) -> None:
        run = self.summary()
        with self._session() as session:
            if not session.change(
                "UPDATE seamline_runs SET counts = %s, contents = %s, finished = %s "
                "WHERE id = %s AND state <> 'discarded'",
                *(json.dumps(run["counts"]), json.dumps(run["contents"]), run["finished"], self.id),
            ):
                raise RunRemovedError(self.name)

    def _swap(self) -> None:
        with self._session() as session:
            session.rows("SELECT version FROM seamline_schema FOR UPDATE")  # publishers take turns
            state = session.value("SELECT state FROM seamline_runs WHERE id = %s FOR UPDATE", self.id)
            if state == "published":  # by an attempt whose answer was lost
                return
            if state != "loading":
                raise RunRemovedError(self.name)
            shown = "job = %s AND dataset = %s AND state IN ('published', 'live')"
            for (old,) in session.rows(
                f"SELECT id FROM seamline_runs WHERE {shown}", self.job, self.run.dataset
            ):
                session.change("UPDATE seamline_runs SET state = 'discarded' WHERE id = %s", old)
            session.change("UPDATE seamline_runs SET state = 'published' WHERE id = %s", self.id)
            session.change("DELETE FROM seamline_leases WHERE run = %s", self.id)

    def _sweep(self, own_too: bool) -> None:
        with self._session() as session:
            sweep(session, [self.id] if own_too else [])
