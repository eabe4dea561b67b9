"""Moves the time line at the pace of the slowest input, and keeps wrong stamps from stopping it."""

import math
from collections.abc import Callable, Iterable, Sequence

import numpy as np

from seamline.errors import notes
from seamline.kernels.text import Array, Ints
from seamline.pipelines.monitor.clock import FAR, JUMP, NEVER, PATIENCE, InputClock, StepBack, is_present
from seamline.pipelines.monitor.timeline import Timeline, Update
from seamline.pipelines.traffic.reading.hits import Hits

_SERVER_ERRORS = 5  # the hundreds of their status
_REPEAT = 3600  # seconds before the same remark on an input is made again


class Pacer:
    """An input is astray while it runs live beside the others with stamps far from theirs.

    It then has no say in the time, and the alert rules count its hits from their arrival.
    """

    def __init__(self, timeline: Timeline, deliver: Callable[[Update], None], now: float) -> None:
        self.timeline, self.deliver, self.started = timeline, deliver, now
        self.slack = JUMP + timeline.lateness
        self.time, self.ticked = float(timeline.clock), now  # it carries on when no input is awaited
        self.clocks: dict[InputClock, None] = {}  # of the inputs that have had hits
        self.astray: set[InputClock] = set()
        self.ahead_since: dict[InputClock, tuple[float, float]] = {}  # the wall time and its own
        self.led = (
            self.present
        ) = -math.inf  # when a hit last moved the clock, and last kept it at the present
        self.said: dict[tuple[str, str], float] = {}

    def take(self, clock: InputClock, hits: Hits, others: float, now: float) -> None:
        """`others` is the time that all the other inputs at work have reached."""
        self.clocks[clock] = None
        hits = self._without_strays(clock, hits, now)
        if not hits.size:
            return
        if self.timeline.clock == NEVER and is_present(int(hits.seconds[0]), now):
            self.timeline.watch_from(math.floor(self.started))
        clock.time = max(clock.time, self.timeline.clock)
        clock.hear(hits.seconds, now, is_wary=self.timeline.has_floor)
        self.led = now
        while hits.size:
            failed = hits.numbers["status"] // 100 == _SERVER_ERRORS
            times = clock.see(np.ascontiguousarray(hits.seconds), failed, now)
            taken, hits = _cut(hits, len(times))
            self.timeline.add(taken, np.minimum(times, int(min(others, -NEVER))))
            self._follow(clock, others, now)
        if is_present(clock.time, now):
            self.present = now

    def settle(self, clock: InputClock, others: float, now: float) -> None:
        """The input has ended, or the monitor stops."""
        clock.settle()
        self._follow(clock, others, now)

    def forget(self, clock: InputClock) -> None:
        self.clocks.pop(clock, None)
        self.astray.discard(clock)
        self.ahead_since.pop(clock, None)

    def slowest(self, clocks: Iterable[InputClock], now: float) -> float:
        """The time that those of the inputs that are at work have reached; infinite if there is none."""
        awaited = (clock.time for clock in clocks if clock.is_awaited(now) and clock not in self.astray)
        return min(awaited, default=math.inf)

    def advance(self, clocks: Sequence[InputClock], now: float) -> None:
        """Let the wall clock pass for all the inputs, and hand on what has fallen due."""
        for clock in self.clocks:
            if clock not in self.astray:
                clock.tick(now)
                self._follow(clock, self.time, now)
        if not any(clock.behind for clock in clocks if clock.time <= self.time + FAR):
            self._find_astray(now)
        reached = self.slowest(clocks, now)
        if reached == math.inf:
            reached = self._unattended(now)
        self.time, self.ticked = max(self.time, reached), now
        self._hand_on(self.timeline.advance(math.floor(reached)))

    def _unattended(self, now: float) -> float:
        """The time when no input is at work. A floor is tested even if none ever was."""
        timeline = self.timeline
        if self.time != NEVER:
            own = self.time + max(now - self.ticked, 0)
        elif timeline.has_floor and now - self.started >= timeline.options.alerts.window + timeline.lateness:
            timeline.watch_from(math.floor(self.started))
            own = now
        else:
            own = NEVER
        return max([own, *(clock.time for clock in self.clocks if clock not in self.astray)])

    def _without_strays(self, clock: InputClock, hits: Hits, now: float) -> Hits:
        """Count from their arrival the hits whose stamps are known to be wrong, and return the rest."""
        seconds = hits.seconds
        is_right = abs(seconds[-1] - self.time) <= self.slack or is_present(seconds[-1], now)
        if clock in self.astray and (is_right or now - self.led > FAR):
            self.astray.remove(clock)
            clock.reset(self.time)
        if clock in self.astray:
            self._count_from_arrival(hits, math.floor(self.time))
            return hits.take(np.zeros(hits.size, np.bool_))
        if seconds.max() <= now + self.slack:
            return hits
        is_future: Array = seconds > now + self.slack
        example = _spelt(int(seconds[is_future][0]))
        self._say(clock, f"the stamp {example} is in the future; check --zone and the server's clock", now)
        if not is_present(max(self.time, clock.time), now):
            return hits
        self._count_from_arrival(hits.take(is_future), math.floor(now))
        return hits.take(~is_future)

    def _count_from_arrival(self, hits: Hits, arrival: int) -> None:
        """Hits that come together keep their distances, as far as a buffer can explain them."""
        placed: Ints = arrival + np.maximum(hits.seconds - hits.seconds.max(), -JUMP)
        self.timeline.add(hits, np.full(hits.size, NEVER), placed)

    def _follow(self, clock: InputClock, others: float, now: float) -> None:
        """Act on what an input's clock has found out."""
        if clock.disproved:
            where = _spelt(clock.disproved.latest[-1])
            self._say(clock, f"the stamps jumped to {where} and came back; the clock stayed", now)
        if clock.leapt:
            self._say(
                clock, f"the stamps jumped to {_spelt(clock.leapt.earliest)}; that counts as a gap", now
            )
        step, clock.stepped_back, clock.disproved, clock.leapt = clock.stepped_back, None, None, None
        if step:
            self._step_back(clock, step, others, now)

    def _step_back(self, clock: InputClock, step: StepBack, others: float, now: float) -> None:
        """The time line follows, unless it is no further on, or another input shows that it is right."""
        left = max(self.timeline.clock, math.floor(min(step.left, others)))
        if step.earliest >= left - self.slack:
            return
        if now - self.present <= FAR and any(self._is_live(other, now) for other in self.clocks):
            clock.reset(self.time)
            if not clock.behind:
                self._set_astray(clock, step.earliest, now)
            return
        notes.warning(
            f"{clock.name}: the stamps went back from {_spelt(left)} to {_spelt(step.earliest)}; "
            "the clock follows them, and the alert rules start again there"
        )
        self._hand_on(self.timeline.advance(left))
        self._hand_on(self.timeline.rewind(step.earliest))
        self.time, self.ticked = self.timeline.clock, now
        self.astray |= {
            other for other in self.clocks if other.time > clock.time + self.slack and not other.behind
        }

    def _is_live(self, clock: InputClock, now: float) -> bool:
        return now - clock.heard <= FAR and is_present(clock.time, now) and clock not in self.astray

    def _find_astray(self, now: float) -> None:
        """An input far ahead that keeps the pace of the wall clock is no replay of a later log.

        If its stamps are the present, it is the others that are astray.
        """
        for clock in self.clocks if is_present(self.time, now) else ():
            if clock.time > now + self.slack and clock not in self.astray:
                self._set_astray(clock, clock.time, now)
        leading = [clock for clock in self.clocks if clock not in self.astray]
        self.ahead_since = {
            clock: self.ahead_since.get(clock, (now, clock.time))
            for clock in leading
            if self.time != NEVER and clock.time > self.time + FAR
        }
        lagging = [clock for clock in leading if clock not in self.ahead_since]
        heard = max((clock.heard for clock in lagging), default=-math.inf)
        for clock, (since, time) in self.ahead_since.items():
            keeps_pace = clock.heard - since >= PATIENCE and abs(clock.time - time - (now - since)) <= JUMP
            if not keeps_pace or heard <= since:
                continue
            if not is_present(clock.time, now):
                self._set_astray(clock, clock.time, now)
                continue
            for other in lagging:
                if other.heard > since:
                    self._set_astray(other, other.time, now)
            break

    def _set_astray(self, clock: InputClock, time: float, now: float) -> None:
        self.astray.add(clock)
        remark = f"the stamps are at {_spelt(int(time))}, far from those of the other logs"
        self._say(clock, f"{remark}; alerts count its hits as they arrive", now)

    def _say(self, clock: InputClock, remark: str, now: float) -> None:
        kind = clock.name, remark.rpartition(";")[2]
        if now - self.said.get(kind, -math.inf) > _REPEAT:
            self.said[kind] = now
            notes.warning(f"{clock.name}: {remark}")

    def _hand_on(self, update: Update | None) -> None:
        if update:
            self.deliver(update)


def _cut(hits: Hits, count: int) -> tuple[Hits, Hits]:
    rest = hits.take(np.arange(count, hits.size))
    return (hits.take(np.arange(count)) if rest.size else hits), rest


def _spelt(second: int) -> str:
    return f"{np.datetime64(second, 's')}Z"
