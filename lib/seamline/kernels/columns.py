"""Between spans of bytes and text columns."""

import codecs
from collections.abc import Callable
from types import SimpleNamespace

import numpy as np
import polars as pl
import pyarrow as pa

from seamline.kernels.hashing import distinct
from seamline.kernels.text import Ints, Spans, pack, padded

UTC_SECONDS = pl.Datetime("us", "UTC")


def _percent_encode(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return "".join(f"%{value:02X}" for value in error.object[error.start : error.end]), error.end


codecs.register_error("seamline.percent", _percent_encode)


def readable(content: bytes) -> str:
    """Decode UTF-8, and percent-encode the bytes that are not."""
    return content.decode(errors="seamline.percent")


def to_column(spans: Spans, name: str = "", decode: Callable[[bytes], str] = readable) -> pl.Series:
    """`decode` is used only if some row is not UTF-8."""
    packed = pack(spans)
    offsets = np.concatenate([[0], packed.ends])
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(packed.data)]
    array = pa.Array.from_buffers(pa.large_binary(), spans.size, buffers)
    # Given the array itself, Polars would first import pyarrow.compute.
    column = pl.Series(SimpleNamespace(__arrow_c_array__=array.__arrow_c_array__)).alias(name)
    try:
        return column.cast(pl.String)
    except (pl.exceptions.ComputeError, pl.exceptions.InvalidOperationError):
        return pl.Series(name, [decode(value) for value in column], pl.String)


def to_spans(column: pl.Series) -> Spans:
    """Any column as the text that the parsers read. A null is empty text."""
    if column.dtype.is_float() and (column.fill_nan(None).drop_nulls() % 1 == 0).all():
        column = column.fill_nan(None).cast(pl.Int128, strict=False)  # pandas keeps gappy integers as floats
    if column.dtype != pl.Binary:
        column = column.cast(pl.String).cast(pl.Binary)
    array = column.fill_null(b"").rechunk().to_arrow(compat_level=pl.CompatLevel.oldest())
    _, offsets, content = array.buffers()
    bounds = np.frombuffer(offsets, np.int64)[array.offset : array.offset + len(array) + 1].copy()
    return Spans(padded(content or b""), bounds[:-1], bounds[1:])


def ranked_texts(column: pl.Series) -> tuple[pl.Series, Ints]:
    """The distinct texts in order, and each row's place among them. Only those few are sorted."""
    known, codes = distinct(to_spans(column))
    ordered = to_column(known, "text").to_frame().with_row_index("code").sort("text")
    return ordered["text"], ordered["code"].arg_sort().cast(pl.Int64).to_numpy()[codes]
