"""The steps around every batch command: open the destinations, start an engine, compute, deliver."""

import contextlib
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from seamline.cli.progress import Progress
from seamline.cli.runs import describe_run
from seamline.destinations.base import Catalogue, Destination, Output, Run
from seamline.destinations.choice import choose_destinations
from seamline.destinations.deliver import deliver
from seamline.engines.base import Engine
from seamline.engines.choice import Demand, start_engine
from seamline.engines.local import LocalEngine
from seamline.errors import SeamlineError
from seamline.options import EngineOptions, OutputOptions
from seamline.sources.files import Source

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8


@dataclass(frozen=True)
class Job:
    engine: Engine
    destinations: list[Destination]
    run: Run

    def wants(self, output: str) -> bool:
        return any(destination.takes(output) for destination in self.destinations)

    def deliver(self, outputs: Sequence[Output], counts: dict[str, int]) -> None:
        self.run.counts.update(counts)
        deliver(outputs, self.destinations, self.run)


@contextlib.contextmanager
def start_job(
    sources: Sequence[Source],
    catalogue: Catalogue,
    output: OutputOptions,
    engine: EngineOptions,
    demand: Demand,
) -> Iterator[Job]:
    _reuse_freed_memory()
    run = describe_run(sources, output)
    with contextlib.suppress(BrokenPipeError), contextlib.ExitStack() as stack:
        destinations = choose_destinations(output, catalogue, sources)
        for destination in destinations:
            stack.callback(destination.close)
            destination.open(run)
        started = stack.enter_context(start_engine(engine, demand))
        if isinstance(started, LocalEngine) and sys.stderr.isatty():
            started.on_progress = stack.enter_context(contextlib.closing(Progress(not output.to))).show
        try:
            yield Job(started, destinations, run)
        except SeamlineError as error:
            if len(destinations) > 1 and "published: " not in str(error):
                raise type(error)(f"{error} (published: nothing)") from error
            raise


def _reuse_freed_memory() -> None:
    """By default glibc unmaps each task's buffers, and faulting new ones in costs up to a third of a run."""
    import ctypes

    with contextlib.suppress(AttributeError):  # another C library
        for setting, value in ((_M_ARENA_MAX, 1), (_M_MMAP_THRESHOLD, 1 << 27), (_M_TRIM_THRESHOLD, 1 << 28)):
            ctypes.CDLL(None).mallopt(setting, value)
