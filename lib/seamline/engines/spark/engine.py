"""The Spark engine, on the DataFrame API alone so that it also works on Spark Connect.

Parts are a DataFrame of (part, item) rows, each item a pickled block. Consecutive steps run in one
`mapInArrow`, and a shuffle sends each part to the partition of the same number.

Kept blocks last as long as any DataFrame that reads them. Those made from input are sealed (seals.py).
"""

from __future__ import annotations

import atexit
import contextlib
import functools
import gc
import os
import pickle
import re
import sys
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pyarrow as pa
from pyspark import SparkConf, SparkContext, SparkFiles, StorageLevel
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as sql

from seamline.engines.base import Engine, Item, Kernel, Made, PartedKernel, Parts, Step
from seamline.engines.spark.failures import cause_of, marked, own_errors
from seamline.engines.spark.launch import launch_settings
from seamline.engines.spark.meeting import MADE, meet
from seamline.engines.spark.rows import (
    PART_COLUMN,
    Batches,
    Numbered,
    apply_kernel,
    pack_row,
    plain_column,
    plainly_named,
    table_writer,
    tables_of,
    unpack,
)
from seamline.engines.spark.seals import CLOSING, KEPT_SCHEMA, Origin, checked, kept_rows
from seamline.errors import SeamlineError, UsageError

if TYPE_CHECKING:
    import narwhals as nw
    import polars as pl

_CLUSTER_CORES = 16  # assumed when the session does not say; more data makes more tasks in any case
_SECRETS = r"(?i)secret|password|token|access[.]?key|api_?key|://[^/\s]*:\S*@"


class SparkEngine(Engine):
    name = "spark"
    grain = 16

    def __init__(self, session: SparkSession, owned: bool = False) -> None:
        self.session = session
        self.owned = owned
        self.held: list[Any] = []  # the JVM's RDDs that closing frees
        self.is_remote = ".connect." in type(session).__module__
        self.master = session.conf.get("spark.master", None) or ""
        threads = re.fullmatch(r"local(?:\[(\d+|\*).*)?", self.master)
        if threads:
            self.cores = (os.cpu_count() or 1) if threads[1] == "*" else int(threads[1] or 1)
        else:
            self.cores = int(session.conf.get("spark.default.parallelism", None) or _CLUSTER_CORES)
        self.on_one_machine = bool(threads) and not self.is_remote

    @classmethod
    def start(cls, master: str | None, memory: int) -> SparkEngine:
        """Start a session for one run, or join the one that spark-submit has prepared."""
        warnings.filterwarnings("ignore", category=FutureWarning, module="pyspark")
        try:
            return cls(_builder(master, memory).getOrCreate(), owned=True)
        except SeamlineError:
            raise
        except Exception as error:
            raise SeamlineError(
                f"Spark did not start; it needs Java 17 or later: {cause_of(error)}"
            ) from error

    def spread(self, items: Sequence[Item]) -> Parts[Item]:
        pickled = [pickle.dumps(item, pickle.HIGHEST_PROTOCOL) for item in items]  # a task loads only its own

        def load(batches: Batches) -> Numbered:
            return ((part, pickle.loads(pickled[part])) for batch in batches for part in batch[0].to_pylist())

        # Spark would make one task of a union of frames that have one partition each.
        numbers = self.session.range(len(items), numPartitions=max(len(items), 2))
        return SparkParts(self, numbers, load, Origin.DRIVER)

    def chain(self, collections: Sequence[Parts[Item]]) -> Parts[Item]:
        if len(collections) == 1:
            return collections[0]
        own = [parts for parts in collections if isinstance(parts, SparkParts)]
        frames = [
            parts.packed().withColumn("part", sql.col("part") + (index << 32))
            for index, parts in enumerate(own)
        ]
        while len(frames) > 1:
            frames.append(frames.pop(0).union(frames.pop(0)))
        return SparkParts(self, frames[0], unpack, max(parts.origin for parts in own), in_order=False)

    def rows(self, frame: nw.LazyFrame[Any]) -> Parts[pl.DataFrame]:
        native = frame.to_native()
        numbered = plainly_named(native).withColumn(PART_COLUMN, sql.spark_partition_id())
        return SparkParts(self, numbered, functools.partial(tables_of, native.columns), Origin.INPUT)

    def select(self, frame: nw.LazyFrame[Any], columns: Mapping[str, str]) -> nw.LazyFrame[Any]:
        import narwhals as nw

        native = frame.to_native()
        chosen = [plain_column(native, name) for name in columns.values()]
        return nw.from_native(plainly_named(native).select(*chosen).toDF(*columns))

    def derive(
        self, frame: nw.LazyFrame[Any], column: str, name: str, kernel: Kernel | PartedKernel
    ) -> nw.LazyFrame[Any]:
        import narwhals as nw

        native = frame.to_native()
        names, rows, values = native.columns, plainly_named(native), plain_column(native, column)
        if alike := [own for own in names if own != name and own.lower() == name.lower()]:
            raise UsageError(
                f"Spark takes {name!r} for the DataFrame's column {alike[0]!r}; use another name"
            )
        if isinstance(kernel, PartedKernel):
            assert isinstance(kernel.data, SparkParts)
            routed = rows.withColumn("part", _as_function(kernel.route, "long", pa.int64())(values))
            derived = meet(routed, values, kernel.data.addressed(), kernel.parts, kernel.build)
            self.held.clear()  # as in `frame`
        else:
            derived = rows.withColumn(MADE, _as_function(kernel, "string", pa.string())(values))
        if name not in names:
            return nw.from_native(derived.toDF(*names, name))
        chosen = [MADE if own == name else plain for own, plain in zip(names, rows.columns, strict=True)]
        return nw.from_native(derived.select(*chosen).toDF(*names))

    def share(self, path: Path) -> str:
        if self.on_one_machine:
            return str(path)
        self.session.addArtifact(str(path), file=True)
        return f"spark-file:{path}"

    def hold(self, frame: DataFrame) -> DataFrame:
        """The rows on the executors' disks, until Spark's cleaner finds that no DataFrame reads them.

        `DataFrame.persist` would not do: nothing frees it, and a write to a table that it read drops it.
        """
        if self.is_remote:  # Connect has no RDD, and a checkpoint cannot be recomputed, so it has two copies
            return frame.localCheckpoint(storageLevel=StorageLevel.DISK_ONLY_2)
        level = self.session.sparkContext._getJavaStorageLevel(StorageLevel.DISK_ONLY)
        self.held.append(frame._jdf.javaRDD().persist(level))
        held = self.session._jsparkSession.createDataFrame(self.held[-1], frame._jdf.schema())
        return DataFrame(held, self.session)

    def close(self) -> None:
        with contextlib.suppress(Exception):  # the session may have stopped first
            if self.owned:
                self.session.stop()
            while self.held and not self.owned:
                self.held.pop().unpersist(False)
        if self._scratch and not self.owned:  # each new executor fetches the shared files, and fails without
            atexit.register(super().close)
        else:
            super().close()


@dataclass(frozen=True)
class SparkParts(Parts[Item]):
    engine: SparkEngine
    source: DataFrame
    run: Callable[[Batches], Numbered]  # from a partition of the source to its numbered items
    origin: Origin
    in_order: bool = True  # whether the partitions are in the order of the parts

    def transform(self, step: Step[Item, Made]) -> Parts[Made]:
        before = self.run

        def run(batches: Batches) -> Numbered:
            for part, numbered in groupby(before(batches), key=lambda pair: pair[0]):
                yield from ((part, made) for made in step(part, (item for _, item in numbered)))

        origin = Origin.KEPT if self.origin is Origin.KEPT else Origin.INPUT
        return SparkParts(self.engine, self.source, run, origin, self.in_order)

    def shuffle(self: SparkParts[tuple[int, Made]], count: int) -> Parts[Made]:
        sent = self.addressed().repartitionById(max(count, 1), sql.col("part").cast("int"))
        return SparkParts(self.engine, sent, unpack, self.origin)

    def keep(self, summarise: Callable[[Item], Made]) -> tuple[SparkParts[Item], list[Made]]:
        sealed = self.origin is Origin.INPUT
        rows = self._in_tasks(functools.partial(kept_rows, summarise=summarise, sealed=sealed), KEPT_SCHEMA)
        with own_errors():
            kept = self.engine.hold(rows.withColumn("partition", sql.spark_partition_id()))
            seen = kept.where(kept.digest.isNotNull()).drop("item").collect()
        summaries = _in_order([row for row in seen if row.part != CLOSING])
        seals = {(row.partition, bytes(row.digest)) for row in seen} if sealed else None
        run = functools.partial(checked, seals)
        return replace(self, source=kept.drop("summary"), run=run, origin=Origin.KEPT), summaries

    def collect(self) -> list[Item]:
        with own_errors():
            return _in_order(self.packed().collect())

    def stream(self) -> Iterator[Item]:
        # The iterator fetches one partition at a time, so all are computed side by side first.
        kept = self._computed()
        with own_errors():
            if not self.in_order:
                kept = kept.withColumn("place", sql.monotonically_increasing_id()).orderBy("part", "place")
            for row in kept.toLocalIterator(prefetchPartitions=True):
                yield pickle.loads(row[1])

    def frame(self: SparkParts[pl.DataFrame], schema: pl.Schema) -> nw.LazyFrame[Any]:
        import narwhals as nw

        # Or each action on the DataFrame would read the input as it is then.
        parts = self.keep(lambda _: None)[0] if self.origin is Origin.INPUT else self
        self.engine.held.clear()  # the DataFrame may outlive the engine, so Spark frees the blocks
        return nw.from_native(parts._apply(*table_writer(schema)))

    def throttle(self, tasks: int) -> Parts[Item]:
        if self.engine.on_one_machine and self.engine.cores <= tasks:
            return self
        # The steps so far keep every core.
        kept = self.source if self.run is unpack else self._computed()
        return replace(self, source=kept.coalesce(tasks), run=unpack, in_order=False)

    def packed(self) -> DataFrame:
        return self.source if self.run is unpack else self._apply(pack_row, "part long, item binary")

    def addressed(self: SparkParts[tuple[int, Any]]) -> DataFrame:
        """Like `packed`, with each item under the part that it names."""
        return self._apply(lambda _, pair: pack_row(*pair), "part long, item binary")

    def _computed(self) -> DataFrame:
        with own_errors():
            kept = self.engine.hold(self.packed())
            kept.select(sql.max("part")).collect()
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


def shared_file(path: str) -> str:
    """Where a file from `share` is, on the driver or an executor."""
    return path if os.path.exists(path) else SparkFiles.get(os.path.basename(path))


def _builder(master: str | None, memory: int) -> SparkSession.Builder:
    builder = SparkSession.builder
    if "SPARK_REMOTE" in os.environ and not master:
        return builder
    os.environ.pop("SPARK_REMOTE", None)  # Spark refuses a master beside it
    if "PYSPARK_GATEWAY_PORT" in os.environ:
        settings = {"spark.master": master} if master else {}
    else:
        settings = launch_settings(master or "local[*]", memory)
    # Only the JVM knows the site's own pattern of secrets, which ours must add to.
    SparkContext._ensure_initialized(conf=SparkConf().setAll(list(settings.items())))
    secrets = filter(None, [SparkConf().get("spark.redaction.regex"), _SECRETS])
    return builder.config(map={**settings, "spark.redaction.regex": "|".join(secrets)})


def _in_order(rows: Sequence[Any]) -> list[Any]:
    return [pickle.loads(row[1]) for row in sorted(rows, key=lambda row: row[0])]


def _as_function(kernel: Kernel, declared: str, kind: pa.DataType) -> Any:
    def apply(values: pa.Array) -> pa.Array:
        return apply_kernel(kernel, values, kind)

    return sql.arrow_udf(apply, declared)  # type: ignore[attr-defined]
