"""The in-process engine: a thread pool over kernels that release the GIL."""

from __future__ import annotations

import contextlib
import os
import pickle
import tempfile
import threading
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from queue import Full, Queue
from typing import TYPE_CHECKING, Any

from seamline.engines.base import MIB, Engine, Item, Made, PartedKernel, Parts, Step, TableKernel
from seamline.errors import SeamlineError

if TYPE_CHECKING:
    import narwhals as nw
    import polars as pl

Task = tuple[int, Callable[[], Iterable[Item]]]
MOST_CORES = 256
_ROWS_PER_PART = 500_000
_ITEMS_AHEAD = 16
_NO_MORE = object()


class LocalEngine(Engine):
    name = "local"

    def __init__(self, memory: int = 512 * MIB, most_cores: int = MOST_CORES) -> None:
        available = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
        self.cores = min(available or 1, most_cores)
        self.pool = ThreadPoolExecutor(self.cores)
        self.room = memory  # bytes that held items may still take before they go to scratch files
        self.lock = threading.Lock()
        self.closing = False
        self.on_progress: Callable[[int, int], None] = lambda done, total: None

    def spread(self, items: Sequence[Item]) -> Parts[Item]:
        return LocalParts(
            self, [(part, partial(iter, [item])) for part, item in enumerate(items)], self.cores
        )

    def chain(self, collections: Sequence[Parts[Item]]) -> Parts[Item]:
        tasks = [task for parts in collections if isinstance(parts, LocalParts) for _, task in parts.tasks]
        return LocalParts(self, list(enumerate(tasks)), self.cores)

    def rows(self, frame: nw.LazyFrame[Any]) -> Parts[pl.DataFrame]:
        return self.spread(list(frame.to_native().collect().iter_slices(_ROWS_PER_PART)))

    def select(self, frame: nw.LazyFrame[Any], columns: Mapping[str, str]) -> nw.LazyFrame[Any]:
        import narwhals as nw
        import polars as pl

        names = frame.collect_schema().names()
        table: pl.LazyFrame = frame.to_native()
        return nw.from_native(
            table.select(pl.nth(names.index(old)).alias(new) for new, old in columns.items())
        )

    def derive(
        self, frame: nw.LazyFrame[Any], column: str, added: pl.Schema, kernel: TableKernel | PartedKernel
    ) -> nw.LazyFrame[Any]:
        import narwhals as nw
        import polars as pl

        if isinstance(kernel, PartedKernel):  # threads share one copy of data of any size
            kernel = kernel.build([item for _, item in kernel.data.collect()])
        table: pl.DataFrame = frame.to_native().collect()
        values = table.get_column(column)
        made = self.spread([values.slice(at, _ROWS_PER_PART) for at in range(0, len(values), _ROWS_PER_PART)])
        columns = pl.concat([pl.DataFrame(schema=added), *made.map(kernel).collect()])
        return nw.from_native(table.with_columns(columns.get_columns()).lazy())

    def close(self) -> None:
        self.closing = True
        self.pool.shutdown(cancel_futures=True)
        super().close()


@dataclass(frozen=True)
class LocalParts(Parts[Item]):
    engine: LocalEngine
    tasks: list[Task[Item]]
    width: int

    def transform(self, step: Step[Item, Made]) -> Parts[Made]:
        def run(part: int, task: Callable[[], Iterable[Item]]) -> Iterator[Made]:
            for made in step(part, iter(task())):
                if self.engine.closing:
                    raise SeamlineError("stopped")
                yield made

        return LocalParts(
            self.engine, [(part, partial(run, part, task)) for part, task in self.tasks], self.width
        )

    def shuffle(self: LocalParts[tuple[int, Made]], count: int) -> Parts[Made]:
        store = _Shelf(self.engine)
        self.map(lambda addressed: store.put(*addressed)).collect()
        return store.parts()

    def keep(self, summarise: Callable[[Item], Made]) -> tuple[Parts[Item], list[Made]]:
        store = _Shelf(self.engine)

        def hold(part: int, items: Iterator[Item]) -> Iterator[Made]:
            for item in items:
                store.put(part, item)
                yield summarise(item)

        summaries = self.transform(hold).collect()
        return store.parts(), summaries

    def collect(self) -> list[Item]:
        return list(self._results(len(self.tasks), 0))

    def stream(self) -> Iterator[Item]:
        # One spare task keeps the threads busy while the caller takes a result.
        return self._results(self.width + 1, _ITEMS_AHEAD)

    def _results(self, ahead: int, most_waiting: int) -> Iterator[Item]:
        """A task pauses while `most_waiting` of its items have not been taken, unless that is 0."""
        ahead = ahead if self.width == self.engine.cores else self.width  # a throttle allows no spare task
        running: deque[tuple[Future[None], Queue[Any]]] = deque()
        waiting = deque(task for _, task in self.tasks)
        while waiting or running:
            while waiting and len(running) < ahead:
                items: Queue[Any] = Queue(most_waiting)
                running.append((self.engine.pool.submit(self._run, waiting.popleft(), items), items))
            outcome, items = running.popleft()
            while (item := items.get()) is not _NO_MORE:
                yield item
            outcome.result()
            self.engine.on_progress(len(self.tasks) - len(waiting) - len(running), len(self.tasks))

    def _run(self, task: Callable[[], Iterable[Item]], items: Queue[Any]) -> None:
        def hand_over(item: Any) -> None:
            while not self.engine.closing:  # the caller may have left
                with contextlib.suppress(Full):
                    items.put(item, timeout=0.05)
                    break

        try:
            for item in task():
                hand_over(item)
        finally:
            hand_over(_NO_MORE)

    def frame(self: LocalParts[pl.DataFrame], schema: pl.Schema) -> nw.LazyFrame[Any]:
        import narwhals as nw
        import polars as pl

        return nw.from_native(pl.concat([pl.DataFrame(schema=schema), *self.collect()]).lazy())

    def throttle(self, tasks: int) -> Parts[Item]:
        return replace(self, width=min(tasks, self.width))


class _Shelf:
    """Items by part: in memory while the engine has room, then in a scratch file for each part."""

    def __init__(self, engine: LocalEngine) -> None:
        self.engine = engine
        self.held: defaultdict[int, list[Any]] = defaultdict(list)
        self.folder = ""
        self.locks: dict[int, threading.Lock] = {}

    def put(self, part: int, item: Any) -> None:
        with self.engine.lock:
            held = self.held[part]
            size = getattr(item, "nbytes", 0)
            if size <= self.engine.room and part not in self.locks:
                self.engine.room -= size
                held.append(item)
                return
            self.folder = self.folder or tempfile.mkdtemp(dir=self.engine.scratch())
            lock = self.locks.setdefault(part, threading.Lock())
        try:
            with lock, open(f"{self.folder}/{part}", "ab") as file:
                pickle.dump(item, file, pickle.HIGHEST_PROTOCOL)
        except OSError as error:
            where = tempfile.gettempdir()
            raise SeamlineError(
                f"{where}: {error.strerror}; set TMPDIR to a folder with more room"
            ) from error

    def parts(self) -> Parts[Any]:
        tasks = [(part, partial(self._items, part)) for part in sorted(self.held)]
        return LocalParts(self.engine, list(tasks), self.engine.cores)

    def _items(self, part: int) -> Iterator[Any]:
        return chain(self.held[part], self._spilled(part) if part in self.locks else ())

    def _spilled(self, part: int) -> Iterator[Any]:
        with open(f"{self.folder}/{part}", "rb") as file:
            while file.peek(1):
                yield pickle.load(file)
