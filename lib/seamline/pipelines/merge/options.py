"""The options of merge."""

import re
from dataclasses import dataclass, field
from fnmatch import fnmatch
from fractions import Fraction
from functools import lru_cache
from os.path import basename

from seamline.errors import UsageError
from seamline.options import TimeOptions

FORMS = ("text", "jsonl", "csv", "parquet")

# A level is its place here, and 0 is none. Each has the words that logs use for it.
LEVELS = ("", "trace", "debug", "info", "warn", "error", "fatal")
LEVEL_WORDS = (
    "",
    "trace finest finer verbose silly trc vrb trac",
    "debug fine dbg debu",
    "info information informational notice note config log inf",
    "warn warning wrn",
    "error severe err erro eror",
    "fatal critical crit alert emerg emergency panic ftl crt fata",
)

_NANOS = {"ns": 1, "us": 10**3, "ms": 10**6, "s": 10**9, "m": 60 * 10**9, "h": 3600 * 10**9}
_NANOS |= {"min": _NANOS["m"], "d": 24 * _NANOS["h"], "": _NANOS["s"]}
_AMOUNT = re.compile(r"(\d+(?:\.\d+)?) ?(ns|us|ms|min|[smhd]|$)")
_LONGEST_SHIFT = 36_525 * _NANOS["d"]


@dataclass(frozen=True)
class Selection:
    """Which records are kept. A record needs one of `grep`, if there are any, and none of `grep_not`."""

    grep: tuple[str, ...] = ()
    grep_not: tuple[str, ...] = ()
    ignore_case: bool = False
    level: str | None = None

    def __post_init__(self) -> None:
        if self.level is not None and not self.least_level:
            raise UsageError(f"{self.level!r} is not a level; use one of {', '.join(LEVELS[1:])}")

    @property
    def least_level(self) -> int:
        name = str(self.level).lower()
        return next((level for level, words in enumerate(LEVEL_WORDS) if name in words.split()), 0)


@dataclass(frozen=True)
class MergeOptions:
    times: TimeOptions = field(default_factory=TimeOptions)
    show_source: bool = False
    explain: bool = False
    column: str | None = None  # of a DataFrame, that holds its lines
    selection: Selection = field(default_factory=Selection)
    shifts: tuple[str, ...] = ()
    input_format: str | None = None
    skip: tuple[str, ...] = ()
    shows_levels: bool = True  # whether the result has a use for each record's level

    def __post_init__(self) -> None:
        for rule in self.shifts:
            _nanoseconds(rule.rpartition("=")[2])

    @property
    def needs_levels(self) -> bool:
        return self.shows_levels or self.explain or self.selection.level is not None

    def shift_of(self, name: str) -> int:
        """In nanoseconds: that of the first glob that matches a file, else the last with no glob."""
        rules = [rule.rpartition("=")[::2] for rule in self.shifts]
        matching = [shift for glob, shift in rules if is_named(name, glob)]
        return _nanoseconds([*matching, *(shift for glob, shift in reversed(rules) if not glob), "0"][0])


def is_named(name: str, glob: str) -> bool:
    return fnmatch(name, glob) or fnmatch(basename(name), glob)


@lru_cache(64)  # it is asked for every file
def _nanoseconds(shift: str) -> int:
    text = shift.strip().lower()
    size = text[1:] if text.startswith(("+", "-")) else text
    amounts = _AMOUNT.findall(size)
    has_bare_part = len(amounts) > 1 and not amounts[-1][1]
    if not amounts or has_bare_part or _AMOUNT.sub("", size).strip():
        raise UsageError(f"{shift!r} is not a shift; write it as -40s, 250ms, +1h30m or 2d")
    nanos = int(sum(Fraction(number) * _NANOS[unit] for number, unit in amounts))
    if nanos > _LONGEST_SHIFT:
        raise UsageError(f"the shift {shift!r} is more than 100 years")
    return -nanos if text.startswith("-") else nanos
