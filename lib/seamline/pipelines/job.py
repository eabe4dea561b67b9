"""The steps around every batch run: open the destinations, start an engine, compute, deliver."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from seamline.destinations.base import Catalogue, Destination, Output, Run
from seamline.destinations.choice import choose_destinations
from seamline.destinations.deliver import deliver
from seamline.engines.base import Engine
from seamline.engines.choice import Demand
from seamline.errors import SeamlineError
from seamline.options import OutputOptions
from seamline.pipelines.datasets import Command, describe_run
from seamline.sources.files import Source

if TYPE_CHECKING:
    import narwhals as nw


@dataclass(frozen=True)
class Caller:
    """What the CLI or a Python function lends to a run."""

    command: Command
    output: OutputOptions
    start_engine: Callable[[Demand], contextlib.AbstractContextManager[Engine]]
    returns: Collection[str] | None = None  # the outputs to hand back as DataFrames, in place of writing


@dataclass
class Outcome:
    counts: dict[str, int]
    tables: dict[str, nw.LazyFrame[Any]] = field(default_factory=dict)


@dataclass(frozen=True)
class Job:
    engine: Engine
    destinations: list[Destination]
    returns: Collection[str]
    run: Run
    outcome: Outcome

    def wants(self, output: str) -> bool:
        return output in self.returns or any(destination.takes(output) for destination in self.destinations)

    def deliver(self, outputs: Sequence[Output], counts: Mapping[str, int]) -> None:
        self.run.counts.update(counts)
        deliver(outputs, self.destinations, self.run)
        for output in outputs:
            if output.name in self.returns:
                self.outcome.tables[output.name] = output.parts.map(output.rows).frame(output.schema())


@contextlib.contextmanager
def start_job(
    caller: Caller,
    sources: Sequence[Source],
    catalogue: Catalogue,
    demand: Demand,
    text_files: Mapping[str, str] | None = None,
) -> Iterator[Job]:
    """`text_files` gives a path to outputs that are written beside the result, such as the rejects."""
    run = describe_run(caller.command, sources, caller.output)
    destinations = choose_destinations(caller.output, catalogue, sources) if caller.returns is None else []
    has_several = len(destinations) > 1
    for name, path in (text_files or {}).items():
        destinations += choose_destinations(
            OutputOptions((path,), "text"), Catalogue({"text": name}), sources
        )
    with contextlib.suppress(BrokenPipeError), contextlib.ExitStack() as stack:
        for destination in destinations:
            stack.callback(destination.close)
            destination.open(run)
        engine = stack.enter_context(caller.start_engine(demand))
        try:
            yield Job(engine, destinations, caller.returns or (), run, Outcome(run.counts))
        except SeamlineError as error:
            if has_several and "published: " not in str(error):
                raise type(error)(f"{error} (published: nothing)") from error
            raise
