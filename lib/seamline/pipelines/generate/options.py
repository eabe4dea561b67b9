"""What to generate. The same options always give the same bytes."""

from dataclasses import dataclass

from seamline.errors import UsageError
from seamline.options import COMPRESSIONS

FAMILIES = ("4", "6", "mixed")
ENTRIES = ("pairs", "cidrs", "addresses")
SHAPES = ("realistic", "uniform", "giant", "narrow", "copies")


def _within(name: str, value: float, least: float, most: float) -> None:
    if not least <= value <= most:
        raise UsageError(f"{name} must be from {least:,} to {most:,}")


def _among(name: str, value: object, choices: tuple[str, ...]) -> None:
    if value not in choices:
        raise UsageError(f"{name} must be one of {', '.join(map(repr, choices))}")


@dataclass(frozen=True)
class Sample:
    count: int = 10_000
    seed: int = 0

    def __post_init__(self) -> None:
        _within("count", self.count, 0, 10**10)
        _within("seed", self.seed, 0, 2**32 - 1)


@dataclass(frozen=True)
class RangeSample(Sample):
    family: str = "4"
    entries: str = "pairs"
    shape: str = "realistic"
    labels: int = 0

    def __post_init__(self) -> None:
        super().__post_init__()
        _among("family", self.family, FAMILIES)
        _among("entries", self.entries, ENTRIES)
        _among("shape", self.shape, SHAPES)
        _within("labels", self.labels, 0, 100_000)


@dataclass(frozen=True)
class LogSample(Sample):
    """`count` is the number of records in all the files together."""

    files: int = 1
    multi_line: float = 0
    shuffled: bool = False
    compress: str | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        _within("files", self.files, 1, 100_000)
        _within("the multi-line share", self.multi_line, 0, 1)
        if self.compress:
            _among("compress", self.compress, COMPRESSIONS)
            if self.files == 1:
                raise UsageError(f"compress is for several files; name a single one NAME.{self.compress}")


@dataclass(frozen=True)
class TrafficSample(Sample):
    rate: float = 4

    def __post_init__(self) -> None:
        super().__post_init__()
        _within("rate", self.rate, 1, 10**6)
