"""Addresses under a key of JSON lines."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from seamline.errors import SeamlineError, excerpt
from seamline.kernels.columns import to_column
from seamline.kernels.compiled import kernel
from seamline.kernels.machine import byte, copy
from seamline.kernels.text import (
    BACKSLASH,
    COLON,
    QUOTE,
    Bytes,
    Ints,
    Spans,
    buffer,
    find,
    ints,
    is_digit,
    peek,
    skip_blanks,
)
from seamline.parse.head import Head, KeyPath
from seamline.parse.json_values import json_values
from seamline.pipelines.ranges.lookup.batches import (
    ADDRESS,
    AddressFile,
    AddressRows,
    address_column,
    common_schema,
    common_type,
)
from seamline.pipelines.ranges.search import parse_addresses, trim
from seamline.sources.files import Source
from seamline.sources.splits import Split, line_at

_SAFE_DIGITS = 18  # any number of this many fits 64 bits
_ONE = ord("1")
_PLAIN_TYPES = {str: pl.String(), bool: pl.Boolean(), float: pl.Float64(), type(None): pl.Null()}
_NOT_JSON = "not one whole JSON object; addresses in JSON come an object to a line"


@dataclass(frozen=True)
class JsonLines(AddressFile):
    path: KeyPath
    integers: bool
    keeps: bool

    @classmethod
    def of(cls, source: Source, lines: list[str], column: str | None, keeps: bool) -> "JsonLines":
        sample: dict[KeyPath, list[Any]] = {}
        for found in Head(lines).objects():
            for path, value in found.items():
                sample.setdefault(path, []).extend([] if value is None else [value])
        if not sample:
            raise SeamlineError(f"{source.name}:1: {_NOT_JSON}")
        paths = {".".join(path): path for path in sample}
        texts = {name: list(map(str, sample[path])) for name, path in paths.items()}
        path = paths[address_column(texts, column, source.name)]
        return cls(path, any(type(value) is int for value in sample[path]), keeps)

    def describe(self) -> str:
        return f"JSON lines, with addresses under {'.'.join(self.path)!r}"

    def schema(self) -> pl.Schema:
        return pl.Schema({} if self.keeps else {ADDRESS: pl.String})

    def read(self, split: Split) -> Iterator[AddressRows]:
        for lines, offset in _objects(split):
            (texts,), is_object = json_values(lines, [self.path])
            if not is_object.all():
                raise _refusal(split.source, lines, offset, int(is_object.argmin()))
            own = to_column(lines) if self.keeps else to_column(trim(texts), ADDRESS).to_frame()
            yield AddressRows(parse_addresses(texts, self.integers), own)


def survey(split: Split) -> pl.Schema:
    """The keys of a split and their types. Of the lines with one outline, only the first is parsed."""
    seen: dict[str, dict[str, pl.DataType]] = {}
    for lines, offset in _objects(split):
        outlines = Spans(buffer(len(lines.data)), ints(lines.size), ints(lines.size))
        _outline(*lines, *outlines)
        texts = to_column(outlines)
        for row in texts.arg_unique():
            if texts[row] not in seen:
                try:
                    seen[texts[row]] = _types_of(json.loads(texts[row]))
                except (ValueError, AttributeError, RecursionError):
                    raise _refusal(split.source, lines, offset, row) from None
    return common_schema(list(seen.values()))


def storable(kind: Any) -> pl.DataType:
    """Parquet and Spark have no type for a key that is always null or always `{}`."""
    if isinstance(kind, pl.Struct) and kind.fields:
        return pl.Struct({own.name: storable(own.dtype) for own in kind.fields})
    if isinstance(kind, pl.List):
        return pl.List(storable(kind.inner))
    return pl.String() if kind == pl.Null or isinstance(kind, pl.Struct) else kind


def decoded(lines: pl.Series, schema: pl.Schema) -> pl.DataFrame:
    try:
        return pl.read_ndjson(str(lines.str.join("\n").item()).encode(), schema=schema)
    except pl.exceptions.ComputeError as error:
        raise SeamlineError(f"the addresses are not valid JSON lines: {error}") from error


def _objects(split: Split) -> Iterator[tuple[Spans, int]]:
    """The lines that are not blank, and the offset of their buffer in the file."""
    for chunk in split.chunks():
        lines = trim(chunk.lines())
        if len(filled := np.flatnonzero(lines.ends > lines.starts)):
            yield lines.take(filled), chunk.offset


def _refusal(source: Source, lines: Spans, offset: int, row: int) -> SeamlineError:
    line = line_at(source, offset + int(lines.starts[row]))
    return SeamlineError(f"{source.name}:{line}: {_NOT_JSON}: {excerpt(lines.item(row))}")


def _types_of(record: dict[str, Any]) -> dict[str, pl.DataType]:
    return {key: _type_of(value) for key, value in record.items()}


def _type_of(value: Any) -> pl.DataType:
    if isinstance(value, dict):
        return pl.Struct(_types_of(value))
    if isinstance(value, list):
        inner: pl.DataType = pl.Null()
        for item in value:
            inner = common_type(inner, _type_of(item))
        return pl.List(inner)
    if type(value) is int:
        return pl.Int64() if -(2**63) <= value < 2**63 else pl.String()
    return _PLAIN_TYPES[type(value)]


@kernel
def _outline(data: Bytes, starts: Ints, ends: Ints, written: Bytes, firsts: Ints, lasts: Ints) -> None:
    """Each line with its keys, but with its texts emptied and each short run of digits made a 1."""
    size = 0
    for row in range(len(starts)):
        at, end, firsts[row] = starts[row], ends[row], size
        while at < end:
            after = at + 1
            if byte(data, at) == QUOTE:
                after = find(data, after, end, QUOTE, BACKSLASH)
                while after < end and byte(data, after) == BACKSLASH:
                    after = find(data, after + 2, end, QUOTE, BACKSLASH)
                if after < end and peek(data, skip_blanks(data, after + 1, end), end) != COLON:
                    written[size], size, at = QUOTE, size + 1, after
                after = min(after + 1, end)
            elif is_digit(byte(data, at)):
                while is_digit(peek(data, after, end)):
                    after += 1
                if after - at <= _SAFE_DIGITS:
                    written[size], size, at = _ONE, size + 1, after
            size, at = copy(written, size, data, at, after - at), after
        lasts[row] = size
