"""Finds the format of an access log from its first lines."""

import re
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from seamline.errors import notes
from seamline.kernels.text import Spans
from seamline.options import TrafficOptions
from seamline.parse.head import Head
from seamline.parse.names import plain_name
from seamline.pipelines.traffic.reading.values import read_counts
from seamline.pipelines.traffic.recognising.formats import (
    CADDY_EVENT,
    Format,
    JsonFormat,
    PatternFormat,
    TableFormat,
    are_times_of_day,
    may_be_header,
)
from seamline.pipelines.traffic.recognising.names import Given, check_given, describes_hits, match_names
from seamline.pipelines.traffic.recognising.patterns import BUILT_IN, PREFIXES, VARIANTS, compile_pattern
from seamline.pipelines.traffic.recognising.w3c import W3C_FIELDS, W3CFormat

_SAMPLE_LINES = 100
_SEVEN_COLUMNS = {"client": 0, "time": 3, "request": 4, "status": 5, "bytes": 6}
_ADDRESS = re.compile(
    rb"(?i)(?:\[?(?:\d+(?:\.\d+){3}|[\da-f]*:[\da-f]*:[\da-f:.]*)(?:%\w+)?\]?(?::\d+)?(?:, |$))+"
)
_HOST_NAME = re.compile(rb"(?i)(?=.*[a-z])[a-z\d][\w.-]*")
_VIRTUAL_HOST = re.compile(rb'"?(?:[\w.*\x80-\xff-]*|\[[\da-fA-F:.]+\])(?::\d+)?"?')
_YEAR = re.compile(rb"\d{4}")
_CADDY_PATH = ("request", "uri")
# Servers that log a header only for requests that have it, by the key of their path.
_FORWARDED_KEYS = {
    _CADDY_PATH: ("request", "headers", "X-Forwarded-For"),
    ("RequestPath",): ("request_X-Forwarded-For",),
}
_USUAL_FORWARDED_KEY = ("http_x_forwarded_for",)


def recognise(lines: Spans, options: TrafficOptions, where: str) -> Format | None:
    """One line or a header can be enough."""
    if options.log_format:
        variant = VARIANTS.get(options.log_format.lower())
        return _pattern_format("--log-format", options.log_format, variant)
    for start in range(0, lines.size, _SAMPLE_LINES):
        sample = lines.take(slice(start, start + _SAMPLE_LINES))
        head = Head.of(sample)
        if any(W3C_FIELDS.match(line.encode()) for line in head.lines):
            return W3CFormat(options.fields)
        found = (
            _json(head, lines, options.fields, where)
            or _header(head, lines, start, options.fields, where)
            or _pattern(sample)
            or _seven_columns(head, where)
        )
        if options.fields and isinstance(found, PatternFormat):
            notes.warning(f"{where}: --field is for CSV, JSON and W3C logs, not the {found.name} format")
        if found:
            return found
    return None


def _json(head: Head, lines: Spans, given: Given, where: str) -> Format | None:
    objects = [
        tuple(values) for values in head.objects() if not CADDY_EVENT.match(str(values.get(("logger",))))
    ]
    keys = list({path: None for paths in dict.fromkeys(objects) if _is_hit(paths, given) for path in paths})
    if not keys:
        return None
    names = [".".join(path) for path in keys]
    found = match_names(names, given, host_may_be_client=False)
    check_given(names, {*found, "forwarded"}, given, where)
    paths = {field: keys[index] for field, index in found.items()}
    paths |= {field: tuple(name.split(".")) for field, name in given if field not in paths}
    paths.setdefault("forwarded", _FORWARDED_KEYS.get(paths.get("path", ()), _USUAL_FORWARDED_KEY))
    plain = JsonFormat(paths, has_loggers=paths.get("path") == _CADDY_PATH and ("logger",) in keys)
    return replace(plain, has_date="date" in paths and _has_times_of_day(plain, lines))


def _is_hit(paths: Iterable[tuple[str, ...]], given: Given) -> bool:
    return describes_hits(match_names([".".join(path) for path in paths], given))


def _header(head: Head, lines: Spans, start: int, given: Given, where: str) -> Format | None:
    likely = (row for row, text in enumerate(head.lines) if given or may_be_header(text.encode()))
    for line, mark, names in head.headers(likely):
        row, delimiter, columns = start + line, ord(mark), match_names(names, given)
        if not describes_hits(columns):
            continue
        check_given(names, columns, given, where)
        undated = {field: column for field, column in columns.items() if field != "date"}
        if "date" not in columns:
            has_date = False
        elif row + 1 < lines.size:
            has_date = _has_times_of_day(TableFormat(delimiter, undated), lines.take(slice(row + 1, None)))
        else:
            has_date = plain_name(names[columns["time"]]) in ("time", "timelocal", "timeutc")
        headings = frozenset(map(lines.item, range(row + 1)))
        return TableFormat(delimiter, columns if has_date else undated, where, headings)
    return None


def _has_times_of_day(undated: Format, lines: Spans) -> bool:
    fields, matched = undated.scan(lines.take(slice(10 * _SAMPLE_LINES)), ("time", "request", "path"))
    return are_times_of_day(fields["time"].take(matched))


def _pattern(sample: Spans) -> Format | None:
    """A line that follows one pattern may follow another by accident, but not with a likely client."""
    best, most = None, 0
    for prefix in PREFIXES:
        for name, text in BUILT_IN.items():
            candidate = _pattern_format(name, text, VARIANTS.get(name), prefix)
            if (points := _points(candidate, sample)) > most:
                best, most = candidate, points
            if most == 4 * sample.size:
                return best
    return best


def _pattern_format(name: str, text: str, variant: str | None, prefix: str = "") -> Format:
    return PatternFormat(
        name, compile_pattern(prefix + text), compile_pattern(prefix + variant) if variant else ()
    )


def _points(candidate: Format, sample: Spans) -> int:
    fields, matched = candidate.scan(sample, ("time", "client", "status", "bytes", "host"))
    if not matched.any():
        return 0
    hosts = fields.get("host", sample.blank())
    if not any(_VIRTUAL_HOST.fullmatch(hosts.item(row)) for row in np.flatnonzero(matched).tolist()):
        return 0  # that word is a prefix, such as Docker's stamp
    rows = np.flatnonzero(
        matched & (read_counts(fields["status"]) >= 0) & (read_counts(fields["bytes"]) >= 0)
    )
    clients = [fields["client"].item(row) for row in rows.tolist() if _YEAR.search(fields["time"].item(row))]
    return sum(
        4 if _ADDRESS.fullmatch(client) else 2 + (b"." in client) if _HOST_NAME.fullmatch(client) else 1
        for client in clients
    )


def _seven_columns(head: Head, where: str) -> Format | None:
    """The Common Log Format as CSV, without its header."""
    for mark in head.delimiters():
        for cells in head.rows(mark):
            if (
                len(cells) >= 7
                and re.fullmatch(r"[A-Z]+ \S.*", cells[4])
                and re.fullmatch(r"\d{3}", cells[5])
            ):
                return TableFormat(ord(mark), _SEVEN_COLUMNS, where)
    return None
