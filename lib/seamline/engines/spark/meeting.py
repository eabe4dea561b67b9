"""A user's rows meet the parts of a table that is too big to send to every task.

Both go through one shuffle, the table's items ahead of the rows. So the rows are read once, and stream.
Structured Streaming allows neither that union nor that sort, so there bundles of rows join the table's items.
"""

from __future__ import annotations

import pickle
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

import pyarrow as pa

from seamline.engines.base import MIB, TableKernel
from seamline.engines.spark.rows import PACKED_SCHEMA, AddedStruct, Batches, pack_row, unpack
from seamline.engines.spark.versions import to_partitions

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

MADE = "made"
_BUNDLE_BYTES = 64 * MIB  # each bundle is joined to its own copy of a part


class Meeting(NamedTuple):
    column: str  # the one that the kernel reads
    added: AddedStruct
    kernel_for: Callable[[list[Any]], TableKernel]

    def extend(self, rows: pa.RecordBatch, kernel: TableKernel) -> pa.RecordBatch:
        made = self.added.apply(kernel, rows[self.column])
        return pa.RecordBatch.from_arrays([*rows.columns, made], [*rows.schema.names, MADE])

    def schema(self, frame: DataFrame, names: list[str]) -> Any:
        return frame.selectExpr(*names, f"CAST(NULL AS {self.added.declared}) AS {MADE}").schema


def meet(routed: DataFrame, meeting: Meeting, table: DataFrame, count: int) -> DataFrame:
    """`routed` has plain column names, and last the `part` of each row. In the result, MADE is in its place.

    `table` has rows of `part, item`. Each of the `count` parts gets a partition of its own.
    """
    names = routed.columns[:-1]

    def task(batches: Batches) -> Iterator[pa.RecordBatch]:
        items: list[Any] = []
        kernel = None
        for batch in batches:
            leading = batch.num_rows - batch["item"].null_count
            items += [item for _, item in unpack([batch.slice(0, leading)])]
            if leading < batch.num_rows:
                kernel = kernel or meeting.kernel_for(items)
                yield meeting.extend(batch.slice(leading).select(names), kernel)

    both = table.unionByName(routed, allowMissingColumns=True)
    ordered = to_partitions(both, count)
    ordered = ordered.sortWithinPartitions(ordered["item"].isNull())
    return ordered.mapInArrow(task, meeting.schema(both, names))


def meet_stream(routed: DataFrame, meeting: Meeting, table: DataFrame, count: int) -> DataFrame:
    """`meet` for a streaming DataFrame. Each micro-batch reads the kept table again."""
    names = routed.columns[:-1]

    def task(batches: Batches) -> Iterator[pa.RecordBatch]:
        for batch in batches:
            for bundle, items in zip(batch["item"], batch["items"], strict=True):
                kernel = meeting.kernel_for([pickle.loads(item) for item in items.as_py() or ()])
                for rows in pickle.loads(bundle.as_buffer()):
                    yield meeting.extend(rows.select(names), kernel)

    bundles = to_partitions(routed, count).mapInArrow(_bundled, PACKED_SCHEMA)
    parts = table.groupBy("part").agg({"item": "collect_list"}).toDF("part", "items")
    joined = bundles.join(parts.hint("merge"), "part", "left")  # the hint rules out a broadcast
    return joined.mapInArrow(task, meeting.schema(routed, names))


def _bundled(batches: Batches) -> Iterator[pa.RecordBatch]:
    """The rows of a partition, which are all of one part, as a few items."""
    bundle: list[pa.RecordBatch] = []
    size = 0
    for batch in filter(len, batches):
        bundle.append(batch)
        size += batch.nbytes
        if size >= _BUNDLE_BYTES:
            yield from pack_row(batch["part"][0].as_py(), bundle)
            bundle, size = [], 0
    if bundle:
        yield from pack_row(bundle[0]["part"][0].as_py(), bundle)
