"""One computation, written to every destination."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

from seamline.destinations.base import Destination, Output, Run, Writer
from seamline.errors import SeamlineError, notes


def deliver(outputs: Sequence[Output], destinations: Sequence[Destination], run: Run) -> None:
    try:
        _load(outputs, destinations, run)
    except BaseException:
        for destination in destinations:
            destination.interrupt()
        raise
    publish(destinations, run)


def _load(outputs: Sequence[Output], destinations: Sequence[Destination], run: Run) -> None:
    # A reader that leaves ends the run, unless that would lose the result of another destination.
    harmless = [BrokenPipeError] if len(destinations) > 1 else []
    for output in outputs:
        takers = [destination for destination in destinations if destination.takes(output.name)]
        if not takers:
            continue
        caps = [destination.connections for destination in takers if destination.connections]
        parts = output.parts.throttle(min(caps)) if caps else output.parts
        writers = [destination.writer(output) for destination in takers]
        written = parts.transform(partial(_write, output.count, writers))
        is_big = any(destination.streams for destination in takers)
        for counts, *receipts in written.stream() if is_big else written.collect():
            run.counts.update({name: run.counts.get(name, 0) + count for name, count in counts.items()})
            for destination, receipt in zip(takers, receipts, strict=True):
                with contextlib.suppress(*harmless):
                    destination.receive(output, receipt)
    for destination in destinations:
        with contextlib.suppress(*harmless):
            destination.seal(run)


def publish(destinations: Sequence[Destination], run: Run) -> None:
    for index, destination in enumerate(destinations):
        try:
            destination.publish(run)
        except SeamlineError as error:
            if len(destinations) == 1:
                raise
            published = ", ".join(done.name for done in destinations[:index]) or "nothing"
            missing = ", ".join(left.name for left in destinations[index:])
            raise SeamlineError(f"{error} (published: {published}; not published: {missing})") from error
        if destination.connections:
            notes.info(f"published dataset {run.dataset} to {destination.name}")


def _write(
    count: Callable[[Any], Any], writers: Sequence[Writer], part: int, items: Iterator[Any]
) -> Iterator[list[Any]]:
    for place, item in enumerate(items):
        yield [count(item), *(write((part, place), item) for write in writers)]
