"""Reading JSON and JSON lines."""

import json
import re
from collections.abc import Iterator
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING, Any

import numpy as np

from seamline.engines.base import MIB
from seamline.errors import SeamlineError
from seamline.kernels.text import Ints, spans_of
from seamline.pipelines.ranges.model import ListTally
from seamline.pipelines.ranges.reading.entries import Grammar, parse_entries
from seamline.pipelines.ranges.reading.reader import EntryReader, Listing
from seamline.pipelines.ranges.reading.records.fields import column_of
from seamline.pipelines.ranges.reading.records.json_entries import MAX_DEPTH, Found, Walk
from seamline.sources.files import Source
from seamline.sources.splits import Split

if TYPE_CHECKING:
    import polars as pl

MAX_VALUE = 64 * MIB
_KEYS_KEPT = 500
_AFTER_ALL = 1 << 40
_STRING = re.compile(r'"(?:[^"\\]++|\\.)*+"')
_SPACE = re.compile(r"[\s\ufeff]*")


def read_json(reader: EntryReader, source: Source, tally: ListTally) -> Iterator[Listing]:
    columns, count = reader.options.columns, 0
    for line, text, values in _documents(source):
        walk = Walk(columns)
        try:
            for value in values:
                walk.visit(value, None, None, takes=not columns)
        except RecursionError:
            raise _too_deep(source) from None
        found = walk.found
        tally.keys.update(islice((name for names in sorted(walk.names) for name in names), _KEYS_KEPT))
        texts = spans_of([item.entry.encode(errors="replace") for item in found])
        entries = parse_entries(texts, Grammar(counts=True, integers=bool(columns)))
        places, lines = partial(_places, found, count), partial(_lines, found, text, line)
        yield Listing(entries, places, lines, 0, texts.item, partial(_values, found))
        count += len(found)


def _values(found: list[Found], name: str | None) -> "pl.Series | None":
    return column_of([item.label if name is None else item.value_of(name) for item in found])


def _places(found: list[Found], before: int) -> Ints:
    """AWS lists each prefix of a service under AMAZON too, which says less and so must lose the tie."""
    is_general = [bool(item.scope and item.scope.record.get("service") == "AMAZON") for item in found]
    return np.arange(before, before + len(found)) + np.array(is_general, np.int64) * _AFTER_ALL


def _lines(found: list[Found], text: str, first_line: int) -> Ints:
    strings = np.fromiter((string.start() for string in _STRING.finditer(text)), np.int64)
    breaks = np.fromiter((newline.start() for newline in re.finditer("\n", text)), np.int64)
    return first_line + np.searchsorted(breaks, strings[[item.string for item in found]])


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
