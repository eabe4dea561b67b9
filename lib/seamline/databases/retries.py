"""Patience with servers that falter."""

import random
import time
from collections.abc import Callable
from typing import TypeVar

from seamline.errors import SeamlineError

_FIRST_PAUSE, _LONGEST_PAUSE = 0.05, 5

Result = TypeVar("Result")


class TransientError(SeamlineError):
    """A failure that may pass: a lost connection, a deadlock, a full queue."""


def retry(action: Callable[[], Result], patience: float) -> Result:
    """Repeat an idempotent action, at growing intervals, until `patience` seconds after it first failed."""
    pause, deadline = _FIRST_PAUSE, None
    while True:
        try:
            return action()
        except TransientError:
            deadline = deadline or time.monotonic() + patience
            if time.monotonic() >= deadline:
                raise
        time.sleep(pause * random.uniform(0.5, 1))  # so that tasks do not all return at once
        pause = min(pause * 2, _LONGEST_PAUSE)
