"""Folds hits into a cube: the hits and bytes of each second and combination of dimensions.

A cube is a Polars frame with the columns `second`, its dimensions, `hits` and `bytes`. Texts are strings or
categories. The same key may be in several rows, so readers group it again.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl

from seamline.errors import notes
from seamline.fields import FIELDS, GROUPS, FieldType
from seamline.fields import NONE as NONE
from seamline.kernels.hashing import Sums, Vocabulary
from seamline.kernels.text import Array, Ints
from seamline.pipelines.traffic.reading.columns import column_type, text_column
from seamline.pipelines.traffic.reading.hits import DIMENSIONS, Hits, Reading

AS_TEXT = pl.selectors.categorical().cast(pl.String)
FOREVER = 1 << 40
MOST_SUMMED = 9 * 10**18  # the bytes that a column of 64 bits holds, with room for rounding
IS_ERROR = pl.col("status").is_between(500, 599)
_TEXT = pl.String()


def _capped(sums: pl.Series) -> pl.Series:
    if (sums > MOST_SUMMED).any():
        notes.warning(f"a row has {sums.max()!s} bytes, more than a table holds, and says {MOST_SUMMED}")
    return sums.clip(upper_bound=MOST_SUMMED).cast(pl.Int64)


# For the monitor, which no input may stop. A batch run refuses that many bytes before it sums them.
TOTALS = (
    pl.col("hits").sum(),
    pl.col("bytes").cast(pl.Int128).sum().map_batches(_capped, pl.Int64, is_elementwise=True),
)


@dataclass(frozen=True)
class PackedCube:
    """A cube at rest: narrow integers, with each text column as indices into its distinct texts."""

    numbers: dict[str, Array]
    texts: dict[str, pl.Series]

    @property
    def seconds(self) -> Ints:
        return self.numbers["second"].astype(np.int64)

    @property
    def span(self) -> tuple[int, int]:
        """Its first and last second. It must have rows."""
        return int(self.numbers["second"].min()), int(self.numbers["second"].max())

    @property
    def nbytes(self) -> int:
        texts = sum(int(column.estimated_size()) + 16 * len(column) for column in self.texts.values())
        return texts + sum(column.nbytes for column in self.numbers.values())

    def take(self, rows: Ints) -> "PackedCube":
        """Some rows, with only the texts that they use."""
        numbers, texts = {name: column.take(rows) for name, column in self.numbers.items()}, {}
        for name, known in self.texts.items():
            used = np.bincount(numbers[name], minlength=len(known)) > 0
            texts[name] = known.filter(used)
            numbers[name] = (np.cumsum(used) - 1).astype(numbers[name].dtype).take(numbers[name])
        return PackedCube(numbers, texts)

    def only(self, dimensions: Collection[str]) -> "PackedCube":
        others = {*GROUPS, *self.texts}.difference(dimensions)
        return PackedCube(
            {name: column for name, column in self.numbers.items() if name not in others},
            {name: known for name, known in self.texts.items() if name not in others},
        )

    def frame(self, text: pl.DataType = _TEXT) -> pl.DataFrame:
        return pl.DataFrame(
            {
                name: self.texts[name].cast(text).gather(column.astype(np.uint32))
                if name in self.texts
                else column.astype(np.int64)
                for name, column in self.numbers.items()
            }
        )


class Stretch(NamedTuple):
    """All the hits from `start` up to `end`."""

    cubes: list[PackedCube]
    start: int
    end: int

    def cube(self, dimensions: Collection[str]) -> pl.DataFrame:
        """From the cubes that have these dimensions."""
        return unpack([cube for cube in self.cubes if cube.numbers.keys() >= set(dimensions)], dimensions)


def unpack(cubes: Sequence[PackedCube], dimensions: Collection[str]) -> pl.DataFrame:
    """Texts become categories, which group faster. They are the frame's own, and so are freed with it."""
    text = pl.Categorical(pl.Categories.random())
    return pl.concat([cube.only(dimensions).frame(text) for cube in cubes])


class Fold:
    """`grain` is the seconds that one row covers. `extra` names more integer dimensions, given to `add`."""

    def __init__(self, reading: Reading, grain: int = 1, extra: Sequence[str] = ()) -> None:
        self.reading, self.grain = reading, grain
        self.schema = cube_schema(reading.dimensions, extra)
        is_labelled = reading.lists.networks is not None
        self.keys = [name for name in list(self.schema)[:-2] if name != "network" or is_labelled]
        texts = [name for name in reading.dimensions if reading.field(name).type is FieldType.TEXT]
        self.vocabularies = {name: Vocabulary() for name in texts}
        self.sums = Sums(len(self.keys))

    @property
    def size(self) -> int:
        return self.sums.size

    def add(self, hits: Hits, **extra: Ints) -> None:
        codes = {name: known.number(hits.texts[name]) for name, known in self.vocabularies.items()}
        columns = hits.numbers | extra | codes | {"second": hits.seconds // self.grain}
        self.sums.add([columns[name] for name in self.keys], columns["bytes"])

    def packed(self) -> PackedCube:
        numbers = dict(zip([*self.keys, "hits", "bytes"], self.sums.columns(), strict=True))
        numbers["second"] = numbers["second"] * self.grain
        texts = {name: text_column(name, known.texts()) for name, known in self.vocabularies.items()}
        for name in self.reading.dimensions:
            if name == "network" and name not in numbers:
                numbers[name], texts[name] = np.zeros(self.size, np.int8), pl.Series([""])
            elif self.reading.field(name).type is FieldType.LABEL:
                indices = numbers[name] + 1
                used = np.bincount(indices) > 0
                numbers[name] = (np.cumsum(used) - 1)[indices]
                labels = self.reading.labels(name, np.flatnonzero(used) - 1)
                texts[name] = labels.cast(pl.String).fill_null("")
        return PackedCube({name: narrowed(numbers[name]) for name in self.schema}, texts)

    def frame(self) -> pl.DataFrame:
        return self.packed().frame()


def cube_schema(dimensions: Collection[str] = DIMENSIONS, extra: Sequence[str] = ()) -> pl.Schema:
    """An added field is text here, and empty for a miss."""
    ordered = [name for name in dict.fromkeys([*DIMENSIONS, *GROUPS]) if name in dimensions]
    types = {name: column_type(name) for name in ordered}
    types |= {name: pl.String() for name in sorted(dimensions) if name not in FIELDS}
    return pl.Schema({"second": pl.Int64(), **types, **dict.fromkeys([*extra, "hits", "bytes"], pl.Int64())})


def narrowed(column: Ints) -> Array:
    most = max(int(column.max(initial=0)), -int(column.min(initial=0)))
    return column.astype(np.min_scalar_type(-most - 1))
