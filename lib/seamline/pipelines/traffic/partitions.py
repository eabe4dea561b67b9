"""The cubes of one fold, cut along the time line or ranked, and so made into a query's rows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl

from seamline.engines.base import Engine, Parts
from seamline.kernels.order import groups
from seamline.kernels.text import Ints
from seamline.pipelines.traffic.cube import FOREVER, PackedCube, Stretch, unpack
from seamline.pipelines.traffic.cuts import PARTITION_ROWS, choose_cuts
from seamline.pipelines.traffic.grouping.ranking import ranked_rows
from seamline.pipelines.traffic.query import Query
from seamline.pipelines.traffic.tables import as_time, start_of

_FEWEST_POINTS = 32
_ROWS_PER_POINT = PARTITION_ROWS // 2
_MOST_SHARES = 2  # that one interval may weigh and still go to one task


class Extent(NamedTuple):
    """What the driver knows of some cubes."""

    seconds: Ints  # a sample, each standing for as many rows
    rows: int
    first: int
    last: int

    @classmethod
    def of(cls, cube: PackedCube) -> "Extent":
        seconds = cube.seconds
        first, last = int(seconds.min(initial=FOREVER)), int(seconds.max(initial=-FOREVER))
        return cls(seconds[:: len(seconds) // _FEWEST_POINTS + 1].copy(), len(seconds), first, last)

    @classmethod
    def joined(cls, extents: Sequence["Extent"]) -> "Extent":
        """With no more points than it takes to cut even partitions."""
        rows, sampled = sum(one.rows for one in extents), _sample(extents).sort("second")
        running = sampled["weight"].cum_sum().to_numpy()
        points = min(max(rows // _ROWS_PER_POINT, _FEWEST_POINTS), len(running))
        places = np.searchsorted(running, (np.arange(points) + 0.5) * running[-1:] / points) if rows else []
        seconds = sampled["second"].to_numpy()[places]
        return cls(seconds, rows, min(one.first for one in extents), max(one.last for one in extents))


def _sample(extents: Sequence[Extent]) -> pl.DataFrame:
    points = np.array([len(one.seconds) for one in extents], np.int64)
    weights = -(-np.array([one.rows for one in extents], np.int64) // np.maximum(points, 1))
    seconds = np.concatenate([np.zeros(0, np.int64), *(one.seconds for one in extents)])
    return pl.DataFrame({"second": seconds, "weight": weights.repeat(points)})


@dataclass
class Cubes:
    engine: Engine
    parts: Parts[PackedCube]
    extents: list[Extent]  # of the cubes that have hits
    _cut: dict[int, Parts[Stretch]] = field(default_factory=dict)

    @property
    def span(self) -> tuple[int, int]:
        """The first and last second seen."""
        first = min((extent.first for extent in self.extents), default=0)
        return first, max((extent.last for extent in self.extents), default=0)

    @property
    def partitions(self) -> int:
        """How many it takes to hold their rows."""
        rows = sum(extent.rows for extent in self.extents)
        return rows // self.engine.portion(rows, PARTITION_ROWS) + 1

    def rows(self, query: Query) -> Parts[pl.DataFrame]:
        """The answer to a query, in order."""
        if query.interval and self._intervals_fit(query.interval):
            return self.stretches(query.interval).map(partial(_interval_rows, query))
        cubes = self.parts.map(lambda cube: unpack([cube], query.fields))
        rows = ranked_rows(self.engine, cubes, query, self.partitions)
        return rows.map(lambda some: some.with_columns(as_time("start"))) if query.interval else rows

    def stretches(self, grain: int) -> Parts[Stretch]:
        """Partitions of even size that begin at multiples of the grain. Each has at least one hit."""
        if grain not in self._cut:
            self._cut[grain] = self._cut_time(grain)
        return self._cut[grain]

    def _intervals_fit(self, interval: int) -> bool:
        """Whether one task can take all of any interval. If not, its groups are spread by their hashes."""
        weights = self._aligned(interval).group_by("second").agg(pl.sum("weight"))["weight"].to_numpy()
        share = self.engine.portion(int(weights.sum()), PARTITION_ROWS)
        return bool(weights.max(initial=0) <= _MOST_SHARES * share)

    def _aligned(self, grain: int) -> pl.DataFrame:
        return _sample(self.extents).with_columns(pl.col("second") // grain * grain)

    def _cut_time(self, grain: int) -> Parts[Stretch]:
        cuts = choose_cuts(self.engine, self._aligned(grain))["second"].to_numpy()
        edges = [-FOREVER, *cuts.tolist(), FOREVER]

        def send(cube: PackedCube) -> Iterator[tuple[int, PackedCube]]:
            parts = groups(np.searchsorted(cuts, cube.seconds, "right"))
            return ((part, cube.take(rows) if len(parts) > 1 else cube) for part, rows in parts)

        def receive(part: int, cubes: Iterator[PackedCube]) -> Iterator[Stretch]:
            yield Stretch(list(cubes), edges[part], edges[part + 1])

        return self.parts.flat_map(send).shuffle(len(cuts) + 1).transform(receive)


def _interval_rows(query: Query, stretch: Stretch) -> pl.DataFrame:
    rows = query.measure(stretch.cube(query.fields).lazy(), start_of(query.interval))
    order = ["start", *(["rank"] if query.sort else []), *query.by]
    return rows.sort(order).drop("rank").with_columns(as_time("start")).collect()
