"""A task folds the hits that it reads into cubes of bounded size."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from seamline.pipelines.traffic.cube import Fold, PackedCube
from seamline.pipelines.traffic.reading.hits import Reading
from seamline.pipelines.traffic.reading.reader import Parsed
from seamline.sources.rejects import Tally

_CUBE_ROWS = 100_000
_REJECTED_LINES = 50_000


@dataclass
class Folded:
    """A cube, and what became of the lines that it came from."""

    cube: PackedCube
    tallies: list[Tally] = field(default_factory=list)
    rejected: bytes = b""

    @property
    def nbytes(self) -> int:
        return self.cube.nbytes + len(self.rejected)


def fold_parsed(
    parsed: Iterable[Parsed], reading: Reading, grain: int, keep_rejected: bool
) -> Iterator[Folded]:
    """Fold all of a task's hits, starting a new cube whenever one grows large."""
    fold, tallies, rejected = Fold(reading, grain), list[Tally](), list[bytes]()
    for some in parsed:
        fold.add(some.hits)
        tallies.append(some.tally)
        rejected += some.rejected if keep_rejected else ()
        if fold.size > _CUBE_ROWS or len(rejected) > _REJECTED_LINES:
            yield _piece(fold, tallies, rejected)
            fold, tallies, rejected = Fold(reading, grain), [], []
    if tallies:
        yield _piece(fold, tallies, rejected)


def _piece(fold: Fold, tallies: Sequence[Tally], rejected: Sequence[bytes]) -> Folded:
    """Neighbouring tallies of one input are joined, since they all go to the driver."""
    joined: list[Tally] = []
    for tally in tallies:
        if not joined or joined[-1].input != tally.input:
            joined.append(Tally(tally.input))
        joined[-1].reject(0, tally.rejects)
        joined[-1].counts.update(tally.counts)
        joined[-1].lines += tally.lines
    return Folded(fold.packed(), joined, b"".join(line + b"\n" for line in rejected))
