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


class TaskFolder:
    """Folds all of a task's hits, starting new cubes whenever they grow large."""

    def __init__(self, reading: Reading, queries: Sequence[Query], keep_rejected: bool) -> None:
        self.reading, self.queries, self.keep_rejected = reading, queries, keep_rejected
        self.folds, self.tallies, self.rejected = _new_folds(reading, queries), list[Tally](), list[bytes]()
        self.extents: list[list[Extent]] = [[] for _ in queries]

    def add(self, some: Parsed) -> Iterator[Folded]:
        if any(map(_is_full, self.folds)) or len(self.rejected) > _REJECTED_LINES:
            yield self._emptied()
        for query, fold in zip(self.queries, self.folds, strict=True):
            fold.add(_meeting(query, some.hits))
        add_tally(self.tallies, some.tally)
        self.rejected += some.rejected_lines if self.keep_rejected else ()

    def finish(self) -> Iterator[Folded]:
        if self.tallies:
            last = self._emptied()
            yield replace(last, tallies=self.tallies, extents=list(map(Extent.joined, self.extents)))

    def _emptied(self) -> Folded:
        rejected = b"".join(line + b"\n" for line in self.rejected)
        folded = Folded([fold.packed() for fold in self.folds], rejected)
        for cube, known in zip(folded.cubes, self.extents, strict=True):
            known.append(Extent.of(cube))
        self.folds, self.rejected = _new_folds(self.reading, self.queries), []
        return folded


def fold_parsed(
    parsed: Iterable[Parsed], reading: Reading, queries: Sequence[Query], keep_rejected: bool
) -> Iterator[Folded]:
    folder = TaskFolder(reading, queries, keep_rejected)
    for some in parsed:
        yield from folder.add(some)
    yield from folder.finish()


def _is_full(fold: Fold) -> bool:
    return fold.size > _CUBE_ROWS or sum(known.text_size for known in fold.vocabularies.values()) > _CUBE_TEXT


def _new_folds(reading: Reading, queries: Sequence[Query]) -> list[Fold]:
    return [Fold(replace(reading, dimensions=query.by), query.interval or FOREVER) for query in queries]


def _meeting(query: Query, hits: Hits) -> Hits:
    for condition in query.where:
        met = condition(hits)
        hits = hits if met.all() else hits.take(met)
    return hits
