"""What `traffic`, `hits` and `top` read: files and DataFrames of logs, and range lists."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

from seamline.engines.base import Engine, Parts
from seamline.errors import UsageError
from seamline.options import MAX_REJECTS, TrafficOptions
from seamline.pipelines.traffic.reading.hits import Reading
from seamline.pipelines.traffic.reading.lists import ListInputs
from seamline.pipelines.traffic.reading.reader import SPLIT_BYTES, Parse, Parsed, open_files
from seamline.sources.files import Source
from seamline.sources.logs import find_logs, hold_logs


class HitSource(NamedTuple):
    """The inputs of a run, which can be read more than once."""

    parse: Parse
    names: Sequence[str] = ()
    has_frames: bool = False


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

    def open(
        self, engine: Engine, sources: Sequence[Source], reading: Reading, split_bytes: int = SPLIT_BYTES
    ) -> HitSource:
        """The files and then the DataFrames."""
        logs = hold_logs(engine, sources, self.skip)
        names = [log.name for log in logs]
        files, readers = open_files(engine, logs, reading, split_bytes) if logs else None, []
        frames = [given for given in self.inputs if not isinstance(given, str)]
        for number, frame in enumerate(frames, 1):
            from seamline.pipelines.traffic.reading.frames import parse_frame

            names.append(f"DataFrame {number}")
            readers.append(partial(parse_frame, engine, frame, len(names) - 1, names[-1]))

        def parse(wanted: Reading, chunks: Mapping[int, Collection[int]] | None) -> Parts[Parsed]:
            parsed = [files(wanted, chunks)] if files else []
            parsed += [read(wanted) for read in readers]
            return parsed[0] if len(parsed) == 1 else engine.chain(parsed)

        return HitSource(parse, names, bool(frames))
