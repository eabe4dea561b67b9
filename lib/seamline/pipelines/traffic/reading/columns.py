"""One field at a time: read from its text, tested and shown."""

import re

import numpy as np
import polars as pl

from seamline.fields import FIELDS, FieldType, HitField, NumberTest, Peer, PeerTest, TextTest
from seamline.kernels.columns import UTC_SECONDS, to_column
from seamline.kernels.hashing import distinct
from seamline.kernels.text import Array, Ints, Spans
from seamline.pipelines.traffic.reading.clients import canonical
from seamline.pipelines.traffic.reading.values import read_counts
from seamline.pipelines.traffic.scanning.peers import peer_kinds

_HTTP_0_9 = 9  # nginx writes 009 for a request of that version, whose answer has no status
_COLUMN_TYPES: dict[FieldType, pl.DataType] = {
    FieldType.TIME: UTC_SECONDS,
    FieldType.TEXT: pl.String(),
    FieldType.COUNT: pl.Int64(),
    FieldType.DURATION: pl.Float64(),
    FieldType.LABEL: pl.String(),
}


def column_type(name: str) -> pl.DataType:
    return _COLUMN_TYPES[FIELDS[name].type]


def read_whole(field: HitField, texts: Spans) -> Ints:
    numbers = read_counts(texts)
    if field.name == "status":
        numbers[numbers == _HTTP_0_9] = 0
    return numbers


def within(numbers: Ints, low: int, high: int) -> Array:
    inside: Array = ((numbers >= low) & (numbers <= high)) | (numbers == 0)
    return inside


def passes(field: HitField, texts: Spans) -> Array:
    """Which texts pass the field's test. A stamp's test is that it parses, so it is not made here."""
    if isinstance(field.test, NumberTest):
        return within(read_whole(field, texts), field.test.low, field.test.high)
    if isinstance(field.test, PeerTest):
        is_allowed = np.array([kind in field.test.allowed for kind in Peer])
        return is_allowed.take(peer_kinds(texts))
    if isinstance(field.test, TextTest):
        values, codes = distinct(texts)
        fit = [
            bool(re.fullmatch(field.test.pattern.encode(), values.item(row))) for row in range(values.size)
        ]
        return np.array(fit, np.bool_).take(codes)
    return np.ones(texts.size, np.bool_)


def text_column(name: str, texts: Spans) -> pl.Series:
    """A field's texts as results show them."""
    return FIELDS[name].show(to_column(canonical(texts) if name == "client" else texts, name))
