"""Finds the optional fields that a sample has after Combined's size, or among HAProxy's captured headers."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from seamline.errors import SeamlineError, excerpt
from seamline.fields import UNITS, Peer
from seamline.kernels.text import Spans, spans_of
from seamline.pipelines.traffic.recognising.catalogue import COMMON_FAMILY
from seamline.pipelines.traffic.recognising.names import naming_of
from seamline.pipelines.traffic.recognising.patterns import REST
from seamline.pipelines.traffic.scanning.agents import AGENT, BARE_PAIR, FIELD_AT_END, URL
from seamline.pipelines.traffic.scanning.formats import PatternFormat
from seamline.pipelines.traffic.scanning.pattern_scan import scan_pattern
from seamline.pipelines.traffic.scanning.peers import peer_kinds

_VARIABLES = {"referrer": "$http_referer", "agent": "$http_user_agent", "forwarded": "$http_x_forwarded_for"}
_DURATIONS = {
    UNITS["s"]: "$request_time",
    **{UNITS[unit]: f"$duration_{unit}" for unit in ("ms", "us", "ns")},
}
_VALUE = re.compile(r'([\w.-]+=)?(?:"((?:[^"\\]|\\.)*+)"?|\[([^\]]*)\](?!\S)|((?:[^\s,]+, )*\S+))')
_QUOTED = 2
_MARKS = {_QUOTED: '"{}"', 3: "[{}]", 4: "{}"}  # by the group of _VALUE
_CAPTURES = re.compile(r"\{([^}]*)\}")
_URL, _AGENT = re.compile(URL), re.compile(rf"(?!HTTP/|TLSv){AGENT}")
# What may follow a closing quote: a space, a mark, or at once the next value, where a format lacks a space.
_GAP = re.compile(r'(?P<space>\s|$)|[|,;:/~^-]+|(?="\S|[\w.-]+=|[\d.]+(?:\s|$))')
_WITH_UNIT = re.compile(r"[\d.]+(?:[nuµm]?s)$")
_MOST_COLUMNS, _LONGEST_REST = 64, 8192


class _ExtraColumn(NamedTuple):
    frame: str  # its text in a pattern, with {} for the variable
    values: list[str]  # but for those that say none
    gap: str = " "  # after it

    def is_mostly(self, shape: re.Pattern[str]) -> bool:
        return 2 * sum(bool(shape.match(value)) for value in self.values) > len(self.values)

    def has_addresses(self, *kinds: Peer) -> bool:
        found = peer_kinds(spans_of([value.encode() for value in self.values])).tolist()
        return 2 * sum(kind in kinds for kind in found) > len(found)


class _Value(NamedTuple):
    frame: str
    text: str
    gap: str

    @property
    def is_dash(self) -> bool:
        """It may stand for a quoted value."""
        return (self.frame, self.text) == ("{}", "-")


def with_extras(plain: PatternFormat, lines: Spans, wanted: Collection[str], where: str) -> PatternFormat:
    """The format with a pattern for the rest of these lines, if a field that may be there is wanted."""
    if plain.name not in (*COMMON_FAMILY, "haproxy") or not {*_VARIABLES, "latency"}.intersection(wanted):
        return plain
    spans = scan_pattern(lines, plain.steps, [REST])[0][REST]
    rests = [spans.item(row)[:_LONGEST_REST].decode(errors="replace") for row in range(spans.size)]
    is_captured = plain.name == "haproxy"
    if not is_captured:
        bare = list(filter(None, map(_bare_pair, rests)))
        if 2 * len(bare) > len(rests):
            before = "$field " * min(found[1].count(" ") for found in bare)
            return replace(plain, rest=before + "$http_referer $http_user_agent")
        rests = [rest for rest in rests if not _bare_pair(rest)]
    columns = _captures(rests) if is_captured else _columns(rests)
    names = _by_values(columns, is_captured)
    if not is_captured:
        names = _by_place(columns, names | _by_keys(columns))
    forwarded = _forwarded(columns, names)
    if len({tuple(columns[at].values) for at in forwarded}) > 1 and "forwarded" in wanted:
        choices = "".join(
            f"\n  {excerpt(columns[at].values[0])}: --log-format "
            f"'{replace(plain, rest=_pattern(columns, names | {'forwarded': at}, is_captured)).describe()}'"
            for at in forwarded
        )
        raise SeamlineError(f"{where}: several fields may be the forwarded-for field; pick one{choices}")
    names |= {"forwarded": forwarded[0]} if forwarded else {}
    return replace(plain, rest=_pattern(columns, names, is_captured))


def _bare_pair(rest: str) -> re.Match[str] | None:
    """A referrer and an agent without quotes can be told only where the agent ends the line."""
    found = re.match(BARE_PAIR, rest)
    return found if found and _AGENT.match(found["agent"]) and not re.search(FIELD_AT_END, rest) else None


def _values(rest: str) -> Iterator[_Value]:
    """Up to one that holds a quote with no escape, after which the places are unsure."""
    at = 0
    while found := _VALUE.search(rest, at):
        group, at = found.lastindex or 0, found.end()
        gap = _GAP.match(rest, at) if group == _QUOTED else None
        is_spaced = not gap or gap["space"] is not None
        yield _Value((found[1] or "") + _MARKS[group], found[group], gap[0] if gap and not is_spaced else " ")
        if group == _QUOTED and not gap:
            return
        at = gap.end() if gap else at


def _columns(rests: Sequence[str]) -> list[_ExtraColumn]:
    """At each place, the most usual kind of value in the lines that agree so far."""
    rows = [list(_values(rest)) for rest in rests]
    columns = list[_ExtraColumn]()
    while (rows := [row for row in rows if len(row) > len(columns)]) and len(columns) < _MOST_COLUMNS:
        place = len(columns)
        frames = Counter(row[place].frame for row in rows if not row[place].is_dash)
        frame = max(frames, key=frames.__getitem__, default="{}")
        rows = [row for row in rows if row[place].frame == frame or (row[place].is_dash and frame == '"{}"')]
        gap = Counter(row[place].gap for row in rows).most_common(1)[0][0]
        columns.append(_column(frame, [row[place].text for row in rows])._replace(gap=gap))
    return columns or [_column('"{}"', []), _column('"{}"', [])]  # a Common log may become Combined


def _captures(rests: Sequence[str]) -> list[_ExtraColumn]:
    rows = [found[1].split("|") for found in map(_CAPTURES.search, rests) if found]
    width = Counter(map(len, rows)).most_common(1)[0][0] if rows else 0
    return [
        _column("{}", list(values))
        for values in zip(*(row for row in rows if len(row) == width), strict=True)
    ]


def _column(frame: str, values: list[str]) -> _ExtraColumn:
    return _ExtraColumn(frame, [value for value in values if value not in ("", "-")])


def _by_values(columns: Sequence[_ExtraColumn], are_captured: bool) -> dict[str, int]:
    names = dict[str, int]()
    quoted = [at for at, column in enumerate(columns) if column.frame == '"{}"']
    for at, column in enumerate(columns):
        for name, shape in (("agent", _AGENT), ("referrer", _URL), ("latency", _WITH_UNIT)):
            is_late = at > names.get("agent", quoted[0] if quoted else at) + 1
            is_upstream = (
                name == "referrer" and not are_captured and is_late and not _agent_follows(columns, at)
            )
            may_be_cut = name == "agent" and column.frame == "{}" and not are_captured  # at its first space
            if "=" not in column.frame and not (is_upstream or may_be_cut) and column.is_mostly(shape):
                names.setdefault(name, at)
        # Kubernetes' ingress-nginx has the request's length and time before the upstream's name.
        is_seconds = column.frame == "{}" and column.is_mostly(re.compile(r"\d+\.\d{3}$"))
        if is_seconds and [other.frame for other in columns[at - 2 : at + 2]] == ['"{}"', "{}", "{}", "[{}]"]:
            names.setdefault("seconds", at)
    return names


def _agent_follows(columns: Sequence[_ExtraColumn], at: int) -> bool:
    return any(column.frame == '"{}"' and column.is_mostly(_AGENT) for column in columns[at + 1 : at + 2])


def _by_keys(columns: Sequence[_ExtraColumn]) -> dict[str, int]:
    naming = naming_of(tuple(column.frame.rpartition("=")[0] for column in columns))
    names = {name: at for name, at in naming.columns.items() if name in _VARIABLES}
    if "agent" in names and columns[names["agent"]].has_addresses(Peer.WITH_PORT, Peer.CHAIN):
        del names["agent"]  # `ua` also stands for the upstream's address
    return names


def _by_place(columns: Sequence[_ExtraColumn], names: dict[str, int]) -> dict[str, int]:
    """Where values do not tell, the referrer and the agent are neighbours in quotes."""
    free = [
        at
        for at, column in enumerate(columns)
        if column.frame == '"{}"'
        and at not in names.values()
        and not column.has_addresses(Peer.ADDRESS, Peer.CHAIN)
    ]
    if "agent" not in names and "referrer" not in names and free:
        has_bare_referrer = free[0] == 1 and columns[0] == _ExtraColumn("{}", []) and 2 not in free
        names["agent" if has_bare_referrer else "referrer"] = free[0]
    if "agent" not in names and names.get("referrer", -2) + 1 in free:
        names["agent"] = names["referrer"] + 1
    if "referrer" not in names and names.get("agent", 0) - 1 in free:
        names["referrer"] = names["agent"] - 1
    return names


def _forwarded(columns: Sequence[_ExtraColumn], names: dict[str, int]) -> list[int]:
    """The columns that may be it. Its usual place, as in nginx's `main`, is in quotes after the agent."""
    if "forwarded" in names:
        return [names["forwarded"]]
    free = [at for at, column in enumerate(columns) if "=" not in column.frame and at not in names.values()]
    found = [at for at in free if columns[at].has_addresses(Peer.ADDRESS, Peer.CHAIN)]
    usual = names.get("agent", -2) + 1
    if usual in free and columns[usual].frame == '"{}"':
        is_unused = not (columns[usual].values or found)
        if is_unused or columns[usual].has_addresses(Peer.ADDRESS, Peer.CHAIN, Peer.WITH_PORT):
            return [usual]
    return found


def _pattern(columns: Sequence[_ExtraColumn], names: dict[str, int], is_captured: bool) -> str:
    known = _VARIABLES | {"latency": "$duration", "seconds": "$request_time"}
    variables = {at: known[name] for name, at in names.items()}
    naming = naming_of(tuple(column.frame.rpartition("=")[0] for column in columns))
    if naming.unit:
        variables[naming.columns["latency"]] = _DURATIONS[naming.unit]
    texts = [column.frame.format(variables.get(at, "$field")) for at, column in enumerate(columns)]
    if is_captured:
        return "$more{" + "|".join(texts) + "} " if texts else ""
    return "".join(text + column.gap for text, column in zip(texts, columns, strict=True)).removesuffix(" ")
