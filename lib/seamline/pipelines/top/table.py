"""The rows of `top` as aligned text. No value is cut: after a long one, the numbers go on the next line."""

from collections.abc import Mapping, Sequence
from functools import partial, reduce
from operator import add
from typing import NamedTuple

import polars as pl

from seamline.destinations.base import Form
from seamline.engines.base import Parts
from seamline.fields import NONE
from seamline.pipelines.top.cells import GAP, SCREEN_WIDTH, cell, padded, widths

_WIDEST_FIELD = 39  # an IPv6 address; the last field may also have what is left of the screen


class Alignment(NamedTuple):
    """The width of each column."""

    fields: dict[str, int]
    numbers: dict[str, int]

    def lines(self, cells: pl.DataFrame) -> bytes:
        labels = _side_by_side([padded(cells[name], width) for name, width in self.fields.items()])
        numbers = _side_by_side([cells[name].str.pad_start(width) for name, width in self.numbers.items()])
        room = sum(self.fields.values()) + len(GAP) * (len(self.fields) - 1)
        labels = labels.str.strip_chars_end(" ")
        labels = padded(labels, room).zip_with(widths(labels) <= room, labels + "\n" + " " * room)
        return str((labels + GAP + numbers + "\n").str.join().item()).encode()


def text_form(parts: Parts[pl.DataFrame], fields: Sequence[str], has_status: bool) -> Form:
    """A column of numbers that the log does not carry is left out."""
    needed: dict[str, int] = {}
    for some in parts.map(partial(_needed_widths, fields)).collect():
        needed |= {name: max(width, needed.get(name, len(name))) for name, width in some.items()}
    if not needed:
        return Form(bytes)
    shown = ["hits", "bytes", *(["errors"] if has_status else []), "p50", "p95", "p99"]
    alignment = _align(
        {name: needed[name] for name in fields}, {name: needed[name] for name in shown if name in needed}
    )
    heading = pl.DataFrame({name: [name] for name in needed})
    return Form(lambda rows: alignment.lines(_cells(rows)), alignment.lines(heading))


def _cells(rows: pl.DataFrame) -> pl.DataFrame:
    return rows.select(map(cell, rows.columns))


def _needed_widths(fields: Sequence[str], rows: pl.DataFrame) -> dict[str, int]:
    cells = _cells(rows)
    shown = [texts for texts in cells if texts.name in fields or not texts.is_in([NONE, "0 B"]).all()]
    return {texts.name: int(widths(texts).to_numpy().max()) for texts in shown}


def _align(fields: Mapping[str, int], numbers: dict[str, int]) -> Alignment:
    *others, last = fields
    narrowed = {name: min(fields[name], _WIDEST_FIELD) for name in others}
    left = SCREEN_WIDTH - sum(width + len(GAP) for width in [*narrowed.values(), *numbers.values()])
    return Alignment(
        narrowed | {last: min(fields[last], max(left, _WIDEST_FIELD if others else 0, len(last)))}, numbers
    )


def _side_by_side(columns: Sequence[pl.Series]) -> pl.Series:
    return reduce(add, (GAP + column for column in columns[1:]), columns[0])
