"""A result of traffic is a query over hits. This says what one asks for, and which queries share a fold."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace

import polars as pl

from seamline.kernels.text import Array
from seamline.pipelines.traffic.cube import AS_TEXT
from seamline.pipelines.traffic.reading.hits import Hits

ALL_TIME = 0  # as an interval, which every other divides

Condition = Callable[[Hits], Array]


@dataclass(frozen=True)
class Measure:
    """A column of a result, worked out from the cube's rows of one group."""

    name: str
    total: pl.Expr = field(compare=False)
    needs: tuple[str, ...] = ()  # the fields that it looks at, beside hits and bytes


HITS = Measure("hits", pl.col("hits").sum())
BYTES = Measure("bytes", pl.col("bytes").sum())


@dataclass(frozen=True)
class Query:
    """A row for each interval and each combination of the `by` fields, over the hits that meet `where`."""

    by: tuple[str, ...]
    interval: int = ALL_TIME
    measures: tuple[Measure, ...] = (HITS, BYTES)
    where: tuple[Condition, ...] = ()
    sort: Measure | None = None  # an interval's rows go by this falling, then by their fields

    @property
    def fields(self) -> tuple[str, ...]:
        """What its cube must tell apart."""
        return tuple(dict.fromkeys([*self.by, *(name for one in self.measures for name in one.needs)]))

    def measure(self, cube: pl.LazyFrame, *more_keys: pl.Expr) -> pl.LazyFrame:
        """The rows in no order, each with a `rank` that rises as the sort measure falls."""
        totals = [measure.total.alias(measure.name) for measure in self.measures]
        rank = -pl.col(self.sort.name) if self.sort else pl.lit(0, pl.Int64)
        return cube.group_by(*more_keys, *self.by).agg(totals).with_columns(AS_TEXT, rank=rank)


def plan_folds(queries: Iterable[Query]) -> list[Query]:
    """The folds that answer some queries.

    A fold by all their fields together would be nearly a row a hit. So a query gets a fold of its own, unless
    another's already has all its fields.
    """
    folds: list[Query] = []
    for query in sorted(queries, key=lambda query: -len(query.fields)):
        if not any(_serves(fold, query) for fold in folds):
            folds.append(Query(query.fields, query.interval, where=query.where))
        place = find_fold(folds, query)
        folds[place] = replace(folds[place], interval=math.gcd(folds[place].interval, query.interval))
    return folds


def find_fold(folds: Iterable[Query], query: Query) -> int:
    return next(place for place, fold in enumerate(folds) if _serves(fold, query))


def _serves(fold: Query, query: Query) -> bool:
    return fold.where == query.where and set(fold.by) >= set(query.fields)
