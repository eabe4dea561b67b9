"""A typed column of addresses as text, for the one address parser."""

import narwhals as nw
import numpy as np
import polars as pl

from seamline.errors import UsageError
from seamline.kernels import points
from seamline.kernels.columns import to_column, to_spans
from seamline.kernels.text import Spans
from seamline.parse.address_text import write_addresses
from seamline.pipelines.ranges.search import Addresses, parse_addresses

_EXACT_FLOATS = 2**53
# In a type wider than 32 bits, a small negative number stands for "unknown" sooner than for 255.x.x.x.
_LEAST_STAND_IN = -(2**24)
_PACKED_SIZES = {4: 4, 6: 16}
_PRINTABLE = (ord(" "), ord("~"))
_EVERYTHING = b"::/0"  # the one text of four bytes that lists hold


def require_address_type(name: str, kind: nw.dtypes.DType) -> None:
    if kind == nw.Float32:
        raise UsageError(
            f"the column {name!r} holds 32-bit floats, which have lost the ends of its addresses"
        )
    if kind.is_temporal() or kind.is_nested() or kind in (nw.Boolean, nw.Object):
        raise UsageError(f"the column {name!r} holds {kind}; addresses are text, numbers, or 4 or 16 bytes")


def entry_texts(column: pl.Series) -> Spans:
    """Numbers stay decimal digits, since their family may depend on another column. A null is empty."""
    require_address_type(column.name, nw.from_native(column, series_only=True).dtype)
    column = column.alias("")  # Polars takes some names for patterns
    if column.dtype == pl.Binary:
        return to_spans(_unpacked(column))
    return to_spans(_digits(column) if column.dtype.is_numeric() else column)


def column_addresses(column: pl.Series) -> Addresses:
    return parse_addresses(entry_texts(column), column.dtype.is_numeric())


def as_addresses(column: pl.Series) -> Spans:
    """Text as it is, and each number or packed value as the address that it stands for."""
    texts = entry_texts(column)
    if not column.dtype.is_numeric():
        return texts
    written, (families, high, low) = to_column(texts), parse_addresses(texts, integers=True)
    for family in points.FAMILIES:
        rows = np.flatnonzero(families == family)
        addresses = points.from_high_and_low(family, high[rows], low[rows])
        written = written.scatter(rows, to_column(write_addresses(addresses)))
    return to_spans(written)


def _digits(column: pl.Series) -> pl.Series:
    """A negative number is the two's complement that Java and SQL's INT make of 128.0.0.0 and above."""
    if column.dtype.is_unsigned_integer():
        return column
    if column.dtype == pl.Int32:
        return column.reinterpret(signed=False)
    if column.dtype.is_integer():
        if not (column < 0).any():
            return column
        number = pl.first()
        is_signed = number.is_between(-(2**31), _LEAST_STAND_IN, "left")
        return column.to_frame().select(number + is_signed.cast(pl.Int64) * 2**32).to_series()
    texts = (column.fill_nan(None) if column.dtype.is_float() else column).cast(pl.String)
    if column.dtype.is_float():  # pandas keeps integers with gaps as floats
        is_exact = (column % 1 == 0) & (column.abs() <= _EXACT_FLOATS)
        whole = column.cast(pl.Int64, strict=False).set(~is_exact.fill_null(False), None)
    else:
        whole = texts.str.replace(r"\.0*$", "").cast(pl.Int128, strict=False)
    return _digits(whole).cast(pl.String).fill_null(texts)


def _unpacked(column: pl.Series) -> pl.Series:
    """Values of 4 or 16 bytes are in network order, unless the 16 are all printable. The rest are text."""
    spans, column = to_spans(column), column.clone()
    for family, size in _PACKED_SIZES.items():
        rows = np.flatnonzero(spans.ends - spans.starts == size)
        octets = np.lib.stride_tricks.sliding_window_view(spans.data, size)[spans.starts[rows]]
        if family == 4:
            is_packed = octets.view("S4")[:, 0] != _EVERYTHING
        else:
            is_packed = ((octets < _PRINTABLE[0]) | (octets > _PRINTABLE[1])).any(axis=1)
        packed = octets[is_packed].view(">u4" if family == 4 else "S16")[:, 0].astype(points.DTYPES[family])
        column = column.scatter(rows[is_packed], to_column(write_addresses(packed)).cast(pl.Binary))
    return column
