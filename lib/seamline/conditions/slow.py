"""The condition of the `slow` rule, such as `p95=1s`."""

import re

from seamline.conditions.language import parse_seconds
from seamline.errors import UsageError, excerpt
from seamline.options.alerts import Slow


def parse_slow(text: str) -> Slow:
    if not (found := re.fullmatch(r"(?i)\s*p(\d+(?:\.\d+)?)\s*[=>](.*)", text)):
        raise UsageError(f"--slow takes a percentile and a time, such as p95=1s, not {excerpt(text)}")
    return Slow(float(found[1]), parse_seconds(found[2]))
