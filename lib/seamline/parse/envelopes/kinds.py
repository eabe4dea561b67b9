"""Each envelope, and how to open it."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from seamline.kernels.text import NEWLINE, OPEN_BRACE, QUOTE, RETURN, Array, Spans
from seamline.parse.cells import split_cells
from seamline.parse.envelopes.prefixes import NO_PREFIX, Alternatives, Prefixes, find_prefixes
from seamline.parse.envelopes.rewriting import restore, unescaped, without_colours
from seamline.parse.json_values import json_values


class Peeled(NamedTuple):
    """Lines without their envelopes, and what those said. A text is empty where they said nothing.

    All spans are of one buffer, which is the lines' own or a copy that has each line in the same place.
    """

    payload: Spans  # the whole line, if it has no envelope
    stamp: Spans
    stream: Spans  # stdout or stderr
    is_partial: Array  # whether the next line of its stream has the rest
    is_wrapped: Array

    @classmethod
    def of(cls, payload: Spans, is_wrapped: Array | None = None) -> "Peeled":
        blank, never = payload.blank(), np.zeros(payload.size, np.bool_)
        return cls(payload, blank, blank, never, never if is_wrapped is None else is_wrapped)

    def take(self, rows: Array) -> "Peeled":
        texts = (spans.take(rows) for spans in self[:3])
        return Peeled._make((*texts, self.is_partial[rows], self.is_wrapped[rows]))

    def then(self, inner: "Peeled") -> "Peeled":
        """With what the payloads' own envelope gave. Where both say a thing, the inner one counts."""
        opened = inner.is_wrapped
        payload = _either(opened, inner.payload, self.payload)
        notes = (
            _either(opened & (new.ends > new.starts), new, old)
            for new, old in zip(inner[1:3], self[1:3], strict=True)
        )
        is_partial = self.is_partial | (opened & inner.is_partial)
        return Peeled._make((payload, *notes, is_partial, self.is_wrapped | opened))


def _either(is_new: Array, new: Spans, old: Spans) -> Spans:
    if (count := np.count_nonzero(is_new)) in (0, new.size):
        return new if count else old._replace(data=new.data)
    return Spans(new.data, np.where(is_new, new.starts, old.starts), np.where(is_new, new.ends, old.ends))


@dataclass(frozen=True)
class Envelope(ABC):
    name: str

    @abstractmethod
    def open(self, lines: Spans) -> Peeled:
        """Only the rows that are wrapped have a meaning."""


@dataclass(frozen=True)
class Prefix(Envelope):
    alternatives: Alternatives

    def open(self, lines: Spans) -> Peeled:
        return after_prefixes(lines, find_prefixes(lines, (self.alternatives,)))


def after_prefixes(lines: Spans, found: Prefixes) -> Peeled:
    stamp, stream, partial = (
        Spans(lines.data, *found.marks[row : row + 2]) for row in range(0, len(found.marks), 2)
    )
    payload = Spans(lines.data, found.ends, lines.ends)
    return Peeled(payload, stamp, stream, partial.ends > partial.starts, found.kinds != NO_PREFIX)


@dataclass(frozen=True)
class Colours(Envelope):
    def open(self, lines: Spans) -> Peeled:
        return Peeled.of(*without_colours(lines))


@dataclass(frozen=True)
class Quotes(Envelope):
    def open(self, lines: Spans) -> Peeled:
        data, starts, ends = lines
        quoted = (ends - starts > 1) & (data[starts] == QUOTE) & (data[ends - 1] == QUOTE)
        if not quoted.any():
            return Peeled.of(lines)
        return Peeled.of(unescaped(Spans(data, starts + 1, np.where(quoted, ends - 1, starts + 1))), quoted)


@dataclass(frozen=True)
class Cell(Envelope):
    """One cell of a row. Only several rows can tell which, so it is not among those searched for."""

    delimiter: int
    column: int

    def open(self, lines: Spans) -> Peeled:
        (cells,), counts = split_cells(lines, self.delimiter, [self.column])
        wrapped = counts > self.column
        quoted = wrapped & (cells.starts > lines.starts) & (lines.data[cells.starts - 1] == QUOTE)
        inner = unescaped(cells._replace(ends=np.where(quoted, cells.ends, cells.starts)))
        return Peeled.of(_either(quoted, inner, cells), wrapped)


@dataclass(frozen=True)
class JsonMessage(Envelope):
    """Each setting lists keys, the best first. A nested key is its path."""

    messages: str
    stamps: str
    streams: str = ""
    ends_lines: bool = False  # whether a message with a stream is whole only if it ends in a line break

    def open(self, lines: Spans) -> Peeled:
        if not (lines.data[lines.starts] == OPEN_BRACE).any():
            return Peeled.of(lines)
        groups = [keys.split() for keys in (self.messages, self.stamps, self.streams)]
        values, whole = json_values(lines, [tuple(key.split(".")) for keys in groups for key in keys])
        if not any(texts.starts.any() for texts in values[: len(groups[0])]):
            return Peeled.of(lines)
        by_key = dict(zip((key for keys in groups for key in keys), values, strict=True))
        absent = Spans(values[0].data, *np.zeros((2, lines.size), np.int64))
        message, stamp, stream = (_first_present([by_key[key] for key in keys], absent) for keys in groups)
        wrapped = whole & (message.starts > 0)
        payload = _without_last(_without_last(message, NEWLINE), RETURN)
        is_partial = (payload.ends == message.ends) & (stream.ends > stream.starts) & self.ends_lines
        restore(payload.data, lines.take(~wrapped))  # their values were unescaped in place too
        return Peeled(payload, stamp, stream, is_partial, wrapped)


def _first_present(choices: list[Spans], absent: Spans) -> Spans:
    for choice in reversed(choices):
        if choice.starts.any():
            absent = _either(choice.starts > 0, choice, absent)
    return absent


def _without_last(texts: Spans, character: int) -> Spans:
    return texts._replace(
        ends=texts.ends - ((texts.ends > texts.starts) & (texts.data[texts.ends - 1] == character))
    )


def _prefix(name: str, *patterns: str, exceptions: tuple[str, ...] = ()) -> Prefix:
    return Prefix(name, Alternatives(patterns, exceptions))


_PRIORITY = r"<\d{1,3}>"
_SECONDS = r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d"
_ISO = rf"(?P<stamp>{_SECONDS}[.,\d]*[-+Z:\d]*)"
_BSD = r"(?P<stamp>[A-Z][a-z][a-z] +\d\d? \d\d:\d\d:\d\d[.\d]*)"
_RFC_5424 = rf"{_PRIORITY}1 (?P<stamp>\S+) \S+ \S+ \S+ \S+ "
_TAG = r"[^\s:]+: "
_ANY_STAMP = r"\[?(?P<stamp>\d{4}[-/]\d\d[-/]\d\d[T ]\d\d:\d\d:\d\d[.,\d]*[-+Z:\d]*)\]?"
_LOGGER_PARTS = (_ANY_STAMP, r"[A-Z]{4,8}", r"\[[^\]\d][^\]]*\]", r"\[\d+\]")

COLOURS = Colours("colour codes")
NULS = _prefix("a run of NULs", r"\x00+")
CRI = _prefix("CRI", *(rf"{_ISO} (?P<stream>std[a-z]{{3}}) {tag} " for tag in ("F", "(?P<partial>P)")))
SYSLOG = _prefix(
    "syslog",
    rf"{_RFC_5424}- ",
    rf"{_RFC_5424}\[.{{0,4096}}?\] ",
    *(rf"{_PRIORITY}{stamp} {host}{_TAG}" for stamp in (_BSD, _ISO) for host in ("", r"\S+ ")),
    rf"{_BSD} {_TAG}",
    *(rf"{stamp} \S+ {_TAG}" for stamp in (_BSD, _ISO)),
    rf"{_ISO} [\w-]+\.[\w.-]+  ",  # a sender with no tag
    rf"{_ISO} [\w.-]+\[[\w.-]+\]: ",
    exceptions=(
        rf"{_ISO} [A-Z]{{4,8}} ",
        rf"{_SECONDS}\.\d{{9}}Z ",
    ),  # a level is no host, nor is Docker syslog
)
DOCKER_STAMP = _prefix("Docker's stamp", rf"(?P<stamp>{_SECONDS}\.\d{{9}}[-+Z:\d]+) ")
COMPOSE = _prefix("Compose's service name", r"[a-zA-Z][\w.@-]* +\| ", exceptions=(r"[A-Z]+ ",))
PM2 = _prefix("a process manager's prefix", r"\d+\|[^\s|]+ +\| ", r"\d\d:\d\d:\d\d [\w.|-]+ +\| ")
LOKI = _prefix("logcli's labels", rf"{_ISO} \{{\}} +", rf'{_ISO} \{{\w+=".{{0,4096}}?"\}} +')
KUBECTL = _prefix("kubectl's pod name", r"\[pod/[^\]\s]+\] ")
GREP = _prefix(
    "grep's prefix",
    r"\d+:",
    r"[\w-]*[./][^\s:]*:",
    r"[\w-]{0,255}?log[\d_-]*:",
    r"\(standard input\):",
    exceptions=(r"[^\s:]+:\d+\s", r"\d\d?:\d\d:\d\d[\s.,]", r"\d+/[^\s:]+:\d\d:"),  # a port, and times
)
LOGGER = _prefix(
    "a logger's prefix",
    r"[A-Z]{4,8}:[\w.]+:",
    *(part + gap for part in _LOGGER_PARTS for gap in (r" +[-|:]{1,3} +", r":? +")),
    r"[\w.$]+ +[-|:]{1,3} +",
    r"[a-zA-Z][\w.$-]*: +",
    # The first words of the Common Log Format, and a request.
    exceptions=(r"[\w.]+ - - ", r"[\w.]+ - [^\s:]+ \[\d", r"\w+\.[\w.]+ - \[\d\d/", r"[A-Z]+ /"),
)
DOCKER_JSON = JsonMessage("Docker's json-file", "log", "time", streams="stream", ends_lines=True)
JOURNALD = JsonMessage("journald's JSON", "MESSAGE", "__REALTIME_TIMESTAMP")
JSON_MESSAGE = JsonMessage(
    "a message in a JSON key",
    """event.original message @message Message msg textPayload jsonPayload.message jsonPayload.log line _raw
    result._raw _source.message _source.log short_message body content Log LogEntry LogMessage""",
    "@timestamp timestamp time ts",
)
QUOTES = Quotes("quotes")

# What carries any program's lines, in the order of trying. The others may be a line's own beginning.
CARRIERS = (COLOURS, NULS, CRI, SYSLOG, DOCKER_STAMP, COMPOSE, PM2, KUBECTL, DOCKER_JSON, JOURNALD)
ENVELOPES = (COLOURS, LOKI, *CARRIERS[1:-2], GREP, LOGGER, *CARRIERS[-2:], JSON_MESSAGE, QUOTES)
