"""The one pass over all the hits, which folds them, counts the page's groups and marks each chunk's times."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from seamline.engines.base import Parts
from seamline.pipelines.traffic.alerts.rereading import Mark, fewer_marks, mark
from seamline.pipelines.traffic.alerts.rules import with_pace
from seamline.pipelines.traffic.folding import Folded, TaskFolder
from seamline.pipelines.traffic.grouping.answers import Counted, GroupBlock, TaskCounter
from seamline.pipelines.traffic.grouping.groups import Grouping
from seamline.pipelines.traffic.partitions import Extent
from seamline.pipelines.traffic.query import Query
from seamline.pipelines.traffic.reading.hits import Reading, is_in_time
from seamline.pipelines.traffic.reading.reader import Parsed
from seamline.sources.rejects import Tally


class Read(NamedTuple):
    """What stays with the tasks, and then what the driver has learnt."""

    pieces: Parts[Folded]
    blocks: Parts[GroupBlock | Counted]
    tallies: list[Tally]
    extents: list[Sequence[Extent]]  # each task's, one for each fold
    marks: list[Mark]
    counted: list[Counted]


class _Marked(NamedTuple):
    marks: list[Mark]


_Made = Folded | GroupBlock | Counted | _Marked


@dataclass(frozen=True)
class FirstReading:
    reading: Reading
    folds: Sequence[Query]
    groupings: Sequence[Grouping]
    has_alerts: bool
    keep_rejected: bool

    def run(self, parsed: Parts[Parsed]) -> Read:
        kept, summaries = parsed.transform(self._task).keep(_summary)
        lasts = [one for one in summaries if isinstance(one, Folded)]
        return Read(
            kept.flat_map(lambda made: [made] if isinstance(made, Folded) else []),
            kept.flat_map(lambda made: [made] if isinstance(made, GroupBlock | Counted) else []),
            [tally for last in lasts for tally in last.tallies],
            [last.extents for last in lasts],
            [one for made in summaries if isinstance(made, _Marked) for one in made.marks],
            [one for one in summaries if isinstance(one, Counted)],
        )

    def _task(self, part: int, chunks: Iterator[Parsed]) -> Iterator[_Made]:
        folder = TaskFolder(self.reading, self.folds, self.keep_rejected)
        counter, marks = TaskCounter(self.reading, self.groupings), list[Mark]()
        for number, some in enumerate(chunks):
            hits = some.hits
            if self.groupings:
                yield from counter.add(hits.take(is_in_time(hits)) if self.reading.sees_past_bounds else hits)
            if self.has_alerts:
                marks.append(mark(part, number, some))
                hits = with_pace(hits, self.reading.options.alerts)
            yield from folder.add(replace(some, hits=hits))
        yield from folder.finish()
        yield from counter.finish() if self.groupings else ()
        yield from [_Marked(fewer_marks(marks))] if marks else ()


def _summary(made: _Made) -> _Made | None:
    if isinstance(made, Folded):
        return replace(made, cubes=[], rejected=b"") if made.tallies else None
    return None if isinstance(made, GroupBlock) else made
