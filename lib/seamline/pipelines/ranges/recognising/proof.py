"""Trying rival readings on a file's first lines, with the scanners that will read it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from seamline.errors import SeamlineError, excerpt
from seamline.kernels.text import spans_of
from seamline.pipelines.ranges.reading.entries import NOT_ENTRY
from seamline.pipelines.ranges.reading.from_text import is_filler
from seamline.pipelines.ranges.reading.scanners import scan
from seamline.pipelines.ranges.recognising.shapes import ListKind, Shape


class Attempt(NamedTuple):
    shape: Shape
    faults: int
    ranges: dict[int, list[str]]  # of each line that has any


def proven(shapes: Sequence[Shape], lines: list[str], where: str) -> Shape:
    """The one that passes. If none does, the closest, whose bad lines the run will name."""
    if len(shapes) == 1:  # the run itself tests every line
        return shapes[0]
    best, *others = sorted((attempt(shape, lines) for shape in shapes), key=lambda tried: tried.faults)
    for other in others:
        if other.faults == best.faults and other.ranges != best.ranges:
            raise _disagreement(best, other, lines, where)
    return best.shape


def attempt(shape: Shape, lines: list[str]) -> Attempt:
    texts = spans_of([line.encode() for line in lines[shape.titles :]])
    scanned, faults, ranges = scan(texts, shape, []), 0, dict[int, list[str]]()
    rows = np.arange(texts.size) if scanned.rows is None else scanned.rows
    for at, (row, outcome) in enumerate(zip(rows.tolist(), scanned.entries.outcomes.tolist(), strict=True)):
        faults += outcome >= NOT_ENTRY and not is_filler(texts.item(row), shape)
        if outcome in (4, 6):
            ranges.setdefault(row + shape.titles, []).append(scanned.entries.written(at))
    return Attempt(shape, faults, ranges)


def _disagreement(one: Attempt, other: Attempt, lines: list[str], where: str) -> SeamlineError:
    line = min(line for line in one.ranges | other.ranges if one.ranges.get(line) != other.ranges.get(line))
    said = (
        f"{', '.join(own.ranges.get(line, ['no range']))} with {_option(own.shape)}" for own in (one, other)
    )
    return SeamlineError(
        f"{where}:{line + 1}: {excerpt(lines[line])} can be read in two ways: {', or '.join(said)}"
    )


def _option(shape: Shape) -> str:
    if shape.format or shape.kind != ListKind.TABLE:
        return f"--input-format {shape.name}"
    ends = [
        shape.columns.name_of(end) for end in (shape.columns.first, shape.columns.second) if end is not None
    ]
    return f"--columns {','.join(ends)} and cells parted by {chr(shape.delimiter)!r}"
