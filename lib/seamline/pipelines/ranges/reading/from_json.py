"""Reading JSON and JSON lines."""

import json
import re
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from seamline.engines.base import MIB
from seamline.errors import SeamlineError
from seamline.kernels.text import spans_of
from seamline.pipelines.ranges.reading.entries import Grammar, parse_entries
from seamline.pipelines.ranges.reading.json_entries import MAX_DEPTH, Found, entries_in
from seamline.pipelines.ranges.reading.reader import AttributeColumn, EntryReader, Listing, reject_faults
from seamline.sources.files import Source
from seamline.sources.rejects import Tally
from seamline.sources.splits import Split

MAX_VALUE = 64 * MIB
_SPACE = re.compile(r"[\s\ufeff]*")


def read_json(reader: EntryReader, source: Source, tally: Tally) -> Iterator[Listing]:
    key, count = reader.options.set_column or reader.options.label, 0
    for line, text, values in _documents(source):
        try:
            found = [pair for value in values for pair in entries_in(value, key)]
        except RecursionError:
            raise _too_deep(source) from None
        texts = spans_of([entry.encode(errors="replace") for entry, _ in found])
        entries = parse_entries(texts, Grammar(counts=True))
        reject_faults(tally, entries, texts.item, partial(_line_of, found, text, line))
        columns = {name: _labels(found) for name in reader.attributes}
        yield Listing(entries, np.arange(count, count := count + len(found)), columns)


def _labels(found: list[Found]) -> AttributeColumn:
    import polars as pl

    labels = [None if label is None else label.encode(errors="replace").decode() for _, label in found]
    values = pl.Series(labels, dtype=pl.String)
    return AttributeColumn(values, was_asked=values.null_count() < len(values))


def _line_of(found: list[Found], text: str, first_line: int, row: int) -> int:
    entry = found[row][0]
    at = text.find(f'"{entry}"')
    if at < 0:  # it was put together from two keys
        at = max(text.find(re.split(r"[-/+]", entry)[0]), 0)
    return first_line + text.count("\n", 0, at)


def _documents(source: Source) -> Iterator[tuple[int, str, list[Any]]]:
    """Runs of whole values, with their text and the line that it starts on."""
    decoder, text, line = json.JSONDecoder(object_pairs_hook=_keep_repeated_keys), "", 0
    failure: json.JSONDecodeError | None = None
    for chunk in Split(0, source).chunks(16 * MIB):
        text += chunk.data[chunk.start : chunk.end].tobytes().decode(errors="replace")
        values, done, failure = [], 0, None
        try:
            while (done := _SPACE.match(text, done).end()) < len(text):  # type: ignore[union-attr]
                value, done = decoder.raw_decode(text, done)
                values.append(value)
        except json.JSONDecodeError as error:
            failure = error
        except ValueError:
            raise SeamlineError(f"{source.name}: a JSON number has too many digits") from None
        except RecursionError:
            raise _too_deep(source) from None
        if failure and failure.pos < len(text.rstrip()):
            break
        if len(text) - done > MAX_VALUE:
            raise SeamlineError(
                f"{source.name}:{line + 1}: a JSON value is over {MAX_VALUE // MIB} MiB; use JSON lines"
            )
        yield line, text[:done], values
        if failure:
            failure.lineno -= text.count("\n", 0, done)
        line, text = line + text.count("\n", 0, done), text[done:]
    if failure:
        raise SeamlineError(f"{source.name}:{line + failure.lineno}: not valid JSON: {failure.msg.lower()}")


def _keep_repeated_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """A repeated key would hide the entries under the first. Trailing spaces keep the two apart."""
    value = dict(pairs)
    if len(value) < len(pairs):
        value = {}
        for name, inner in pairs:
            while name in value:
                name += " "
            value[name] = inner
    return value


def _too_deep(source: Source) -> SeamlineError:
    return SeamlineError(f"{source.name}: the JSON is nested more than {MAX_DEPTH} deep")
