"""The two kinds of input that are read from a scratch copy: a log with holes, and a table in Parquet."""

import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from seamline.engines.base import MIB, Engine
from seamline.errors import SeamlineError
from seamline.kernels.text import Spans
from seamline.pipelines.merge.recognising.detect import KEPT_COLUMNS
from seamline.sources.files import Source
from seamline.sources.splits import MAX_LINE

HOLE = MIB  # a run of this many NULs is no part of the text


def has_hole(lines: Spans) -> bool:
    return any(
        bytes(HOLE) in lines.item(int(row)) for row in np.flatnonzero(lines.ends - lines.starts >= HOLE)
    )


def holds_hole(source: Source) -> bool:
    """Whether text follows a hole, before any line of text alone has grown too long."""
    unbroken = 0
    for nuls, text in _after_nuls(source):
        unbroken = 0 if b"\n" in text else unbroken + len(text)
        if nuls >= HOLE or unbroken > MAX_LINE:
            return nuls >= HOLE and bool(text)
    return False


def without_holes(engine: Engine, source: Source) -> Source:
    return _copy(engine, source, _around_holes(source))


def as_json_lines(engine: Engine, source: Source) -> Source:
    return _copy(engine, source, _rows(source))


def is_kept_table(source: Source) -> bool:
    import pyarrow as pa
    import pyarrow.parquet as pq

    with source.open() as file:
        try:
            return set(KEPT_COLUMNS) <= set(pq.read_schema(file).names)
        except pa.ArrowInvalid as error:
            raise SeamlineError(f"{source.name}: the Parquet file is damaged: {error}") from error


def _copy(engine: Engine, source: Source, pieces: Iterable[bytes]) -> Source:
    with tempfile.NamedTemporaryFile(dir=engine.scratch(), delete=False) as file:
        try:
            file.writelines(pieces)
            file.flush()
        except OSError as error:
            raise SeamlineError(f"{source.name}: cannot copy it to {file.name}: {error.strerror}") from error
        copy = Source(source.name, engine.share(Path(file.name)), file.tell(), source.modified)
    return replace(copy, may_be_skipped=source.may_be_skipped)


def _around_holes(source: Source) -> Iterator[bytes]:
    """A hole ends the line that it cuts short, since what follows was written after a restart."""
    line_end = b""
    for nuls, text in _after_nuls(source):
        yield (bytes(nuls) if nuls < HOLE else line_end) + text
        line_end = b"" if text.endswith(b"\n") else b"\n"


def _after_nuls(source: Source) -> Iterator[tuple[int, bytes]]:
    """Pieces of text too short to hold a hole, each with the number of NULs before it."""
    nuls, only_nuls = 0, bytes(HOLE)
    with source.open() as stream:
        while content := stream.read(HOLE):
            text = b"" if content == only_nuls else content.lstrip(b"\0")
            nuls += len(content) - len(text)
            if text:
                yield nuls, (kept := text.rstrip(b"\0"))
                nuls = len(text) - len(kept)
    yield nuls, b""


def _rows(source: Source) -> Iterator[bytes]:
    import pyarrow.parquet as pq

    with source.open() as file:
        for batch in pq.ParquetFile(file).iter_batches(batch_size=1 << 14):
            rows = pl.DataFrame(batch)
            if isinstance(kind := rows.schema["time"], pl.Datetime):
                time = pl.col("time").dt.convert_time_zone("UTC") if kind.time_zone else pl.col("time")
                rows = rows.with_columns(time.dt.to_string("%FT%T%.fZ"))
            yield rows.write_ndjson().encode()
