"""Tells a frozen server from a long request, which a timeout cannot: only the first ignores newcomers too."""

import contextlib
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from dataclasses import dataclass

from seamline.databases.retries import GLANCE_SECONDS, Result, Stop, TransientError, remark

PROBE_SECONDS = 5.0  # for which a request may last before the server is probed, and then between probes
_MOST_MISSES = 3


@dataclass(frozen=True)
class Watchdog:
    name: str
    answers: Callable[[], bool]  # whether the server responds to a new connection in good time
    stop: Stop

    @contextlib.contextmanager
    def watching(self, cut: Callable[[], object]) -> Iterator[None]:
        """Another thread calls `cut` to make the block fail, if the server freezes or the run ends."""
        done, was_cut = threading.Event(), threading.Event()

        def watch() -> None:
            if self._waits_in_vain(done):
                was_cut.set()
                cut()

        threading.Thread(target=watch, daemon=True).start()
        try:
            yield
        except Exception as error:
            if not was_cut.is_set():
                raise
            self.stop.check()
            raise TransientError(f"{self.name}: the server has stopped answering") from error
        finally:
            done.set()

    def call(self, request: Callable[[], Result]) -> Result:
        """For a request that cannot be cut. It runs in a thread of its own, which may be left behind."""
        outcome: Future[Result] = Future()
        ended = threading.Event()

        def make() -> None:
            try:
                outcome.set_result(request())
            except Exception as error:
                outcome.set_exception(error)
            ended.set()

        with self.watching(ended.set):
            threading.Thread(target=make, daemon=True).start()
            ended.wait()
            return outcome.result(timeout=0)

    def _waits_in_vain(self, done: threading.Event) -> bool:
        misses, probed = 0, time.monotonic()
        while not done.wait(GLANCE_SECONDS):
            if self.stop.is_due() or misses == _MOST_MISSES:
                return True
            if misses or time.monotonic() - probed >= PROBE_SECONDS:
                misses, probed = 0 if self.answers() else misses + 1, time.monotonic()
                if misses and not done.is_set():
                    remark(f"{self.name}: the server does not answer; waiting")
        return False
