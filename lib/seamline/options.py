"""The options of each job. The CLI and the Python functions both build these, so they are checked here."""

import functools
import re
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from fnmatch import fnmatch
from fractions import Fraction
from os.path import basename
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError, available_timezones

from seamline.errors import UsageError
from seamline.fields import LOGGED
from seamline.fields import SCOPES as SCOPES

# The tables of traffic, in the order that the monitor writes the rows of one moment.
TABLES = ("reports", "networks", "clients", "alerts")
TABLE_FORMS = ("csv", "jsonl", "parquet")
COMPRESSIONS = ("gz", "bz2", "xz", "zst")
DAY = 86_400
MAX_REJECTS = 0.5  # the share of its lines that a batch run may reject
_AGO = re.compile(r"(?i)[\d.]+ ?(?:s|m|min|h|d)")  # without a unit, a number is a date or epoch seconds


def _require(condition: bool, message: str) -> None:
    if not condition:
        raise UsageError(message)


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

    def __post_init__(self) -> None:
        _require(
            len(self.columns) <= 2, "columns takes one column of ranges, or the two that hold their ends"
        )


@dataclass(frozen=True)
class Operation:
    """A test on the depth. Inputs from `first_minus` on are subtracted."""

    name: str
    at_least: int = 1
    count_by: str = "range"
    first_minus: int = 0

    def __post_init__(self) -> None:
        _require(self.at_least >= 1, "at_least must be 1 or more")
        _require(self.count_by in ("range", "input"), "count_by must be 'range' or 'input'")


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
        _require(self.year is None or 1970 <= self.year <= 2200, "year must be from 1970 to 2200")
        since, until = self.bounds
        _require(since < until, "since must be before until")

    @property
    def bounds(self) -> tuple[int, int]:
        """`since` and `until` in nanoseconds."""
        return _nanoseconds(self.since, -(2**63)), _nanoseconds(self.until, 2**63 - 1)

    def zone_of(self, name: str) -> str | None:
        """The zone of the first glob that matches a file, else the last zone with no glob."""
        rules = [rule.rpartition("=")[::2] for rule in self.zones]
        matching = [zone for glob, zone in rules if fnmatch(name, glob) or fnmatch(basename(name), glob)]
        return next(iter(matching + [zone for glob, zone in reversed(rules) if not glob]), None)


@functools.cache
def find_zone(name: str) -> tzinfo:
    """An IANA zone in any letter case, or an offset such as +02:00 or UTC-5."""
    if offset := re.fullmatch(r"(?i)(?:UTC|GMT)?([+-])([01]?\d)(?::?([0-5]\d))?", name):
        size = timedelta(hours=int(offset[2]), minutes=int(offset[3] or 0))
        return timezone(size if offset[1] == "+" else -size)
    try:
        return ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        for known in available_timezones():
            if known.lower() == name.lower():
                return ZoneInfo(known)
        raise UsageError(f"unknown time zone {name!r}; use a name such as Europe/Paris, or +02:00") from None


def parse_time(value: str | datetime | timedelta | None) -> datetime | None:
    """An ISO 8601 time or epoch seconds, in UTC unless it says otherwise, or a duration before now."""
    if isinstance(value, timedelta) or (isinstance(value, str) and _AGO.fullmatch(value)):
        now = datetime.now(UTC).replace(microsecond=0)
        return now - timedelta(seconds=min(parse_duration(value), now.timestamp()))
    if isinstance(value, str):
        try:
            is_epoch = value.isdecimal() and len(value) > 8
            value = (
                datetime.fromtimestamp(int(value), UTC) if is_epoch else datetime.fromisoformat(value.upper())
            )
        except (ValueError, OverflowError, OSError):
            raise UsageError(
                f"{value!r} is not a time; write it as 2024-03-01T10:00:00Z, or 10m for ten minutes ago"
            ) from None
    return value if value is None or value.tzinfo else value.replace(tzinfo=UTC)


def parse_duration(value: int | str | timedelta) -> int:
    """Whole seconds, from a number of them, a timedelta, or text such as 90s, 5m, 1h or 7d."""
    text = str(value.total_seconds() if isinstance(value, timedelta) else value)
    if found := re.fullmatch(r"(?i)(\d+(?:\.\d+)?) ?(|s|m|min|h|d)", text.strip()):
        seconds = Fraction(found[1]) * {"m": 60, "h": 3600, "d": DAY}.get(found[2][:1].lower(), 1)
        if seconds.denominator == 1:
            return int(seconds)
    raise UsageError(f"{text!r} is not a whole number of seconds; write it as 90, 5m, 1h or 7d")


def parse_share(value: float | str | None) -> float | None:
    try:
        is_percent = isinstance(value, str) and value.endswith("%")
        return None if value is None else float(str(value)[:-1]) / 100 if is_percent else float(value)
    except (ValueError, TypeError):
        raise UsageError(f"{value!r} is not a share such as 0.05 or 5%") from None


def _nanoseconds(moment: datetime | None, default: int) -> int:
    if moment is None:
        return default
    since_epoch = moment - datetime.fromtimestamp(0, UTC)
    return max(min(since_epoch // since_epoch.resolution * 1000, 2**63 - 1), -(2**63))


@dataclass(frozen=True)
class AlertOptions:
    window: int = 120
    threshold: float = 10
    error_share: float | None = None
    error_min_hits: int = 100
    floor: float | None = None
    per: tuple[tuple[str, float], ...] = ()
    hold: int = 0

    def __post_init__(self) -> None:
        _require(1 <= self.window <= DAY, f"the window must be from 1 to {DAY} seconds")
        rates = [self.threshold, self.floor or 0, *(rate for _, rate in self.per)]
        _require(all(0 <= rate <= 1e12 for rate in rates), "a rate must be from 0 to 1e12 requests a second")
        _require(
            self.error_share is None or 0 <= self.error_share < 1,
            "the error share must be from 0 to under 1, such as 0.05 or 5%",
        )
        scopes = [scope for scope, _ in self.per]
        _require(set(scopes) <= set(SCOPES), f"a per-scope threshold is for one of {', '.join(SCOPES)}")
        _require(len(set(scopes)) == len(scopes), "give one threshold for each scope")
        _require(
            self.hold >= 0 and self.error_min_hits >= 1, "hold must not be negative, nor error_min_hits 0"
        )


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

    def __post_init__(self) -> None:
        _require(1 <= self.interval <= 366 * DAY, "the interval must be from 1 second to 366 days")
        _require(self.top >= 1, "top must be 1 or more")
        _require({name for name, _ in self.fields} <= set(LOGGED), f"a field is one of {', '.join(LOGGED)}")


@dataclass(frozen=True)
class OutputOptions:
    to: tuple[str, ...] = ()
    format: str | None = None
    dataset: str | None = None
    connections: int = 8


@dataclass(frozen=True)
class MonitorOptions:
    lateness: int = 5
    from_start: bool = False
    state: str | None = None
    webhooks: tuple[str, ...] = ()
    view: bool = False  # whether a terminal gets the live view
    keeps_dataset: bool = False  # whether the state's dataset wins over the default name
