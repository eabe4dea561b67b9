"""A user's rows meet the parts of a table that is too big to send to every task.

Both go through one shuffle, the table's items ahead of the rows. So the rows are read once, and stream.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from seamline.engines.base import Kernel
from seamline.engines.spark.rows import Batches, apply_kernel, unpack

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

MADE = "made"


def meet(
    routed: DataFrame, column: str, table: DataFrame, count: int, kernel_for: Callable[[list[Any]], Kernel]
) -> DataFrame:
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
                kernel = kernel or kernel_for(items)
                rows = batch.slice(leading).select(names)
                yield rows.append_column(MADE, apply_kernel(kernel, rows[column], pa.string()))

    both = table.unionByName(routed, allowMissingColumns=True)
    ordered = both.repartitionById(count, both["part"].cast("int"))
    ordered = ordered.sortWithinPartitions(ordered["item"].isNull())
    schema = both.selectExpr(*names, f"string(NULL) AS {MADE}").schema
    return ordered.mapInArrow(task, schema)
