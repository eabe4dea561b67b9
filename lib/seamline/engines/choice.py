"""Which engine runs a job."""

import os
import shutil
from dataclasses import dataclass
from pathlib import Path

from seamline.engines.base import MIB, Engine
from seamline.engines.local import MOST_CORES, LocalEngine
from seamline.errors import notes
from seamline.options import EngineOptions


@dataclass(frozen=True)
class Demand:
    """What a job takes when it runs in-process."""

    memory: int | None = None  # None if it is bounded for any input
    room: int = 256 * MIB  # what a bounded job holds between steps; the rest goes to scratch files
    most_cores: int = MOST_CORES


def usable_memory(options: EngineOptions) -> int:
    """What the user allows, else half of the machine's or the container's memory."""
    if options.memory:
        return options.memory
    limit = Path("/sys/fs/cgroup/memory.max")
    allowed = limit.read_text().strip() if limit.exists() else ""
    physical = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    return min(physical, int(allowed) if allowed.isdecimal() else physical) // 2


def start_engine(options: EngineOptions, demand: Demand) -> Engine:
    memory, needed = usable_memory(options), demand.memory
    on_spark = options.engine == "spark" or bool(options.master)
    if not on_spark and options.engine == "auto" and needed and needed > memory:
        on_spark = bool(os.environ.get("JAVA_HOME") or shutil.which("java"))
        outcome = "running on Spark" if on_spark else "with no Java for Spark, using scratch files"
        notes.warning(
            f"this job needs about {needed / MIB:,.0f} MiB and may use {memory / MIB:,.0f}: {outcome}"
        )
    if on_spark:
        from seamline.engines.spark.engine import SparkEngine

        return SparkEngine.start(options.master, memory)
    return LocalEngine(min(memory, demand.room) if needed is None else memory, demand.most_cores)
