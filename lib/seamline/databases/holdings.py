"""The runs that a store shows, for listing and dropping datasets. Neither creates or migrates anything."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping
from datetime import datetime
from typing import Any, NamedTuple


class StoredRun(NamedTuple):
    key: str
    dataset: str
    job: str
    is_live: bool
    contents: Mapping[str, Any]  # a monitor records none
    started: datetime
    finished: datetime | None  # None while a monitor runs, and if it was killed


class Holdings(ABC):
    name: str

    @abstractmethod
    def runs(self) -> list[StoredRun]:
        """Those that readers see."""

    @abstractmethod
    def hide(self, keys: Collection[str]) -> None:
        """Take these runs from readers, in one step."""

    @abstractmethod
    def sweep(self) -> None:
        """Delete the rows of the runs that are hidden for good."""
