"""Within one partition of hashes: add up each group's rows, and find those that may be in the answer."""

from collections.abc import Iterable
from typing import NamedTuple

import polars as pl

from seamline.pipelines.traffic.grouping.groups import TOTALS, Grouping, Groups
from seamline.pipelines.traffic.grouping.latencies import Histograms

PERCENTILES = {"p50": 50, "p95": 95, "p99": 99}
_SPARE_BYTES = 128 << 20


class Question(NamedTuple):
    """Each interval's `top` groups, or all with 0, by the `sort` column falling and then by their fields."""

    grouping: Grouping
    sort: str = "hits"
    top: int = 0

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


class Gathered(NamedTuple):
    blocks: Groups
    totals: pl.DataFrame  # a row for each key
    keys: list[str]

    def leaders(self, question: Question) -> pl.DataFrame:
        """Only those get percentiles, unless they are chosen by one."""
        if question.sort in PERCENTILES:
            return question.best(self._with_percentiles(self.totals))
        return self._with_percentiles(question.best(self.totals))

    def histograms(self, chosen: pl.DataFrame) -> Histograms:
        if not len(self.blocks.latencies.buckets):
            return Histograms.empty(chosen.height)
        # No field's name begins with an underscore.
        rows = self.blocks.rows.select(self.keys).with_row_index("_row")
        pairs = rows.join(chosen.select(self.keys).with_row_index("_into"), self.keys, nulls_equal=True)
        return self.blocks.latencies.summed(
            pairs["_row"].to_numpy(), pairs["_into"].to_numpy(), chosen.height
        )

    def _with_percentiles(self, chosen: pl.DataFrame) -> pl.DataFrame:
        columns = self.histograms(chosen).percentiles(list(PERCENTILES.values()))
        return chosen.with_columns(
            pl.Series(name, column, nan_to_null=True)
            for name, column in zip(PERCENTILES, columns, strict=True)
        )


def gather_groups(blocks: Iterable[Groups], keys: list[str]) -> Gathered:
    """A busy key is in a block from every task, so blocks are summed whenever they have doubled in size."""
    held, room = list[Groups](), _SPARE_BYTES
    for block in blocks:
        if room < 0:
            so_far = _gathered(held, keys)
            held = [block._replace(rows=so_far.totals, latencies=so_far.histograms(so_far.totals))]
            room = _SPARE_BYTES + held[0].nbytes
        held.append(block)
        room -= block.nbytes
    return _gathered(held, keys)


def _gathered(blocks: list[Groups], keys: list[str]) -> Gathered:
    rows = pl.concat([block.rows for block in blocks])
    joined = blocks[0]._replace(rows=rows, latencies=Histograms.joined([block.latencies for block in blocks]))
    return Gathered(joined, rows.group_by(keys).agg(pl.sum(*TOTALS)), keys)
