"""Which layout a field's stamps have, and the one place where day-first is told from month-first."""

from collections.abc import Iterable, Sequence
from itertools import chain

import numpy as np

from seamline.errors import excerpt
from seamline.kernels.text import Spans
from seamline.parse.layouts import DATED, AmbiguousDates, layouts_of, spelled
from seamline.parse.stamp_parts import DAY
from seamline.parse.stamps import Layout, Stamps, parse_stamps


def field_layout(
    sample: Spans, where: str, complete: bool = False, further: Iterable[Spans] = ()
) -> Layout | None:
    """The dated layout that reads most of a sample of whole fields. The rest is as for `tell_apart`."""
    best: list[Layout] = []
    most = 0
    for patterns in [*DATED, ("%s",)]:
        layouts = layouts_of(patterns)
        counts = [np.count_nonzero(parse_stamps(sample, layout, whole=True).kinds) for layout in layouts]
        if max(counts) > most:
            most = int(max(counts))
            best = [layout for layout, count in zip(layouts, counts, strict=True) if count == most]
        if most == sample.size:
            break
    if len(best) > 1:
        best = [layout for layout in best if not layout.pattern.startswith("%y")]  # spreadsheets end on years
    return tell_apart(best, sample, further, where, whole=True, complete=complete) if best else None


def tell_apart(
    rivals: Sequence[Layout],
    sample: Spans,
    further: Iterable[Spans],
    where: str,
    *,
    whole: bool,
    complete: bool,
) -> Layout:
    """Read the sample, and then further stamps, until a date fits only one of the rivals.

    If the stamps are `complete`, rivals that agree on all of them are as good as one.
    """
    differ = False
    for stamps in chain([sample], further) if len(rivals) > 1 else ():
        readings = fittest({layout: parse_stamps(stamps, layout, whole) for layout in rivals})
        rivals = list(readings)
        first, *others = readings.values()
        if not others:
            break
        differ |= any((first.seconds != other.seconds).any() for other in others)
    if len(rivals) > 1 and (differ or not complete):
        example = sample.item(int(np.argmax(parse_stamps(sample, rivals[0], whole).kinds != 0)))
        choices = " or ".join(f"'{spelled(layout, example)}'" for layout in rivals)
        raise AmbiguousDates(
            f"{where}: day and month cannot be told apart in {excerpt(example, 40)}: the dates are "
            f"ambiguous; give --time-format {choices}"
        )
    return rivals[0]


def fittest(readings: dict[Layout, Stamps]) -> dict[Layout, Stamps]:
    """Those that read most, less any that takes the day for the year and so leaps a year each midnight."""
    times = {layout: stamps.seconds[stamps.kinds != 0] for layout, stamps in readings.items()}
    most = max(map(len, times.values()))
    leaps = {
        layout: bool((np.abs(np.diff(seconds)) > 364 * DAY).any())
        for layout, seconds in times.items()
        if len(seconds) == most
    }
    return {layout: readings[layout] for layout in leaps if not leaps[layout] or all(leaps.values())}
