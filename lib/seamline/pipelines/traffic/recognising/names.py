"""Which column or JSON key holds which field of a hit."""

import re
from collections.abc import Collection, Sequence

from seamline.errors import UsageError, notes
from seamline.fields import FIELDS, LOGGED
from seamline.parse.names import pick, plain_name

_PLAIN = {name: [plain_name(alias) for alias in FIELDS[name].aliases.split()] for name in LOGGED}
# A nested key such as `size` is best taken from the side of the exchange that the field belongs to.
_REQUEST, _RESPONSE = ("request", "req", "client"), ("response", "resp", "res")
_LOOKS_LIKE = {name: field.resembles for name, field in FIELDS.items() if field.resembles}

Given = Sequence[tuple[str, str]]  # from --field: a field, and the name that holds it


def match_names(names: Sequence[str], given: Given = (), host_may_be_client: bool = True) -> dict[str, int]:
    """The index of the name that holds each field. A given name that is not there leaves the usual ones."""
    plain = [plain_name(name) for name in names]
    chosen = {field: pick(names, name, "") for field, name in given if _is_among(name, plain)}
    found = dict(chosen)
    nested = [[plain_name(part) for part in name.partition(".")[::2]] for name in names]
    for level in ("whole", "own side", "any side"):
        for field, usual in _PLAIN.items():
            side = _RESPONSE if FIELDS[field].of_response else _REQUEST
            inner = [key if level == "any side" or parent in side else "" for parent, key in nested]
            known = plain if level == "whole" else inner
            indices = (known.index(name) for name in usual if name in known)
            index = next((index for index in indices if index not in found.values()), None)
            if index is not None:
                found.setdefault(field, index)
    if "path" in chosen and "request" not in chosen:
        found.pop("request", None)
    if "request" in found:
        found.pop("path", None)
    # The Common Log Format's own name for the client is `host`.
    is_bare_host = "host" in found and "host" not in chosen and plain[found["host"]] == "host"
    if host_may_be_client and is_bare_host and "client" not in found:
        found["client"] = found.pop("host")
    return found


def check_given(names: Sequence[str], found: Collection[str], given: Given, where: str) -> None:
    """The inputs of one run may differ, so a given name need not be in each if a usual one is."""
    plain = [plain_name(name) for name in names]
    present = {field for field, name in given if _is_among(name, plain)}
    for field, name in given:
        if field not in found:
            raise UsageError(f"{where} has no {name!r} for the {field}; it has {', '.join(map(repr, names))}")
        if field not in present:
            notes.warning(f"{where}: the first lines have no {name!r} for the {field}")
    for field, sign in _LOOKS_LIKE.items():
        likely = [name for name in names if re.search(sign, plain_name(name))]
        if likely and field not in found:
            notes.warning(
                f"{where}: the {field} is taken as 0; if {likely[0]!r} holds it, give --field {field}=NAME"
            )


def _is_among(name: str, plain: Sequence[str]) -> bool:
    return plain_name(name) in plain or (name.isdecimal() and 1 <= int(name) <= len(plain))


def describes_hits(fields: Collection[str]) -> bool:
    return "time" in fields and ("request" in fields or "path" in fields)
