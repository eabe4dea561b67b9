"""From the monitor's input to a running query."""

import os
from collections.abc import Sequence
from typing import Any

import narwhals as nw

from seamline.engines.base import Engine
from seamline.engines.spark.engine import SparkEngine
from seamline.engines.spark.streams import file_stream, kafka_stream
from seamline.errors import notes
from seamline.pipelines.monitor.options import KAFKA, MonitorOptions
from seamline.pipelines.monitor.streaming.parsing import FileStream, RowStream
from seamline.pipelines.traffic.reading.hits import Reading
from seamline.sources.files import is_uri


def open_stream(
    engine: Engine, given: Any, reading: Reading, live: MonitorOptions, skip: Sequence[str]
) -> tuple[Any, RowStream | FileStream]:
    """A streaming DataFrame, and how its micro-batches are read."""
    assert isinstance(engine, SparkEngine)
    if isinstance(given, str) and not given.startswith(KAFKA):
        notes.info(f"{given}: each file is read once, when it appears; move files there when they are whole")
        folder = given if is_uri(given) else f"file://{os.path.abspath(given)}"
        return file_stream(engine.session, folder), FileStream(reading, skip)
    if isinstance(given, str):
        servers, _, topics = given.removeprefix(KAFKA).partition("/")
        given = kafka_stream(engine.session, servers, topics, live.from_start or not live.follow)
    return given, RowStream.of(nw.from_native(given), reading)
