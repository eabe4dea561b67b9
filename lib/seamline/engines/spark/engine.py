"""The Spark engine, for a classic session or one of Spark Connect."""

from __future__ import annotations

import atexit
import contextlib
import functools
import os
import pickle
import re
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pyarrow as pa
import pyspark
from pyspark import SparkConf, SparkContext, SparkFiles, StorageLevel
from pyspark.java_gateway import launch_gateway
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as sql
from pyspark.sql.pandas.utils import require_minimum_pandas_version, require_minimum_pyarrow_version

from seamline.engines.base import Engine, Item, Kernel, PartedKernel, Parts, TableKernel
from seamline.engines.spark.failures import cause_of
from seamline.engines.spark.launch import java_fault, launch_settings, quiet_stderr
from seamline.engines.spark.meeting import MADE, Meeting, meet, meet_stream
from seamline.engines.spark.parts import SparkParts
from seamline.engines.spark.rows import (
    PACKED_SCHEMA,
    PART_COLUMN,
    AddedStruct,
    Batches,
    Numbered,
    apply_kernel,
    plain_column,
    plainly_named,
    tables_of,
    unpack,
)
from seamline.engines.spark.seals import Origin
from seamline.engines.spark.versions import call_kernel, require_support, sql_function, to_partitions
from seamline.errors import SeamlineError, UsageError

if TYPE_CHECKING:
    import narwhals as nw
    import polars as pl

_CLUSTER_CORES = 16  # assumed when the session does not say; more data makes more tasks in any case
_SMALL_PLAN_BYTES = 1 << 16  # items this small in all go with the code, which saves a step
_SECRETS = r"(?i)secret|password|token|access[.]?key|api_?key|://[^/\s]*:\S*@"


class SparkEngine(Engine):
    name = "spark"
    grain = 16

    def __init__(self, session: SparkSession, owned: bool = False) -> None:
        self.session = session
        self.owned = owned
        self.held: list[Any] = []  # the JVM's RDDs that closing frees
        self.is_remote = ".connect." in type(session).__module__
        require_support(session, self.is_remote)
        _require_libraries(session.version)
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
            raise SeamlineError(f"Spark did not start: {cause_of(error)}") from error

    def spread(self, items: Sequence[Item]) -> Parts[Item]:
        pickled = [pickle.dumps(item, pickle.HIGHEST_PROTOCOL) for item in items]
        count = max(len(items), 2)  # Spark would make one task of a union of frames with one partition each
        if sum(map(len, pickled)) > _SMALL_PLAN_BYTES:
            return SparkParts(self, self._dealt(list(enumerate(pickled)), count), unpack, Origin.DRIVER)

        def load(batches: Batches) -> Numbered:
            return ((part, pickle.loads(pickled[part])) for batch in batches for part in batch[0].to_pylist())

        return SparkParts(self, self.session.range(len(items), numPartitions=count), load, Origin.DRIVER)

    def _dealt(self, rows: list[tuple[int, bytes]], count: int) -> DataFrame:
        """A partition for each row, so that a task receives only its own."""
        if self.is_remote:
            return to_partitions(self.session.createDataFrame(rows, PACKED_SCHEMA), count)
        return self.session.createDataFrame(self.session.sparkContext.parallelize(rows, count), PACKED_SCHEMA)

    def chain(self, collections: Sequence[Parts[Item]]) -> Parts[Item]:
        if len(collections) == 1:
            return collections[0]
        own = [parts for parts in collections if isinstance(parts, SparkParts)]
        for parts in own:
            parts.refuse_stream()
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
        self, frame: nw.LazyFrame[Any], column: str, added: pl.Schema, kernel: TableKernel | PartedKernel
    ) -> nw.LazyFrame[Any]:
        import narwhals as nw

        native = frame.to_native()
        names, rows, values = native.columns, plainly_named(native), plain_column(native, column)
        _refuse_alike(names, added.names())
        made = AddedStruct.of(added)
        if isinstance(kernel, PartedKernel):
            assert isinstance(kernel.data, SparkParts)
            route = functools.partial(apply_kernel, kernel.route, kind=pa.int64())
            routed = rows.withColumn("part", call_kernel(sql, rows, values, route, "long"))
            join = meet_stream if native.isStreaming else meet
            derived = join(routed, Meeting(values, made, kernel.build), kernel.data.addressed(), kernel.parts)
            self.held.clear()  # as in `frame`
        else:
            make = functools.partial(made.apply, kernel)
            derived = rows.withColumn(MADE, call_kernel(sql, rows, values, make, made.declared))
        chosen = dict(zip(names, rows.columns, strict=True))
        chosen |= {name: f"{MADE}.{field.name}" for name, field in zip(added, made.kind, strict=True)}
        return nw.from_native(derived.select(*chosen.values()).toDF(*chosen))

    def register(self, name: str, kernel: Kernel) -> None:
        """Make a kernel that gives text a function of the session's SQL."""
        make = functools.partial(apply_kernel, kernel, kind=pa.string())
        self.session.udf.register(name, sql_function(sql, self.session, make, "string"))

    def share(self, path: Path) -> str:
        if self.on_one_machine:
            return str(path)
        if self.is_remote:
            self.session.addArtifact(str(path), file=True)
        else:
            self.session.sparkContext.addFile(str(path))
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


def shared_file(path: str) -> str:
    """Where a file from `share` is, on the driver or an executor."""
    return path if os.path.exists(path) else SparkFiles.get(os.path.basename(path))


def _require_libraries(version: str) -> None:
    """Seamline's floors are those of Spark 3.5, and a later Spark has higher ones that pip does not know."""
    try:
        with warnings.catch_warnings(action="ignore"):
            require_minimum_pandas_version()
            require_minimum_pyarrow_version()
    except ImportError as error:
        raise SeamlineError(f"for Spark {version}: {error}") from error


def _refuse_alike(names: Sequence[str], added: Sequence[str]) -> None:
    for name in added:
        if alike := [own for own in (*names, *added) if own != name and own.lower() == name.lower()]:
            raise UsageError(
                f"Spark takes {name!r} for the DataFrame's column {alike[0]!r}; use another name"
            )


def _builder(master: str | None, memory: int) -> SparkSession.Builder:
    builder = SparkSession.builder
    if "SPARK_REMOTE" in os.environ and not master:
        return builder
    os.environ.pop("SPARK_REMOTE", None)  # Spark refuses a master beside it
    if "PYSPARK_GATEWAY_PORT" in os.environ:
        settings = {"spark.master": master} if master else {}
        SparkContext._ensure_initialized()
    else:
        settings = launch_settings(master or "local[*]", memory)
        _start_jvm(settings)
    # Only the JVM knows the site's own pattern of secrets, which ours must add to.
    secrets = filter(None, [SparkConf().get("spark.redaction.regex"), _SECRETS])
    return builder.config(map={**settings, "spark.redaction.regex": "|".join(secrets)})


def _start_jvm(settings: Mapping[str, Any]) -> None:
    if SparkContext._gateway:
        return
    if fault := java_fault(pyspark.__version__):
        raise SeamlineError(f"{fault}. --engine local needs no Java.")
    with quiet_stderr() as stderr:
        gateway = launch_gateway(SparkConf().setAll(list(settings.items())), {"stderr": stderr})  # type: ignore[no-untyped-call]
    SparkContext._ensure_initialized(gateway=gateway)
