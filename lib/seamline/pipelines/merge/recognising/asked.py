"""What the options say about how stamps are written."""

import re
from dataclasses import dataclass

from seamline.errors import UsageError
from seamline.parse.layouts import SPELLINGS, Rivals, compile_layout, rivals_among
from seamline.pipelines.merge.recognising.anchors import (
    Anchor,
    CellAnchor,
    JsonKey,
    Pair,
    PrefixAnchor,
    home_of,
)
from seamline.pipelines.merge.recognising.prefixes import KEY

RECENT_EPOCH, ANY_EPOCH = ("%#s",), ("%s",)
# Besides the names of layouts, --input-format takes these.
TEXT, JSON, LOGFMT, CSV, CRI, DOCKER, SLOW_LOG, KEPT = KINDS = (
    "text", "json", "logfmt", "csv", "cri", "docker", "mysql-slow", "seamline",
)  # fmt: skip
LAYOUT_NAMES = tuple(dict.fromkeys(spelling.name for spelling in SPELLINGS))
_WHOLE_TABLE = rivals_among(SPELLINGS)


@dataclass(frozen=True)
class Asked:
    time_format: str | None = None
    time_field: str | None = None
    input_format: str | None = None

    def __post_init__(self) -> None:
        if self.time_format:
            compile_layout(self.time_format)
        if self.input_format not in (None, *KINDS, *LAYOUT_NAMES):
            known = ", ".join([*KINDS, *LAYOUT_NAMES])
            raise UsageError(f"unknown input format {self.input_format!r}; use one of {known}")

    def __str__(self) -> str:
        options = ("--time-format", "--time-field", "--input-format")
        values = (self.time_format, self.time_field, self.input_format)
        return " and ".join(f"{name} {value!r}" for name, value in zip(options, values, strict=True) if value)

    @property
    def is_exact(self) -> bool:
        """Whether the user has vouched for the stamps, so that they need no other proof."""
        return bool(self.time_format or self.time_field)

    @property
    def table(self) -> list[Rivals]:
        if self.time_format:  # anchors step over punctuation, so a given format starts after its own
            return [(re.sub(r"^[^\w%]+", "", self.time_format),)]
        if self.input_format in LAYOUT_NAMES:
            return rivals_among([one for one in SPELLINGS if one.name == self.input_format])
        return _WHOLE_TABLE

    @property
    def named_table(self) -> list[Rivals]:
        """A field that is named as a time may hold an epoch number of any size."""
        return [*self.table, ANY_EPOCH] if RECENT_EPOCH in self.table else self.table

    def may_be(self, kind: str) -> bool:
        """Whether a file may be taken for a kind that its lines have the looks of."""
        return self.input_format == kind or not (self.input_format in KINDS or self.is_exact)

    def allows(self, anchor: Anchor) -> bool:
        home = home_of(anchor)
        is_pair = isinstance(home, Pair) or (isinstance(home, PrefixAnchor) and home.way == KEY)
        kinds = {JSON: isinstance(home, JsonKey), CSV: isinstance(home, CellAnchor), LOGFMT: is_pair}
        return (kinds | {TEXT: isinstance(home, PrefixAnchor)}).get(self.input_format or "", True)
