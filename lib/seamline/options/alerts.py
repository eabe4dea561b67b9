"""The options of the alert rules."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from seamline.errors import UsageError
from seamline.options.values import DAY, field_named, require

OFFENDING_FIELDS = ("client", "subnet")  # whose alerts name addresses
RANGE_FORMS = ("range", "cidr", "count", "ipset", "nft")  # which list those
_MOST_SPIKE = 1000
# The other rules, and the columns that their sums have beside a field.
_RESERVED = "traffic errors floor slow spike pace enters leaves series due shift late use"


class Slow(NamedTuple):
    """The latency that a percentile must not pass."""

    percentile: float
    seconds: float


@dataclass(frozen=True)
class AlertOptions:
    window: int = 120
    threshold: float = 10
    error_share: float | None = None
    error_min_hits: int = 100
    floor: float | None = None
    per: tuple[tuple[str, float], ...] = ()
    hold: int = 0
    slow: Slow | None = None
    spike: float | None = None

    def __post_init__(self) -> None:
        require(1 <= self.window <= DAY, f"the window must be from 1 to {DAY} seconds")
        rates = [self.threshold, self.floor or 0, *(rate for _, rate in self.per)]
        require(all(0 <= rate <= 1e12 for rate in rates), "a rate must be from 0 to 1e12 requests a second")
        require(
            self.error_share is None or 0 <= self.error_share < 1,
            "the error share must be from 0 to under 1, such as 0.05 or 5%",
        )
        if self.slow:
            require(0 < self.slow.percentile <= 100, "the percentile of --slow must be above 0 and up to 100")
            require(0 <= self.slow.seconds <= DAY, "the time of --slow must be from 0 to a day")
        require(
            self.spike is None or 1 <= self.spike <= _MOST_SPIKE,
            f"--spike is a multiple of the usual rate, from 1 to {_MOST_SPIKE}",
        )
        scopes = [scope for scope, _ in self.per]
        for scope in set(scopes) & set(_RESERVED.split()):
            raise UsageError(f"--per {scope}: the alerts use that name; give the field another with --add")
        require(len(set(scopes)) == len(scopes), "give one threshold for each field")
        require(
            self.hold >= 0 and self.error_min_hits >= 1, "hold must not be negative, nor error_min_hits 0"
        )

    def with_fields_among(self, known: Sequence[str]) -> "AlertOptions":
        """The fields of `per`, spelt as results spell them."""
        return replace(self, per=tuple((field_named(name, known, "--per"), rate) for name, rate in self.per))

    def require_offenders(self) -> None:
        require(
            any(name in OFFENDING_FIELDS for name, _ in self.per),
            "a range format lists the clients and subnets whose alert fired, "
            "so it needs --per client=RATE or --per subnet=RATE",
        )
