"""The first step of the pipeline: tasks read splits of files into hits."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from seamline.engines.base import MIB, Engine, Parts
from seamline.pipelines.traffic.reading.hits import Hits, Reading
from seamline.pipelines.traffic.reading.parser import Parser, open_parser
from seamline.sources.files import Source
from seamline.sources.rejects import Tally
from seamline.sources.splits import Split, plan_splits

_SPLIT_BYTES = 32 * MIB


@dataclass(frozen=True)
class Parsed:
    """Some hits, and what became of the lines that they came from."""

    hits: Hits
    tally: Tally
    rejected: Sequence[bytes] = ()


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


def _parse_splits(
    splits: Sequence[Split], parsers: Mapping[int, Parser], reading: Reading
) -> Iterator[Parsed]:
    for split in splits:
        parser = parsers[split.input].fork() if split.input in parsers else open_parser(split.source, reading)
        for chunk in split.chunks():
            tally, rejected = Tally(split.input), list[bytes]()
            yield Parsed(parser.parse(chunk.lines(), tally, rejected), tally, rejected)
