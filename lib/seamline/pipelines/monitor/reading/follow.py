"""Files that grow, through renames, copy-and-truncate and restarts."""

import contextlib
import glob
import os
import stat
import zlib
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from seamline.errors import SeamlineError, notes
from seamline.pipelines.monitor.reading.feeds import READ_BYTES, Feed, whole_lines
from seamline.sources.files import BOM, is_archive

_MARK_BYTES = 1024
_HEAD_BYTES = 32 * 1024
_GRACE = 300  # seconds for which a writer may still add to a file that was renamed or deleted


class Place(NamedTuple):
    """How far a file has been read. The mark, a checksum of the bytes just before, outlives a copy."""

    path: str
    inode: int
    offset: int
    mark: int


class FollowedFile(Feed):
    def __init__(self, path: str, offset: int | None) -> None:
        """An offset of None is the end of the last whole line."""
        self.name = path
        self.file = os.open(path, os.O_RDONLY)
        status = os.fstat(self.file)
        self.identity, self.modified = (status.st_dev, status.st_ino), status.st_mtime
        if offset is None:
            start = max(status.st_size - READ_BYTES, 0)
            offset = start + whole_lines(os.pread(self.file, status.st_size - start, start))
        self.start = self.offset = self.seen = offset
        self.mark = self.mark_at(offset)
        self.is_leaving = self.is_truncated = False

    def place_before(self, unread: int) -> Place:
        offset = self.offset - unread
        return Place(
            os.path.abspath(self.name),
            self.identity[1],
            offset,
            self.mark_at(offset) if unread else self.mark,
        )

    @property
    def behind(self) -> bool:  # type: ignore[override]
        if self.ended or self.is_truncated:
            return False
        status = os.fstat(self.file)
        return status.st_size != self.seen or status.st_mtime != self.modified or self.is_leaving

    def mark_at(self, offset: int) -> int:
        start = max(offset - _MARK_BYTES, 0)
        return zlib.crc32(os.pread(self.file, offset - start, start))

    def head(self) -> bytes:
        content = os.pread(self.file, _HEAD_BYTES, 0)
        return content[: content.rfind(b"\n") + 1].removeprefix(BOM).lstrip(b"\0")

    def lines_before(self) -> int:
        starts = range(0, 0 if self.ended else self.start, READ_BYTES)
        return sum(os.pread(self.file, min(READ_BYTES, self.start - at), at).count(b"\n") for at in starts)

    def read(self) -> bytes:
        self.modified = os.fstat(self.file).st_mtime
        content = os.pread(self.file, READ_BYTES, self.offset)
        # Checked after the read: the file may have been truncated and have grown past this place again.
        if self.mark_at(self.offset) != self.mark:
            self.is_truncated = True
            return b""
        is_last = self.is_leaving and len(content) < READ_BYTES
        lines = content if is_last else content[: whole_lines(content)]
        before = os.pread(self.file, min(self.offset, _MARK_BYTES), max(self.offset - _MARK_BYTES, 0))
        self.seen = self.offset + (len(content) if len(content) < READ_BYTES else len(lines))
        self.mark = zlib.crc32((before + lines[-_MARK_BYTES:])[-_MARK_BYTES:])
        self.offset += len(lines)
        if is_last:
            self.close()
        # A writer that does not append leaves a hole of zeros after a truncation.
        return lines.removeprefix(BOM).lstrip(b"\0")

    def close(self) -> None:
        self.ended = True
        os.close(self.file)


class Follower:
    """Finds the files behind some names and globs, again and again."""

    def __init__(
        self, patterns: Sequence[str], from_start: bool, places: Sequence[Sequence[Any]] | None
    ) -> None:
        self.patterns, self.places = patterns, places
        self.from_end = not from_start and places is None
        self.files: list[FollowedFile] = []
        self.unlisted_since: dict[FollowedFile, float] = {}
        self.refused: set[str] = set()
        self.is_first = True

    def discover(self, now: float) -> list[Feed]:
        """The feeds that are new since the last call."""
        known = set(self.files)
        for place in self.places or ():
            self._resume(Place(*place))
        for file in [file for file in self.files if file.is_truncated]:
            file.close()
            # The copy holds what was written since the last read.
            self._resume(file.place_before(0), truncated=True)
        self.files = [file for file in self.files if not file.ended]
        listed = dict(self._listing())
        followed = {file.identity for file in self.files}
        for identity, path in listed.items():
            if identity not in followed and not self._is_copy(path):
                self._open(path, None if self.from_end else 0)
        self.unlisted_since = {
            file: self.unlisted_since.get(file, now) for file in self.files if file.identity not in listed
        }
        for file, since in self.unlisted_since.items():
            file.is_leaving = now - max(since, file.modified) > _GRACE
        if self.is_first and not self.files:
            notes.warning(f"nothing matches {', '.join(self.patterns)} yet; waiting")
        self.places, self.from_end, self.is_first = None, False, False
        return [file for file in self.files if file not in known]

    def _listing(self) -> Iterator[tuple[tuple[int, int], str]]:
        for pattern in self.patterns:
            if os.path.isdir(pattern):
                pattern = os.path.join(glob.escape(pattern), "**")
            for path in [pattern] if os.path.exists(pattern) else sorted(glob.glob(pattern, recursive=True)):
                with contextlib.suppress(OSError):  # it may be rotated away at any moment
                    if stat.S_ISREG((status := os.stat(path)).st_mode):
                        yield (status.st_dev, status.st_ino), path

    def _open(self, path: str, offset: int | None) -> None:
        try:
            file = FollowedFile(path, offset)
        except OSError as error:
            if self.is_first:
                raise SeamlineError(f"{path}: {error.strerror}") from error
            self._say_once(f"{path}: {error.strerror}; trying again")
            return
        if is_archive(path, os.pread(file.file, 8, 0)):
            file.close()
            self._say_once(f"{path} is compressed, so it is not followed")
        else:
            self.files.append(file)

    def _say_once(self, message: str) -> None:
        if message not in self.refused:
            self.refused.add(message)
            notes.warning(message)

    def _is_copy(self, path: str) -> bool:
        """Whether it is a copy of a followed file, made before that is truncated."""
        for file in self.files:
            if path.startswith(file.name) and path != file.name and file not in self.unlisted_since:
                with contextlib.suppress(OSError), open(path, "rb") as other:
                    head = other.read(_MARK_BYTES)
                    if file.mark_at(file.offset) != file.mark or head == os.pread(file.file, len(head), 0):
                        return True
        return False

    def _resume(self, place: Place, truncated: bool = False) -> None:
        """Go on in the same file, whatever its name now, or else in a copy that rotation made."""
        folder, name = os.path.split(place.path)
        taken = {file.identity[1] for file in self.files if not file.ended}
        candidates = []
        with contextlib.suppress(OSError):
            for entry in os.scandir(folder):
                if entry.is_file() and (status := entry.stat()).st_ino not in taken:
                    is_copy = (
                        place.offset and entry.name.startswith(name.partition(".")[0]) and entry.name != name
                    )
                    if status.st_ino == place.inode or is_copy:
                        candidates.append((status.st_ino != place.inode, -status.st_mtime, entry.path))
        for *_, path in sorted(candidates):
            with contextlib.suppress(OSError):
                file = FollowedFile(
                    os.path.relpath(path) if not os.path.isabs(self.patterns[0]) else path, place.offset
                )
                if file.mark == place.mark:
                    self.files.append(file)
                    return
                file.close()
        if place.offset:
            cause = "was truncated" if truncated else "is gone or has changed"
            notes.warning(
                f"{place.path} {cause}; any lines that it had after byte {place.offset} were not read"
            )
