"""A task folds the hits that it reads into cubes of bounded size, one for each fold of the run."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from seamline.pipelines.traffic.cube import FOREVER, Fold, PackedCube
from seamline.pipelines.traffic.partitions import Extent
from seamline.pipelines.traffic.query import Query
from seamline.pipelines.traffic.reading.accounting import add_tally
from seamline.pipelines.traffic.reading.hits import Hits, Reading
from seamline.pipelines.traffic.reading.reader import Parsed
from seamline.sources.rejects import Tally

_CUBE_ROWS = 250_000
_CUBE_TEXT = 32 << 20
_REJECTED_LINES = 50_000


@dataclass
class Folded:
    """The cubes of some lines. A task's last also has what the driver learns of them all."""

    cubes: list[PackedCube]
    rejected: bytes
    tallies: Sequence[Tally] = ()
    extents: Sequence[Extent] = ()  # one for each fold

    @property
    def nbytes(self) -> int:
        return sum(cube.nbytes for cube in self.cubes) + len(self.rejected)


def fold_parsed(
    parsed: Iterable[Parsed], reading: Reading, queries: Sequence[Query], keep_rejected: bool
) -> Iterator[Folded]:
    """Fold all of a task's hits, starting new cubes whenever they grow large."""
    folds, tallies, rejected = _new_folds(reading, queries), list[Tally](), list[bytes]()
    extents: list[list[Extent]] = [[] for _ in queries]
    for some in parsed:
        if any(map(_is_full, folds)) or len(rejected) > _REJECTED_LINES:
            yield _piece(folds, rejected, extents)
            folds, rejected = _new_folds(reading, queries), []
        for query, fold in zip(queries, folds, strict=True):
            fold.add(_meeting(query, some.hits))
        add_tally(tallies, some.tally)
        rejected += some.rejected_lines if keep_rejected else ()
    if tallies:
        last = _piece(folds, rejected, extents)
        yield replace(last, tallies=tallies, extents=list(map(Extent.joined, extents)))


def _is_full(fold: Fold) -> bool:
    return fold.size > _CUBE_ROWS or sum(known.text_size for known in fold.vocabularies.values()) > _CUBE_TEXT


def _new_folds(reading: Reading, queries: Sequence[Query]) -> list[Fold]:
    return [Fold(replace(reading, dimensions=query.by), query.interval or FOREVER) for query in queries]


def _meeting(query: Query, hits: Hits) -> Hits:
    for condition in query.where:
        met = condition(hits)
        hits = hits if met.all() else hits.take(met)
    return hits


def _piece(folds: Sequence[Fold], rejected: Sequence[bytes], extents: Sequence[list[Extent]]) -> Folded:
    """Also adds each cube's extent to those of its fold."""
    cubes = [fold.packed() for fold in folds]
    for cube, known in zip(cubes, extents, strict=True):
        known.append(Extent.of(cube))
    return Folded(cubes, b"".join(line + b"\n" for line in rejected))
