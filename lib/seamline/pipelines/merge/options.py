"""The options of merge."""

from dataclasses import dataclass, field

from seamline.options import TimeOptions

FORMS = ("text", "jsonl", "csv", "parquet")


@dataclass(frozen=True)
class MergeOptions:
    times: TimeOptions = field(default_factory=TimeOptions)
    show_source: bool = False
    explain: bool = False
    column: str | None = None  # of a DataFrame, that holds its lines
