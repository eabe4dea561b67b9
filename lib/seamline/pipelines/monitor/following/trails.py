"""A trail is one text that grows. It stays the same trail when rotation moves, copies or compresses it."""

import contextlib
import math
import os
from dataclasses import dataclass
from typing import Any, NamedTuple

from seamline.errors import notes
from seamline.pipelines.monitor.following.content import (
    MARK_BYTES,
    Content,
    Fingerprint,
    OpenFiles,
    Version,
    identity_of,
    mark_of,
    version_of,
)
from seamline.pipelines.monitor.following.listing import Entry
from seamline.pipelines.monitor.reading.feeds import HEAD_BYTES, READ_BYTES, Feed, whole_lines
from seamline.sources.files import BOM

UNSEEN: Version = (-1, -1)


class Place(NamedTuple):
    """A trail as the state file keeps it."""

    facts: dict[str, Any]
    head: bytes


@dataclass(eq=False)
class Trail:
    key: int
    file: Entry  # where it was last found, and as it was then
    counted: Fingerprint  # of the lines that have been counted
    drained: Version = UNSEEN  # the file as it was when it had no more whole lines to read
    is_closed: bool = False  # it is known, so that it is not taken for a new text, but it is not read
    is_missed: bool = False  # whether the user has been told that it is gone
    lost_since: float = math.inf

    @property
    def is_lost(self) -> bool:
        return self.lost_since != math.inf

    @property
    def is_at_end(self) -> bool:
        return self.counted.length == self.file.version[0] and not self.file.is_named_as_archive

    def pass_over(self, text: Fingerprint) -> None:
        """Know a text without reading it."""
        self.counted, self.is_closed = text, True

    def place(self) -> Place:
        head, length, mark = self.counted
        facts = {"file": self.file, "length": length, "mark": mark}
        return Place(facts | {"is_closed": self.is_closed, "is_missed": self.is_missed}, head)

    @classmethod
    def restore(cls, key: int, place: Place) -> "Trail":
        facts = place.facts
        path, log, name, is_listed, identity, version = facts["file"]
        file = Entry(path, log, name, is_listed, tuple(identity), tuple(version))
        counted = Fingerprint(place.head, facts["length"], facts["mark"])
        return cls(key, file, counted, is_closed=facts["is_closed"], is_missed=facts["is_missed"])


class FollowedFile(Feed):
    """Reads a trail on, wherever it is now."""

    def __init__(self, trail: Trail, files: OpenFiles, changed: set[int]) -> None:
        self.trail, self.files, self.changed = trail, files, changed
        self.start = self.taken = trail.counted
        self.is_leaving = False  # its next end is its last
        self.is_dropped = False
        self.is_stuck = False  # until the follower has looked for it again
        self.complaint = ""

    @property
    def name(self) -> str:  # type: ignore[override]
        return self.trail.file.name

    @property
    def behind(self) -> bool:  # type: ignore[override]
        if self.ended or self.is_stuck:
            return False
        file = self.trail.file
        with contextlib.suppress(OSError):
            held = self.files.held.get(file.identity)
            status = held.status() if held else os.stat(file.path)
            is_news = self.is_leaving or version_of(status) != self.trail.drained
            return is_news and identity_of(status) == file.identity
        return False

    def head(self) -> bytes:
        with contextlib.suppress(OSError):
            content = self._content().read(0, HEAD_BYTES) if self.start.length else b""
            return content[: content.rfind(b"\n") + 1].removeprefix(BOM).lstrip(b"\0")
        return b""

    def lines_before(self) -> int:
        end = self.start.length
        with contextlib.suppress(OSError):
            blocks = (self._content().read(at, min(READ_BYTES, end - at)) for at in range(0, end, READ_BYTES))
            return sum(block.count(b"\n") for block in blocks)
        return 0

    def read(self) -> bytes:
        try:
            return self._read(self._content())
        except FileNotFoundError:
            pass
        except OSError as error:
            self._complain(f"{error.strerror}; trying again")
        self.is_stuck = True
        return b""

    def confirm(self) -> None:
        if self.trail.counted != self.taken and not self.is_dropped:
            self.trail.counted = self.taken
            self.changed.add(self.trail.key)

    def _content(self) -> Content:
        return self.files.open(self.trail.file.path, self.trail.file.identity)

    def _read(self, content: Content) -> bytes:
        version, (head, length, mark) = version_of(content.status()), self.taken
        overlap = min(length, MARK_BYTES)
        text = content.read(length - overlap, overlap + READ_BYTES)
        # Checked after the read: the file may have been truncated, and have grown past this place again.
        new_head = head if content.is_archive else content.head()
        if mark_of(text[:overlap]) != mark or not new_head.startswith(head):
            raise FileNotFoundError(self.name)
        fresh = text[overlap:]
        is_end = len(fresh) < READ_BYTES
        is_last = is_end and (self.is_leaving or (content.is_archive and not content.damage))
        lines = fresh if is_last else fresh[: whole_lines(fresh)]
        self.taken = Fingerprint(new_head, length + len(lines), mark_of(text[: overlap + len(lines)]))
        if is_end:
            self.trail.drained, self.ended = version, is_last
        if is_end and content.damage:
            self._complain(f"the archive is damaged after byte {self.taken.length}: {content.damage}")
        if is_end and content.is_archive:  # it may yet grow, and is then unpacked afresh
            self.files.release(self.trail.file.identity)
        # A writer that does not append leaves a hole of zeros after a truncation.
        return lines.removeprefix(BOM).lstrip(b"\0")

    def _complain(self, complaint: str) -> None:
        if complaint != self.complaint:
            self.complaint = complaint
            notes.warning(f"{self.name}: {complaint}")
