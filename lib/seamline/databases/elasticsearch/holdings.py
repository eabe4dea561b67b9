"""The runs under a prefix in Elasticsearch."""

from collections.abc import Collection
from datetime import datetime
from typing import Any

from elasticsearch.helpers import ScanError, scan

from seamline.databases.elasticsearch.layout import Indices, change
from seamline.databases.elasticsearch.mappings import RUNS
from seamline.databases.elasticsearch.session import connect, elastic_server
from seamline.databases.elasticsearch.sweep import sweep
from seamline.databases.holdings import Holdings, StoredRun
from seamline.databases.servers import BATCH_SECONDS, CONNECT_SECONDS
from seamline.errors import SeamlineError

_FIELDS = ["run", "dataset", "job", "state", "contents", "started", "finished"]


class ElasticHoldings(Holdings):
    def __init__(self, url: str) -> None:
        self.server = elastic_server(url)
        self.name = self.server.name

    def runs(self) -> list[StoredRun]:
        with connect(self.server, BATCH_SECONDS) as client:
            if not Indices(client.options(request_timeout=CONNECT_SECONDS), self.server).shown:
                return []
            try:
                return list(map(_run, scan(client, {"_source": _FIELDS}, index=f"{self.server.path}-{RUNS}")))
            except ScanError as error:
                raise SeamlineError(f"{self.name}: some of its runs cannot be read: {error}") from error

    def hide(self, keys: Collection[str]) -> None:
        with connect(self.server, BATCH_SECONDS) as client:
            change(client, self.server, lambda layout: layout.discard(keys))

    def sweep(self) -> None:
        with connect(self.server, BATCH_SECONDS) as client:
            sweep(client, self.server)


def _run(hit: dict[str, Any]) -> StoredRun:
    run = hit["_source"]
    return StoredRun(
        run.get("run") or hit["_index"].partition(".")[2],  # in version 1 the index is named by it
        run["dataset"],
        run["job"],
        run["state"] == "live",
        run["contents"],
        datetime.fromisoformat(run["started"]),
        datetime.fromisoformat(run["finished"]) if "finished" in run else None,
    )
