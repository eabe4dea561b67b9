"""The cubes of one fold, cut along the time line or ranked, and so made into a query's rows."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl

from seamline.engines.base import Engine, Parts
from seamline.kernels.order import groups
from seamline.pipelines.traffic.cube import FOREVER, PackedCube, Stretch, unpack
from seamline.pipelines.traffic.cuts import PARTITION_ROWS, choose_cuts, sample
from seamline.pipelines.traffic.query import Query
from seamline.pipelines.traffic.ranking import ranked_rows
from seamline.pipelines.traffic.tables import as_time, start_of

_NO_SAMPLE = pl.DataFrame(schema={"second": pl.Int64, "weight": pl.Int64})


class Extent(NamedTuple):
    """What the driver knows of one cube."""

    seconds: pl.DataFrame  # a sample
    first: int
    last: int


def extent_of(cube: PackedCube) -> Extent:
    seconds = cube.seconds
    first, last = int(seconds.min(initial=FOREVER)), int(seconds.max(initial=-FOREVER))
    return Extent(sample(pl.DataFrame({"second": seconds}), ["second"]), first, last)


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
        rows = sum(int(extent.seconds["weight"].sum()) for extent in self.extents)
        return rows // self.engine.portion(rows, PARTITION_ROWS) + 1

    def rows(self, query: Query) -> Parts[pl.DataFrame]:
        """The answer to a query, in order."""
        if query.interval:
            return self.stretches(query.interval).map(partial(_interval_rows, query))
        cubes = self.parts.map(lambda cube: unpack([cube], query.fields))
        return ranked_rows(self.engine, cubes, query, self.partitions)

    def stretches(self, grain: int) -> Parts[Stretch]:
        """Partitions of even size that begin at multiples of the grain. Each has at least one hit."""
        if grain not in self._cut:
            self._cut[grain] = self._cut_time(grain)
        return self._cut[grain]

    def _cut_time(self, grain: int) -> Parts[Stretch]:
        samples = pl.concat([extent.seconds for extent in self.extents] or [_NO_SAMPLE])
        aligned = samples.with_columns(pl.col("second") // grain * grain)
        cuts = choose_cuts(self.engine, aligned)["second"].to_numpy()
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
