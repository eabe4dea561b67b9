"""Where a file keeps its levels. The further that is from the stamp, the more records must bear it out."""

from dataclasses import dataclass

import numpy as np

from seamline.kernels.text import Bytes, Spans
from seamline.parse.envelopes.peeling import peel
from seamline.parse.head import cells_of
from seamline.parse.names import plain_name
from seamline.pipelines.merge.recognising.anchors import CellAnchor
from seamline.pipelines.merge.recognising.level_words import INFO, find_levels
from seamline.pipelines.merge.recognising.style import Style

_COLUMN_NAMES = ("level", "loglevel", "levelname", "severity", "lvl", "leveldisplayname", "entrytype")
_NEARLY_ALL, _MOST = 0.9, 0.6  # shares of the records
_MANY_RECORDS, _MANY_LEVELS, _MOST_TITLE_LINES = 10, 3, 20


@dataclass(frozen=True)
class LevelPlace:
    """`reach` and `soft` are as `find_levels` takes them."""

    reach: int = 0
    soft: bool = False
    column: CellAnchor | None = None

    def levels(self, lines: Spans, style: Style) -> Bytes:
        """Of the stamped lines of some records."""
        if style.container:
            lines = peel(lines, style.container.wrapping).payload
        texts = self.column.locate(lines) if self.column else lines
        levels = np.empty(lines.size, np.uint8)
        starts, ends = np.ascontiguousarray(texts.starts), np.ascontiguousarray(texts.ends)
        find_levels(texts.data, starts, ends, self.reach, self.soft, levels)
        return levels


_PLAINEST, _AFTER_NAMES = LevelPlace(), LevelPlace(1)
_DOUBTFUL = [LevelPlace(0, True), LevelPlace(1, True), *map(LevelPlace, (2, 3, 4)), LevelPlace(2, True)]


def level_place(sample: Spans, style: Style) -> LevelPlace:
    is_stamped = style.stamps(sample).kinds != 0
    if column := _named_column(sample.take(slice(int(is_stamped.argmax()))), style) if sample.size else None:
        return LevelPlace(0, True, column)
    records = sample.take(is_stamped)
    plainest, after_names = (place.levels(records, style) for place in (_PLAINEST, _AFTER_NAMES))
    if np.count_nonzero(plainest) == records.size:
        return _PLAINEST
    further = after_names[(plainest == 0) & (after_names != 0)]
    is_habit = len(set(further.tolist())) > 1 or _are_levels(further) or not plainest.any()
    if is_habit and 2 * np.count_nonzero(after_names) > records.size:
        return _AFTER_NAMES
    is_taken = after_names != 0
    for place in _DOUBTFUL:  # a format has one place, so each must do without what nearer ones found
        levels = place.levels(records, style)
        found = levels[(levels != 0) & ~is_taken]
        share = _MOST if len(set(found.tolist())) >= _MANY_LEVELS else _NEARLY_ALL
        if len(found) >= share * records.size and _are_levels(found):
            return place
        is_taken |= levels != 0
    return _PLAINEST


def _are_levels(found: Bytes) -> bool:
    """A few messages may well hold alarming words, but hardly dull ones."""
    return bool((found <= INFO).any()) or len(found) >= _MANY_RECORDS


def _named_column(above: Spans, style: Style) -> CellAnchor | None:
    if delimiter := style.delimiter:
        for row in range(min(above.size, _MOST_TITLE_LINES)):
            names = cells_of(above.item(row).decode(errors="replace").rstrip(), chr(delimiter))
            for column, name in enumerate(names):
                if plain_name(name) in _COLUMN_NAMES:
                    return CellAnchor(delimiter, column)
    return None
