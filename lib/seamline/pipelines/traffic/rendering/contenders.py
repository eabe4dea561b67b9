"""Which rows of a cube can be among an interval's busiest names. Of clients, very few can."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from seamline.fields import NONE
from seamline.kernels.columns import ranked_texts, to_spans
from seamline.kernels.compiled import inline, kernel
from seamline.kernels.hashing import distinct
from seamline.kernels.order import run_starts, stable_order
from seamline.kernels.text import Array, Ints, ints
from seamline.pipelines.traffic.cube import PackedCube, narrowed

ABSENT = ("", NONE)


def contenders(cubes: Sequence[PackedCube], kind: str, interval: int, count: int) -> pl.DataFrame:
    """The rows of each interval's `count` names with the most hits, and of those that tie with them.

    To unpack all the rows and group them by client would take longer than to read them.
    """
    cubes = [cube.only([kind, "status"]) for cube in cubes if kind in cube.texts]
    if not cubes:
        return pl.DataFrame(schema={kind: pl.String})
    own_rows = map(np.flatnonzero, _are_contenders(cubes, kind, interval, count))
    return pl.concat([cube.take(rows).frame() for cube, rows in zip(cubes, own_rows, strict=True)])


def most_hits(sums: pl.DataFrame, keys: Sequence[str], kind: str, count: int) -> pl.DataFrame:
    """Each group's first `count` rows, by falling hits and then by name, with their `place` from 0."""
    *groups, names = (
        column.to_numpy() if column.dtype.is_integer() else ranked_texts(column)[1]
        for column in sums.select(*keys, kind)
    )
    order = stable_order(*groups, -sums["hits"].to_numpy(), names)
    is_first = np.arange(len(order)) == 0
    for group in groups:
        is_first[run_starts(group[order])] = True
    rows = np.arange(len(order))
    places = rows - np.maximum.accumulate(rows * is_first)
    return sums[order[places < count]].with_columns(place=places[places < count])


def shared_intervals(spans: Sequence[tuple[int, int]], interval: int) -> Ints:
    """Where each run of intervals that several cubes have a part of begins and ends, from their spans."""
    firsts, lasts = np.sort(np.array(spans, np.int64).reshape(-1, 2) // interval * interval, axis=0).T
    overlaps = firsts[1:] <= lasts[:-1]
    starts, ends = firsts[1:][overlaps], lasts[:-1][overlaps] + interval
    are_apart = starts[1:] > ends[:-1]
    return np.sort(np.concatenate([starts[:1], starts[1:][are_apart], ends[:-1][are_apart], ends[-1:]]))


def thinned(cube: PackedCube, kind: str, interval: int, count: int, shared: Ints) -> PackedCube:
    """Only the contenders of the intervals that no other cube has a part of, and all the rows of the rest."""
    cube = cube.only([kind, "status"])
    if cube.texts[kind].is_in(ABSENT).all():
        return cube.take(ints(0))
    first, last = np.searchsorted(shared, cube.span, "right")
    if first == last and first % 2:
        return cube
    is_shared = (np.searchsorted(shared[first:last], cube.numbers["second"], "right") + first) & 1
    return cube.take(
        np.flatnonzero(_are_contenders([cube], kind, interval, count)[0] | is_shared.astype(bool))
    )


def _are_contenders(cubes: Sequence[PackedCube], kind: str, interval: int, count: int) -> list[Array]:
    lengths = [len(cube.numbers[kind]) for cube in cubes]
    chosen = np.zeros(sum(lengths), np.bool_)
    texts = pl.concat([cube.texts[kind] for cube in cubes])
    is_named = ~texts.is_in(ABSENT).to_numpy()
    if not is_named.any():
        return _cut(chosen, lengths)
    known, codes = distinct(to_spans(texts))
    own_codes = _cut(np.where(is_named, codes + 1, 0), [len(cube.texts[kind]) for cube in cubes])
    names = np.concatenate([own.take(cube.numbers[kind]) for own, cube in zip(own_codes, cubes, strict=True)])
    seconds, hits = (
        np.concatenate([cube.numbers[name] for cube in cubes], dtype=np.int64) for name in ("second", "hits")
    )
    intervals = seconds // interval
    order = np.argsort(narrowed(intervals - intervals[:1]), kind="stable")  # narrow ones sort by radix
    _choose(
        order, intervals, names, hits * (names > 0), np.zeros(known.size + 1, np.int64), ints(count), chosen
    )
    return _cut(chosen, lengths)


def _cut(column: Array, lengths: Sequence[int]) -> list[Array]:
    return np.split(column, np.cumsum(lengths)[:-1])


@kernel
def _choose(
    order: Ints, intervals: Ints, names: Ints, hits: Ints, sums: Ints, most: Ints, chosen: Array
) -> None:
    start = end = 0
    while start < len(order):
        while end < len(order) and intervals[order[end]] == intervals[order[start]]:
            sums[names[order[end]]] -= hits[order[end]]  # a sum is below zero until it has been ranked
            end += 1
        for place in range(len(most)):
            most[place] = 1
        for at in range(start, end):
            name = names[order[at]]
            if -sums[name] > most[-1]:
                _rank(most, -sums[name])
            sums[name] = abs(sums[name])
        for at in range(start, end):
            chosen[order[at]] = sums[names[order[at]]] >= most[-1]
        for at in range(start, end):
            sums[names[order[at]]] = 0
        start = end


@inline
def _rank(most: Ints, total: int) -> None:
    """`most` has the highest sums so far, falling."""
    for place in range(len(most)):
        most[place], total = max(most[place], total), min(most[place], total)
