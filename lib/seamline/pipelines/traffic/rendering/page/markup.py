"""Values as HTML. Text from logs and lists reaches the page only through `text` and `plain`."""

import html
import re
from collections.abc import Mapping
from datetime import UTC, datetime, timedelta

from seamline.errors import inert
from seamline.options import DAY

LONGEST_TEXT = 200
_UNITS = ((DAY, "d"), (3600, "h"), (60, "min"), (1, "s"))
_RIGHT_TO_LEFT = "[\u0590-\u08ff\u200f\ufb1d-\ufdff\ufe70-\ufefc\U00010800-\U00010fff\U0001e800-\U0001efff]"
_RIGHT_TO_LEFT_WORDS = re.compile(f"{_RIGHT_TO_LEFT}+(?:[ \u200c\u200d]{_RIGHT_TO_LEFT}+)*")


def plain(stranger: str, limit: int = LONGEST_TEXT) -> str:
    """For a place that takes no elements."""
    return html.escape(inert(stranger[:limit]) + "…" * (len(stranger) > limit))


def text(stranger: str, limit: int = LONGEST_TEXT) -> str:
    """Hebrew and Arabic are set apart, or they would change places with the names and numbers beside them."""
    return _RIGHT_TO_LEFT_WORDS.sub(r"<bdi>\g<0></bdi>", plain(stranger, limit))


def time(second: int) -> str:
    moment = datetime.fromtimestamp(0, UTC) + timedelta(seconds=second)
    return f"<time>{moment:%Y-%m-%dT%H:%M:%SZ}</time>"


def duration(seconds: int) -> str:
    words = []
    for length, unit in _UNITS:
        count, seconds = divmod(seconds, length)
        words += [f"{count:,}&nbsp;{unit}"] if count else []
    return " ".join(words[:2]) or "0&nbsp;s"


def latency(seconds: float | None) -> str:
    if seconds is None:
        return "-"
    return f"{seconds * 1000:g}&nbsp;ms" if seconds < 1 else f"{seconds:,g}&nbsp;s"


def size(count: int) -> str:
    power = (len(str(count + count // 20_000)) - 1) // 3  # so that nothing is rounded to 1000.0
    return f"{count / 1000**power:.1f}&nbsp;{' kMGTPE'[power]}B" if power else f"{count}&nbsp;B"


def share(part: int, whole: int) -> str:
    """Only none is 0%, and only all is 100%."""
    if part in (0, whole):
        return "100%" if part else "0%"
    percent = f"{part / whole:.1%}"
    return {"0.0%": "&lt;0.1%", "100.0%": "&gt;99.9%"}.get(percent, percent)


def counted(count: int, noun: str) -> str:
    return f"{count:,}&nbsp;{noun}{'s' * (count != 1)}"


def terms(facts: Mapping[str, str]) -> str:
    return "".join(f"<div><dt>{name}</dt><dd>{value}</dd></div>" for name, value in facts.items())
