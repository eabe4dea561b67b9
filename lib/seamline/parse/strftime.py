"""The directives of a strftime format, and whether they can give an instant. It needs no kernel."""

import re
from collections.abc import Sequence

_SHORTHANDS = {"%F": "%Y-%m-%d", "%T": "%H:%M:%S", "%D": "%m/%d/%y", "%R": "%H:%M", "%r": "%I:%M:%S %p"}
_SHORTHANDS |= {"%c": "%a %b %e %H:%M:%S %Y", "%x": "%m/%d/%y", "%X": "%H:%M:%S", "%t": " "}
FRACTIONS = ("%f", "%N", "%L")
# The directives that give each part of a stamp.
_PARTS = {
    "year": ("%Y", "%y", "%s", "%#s"),
    "month": ("%m", "%b", "%B", "%h", "%j", "%s", "%#s"),
    "day": ("%d", "%e", "%j", "%s", "%#s"),
    "hour": ("%H", "%I", "%k", "%l", "%s", "%#s"),
    "minute": ("%M", "%s", "%#s"),
    "second": ("%S", "%#S", "%s", "%#s"),
}
_TOKEN = re.compile(r"%[-#~.:]?\d?.?|\s+|.", re.DOTALL)


def parts_of(strftime: str) -> set[str]:
    """The parts of a stamp that a format gives, from `year` to `second`."""
    tokens = set(tokens_of(strftime))
    return {part for part, directives in _PARTS.items() if tokens.intersection(directives)}


def tokens_of(strftime: str) -> list[str]:
    expanded = re.sub("%.", lambda found: _SHORTHANDS.get(found[0], found[0]), strftime.strip())
    expanded = re.sub(r"%s\.?%\d?[fNL]", "%s", expanded)  # an epoch number takes its own fraction
    # Seconds may have a fraction that the format does not mention, unless another number could follow.
    expanded = re.sub(r"%S(?![.,]|:?%(?!:?[zZpP]))", "%S%.f", expanded)
    return [re.sub(r"^%[-\d]", "%", token) for token in _TOKEN.findall(expanded)]


def fault_in(tokens: Sequence[str]) -> str | None:
    """What would make a format give wrong instants."""
    for part in ("day", "month"):
        if not set(tokens).intersection(_PARTS[part]):
            return f"has no {part}"
    if tokens.count("%m") > 1 or tokens.count("%M") > 1:
        return "mixes up %m, the month, and %M, the minute"
    if "%j" in tokens and not set(tokens).intersection(_PARTS["year"]):
        return "has a day of the year but no year"
    if {"%I", "%l"}.intersection(tokens) and not {"%p", "%P"}.intersection(tokens):
        return "has a 12-hour clock but no %p"
    return None
