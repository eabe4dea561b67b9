"""Zones, times, durations and shares, as users write them."""

import functools
import re
from collections.abc import Sequence
from datetime import UTC, date, datetime, timedelta, timezone, tzinfo
from fractions import Fraction
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError, available_timezones

from seamline.errors import UsageError, excerpt

DAY = 86_400
_FIELD_SPELLINGS = {"referer": "referrer"}  # as HTTP has it
_AGO = re.compile(r"(?i)[\d.]+ ?(?:s|m|min|h|d)")  # without a unit, a number is a date or epoch seconds


def require(condition: bool, message: str) -> None:
    if not condition:
        raise UsageError(message)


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


def parse_time(value: str | date | timedelta | None) -> datetime | None:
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
    if not isinstance(value, datetime | None):
        value = datetime(value.year, value.month, value.day, tzinfo=UTC)
    return value if value is None or value.tzinfo else value.replace(tzinfo=UTC)


def parse_duration(value: int | str | timedelta) -> int:
    """Whole seconds, from a number of them, a timedelta, or text such as 90s, 5m, 1h or 7d."""
    text = str(value.total_seconds() if isinstance(value, timedelta) else value)
    if found := re.fullmatch(r"(?i)(\d+(?:\.\d+)?) ?(|s|m|min|h|d)", text.strip()):
        seconds = Fraction(found[1]) * {"m": 60, "h": 3600, "d": DAY}.get(found[2][:1].lower(), 1)
        if seconds.denominator == 1:
            return int(seconds)
    raise UsageError(f"{text!r} is not a whole number of seconds; write it as 90, 5m, 1h or 7d")


def field_named(name: str, known: Sequence[str], option: str) -> str:
    """The field that a user means, in any letter case."""
    wanted = _FIELD_SPELLINGS.get(name.strip().lower(), name.strip().lower())
    for field in known:
        if field.lower() in (name.strip().lower(), wanted):
            return field
    raise UsageError(f"{option}: {excerpt(name)} is not one of the fields {', '.join(known)}")


def parse_share(value: float | str | None) -> float | None:
    try:
        is_percent = isinstance(value, str) and value.endswith("%")
        return None if value is None else float(str(value)[:-1]) / 100 if is_percent else float(value)
    except (ValueError, TypeError):
        raise UsageError(f"{value!r} is not a share such as 0.05 or 5%") from None
