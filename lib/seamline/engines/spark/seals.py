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

from seamline.engines.spark.rows import Batches, Numbered, pack_row
from seamline.errors import SeamlineError

KEPT_SCHEMA = "part long, item binary, summary binary, digest binary"
CLOSING = -1  # the part of the row that ends a partition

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
        yield from pack_row(part, item, summarise(item), digests[-1])
    yield from pack_row(CLOSING, None, None, digest_of(sorted(digests)))


def checked(seals: Collection[Seal], batches: Batches) -> Numbered:
    """The items in rows of `part, item, digest, partition`."""
    for batch in batches:
        for part, item, digest, partition in zip(*batch.columns, strict=True):
            if (partition.as_py(), pickle.loads(digest.as_buffer())) not in seals:
                raise SeamlineError(
                    "Spark lost a block of this result, and the input has changed since it was read; "
                    "run the job again"
                )
            if part.as_py() != CLOSING:
                yield part.as_py(), pickle.loads(item.as_buffer())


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
