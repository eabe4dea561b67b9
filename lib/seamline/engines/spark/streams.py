"""Structured Streaming: its sources, and its micro-batches as something to ask for one by one."""

from __future__ import annotations

import contextlib
import os
import queue
import threading
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from seamline.engines.spark.failures import cause_of, own_errors
from seamline.errors import SeamlineError, UsageError

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession

_MESSAGES_PER_BATCH = 1_000_000
_FOR_EVER = "36500d"  # by default Spark ignores a new file that is a week older than another
_LOOK = 0.1  # seconds between looks at whether the reader has gone


def kafka_stream(session: SparkSession, servers: str, topics: str, from_start: bool) -> DataFrame:
    options = {
        "kafka.bootstrap.servers": servers,
        "subscribe": topics,
        "startingOffsets": "earliest" if from_start else "latest",
        "maxOffsetsPerTrigger": str(_MESSAGES_PER_BATCH),
    }
    try:
        return session.readStream.format("kafka").options(**options).load()
    except Exception as error:
        if "data source: kafka" not in str(error):
            raise SeamlineError(f"cannot read from Kafka: {cause_of(error)}") from error
        scala = "2.12" if session.version.startswith("3.") else "2.13"
        raise UsageError(
            "Spark has no Kafka connector; run spark-submit --packages "
            f"org.apache.spark:spark-sql-kafka-0-10_{scala}:{session.version} jobs/monitor.py"
        ) from error


def file_stream(session: SparkSession, folder: str) -> DataFrame:
    """The `uri` of each file that appears. Spark only lists them."""
    reader = session.readStream.format("binaryFile").options(recursiveFileLookup=True, maxFileAge=_FOR_EVER)
    reader = reader.schema("path string, modificationTime timestamp, length long, content binary")
    with own_errors():
        return reader.load(folder).selectExpr("_metadata.file_path AS uri")


class MicroBatch(NamedTuple):
    query: str  # the same after a restart from one checkpoint
    number: int
    rows: DataFrame


class MicroBatches:
    """Spark waits for `confirm` before it commits a batch, and offers an unconfirmed one again on restart."""

    def __init__(self, stream: DataFrame, checkpoint: str | None) -> None:
        if ".connect." in type(stream).__module__:
            raise UsageError("the monitor keeps its time line on the driver, so it cannot use Spark Connect")
        self.offered: queue.SimpleQueue[tuple[DataFrame, int]] = queue.SimpleQueue()
        self.confirmed, self.is_closed, self.has_looked = threading.Semaphore(0), False, False
        writer = stream.writeStream.foreachBatch(self._offer).trigger(processingTime="1 second")
        if checkpoint:
            writer = writer.option("checkpointLocation", Path(os.path.abspath(checkpoint)).as_uri())
        with own_errors():
            self.query = writer.start()

    def take(self, seconds: float) -> MicroBatch | None:
        try:
            rows, number = self.offered.get(timeout=seconds)
        except queue.Empty:
            return None
        self.has_looked = True
        return MicroBatch(str(self.query.id), number, rows)

    def confirm(self) -> None:
        self.confirmed.release()

    @property
    def is_busy(self) -> bool:
        """Whether rows may be on their way, so that a silence is Spark's and not the source's."""
        status = self.query.status
        self.has_looked |= status["message"].startswith("Waiting")
        return bool(status["isDataAvailable"]) or not self.has_looked

    @property
    def has_ended(self) -> bool:
        """Whether someone has stopped the query. One that failed raises its error."""
        if self.query.isActive:
            return False
        with own_errors():
            self.query.awaitTermination()
        return True

    def close(self) -> None:
        self.is_closed = True
        with contextlib.suppress(Exception):  # the session may have stopped first
            self.query.stop()

    def _offer(self, rows: DataFrame, number: int) -> None:
        self.offered.put((rows, number))
        while not self.confirmed.acquire(timeout=_LOOK):
            if self.is_closed:
                raise InterruptedError(f"the monitor has stopped; its next start takes batch {number}")
