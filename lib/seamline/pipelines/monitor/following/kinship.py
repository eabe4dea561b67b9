"""Whether a file that has turned up is a known text under a new name, a copy of one, or new.

Content decides. Names and inodes only say where to look, and break the tie where content cannot.
"""

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from seamline.engines.base import MIB
from seamline.pipelines.monitor.following.content import Content, Fingerprint, mark_of
from seamline.pipelines.monitor.following.listing import Entry
from seamline.pipelines.monitor.following.trails import Trail

_SLOW_TO_UNPACK = 16 * MIB
_SECOND = 10**9


def opened(file: Entry) -> contextlib.closing[Content]:
    return contextlib.closing(Content(file.path, file.identity))


@dataclass(eq=False)
class Newcomer:
    """A file that no trail is at. What was learnt of it holds for as long as it does not change."""

    file: Entry
    copy_of: Entry | None = None

    @cached_property
    def head(self) -> bytes:
        with opened(self.file) as content:
            return content.head()

    @cached_property
    def is_archive(self) -> bool:
        with opened(self.file) as content:
            return content.is_archive

    @cached_property
    def whole(self) -> Fingerprint:
        with opened(self.file) as content:
            return content.whole()

    @property
    def glance(self) -> Fingerprint:
        """As much of it as can be had without unpacking an archive."""
        return Fingerprint(self.head, len(self.head), mark_of(self.head)) if self.is_archive else self.whole

    def carries_on(self, trail: Trail, read: Fingerprint) -> bool:
        """Whether it holds all that was read of a trail."""
        if not self.head.startswith(read.head) or (trail.is_closed and self.file.is_live):
            return False
        with opened(self.file) as content:
            return self.is_packed_from(trail) or content.holds(read)

    def is_packed_from(self, trail: Trail) -> bool:
        """Compressors keep a file's time, which saves unpacking a large archive only to learn what it is."""
        size, modified = trail.file.version
        is_read = trail.counted.length == size >= _SLOW_TO_UNPACK and trail.counted.is_distinctive
        return is_read and self.file.version[1] // _SECOND == modified // _SECOND and self.is_archive

    def falls_short_of(self, read: Fingerprint) -> bool:
        """Whether it is a copy that was made before the last lines that were read had been written."""
        return read.begins_like(self.head) and (
            self.whole.length < read.length or len(self.head) < len(read.head)
        )

    def is_copy_of(self, trail: Trail) -> bool:
        """Whether the trail's own file has the same text, so that this one can wait until that is gone."""
        if self.copy_of == trail.file:
            return True
        if not trail.counted.begins_like(self.head):
            return False
        with opened(trail.file) as original:
            if original.holds(self.whole) or self._is_ahead_of(trail, original):
                self.copy_of = trail.file
            elif not original.holds(trail.counted):
                raise FileNotFoundError(trail.file.path)  # it was truncated just now, so look again
        return self.copy_of == trail.file

    def _is_ahead_of(self, trail: Trail, original: Content) -> bool:
        """A mirror may get the rotated file, with its last lines, before it gets the new live one."""
        if not trail.file.is_live or self.file.version[1] <= trail.file.version[1]:
            return False
        with opened(self.file) as content:
            return content.holds(original.whole())


def heir_of(trail: Trail, read: Fingerprint, newcomers: Sequence[Newcomer]) -> Newcomer | None:
    """The file in which a lost trail goes on.

    A copy beside the live file may be half made. But a new log could begin as a repetitive one did, and
    then the file that was renamed or compressed is the likelier heir.
    """

    def rank(newcomer: Newcomer) -> tuple[bool, bool, bool, int]:
        file = newcomer.file
        is_moved = not file.is_live and (file.identity[1] == trail.file.identity[1] or newcomer.is_archive)
        is_sure = file.is_live and read.leads_to(newcomer.head)
        return not is_sure, not is_moved, not file.is_live, -file.version[1]

    return next((one for one in sorted(newcomers, key=rank) if one.carries_on(trail, read)), None)
