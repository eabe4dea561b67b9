"""One input's time: the stamps drive it, and the wall clock while the input is silent.

A stamp far from the clock proves nothing by itself. A stretch of such stamps is in doubt: if the stamps come
back, the clock never moved, and if they go on, it is set to them, forward or back.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

from seamline.kernels.compiled import inline, kernel
from seamline.kernels.text import Array, Ints, ints
from seamline.options import DAY

NEVER = -(1 << 50)
JUMP = 60  # a stamp further than this from the clock is in doubt
FAR = 600  # no timeout or buffer delays a line for longer
SILENCE = 1  # seconds without a hit before the wall clock takes over
ABSENCE = 10  # seconds without a hit before the other inputs stop waiting for this one
PATIENCE = 5  # seconds for which a live stretch stays in doubt
PROOF = 10_000  # lines for which any stretch stays in doubt
_WITNESSES = 3
_WITNESSES_OF_A_SHORT_STEP = 100  # a few slow requests in a row look like a short step back
_USUAL_FLUSH = 35
_FLUSH_MARGIN = 2
_AHEAD, _BEHIND = 1, -1


class Doubt(NamedTuple):
    """Lines in a row whose stamps are all far ahead of the clock, or all far behind it."""

    side: int = 0
    lines: int = 0
    earliest: int = NEVER
    latest: tuple[int, int, int] = (NEVER, NEVER, NEVER)


class StepBack(NamedTuple):
    left: int  # the time that the clock showed
    earliest: int  # the first second of the stretch that it was set to


@dataclass(eq=False)
class InputClock:
    name: str
    lateness: int
    time: float = NEVER
    heard: float = -math.inf  # the wall time of its last hit
    behind: bool = False  # it has lines that are not read yet
    doubt: Doubt = Doubt()  # noqa: RUF009
    stepped_back: StepBack | None = None  # these three wait for the shared clock to take them
    disproved: Doubt | None = None
    leapt: Doubt | None = None  # a live input's stretch ahead, which the clock was set to
    _doubted_since: float = math.inf
    _ticked: float = 0
    _seen_idle: float = -math.inf
    _flush: float = 0  # how long its writer keeps lines in a buffer
    _flush_seen: float = -math.inf

    def hear(self, seconds: Ints, now: float, is_wary: bool) -> None:
        """Note that hits came. If they cover the silence before them, their writer buffers its lines.

        The first hits have no silence before them, and count as a buffer only for one who `is_wary`.
        """
        first, span = int(seconds[0]), int(seconds[-1] - seconds[0])
        if self.heard == -math.inf:
            delay = float(span if is_wary and span <= _USUAL_FLUSH else 0)
        else:
            delay = min(self.time + now - self._ticked - first, self._seen_idle - self.heard)
        if delay > max(_USUAL_FLUSH, 2 * span):  # that is a slow request
            delay = 0
        matters = max(self.lateness - _FLUSH_MARGIN, _FLUSH_MARGIN) < delay <= FAR
        if matters and (delay + _FLUSH_MARGIN >= self._flush or now - self._flush_seen > FAR):
            self._flush, self._flush_seen = delay + _FLUSH_MARGIN, now
        self.heard = self._ticked = now

    def see(self, seconds: Ints, failed: Array, now: float) -> Ints:
        """Take the next hits, up to one that sets the clock, and return the time just before each."""
        times = ints(len(seconds))
        taken, is_proven, time, self.doubt, disproved = _follow(
            seconds, failed, times, math.floor(self.time), self.doubt, math.floor(now), self.lateness
        )
        self.time = max(self.time, time)
        if disproved.lines:
            self.disproved = disproved
        if is_proven:
            self._set()
        if self.doubt.lines <= taken:  # it is a new doubt, or none
            self._doubted_since = math.inf
        return times[:taken]

    def tick(self, now: float) -> None:
        if self.behind:
            self._ticked, self._doubted_since = now, math.inf
            return
        self._seen_idle = now
        if self._has_witnesses:
            self._doubted_since = min(self._doubted_since, now)
            if now - self._doubted_since < PATIENCE:
                return
            if self.doubt.side == _AHEAD and self.doubt.earliest - self.time > FAR:
                self.leapt = self.doubt
            self._set()
        if now - self.heard < max(SILENCE, self._buffering(now)):
            return
        # With too few lines to agree, their stamps will do unless they lie in the future.
        if self.time == NEVER and self.doubt.lines and self.doubt.earliest < now + DAY:
            self.reset(self.doubt.earliest)
        if self.time != NEVER:
            self.time += max(now - self._ticked, 0)
        self._ticked = now

    def settle(self) -> None:
        """No more lines will come to decide a doubt."""
        if self._has_witnesses:
            self._set()

    def reset(self, time: float) -> None:
        self.time, self.doubt, self._doubted_since = time, Doubt(), math.inf

    def is_awaited(self, now: float) -> bool:
        return self.behind or now - self.heard < ABSENCE + self._buffering(now)

    def _buffering(self, now: float) -> float:
        return self._flush if now - self._flush_seen <= 2 * FAR else 0

    @property
    def _has_witnesses(self) -> bool:
        is_short_step = self.doubt.side == _BEHIND and self.time - self.doubt.earliest < FAR
        return self.doubt.lines >= (_WITNESSES_OF_A_SHORT_STEP if is_short_step else _WITNESSES)

    def _set(self) -> None:
        latest = [second for second in self.doubt.latest if second != NEVER]
        if self.doubt.side == _BEHIND:
            self.stepped_back = StepBack(math.floor(self.time), self.doubt.earliest)
        self.reset(latest[-1] if latest[-1] - min(latest) <= JUMP else min(latest))


def is_present(time: float, now: float) -> bool:
    return abs(time - now) <= JUMP


@kernel
def _follow(
    seconds: Ints, failed: Array, times: Ints, time: int, doubt: Doubt, now: int, lateness: int
) -> tuple[int, bool, int, Doubt, Doubt]:
    """Fill `times` until a doubt is proven.

    Return the hits taken, whether one was, the time, the open doubt, and the last that was disproved.
    """
    none = disproved = Doubt(0, 0, NEVER, (NEVER, NEVER, NEVER))
    for row in range(len(seconds)):
        second, side = seconds[row], 0
        times[row] = time
        if second > time + JUMP and abs(second - now) > JUMP:  # the present needs no witness
            side = _AHEAD
        elif second < time - JUMP - lateness:
            if failed[row] and second > time - FAR:  # a timeout, stamped with the start of its request
                continue
            side = _BEHIND
        if doubt.lines >= _WITNESSES and doubt.side * (doubt.latest[2] - second) > FAR:
            disproved = doubt
        if side != doubt.side:
            doubt = none
        if side == 0:
            time = max(time, second)
            continue
        earliest = min(doubt.earliest, second) if doubt.lines else second
        doubt = Doubt(side, doubt.lines + 1, earliest, (doubt.latest[1], doubt.latest[2], second))
        if _is_proven(doubt, time, now, lateness):
            return row + 1, True, time, doubt, disproved
    return len(seconds), False, time, doubt, disproved


@inline
def _is_proven(doubt: Doubt, time: int, now: int, lateness: int) -> bool:
    if doubt.side == _BEHIND and time > now + JUMP + lateness and abs(doubt.latest[2] - now) <= JUMP:
        return True
    return doubt.lines >= (_WITNESSES if time == NEVER else PROOF)
