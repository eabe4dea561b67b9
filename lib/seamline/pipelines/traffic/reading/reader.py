"""The first step of the pipeline: tasks read splits of files and fold them into cubes."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from seamline.engines.base import MIB, Engine, Parts
from seamline.pipelines.traffic.cube import Fold, PackedCube
from seamline.pipelines.traffic.reading.hits import Hits, Reading
from seamline.pipelines.traffic.reading.parser import Parser, open_parser
from seamline.sources.files import Source
from seamline.sources.rejects import Tally
from seamline.sources.splits import Split, plan_splits

_SPLIT_BYTES = 32 * MIB
_CUBE_ROWS = 100_000
_REJECTED_LINES = 50_000


@dataclass(frozen=True)
class Parsed:
    """Some hits, and what became of the lines that they came from."""

    hits: Hits
    tally: Tally
    rejected: Sequence[bytes] = ()


@dataclass
class Folded:
    """A cube, and what became of the lines that it came from."""

    cube: PackedCube
    tallies: list[Tally] = field(default_factory=list)
    rejected: bytes = b""

    @property
    def nbytes(self) -> int:
        return self.cube.nbytes + len(self.rejected)


def parse_files(engine: Engine, sources: Sequence[Source], reading: Reading) -> Parts[Parsed]:
    size = engine.portion(sum(source.weight for source in sources), _SPLIT_BYTES)
    # Files that may be split are recognised once, here; the others by the task that reads them.
    parsers = {
        index: open_parser(source, reading)
        for index, source in enumerate(sources)
        if source.size > size and not source.compressed
    }
    tasks = plan_splits(
        engine, sources, lambda index: index not in parsers or parsers[index].needs_order, _SPLIT_BYTES
    )
    return engine.spread(tasks).flat_map(lambda splits: _parse_splits(splits, parsers, reading))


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


def _parse_splits(
    splits: Sequence[Split], parsers: Mapping[int, Parser], reading: Reading
) -> Iterator[Parsed]:
    for split in splits:
        parser = parsers[split.input].fork() if split.input in parsers else open_parser(split.source, reading)
        for chunk in split.chunks():
            tally, rejected = Tally(split.input), list[bytes]()
            yield Parsed(parser.parse(chunk.lines(), tally, rejected), tally, rejected)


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
