"""A task numbers the groups of its hits, and sums them into blocks of bounded size."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from seamline.fields import FieldType
from seamline.kernels.compiled import kernel
from seamline.kernels.hashing import Vocabulary
from seamline.kernels.machine import prefetch
from seamline.kernels.order import run_starts, stable_order
from seamline.kernels.text import Array, Ints, Spans, padded
from seamline.pipelines.traffic.grouping.latencies import Histograms, buckets_of
from seamline.pipelines.traffic.query import Condition
from seamline.pipelines.traffic.reading.columns import text_column
from seamline.pipelines.traffic.reading.hits import Hits, Reading

TOTALS = ("hits", "bytes", "errors")
_HITS, _BYTES, _ERRORS = range(len(TOTALS))
_MOST_GROUPS = 400_000
_MOST_TEXT = 32 << 20
_MOST_TIMED = 6_000_000
_ROWS_AHEAD = 16
_HASH_BITS = 24
_BYTES_PER_VALUE = 16


class Grouping(NamedTuple):
    by: tuple[str, ...]
    interval: int = 0  # 0 is all time
    is_timed: bool = True  # whether it has percentiles
    where: Condition | None = None  # which hits it counts, if not all

    @property
    def keys(self) -> list[str]:
        """With no fields, `start` makes the one group."""
        return self.columns or ["start"]

    @property
    def columns(self) -> list[str]:
        """The keys that a result shows."""
        return ["start", *self.by] if self.interval else list(self.by)


class Groups(NamedTuple):
    """Rows of keys and TOTALS, each with its histogram. A key may be in several rows."""

    rows: pl.DataFrame
    latencies: Histograms
    hashes: Array  # of the keys, rising; only until they are dealt

    @property
    def nbytes(self) -> int:
        cells = _BYTES_PER_VALUE * self.rows.width * self.rows.height
        return cells + int(self.rows.estimated_size()) + self.latencies.nbytes

    def deal(self, count: int) -> Iterator[tuple[int, "Groups"]]:
        """Each of `count` partitions takes a range of hashes, so nothing is copied."""
        parts = self.hashes.astype(np.int64) * count >> _HASH_BITS
        firsts = run_starts(parts).tolist()
        for first, end in zip(firsts, [*firsts[1:], len(parts)], strict=False):
            share = Groups(self.rows[first:end], self.latencies.between(first, end), self.hashes[:0])
            yield int(parts[first]), share


class GroupCounter:
    """Add hits until it is full, and then take its groups."""

    def __init__(self, grouping: Grouping, reading: Reading) -> None:
        self.grouping, self.reading = grouping, reading
        texts = [name for name in grouping.by if reading.field(name).type is FieldType.TEXT]
        self.vocabularies = {name: Vocabulary() for name in texts}
        # The codes of a lone text field number the groups. Else the keys' numbers together are a text.
        self.is_lone_text = len(texts) == len(grouping.keys) == 1
        self.known = self.vocabularies[texts[0]] if self.is_lone_text else Vocabulary()
        self.totals = np.zeros((0, len(TOTALS)), np.int64)
        self.groups, self.buckets, self.timed = [np.zeros(0, np.int32)], [np.zeros(0, np.uint16)], 0

    @property
    def is_full(self) -> bool:
        text = sum(known.text_size for known in self.vocabularies.values())
        return self.known.size > _MOST_GROUPS or text > _MOST_TEXT or self.timed > _MOST_TIMED

    def add(self, hits: Hits) -> None:
        if self.grouping.where:
            hits = hits.take(np.flatnonzero(self.grouping.where(hits)))
        if not hits.size:
            return
        keys = [self._numbers(hits, name) for name in self.grouping.keys]
        groups = keys[0] if self.is_lone_text else self._number_keys(keys)
        if self.known.size > len(self.totals):
            self.totals = np.pad(self.totals, ((0, self.known.size), (0, 0)))
        _add_up(groups, hits.numbers["bytes"], hits.numbers["status"], self.totals)
        if self.grouping.is_timed and not np.isnan(np.fmax.reduce(hits.numbers["latency"])):
            self.groups.append(groups.astype(np.int32))
            self.buckets.append(buckets_of(hits.numbers["latency"]))
            self.timed += hits.size

    def take(self) -> Groups:
        keys, size = self._keys(), self.known.size
        hashes = (keys.hash_rows().to_numpy() >> 64 - _HASH_BITS).astype(np.int32)
        order = stable_order(hashes)
        places = np.empty(size, np.int32)
        places[order] = np.arange(size)
        totals = dict(zip(TOTALS, self.totals.take(order, axis=0).T, strict=True))
        groups = np.concatenate([places.take(some) for some in self.groups])
        latencies = Histograms.of_hits(groups, np.concatenate(self.buckets), size)
        return Groups(keys[order].hstack(pl.DataFrame(totals)), latencies, hashes[order])

    def _number_keys(self, keys: list[Ints]) -> Ints:
        if self.grouping.by:
            return self.known.number(_as_texts(keys))
        firsts = run_starts(keys[0])  # a busy log has long runs of one interval
        return self.known.number(_as_texts([keys[0][firsts]])).repeat(np.diff(firsts, append=len(keys[0])))

    def _numbers(self, hits: Hits, name: str) -> Ints:
        if name in self.vocabularies:
            return self.vocabularies[name].number(hits.texts[name])
        if name == "start":
            interval = self.grouping.interval
            return hits.seconds // interval * interval if interval else np.zeros(hits.size, np.int64)
        return hits.numbers[name] if name in hits.numbers else np.full(hits.size, -1)

    def _keys(self) -> pl.DataFrame:
        """Each group's values, as results show them."""
        texts = {name: text_column(name, known.texts()) for name, known in self.vocabularies.items()}
        if self.is_lone_text:
            return pl.DataFrame(texts)
        names, columns = self.grouping.keys, {}
        numbers = self.known.texts().data[: self.known.text_size].view(np.int64).reshape(-1, len(names))
        for name, column in zip(names, numbers.T, strict=True):
            if name in texts:
                columns[name] = texts[name].gather(column)
            elif name != "start" and self.reading.field(name).type is FieldType.LABEL:
                columns[name] = self.reading.labels(name, column)
            else:
                columns[name] = pl.Series(column)
        return pl.DataFrame(columns)


def _as_texts(columns: Sequence[Ints]) -> Spans:
    width = 8 * len(columns)
    offsets = np.arange(len(columns[0]) + 1) * width
    return Spans(padded(np.stack(columns, axis=1, dtype=np.int64).tobytes()), offsets[:-1], offsets[1:])


@kernel
def _add_up(groups: Ints, sizes: Ints, statuses: Ints, totals: Ints) -> None:
    """A sum that overflows does no harm, since a run with that many bytes is refused."""
    for row in range(len(groups)):
        prefetch(totals, len(TOTALS) * groups[min(row + _ROWS_AHEAD, len(groups) - 1)])
        group = groups[row]
        totals[group, _HITS] += 1
        totals[group, _BYTES] += sizes[row]
        totals[group, _ERRORS] += (statuses[row] >= 500) & (statuses[row] <= 599)
