"""A task folds the hits that it reads into cubes of bounded size, one for each fold of the run."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from seamline.pipelines.traffic.cube import FOREVER, Fold, PackedCube
from seamline.pipelines.traffic.query import Query
from seamline.pipelines.traffic.reading.hits import Hits, Reading
from seamline.pipelines.traffic.reading.reader import Parsed
from seamline.sources.rejects import Tally

_CUBE_ROWS = 100_000
_REJECTED_LINES = 50_000


@dataclass
class Folded:
    """The cubes of some lines, and what became of those lines."""

    cubes: list[PackedCube]
    tallies: list[Tally]
    rejected: bytes

    @property
    def nbytes(self) -> int:
        return sum(cube.nbytes for cube in self.cubes) + len(self.rejected)


def fold_parsed(
    parsed: Iterable[Parsed], reading: Reading, queries: Sequence[Query], keep_rejected: bool
) -> Iterator[Folded]:
    """Fold all of a task's hits, starting new cubes whenever they grow large."""
    folds, tallies, rejected = _new_folds(reading, queries), list[Tally](), list[bytes]()
    for some in parsed:
        for query, fold in zip(queries, folds, strict=True):
            fold.add(_meeting(query, some.hits))
        tallies.append(some.tally)
        rejected += some.rejected if keep_rejected else ()
        if any(fold.size > _CUBE_ROWS for fold in folds) or len(rejected) > _REJECTED_LINES:
            yield _piece(folds, tallies, rejected)
            folds, tallies, rejected = _new_folds(reading, queries), [], []
    if tallies:
        yield _piece(folds, tallies, rejected)


def _new_folds(reading: Reading, queries: Sequence[Query]) -> list[Fold]:
    return [Fold(replace(reading, dimensions=query.by), query.interval or FOREVER) for query in queries]


def _meeting(query: Query, hits: Hits) -> Hits:
    for condition in query.where:
        met = condition(hits)
        hits = hits if met.all() else hits.take(met)
    return hits


def _piece(folds: Sequence[Fold], tallies: Sequence[Tally], rejected: Sequence[bytes]) -> Folded:
    """Neighbouring tallies of one input are joined, since they all go to the driver."""
    joined: list[Tally] = []
    for tally in tallies:
        if not joined or joined[-1].input != tally.input:
            joined.append(Tally(tally.input))
        joined[-1].reject(0, tally.rejects)
        joined[-1].counts.update(tally.counts)
        joined[-1].lines += tally.lines
    return Folded([fold.packed() for fold in folds], joined, b"".join(line + b"\n" for line in rejected))
