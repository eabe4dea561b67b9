"""The options of the alert rules."""

from dataclasses import dataclass

from seamline.fields import SCOPES
from seamline.options.values import DAY, require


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
        require(1 <= self.window <= DAY, f"the window must be from 1 to {DAY} seconds")
        rates = [self.threshold, self.floor or 0, *(rate for _, rate in self.per)]
        require(all(0 <= rate <= 1e12 for rate in rates), "a rate must be from 0 to 1e12 requests a second")
        require(
            self.error_share is None or 0 <= self.error_share < 1,
            "the error share must be from 0 to under 1, such as 0.05 or 5%",
        )
        scopes = [scope for scope, _ in self.per]
        require(set(scopes) <= set(SCOPES), f"a per-scope threshold is for one of {', '.join(SCOPES)}")
        require(len(set(scopes)) == len(scopes), "give one threshold for each scope")
        require(
            self.hold >= 0 and self.error_min_hits >= 1, "hold must not be negative, nor error_min_hits 0"
        )
