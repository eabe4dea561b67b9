"""What a text ends with when its inputs have ended."""

from operator import add
from typing import NamedTuple

import polars as pl

from seamline.pipelines.traffic.cube import IS_ERROR


class Totals(NamedTuple):
    hits: int = 0
    bytes: int = 0
    errors: int = 0
    fired: int = 0

    @classmethod
    def of(cls, cube: pl.DataFrame) -> "Totals":
        hits = pl.col("hits")
        errors = (hits * IS_ERROR).sum() if "status" in cube.columns else pl.lit(0)
        return cls(*cube.select(hits.sum(), pl.col("bytes").cast(pl.Int128).sum(), errors=errors).row(0))

    def plus(self, other: "Totals") -> "Totals":
        return Totals(*map(add, self, other))

    def counting(self, alerts: pl.DataFrame) -> "Totals":
        return self._replace(fired=self.fired + alerts.filter(state="firing").height)


class Closing(NamedTuple):
    totals: Totals
    ongoing: pl.DataFrame
