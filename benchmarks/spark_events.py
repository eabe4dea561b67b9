"""What Spark's event log says about the tasks of one job group."""

import json
from collections import defaultdict
from pathlib import Path
from statistics import median
from typing import NamedTuple


class Metrics(NamedTuple):
    shuffled: int  # bytes written, after compression
    to_driver: int
    tasks: int  # in the stage that the next figure is from
    largest_over_median: float  # in time
    fullest_over_median: float  # in bytes that a task of the largest shuffle reads; 0 if there is none


def metrics_of(folder: Path, group: str) -> Metrics:
    """The balance is that of the worst stage among those that take a fifth of all task time."""
    stages, durations, received, shuffled, to_driver = set(), defaultdict(list), defaultdict(list), 0, 0
    for line in next(folder.iterdir()).read_text().splitlines():
        event = json.loads(line) if line.endswith("}") else {}
        if (
            event.get("Event") == "SparkListenerJobStart"
            and event["Properties"].get("spark.jobGroup.id") == group
        ):
            stages.update(event["Stage IDs"])
        elif event.get("Event") == "SparkListenerTaskEnd" and event["Stage ID"] in stages:
            task = event["Task Metrics"]
            durations[event["Stage ID"]].append(max(task["Executor Run Time"], 1))
            shuffled += task["Shuffle Write Metrics"]["Shuffle Bytes Written"]
            read = task["Shuffle Read Metrics"]
            received[event["Stage ID"]].append(read["Local Bytes Read"] + read["Remote Bytes Read"])
            to_driver += task["Result Size"]
    total = sum(map(sum, durations.values()))
    heavy = [tasks for tasks in durations.values() if sum(tasks) >= total / 5] or [
        max(durations.values(), key=sum)
    ]
    worst = max(heavy, key=lambda tasks: max(tasks) / median(tasks))
    loads = [size for size in max(received.values(), key=sum) if size] or [0]
    return Metrics(
        shuffled, to_driver, len(worst), max(worst) / median(worst), max(loads) / max(median(loads), 1)
    )
