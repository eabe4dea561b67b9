"""What MySQL and Elasticsearch share: a run loads out of sight, is counted, and is shown in one step."""

import contextlib
import re
import threading
import uuid
from abc import abstractmethod
from collections.abc import Callable, Collection
from datetime import UTC, datetime
from functools import partial
from typing import Any

import polars as pl

from seamline.databases.blocks import conform
from seamline.databases.leases import RENEWAL_SECONDS
from seamline.databases.retries import ReadOnlyError, Stop, TransientError, retry
from seamline.databases.servers import BATCH_SECONDS, Server
from seamline.destinations.base import Destination, Key, Output, Run, Writer
from seamline.errors import SeamlineError, UsageError, holds_secret, notes
from seamline.tables import STORED

PATIENCE = 45.0  # seconds for which a batch job bears with a failing server
_LONGEST_DATASET = 200
_LIVE_TIMEOUT = 10

# Stores a table's block of rows under its key. Doing so twice leaves one copy.
Put = Callable[[str, Key, pl.DataFrame], None]


class RunRemovedError(SeamlineError):
    def __init__(self, name: str) -> None:
        super().__init__(f"{name}: this run's rows were removed, as if it had been abandoned; run it again")


class Store(Destination):
    """A batch job uses it as any destination. A monitor calls `open_live`, `append` and `close`."""

    def __init__(self, server: Server, tables: Collection[str], connections: int | None) -> None:
        self.server, self.name, self.tables, self.connections = server, server.name, tables, connections
        [self.job] = {STORED[table].job for table in tables}
        self.token = uuid.uuid4().hex
        self.contents: dict[str, dict[str, Any]] = {}
        self.is_live = self._begun = self._published = False
        self.timeout = _LIVE_TIMEOUT
        self._closing, self._interrupted = threading.Event(), threading.Event()
        self.stop = Stop(self._interrupted.is_set)

    @abstractmethod
    def _begin(self) -> None:
        """Check the format's version and register the run: hidden, or shown at once if it is live."""

    @abstractmethod
    def _put(self, patience: float) -> Put:
        """How tasks store rows. It is pickled."""

    @abstractmethod
    def _renew(self) -> None:
        """Renew the run's lease."""

    @abstractmethod
    def _count(self, table: str) -> int:
        """How many of the run's rows the server holds."""

    @abstractmethod
    def _record(self) -> None:
        """Store the run's summary, and make what was written durable."""

    @abstractmethod
    def _swap(self) -> None:
        """Show this run and hide the dataset's others, in one step."""

    @abstractmethod
    def _sweep(self, own_too: bool) -> None:
        """Remove the runs that were replaced or abandoned, and if asked this one, unless it is shown."""

    def takes(self, output: str) -> bool:
        return output in self.tables

    def open(self, run: Run) -> None:
        self._adopt(run)
        self.timeout = BATCH_SECONDS
        retry(self._begin, PATIENCE, only=ReadOnlyError)
        self._begun = True
        threading.Thread(target=self._keep_lease, daemon=True).start()

    def writer(self, output: Output) -> Writer:
        self.contents[output.name] = {"rows": 0, "columns": list(output.schema())}
        return partial(_write, self._put(PATIENCE), output.name, output.rows)

    def receive(self, output: Output, receipt: int) -> None:
        self.contents[output.name]["rows"] += receipt

    def seal(self, run: Run) -> None:
        self.run = run
        retry(self._record, PATIENCE)
        for table, content in self.contents.items():
            found = retry(partial(self._count, table), PATIENCE)
            if found != content["rows"]:
                raise SeamlineError(
                    f"{self.name}: {content['rows']:,} rows of {table} were written, but it holds {found:,}"
                )

    def publish(self, run: Run) -> None:
        try:
            retry(self._swap, PATIENCE)
        except TransientError as error:
            raise SeamlineError(
                f"{error}; if only its answer was lost, `runs` there shows this run"
            ) from error
        self._published = True

    def interrupt(self) -> None:
        self._interrupted.set()

    def close(self) -> None:
        self._closing.set()
        if not self._begun:
            return
        self._begun = False
        if not self._published:
            self.timeout = _LIVE_TIMEOUT  # the server may be why the run failed
        try:
            if self.is_live:
                self._record()
            else:
                self._sweep(own_too=not self._published)
        except SeamlineError as error:
            if self._published:
                notes.warning(f"{error}; a later run will remove the rows that this one replaced")

    def open_live(self, run: Run, stream_id: str) -> None:
        """Show a run that grows, beside what the dataset already holds, or carry on with it."""
        if not re.fullmatch(r"[0-9a-f]{32}", stream_id):
            raise UsageError(f"a stream id is 32 hexadecimal digits, not {stream_id!r}")
        self._adopt(run)
        self.token, self.is_live = stream_id, True
        retry(self._begin, PATIENCE, only=ReadOnlyError)
        self._begun = True

    def append(self, table: str, batch: int, rows: pl.DataFrame) -> None:
        """Add rows to a live run. After an error the caller repeats the call, with the same rows."""
        try:
            _store(self._put(0), table, (batch, 0), rows)
        except RunRemovedError:  # a batch run has replaced the dataset
            self._begin()
            _store(self._put(0), table, (batch, 0), rows)

    def summary(self) -> dict[str, Any]:
        """The run as `runs` shows it. Times are UTC without a zone."""
        return {
            "dataset": self.run.dataset,
            "job": self.job,
            "command": _encodable(self.run.command),
            "inputs": [_encodable(name) for name in self.run.inputs],
            "counts": {name: int(count) for name, count in self.run.counts.items()},
            "contents": self.contents,
            "started": self.run.started.astimezone(UTC).replace(tzinfo=None),
            "finished": datetime.now(UTC).replace(tzinfo=None),
        }

    def _adopt(self, run: Run) -> None:
        if not (0 < len(run.dataset) <= _LONGEST_DATASET and run.dataset.isprintable()):
            raise UsageError(f"a dataset's name is 1 to {_LONGEST_DATASET} printable characters")
        if holds_secret(run.dataset):
            raise UsageError("a dataset's name cannot be a URL with a secret in it; a database goes to --to")
        self.run = run

    def _keep_lease(self) -> None:
        while not self._closing.wait(RENEWAL_SECONDS):
            with contextlib.suppress(SeamlineError):  # the lease outlasts many misses
                self._renew()


def _write(put: Put, table: str, rows_of: Callable[[Any], pl.DataFrame], key: Key, item: Any) -> int:
    return _store(put, table, key, rows_of(item))


def _store(put: Put, table: str, key: Key, rows: pl.DataFrame) -> int:
    if rows.height:
        put(table, key, conform(STORED[table], rows))
    return rows.height


def _encodable(text: str) -> str:
    return text.encode(errors="backslashreplace").decode()
