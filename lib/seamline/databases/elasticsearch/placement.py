"""Which index takes a block of rows.

Nobody knows a run's size until it ends, so it begins in a shared index, its home. Its tasks add up what they
write, and past `HOME_BYTES` move on to indices of the run's own, each with twice the shards of the last. The
choice for each block is noted in the home, so that a repeated task overwrites its earlier rows.
"""

import contextlib
from dataclasses import dataclass
from functools import partial
from typing import Any

from elasticsearch import ConflictError, Elasticsearch, NotFoundError

from seamline.databases.elasticsearch.indices import inlet_alias
from seamline.databases.elasticsearch.layout import SHARD_BYTES, Indices, change
from seamline.databases.elasticsearch.mappings import LEDGER
from seamline.databases.servers import Server
from seamline.databases.store import RunRemovedError

HOME_BYTES = 8 << 30
_MOST_SHARDS = 32  # of one index


@dataclass(frozen=True)
class Placement:
    server: Server
    job: str
    key: str
    home: str  # the inlet
    id_prefix: str  # keeps the ids of the runs in one index apart

    def inlet_for(self, block: str, size: int, client: Elasticsearch) -> str:
        tier = self._tier(client, block, size)
        if not tier:
            return self.home
        index = f"{self.server.path}.{self.key}_{tier}"
        if not client.indices.exists_alias(name=inlet_alias(index, self.key)):
            change(client, self.server, partial(self._extend, index, shards_of(tier)))
        return inlet_alias(index, self.key)

    def _tier(self, client: Elasticsearch, block: str, size: int) -> int:
        ids = [f"{self.key}.{LEDGER}.{block}", f"{self.key}.{LEDGER}"]
        while True:
            choice, total = client.mget(index=self.home, ids=ids)["docs"]
            if choice.get("found"):
                return int(choice["_source"][LEDGER])
            written = total["_source"][LEDGER] if total.get("found") else 0
            with contextlib.suppress(ConflictError):  # another task got in between
                self._note(client, total, written + size)
                self._note(client, choice, tier_at(written))
                return tier_at(written)

    def _note(self, client: Elasticsearch, seen: dict[str, Any], value: int) -> None:
        """Write a document, unless it has changed since it was seen."""
        condition: dict[str, Any] = {"op_type": "create"}
        if seen.get("found"):
            condition = {"if_seq_no": seen["_seq_no"], "if_primary_term": seen["_primary_term"]}
        document = {"run": self.key, "table": LEDGER, LEDGER: value}
        try:
            client.index(index=self.home, id=seen["_id"], document=document, require_alias=True, **condition)
        except NotFoundError as error:
            raise RunRemovedError(self.server.name) from error

    def _extend(self, name: str, shards: int, layout: Indices) -> None:
        if not layout.open_to(self.key):
            raise RunRemovedError(self.server.name)
        index = layout.indices.get(name) or layout.create(name, self.job, shards)
        index.open(self.key)
        if self.key in layout.shown:  # a monitor's
            index.shown.add(self.key)


def shards_of(tier: int) -> int:
    return min(1 << (tier - 1), _MOST_SHARDS)


def tier_at(written: int) -> int:
    """Which of its indices a run has reached after so many bytes. The home is 0."""
    tier, room = 0, HOME_BYTES
    while written >= room:
        tier += 1
        room += shards_of(tier) * SHARD_BYTES
    return tier
