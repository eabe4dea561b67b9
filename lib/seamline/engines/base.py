"""What a pipeline may ask of an engine."""

from __future__ import annotations

import shutil
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, Self, TypeVar

if TYPE_CHECKING:
    import narwhals as nw
    import polars as pl

Item = TypeVar("Item")
Made = TypeVar("Made")
Step = Callable[[int, Iterator[Item]], Iterable[Made]]
Kernel = Callable[["pl.Series"], "pl.Series"]  # row for row
TableKernel = Callable[["pl.Series"], "pl.DataFrame"]

MIB = 1 << 20


class Parts(ABC, Generic[Item]):
    """A lazy collection of items in numbered parts. A part is one task, and its items stay in order.

    Items are big: a block of packed ranges, a slice of a log, a table. A part with no items does not exist.
    """

    @property
    def is_stream(self) -> bool:
        """Whether the items never end. Then only `transform` and `frame` apply."""
        return False

    @abstractmethod
    def transform(self, step: Step[Item, Made]) -> Parts[Made]:
        """Apply a step to each part's number and items. Consecutive steps run in one task."""

    @abstractmethod
    def shuffle(self: Parts[tuple[int, Made]], count: int) -> Parts[Made]:
        """Send each item to the part that it names. Items arrive in no particular order."""

    @abstractmethod
    def keep(self, summarise: Callable[[Item], Made]) -> tuple[Parts[Item], list[Made]]:
        """Compute the items now and hold them. Only their summaries come to the driver, in order.

        An item that is lost is made again, and refused if it differs. So steps that read input must give
        equal items each time, with their rows in the same order, and the steps after this one read no input.
        """

    @abstractmethod
    def collect(self) -> list[Item]:
        """Bring small items to the driver at once, in order."""

    @abstractmethod
    def stream(self) -> Iterator[Item]:
        """Bring the items to the driver in order, a few at a time."""

    @abstractmethod
    def frame(self: Parts[pl.DataFrame], schema: pl.Schema) -> nw.LazyFrame[Any]:
        """The items as one of the engine's own DataFrames, whose rows no later change of input can alter."""

    def throttle(self, tasks: int) -> Parts[Item]:
        """The same items, with at most this many tasks at work on the steps that follow."""
        return self

    def map(self, function: Callable[[Item], Made]) -> Parts[Made]:
        return self.transform(lambda _, items: map(function, items))

    def flat_map(self, function: Callable[[Item], Iterable[Made]]) -> Parts[Made]:
        return self.transform(lambda _, items: (made for item in items for made in function(item)))


class PartedKernel(NamedTuple):
    """A kernel whose data is too big for one task, so that each value goes to the part that it needs."""

    route: Kernel  # from values to their parts
    data: Parts[tuple[int, Any]]  # items, each with its part
    parts: int
    build: Callable[[list[Any]], TableKernel]  # from a part's items, which may be none


class Engine(ABC):
    """Runs kernels over parts. Closing it frees what the parts hold."""

    name: str
    cores: int
    # The work that makes one task worth its overhead, as a multiple of what suits a thread.
    grain: float = 1

    _scratch: Path | None = None

    @abstractmethod
    def spread(self, items: Sequence[Item]) -> Parts[Item]:
        """One part for each item."""

    @abstractmethod
    def chain(self, collections: Sequence[Parts[Item]]) -> Parts[Item]:
        """The parts of several collections as one."""

    @abstractmethod
    def rows(self, frame: nw.LazyFrame[Any]) -> Parts[pl.DataFrame]:
        """One of the engine's own DataFrames as parts, in its order."""

    @abstractmethod
    def select(self, frame: nw.LazyFrame[Any], columns: Mapping[str, str]) -> nw.LazyFrame[Any]:
        """Some columns of a user's DataFrame, as `{new name: its name}`. Its names may hold any character."""

    @abstractmethod
    def derive(
        self, frame: nw.LazyFrame[Any], column: str, added: pl.Schema, kernel: TableKernel | PartedKernel
    ) -> nw.LazyFrame[Any]:
        """Add or replace the columns that a kernel makes from one. The rows are read once."""

    def share(self, path: Path) -> str:
        """Make one of the driver's scratch files readable by tasks, and return the name that they open."""
        return str(path)

    def portion(self, total: int, usual: int) -> int:
        """How much of some work one task takes: about `usual` times the grain, in even rounds of tasks."""
        most = max(int(usual * self.grain), 1)
        rounds = max(-(-total // (most * self.cores)), 1)
        return max(-(-total // (rounds * self.cores)), min(most, usual // 8), 1)

    def scratch(self) -> Path:
        """A private folder under TMPDIR that goes when the engine closes."""
        if self._scratch is None:
            self._scratch = Path(tempfile.mkdtemp(prefix="seamline-"))
        return self._scratch

    def close(self) -> None:
        if self._scratch is not None:
            shutil.rmtree(self._scratch, ignore_errors=True)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
