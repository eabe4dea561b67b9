"""Elasticsearch as a destination. Runs share indices, and the aliases show those that are published."""

import hashlib
import secrets
from collections.abc import Callable, Collection
from contextlib import AbstractContextManager

from elasticsearch import Elasticsearch, NotFoundError

from seamline.databases.elasticsearch.indices import Index, rows_of
from seamline.databases.elasticsearch.layout import Indices, change
from seamline.databases.elasticsearch.mappings import RUNS, fields_of
from seamline.databases.elasticsearch.migration import move_summaries
from seamline.databases.elasticsearch.placement import Placement
from seamline.databases.elasticsearch.rows import ElasticRows
from seamline.databases.elasticsearch.session import connect, elastic_server
from seamline.databases.elasticsearch.sweep import sweep
from seamline.databases.servers import CONNECT_SECONDS
from seamline.databases.store import Put, RunRemovedError, Store
from seamline.errors import SeamlineError
from seamline.tables import tables_of


class ElasticStore(Store):
    key: str
    home: Index  # of its rows
    register: Index  # of its summary

    def __init__(self, url: str, tables: Collection[str], connections: int | None) -> None:
        super().__init__(elastic_server(url), tables, connections)
        self.prefix = self.server.path
        self._filled: list[str] = []

    @property
    def _dataset_digest(self) -> str:
        return _digest(f"{self.job}/{self.run.dataset}")[:20]

    def _client(self) -> AbstractContextManager[Elasticsearch]:
        return connect(self.server, self.timeout)

    def _change(self, edit: Callable[[Indices], None]) -> None:
        with self._client() as client:
            change(client, self.server, edit)

    def _begin(self) -> None:
        with self._client() as client:
            self._refuse_taken_names(client.options(request_timeout=CONNECT_SECONDS))
            change(client, self.server, self._enter)
            if self.home.is_version_1:
                client.indices.put_mapping(index=self.home.name, properties=fields_of(tables_of(self.job)))
            if self.is_live:
                self._put_summary(client, finished=False)

    def _refuse_taken_names(self, client: Elasticsearch) -> None:
        views = [f"{self.prefix}-{table}" for table in (*tables_of(self.job), RUNS)]
        taken = client.indices.get_settings(index=views, name="index.uuid", ignore_unavailable=True)
        if clashes := set(taken) & set(views):
            raise SeamlineError(
                f"{self.name}: an index is named {min(clashes)}, which Seamline needs for an alias; "
                "choose another prefix"
            )

    def _enter(self, layout: Indices) -> None:
        if not layout.first:
            layout.create(f"{self.prefix}.{RUNS}.1", RUNS)
        move_summaries(layout)
        self.key = self._key_in(layout)
        held = {index.job or self.job: index for index in layout.holding(self.key) if not index.is_overflow}
        self.register, self.home = (held.get(job) or layout.with_room(job) for job in (RUNS, self.job))
        for index in (self.register, self.home):
            index.open(self.key)
            if self.is_live:
                index.shown.add(self.key)

    def _key_in(self, layout: Indices) -> str:
        """A stream keeps its key while it is shown. After that it needs a new one, as the old is rubbish."""
        stem = f"{self._dataset_digest}.{_digest(self.token)[:12]}"
        in_version_1 = f"{self._dataset_digest}.{self.token}"
        known = (key for key in layout.shown if key.startswith(stem) or key == in_version_1)
        return next(known, stem + secrets.token_hex(3))

    def _put(self, patience: float) -> Put:
        id_prefix = "" if self.home.is_version_1 else f"{self.key}."
        placement = Placement(self.server, self.job, self.key, self.home.inlet(self.key), id_prefix)
        return ElasticRows(placement, self.run.dataset, self.timeout, patience, self.stop)

    def _renew(self) -> None:
        def renew(layout: Indices) -> None:
            for index in layout.open_to(self.key):
                index.open(self.key)

        self._change(renew)

    def _count(self, table: str) -> int:
        with self._client() as client:
            return int(client.count(index=self._filled, query=rows_of([self.key], table))["count"])

    def _record(self) -> None:
        with self._client() as client:
            self._put_summary(client, finished=True)
            self._filled = [index.name for index in self._open_in(Indices(client, self.server))]
            client.indices.refresh(index=self._filled)
            if self.is_live:  # else each start of a monitor would leave its inlets behind
                change(client, self.server, self._leave)

    def _put_summary(self, client: Elasticsearch, finished: bool) -> None:
        run = self.summary()
        run |= {"table": RUNS, "run": self.key, "state": "live" if self.is_live else "published"}
        run["duration"] = (run["finished"] - run["started"]).total_seconds()
        for name in ("started", "finished"):
            run[name] = run[name].isoformat() + "Z"
        if not finished:
            del run["finished"], run["duration"]
        inlet = self.register.inlet(self.key)
        try:
            client.index(index=inlet, id=self.key, document=run, require_alias=True, refresh=not finished)
        except NotFoundError as error:
            raise RunRemovedError(self.name) from error

    def _open_in(self, layout: Indices) -> list[Index]:
        if not (indices := layout.open_to(self.key)):
            raise RunRemovedError(self.name)
        return indices

    def _leave(self, layout: Indices) -> None:
        for index in layout.open_to(self.key):
            index.shut(self.key)

    def _swap(self) -> None:
        self._change(self._show)

    def _show(self, layout: Indices) -> None:
        shown = layout.shown
        if self.key in shown:  # by an attempt whose answer was lost
            return
        layout.discard({key for key in shown if key.startswith(f"{self._dataset_digest}.")})
        for index in self._open_in(layout):
            index.shown.add(self.key)
        self._leave(layout)

    def _sweep(self, own_too: bool) -> None:
        with self._client() as client:
            sweep(client, self.server, [self.key] if own_too else [])


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
