"""All the indices under a prefix, read at one instant and changed in one step.

Each change also replaces the alias `PREFIX.turn.RANDOM`, which must still be the one that was read. So of two
changes that were worked out from the same layout only one succeeds, and the other starts again.
"""

import re
import secrets
from collections.abc import Callable, Collection
from typing import NoReturn

from elasticsearch import BadRequestError, Elasticsearch, NotFoundError

from seamline.databases.elasticsearch.indices import Action, Index, rows_of, rubbish_alias
from seamline.databases.elasticsearch.mappings import RUNS, mappings_of
from seamline.databases.retries import Result, TransientError, retry
from seamline.databases.servers import FORMAT_VERSION, Server, check_version
from seamline.errors import SeamlineError
from seamline.tables import tables_of

SHARD_BYTES = 30 << 30  # within the 10 to 50 GB that Elastic advises
RUNS_PER_INDEX = 10_000  # every search reads the list of them, which the server limits to 65,536
_TURN_SECONDS = 120


class _OutdatedError(TransientError):
    """The layout is no longer as it was read."""


class Indices:
    def __init__(self, client: Elasticsearch, server: Server) -> None:
        self.client, self.name, self.prefix = client, server.name, server.path
        found = client.indices.get(
            index=f"{self.prefix}.*", filter_path="*.aliases,*.mappings._meta.seamline,*.settings.index.uuid"
        )
        self.indices: dict[str, Index] = {}
        for name, index in found.items():
            if "mappings" in index and re.fullmatch(rf"{self.prefix}\.\w+\.\w+", name):
                meta = index["mappings"]["_meta"]["seamline"]
                check_version(self.name, meta["format"])
                self.indices[name] = Index(name, index.get("aliases", {}), meta)
        self._foreign = set(found) - set(self.indices)
        self._first_name = f"{self.prefix}.{RUNS}.1"
        self._deleted: list[Action] = []

    @property
    def first(self) -> Index | None:
        """The index that keeps the turn, and is never deleted. A store of version 1 has none."""
        return self.indices.get(self._first_name)

    @property
    def shown(self) -> set[str]:
        return set().union(*(index.shown for index in self.indices.values()))

    def holding(self, key: str) -> list[Index]:
        return [index for index in self.indices.values() if index.holds(key)]

    def open_to(self, key: str) -> list[Index]:
        return [index for index in self.indices.values() if key in index.inlets]

    def newest(self, job: str) -> Index | None:
        shared = [index for index in self.indices.values() if index.job == job and index.number]
        return max(shared, key=lambda index: index.number, default=None)

    def with_room(self, job: str) -> Index:
        """The shared index that takes the job's next run."""
        index = self.newest(job)
        if index is None or len(index.shown) >= RUNS_PER_INDEX or self._size(index) >= SHARD_BYTES:
            self.create(f"{self.prefix}.{job}.{index.number + 1 if index else 1}", job)
        return index

    def create(self, name: str, job: str, shards: int = 1) -> NoReturn:
        """Make an index that readers do not see yet, and start the change again."""
        if name in self._foreign:
            raise SeamlineError(f"{self.name}: the index {name} is not Seamline's; choose another prefix")
        meta = {"seamline": {"format": FORMAT_VERSION, "job": job}}
        aliases = [rubbish_alias(name), *([self._next_turn()] if name == self._first_name else [])]
        try:
            self.client.indices.create(
                index=name,
                aliases={alias: {"filter": rows_of(())} for alias in aliases},
                mappings=mappings_of((RUNS,) if job == RUNS else tables_of(job)) | {"_meta": meta},
                settings={"number_of_shards": shards, "auto_expand_replicas": "0-1"},
            )
        except BadRequestError as error:
            if error.error != "resource_already_exists_exception":
                raise
        raise _OutdatedError(f"{self.name}: the index {name} was made, but is not there")

    def discard(self, keys: Collection[str]) -> None:
        """Hide these runs, stop their writing, and leave their documents to the sweep."""
        for index in self.indices.values():
            for key in index.shown.union(index.inlets).intersection(keys):
                index.discard(key)

    def delete(self, index: Index) -> None:
        self._deleted.append({"remove_index": {"index": index.name}})

    def commit(self) -> None:
        if not self._actions():
            return
        self._take_turn()
        try:
            self.client.indices.update_aliases(actions=self._actions())
        except (NotFoundError, BadRequestError) as error:
            if isinstance(error, NotFoundError) or "required alias" in str(error.body):
                raise _OutdatedError(f"{self.name}: other runs keep changing its aliases") from error
            raise

    def _actions(self) -> list[Action]:
        return [action for index in self.indices.values() for action in index.changes()] + self._deleted

    def _take_turn(self) -> None:
        if self.first:
            for alias in list(self.first.aliases):
                if alias.startswith(f"{self.prefix}.turn."):
                    self.first.remove(alias)
            self.first.add(self._next_turn(), rows_of(()))

    def _next_turn(self) -> str:
        return f"{self.prefix}.turn.{secrets.token_hex(8)}"

    def _size(self, index: Index) -> int:
        stats = self.client.indices.stats(index=index.name, metric="store")
        return int(stats["_all"]["primaries"].get("store", {}).get("size_in_bytes", 0))


def change(client: Elasticsearch, server: Server, edit: Callable[[Indices], Result]) -> Result:
    """Apply an edit as one step. It is called again, on a fresh layout, if another change came first."""

    def attempt() -> Result:
        layout = Indices(client, server)
        result = edit(layout)
        layout.commit()
        return result

    return retry(attempt, _TURN_SECONDS, only=_OutdatedError)
