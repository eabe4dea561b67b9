"""How big the splits, blocks, tasks and slices of a merge are."""

from typing import NamedTuple

from seamline.engines.base import MIB, Engine
from seamline.engines.choice import Demand
from seamline.sources.splits import SPLIT_BYTES

# The rest of a gigabyte is for the slices at work. More cores would add memory and outrun one output.
DEMAND = Demand(room=96 * MIB, most_cores=6)
MOST_BLOCKS = 1 << 20  # that one process holds

_SMALLEST_SLICE, _LARGEST_SLICE, _ALL_SLICES_AT_WORK = 8 * MIB, 48 * MIB, 192 * MIB
_LARGEST_EXECUTOR_SLICE, _USUAL_TASK = 128 * MIB, 256 * MIB
_MOST_TASKS = 1 << 14  # past this they grow, or the driver and the shuffle would
_SPLITS_PER_CORE = 48
_WORTH_OPENING = 384 * 1024  # of each file in each slice
_SMALLEST_BLOCK, _LARGEST_BLOCK = 4096, 16 * MIB
_BLOCKS_PER_SLICE, _BLOCKS_PER_FILE, _FEWEST_BLOCKS_PER_FILE = 128, 16, 4
_SMALL_SHUFFLE = 16  # slices


class Sizes(NamedTuple):
    """Weights. A task takes one stretch of the time line, and sorts it a slice at a time."""

    slice: int
    task: int
    is_shuffled: bool  # whether more than a few records travel through the shuffle


def is_one_process(engine: Engine) -> bool:
    return engine.name == "local"


def sizes_for(engine: Engine, total: int, files: int, scattered: int) -> Sizes:
    """`scattered` is about the weight that slices will not read for themselves."""
    is_shuffled = scattered > min(_SMALL_SHUFFLE * _slice_weight(engine, total, files), total // 2)
    is_bulky = scattered > _SMALL_SHUFFLE * _slice_weight(engine, total, files)
    weight = _slice_weight(engine, total, None if is_bulky else files)
    task = max(min(engine.portion(total, weight), _USUAL_TASK), total // _MOST_TASKS)
    return Sizes(weight, task if task >= 2 * weight else weight, is_shuffled)


def split_size(engine: Engine, total: int) -> int:
    """As `plan_splits` takes it. Each split sends an item to every task that it touches, so few are best."""
    wanted = max(min(total // (_SPLITS_PER_CORE * engine.cores), _LARGEST_SLICE), total // _MOST_TASKS)
    return max(SPLIT_BYTES, int(wanted / max(engine.grain, 1)))


def block_size(engine: Engine, total: int, files: int) -> int:
    """A slice reads about one block too many from each file, but finer blocks make a bigger index."""
    weight = _slice_weight(engine, total, files)
    fine = weight // max(_BLOCKS_PER_SLICE, _BLOCKS_PER_FILE * files)
    thrifty = total // MOST_BLOCKS
    if not is_one_process(engine):  # the index is spread over the executors, so it may grow with the input
        thrifty = min(thrifty, weight // max(_BLOCKS_PER_SLICE, _FEWEST_BLOCKS_PER_FILE * files))
    return min(max(fine, min(_SMALLEST_BLOCK, weight // 4), thrifty, 1), _LARGEST_BLOCK)


def _slice_weight(engine: Engine, total: int, files: int | None) -> int:
    """Small enough for the processor's cache, unless many files, or a shuffle (None), need fewer slices."""
    largest = min(_LARGEST_SLICE, _ALL_SLICES_AT_WORK // (min(engine.cores, DEMAND.most_cores) + 1))
    if not is_one_process(engine):
        largest = max(largest, min(total // _MOST_TASKS, _LARGEST_EXECUTOR_SLICE))
    usual = largest if files is None else min(max(files * _WORTH_OPENING, _SMALLEST_SLICE), largest)
    return min(engine.portion(total, usual), usual)
