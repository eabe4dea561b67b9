"""Two hash tables: one numbers distinct texts, and one sums rows by their keys."""

import secrets
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from seamline.kernels.compiled import inline, kernel
from seamline.kernels.machine import copy, prefetch, shift_right, word
from seamline.kernels.text import PADDING, Array, Bytes, Ints, Spans, buffer, ints, look_ahead, same

_MIX = 0x2545F4914F6CDD1D
_SEED = secrets.randbits(62)  # strangers choose the texts; no result depends on it
_HEAD = 16  # the bytes of a text that its entry holds
_KEEP_OR_DROP = np.repeat(np.array([0xFF, 0], np.uint8), _HEAD)
_FIRST_WORD, _SECOND_WORD, _START, _END = range(4)
_REMEMBERED = 1 << 16
_FULL = 1 << 62
_CACHED_TEXTS = 1 << 13  # a table with more is not in the nearest caches
_AHEAD = 8  # rows


class _TextTable(NamedTuple):
    slots: Array
    entries: Ints  # a row for each text: its first two words, and its start and end in the heap
    heap: Bytes


class Vocabulary:
    """Distinct texts, numbered from 0 as they first appear."""

    def __init__(self) -> None:
        self.size = 0
        self._slots, self._entries, self._heap = _slots(0), ints((0, 4)), buffer(0)

    @property
    def text_size(self) -> int:
        """The bytes of all its texts, which lie end to end."""
        return int(self._entries[self.size - 1, _END]) if self.size else 0

    def texts(self) -> Spans:
        entries = self._entries[: self.size]
        return Spans(self._heap, entries[:, _START].copy(), entries[:, _END].copy())

    def number(self, texts: Spans) -> Ints:
        """The code of each text. Spans must be equal or apart."""
        used = self.text_size
        if used + len(texts.data) + PADDING > len(self._heap):
            heap, self._heap = self._heap, buffer(2 * (used + len(texts.data)))
            self._heap[:used] = heap[:used]
        if self.size + texts.size > len(self._entries):
            known, self._slots = self.texts(), _slots(self.size + texts.size)
            self.size, self._entries, self._heap = (
                0,
                ints((len(self._slots) // 2, 4)),
                buffer(len(self._heap)),
            )
            self._add(known, 0)
        return self._add(texts, used)

    def _add(self, texts: Spans, used: int) -> Ints:
        codes = ints(texts.size)
        table = _TextTable(self._slots, self._entries, self._heap)
        self.size = _number(texts, table, _SEED, self.size, used, codes)
        return codes


def distinct(texts: Spans) -> tuple[Spans, Ints]:
    """The distinct texts, and each row's index among them."""
    vocabulary = Vocabulary()
    codes = vocabulary.number(texts)
    return vocabulary.texts(), codes


def runs(texts: Spans) -> tuple[Spans, Ints]:
    """The first of each run of equal texts, and each row's index among them."""
    starts, ends, places = ints((3, texts.size))
    count = _runs(*texts, starts, ends, places)
    return Spans(texts.data, starts[:count], ends[:count]), places


class Sums:
    """The hits and bytes of each key, a key being `width` integers.

    To stay in cache it forgets its keys after every `_REMEMBERED` rows, so a key may have several.
    A key also gets a new row when its bytes reach `_FULL`, so no sum overflows.
    """

    def __init__(self, width: int) -> None:
        self.size = 0
        self._slots, self._cells = np.zeros(2 * _REMEMBERED, np.int32), ints((width + 2, 0))

    def columns(self) -> Ints:
        """One array for each part of the key, then hits, then bytes. It is a view."""
        return self._cells[:, : self.size]

    def add(self, keys: Sequence[Array], sizes: Ints) -> None:
        """Add one hit for each row."""
        if self.size + len(sizes) > self._cells.shape[1]:
            known, self._cells = self.columns(), ints((len(keys) + 2, 4 * self.size + len(sizes)))
            self._cells[:, : self.size] = known
        parts, digests = np.array(keys, np.int64), np.full(len(sizes), _SEED)
        self.size = _sum(parts, sizes, digests, self._slots, self._cells, self.size)


def _slots(entries: int) -> Array:
    """A table that this many entries fill at most half of. A slot holds an entry's number plus one."""
    return np.zeros(2 << entries.bit_length(), np.int32)


@inline
def _mixed(digest: int, value: int) -> int:
    digest = (digest ^ value) * _MIX
    return digest ^ shift_right(digest, 32)


@inline
def _head(data: Bytes, at: int, end: int) -> tuple[int, int]:
    """A text's first two words, with zeros after its end."""
    mask = _HEAD - min(end - at, _HEAD)
    return word(data, at) & word(_KEEP_OR_DROP, mask), word(data, at + 8) & word(_KEEP_OR_DROP, mask + 8)


@inline
def _digest(data: Bytes, start: int, end: int, seed: int) -> int:
    digest, at = seed + end - start, start
    while True:
        first, second = _head(data, at, end)
        digest, at = _mixed(_mixed(digest, first), second), at + _HEAD
        if at >= end:
            return shift_right(digest * _MIX, 32)


@inline
def _ask_ahead(table: _TextTable, places: Ints, row: int) -> None:
    """Finding a text takes three reads from memory, one after another. Each is asked for some rows early."""
    slots, entries, heap = table
    prefetch(slots, places[row + 3 * _AHEAD])
    prefetch(entries, (slots[places[row + 2 * _AHEAD]] - 1) * entries.shape[1] + _SECOND_WORD)
    prefetch(heap, entries[max(slots[places[row + _AHEAD]] - 1, 0), _START] + _HEAD)


@kernel
def _number(texts: Spans, table: _TextTable, seed: int, count: int, used: int, codes: Ints) -> int:
    """`codes` first holds each text's slot, so that no search waits for a digest."""
    (data, starts, ends), (slots, entries, heap) = texts, table
    mask = len(slots) - 1
    for row in range(len(starts)):
        look_ahead(data, starts, row)
        codes[row] = _digest(data, starts[row], ends[row], seed) & mask
    for row in range(len(starts)):
        if count > _CACHED_TEXTS and row + 3 * _AHEAD < len(starts):
            _ask_ahead(table, codes, row)
        start, end, slot = starts[row], ends[row], codes[row]
        size, (first, second) = end - start, _head(data, start, end)
        while slots[slot]:
            code = slots[slot] - 1
            known = entries[code, _START]
            differs = (entries[code, _FIRST_WORD] ^ first) | (entries[code, _SECOND_WORD] ^ second)
            if differs | (entries[code, _END] - known - size) == 0 and (
                size <= _HEAD or same(data, start + _HEAD, heap, known + _HEAD, size - _HEAD)
            ):
                break
            slot = (slot + 1) & mask
        code = slots[slot] - 1
        if code < 0:
            code, count = count, count + 1
            entries[code, _FIRST_WORD], entries[code, _SECOND_WORD] = first, second
            entries[code, _START], entries[code, _END] = used, used + size
            slots[slot], used = count, copy(heap, used, data, start, size)
        codes[row] = code
    return count


@kernel
def _runs(data: Bytes, starts: Ints, ends: Ints, firsts: Ints, lasts: Ints, places: Ints) -> int:
    count, known, known_size = 0, 0, -1
    for row in range(len(starts)):
        look_ahead(data, starts, row)
        start, size = starts[row], ends[row] - starts[row]
        if size != known_size or not same(data, start, data, known, size):
            firsts[count], lasts[count] = start, start + size
            count, known, known_size = count + 1, start, size
        places[row] = count - 1
    return count


@kernel
def _sum(keys: Ints, sizes: Ints, digests: Ints, slots: Array, cells: Ints, count: int) -> int:
    """A slot holds a mark from the key's digest, which spares most comparisons, above the row's low bits."""
    width, low_bits = len(keys), _REMEMBERED - 1
    for part in range(width):
        for row in range(len(sizes)):
            digests[row] = _mixed(digests[row], keys[part, row])
    for row in range(len(sizes)):
        prefetch(slots, digests[min(row + _AHEAD, len(sizes) - 1)] & (len(slots) - 1))
        digest = digests[row]
        slot, mark = digest & (len(slots) - 1), (shift_right(digest, 33) | _REMEMBERED) & ~low_bits
        while slots[slot]:
            if slots[slot] & ~low_bits == mark:
                cell, differs = count & ~low_bits | slots[slot] & low_bits, 0
                for part in range(width):
                    differs |= cells[part, cell] ^ keys[part, row]
                if not differs and cells[width + 1, cell] < _FULL:
                    cells[width, cell] += 1
                    cells[width + 1, cell] += sizes[row]
                    break
            slot = (slot + 1) & (len(slots) - 1)
        else:
            for part in range(width):
                cells[part, count] = keys[part, row]
            cells[width, count], cells[width + 1, count] = 1, sizes[row]
            slots[slot], count = mark | count & low_bits, count + 1
            if count & low_bits == 0:
                slots.fill(0)
    return count
