"""Blocks of rows into Elasticsearch, as bulk requests that Polars spells out a column at a time."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import polars as pl
from elasticsearch import Elasticsearch

from seamline.databases.blocks import bounded, numbered, origin
from seamline.databases.elasticsearch.placement import Placement
from seamline.databases.elasticsearch.session import BUSY, answers, connect, error_text
from seamline.databases.retries import NEVER_STOP, Result, Stop, TransientError, retry
from seamline.databases.store import RunRemovedError
from seamline.databases.watchdog import Watchdog
from seamline.destinations.base import Key
from seamline.destinations.encode import times_as_text
from seamline.engines.base import MIB
from seamline.errors import SeamlineError
from seamline.tables import STORED

REQUEST_BYTES = 2 * MIB
_LONGEST_DOCUMENT = 100 * MIB  # the server's default limit on a request
_BYTES_PER_DOCUMENT = 100  # about what a document takes in an index, beyond its values


@dataclass(frozen=True)
class ElasticRows:
    placement: Placement
    dataset: str
    timeout: int
    patience: float
    stop: Stop = NEVER_STOP

    def __call__(self, table: str, key: Key, rows: pl.DataFrame) -> None:
        size = int(rows.estimated_size()) + rows.height * _BYTES_PER_DOCUMENT
        place = partial(self._request, partial(self.placement.inlet_for, _block_name(table, key), size))
        inlet = retry(place, self.patience, self.stop)
        for piece in numbered(rows):
            for start, stretch in bounded(self._operations(table, key, piece), REQUEST_BYTES):
                waiting = dict(enumerate(re.findall(rb".*\n.*\n", stretch), start))
                retry(partial(self._send, inlet, table, piece, waiting), self.patience, self.stop)

    def _operations(self, table: str, key: Key, rows: pl.DataFrame) -> pl.Series:
        """An id comes from the row's place in the run, so writing it again replaces it."""
        action = f'{{"index":{{"_id":"{self.placement.id_prefix}{_block_name(table, key)}.'
        marks = {"dataset": self.dataset, "table": table, "run": self.placement.key}
        fields = [pl.exclude("position"), *(pl.lit(value).alias(name) for name, value in marks.items())]
        if STORED[table].holds_ranges:
            fields.append(pl.struct(gte="first", lte="last").alias("range"))
        document = pl.struct(fields).struct.json_encode()
        operation = pl.concat_str(pl.lit(action), "position", pl.lit('"}}\n'), document, pl.lit("\n"))
        return times_as_text(rows).select(operation).to_series()

    def _request(self, request: Callable[[Elasticsearch], Result]) -> Result:
        server = self.placement.server

        def make() -> Result:
            self.stop.check()
            with connect(server, self.timeout) as client:
                return request(client)

        return Watchdog(server.name, partial(answers, server), self.stop).call(make)

    def _send(self, inlet: str, table: str, rows: pl.DataFrame, waiting: dict[int, bytes]) -> None:
        """Send the waiting operations, and leave waiting those that the server was too busy for."""
        name, body = self.placement.server.name, b"".join(waiting.values())
        if len(body) > _LONGEST_DOCUMENT:
            raise SeamlineError(
                f"{name}: {origin(table, rows, min(waiting))} takes {len(body):,} bytes, "
                "more than a request may hold"
            )
        response = self._request(partial(_bulk, inlet, body))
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


def _block_name(table: str, key: Key) -> str:
    return f"{STORED[table].number}.{key[0]}.{key[1]}"


def _bulk(inlet: str, body: bytes, client: Elasticsearch) -> Any:
    # Without require_alias, a task that outlived its run would create an index of the inlet's name.
    return client.bulk(
        index=inlet,
        operations=body,  # type: ignore[arg-type]  # bytes are sent as they are
        require_alias=True,
        filter_path="items.*.status,items.*.error",
    )
