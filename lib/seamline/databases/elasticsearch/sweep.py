"""Deletes what no reader can see any more. Any later sweep can finish the work."""

import contextlib
import time
from collections.abc import Collection
from functools import partial

from elasticsearch import Elasticsearch, NotFoundError

from seamline.databases.elasticsearch.indices import Index, rows_of
from seamline.databases.elasticsearch.layout import Indices, change
from seamline.databases.servers import Server

GRACE_SECONDS = 0.5  # for searches that read the aliases just before they changed
_ROWS_PER_DELETE = 200_000


def sweep(client: Elasticsearch, server: Server, failed: Collection[str] = ()) -> None:
    """Also discards the runs that were abandoned, and the `failed` ones unless they are shown."""
    layout = change(client, server, partial(_discard_unfinished, failed))
    spent = {index.name for index in layout.indices.values() if _is_spent(layout, index)}
    rubbish = {name: index.rubbish for name, index in layout.indices.items() if index.rubbish}
    if not (spent or rubbish):
        return
    time.sleep(GRACE_SECONDS)
    purged = {name: keys for name, keys in rubbish.items() if name not in spent}
    for name, keys in purged.items():
        _purge(client, name, keys)
    change(client, server, partial(_finish, spent, purged))


def _discard_unfinished(failed: Collection[str], layout: Indices) -> Indices:
    leases = [pair for index in layout.indices.values() for pair in index.inlets.items()]
    alive = {key for key, lease in leases if key not in failed and not lease.is_abandoned}
    layout.discard({key for key, _ in leases} - alive - layout.shown)
    return layout


def _is_spent(layout: Indices, index: Index) -> bool:
    """Whether it can go whole, which is far quicker than deleting its documents."""
    return not index.is_in_use and index not in (layout.first, layout.newest(index.job))


def _purge(client: Elasticsearch, index: str, keys: Collection[str]) -> None:
    with contextlib.suppress(NotFoundError):  # another sweep has deleted it
        is_done = False
        while not is_done:
            client.indices.refresh(index=index)
            result = client.delete_by_query(
                index=index, query=rows_of(keys), max_docs=_ROWS_PER_DELETE, conflicts="proceed", refresh=True
            )
            is_done = result["total"] < _ROWS_PER_DELETE and not result["version_conflicts"]


def _finish(spent: Collection[str], purged: dict[str, set[str]], layout: Indices) -> None:
    for name, index in layout.indices.items():
        if name in spent and _is_spent(layout, index) and not _is_being_read(layout.client, name):
            layout.delete(index)
        else:
            index.rubbish -= purged.get(name, set())


def _is_being_read(client: Elasticsearch, index: str) -> bool:
    """Deleting it would cut short a scroll or a slow search, so it is left for a later run."""
    with contextlib.suppress(NotFoundError):
        totals = client.indices.stats(index=index, metric="search")["_all"]["total"]
        return bool(totals.get("search", {}).get("open_contexts"))
    return False
