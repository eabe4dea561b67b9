"""The options of `top`."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from seamline.fields import GROUPS
from seamline.options.values import DAY, field_named, require

SORTS = ("hits", "bytes", "errors", "p50", "p95", "p99")
TABLE_ROWS, SUMMARY_ROWS = 10, 5  # the default of `top`


@dataclass(frozen=True)
class TopOptions:
    by: tuple[str, ...] = ()
    sort: str = "hits"
    top: int | None = None
    interval: int | None = None

    def __post_init__(self) -> None:
        require(self.sort in SORTS, f"sort is one of {', '.join(SORTS)}")
        require(self.sort == "hits" or bool(self.by), "--sort needs --by, as in --by path")
        require((self.top or 0) >= 0, "top must be 0, for all, or more")
        is_sound = self.interval is None or 1 <= self.interval <= 366 * DAY
        require(is_sound, "the interval must be from 1 second to 366 days")

    def with_known_fields(self, added: Sequence[str]) -> "TopOptions":
        names = (name for text in self.by for name in text.split(","))
        return replace(
            self, by=tuple(dict.fromkeys(field_named(name, (*GROUPS, *added), "--by") for name in names))
        )
