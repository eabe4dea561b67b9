"""Two hash tables: one numbers distinct texts, and one sums rows by their keys."""

import secrets
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from seamline.kernels.compiled import inline, kernel
from seamline.kernels.machine import copy, folded_product, prefetch, shift_right, word
from seamline.kernels.text import PADDING, Array, Bytes, Ints, Spans, buffer, ints, look_ahead, same

_MIX = 0x2545F4914F6CDD1D
_SEED = secrets.randbits(62)  # strangers choose the texts; no result depends on it
_HEAD = 16  # the bytes of a text that its entry holds
_KEEP_OR_DROP = np.repeat(np.array([0xFF, 0], np.uint8), _HEAD)
_FIRST_WORD, _SECOND_WORD, _START, _END = range(4)
_REMEMBERED = 1 << 16
_FULL = 1 << 62
_CACHED_TEXTS = 1 << 11  # a table with more is not in the nearest cache
_CACHED_ROWS = 1 << 12
_BATCH = 64  # rows whose reads from memory are under way together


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
        if texts.size > 1 and texts.starts[0] == texts.ends[0] and np.array_equal(texts.starts, texts.ends):
            return self._add(texts.take(slice(1)), used).repeat(texts.size)  # a field that the log lacks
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
    """The first of each run of equal texts, and the length of each run."""
    rows = ints(texts.size + 1)
    count = _runs(*texts, rows)
    return texts.take(rows[:count]), rows[1 : count + 1] - rows[:count]


class Sums:
    """The hits and bytes of each key, a key being `width` integers.

    To stay in cache it forgets its keys after every `_REMEMBERED` rows, so a key may have several.
    A key also gets a new row when its bytes reach `_FULL`, so no sum overflows.
    """

    def __init__(self, width: int) -> None:
        self.size = 0
        self._slots, self._cells = np.zeros(2 * _REMEMBERED, np.int32), ints((0, width + 2))

    def columns(self) -> Ints:
        """One array for each part of the key, then hits, then bytes."""
        columns = ints((self._cells.shape[1], self.size))
        for at in range(0, self.size, _CACHED_ROWS):
            rows = slice(at, min(at + _CACHED_ROWS, self.size))
            columns[:, rows] = self._cells[rows].T
        return columns

    def add(self, keys: Sequence[Array], sizes: Ints) -> None:
        """Add one hit for each row."""
        if self.size + len(sizes) > len(self._cells):
            known, self._cells = self._cells[: self.size], ints((4 * self.size + len(sizes), len(keys) + 2))
            self._cells[: self.size] = known
        parts, digests = np.array(keys, np.int64), ints(_BATCH)
        self.size = _sum(parts, sizes, _SEED, digests, self._slots, self._cells, self.size)


def _slots(entries: int) -> Array:
    """A table that this many entries fill at most half of. A slot holds an entry's number plus one."""
    return np.zeros(2 << entries.bit_length(), np.int32)


@inline
def _head(data: Bytes, at: int, end: int) -> tuple[int, int]:
    """A text's first two words, with zeros after its end."""
    mask = _HEAD - min(end - at, _HEAD)
    return word(data, at) & word(_KEEP_OR_DROP, mask), word(data, at + 8) & word(_KEEP_OR_DROP, mask + 8)


@inline
def _digest(data: Bytes, at: int, end: int, seed: int) -> int:
    digest, other_seed = seed + end - at, seed * _MIX
    while at + _HEAD < end:
        digest, at = folded_product(word(data, at) ^ digest, word(data, at + 8) ^ other_seed), at + _HEAD
    first, second = _head(data, at, end)
    return shift_right(folded_product(first ^ digest, second ^ other_seed) * _MIX, 32)


@inline
def _ask_ahead(table: _TextTable, places: Ints) -> None:
    """Finding a text takes three reads from memory, one after another. Each is asked for a whole batch."""
    slots, entries, heap = table
    for place in places:
        prefetch(slots, place)
    for place in places:
        prefetch(entries, (slots[place] - 1) * entries.shape[1] + _SECOND_WORD)
    for place in places:
        prefetch(heap, entries[max(slots[place] - 1, 0), _START] + _HEAD)


@inline
def _slot_of(data: Bytes, start: int, end: int, table: _TextTable, slot: int) -> int:
    """The slot that has a text, or the free one that would."""
    slots, entries, heap = table
    size, (first, second) = end - start, _head(data, start, end)
    while slots[slot]:
        code = slots[slot] - 1
        known = entries[code, _START]
        differs = (entries[code, _FIRST_WORD] ^ first) | (entries[code, _SECOND_WORD] ^ second)
        if differs | (entries[code, _END] - known - size) == 0 and (
            size <= _HEAD or same(data, start + _HEAD, heap, known + _HEAD, size - _HEAD)
        ):
            break
        slot = (slot + 1) & (len(slots) - 1)
    return slot


@kernel
def _number(texts: Spans, table: _TextTable, seed: int, count: int, used: int, codes: Ints) -> int:
    """`codes` first holds each text's slot, so that no search waits for a digest."""
    (data, starts, ends), (slots, entries, heap) = texts, table
    for low in range(0, len(starts), _BATCH):
        high = min(low + _BATCH, len(starts))
        for row in range(low, high):
            prefetch(data, starts[min(row + _BATCH, len(starts) - 1)])
            codes[row] = _digest(data, starts[row], ends[row], seed) & (len(slots) - 1)
        if count > _CACHED_TEXTS:
            _ask_ahead(table, codes[low:high])
        for row in range(low, high):
            start, end = starts[row], ends[row]
            slot = _slot_of(data, start, end, table, codes[row])
            if not slots[slot]:
                entries[count, _FIRST_WORD], entries[count, _SECOND_WORD] = _head(data, start, end)
                entries[count, _START] = used
                used = entries[count, _END] = copy(heap, used, data, start, end - start)
                count = slots[slot] = count + 1
            codes[row] = slots[slot] - 1
    return count


@kernel
def _runs(data: Bytes, starts: Ints, ends: Ints, rows: Ints) -> int:
    count, known, known_size = 0, 0, -1
    for row in range(len(starts)):
        look_ahead(data, starts, row)
        start, size = starts[row], ends[row] - starts[row]
        if size != known_size or not same(data, start, data, known, size):
            rows[count] = row
            count, known, known_size = count + 1, start, size
    rows[count] = len(starts)
    return count


@inline
def _add_hit(keys: Ints, row: int, size: int, digest: int, slots: Array, cells: Ints, count: int) -> int:
    """A slot holds a mark from the key's digest, which spares most comparisons, above the row's low bits."""
    width, low_bits = len(keys), _REMEMBERED - 1
    slot, mark = digest & (len(slots) - 1), (shift_right(digest, 33) | _REMEMBERED) & ~low_bits
    while slots[slot]:
        if slots[slot] & ~low_bits == mark:
            cell, part = count & ~low_bits | slots[slot] & low_bits, 0
            while part < width and cells[cell, part] == keys[part, row]:
                part += 1
            if part == width and cells[cell, width + 1] < _FULL:
                cells[cell, width] += 1
                cells[cell, width + 1] += size
                return count
        slot = (slot + 1) & (len(slots) - 1)
    for part in range(width):
        cells[count, part] = keys[part, row]
    cells[count, width], cells[count, width + 1] = 1, size
    slots[slot] = mark | count & low_bits
    if (count + 1) & low_bits == 0:
        slots.fill(0)
    return count + 1


@kernel
def _sum(keys: Ints, sizes: Ints, seed: int, digests: Ints, slots: Array, cells: Ints, count: int) -> int:
    for low in range(0, len(sizes), _BATCH):
        rows = min(_BATCH, len(sizes) - low)
        digests.fill(seed)
        for part in range(len(keys)):
            for row in range(rows):
                digests[row] = folded_product(digests[row] ^ keys[part, low + row], _MIX)
        for row in range(rows):
            prefetch(slots, digests[row] & (len(slots) - 1))
        for row in range(rows):
            count = _add_hit(keys, low + row, sizes[low + row], digests[row], slots, cells, count)
    return count
