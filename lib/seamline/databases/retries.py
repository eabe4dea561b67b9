"""Patience with servers that falter, and an end to it when nobody waits for the result."""

import random
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from seamline.errors import SeamlineError, notes

GLANCE_SECONDS = 0.2  # how often a task that waits looks whether it is still wanted
_FIRST_PAUSE, _LONGEST_PAUSE = 0.05, 5
_QUIET_SECONDS = 5  # trouble that passes sooner is not worth a remark
_REPEAT_SECONDS = 30

Result = TypeVar("Result")
_remarked: dict[str, float] = {}


class TransientError(SeamlineError):
    """A failure that may pass: a lost connection, a deadlock, a full queue."""


class ReadOnlyError(TransientError):
    """The server takes no writes, as in the middle of a failover."""


@dataclass(frozen=True)
class Stop:
    """Tells a task that its run has ended. A pickled copy never does, since Spark ends its own tasks."""

    is_due: Callable[[], bool] = bool

    def __reduce__(self) -> tuple[Any, ...]:
        return Stop, ()

    def check(self) -> None:
        if self.is_due():
            raise SeamlineError("stopped")

    def sleep(self, seconds: float) -> None:
        end = time.monotonic() + seconds
        while (left := end - time.monotonic()) > 0:
            self.check()
            time.sleep(min(left, GLANCE_SECONDS))


NEVER_STOP = Stop()


def retry(
    action: Callable[[], Result],
    patience: float,
    stop: Stop = NEVER_STOP,
    only: type[TransientError] = TransientError,
) -> Result:
    """Repeat an idempotent action, at growing intervals, until `patience` seconds after it first failed."""
    pause, first_failure = _FIRST_PAUSE, None
    while True:
        try:
            return action()
        except only as error:
            first_failure = first_failure or time.monotonic()
            failing = time.monotonic() - first_failure
            if failing >= patience:
                raise
            if failing >= _QUIET_SECONDS:
                remark(f"{error}; trying again")
        stop.sleep(pause * random.uniform(0.5, 1))  # so that tasks do not all return at once
        pause = min(pause * 2, _LONGEST_PAUSE)


def remark(text: str) -> None:
    """Say why the run waits, once for all the tasks that meet the same trouble."""
    now = time.monotonic()
    if text not in _remarked or now - _remarked[text] > _REPEAT_SECONDS:
        _remarked[text] = now
        notes.warning(text)
