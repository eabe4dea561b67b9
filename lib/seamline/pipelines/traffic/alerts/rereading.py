"""Reads again the parts of the input that alerts' windows touch, with the fields that may explain them.

By second and client, route or agent there is nearly a row a hit, and few seconds are in such a window.
So the first reading leaves those fields out, and only marks the times that each chunk has.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import polars as pl

from seamline.engines.base import Parts
from seamline.errors import SeamlineError
from seamline.kernels.order import run_starts
from seamline.pipelines.traffic.alerts.episodes import Episodes
from seamline.pipelines.traffic.alerts.rules import columns_of_rules, rule_fields, with_pace
from seamline.pipelines.traffic.cube import FOREVER, unpack
from seamline.pipelines.traffic.folding import fold_parsed
from seamline.pipelines.traffic.query import Query
from seamline.pipelines.traffic.reading.hits import Hits, Reading, derive
from seamline.pipelines.traffic.reading.reader import Parse, Parsed

_MARKS_PER_PART = 20
_MODULUS = 2**64


class Mark(NamedTuple):
    """What the first reading saw in some chunks of one part."""

    part: int
    chunks: range
    first: int
    last: int
    digest: int


class Reread(NamedTuple):
    cubes: dict[str, pl.DataFrame]  # one for each field
    digest: int


def mark(part: int, chunk: int, some: Parsed) -> Mark:
    seconds = some.hits.seconds
    first, last = int(seconds.min(initial=FOREVER)), int(seconds.max(initial=-FOREVER))
    return Mark(part, range(chunk, chunk + 1), first, last, _digest(some.hits))


def fewer_marks(marks: Sequence[Mark]) -> list[Mark]:
    """One part's marks, with neighbours joined, since they all go to the driver."""
    step = len(marks) // _MARKS_PER_PART + 1
    return [_joined(marks[at : at + step]) for at in range(0, len(marks), step)]


def _joined(marks: Sequence[Mark]) -> Mark:
    parts, chunks, firsts, lasts, digests = zip(*marks, strict=True)
    return Mark(parts[0], range(chunks[0].start, chunks[-1].stop), min(firsts), max(lasts), sum(digests))


def _digest(hits: Hits) -> int:
    """Digests add up, so the order and chunks of a DataFrame's rows do not matter."""
    return int(hits.seconds.sum()) + int(hits.numbers["bytes"].sum()) + int(hits.numbers["status"].sum())


@dataclass(frozen=True)
class Rereader:
    parse: Parse
    reading: Reading
    marks: Sequence[Mark]
    has_frames: bool  # whose rows may come in other chunks the next time, so that all must be read

    def cubes(self, episodes: Episodes, fields: Sequence[str]) -> Parts[Reread]:
        """Cubes of bounded size, with all the hits in the episodes' windows."""
        dimensions = {*fields, *rule_fields(self.reading.options.alerts)}
        options = replace(self.reading.options, explain=False)
        reading = replace(self.reading, options=options, dimensions=dimensions)
        touched: dict[int, set[int]] = {}
        for one in self._touched(episodes):
            touched.setdefault(one.part, set()).update(one.chunks)
        sources = {reading.field(name).source or name for name in dimensions}  # few hits need the rest
        parsed = self.parse(replace(reading, dimensions=sources), None if self.has_frames else touched)
        tested = columns_of_rules(episodes.rows["rule"].unique().sort())
        queries = {name: Query(tuple(dict.fromkeys([name, *tested])), 1) for name in fields}
        return parsed.transform(lambda _, chunks: _fold(chunks, episodes, reading, queries))

    def check(self, episodes: Episodes, digests: Iterable[int]) -> None:
        if (sum(digests) - sum(one.digest for one in self._touched(episodes))) % _MODULUS:
            raise SeamlineError(
                "an input changed during the run: read again for the causes of alerts, it has other hits"
            )

    def _touched(self, episodes: Episodes) -> Sequence[Mark]:
        if self.has_frames:
            return self.marks
        firsts, lasts = np.array([(one.first, one.last) for one in self.marks], np.int64).reshape(-1, 2).T
        return [one for one, is_in in zip(self.marks, episodes.touch(firsts, lasts), strict=True) if is_in]


def _fold(
    chunks: Iterator[Parsed], episodes: Episodes, reading: Reading, queries: Mapping[str, Query]
) -> Iterator[Reread]:
    digests: list[int] = []

    def within_windows(some: Parsed) -> Parsed:
        digests.append(_digest(some.hits))
        hits, seconds = with_pace(some.hits, reading.options.alerts), some.hits.seconds
        starts = run_starts(seconds)
        lengths, distinct = np.diff(starts, append=hits.size), seconds[starts]
        hits.numbers["second"] = episodes.first_alike(distinct).repeat(lengths)
        is_inside = episodes.touch(distinct, distinct)
        hits = hits if is_inside.all() else hits.take(np.flatnonzero(is_inside.repeat(lengths)))
        derive(hits, reading)
        return replace(some, hits=hits)

    for folded in fold_parsed(map(within_windows, chunks), reading, list(queries.values()), False):
        cubes = zip(queries.items(), folded.cubes, strict=True)
        yield Reread({name: unpack([cube], query.by) for (name, query), cube in cubes}, sum(digests))
        digests.clear()
