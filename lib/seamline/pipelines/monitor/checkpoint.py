"""What a run takes over from the state file, and what it saves there."""

import os
import uuid
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from seamline.destinations.base import Run
from seamline.pipelines.monitor.following.content import Fingerprint
from seamline.pipelines.monitor.following.follower import Follower, Memory
from seamline.pipelines.monitor.following.listing import Entry
from seamline.pipelines.monitor.following.trails import UNSEEN, Place, Trail
from seamline.pipelines.monitor.state import Batch, Saved, StateFile
from seamline.pipelines.monitor.timeline import Timeline


class StreamPlace(NamedTuple):
    """A Spark query's hits are counted up to this second of this micro-batch."""

    query: str
    batch: int
    until: int


class Checkpoint:
    """It restores the time line, and the run's dataset unless the user has named one."""

    def __init__(
        self, state: StateFile, timeline: Timeline, record: Run, patterns: Sequence[str], is_named: bool
    ) -> None:
        self.state, self.timeline, self.record = state, timeline, record
        self.patterns = sorted(map(os.path.abspath, patterns))
        self.stream, self.memory = uuid.uuid4().hex, None
        self.progress: StreamPlace | None = None
        if (saved := state.saved()) is None:
            return
        facts, tail, places = saved
        timeline.restore(facts, tail)
        self.progress = StreamPlace(*facts["progress"]) if facts.get("progress") else None
        record.dataset = record.dataset if is_named else facts["dataset"]
        if record.dataset == facts["dataset"]:  # a stream belongs to one dataset
            self.stream = facts["stream"]
        # The older rotated files of a log that was not followed before are not to be read now.
        since = facts["since"] if facts.get("patterns") == self.patterns else state.last_written
        known = {key: Place(*place) for key, place in places.items() if place}
        self.memory = Memory(known | dict(_from_version_1(facts.get("places", ()))), since)

    def save(self, batches: Sequence[Batch], follower: Follower | None) -> None:
        places, saved = follower.take_changes() if follower else {}, None
        if self.state.path:
            facts, tail = self.timeline.save()
            facts |= {"stream": self.stream, "dataset": self.record.dataset, "progress": self.progress}
            facts |= {"patterns": self.patterns, "since": follower.since if follower else 0}
            saved = Saved(facts, tail, places)
        self.state.commit(batches, saved)


def _from_version_1(places: Sequence[Sequence[Any]]) -> Iterator[tuple[int, Place]]:
    """It knew a file by its inode and the bytes before its place. One that was unread needs no place."""
    for key, (path, inode, length, mark) in enumerate(places, 1):
        if length:
            file = Entry(path, path, path, True, (0, inode), UNSEEN)
            yield key, Trail(key, file, Fingerprint(b"", length, mark)).place()
