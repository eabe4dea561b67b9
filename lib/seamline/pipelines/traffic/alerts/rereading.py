"""Reads again the parts of the input that alerts' windows touch, with the fields that may explain them.

Route by agent by client is nearly a row a hit, and few seconds are in such a window. So the first reading
leaves those fields out, and only marks the times that each chunk has.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import NamedTuple

import numpy as np
import polars as pl

from seamline.engines.base import Parts
from seamline.errors import SeamlineError
from seamline.pipelines.traffic.alerts.episodes import Episodes
from seamline.pipelines.traffic.alerts.rules import PACE, rule_fields, with_pace
from seamline.pipelines.traffic.cube import FOREVER, Fold, unpack
from seamline.pipelines.traffic.reading.hits import Hits, Reading
from seamline.pipelines.traffic.reading.reader import Parse, Parsed

_CHUNKS_PER_CUBE = 8
_CUBE_ROWS = 60_000  # each may become a stay for every suspect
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
    cube: pl.DataFrame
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
        parsed = self.parse(reading, None if self.has_frames else touched)
        return parsed.transform(lambda _, chunks: _fold(chunks, episodes, reading))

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


def _fold(chunks: Iterator[Parsed], episodes: Episodes, reading: Reading) -> Iterator[Reread]:
    while True:
        fold, digests = Fold(reading, extra=[PACE]), []
        for some in islice(chunks, _CHUNKS_PER_CUBE):
            hits = some.hits
            digests.append(_digest(hits))
            fold.add(with_pace(hits.take(episodes.touch(hits.seconds, hits.seconds)), reading.options.alerts))
            if fold.size > _CUBE_ROWS:
                break
        if not digests:
            return
        yield Reread(unpack([fold.packed()], reading.dimensions), sum(digests))
