"""Parts as a DataFrame of (part, item) rows, each item a pickled block.

Consecutive steps run in one `mapInArrow`, and a shuffle sends each part to the partition of the same number.
Kept blocks last as long as any DataFrame that reads them. Those made from input are sealed (seals.py).
"""

from __future__ import annotations

import functools
import gc
import pickle
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import groupby
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from seamline.engines.base import Item, Made, Parts, Step
from seamline.engines.spark.failures import marked, own_errors
from seamline.engines.spark.rows import PACKED_SCHEMA, Batches, Numbered, pack_row, table_writer, unpack
from seamline.engines.spark.seals import CLOSING, KEPT_SCHEMA, Origin, checked, kept_rows, open_receipts
from seamline.engines.spark.versions import to_partitions
from seamline.errors import SeamlineError, UsageError

if TYPE_CHECKING:
    import narwhals as nw
    import polars as pl
    from pyspark.sql import DataFrame

    from seamline.engines.spark.engine import SparkEngine


@dataclass(frozen=True)
class SparkParts(Parts[Item]):
    engine: SparkEngine
    source: DataFrame
    run: Callable[[Batches], Numbered]  # from a partition of the source to its numbered items
    origin: Origin
    in_order: bool = True  # whether the partitions are in the order of the parts

    @property
    def is_stream(self) -> bool:
        return self.source.isStreaming

    def refuse_stream(self) -> None:
        if self.is_stream:
            raise UsageError(
                "this needs all of its input, and a streaming DataFrame has no end; use foreachBatch. "
                "A stream can be the input of hits or the addresses of lookup, alone and without to="
            )

    def transform(self, step: Step[Item, Made]) -> Parts[Made]:
        before = self.run

        def run(batches: Batches) -> Numbered:
            for part, numbered in groupby(before(batches), key=lambda pair: pair[0]):
                yield from ((part, made) for made in step(part, (item for _, item in numbered)))

        origin = Origin.KEPT if self.origin is Origin.KEPT else Origin.INPUT
        return SparkParts(self.engine, self.source, run, origin, self.in_order)

    def shuffle(self: SparkParts[tuple[int, Made]], count: int) -> Parts[Made]:
        self.refuse_stream()
        sent = to_partitions(self.addressed(), max(count, 1))
        return SparkParts(self.engine, sent, unpack, self.origin)

    def keep(self, summarise: Callable[[Item], Made]) -> tuple[SparkParts[Item], list[Made]]:
        self.refuse_stream()
        sealed = self.origin is Origin.INPUT
        rows = self._in_tasks(functools.partial(kept_rows, summarise=summarise, sealed=sealed), KEPT_SCHEMA)
        with own_errors():
            kept = self.engine.hold(rows.selectExpr("*", "spark_partition_id() AS partition"))
            receipts = kept.where(kept["part"] == CLOSING).select("partition", "receipt").collect()
        summaries, seals = open_receipts(receipts)
        run = functools.partial(checked, seals if sealed else None)
        return replace(self, source=kept.drop("receipt"), run=run, origin=Origin.KEPT), summaries

    def collect(self) -> list[Item]:
        self.refuse_stream()
        with own_errors():
            rows = self.packed().collect()
        return [pickle.loads(item) for _, item in sorted(rows, key=lambda row: row[0])]

    def stream(self) -> Iterator[Item]:
        # The iterator fetches one partition at a time, so all are computed side by side first.
        kept = self._computed()
        with own_errors():
            if not self.in_order:
                kept = kept.selectExpr("*", "monotonically_increasing_id() AS place").orderBy("part", "place")
            for row in kept.toLocalIterator(prefetchPartitions=True):
                yield pickle.loads(row[1])

    def frame(self: SparkParts[pl.DataFrame], schema: pl.Schema) -> nw.LazyFrame[Any]:
        import narwhals as nw

        # Or each action on the DataFrame would read the input as it is then.
        parts = self.keep(lambda _: None)[0] if self.origin is Origin.INPUT and not self.is_stream else self
        self.engine.held.clear()  # the DataFrame may outlive the engine, so Spark frees the blocks
        return nw.from_native(parts._apply(*table_writer(schema)))

    def throttle(self, tasks: int) -> Parts[Item]:
        if self.engine.on_one_machine and self.engine.cores <= tasks:
            return self
        # The steps so far keep every core.
        kept = self.source if self.run is unpack else self._computed()
        return replace(self, source=kept.coalesce(tasks), run=unpack, in_order=False)

    def packed(self) -> DataFrame:
        return self.source if self.run is unpack else self._apply(pack_row, PACKED_SCHEMA)

    def addressed(self: SparkParts[tuple[int, Any]]) -> DataFrame:
        """Like `packed`, with each item under the part that it names."""
        return self._apply(lambda _, pair: pack_row(*pair), PACKED_SCHEMA)

    def _computed(self) -> DataFrame:
        self.refuse_stream()
        with own_errors():
            kept = self.engine.hold(self.packed())
            kept.selectExpr("max(part)").collect()
        return kept

    def _apply(self, emit: Callable[[int, Any], Batches], schema: str) -> DataFrame:
        return self._in_tasks(lambda numbered: (batch for pair in numbered for batch in emit(*pair)), schema)

    def _in_tasks(self, emit: Callable[[Numbered], Batches], schema: str) -> DataFrame:
        run = self.run

        def task(batches: Batches) -> Iterator[pa.RecordBatch]:
            try:
                yield from emit(run(batches))
            except SeamlineError as error:
                raise marked(error) from error
            _spare_libraries(len(sys.modules))

        return self.source.mapInArrow(task, schema)


@functools.cache
def _spare_libraries(modules: int) -> None:
    """A worker collects garbage after every task, and going over Numba's objects takes longer than a task."""
    gc.collect()
    gc.freeze()
