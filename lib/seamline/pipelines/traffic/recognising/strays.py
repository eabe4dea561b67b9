"""Reads the lines that their file's format rejects, each by what it alone shows.

No line looks at another, so the result is the same however a file is cut into splits and chunks.
"""

from collections.abc import Callable, Collection, Iterator
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from seamline.kernels.text import Array, Bytes, Ints, Spans, joined
from seamline.parse.envelopes.kinds import Cell, Peeled
from seamline.parse.envelopes.peeling import layers, peel
from seamline.parse.stamps import Stamps
from seamline.pipelines.traffic.recognising.proof import Layouts, Proof, Way
from seamline.pipelines.traffic.recognising.proposals import Proposer
from seamline.pipelines.traffic.scanning.formats import Format, Scan

_SHORTEST_HIT = 24


class Strays(NamedTuple):
    """Lines that one format reads."""

    rows: Ints
    scan: Scan
    stamps: Stamps


def read_strays(
    lines: Spans, home: Way, proposer: Proposer, layouts: Layouts, wanted: Collection[str]
) -> Iterator[Strays]:
    is_open = lines.ends - lines.starts >= _SHORTEST_HIT
    cells = [envelope for envelope in home.wrapping[:1] if isinstance(envelope, Cell)]
    for layer in reversed(layers(peel(lines, cells).payload)) if is_open.any() else ():
        are_open = is_open[layer.rows]
        may_hold = cache(partial(_may_hold, joined(layer.peeled.payload.take(are_open))))
        search = _LayerSearch(layer.peeled, are_open, may_hold, layouts._replace(is_alone=True), wanted)
        for strays in search.run(home.format, proposer):
            is_open[layer.rows[strays.rows]] = False
            yield strays._replace(rows=layer.rows[strays.rows])


def _may_hold(text: Bytes, landmark: bytes) -> bool:
    """By its first and last byte, which is much quicker than a scan and rules out most formats."""
    firsts, lasts = text[: max(len(text) - len(landmark) + 1, 0)], text[len(landmark) - 1 :]
    return bool(((firsts == landmark[0]) & (lasts == landmark[-1])).any())


class _LayerSearch(NamedTuple):
    peeled: Peeled
    is_open: Array
    may_hold: Callable[[bytes], bool]
    layouts: Layouts
    wanted: Collection[str]

    def run(self, home: Format, proposer: Proposer) -> Iterator[Strays]:
        """The first format that a line passes takes it, so the surest come first."""
        for known in [*[home] * (not home.needs_order), *proposer.patterns(are_common=False)]:
            yield from self._take(known, self._open())
        for common in proposer.patterns(are_common=True):
            yield from self._take(common, self._open(), lambda proof: proof.in_full)
        rows = self._open()
        for keyed, places in proposer.keyed(self.peeled.payload.take(rows), are_stamped=True):
            yield from self._take(keyed, rows[places], lambda proof: proof.has_path & proof.has_status)
        rows = self._open()
        for variant, places in proposer.variants(self.peeled.payload.take(rows), must_be_sure=True):
            yield from self._take(variant, rows[places])
        for common in proposer.patterns(are_common=True):
            yield from self._take(common, self._open())

    def _open(self) -> Ints:
        return np.flatnonzero(self.is_open)

    def _take(
        self, log_format: Format, rows: Ints, also: Callable[[Proof], Array] | None = None
    ) -> Iterator[Strays]:
        rows = rows[self.is_open[rows]]
        if not (len(rows) and all(map(self.may_hold, log_format.landmarks))):
            return
        if not log_format.may_read(self.peeled.payload.take(rows)):
            return
        proof = Proof(log_format, self.peeled.take(rows), self.layouts, self.wanted)
        places = np.flatnonzero(proof.passed & also(proof) if also else proof.passed)
        if len(places):
            self.is_open[rows[proof.rows[places]]] = False
            stamps = Stamps._make(column[places] for column in proof.stamps)
            yield Strays(rows[proof.rows[places]], proof.scan.take(places), stamps)
