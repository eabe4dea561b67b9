"""Proof that a recomputed block is the one that was first computed.

The driver plans from summaries of kept items. If Spark loses such an item and makes it again from input that
has changed, the plan no longer fits it. So each item is kept with a digest of its content, each partition
ends with a digest of all its items, and whoever reads them checks both against what the driver saw.
"""

from __future__ import annotations

import hashlib
import pickle
import sys
from collections.abc import Callable, Collection
from enum import IntEnum
from types import SimpleNamespace
from typing import Any

import numpy as np
import pyarrow as pa

from seamline.engines.spark.rows import Batches, Numbered
from seamline.errors import SeamlineError

KEPT_SCHEMA = "part long, item binary, summary binary, digest binary"
CLOSING = -1  # the part of the row that ends a partition
_PIECE_BYTES = 1 << 18  # the JVM copies a row several times, and its serialiser holds on to a hundred
_ROW = pa.schema({"part": pa.int64(), **dict.fromkeys(("item", "summary", "digest"), pa.binary())})

Seal = tuple[int, bytes]  # a partition, and the digest in one of its rows


class Origin(IntEnum):
    """What items are made from. The later, the less sure it is that they come out the same again."""

    KEPT = 0
    DRIVER = 1  # such as splits, which the next step may read
    INPUT = 2


def kept_rows(numbered: Numbered, summarise: Callable[[Any], Any], sealed: bool) -> Batches:
    digests = []
    for part, item in numbered:
        digests.append(digest_of((part, item)) if sealed else b"")
        yield from _in_pieces(part, item, summarise(item), digests[-1])
    yield from _in_pieces(CLOSING, None, None, digest_of(sorted(digests)))


def _in_pieces(part: int, item: Any, summary: Any, digest: bytes) -> Batches:
    """A row for each piece of the item. Only the last has the summary and the digest."""
    pickled = pickle.dumps(item, pickle.HIGHEST_PROTOCOL)
    for start in range(0, len(pickled), _PIECE_BYTES):
        end = start + _PIECE_BYTES
        rest = (None, None) if end < len(pickled) else (pickle.dumps(summary), digest)
        yield pa.record_batch([[value] for value in (part, pickled[start:end], *rest)], schema=_ROW)


def checked(seals: Collection[Seal] | None, batches: Batches) -> Numbered:
    """The items in rows of `part, item, digest, partition`. Without seals, they are taken on trust."""
    pickled = bytearray()
    for batch in batches:
        for part, piece, digest, partition in zip(*batch.columns, strict=True):
            pickled += memoryview(piece.as_buffer())
            if not digest.is_valid:
                continue
            if seals is not None and (partition.as_py(), digest.as_py()) not in seals:
                raise SeamlineError(
                    "Spark lost a block of this result, and the input has changed since it was read; "
                    "run the job again"
                )
            item, pickled = pickle.loads(pickled), bytearray()
            if part.as_py() != CLOSING:
                yield part.as_py(), item


def digest_of(item: Any) -> bytes:
    """Equal for equal content, however that lies in memory."""
    digest = hashlib.sha256()
    pickler = _ContentPickler(SimpleNamespace(write=digest.update), pickle.HIGHEST_PROTOCOL)
    pickler.fast = True  # or it would matter which equal objects are the same object
    pickler.dump(item)
    return digest.digest()[:16]


class _ContentPickler(pickle.Pickler):
    """Writes values only: no strides, chunks, category numbers or padding. It cannot be read back."""

    def reducer_override(self, value: Any) -> Any:
        content = _content(value)
        return NotImplemented if content is None else (tuple, (content,))


def _content(value: Any) -> list[Any] | None:
    if isinstance(value, np.ndarray) and not value.dtype.hasobject:
        flat = np.ascontiguousarray(value).reshape(-1).view(np.uint8)
        return [value.dtype.str, value.shape, hashlib.sha256(flat.data).digest()]
    # A library that was never imported made no value, and importing it would slow every task.
    if (text := sys.modules.get("seamline.kernels.text")) and isinstance(value, text.Spans):
        lengths = value.ends - value.starts
        return [lengths, text.pack(value).data[: lengths.sum()]]
    if pl := sys.modules.get("polars"):
        if isinstance(value, pl.DataFrame):
            return list(value.get_columns())
        if isinstance(value, pl.Series):
            plain = value.cast(pl.String) if value.dtype == pl.Categorical else value
            return [value.name, plain.hash().to_numpy()]
    return None
