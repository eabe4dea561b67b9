"""Elasticsearch as a destination.

A run is one index, `PREFIX.DATASET_DIGEST.TOKEN`, and its aliases are its state:

- `INDEX.inlet` is what tasks write to. Publishing and discarding both take it away, so only one succeeds.
- `PREFIX-TABLE` and `PREFIX-runs`, each filtered to its own documents, show it to readers.
- `PREFIX.DATASET_DIGEST` marks the published run. An alias has one write index, so two cannot be published.
- An index with no alias is rubbish.
"""

import contextlib
import hashlib
import re
import time
from collections.abc import Collection
from contextlib import AbstractContextManager
from typing import Any

from elasticsearch import ApiError, BadRequestError, Elasticsearch, NotFoundError

from seamline.databases.elasticsearch.rows import ADDED_AS_KEYWORDS, KEYWORD, ElasticRows, mappings_of
from seamline.databases.elasticsearch.session import connect, elastic_server
from seamline.databases.leases import Lease
from seamline.databases.retries import TransientError
from seamline.databases.servers import CONNECT_SECONDS, FORMAT_VERSION, check_version
from seamline.databases.store import Put, RunRemovedError, Store
from seamline.errors import SeamlineError
from seamline.tables import tables_of

_GRACE_SECONDS = 0.5  # for searches that chose the old index just before the swap
_RUN_FIELDS = {
    **dict.fromkeys(("job", "state", "command", "inputs"), KEYWORD),
    **dict.fromkeys(("counts", "contents"), {"type": "object", "enabled": False}),  # noqa: RUF024
    "started": {"type": "date"},
    "finished": {"type": "date"},
    "duration": {"type": "double"},
}
# Nobody reads a loading index, and it is flushed and counted before it is shown.
_LOADING = {"refresh_interval": "-1", "translog.durability": "async"}


class ElasticStore(Store):
    def __init__(self, url: str, tables: Collection[str], connections: int | None) -> None:
        super().__init__(elastic_server(url), tables, connections)
        self.prefix = self.server.path
        self._replaced = False

    @property
    def dataset_alias(self) -> str:
        digest = hashlib.sha256(f"{self.job}/{self.run.dataset}".encode()).hexdigest()[:20]
        return f"{self.prefix}.{digest}"

    @property
    def index(self) -> str:
        return f"{self.dataset_alias}.{self.token}"

    def _client(self) -> AbstractContextManager[Elasticsearch]:
        return connect(self.server, self.timeout)

    def _views(self) -> dict[str, dict[str, Any]]:
        tables = (*tables_of(self.job), "runs")
        return {f"{self.prefix}-{table}": {"filter": {"term": {"table": table}}} for table in tables}

    def _indices(self, client: Elasticsearch, pattern: str) -> dict[str, tuple[set[str], dict[str, Any]]]:
        """The aliases and metadata of Seamline's indices, and of no others."""
        found = client.indices.get(index=pattern, filter_path="*.aliases,*.mappings._meta.seamline")
        return {
            name: (set(index.get("aliases", ())), index["mappings"]["_meta"]["seamline"])
            for name, index in found.items()
            if "mappings" in index and re.fullmatch(rf"{self.prefix}\.\w+\.\w+", name)
        }

    def _begin(self) -> None:
        with self._client() as client:
            indices = self._indices(client.options(request_timeout=CONNECT_SECONDS), f"{self.prefix}.*")
            check_version(self.name, max((meta["format"] for _, meta in indices.values()), default=0))
            taken = client.indices.get_alias(index=list(self._views()), ignore_unavailable=True)
            if clashes := set(taken) & set(self._views()):
                raise SeamlineError(
                    f"{self.name}: an index is named {min(clashes)}, which Seamline needs for an alias; "
                    "choose another prefix"
                )
            if self.index in indices and not indices[self.index][0]:  # a stream that a batch run replaced
                client.indices.delete(index=self.index, ignore_unavailable=True)
                del indices[self.index]
            if self.index not in indices:
                self._create(client)
            elif self.is_live:  # a stream that began in version 1
                client.indices.put_mapping(index=self.index, properties=mappings_of("alerts"))
            if self.is_live:
                self._put_summary(client, finished=False)

    def _create(self, client: Elasticsearch) -> None:
        fields = _RUN_FIELDS.copy()
        for table in tables_of(self.job):
            fields |= mappings_of(table)
        client.indices.create(
            index=self.index,
            aliases={_inlet(self.index): {}} | (self._views() if self.is_live else {}),
            mappings={"dynamic": "strict", "_meta": _metadata(), "properties": fields} | ADDED_AS_KEYWORDS,
            settings={"auto_expand_replicas": "0-1"} | ({} if self.is_live else _LOADING),
        )

    def _put(self, patience: float) -> Put:
        return ElasticRows(
            self.server, _inlet(self.index), self.run.dataset, self.timeout, patience, self.stop
        )

    def _renew(self) -> None:
        with self._client() as client:
            client.indices.put_mapping(index=self.index, meta=_metadata())

    def _count(self, table: str) -> int:
        with self._client() as client:
            return int(client.count(index=self.index, query={"term": {"table": table}})["count"])

    def _record(self) -> None:
        with self._client() as client:
            try:
                client.indices.put_settings(index=self.index, settings=dict.fromkeys(_LOADING))
                self._put_summary(client, finished=True)
                client.indices.refresh(index=self.index)
                client.indices.flush(index=self.index)
            except NotFoundError as error:
                raise RunRemovedError(self.name) from error

    def _put_summary(self, client: Elasticsearch, finished: bool) -> None:
        run = self.summary()
        run |= {"table": "runs", "state": "live" if self.is_live else "published"}
        run["duration"] = (run["finished"] - run["started"]).total_seconds()
        for name in ("started", "finished"):
            run[name] = run[name].isoformat() + "Z"
        if not finished:
            del run["finished"], run["duration"]
        client.index(index=_inlet(self.index), id="run", document=run, require_alias=True)

    def _swap(self) -> None:
        with self._client() as client:
            runs = {
                name: aliases
                for name, (aliases, _) in self._indices(client, f"{self.dataset_alias}.*").items()
            }
            if self.dataset_alias in runs.get(self.index, ()):  # by an attempt whose answer was lost
                return
            if not runs.get(self.index):
                raise RunRemovedError(self.name)
            shown = {name: aliases for name, aliases in runs.items() if f"{self.prefix}-runs" in aliases}
            actions = [_take_inlet(self.index)]
            actions += [
                {"remove": {"index": name, "aliases": sorted(aliases)}} for name, aliases in shown.items()
            ]
            actions += [
                {"add": {"index": self.index, "alias": alias, **settings}}
                for alias, settings in (
                    self._views() | {self.dataset_alias: {"is_write_index": True}}
                ).items()
            ]
            try:
                client.indices.update_aliases(actions=actions)
            except ApiError as error:
                if isinstance(error, NotFoundError) or "write index" in str(error.body):
                    raise TransientError(f"{self.name}: other runs keep publishing this dataset") from error
                raise
            self._replaced = bool(shown)

    def _sweep(self, own_too: bool) -> None:
        time.sleep(_GRACE_SECONDS if self._replaced else 0)
        with self._client() as client:
            for name, (aliases, meta) in self._indices(client, f"{self.prefix}.*").items():
                unwanted = own_too if name == self.index else Lease(*meta["lease"]).is_abandoned
                with contextlib.suppress(NotFoundError, BadRequestError):  # another run got there first
                    if aliases == {_inlet(name)} and unwanted:
                        client.indices.update_aliases(actions=[_take_inlet(name)])
                    elif aliases or _is_being_read(client, name):
                        continue
                    if not client.indices.get_alias(index=name)[name]["aliases"]:
                        client.indices.delete(index=name)


def _inlet(index: str) -> str:
    return f"{index}.inlet"


def _take_inlet(index: str) -> dict[str, Any]:
    return {"remove": {"index": index, "alias": _inlet(index), "must_exist": True}}


def _metadata() -> dict[str, Any]:
    return {"seamline": {"format": FORMAT_VERSION, "lease": list(Lease.now())}}


def _is_being_read(client: Elasticsearch, index: str) -> bool:
    """Deleting it would cut short a scroll or a slow search, so it is left for a later run."""
    totals = client.indices.stats(index=index, metric="search")["_all"]["total"]
    return bool(totals.get("search", {}).get("open_contexts"))
