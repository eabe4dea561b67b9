"""A sample as something that destinations can write."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

from seamline.destinations.base import Catalogue, Form, Output, Run
from seamline.destinations.deliver import deliver
from seamline.destinations.files import File
from seamline.destinations.registry import medium_of
from seamline.engines.base import Engine
from seamline.engines.local import LocalEngine
from seamline.errors import SeamlineError, UsageError
from seamline.pipelines.generate.blocks import BLOCK_ROWS, Draw, blocks_of
from seamline.pipelines.generate.logs import log_text, record_count, server_name
from seamline.pipelines.generate.options import LogSample, RangeSample, Sample, TrafficSample
from seamline.pipelines.generate.ranges import range_columns, range_names, range_text
from seamline.pipelines.generate.traffic import CSV_HEADER, combined_text, csv_text, json_text
from seamline.sources.files import is_uri

if TYPE_CHECKING:
    import polars as pl

_NAME = "sample"


def catalogue_of(sample: Sample) -> Catalogue:
    tables = ["csv", "jsonl", "parquet"] if isinstance(sample, RangeSample) else []
    return Catalogue(dict.fromkeys([*_text_forms(sample), *tables], _NAME))


def output_of(engine: Engine, sample: Sample, file: int = 0) -> Output:
    rows = range(record_count(sample, file) if isinstance(sample, LogSample) else sample.count)
    step = BLOCK_ROWS * engine.portion(len(rows[::BLOCK_ROWS]), 1)
    shares = engine.spread([rows[start : start + step] for start in rows[::step]])
    parts = shares.flat_map(partial(blocks_of, file=file))
    return Output(_NAME, parts, partial(_table, sample), partial(_schema, sample), _text_forms(sample))


def write_servers(engine: Engine, sample: LogSample, to: Sequence[str]) -> None:
    """Each task streams one server's log to its own file in a folder."""
    if len(to) != 1 or to[0] == "-" or medium_of(to[0]).store:
        raise UsageError("several files need one folder to go to, as in --to logs/")
    folder = to[0].rstrip("/") if is_uri(to[0]) else os.path.abspath(to[0])
    try:
        if not is_uri(folder):
            os.makedirs(folder, exist_ok=True)
    except OSError as error:
        raise SeamlineError(f"{to[0]}: {error.strerror}") from error
    engine.spread(range(sample.files)).map(partial(_write_server, sample, folder)).collect()


def _write_server(sample: LogSample, folder: str, file: int) -> None:
    name = f"{server_name(sample, file)}.log" + (f".{sample.compress}" if sample.compress else "")
    run = Run("generate", [], _NAME)
    destination = File(f"{folder}/{name}", _NAME, "text")
    with LocalEngine(most_cores=1) as engine, contextlib.closing(destination):
        destination.open(run)
        deliver([output_of(engine, sample, file)], [destination], run)


def _text_forms(sample: Sample) -> dict[str, Form]:
    if isinstance(sample, LogSample):
        return {"text": Form(partial(log_text, sample))}
    if isinstance(sample, TrafficSample):
        return {
            "combined": Form(partial(combined_text, sample)),
            "csv": Form(partial(csv_text, sample), CSV_HEADER),
            "jsonl": Form(partial(json_text, sample)),
        }
    assert isinstance(sample, RangeSample)
    return {} if sample.labels else {"text": Form(partial(range_text, sample))}


def _schema(sample: Sample) -> pl.Schema:
    import polars as pl

    assert isinstance(sample, RangeSample)  # the only sample whose catalogue offers tables
    return pl.Schema(dict.fromkeys(range_names(sample), pl.String))


def _table(sample: Sample, block: Draw) -> pl.DataFrame:
    import polars as pl

    from seamline.kernels.columns import to_column

    assert isinstance(sample, RangeSample)
    return pl.DataFrame(list(map(to_column, range_columns(sample, block), range_names(sample))))
