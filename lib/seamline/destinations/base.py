"""What a job hands to its destinations, and what a destination must do."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

from seamline.engines.base import Parts

if TYPE_CHECKING:
    import polars as pl

# A part's number and an item's place in it. A retried task gives the same item the same key.
Key = tuple[int, int]
Writer = Callable[[Key, Any], Any]


@dataclass(frozen=True)
class Form:
    """A text form. Tasks `encode` each item to bytes, which are written in order after the header.

    With `finish`, `encode` may return any small value, and the driver makes the text from all of them.
    """

    encode: Callable[[Any], Any]
    header: bytes = b""
    finish: Callable[[list[Any]], bytes] | None = None
    coloured: bool = False  # whether a terminal may obey its colour codes
    footer: bytes = b""


@dataclass(frozen=True)
class Output:
    """One table of a result, in order. `schema` is a function so that text output need not import Polars."""

    name: str
    parts: Parts[Any]
    rows: Callable[[Any], pl.DataFrame]
    schema: Callable[[], pl.Schema]
    # Beyond csv, jsonl and parquet, or in their place.
    forms: Mapping[str, Form] = field(default_factory=dict)
    count: Callable[[Any], Mapping[str, int]] = lambda _: {}  # what an item adds to the run's counts


@dataclass
class Run:
    """What a database records about a run. Secrets are already removed."""

    command: str
    inputs: list[str]
    dataset: str
    counts: dict[str, int] = field(default_factory=dict)
    started: datetime = field(default_factory=lambda: datetime.now(UTC))


class Destination(ABC):
    """Called in order: `open`, `writer` and `receive` for each output, `seal`, `publish`, `close`."""

    name: str  # for messages, without secrets
    streams = False  # whether its receipts are the result itself, and too big to gather at once
    connections: int | None = None  # a cap on the tasks that write at once

    @abstractmethod
    def takes(self, output: str) -> bool:
        """Whether it wants the output of this name."""

    @abstractmethod
    def open(self, run: Run) -> None:
        """Fail now, before the heavy work, if the result could not be written."""

    @abstractmethod
    def writer(self, output: Output) -> Writer:
        """What tasks call on each item. It is pickled, so it must not hold `self` or `output`."""

    @abstractmethod
    def receive(self, output: Output, receipt: Any) -> None:
        """Take what the writer returned, on the driver, in order."""

    def seal(self, run: Run) -> None:  # noqa: B027
        """Do all that can still fail, short of showing the result to readers."""

    @abstractmethod
    def publish(self, run: Run) -> None:
        """Show the whole result to readers."""

    def interrupt(self) -> None:  # noqa: B027
        """The run has failed or was stopped, so tasks that wait for a server should give up."""

    @abstractmethod
    def close(self) -> None:
        """Free what it holds, and remove whatever was not published. Also called after a failed `open`."""


@dataclass(frozen=True)
class Catalogue:
    """What a job can write: the output behind each form (the default first), and the tables for databases."""

    forms: Mapping[str, str]
    stored: Collection[str] = ()
    # The outputs that a folder takes in a table format, each in a folder of its own.
    in_folder: Collection[str] = ()
