"""Which column or key holds which field of a hit."""

import functools
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from seamline.errors import UsageError, notes
from seamline.fields import FIELDS, LATENCY_UNITS, LOGGED, UNITS
from seamline.parse.names import pick, plain_name
from seamline.pipelines.traffic.recognising.catalogue import DIALECTS, Dialect

Given = Sequence[tuple[str, str]]  # from --field: a field, and the name that holds it

_plain = functools.lru_cache(4096)(plain_name)
# A nested key such as `size` is best taken from the side of the exchange that the field belongs to.
_REQUEST, _RESPONSE = ("request", "req", "client"), ("response", "resp", "res")
_ELSEWHERE = ("service", "route", "upstream", "latencies", "file", "process")
_SIZES = ("size", "bytes", "length", "contentlength", "bodybytes")
_WHOLE, _OWN_SIDE, _NO_SIDE = range(3)
_LOOKS_LIKE = {name: field.resembles for name, field in FIELDS.items() if field.resembles}
_NO_DIALECT = Dialect("", (), {}, "")


@dataclass(frozen=True)
class Naming:
    """The fields that some names hold. Namings that take the same names are equal."""

    taken: tuple[tuple[str, str], ...]
    unit: int  # of the latency, in nanoseconds
    dialect: str
    columns: Mapping[str, int] = field(compare=False)
    names: tuple[str, ...] = field(compare=False)
    given: Given = field(compare=False)
    host_may_be_client: bool = field(compare=False)

    @property
    def last_required(self) -> int:
        return max(column for name, column in self.columns.items() if FIELDS[name].is_required)

    def name_of(self, field: str) -> str:
        return self.names[self.columns[field]] if field in self.columns else ""

    def describe(self) -> str:
        return ", ".join(f"{field}={name}" for field, name in self.taken)

    def without(self, failed: str) -> "Naming | None":
        """With the next name for a field. A hit does not go without a field that only seems to be wrong."""
        if failed not in self.columns or failed in dict(self.given) or "date" in self.columns:
            return None
        names = tuple("" if index == self.columns[failed] else name for index, name in enumerate(self.names))
        other = naming_of(names, self.given, self.host_may_be_client, has_date=False)
        is_kept = failed in other.columns or failed in ("host", "request", "path")
        has_target = describes_hits({*other.columns, "time"})
        return other if is_kept and has_target and other.dialect == self.dialect else None


@functools.lru_cache(1024)
def naming_of(
    names: tuple[str, ...], given: Given = (), host_may_be_client: bool = True, has_date: bool = True
) -> Naming:
    """`has_date` says whether a date, if there is one, goes with a time of day."""
    dialect = dialect_of(names)
    known = [(field, name) for field, name in dialect.keys.items() if field not in dict(given)]
    columns = match_names(names, [*known, *given], host_may_be_client)
    columns = {
        field: columns[field] for field in LOGGED if field in columns and (has_date or field != "date")
    }
    taken = tuple((field, names[column]) for field, column in columns.items())
    unit = _unit(dict(taken).get("latency", ""), dict(given).get("latency", ""), dialect)
    return Naming(taken, unit, dialect.name, columns, names, given, host_may_be_client)


def dialect_of(names: Sequence[str]) -> Dialect:
    plain = set(map(_plain, names))
    fitting = (dialect for dialect in DIALECTS if all(_plain(sign) in plain for sign in dialect.signs))
    return next(fitting, _NO_DIALECT)


def _unit(name: str, given: str, dialect: Dialect) -> int:
    if (stated := given.rpartition(":")[2]) != given and stated in UNITS:
        return UNITS[stated]
    if dialect.unit and _plain(name) == _plain(dialect.keys["latency"]):
        return UNITS[dialect.unit]
    units = _latency_units()
    return units.get(_plain(name)) or units.get(_plain(name.partition(".")[2]), 0)


@functools.cache
def _latency_units() -> dict[str, int]:
    return {plain_name(name): unit for name, unit in LATENCY_UNITS.items()}


@functools.cache
def _ranks() -> dict[str, dict[str, int]]:
    """For each field, the place of each of its names in the order of preference."""
    aliases = {name: dict.fromkeys(map(plain_name, FIELDS[name].aliases.split())) for name in LOGGED}
    return {name: {alias: rank for rank, alias in enumerate(usual)} for name, usual in aliases.items()}


def without_units(given: Given) -> list[tuple[str, str]]:
    unit = rf":(?:{'|'.join(UNITS)})$"
    return [(field, re.sub(unit, "", name) if field == "latency" else name) for field, name in given]


def match_names(names: Sequence[str], given: Given = (), host_may_be_client: bool = True) -> dict[str, int]:
    """The index of the name that holds each field. A given name that is not there leaves the usual ones."""
    plain = [_plain(name) for name in names]
    chosen = {field: pick(names, name, "") for field, name in without_units(given) if _is_among(name, plain)}
    found = dict(chosen)
    for level in (_WHOLE, _OWN_SIDE, _NO_SIDE):
        keys = {side: _keys(names, level, side) for side in (_REQUEST, _RESPONSE)}
        for name, ranks in _ranks().items():
            known = enumerate(keys[_RESPONSE if FIELDS[name].of_response else _REQUEST])
            fitting = [
                (ranks[key], index) for index, key in known if key in ranks and index not in found.values()
            ]
            is_outranked = name == "request" and level == _NO_SIDE and "path" in found
            if fitting and not is_outranked:
                found.setdefault(name, min(fitting)[1])
    if "path" in chosen and "request" not in chosen:
        found.pop("request", None)
    if "request" in found:
        found.pop("path", None)
    # The Common Log Format's own name for the client is `host`.
    is_bare_host = "host" in found and "host" not in chosen and plain[found["host"]] == "host"
    if host_may_be_client and "client" not in found and "host" in plain and "host" not in chosen:
        found["client"] = found.pop("host") if is_bare_host else plain.index("host")
    return found


def _keys(names: Sequence[str], level: int, side: Collection[str]) -> list[str]:
    """Each name whole, or what follows its parent. The size of a request is not that of a hit."""
    if level == _WHOLE:
        return [_plain(name) for name in names]
    keys = []
    for name in names:
        parent, key = map(_plain, name.partition(".")[::2])
        is_other_time = key == "createdat" or (key == "date" and parent.endswith("headers"))
        is_other_size = side is _RESPONSE and parent in _REQUEST and key in _SIZES
        is_foreign = is_other_time or is_other_size or parent in _ELSEWHERE
        keys.append(key if (parent in side if level == _OWN_SIDE else not is_foreign) else "")
    return keys


def check_given(names: Sequence[str], found: Collection[str], given: Given, where: str) -> None:
    """The inputs of one run may differ, so a given name need not be in each if a usual one is."""
    plain, given = [_plain(name) for name in names], without_units(given)
    present = {field for field, name in given if _is_among(name, plain)}
    for wanted, name in given:
        if wanted not in found:
            raise UsageError(
                f"{where} has no {name!r} for the {wanted}; it has {', '.join(map(repr, names))}"
            )
        if wanted not in present:
            notes.warning(f"{where}: the first lines have no {name!r} for the {wanted}")
    for wanted, sign in _LOOKS_LIKE.items():
        likely = [name for name in names if re.search(sign, _plain(name))] if wanted not in found else []
        if likely:
            notes.warning(
                f"{where}: the {wanted} is taken as 0; if {likely[0]!r} holds it, give --field {wanted}=NAME"
            )


def _is_among(name: str, plain: Sequence[str]) -> bool:
    return _plain(name) in plain or (name.isdecimal() and 1 <= int(name) <= len(plain))


def describes_hits(fields: Collection[str]) -> bool:
    return "time" in fields and ("request" in fields or "path" in fields)
