"""Blocks of rows into Elasticsearch, as bulk requests that Polars spells out a column at a time."""

import re
from dataclasses import dataclass
from functools import partial
from typing import Any

import polars as pl

from seamline.databases.blocks import bounded, numbered, origin
from seamline.databases.elasticsearch.session import BUSY, answers, connect, error_text
from seamline.databases.retries import NEVER_STOP, Stop, TransientError, retry
from seamline.databases.servers import Server
from seamline.databases.store import RunRemovedError
from seamline.databases.watchdog import Watchdog
from seamline.destinations.base import Key
from seamline.destinations.encode import times_as_text
from seamline.engines.base import MIB
from seamline.errors import SeamlineError
from seamline.tables import ADDED, STORED, Kind

REQUEST_BYTES = 2 * MIB
_LONGEST_DOCUMENT = 100 * MIB  # the server's default limit on a request

# A longer keyword could pass Lucene's 32,766 bytes. It stays whole in the document, but is not indexed.
KEYWORD = {"type": "keyword", "ignore_above": 8191}
_MAPPINGS: dict[Kind, dict[str, Any]] = {
    Kind.ADDRESS: {"type": "ip"},
    Kind.CLIENT: KEYWORD | {"fields": {"ip": {"type": "ip", "ignore_malformed": True}}},
    Kind.NAME: KEYWORD,
    Kind.PROSE: {"type": "text"},
    Kind.NUMBER: {"type": "long"},
    Kind.SECONDS: {"type": "double"},
    Kind.FLAG: {"type": "boolean"},
    Kind.TIME: {"type": "date"},
    Kind.INSTANT: {"type": "date"},
}
# No other field is dynamic, so this is how a column that the user named is mapped.
ADDED_AS_KEYWORDS: dict[str, Any] = {
    "date_detection": False,
    "dynamic_templates": [{ADDED: {"match_mapping_type": "string", "mapping": KEYWORD}}],
}


def mappings_of(table: str) -> dict[str, Any]:
    fields = {name: _MAPPINGS[kind] for name, kind in STORED[table].columns.items()}
    if STORED[table].holds_ranges:
        fields |= {"range": {"type": "ip_range"}, "family": {"type": "byte"}}
    if STORED[table].takes_added:
        fields[ADDED] = {"type": "object", "dynamic": True}
    return fields | {"dataset": KEYWORD, "table": KEYWORD}


@dataclass(frozen=True)
class ElasticRows:
    server: Server
    inlet: str
    dataset: str
    timeout: int
    patience: float
    stop: Stop = NEVER_STOP

    def __call__(self, table: str, key: Key, rows: pl.DataFrame) -> None:
        for piece in numbered(rows):
            for start, stretch in bounded(self._operations(table, key, piece), REQUEST_BYTES):
                waiting = dict(enumerate(re.findall(rb".*\n.*\n", stretch), start))
                retry(partial(self._send, table, piece, waiting), self.patience, self.stop)

    def _operations(self, table: str, key: Key, rows: pl.DataFrame) -> pl.Series:
        """An id comes from the row's place in the run, so writing it again replaces it."""
        action = f'{{"index":{{"_id":"{STORED[table].number}.{key[0]}.{key[1]}.'
        fields = [pl.exclude("position"), pl.lit(self.dataset).alias("dataset"), pl.lit(table).alias("table")]
        if STORED[table].holds_ranges:
            fields.append(pl.struct(gte="first", lte="last").alias("range"))
        document = pl.struct(fields).struct.json_encode()
        operation = pl.concat_str(pl.lit(action), "position", pl.lit('"}}\n'), document, pl.lit("\n"))
        return times_as_text(rows).select(operation).to_series()

    def _bulk(self, body: bytes) -> Any:
        self.stop.check()
        with connect(self.server, self.timeout) as client:
            # Without require_alias, a task that outlived its run would create the index anew.
            return client.bulk(
                index=self.inlet,
                operations=body,  # type: ignore[arg-type]  # bytes are sent as they are
                require_alias=True,
                filter_path="items.*.status,items.*.error",
            )

    def _send(self, table: str, rows: pl.DataFrame, waiting: dict[int, bytes]) -> None:
        """Send the waiting operations, and leave waiting those that the server was too busy for."""
        name, body = self.server.name, b"".join(waiting.values())
        if len(body) > _LONGEST_DOCUMENT:
            raise SeamlineError(
                f"{name}: {origin(table, rows, min(waiting))} takes {len(body):,} bytes, "
                "more than a request may hold"
            )
        watchdog = Watchdog(name, partial(answers, self.server), self.stop)
        response = watchdog.call(partial(self._bulk, body))
        results = zip(waiting, (item["index"] for item in response["items"]), strict=True)
        failed = {index: result for index, result in results if result["status"] >= 300}
        for index, result in failed.items():
            if result["status"] == 404:
                raise RunRemovedError(name)
            if result["status"] not in BUSY:
                raise SeamlineError(
                    f"{name}: {origin(table, rows, index)} was refused: {error_text(result['error'])}"
                )
        for index in waiting.keys() - failed.keys():
            del waiting[index]
        if failed:
            raise TransientError(
                f"{name}: it keeps rejecting rows: {error_text(failed[min(failed)]['error'])}"
            )
