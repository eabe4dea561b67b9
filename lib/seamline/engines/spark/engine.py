"""The Spark engine, on the DataFrame API alone so that it also works on Spark Connect.

Parts are a DataFrame of (part, item) rows, each item a pickled block. Consecutive steps run in one
`mapInArrow`, and a shuffle sends each part to the partition of the same number.
"""

from __future__ import annotations

import contextlib
import functools
import gc
import os
import pickle
import re
import sys
import uuid
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pyarrow as pa
from pyspark import SparkConf, SparkContext, SparkFiles, StorageLevel
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as sql

from seamline.engines.base import Engine, Item, Made, Parts, Step
from seamline.engines.spark.failures import cause_of, marked, own_errors
from seamline.engines.spark.launch import launch_settings
from seamline.engines.spark.rows import (
    PART_COLUMN,
    Batches,
    Numbered,
    pack_row,
    table_writer,
    tables_of,
    unpack,
)
from seamline.errors import SeamlineError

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
        self.persisted: list[DataFrame] = []
        self.master = session.conf.get("spark.master", None) or ""
        threads = re.fullmatch(r"local(?:\[(\d+|\*).*)?", self.master)
        if threads:
            self.cores = (os.cpu_count() or 1) if threads[1] == "*" else int(threads[1] or 1)
        else:
            self.cores = int(session.conf.get("spark.default.parallelism", None) or _CLUSTER_CORES)
        self.on_one_machine = bool(threads) and ".connect." not in type(session).__module__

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
        return SparkParts(self, self.session.range(len(items), numPartitions=max(len(items), 2)), load)

    def chain(self, collections: Sequence[Parts[Item]]) -> Parts[Item]:
        if len(collections) == 1:
            return collections[0]
        frames = [
            parts.packed().withColumn("part", sql.col("part") + (index << 32))
            for index, parts in enumerate(collections)
            if isinstance(parts, SparkParts)
        ]
        while len(frames) > 1:
            frames.append(frames.pop(0).union(frames.pop(0)))
        return SparkParts(self, frames[0], unpack, in_order=False)

    def rows(self, frame: nw.LazyFrame[Any]) -> Parts[pl.DataFrame]:
        numbered = frame.to_native().withColumn(PART_COLUMN, sql.spark_partition_id())
        return SparkParts(self, numbered, tables_of)

    def derive(
        self, frame: nw.LazyFrame[Any], column: str, name: str, kernel: Callable[[pl.Series], pl.Series]
    ) -> nw.LazyFrame[Any]:
        import narwhals as nw

        def apply(values: pa.Array) -> pa.Array:
            import polars as pl

            return kernel(pl.Series(values)).to_arrow(compat_level=pl.CompatLevel.oldest()).cast(pa.string())

        function = sql.arrow_udf(apply, "string")  # type: ignore[attr-defined]
        derived = function(sql.col(f"`{column.replace('`', '``')}`"))
        return nw.from_native(frame.to_native().withColumn(name, derived))  # type: ignore[no-any-return]

    def share(self, path: Path) -> str:
        if self.on_one_machine:
            return str(path)
        self.session.addArtifact(str(path), file=True)
        return f"spark-file:{path}"

    def persist(self, frame: DataFrame) -> DataFrame:
        # Spark shares one cache between equal plans, also if their files have changed in between.
        unique = frame.where(sql.lit(uuid.uuid4().hex).isNotNull())
        self.persisted.append(unique.persist(StorageLevel.DISK_ONLY))
        return unique

    def close(self) -> None:
        with contextlib.suppress(Exception):  # the session may have stopped first
            if self.owned:
                self.session.stop()
            while self.persisted and not self.owned:
                self.persisted.pop().unpersist()
        super().close()


@dataclass(frozen=True)
class SparkParts(Parts[Item]):
    engine: SparkEngine
    source: DataFrame
    run: Callable[[Batches], Numbered]  # from a partition of the source to its numbered items
    in_order: bool = True  # whether the partitions are in the order of the parts

    def transform(self, step: Step[Item, Made]) -> Parts[Made]:
        before = self.run

        def run(batches: Batches) -> Numbered:
            for part, numbered in groupby(before(batches), key=lambda pair: pair[0]):
                yield from ((part, made) for made in step(part, (item for _, item in numbered)))

        return SparkParts(self.engine, self.source, run, self.in_order)

    def shuffle(self: SparkParts[tuple[int, Made]], count: int) -> Parts[Made]:
        addressed = self._apply(lambda _, pair: pack_row(*pair), "part long, item binary")
        return SparkParts(
            self.engine, addressed.repartitionById(max(count, 1), sql.col("part").cast("int")), unpack
        )

    def keep(self, summarise: Callable[[Item], Made]) -> tuple[Parts[Item], list[Made]]:
        schema = "part long, item binary, summary binary"
        kept = self.engine.persist(
            self._apply(lambda part, item: pack_row(part, item, summarise(item)), schema)
        )
        summaries = _gather(kept.select("part", "summary"))
        return SparkParts(self.engine, kept.select("part", "item"), unpack, self.in_order), summaries

    def collect(self) -> list[Item]:
        return _gather(self.packed())

    def stream(self) -> Iterator[Item]:
        # The iterator fetches one partition at a time, so all are computed side by side first.
        kept = self.engine.persist(self.packed())
        with own_errors():
            kept.select(sql.max("part")).collect()
            if not self.in_order:
                kept = kept.withColumn("place", sql.monotonically_increasing_id()).orderBy("part", "place")
            for row in kept.toLocalIterator(prefetchPartitions=True):
                yield pickle.loads(row[1])

    def frame(self: SparkParts[pl.DataFrame], schema: pl.Schema) -> nw.LazyFrame[Any]:
        import narwhals as nw

        return nw.from_native(self._apply(*table_writer(schema)))

    def throttle(self, tasks: int) -> Parts[Item]:
        if self.engine.on_one_machine and self.engine.cores <= tasks:
            return self
        # The steps so far keep every core.
        kept = self if self.run is unpack else self.keep(lambda _: None)[0]
        assert isinstance(kept, SparkParts)
        return replace(kept, source=kept.source.coalesce(tasks), in_order=False)

    def packed(self) -> DataFrame:
        return self.source if self.run is unpack else self._apply(pack_row, "part long, item binary")

    def _apply(self, emit: Callable[[int, Any], Batches], schema: str) -> DataFrame:
        run = self.run

        def task(batches: Batches) -> Iterator[pa.RecordBatch]:
            try:
                for part, item in run(batches):
                    yield from emit(part, item)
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


def _gather(frame: DataFrame) -> list[Any]:
    with own_errors():
        rows = frame.collect()
    return [pickle.loads(row[1]) for row in sorted(rows, key=lambda row: row[0])]
