"""What `traffic`, `hits` and `top` read: files and DataFrames of logs, and range lists."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from seamline.engines.base import Engine, Parts
from seamline.errors import UsageError
from seamline.options import MAX_REJECTS, TrafficOptions
from seamline.pipelines.traffic.reading.hits import Reading
from seamline.pipelines.traffic.reading.lists import ListInputs
from seamline.pipelines.traffic.reading.reader import Parsed, parse_files
from seamline.sources.files import Source
from seamline.sources.logs import find_logs, hold_logs


@dataclass(frozen=True)
class LogRequest:
    """`inputs` are names, or DataFrames of the caller's engine."""

    inputs: Sequence[Any]
    options: TrafficOptions
    lists: ListInputs
    skip: Sequence[str] = ()
    max_rejects: float = MAX_REJECTS

    def __post_init__(self) -> None:
        if not self.inputs:
            raise UsageError("give at least one input")
        if not 0 <= self.max_rejects <= 1:
            raise UsageError("the share of rejects must be from 0 to 1, such as 0.05 or 5%")

    def find(self) -> list[Source]:
        return find_logs([given for given in self.inputs if isinstance(given, str)], self.skip)

    def parse(
        self, engine: Engine, sources: Sequence[Source], reading: Reading
    ) -> tuple[Parts[Parsed], list[str]]:
        """The hits of the files and then of the DataFrames, and the name of each of those inputs."""
        logs = hold_logs(engine, sources, self.skip)
        names = [log.name for log in logs]
        parsed = [parse_files(engine, logs, reading)] if logs else []
        for number, frame in enumerate((given for given in self.inputs if not isinstance(given, str)), 1):
            from seamline.pipelines.traffic.reading.frames import parse_frame

            names.append(f"DataFrame {number}")
            parsed.append(parse_frame(engine, frame, len(names) - 1, names[-1], reading))
        return parsed[0] if len(parsed) == 1 else engine.chain(parsed), names
