"""The options of each job. The CLI and the Python functions both build these, so they are checked here."""

import re
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from fnmatch import fnmatch
from os.path import basename

from seamline.fields import FIELDS, GROUPS, LOGGED
from seamline.options.alerts import AlertOptions as AlertOptions
from seamline.options.values import DAY as DAY
from seamline.options.values import field_named as field_named
from seamline.options.values import find_zone as find_zone
from seamline.options.values import parse_duration as parse_duration
from seamline.options.values import parse_share as parse_share
from seamline.options.values import parse_time as parse_time
from seamline.options.values import require

# The tables of traffic, in the order that the monitor writes the rows of one moment.
TABLES = ("reports", "networks", "clients", "alerts")
HITS_TABLE = "hits"  # which only a batch run writes, and no database stores
TABLE_FORMS = ("csv", "jsonl", "parquet")
COMPRESSIONS = ("gz", "bz2", "xz", "zst")
# The columns that hits and results have beside their fields.
_OWN_COLUMNS = {"second", "nanos", "side", "pace", "start", "hits", "errors", "p50", "p95", "p99"}
_OWN_COLUMNS |= {"rank", "weight", "row", "part"}
MAX_REJECTS = 0.5  # the share of its lines that a batch run may reject


@dataclass(frozen=True)
class EngineOptions:
    engine: str = "auto"
    master: str | None = None
    memory: int | None = None


@dataclass(frozen=True)
class ListOptions:
    """How range inputs are read."""

    columns: tuple[str, ...] = ()
    label: str | None = None
    set_column: str | None = None
    skip_bad: bool = False
    allow_empty: bool = False
    explain: bool = False
    input_format: str | None = None

    def __post_init__(self) -> None:
        require(len(self.columns) <= 2, "columns takes one column of ranges, or the two that hold their ends")


@dataclass(frozen=True)
class Operation:
    """A test on the depth. Inputs from `first_minus` on are subtracted."""

    name: str
    at_least: int = 1
    count_by: str = "range"
    first_minus: int = 0

    def __post_init__(self) -> None:
        require(self.at_least >= 1, "at_least must be 1 or more")
        require(self.count_by in ("range", "input"), "count_by must be 'range' or 'input'")


@dataclass(frozen=True)
class TimeOptions:
    """How stamps are read, and which are kept."""

    time_format: str | None = None
    time_field: str | None = None
    zones: tuple[str, ...] = ()
    year: int | None = None
    since: datetime | None = None
    until: datetime | None = None

    def __post_init__(self) -> None:
        for rule in self.zones:
            find_zone(rule.rpartition("=")[2])
        require(self.year is None or 1970 <= self.year <= 2200, "year must be from 1970 to 2200")
        since, until = self.bounds
        require(since < until, "since must be before until")

    @property
    def bounds(self) -> tuple[int, int]:
        """`since` and `until` in nanoseconds."""
        return _nanoseconds(self.since, -(2**63)), _nanoseconds(self.until, 2**63 - 1)

    def zone_of(self, name: str) -> str | None:
        """The zone of the first glob that matches a file, else the last zone with no glob."""
        rules = [rule.rpartition("=")[::2] for rule in self.zones]
        matching = [zone for glob, zone in rules if fnmatch(name, glob) or fnmatch(basename(name), glob)]
        return next(iter(matching + [zone for glob, zone in reversed(rules) if not glob]), None)


def _nanoseconds(moment: datetime | None, default: int) -> int:
    if moment is None:
        return default
    micros = (moment - datetime.fromtimestamp(0, UTC)) // timedelta(microseconds=1)
    nanos: int = getattr(moment, "nanosecond", 0)  # pandas has them
    return max(min(micros * 1000 + nanos, 2**63 - 1), -(2**63))


@dataclass(frozen=True)
class TrafficOptions:
    interval: int = 10
    top: int = 10
    log_format: str | None = None
    fields: tuple[tuple[str, str], ...] = ()
    times: TimeOptions = field(default_factory=TimeOptions)
    alerts: AlertOptions = field(default_factory=AlertOptions)
    input_format: str | None = None
    explain: bool = False
    where: tuple[str, ...] = ()
    added: tuple[str, ...] = ()  # the names of the fields that `--add` makes

    def __post_init__(self) -> None:
        require(1 <= self.interval <= 366 * DAY, "the interval must be from 1 second to 366 days")
        require(self.top >= 1, "top must be 1 or more")
        require({name for name, _ in self.fields} <= set(LOGGED), f"a field is one of {', '.join(LOGGED)}")
        names = [name.lower() for name in self.added]
        for name in names:
            require(bool(re.fullmatch(r"[a-z]\w*", name, re.ASCII)), f"--add {name}=: name it with one word")
            is_taken = name in FIELDS or name in _OWN_COLUMNS or names.count(name) > 1
            require(not is_taken, f"--add {name}=: that name is taken; choose another")
        object.__setattr__(self, "alerts", self.alerts.with_fields_among((*GROUPS, *self.added)))


@dataclass(frozen=True)
class OutputOptions:
    to: tuple[str, ...] = ()
    format: str | None = None
    dataset: str | None = None
    connections: int = 8
