"""The options of the range jobs."""

import re
from dataclasses import dataclass, field

from seamline.errors import UsageError
from seamline.options import ListOptions, Operation

FORMS = ("range", "cidr", "csv", "jsonl", "parquet", "count", "ipset", "nft")
SET_FORMS = ("range", "cidr", "csv", "jsonl", "parquet")
TABLE_FORMS = ("csv", "jsonl", "parquet")
DEFAULT_NAME = "seamline"


@dataclass(frozen=True)
class RangeOptions:
    operation: Operation
    lists: ListOptions = field(default_factory=ListOptions)
    name: str = DEFAULT_NAME  # of the firewall's sets
    no_store_input: bool = False
    skip: tuple[str, ...] = ()  # globs of files to leave out of folders

    def __post_init__(self) -> None:
        if not re.fullmatch(r"[A-Za-z]\w{0,23}", self.name, re.ASCII):
            raise UsageError("--name takes a letter and up to 23 more letters, digits or underscores")


@dataclass(frozen=True)
class LookupOptions:
    lists: ListOptions = field(default_factory=ListOptions)
    column: str | None = None  # that holds the addresses
    into: str = "label"
    skip: tuple[str, ...] = ()
