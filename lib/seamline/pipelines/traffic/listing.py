"""The `hits` table: a row for each hit, in input order."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import polars as pl

from seamline.destinations.base import Output
from seamline.engines.base import Parts
from seamline.fields import COLUMNS
from seamline.options import HITS_TABLE, TrafficOptions
from seamline.pipelines.traffic.reading.accounting import add_tally, report_lines
from seamline.pipelines.traffic.reading.clients import ClientLists
from seamline.pipelines.traffic.reading.hits import Hits, Reading, distinct_values
from seamline.pipelines.traffic.reading.reader import Parsed
from seamline.pipelines.traffic.tables import hits_schema
from seamline.sources.rejects import Tally

_BLOCK_ROWS = 60_000
_BYTES_PER_VALUE = 16


@dataclass(frozen=True)
class Listed:
    """A task's last block also has its tallies."""

    rows: pl.DataFrame
    tallies: Sequence[Tally] = ()

    @property
    def nbytes(self) -> int:
        return int(self.rows.estimated_size()) + _BYTES_PER_VALUE * self.rows.width * self.rows.height


def whole_reading(options: TrafficOptions, lists: ClientLists) -> Reading:
    return Reading(options, lists, (*COLUMNS, *options.added))


def listed_hits(parsed: Parts[Parsed], reading: Reading) -> Parts[Listed]:
    return parsed.transform(lambda _, chunks: _blocks(chunks, reading))


def listed_stream(parsed: Parts[Parsed], reading: Reading, names: Sequence[str]) -> Parts[Listed]:
    """A stream has no end at which to name its rejects, so each task does, in the executor's log."""

    def report(some: Parsed) -> Listed:
        report_lines([some.tally], names, reading)
        return Listed(_rows(some.hits, reading))

    return parsed.map(report)


def hits_output(blocks: Parts[Listed], lists: ClientLists) -> Output:
    return Output(HITS_TABLE, blocks, lambda block: block.rows, partial(hits_schema, lists))


def _blocks(chunks: Iterator[Parsed], reading: Reading) -> Iterator[Listed]:
    tables, tallies = list[pl.DataFrame](), list[Tally]()
    for some in chunks:
        if sum(map(len, tables)) >= _BLOCK_ROWS:
            yield Listed(pl.concat(tables))
            tables = []
        tables.append(_rows(some.hits, reading))
        add_tally(tallies, some.tally)
    if tables:
        yield Listed(pl.concat(tables), tallies)


def _rows(hits: Hits, reading: Reading) -> pl.DataFrame:
    columns = {}
    for name in reading.dimensions:
        values, rows = distinct_values(hits, name, reading)
        columns[name] = values if isinstance(rows, slice) else values.gather(rows)
    return pl.DataFrame(columns)
