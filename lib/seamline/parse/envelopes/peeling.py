"""Finds the envelopes of lines, and peels them."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np

from seamline.kernels.text import Ints, Spans
from seamline.parse.envelopes.kinds import ENVELOPES, Envelope, Peeled, Prefix, after_prefixes
from seamline.parse.envelopes.prefixes import Alternatives, find_prefixes

MOST_LAYERS = 12
_BARE = -1

Wrapping = tuple[Envelope, ...]  # from the outside in


class Layer(NamedTuple):
    """The lines that have some number of envelopes or more, without that many."""

    rows: Ints
    peeled: Peeled
    kinds: Ints  # a row for each line, with the index of each of those envelopes
    among: Sequence[Envelope]

    def wrappings(self) -> Iterator[tuple[Wrapping, Ints]]:
        """Each wrapping, and the places in this layer of the lines that have it."""
        for kinds in dict.fromkeys(map(tuple, self.kinds.tolist())):
            yield tuple(self.among[kind] for kind in kinds), np.flatnonzero((self.kinds == kinds).all(axis=1))


def peel(lines: Spans, wrapping: Sequence[Envelope]) -> Peeled:
    """Open each envelope in turn, in the lines that have it."""
    peeled = Peeled.of(lines)
    for envelope in wrapping:
        peeled = peeled.then(envelope.open(peeled.payload))
    return peeled


def layers(lines: Spans, among: Sequence[Envelope] = ENVELOPES) -> list[Layer]:
    """The lines as they are, and then after each envelope. What a line gives depends on no other line."""
    found = [Layer(np.arange(lines.size), Peeled.of(lines), np.empty((lines.size, 0), np.int64), among)]
    while len(found) <= MOST_LAYERS:
        outer = found[-1]
        peeled, kinds = _open_outermost(outer.peeled, among)
        if not len(rows := np.flatnonzero(kinds != _BARE)):
            break
        kinds = np.column_stack([outer.kinds[rows], kinds[rows]])
        found.append(Layer(outer.rows[rows], peeled.take(rows), kinds, among))
    return found


def wrapping_of(sample: Spans, among: Sequence[Envelope] = ENVELOPES) -> Wrapping:
    """The deepest wrapping that most of the lines with any text have."""
    half = np.count_nonzero(sample.ends > sample.starts) / 2
    deepest_first = (pair for layer in reversed(layers(sample, among)) for pair in layer.wrappings())
    return next((wrapping for wrapping, rows in deepest_first if len(rows) > half), ())


def _open_outermost(peeled: Peeled, among: Sequence[Envelope]) -> tuple[Peeled, Ints]:
    """Open the first envelope that each line has, and say which it was."""
    kinds = np.full(peeled.payload.size, _BARE)
    for are_prefixes, group in groupby(among, lambda envelope: isinstance(envelope, Prefix)):
        envelopes = list(group)
        for envelope in envelopes[:1] if are_prefixes else envelopes:
            data, starts, ends = peeled.payload
            is_closed = (kinds == _BARE) & (ends > starts)
            closed = Spans(data, starts, np.where(is_closed, ends, starts))
            if are_prefixes:  # one pass tries them all
                found = find_prefixes(closed, _alternatives(envelopes))
                inner, which = after_prefixes(closed, found), found.kinds
            else:
                inner, which = envelope.open(closed), np.zeros(closed.size, np.int64)
            if inner.is_wrapped.any():
                kinds = np.where(inner.is_wrapped, among.index(envelope) + which, kinds)
                peeled = peeled.then(inner)
    return peeled, kinds


def _alternatives(envelopes: Sequence[Envelope]) -> tuple[Alternatives, ...]:
    return tuple(envelope.alternatives for envelope in envelopes if isinstance(envelope, Prefix))
