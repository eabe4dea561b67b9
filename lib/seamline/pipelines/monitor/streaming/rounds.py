"""A micro-batch of any size, as rounds in time order that the driver can hold.

A round ends at a second, so "all before that second" names the same hits however Spark splits a replay.
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from seamline.engines.base import Parts
from seamline.kernels.text import Ints
from seamline.pipelines.monitor.clock import NEVER
from seamline.pipelines.monitor.reading.intake import Portion
from seamline.pipelines.monitor.streaming.parsing import Arrival, packed
from seamline.sources.rejects import Tally

ROUND_LINES = 500_000
WHOLE = -NEVER  # the end of a batch's last round
_SAMPLING = 1000


class Round(NamedTuple):
    arrivals: list[Arrival]
    until: int  # with those before, it has all the batch's hits that are earlier than this


def in_rounds(arrivals: Parts[Arrival], since: int) -> tuple[set[str], Iterator[Round]]:
    """The lanes that have hits, and the rounds of those from `since` on. The first counts the rejects."""
    kept, summaries = arrivals.keep(_sample)
    lanes = {lane for lane, seconds in summaries if len(seconds)}
    seconds = np.sort(np.concatenate([np.empty(0, np.int64), *(seconds for _, seconds in summaries)]))
    step = max(ROUND_LINES // _SAMPLING, 1)
    cuts = np.unique(seconds[seconds > since][step::step]).tolist()
    ends = [*cuts, WHOLE]
    pieces = kept.flat_map(partial(_cut, since, ends))
    if not cuts:
        return lanes, iter([Round([arrival for _, (_, arrival) in pieces.collect()], WHOLE)])
    return lanes, _joined(pieces.shuffle(len(ends)).stream(), ends)


def _sample(arrival: Arrival) -> tuple[str, Ints]:
    hits = arrival.portion.hits
    return arrival.lane, hits.seconds[::_SAMPLING].copy() if hits else np.empty(0, np.int64)


def _cut(since: int, ends: Sequence[int], arrival: Arrival) -> Iterator[tuple[int, tuple[int, Arrival]]]:
    hits = arrival.portion.hits
    if since == NEVER:
        yield 0, (0, arrival._replace(portion=arrival.portion._replace(hits=None)))
    if hits:
        rounds = np.searchsorted([since, *ends], hits.seconds, side="right") - 1
        for number in np.unique(rounds[rounds >= 0]).tolist():
            own = Portion(packed(hits.take(rounds == number)), Tally(0), [])
            yield number, (number, arrival._replace(portion=own, remarks=()))


def _joined(pieces: Iterable[tuple[int, Arrival]], ends: Sequence[int]) -> Iterator[Round]:
    current, arrivals = 0, list[Arrival]()
    for number, arrival in pieces:
        if number != current:
            yield Round(arrivals, ends[number - 1])
            current, arrivals = number, []
        arrivals.append(arrival)
    yield Round(arrivals, WHOLE)
