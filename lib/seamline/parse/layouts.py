"""The table of stamp layouts, and their translation from strftime into the parser's steps.

Beyond strftime, a pattern may hold:
    %/  any of - . /                %_  spaces, or T or a mark between date and time
    %.f a fraction, if present      %#S a colon and seconds, if present
    %#z a zone, if attached         %~z a zone, if attached or after spaces
    %#p AM or PM, if present        %#a a weekday, if present
    %#s an epoch number from this century
    %~p a marker of the half of the day that comes before the hour, if present
"""

import functools
import re
from typing import NamedTuple

from seamline.errors import SeamlineError, UsageError
from seamline.parse import stamps as step
from seamline.parse.stamps import BEFORE_NAME, OPTIONAL, RECENT, SPACED, TWO_DIGITS, Layout
from seamline.parse.strftime import FRACTIONS, HALVES, fault_in, parts_of, tokens_of


class Spelling(NamedTuple):
    """One way to write a stamp. In the pattern, {} stands for the time of day.

    Every sample is 15:04:05 UTC on 13 March 2024, or on 13 March alone, and may have a fraction.
    """

    name: str  # for --input-format
    pattern: str
    samples: tuple[str, ...]
    rival: bool = False  # whether it reads the same text as the spelling above it, in another way


def _spelling(name: str, pattern: str, *samples: str, rival: bool = False) -> Spelling:
    return Spelling(name, pattern, samples, rival)


# In order of preference.
SPELLINGS = [
    _spelling(
        "iso", "%Y%/%m%/%d%_{}",
        "2024-03-13T17:04:05.123456789+02:00", "2024-03-13 15:04:05,250", "2024-03-13 08:04:05 PDT",
        "2024/03/13 15:04:05", "2024-03-13 16:04:05 Europe/Berlin", "2024-03-13\u00a015:04:05",
        "2024/3/13 下午 3:04:05", "2024年3月13日 午後3:04:05", "2024. 3. 13. 오후 3:04:05",
    ),
    _spelling(
        "clf", "%#a%d%_%b%_%Y%_{}",
        "13/Mar/2024:08:04:05 -0700", "Wed, 13 Mar 2024 15:04:05 GMT", "14-Mar-2024 00:04:05 Asia/Tokyo",
        "Mittwoch, 13. März 2024 um 15:04:05", "mer. 13 mars 2024 15:04:05", "13-mrt-2024 15:04:05.250",
        "quarta-feira, 13 de março de 2024 15:04:05",
    ),
    _spelling(
        "java", "%#a%b%_%d%_%Y%_{}",
        "Mar 13, 2024 3:04:05\u202fPM", "mar 13, 2024 3:04:05 p.\u00a0m.", "3月 13, 2024 3:04:05 午後",
        "三月 13, 2024 3:04:05 下午", "März 13, 2024 3:04:05 NACHM.", "Mar 13, 2024 @ 15:04:05.250",
    ),
    _spelling("ctime", "%#a%b %d {} %Y", "Wed Mar 13 15:04:05.250000 2024", "Wed Mar 13 16:04:05 CET 2024"),
    _spelling("ctime", "%#a%d%_%b {} %Y", "Mi 13. Mär 16:04:05 CET 2024"),
    _spelling("year-first", "%Y%_%b%_%d%_{}", "2024 Mar 13 15:04:05"),
    _spelling("sophos", "%Y:%m:%d%_{}", "2024:03:13-15:04:05"),
    _spelling("day-first", "%d.%m.%Y%_{}", "13.03.2024 15:04:05"),
    _spelling("day-first", "%d%/%m%/%Y%_{}", "13/03/2024 3:04:05 p. m.", "13-3-2024, 15:04:05"),
    _spelling("month-first", "%m%/%d%/%Y%_{}", "3/13/2024 3:04:05 PM", rival=True),
    _spelling("day-first", "%d.%m.%y%_{}", "13.03.24 15:04:05"),
    _spelling("day-first", "%d%/%m%/%y%_{}", "13/03/24 15:04:05"),
    _spelling("month-first", "%m%/%d%/%y%_{}", "03/13/24 15:04:05", rival=True),
    _spelling("year-first", "%y%/%m%/%d%_{}", "24/03/13 15:04:05", rival=True),
    _spelling("day-first", "%d%/%b%/%y%_{}", "13-MAR-24 15:04:05"),
    _spelling("glog", "%Y%m%d%_{}", "20240313 15:04:05.000250"),
    _spelling("compact", "%Y%m%d%_%H%M%S%.f%#z", "20240313T150405Z"),
    _spelling("compact", "%Y%m%d%H%M%S%.f%#z", "20240313150405"),
    # The century tells log4j's from an epoch number of that length.
    _spelling("compact", "20%y%m%d%H%M%S%f", "20240313150405250"),
    _spelling("iso", "%Y-%m-%d%_%H%/%M%/%S%.f%#z", "2024-03-13-15.04.05.250000"),
    _spelling("day-first", "%d%/%m%/%Y%_%H.%M.%S%.f", "13.3.2024 15.04.05", "13/03/2024 15.04.05"),
    _spelling("compact", "%y%m%d %H%M%S%.f", "240313 150405"),
    _spelling("compact", "%y%m%d {}", "240313 15:04:05"),
    _spelling("syslog", "%#a%b %d {}", "Mar 13 15:04:05", "Mär 13 15:04:05", "mars 13 15:04:05"),
    _spelling("syslog", "%#a%d%_%b {}", "13 Mar 15:04:05.250"),
    _spelling("syslog", "%b-%d {}", "Mar-13 15:04:05.250"),
    _spelling("glog", "%m%d {}", "0313 15:04:05.000250"),
    _spelling("chrome", "%m%d/%H%M%S%.f", "0313/150405.250"),
    _spelling("android", "%m-%d {}", "03-13 15:04:05.250"),
    _spelling("day-first", "%d/%m {}", "13/03 15:04:05"),
    _spelling("month-first", "%m/%d {}", "03/13 15:04:05", rival=True),
    _spelling("epoch", "%#s", "1710342245.25", "1710342245250", "1710342245000000007"),
]  # fmt: skip
ANY_TIME = "%~p%H:%M%#S%.f%#p%~z"

# The patterns of spellings that read one text in different ways; mostly there is just one.
Rivals = tuple[str, ...]


def rivals_among(spellings: list[Spelling]) -> list[Rivals]:
    rows: list[Rivals] = []
    for spelling in spellings:
        has_rival = spelling.rival and SPELLINGS[SPELLINGS.index(spelling) - 1] in spellings
        rows.append((*(rows.pop() if has_rival else ()), spelling.pattern))
    return rows


def has_rival(layout: Layout) -> bool:
    """Whether its day and month could be read in another order."""
    contested = (one for rivals in rivals_among(SPELLINGS) if len(rivals) > 1 for one in rivals)
    return any(layout.pattern.startswith(pattern.partition("{}")[0]) for pattern in contested)


DATED = rivals_among([one for one in SPELLINGS if re.search("%[Yy]", one.pattern)])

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
    "%~p": (step.EARLY_HALF, 0),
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
_HALF = "|".join(HALVES)
_WRITTEN_TIME = re.compile(
    rf"((?:{_HALF})\s*)?(?<!\d)\d?\d:\d\d(:\d\d)?(?:[.,]\d+)?(\s*(?:(?i:[ap]\.?\s?m\b\.?)|{_HALF}))?"
    r"( ?(?:[A-Z]\w+/|(?:Z\b|[+-]\d\d[:\d]*|[A-Z]{3,4}\b)\]?))?"
)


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
            argument |= TWO_DIGITS if operation == step.SECOND and packed else 0
            argument |= BEFORE_NAME if tokens[index : index + 2] == ["%#a", "%b"] else 0
            steps.append(operation | argument << 8)
        elif token.startswith("%"):
            raise UsageError(f"the time format {strftime!r} has {token!r}, which is not supported")
        elif token.isspace():
            steps.append(step.SPACES)
        else:
            steps.extend(step.LITERAL | value << 8 for value in token.encode())
    if fault := fault_in(tokens):
        raise UsageError(f"the time format {strftime!r} {fault}; write it like '%Y-%m-%d %H:%M:%S'")
    return Layout(strftime, (*steps, step.END), has_year="year" in parts_of(strftime))


def layouts_of(rivals: Rivals, time: str = ANY_TIME) -> list[Layout]:
    return [compile_layout(pattern.replace("{}", time)) for pattern in rivals]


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
    time = _WRITTEN_TIME.search(text)
    early, seconds, half, zone = time.groups("") if time else ("", "", "", "")
    spaced = zone.startswith(" ")
    is_own_zone = not spaced or zone.endswith(("]", "/"))
    parts = {
        "%#a": f"%a{weekday[1]}" if weekday[0] else "",
        "%H": "%I" if early or (half and "%#p" in plain) else "%H",
        "%#S": seconds and ":%S",
        "%#p": half and " %p",
        "%#z": " " * spaced + "%z" if zone and is_own_zone else "",
        "%~z": " %z" if spaced else zone and "%z",
        "%#s": "%s",
        "%.f": "",
        "%~p": early and "%p" + " " * early.endswith(" "),
    }
    return re.sub(r"%[#~.]?.", lambda found: parts.get(found[0], found[0]), plain)
