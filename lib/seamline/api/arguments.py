"""Arguments that several functions take, in the forms that Python's users give them."""

from collections.abc import Mapping
from datetime import timedelta
from typing import Any

from seamline.api.frames import Call, Input, listed
from seamline.errors import UsageError
from seamline.pipelines.ranges.recognising.spellings import is_entry

_EXAMPLES = {
    "add": '{"asn": "ASN.mmdb#autonomous_system_number"}',
    "fields": '{"client": "peer.address"}',
    "per": '{"client": 5}',
}


def adopted(call: Call, given: Input) -> list[Any]:
    """Paths, and the engine's own DataFrames."""
    _refuse_pairs(given)
    return [item if isinstance(item, str) else call.adopt(item) for item in listed(given)]


def _refuse_pairs(given: Input) -> None:
    """Rows of `(first, last)` would pass for two lone addresses each."""
    for item in given if isinstance(given, list | tuple) else ():
        if isinstance(given, list) and isinstance(item, list | tuple) and len(item) == 2:
            ends = [end for end in listed(item) if isinstance(end, str) and is_entry(end)]
            if len(ends) == 2 and not any(mark in end for end in ends for mark in "/-"):
                raise UsageError(
                    f"{item!r} could be two addresses or a range; write '{ends[0]}-{ends[1]}', "
                    "or give one flat list of addresses"
                )
        _refuse_pairs(item)


def mapping_at(settings: Mapping[str, Any], keyword: str) -> Mapping[str, Any]:
    if not isinstance(given := settings.get(keyword), Mapping | None):
        raise UsageError(f"{keyword}= takes a name for each value, as in {keyword}={_EXAMPLES[keyword]}")
    return given or {}


def glob_rules(given: Any) -> tuple[str, ...]:
    """As the CLI takes them: `[GLOB=]VALUE`."""
    if isinstance(given, Mapping):
        return tuple(f"{glob}={_text(value)}" for glob, value in given.items())
    return tuple(map(_text, listed(given)))


def _text(value: object) -> str:
    return f"{value // timedelta.resolution}us" if isinstance(value, timedelta) else str(value)
