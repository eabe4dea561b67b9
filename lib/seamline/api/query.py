"""A monitor on a streaming DataFrame, as Spark's users hold a query."""

import contextlib
import threading
from collections import deque
from collections.abc import Iterator
from typing import Any


class MonitorQuery:
    """Spark's StreamingQuery, but it ends only when the monitor has sent its last rows."""

    def __init__(self) -> None:
        self.must_stop, self._error = threading.Event(), list[Exception]()
        self._query: Any = None

    def adopt(self, query: Any) -> None:
        self._query = query

    def start(self, opened: contextlib.ExitStack, updates: Iterator[Any]) -> None:
        def work() -> None:
            try:
                with opened:
                    deque(updates, maxlen=0)
            except Exception as error:
                self._error.append(error)

        self._thread = threading.Thread(target=work, name="seamline-monitor", daemon=True)
        self._thread.start()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._query, name)

    @property
    def isActive(self) -> bool:
        return self._thread.is_alive()

    def exception(self) -> Exception | None:
        return next(iter(self._error), None)

    def awaitTermination(self, timeout: float | None = None) -> bool:
        self._thread.join(timeout)
        if error := self.exception():
            raise error
        return not self.isActive

    def stop(self) -> None:
        """Report the open intervals too."""
        self.must_stop.set()
        self.awaitTermination()
