"""Finds the files behind some names and globs, again and again, so that each line of them is read once."""

import functools
import math
import os
import time
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from seamline.errors import SeamlineError, notes
from seamline.pipelines.monitor.following.content import Fingerprint, OpenFiles, is_telling
from seamline.pipelines.monitor.following.kinship import Newcomer, heir_of, opened
from seamline.pipelines.monitor.following.listing import Entry, entry_at, family_of, files_near, list_files
from seamline.pipelines.monitor.following.trails import UNSEEN, FollowedFile, Place, Trail
from seamline.pipelines.monitor.reading.feeds import READ_BYTES, Feed, whole_lines

_GRACE = 300  # seconds for which a writer may still add to a rotated file, and a lost one may turn up
_REWRITE = 10  # seconds in which a truncated file may be written again with the same text
_CLOCK_GRAIN = 1  # seconds by which a file's time may lag the clock


class Memory(NamedTuple):
    """What an earlier run knew."""

    places: Mapping[int, Place]
    since: float  # a rotated file that was last written before this is none of the monitor's business


class Follower:
    def __init__(
        self,
        patterns: Sequence[str],
        from_start: bool,
        memory: Memory | None = None,
        skip: Sequence[str] = (),
    ) -> None:
        self.patterns, self.from_start, self.skip = patterns, from_start, skip
        self.since = memory.since if memory else time.time() - _CLOCK_GRAIN
        self.is_first_look, self.is_resumed = True, memory is not None
        self.trails = {
            key: Trail.restore(key, place) for key, place in (memory.places if memory else {}).items()
        }
        self.last_key = max(self.trails, default=0)
        self.feeds: dict[int, FollowedFile] = {}
        self.newcomers: dict[Entry, Newcomer] = {}
        self.files, self.changed, self.said = OpenFiles(), set(self.trails), set[str]()
        self.has_moved = False  # whether trails have come, gone or moved since they were last saved

    def discover(self, now: float) -> list[Feed]:
        """The feeds that are new since the last call."""
        entries = list_files(self.patterns, self.skip, {trail.file.log for trail in self.trails.values()})
        self.listed = {entry.identity: entry for entry in entries}
        unclaimed = dict(self.listed)
        trails, newcomers = defaultdict(list), defaultdict(list)
        for trail in sorted(self.trails.values(), key=lambda trail: trail.is_lost or trail.is_missed):
            if (entry := unclaimed.get(trail.file.identity)) and self._is_at(trail, entry):
                self._move(trail, unclaimed.pop(entry.identity))
            else:
                trail.lost_since = min(trail.lost_since, now)
            trails[family_of(trail.file.log)].append(trail)
        files = (entry for entry in unclaimed.values() if entry.version[0])
        self.newcomers = {entry: self.newcomers.get(entry) or Newcomer(entry) for entry in files}
        for entry, newcomer in self.newcomers.items():
            newcomers[family_of(entry.log)].append(newcomer)
        self.near = functools.cache(files_near)
        for family in {*newcomers, *(family_of(one.file.log) for one in self.trails.values() if one.is_lost)}:
            self._guarded(family, functools.partial(self._settle, trails[family], newcomers[family], now))
        if self.is_first_look and not entries:
            notes.warning(f"nothing matches {', '.join(self.patterns)} yet; waiting")
        self.is_first_look = False
        return [feed for trail in list(self.trails.values()) if (feed := self._tend(trail, now))]

    def take_changes(self) -> dict[int, Place | None]:
        """The places that have changed since the last call; None for a trail that is forgotten."""
        places = {key: self.trails[key].place() if key in self.trails else None for key in self.changed}
        self.changed.clear()
        self.has_moved = False
        return places

    def close(self) -> None:
        self.files.close()

    def _read_of(self, trail: Trail) -> Fingerprint:
        return feed.taken if (feed := self.feeds.get(trail.key)) else trail.counted

    def _is_at(self, trail: Trail, entry: Entry) -> bool:
        """An inode alone proves nothing, since the next new file gets that of a deleted one."""
        if entry.version == trail.file.version and not trail.is_lost:
            return True
        try:
            with opened(entry) as content:
                return content.holds(self._read_of(trail))
        except OSError:
            return not trail.is_lost  # it is reported when it is read

    def _move(self, trail: Trail, entry: Entry) -> None:
        if entry.identity != trail.file.identity:
            self.files.release(trail.file.identity)
            self.files.release(entry.identity)
            trail.drained = UNSEEN
        if entry[:-1] != trail.file[:-1]:
            self._note_change(trail)
        trail.file, trail.lost_since, trail.is_missed = entry, math.inf, False

    def _settle(self, trails: list[Trail], newcomers: list[Newcomer], now: float) -> None:
        """Find where the lost trails of one log went, and start trails at the files that are left."""
        names = {trail.file.path for trail in trails if not trail.is_lost} | {
            one.file.path for one in newcomers
        }
        newcomers = [one for one in newcomers if not self._is_unfinished(one, names)]
        for trail in trails:
            self._seek_heir(trail, newcomers, now)
        for trail in trails:
            rotated = (one for one in newcomers if not one.file.is_live and trail.is_lost)
            if copy := next((one for one in rotated if one.falls_short_of(self._read_of(trail))), None):
                self._inherit(trail, copy, newcomers)
                self._drop_feed(trail)
                trail.pass_over(copy.glance)
        for newcomer in sorted(newcomers, key=lambda one: (not one.file.is_live, -one.file.version[1])):
            if not self._must_wait(newcomer, trails, now):
                trails.append(self._start(newcomer))

    def _is_unfinished(self, newcomer: Newcomer, names: set[str]) -> bool:
        try:
            if not newcomer.is_archive:
                return not is_telling(newcomer.head)
            # An archive that lies beside its source is still being written.
            return newcomer.file.path.rpartition(".")[0] in names or not is_telling(
                newcomer.head, is_whole=True
            )
        except PermissionError as error:
            if self.is_first_look and newcomer.file.is_listed:
                raise SeamlineError(f"{newcomer.file.name}: {error.strerror}") from error
            if newcomer.file.is_listed or newcomer.file.version[1] / 1e9 >= self.since:
                self._say_once(f"{newcomer.file.name}: {error.strerror}; trying again")
            return True

    def _seek_heir(self, trail: Trail, newcomers: list[Newcomer], now: float) -> None:
        read, heir = self._read_of(trail), None
        if trail.lost_since == now:
            renamed, copied = self._strays(trail)
            heir = heir_of(trail, read, [*newcomers, *renamed]) or heir_of(trail, read, copied)
        elif trail.is_lost:
            heir = heir_of(trail, read, newcomers)
        elif not trail.file.is_live:  # a longer copy may have left it as a backup
            heir = heir_of(
                trail, read, [one for one in newcomers if one.file.is_live and read.leads_to(one.head)]
            )
        if heir:
            is_read = heir.is_packed_from(trail)
            self._inherit(trail, heir, newcomers)
            if is_read:
                self._drop_feed(trail)
                trail.pass_over(heir.glance)

    def _strays(self, trail: Trail) -> tuple[list[Newcomer], list[Newcomer]]:
        """Files under names that no rule foresees: the one with its inode, and those named like its log."""
        (folder, name), inode = os.path.split(trail.file.log), trail.file.identity[1]
        near = self.near(folder)
        stem = os.path.join(folder, name.partition(".")[0])
        alike = (path for path in near.values() if path.startswith(stem))
        groups = (
            [entry_at(path, trail.file.log) for path in paths if path] for paths in ([near.get(inode)], alike)
        )
        renamed, copied = (
            [Newcomer(one) for one in group if one and one.identity not in self.listed] for group in groups
        )
        return renamed, copied

    def _inherit(self, trail: Trail, heir: Newcomer, newcomers: list[Newcomer]) -> None:
        self._move(trail, heir.file)
        if heir in newcomers:
            newcomers.remove(heir)

    def _must_wait(self, newcomer: Newcomer, trails: Sequence[Trail], now: float) -> bool:
        if not newcomer.file.is_live:
            return any(newcomer.is_copy_of(trail) for trail in trails if not trail.is_lost)
        lately_lost = (trail for trail in trails if trail.is_lost and now - trail.lost_since < _REWRITE)
        return any(
            read.is_distinctive and newcomer.falls_short_of(read) for read in map(self._read_of, lately_lost)
        )

    def _start(self, newcomer: Newcomer) -> Trail:
        file = newcomer.file
        is_there_before = self.is_first_look and not self.is_resumed
        is_old = is_there_before or (not file.is_live and file.version[1] / 1e9 < self.since)
        trail = Trail(self.last_key + 1, file, Fingerprint(newcomer.head))
        if newcomer.is_archive and (is_old or file.is_live):
            trail.pass_over(newcomer.glance)
            if file.is_listed:
                self._say_once(f"{file.name} is compressed, so it is not followed")
        elif is_old and not (is_there_before and file.is_listed):
            trail.pass_over(newcomer.glance)
        elif is_old and not self.from_start:
            with opened(file) as content:
                start = max(file.version[0] - READ_BYTES, 0)
                trail.counted = content.fingerprint(
                    start + whole_lines(content.read(start, file.version[0] - start))
                )
        self.last_key, self.trails[trail.key] = trail.key, trail
        self._note_change(trail)
        return trail

    def _tend(self, trail: Trail, now: float) -> Feed | None:
        """Start, stop or forget the reading of a trail. Return its feed if that is new."""
        feed = self.feeds.get(trail.key)
        if feed and feed.ended:
            feed = None
            self._drop_feed(trail)
        if trail.is_lost:
            self._tend_lost(trail, feed, now)
        elif feed:
            feed.is_stuck = False
            feed.is_leaving = not trail.file.is_live and time.time() - trail.file.version[1] / 1e9 > _GRACE
        elif len(self.feeds) >= self.files.room and trail.is_at_end:
            trail.drained = trail.file.version  # among many, a file gets its reader when it grows
        elif not trail.is_closed and trail.drained != trail.file.version:
            feed = self.feeds[trail.key] = FollowedFile(trail, self.files, self.changed)
            return feed
        return None

    def _tend_lost(self, trail: Trail, feed: FollowedFile | None, now: float) -> None:
        file, read = trail.file, self._read_of(trail)
        held = self.files.held.get(file.identity)
        if feed and held and held.holds(read):  # it is deleted or far away, but still open
            feed.is_leaving = (
                now - trail.lost_since > _GRACE and time.time() - held.status().st_mtime > _GRACE
            )
            return
        if feed:
            feed.is_stuck = True
        # While the monitor was down, a live file may have got any number of lines.
        may_have_more = file.version[0] > read.length or (file.is_live and trail.drained == UNSEEN)
        is_read = trail.is_closed or trail.drained == file.version or file.is_named_as_archive
        is_due = trail.drained == UNSEEN or now > trail.lost_since
        if may_have_more and is_due and not (is_read or trail.is_missed):
            notes.warning(
                f"{file.name} is gone or was truncated; any lines after byte {read.length} were not read"
            )
            trail.is_missed = True
            self._note_change(trail)
        if now - trail.lost_since > _GRACE:
            self._drop_feed(trail)
            del self.trails[trail.key]
            self._note_change(trail)

    def _drop_feed(self, trail: Trail) -> None:
        if feed := self.feeds.pop(trail.key, None):
            feed.ended = feed.is_dropped = True
            self.files.release(trail.file.identity)

    def _guarded(self, family: str, work: Callable[[], None]) -> None:
        """A file may change or go at any moment. The next look then sees how things stand."""
        try:
            work()
        except FileNotFoundError:
            pass
        except OSError as error:
            self._say_once(f"{error.filename or family}: {error.strerror}; trying again")

    def _note_change(self, trail: Trail) -> None:
        self.changed.add(trail.key)
        self.has_moved = True

    def _say_once(self, message: str) -> None:
        if message not in self.said:
            self.said.add(message)
            notes.warning(message)
