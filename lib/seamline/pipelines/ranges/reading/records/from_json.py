"""Reading JSON and JSON lines."""

import json
import re
from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from seamline.engines.base import MIB
from seamline.errors import SeamlineError, excerpt
from seamline.kernels.text import Ints, spans_of
from seamline.parse.names import plain_name
from seamline.pipelines.ranges.model import ListTally
from seamline.pipelines.ranges.reading.entries import SEVERAL, Grammar, parse_entries
from seamline.pipelines.ranges.reading.reader import EntryReader, Listing
from seamline.pipelines.ranges.reading.records.fields import column_of
from seamline.pipelines.ranges.reading.records.json_entries import (
    KEY,
    MAX_DEPTH,
    SEVERAL_ENTRIES,
    Found,
    Walk,
)
from seamline.pipelines.ranges.recognising.downloads import is_error_object
from seamline.pipelines.ranges.recognising.spellings import ACTION, MAX_LENGTH, is_action
from seamline.sources.files import Source
from seamline.sources.splits import Split

if TYPE_CHECKING:
    import polars as pl

MAX_VALUE = 64 * MIB
_KEYS_KEPT, _KEYS_EXPLAINED = 500, 20
_ERROR_BYTES = 2048  # an error has no more
_AFTER_ALL = 1 << 40
_STRING = re.compile(r'"(?:[^"\\]++|\\.)*+"')
_SPACE = re.compile(r"[\s\ufeff]*")


def read_json(reader: EntryReader, source: Source, tally: ListTally) -> Iterator[Listing]:
    columns, count = reader.options.columns, 0
    for line, text, values in _documents(source):
        if (
            not count
            and len(values) == 1
            and not reader.options.input_format
            and is_error_object(values[0])
            and len(text) < _ERROR_BYTES
        ):
            raise SeamlineError(
                f"{source.name}:1: this looks like the error of a failed download, and holds no range: "
                f"{excerpt(text.strip())} (if it is a list, give --input-format json)"
            )
        walk = _walked(Walk(columns), values, source)
        if mixed := walk.passed_over & {item.under for item in walk.found if item.is_plain}:
            walk = _walked(Walk(columns, mixed), values, source)
        found, keys = walk.found, {name for names in walk.names for name in names}
        tally.keys.update(sorted(keys)[:_KEYS_KEPT])
        texts = spans_of([item.entry.encode(errors="replace") for item in found])
        entries = parse_entries(texts, Grammar(trailing=True, counts=True, integers=bool(columns)))
        if (np.isin(texts.data, list(b",;| \t\n"))).any():
            entries.outcomes[[bool(SEVERAL_ENTRIES.match(item.entry)) for item in found]] = SEVERAL
        yield Listing(
            entries,
            partial(_places, found, count),
            partial(_lines, found, text, line),
            0,
            texts.item,
            partial(
                _values,
                found,
                "asn" if any(MAX_LENGTH.fullmatch(plain_name(key)) for key in tally.keys) else None,
            ),
            action=_action(walk, keys),
            names=list(found[0].scope.record)[:_KEYS_EXPLAINED] if found and found[0].scope else (),
        )
        count += len(found)


def _walked(walk: Walk, values: list[Any], source: Source) -> Walk:
    try:
        for value in values:
            walk.visit(value, None, None, takes=not walk.columns)
    except RecursionError:
        raise _too_deep(source) from None
    return walk


def _action(walk: Walk, keys: set[str]) -> str | None:
    if any(key.lower() == ACTION for key in keys):
        return ACTION
    return KEY if any(under and is_action(under) for under in {item.under for item in walk.found}) else None


def _values(found: list[Found], own_label: str | None, name: str | None) -> "pl.Series | None":
    name = name or own_label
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
