"""Within one partition of hashes: add up each group's rows, and find those that may be in the answer."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import polars as pl

from seamline.fields import NONE
from seamline.pipelines.traffic.grouping.groups import TOTALS, Grouping, Groups
from seamline.pipelines.traffic.grouping.latencies import Histograms

PERCENTILES = {"p50": 50, "p95": 95, "p99": 99}
_SPARE_BYTES = 128 << 20
_ROW, _INTO = "_row", "_into"  # no field's name begins so


class Question(NamedTuple):
    """Each interval's `top` groups, or all with 0, by the `sort` column falling and then by their fields."""

    grouping: Grouping
    sort: str = "hits"
    top: int = 0
    is_named: bool = False  # whether to leave out the groups that have no value in their first field
    least_hits: int = 0  # of a group that is chosen by a percentile

    @property
    def order(self) -> list[str]:
        """The columns that its rows rise by."""
        return [*(["start"] if self.grouping.interval else []), "rank", *self.grouping.by]

    def best(self, rows: pl.DataFrame) -> pl.DataFrame:
        """The rows that are in the answer if there are no others, with a `rank`, in no order."""
        measure = pl.col(self.sort).fill_null(-1)
        ranked = rows.with_columns(rank=-measure)
        if not 0 < self.top < rows.height:
            return ranked
        if not self.grouping.interval:
            return ranked.bottom_k(self.top, by=self.order)
        contenders = ranked.filter(pl.col("rank").rank("min").over("start") <= self.top)
        return contenders.sort(self.order).filter(pl.int_range(pl.len()).over("start") < self.top)


class Leaders(NamedTuple):
    rows: pl.DataFrame
    groups: int  # that have a value, if the question `is_named`


class Gathered(NamedTuple):
    """The blocks of a partition, end to end."""

    rows: pl.DataFrame
    latencies: Histograms
    keys: list[str]

    def leaders(self, question: Question) -> Leaders:
        """Only those get percentiles, unless they are chosen by one."""
        rows, groups = self.rows.with_row_index(_ROW), 0
        if question.is_named:
            rows = rows.filter(~pl.col(question.grouping.by[0]).cast(pl.String).is_in(["", NONE]))
            groups = rows.n_unique(self.keys)
        rows = self._contenders(rows, question)
        if question.sort in PERCENTILES:
            totals = self._totals(rows).filter(pl.col("hits") >= question.least_hits)
            return Leaders(question.best(self._with_percentiles(rows, totals)), groups)
        return Leaders(self._with_percentiles(rows, question.best(self._totals(rows))), groups)

    def summed(self) -> Groups:
        """A row for each key."""
        rows = self.rows.with_row_index(_ROW)
        totals = self._totals(rows)
        return Groups(totals, self._histograms(rows, totals), np.zeros(0, np.int32))

    def _contenders(self, rows: pl.DataFrame, question: Question) -> pl.DataFrame:
        """The numbered rows, less most of those whose keys cannot lead, since summing by text is slow.

        In a bin of hashes, no key has more than the bin's sum, and some key has at least its biggest row.
        """
        if question.sort in PERCENTILES or question.grouping.interval or not 0 < question.top < rows.height:
            return rows
        bins = (rows.select(self.keys).hash_rows().to_numpy() % rows.height).astype(np.int64)
        values, (sums, biggest) = rows[question.sort].to_numpy(), np.zeros((2, rows.height), np.int64)
        np.add.at(sums, bins, values)
        np.maximum.at(biggest, bins, values)
        return rows.filter(sums[bins] >= np.partition(biggest, -question.top)[-question.top])

    def _totals(self, rows: pl.DataFrame) -> pl.DataFrame:
        return rows.group_by(self.keys).agg(pl.sum(*TOTALS))

    def _histograms(self, rows: pl.DataFrame, chosen: pl.DataFrame) -> Histograms:
        if not len(self.latencies.buckets):
            return Histograms.empty(chosen.height)
        numbered = chosen.select(self.keys).with_row_index(_INTO)
        pairs = rows.select(_ROW, *self.keys).join(numbered, self.keys, nulls_equal=True)
        return self.latencies.summed(pairs[_ROW].to_numpy(), pairs[_INTO].to_numpy(), chosen.height)

    def _with_percentiles(self, rows: pl.DataFrame, chosen: pl.DataFrame) -> pl.DataFrame:
        columns = self._histograms(rows, chosen).percentiles(list(PERCENTILES.values()))
        named = zip(PERCENTILES, columns, strict=True)
        return chosen.with_columns(pl.Series(name, column, nan_to_null=True) for name, column in named)


def gather_groups(blocks: Iterable[Groups], keys: list[str]) -> Gathered:
    """A busy key is in a block from every task, so blocks are summed whenever they have doubled in size."""
    held, room = list[Groups](), _SPARE_BYTES
    for block in blocks:
        if room < 0:
            held = [_gathered(held, keys).summed()]
            room = _SPARE_BYTES + held[0].nbytes
        held.append(block)
        room -= block.nbytes
    return _gathered(held, keys)


def _gathered(blocks: list[Groups], keys: list[str]) -> Gathered:
    latencies = Histograms.joined([block.latencies for block in blocks])
    return Gathered(pl.concat([block.rows for block in blocks]), latencies, keys)
