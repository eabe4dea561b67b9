"""Proof that a recomputed block is the one that was first computed.

The driver plans from summaries of kept items. If Spark loses such an item and makes it again from input that
has changed, the plan no longer fits it. So each item is kept with a digest of its content, each partition
ends with a digest of all its items, and whoever reads them checks both against what the driver saw.

The driver gets one receipt from each partition: its items' digests, and their summaries compressed together.
"""

from __future__ import annotations

import hashlib
import pickle
import sys
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterable
from enum import IntEnum
from types import SimpleNamespace
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from seamline.engines.spark.rows import Batches, Numbered
from seamline.errors import SeamlineError

KEPT_SCHEMA = "part long, item binary, receipt binary, digest binary"
CLOSING = -1  # the part of the row that ends a partition
_PIECE_BYTES = 1 << 18  # the JVM copies a row several times, and its serialiser holds on to a hundred
_ROW = pa.schema({"part": pa.int64(), **dict.fromkeys(("item", "receipt", "digest"), pa.binary())})
_DIGEST_BYTES = 8

Seals = NDArray[np.uint64]  # sorted; each is a digest mixed with the number of its partition


class Origin(IntEnum):
    """What items are made from. The later, the less sure it is that they come out the same again."""

    KEPT = 0
    DRIVER = 1  # such as splits, which the next step may read
    INPUT = 2


def kept_rows(numbered: Numbered, summarise: Callable[[Any], Any], sealed: bool) -> Batches:
    digests, summaries = [], defaultdict(list)
    for part, item in numbered:
        digests.append(digest_of((part, item)) if sealed else b"")
        summaries[part].append(summarise(item))
        yield from _in_pieces(part, item, None, digests[-1])
    closing = digest_of(sorted(digests))
    receipt = pickle.dumps((b"".join([*digests, closing]), summaries), pickle.HIGHEST_PROTOCOL)
    yield from _in_pieces(CLOSING, None, zlib.compress(receipt, zlib.Z_BEST_SPEED), closing)


def _in_pieces(part: int, item: Any, receipt: bytes | None, digest: bytes) -> Batches:
    """A row for each piece of the item. Only the last has the digest."""
    pickled = pickle.dumps(item, pickle.HIGHEST_PROTOCOL)
    for start in range(0, len(pickled), _PIECE_BYTES):
        end = start + _PIECE_BYTES
        row = part, pickled[start:end], receipt, None if end < len(pickled) else digest
        yield pa.record_batch([[value] for value in row], schema=_ROW)


def open_receipts(receipts: Iterable[tuple[Any, ...]]) -> tuple[list[Any], Seals]:
    """From rows of `partition, receipt`, the summaries in the order of their items, and the seals."""
    numbered, seals = [], [_seals(0, b"")]
    for partition, receipt in receipts:
        digests, summaries = pickle.loads(zlib.decompress(receipt))
        seals.append(_seals(partition, digests))
        numbered += summaries.items()
    numbered.sort(key=lambda pair: pair[0])
    return [summary for _, summaries in numbered for summary in summaries], np.sort(np.concatenate(seals))


def _seals(partition: int, digests: bytes) -> Seals:
    mixed: Seals = np.frombuffer(digests, "<u8") ^ np.uint64(partition)
    return mixed


def _is_among(seals: Seals, partition: int, digest: bytes) -> bool:
    seal = _seals(partition, digest)[0]
    return bool(seals.take(seals.searchsorted(seal), mode="clip") == seal)


def checked(seals: Seals | None, batches: Batches) -> Numbered:
    """The items in rows of `part, item, digest, partition`. Without seals, they are taken on trust."""
    pickled = bytearray()
    for batch in batches:
        for part, piece, digest, partition in zip(*batch.columns, strict=True):
            pickled += memoryview(piece.as_buffer())
            if not digest.is_valid:
                continue
            if seals is not None and not _is_among(seals, partition.as_py(), digest.as_py()):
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
    return digest.digest()[:_DIGEST_BYTES]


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
