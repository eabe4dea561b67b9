"""Log time: the clock that the stamps drive, and that follows the wall clock while input is silent."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from seamline.kernels.text import Ints
from seamline.options import DAY

NEVER = -(1 << 50)
JUMP = 60  # a stamp further ahead than this moves the clock only if the next lines agree
SILENCE = 1  # seconds without a hit before the wall clock takes over
ABSENCE = 10  # seconds without a hit before the other inputs stop waiting for this one
_WITNESSES = 2


@dataclass
class InputClock:
    """One input's own time."""

    heard: float = -math.inf  # the wall time of its last hit
    time: float = NEVER
    recent: list[int] = field(default_factory=list)
    behind: bool = False  # it has lines that are not read yet
    _ticked: float = 0

    def see(self, seconds: Ints, now: float) -> Ints:
        """Take the next hits' seconds, and return the time just before each."""
        stamps = np.concatenate([np.array([NEVER] * _WITNESSES + self.recent)[-_WITNESSES:], seconds])
        witnessed = np.minimum(stamps[:-2], stamps[1:-1])
        # The present needs no witness.
        is_doubtful = (seconds - witnessed > JUMP) & (np.abs(seconds - now) > JUMP)
        trusted = np.where(is_doubtful, witnessed, seconds)
        times = np.maximum.accumulate(np.concatenate([[math.floor(self.time)], trusted]))
        self.time, self.heard, self._ticked = max(self.time, int(times[-1])), now, now
        self.recent = [second for second in stamps[-_WITNESSES:].tolist() if second != NEVER]
        return times[:-1]

    def tick(self, now: float) -> None:
        if self.behind or not self._ticked:
            self._ticked = now
        elif now - self.heard >= SILENCE:
            # With too few lines to agree, their stamps will do unless they lie in the future.
            if self.time == NEVER and self.recent and min(self.recent) < now + DAY:
                self.time = min(self.recent)
            if self.time != NEVER:
                self.time += max(now - self._ticked, 0)
            self._ticked = now

    def is_awaited(self, now: float) -> bool:
        return self.behind or (now - self.heard < ABSENCE and bool(self.recent))


def slowest(clocks: Sequence[InputClock], now: float) -> int | None:
    """The time that every input still at work has reached, or None if there is none."""
    return min((math.floor(clock.time) for clock in clocks if clock.is_awaited(now)), default=None)
