"""What tasks do with a micro-batch: its files, lines or columns become hits. Junk is rejected."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple
from urllib.parse import unquote

import narwhals as nw
import polars as pl

from seamline.engines.base import MIB, Engine, Parts
from seamline.errors import SeamlineError
from seamline.kernels.text import pack
from seamline.pipelines.monitor.reading.feeds import READ_BYTES, StoredFile
from seamline.pipelines.monitor.reading.intake import Intake, Portion, all_rejected
from seamline.pipelines.traffic.reading.frames import CHUNK_ROWS, TablePlan, parse_rows, plan_table
from seamline.pipelines.traffic.reading.hits import Hits, Reading
from seamline.pipelines.traffic.reading.parser import Learnt, Parser
from seamline.sources.files import Source
from seamline.sources.litter import is_left_out
from seamline.sources.logs import find_logs
from seamline.sources.rejects import Tally

STREAM = "the stream"
_PARTITION = ("topic", "partition")  # Kafka keeps the order of each, and reads each at a pace of its own


class Arrival(NamedTuple):
    lane: str  # the hits of one lane share a clock
    name: str
    portion: Portion
    lines_before: int | None = None  # in a file
    remarks: Sequence[str] = ()
    learnt: Learnt | None = None


@dataclass(frozen=True)
class RowStream:
    """A stream of lines, or of hits in columns."""

    reading: Reading
    plan: TablePlan
    lanes: Sequence[str]

    @classmethod
    def of(cls, stream: nw.LazyFrame[Any], reading: Reading) -> "RowStream":
        schema = stream.collect_schema()
        lanes = _PARTITION if set(_PARTITION) <= set(schema) else ()
        return cls(reading, plan_table(schema, STREAM, reading), lanes)

    def parse(self, engine: Engine, batch: nw.LazyFrame[Any], known: Mapping[str, Learnt]) -> Parts[Arrival]:
        """`known` has the formats of earlier batches, since a few lines among junk prove none."""
        columns = self.plan.columns | dict(zip(self.lanes, self.lanes, strict=True))
        return engine.rows(engine.select(batch, columns)).flat_map(partial(self._arrivals, dict(known)))

    def _arrivals(self, known: Mapping[str, Learnt], table: pl.DataFrame) -> Iterator[Arrival]:
        lanes = table.partition_by(self.lanes, as_dict=True, include_key=False) if self.lanes else {(): table}
        for key, rows in lanes.items():
            lane, remarks = "-".join(map(str, key)) or STREAM, list[str]()
            intake = Intake(lane, self.reading, False, known.get(lane), remarks.append)
            for some in rows.iter_slices(CHUNK_ROWS):
                for portion in self._portions(some, intake):
                    learnt = intake.parser.learnt if portion.hits and portion.hits.size else None
                    yield Arrival(lane, lane, _packed(portion), None, tuple(remarks), learnt)

    def _portions(self, rows: pl.DataFrame, intake: Intake) -> Iterator[Portion]:
        if self.plan.has_lines:
            column = rows.to_series().drop_nulls()
            messages = column if column.dtype == pl.Binary else column.cast(pl.String).cast(pl.Binary)
            content = b"".join(message.removesuffix(b"\n") + b"\n" for message in messages)
            yield from intake.take(content, is_last=True, now=0)
            return
        try:
            parsed = parse_rows(self.plan, rows, 0, Parser(intake.name, self.reading, intake.parser.learnt))
            yield Portion(parsed.hits, parsed.tally, parsed.rejected_lines)
        except SeamlineError as error:
            intake.remark(f"{error}; going on, and rejecting the rows that cannot be read")
            yield all_rejected([", ".join(map(str, row)).encode() for row in rows.iter_rows()])


@dataclass(frozen=True)
class FileStream:
    """A stream of the URIs of files, each of which a task reads as the in-process monitor would."""

    reading: Reading
    skip: Sequence[str]

    def parse(self, engine: Engine, batch: nw.LazyFrame[Any], _: Mapping[str, Learnt]) -> Parts[Arrival]:
        return engine.rows(batch).flat_map(self._arrivals)

    def _arrivals(self, table: pl.DataFrame) -> Iterator[Arrival]:
        for uri in table.to_series():
            name = _openable(uri)
            if is_left_out(self.skip, name, name.rpartition("/")[2]):
                continue
            logs: list[Source] = []
            try:
                for log in (logs := find_logs([name], self.skip)):
                    yield from self._read(log)
            except SeamlineError as error:
                _require_access(logs)
                nothing = Portion(None, Tally(0), [])
                yield Arrival(STREAM, name, nothing, remarks=[f"{error}; the rest of it is not counted"])

    def _read(self, log: Source) -> Iterator[Arrival]:
        feed, remarks, lines = StoredFile(log, READ_BYTES), list[str](), 0
        intake = Intake(log.name, self.reading, False, say=remarks.append)
        while not feed.ended:
            for portion in intake.take(feed.read(), feed.ended, now=0):
                yield Arrival(STREAM, log.name, _packed(portion), lines, tuple(remarks))
                lines += portion.tally.lines


def _openable(uri: str) -> str:
    """Hadoop writes file:/a and s3a://a."""
    scheme, _, rest = unquote(uri).partition(":")
    return "/" + rest.lstrip("/") if scheme == "file" else f"{'s3' if scheme == 's3a' else scheme}:{rest}"


def _require_access(logs: Sequence[Source]) -> None:
    """A damaged file is junk. One that cannot be fetched fails the batch, which a restart takes again."""
    for log in logs:
        with log.open_raw() as stream:
            while stream.read(MIB):
                pass


def _packed(portion: Portion) -> Portion:
    return portion._replace(hits=portion.hits and packed(portion.hits))


def packed(hits: Hits) -> Hits:
    """Without the rest of their lines, for the way to the driver."""
    return hits._replace(texts={name: pack(spans) for name, spans in hits.texts.items()})
