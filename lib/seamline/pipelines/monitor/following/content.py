"""The text in a file, compressed or not, and the fingerprint by which it is known under any name."""

import os
import re
import resource
import zlib
from typing import BinaryIO, NamedTuple

from seamline.sources.files import is_archive

MARK_BYTES = 1024
_PIECE_BYTES = 64 * 1024
_MOST_OPEN = 256
_END = 2**62
_MAY_BE_STAMPED = re.compile(rb"(?!#)(?:\D*+\d){6}")

Identity = tuple[int, int]  # a file's device and inode
Version = tuple[int, int]  # its size, and its modification time in nanoseconds


def identity_of(status: os.stat_result) -> Identity:
    return status.st_dev, status.st_ino


def version_of(status: os.stat_result) -> Version:
    return status.st_size, status.st_mtime_ns


class Fingerprint(NamedTuple):
    """Stands for the first `length` bytes of a text."""

    head: bytes  # as much of its start as has been seen, up to MARK_BYTES
    length: int = 0
    mark: int = 0  # of the bytes just before `length`

    @property
    def is_distinctive(self) -> bool:
        """Whether it has more than one line over and over, with which another log may begin too."""
        return len(set(_telling_lines(self.head))) > 1

    def leads_to(self, head: bytes) -> bool:
        """Whether a file with this head, if it holds this text, cannot be a new log that begins alike."""
        is_one_line = len(_telling_lines(self.head)) == 1
        return self.is_distinctive or (is_one_line and Fingerprint(head).is_distinctive)

    def begins_like(self, head: bytes) -> bool:
        return self.head.startswith(head) or head.startswith(self.head)


def is_telling(head: bytes, is_whole: bool = False) -> bool:
    """Whether a text can be known by it. A header or half a line could begin any log, and holds no hit."""
    return len(head) == MARK_BYTES or bool(_telling_lines(head + b"\n" * is_whole))


def _telling_lines(head: bytes) -> list[bytes]:
    return [line for line in head.split(b"\n")[:-1] if _MAY_BE_STAMPED.match(line)]


def mark_of(text: bytes) -> int:
    return zlib.crc32(text[-MARK_BYTES:])


class Content:
    """An open file. Opening fails if the name has come to mean another inode."""

    def __init__(self, path: str, identity: Identity) -> None:
        self.file = open(path, "rb", buffering=0)  # noqa: SIM115
        if identity_of(self.status()) != identity:
            self.file.close()
            raise FileNotFoundError(path)
        self.is_archive = is_archive(path, os.pread(self.file.fileno(), 8, 0))
        self.stream: BinaryIO | None = None
        self.window, self.window_start = bytearray(), 0  # the stretch of an archive that is unpacked
        self.damage = ""

    def status(self) -> os.stat_result:
        return os.fstat(self.file.fileno())

    def read(self, offset: int, size: int) -> bytes:
        """A damaged archive ends where the damage begins."""
        if not self.is_archive:
            return os.pread(self.file.fileno(), size, offset)
        if offset < self.window_start:
            self.stream, self.window, self.window_start, self.damage = None, bytearray(), 0, ""
        while self.window_start + len(self.window) < offset + size and (piece := self._unpack()):
            passed = max(min(offset - self.window_start, len(self.window) - MARK_BYTES), 0)
            del self.window[:passed]
            self.window += piece
            self.window_start += passed
        return bytes(self.window[offset - self.window_start : offset - self.window_start + size])

    def head(self) -> bytes:
        return self.read(0, MARK_BYTES)

    def length(self) -> int:
        if not self.is_archive:
            return self.status().st_size
        self.read(_END, 1)
        return self.window_start + len(self.window)

    def fingerprint(self, length: int) -> Fingerprint:
        return Fingerprint(self.head(), length, mark_of(self._before(length)))

    def whole(self) -> Fingerprint:
        return Fingerprint(self.head(), length := self.length(), mark_of(self._before(length)))

    def holds(self, text: Fingerprint) -> bool:
        return self.head().startswith(text.head) and mark_of(self._before(text.length)) == text.mark

    def close(self) -> None:
        self.file.close()

    def _before(self, offset: int) -> bytes:
        return self.read(max(offset - MARK_BYTES, 0), min(offset, MARK_BYTES))

    def _unpack(self) -> bytes:
        from xopen import xopen

        try:
            if self.stream is None:
                self.file.seek(0)
                self.stream = xopen(open(self.file.fileno(), "rb", closefd=False), "rb", threads=0)  # noqa: SIM115
            return b"" if self.damage else self.stream.read1(_PIECE_BYTES)  # type: ignore[attr-defined]
        except Exception as error:  # each codec has errors of its own
            self.damage = str(error) or type(error).__name__
            return b""


class OpenFiles:
    """Keeps open the files that were used last, so that they can be read on even if they are deleted."""

    def __init__(self) -> None:
        limit = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
        self.room = _MOST_OPEN if limit < 0 else max(min(limit // 4, _MOST_OPEN), 2)
        self.held: dict[Identity, Content] = {}

    def open(self, path: str, identity: Identity) -> Content:
        content = self.held.pop(identity, None) or Content(path, identity)
        self.held[identity] = content
        if len(self.held) > self.room:
            self.held.pop(next(iter(self.held))).close()
        return content

    def release(self, identity: Identity) -> None:
        if content := self.held.pop(identity, None):
            content.close()

    def close(self) -> None:
        for identity in list(self.held):
            self.release(identity)
