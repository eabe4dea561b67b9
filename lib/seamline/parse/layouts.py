"""The table of stamp layouts, and their translation from strftime into the parser's steps.

Beyond strftime, a pattern may hold:
    %/  any of - . /                %_  spaces, or T or a mark between date and time
    %.f a fraction, if present      %#S a colon and seconds, if present
    %#z a zone, if attached         %~z a zone, if attached or after spaces
    %#p AM or PM, if present        %#a a weekday, if present
    %#s an epoch number from this century
"""

import functools
import re

from seamline.errors import SeamlineError, UsageError
from seamline.parse import stamps as step
from seamline.parse.stamps import OPTIONAL, RECENT, SPACED, TWO_DIGITS, Layout
from seamline.parse.strftime import FRACTIONS, fault_in, parts_of, tokens_of

COMPACT = ("20%y%m%d%H%M%S%f",)  # log4j's; the century tells it from an epoch number of that length
# In order of preference; {} stands for the time of day. Patterns in one row are rival readings of one text.
DATED: list[tuple[str, ...]] = [
    ("%Y%/%m%/%d%_{}",),
    ("%#a%d%_%b%_%Y%_{}",),
    ("%#a%b%_%d%_%Y%_{}",),
    ("%#a%b %d {} %Y",),
    ("%Y%_%b%_%d%_{}",),
    ("%d.%m.%Y%_{}",),
    ("%d%/%m%/%Y%_{}", "%m%/%d%/%Y%_{}"),
    ("%d.%m.%y%_{}",),
    ("%d%/%m%/%y%_{}", "%m%/%d%/%y%_{}", "%y%/%m%/%d%_{}"),
    ("%d%/%b%/%y%_{}",),
    ("%Y%m%d%_{}",),
    ("%Y%m%d%_%H%M%S%.f%#z",),
    ("%Y%m%d%H%M%S%.f%#z",),
    COMPACT,
    ("%Y-%m-%d%_%H%/%M%/%S%.f%#z",),
    ("%y%m%d %H%M%S%.f",),
    ("%y%m%d {}",),
]
YEARLESS: list[tuple[str, ...]] = [
    ("%#a%b %d {}",),
    ("%#a%d%_%b {}",),
    ("%m%d {}",),
    ("%m-%d {}",),
    ("%d/%m {}", "%m/%d {}"),
]
ANY_TIME = "%H:%M%#S%.f%#p%~z"

_NUMBERS = {
    "%Y": (step.YEAR, 4, 4),
    "%y": (step.SHORT_YEAR, 2, 2),
    "%m": (step.MONTH, 1, 2),
    "%j": (step.DAY_OF_YEAR, 1, 3),
    "%M": (step.MINUTES, 1, 2),
    **dict.fromkeys(["%d", "%e"], (step.DAY_OF_MONTH, 1, 2)),
    **dict.fromkeys(["%H", "%I", "%k", "%l"], (step.HOURS, 1, 2)),
}
_OTHERS = {
    "%S": (step.SECOND, 0),
    "%#S": (step.SECOND, OPTIONAL),
    "%.f": (step.ANY_FRACTION, 0),
    "%#z": (step.ZONE, OPTIONAL),
    "%~z": (step.ZONE, OPTIONAL | SPACED),
    "%#p": (step.HALF, OPTIONAL),
    "%s": (step.EPOCH, 0),
    "%#s": (step.EPOCH, RECENT),
    "%#a": (step.WEEKDAY, OPTIONAL),
    "%/": (step.DATE_MARK, 0),
    "%_": (step.GAP, 0),
    "%%": (step.LITERAL, ord("%")),
    **dict.fromkeys(FRACTIONS, (step.FRACTION, 0)),
    **dict.fromkeys(["%z", "%:z", "%Z"], (step.ZONE, 0)),
    **dict.fromkeys(["%b", "%B", "%h"], (step.MONTH_NAME, 0)),
    **dict.fromkeys(["%a", "%A"], (step.WEEKDAY, 0)),
    **dict.fromkeys(["%p", "%P"], (step.HALF, 0)),
}


class AmbiguousDates(SeamlineError):
    """The stamps read equally well day-first and month-first."""


@functools.cache
def compile_layout(strftime: str) -> Layout:
    tokens = tokens_of(strftime)
    numeric = [token in _NUMBERS or token in ("%S", "%#S") for token in ["", *tokens, ""]]
    steps = []
    for index, token in enumerate(tokens):
        packed = numeric[index] or numeric[index + 2]  # digits with nothing between have fixed widths
        if token in _NUMBERS:
            part, fewest, most = _NUMBERS[token]
            steps.append(step.NUMBER | (part | (most if packed else fewest) << 4 | most << 8) << 8)
        elif token in _OTHERS:
            operation, argument = _OTHERS[token]
            steps.append(
                operation | (argument | (TWO_DIGITS if operation == step.SECOND and packed else 0)) << 8
            )
        elif token.startswith("%"):
            raise UsageError(f"the time format {strftime!r} has {token!r}, which is not supported")
        elif token.isspace():
            steps.append(step.SPACES)
        else:
            steps.extend(step.LITERAL | value << 8 for value in token.encode())
    if fault := fault_in(tokens):
        raise UsageError(f"the time format {strftime!r} {fault}; write it like '%Y-%m-%d %H:%M:%S'")
    return Layout(strftime, (*steps, step.END), has_year="year" in parts_of(strftime))


def spelled(layout: Layout, example: bytes) -> str:
    """A layout in plain strftime, with the marks and optional parts that an example of it has."""
    text = example.decode(errors="replace").strip()
    weekday = re.match(r"(?i)(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*(,? *)|", text)
    assert weekday
    marks = iter(re.findall(r"(?<=\d)T(?=\d)|[\W_]+", text[weekday.end() :]))

    def mark(found: re.Match[str]) -> str:
        written = next(marks, " ")
        return written if found[0].startswith("%") else found[0]

    plain = re.sub(r"%[/_]|(?<=[a-zA-Z])[-./ ]", mark, layout.pattern)
    time = re.search(
        r"(?<!\d)\d?\d:\d\d(:\d\d)?(?:[.,]\d+)?(\s*(?i:[ap]m)\b)?( ?(?:Z\b|[+-]\d\d|[A-Z]{3,4}\b))?", text
    )
    seconds, half, zone = time.groups("") if time else ("", "", "")
    spaced = zone.startswith(" ")
    parts = {
        "%#a": f"%a{weekday[1]}" if weekday[0] else "",
        "%H": "%I" if half and "%#p" in plain else "%H",
        "%#S": seconds and ":%S",
        "%#p": half and " %p",
        "%#z": "" if spaced else zone and "%z",
        "%~z": " %z" if spaced else zone and "%z",
        "%#s": "%s",
        "%.f": "",
    }
    return re.sub(r"%[#~.]?.", lambda found: parts.get(found[0], found[0]), plain)
