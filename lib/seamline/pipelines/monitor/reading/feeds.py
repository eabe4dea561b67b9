"""Inputs that are read once to their end: pipes and stored files."""

import contextlib
import os
import select
from abc import ABC, abstractmethod
from collections.abc import Iterator

from seamline.engines.base import MIB
from seamline.errors import SeamlineError
from seamline.sources.files import BOM, STDIN, Source
from seamline.sources.splits import Split

READ_BYTES = 2 * MIB  # also the longest line: a longer one is cut, and rejected
HEAD_BYTES = 32 * 1024


class Feed(ABC):
    name: str
    ended = False
    behind = False  # whether more could be read at once
    descriptor: int | None = None  # what to wait on, if anything

    @abstractmethod
    def read(self) -> bytes:
        """The whole lines that are there now, without waiting."""

    def head(self) -> bytes:
        """The first lines of an input that is not read from its start, to learn its format from."""
        return b""

    def confirm(self) -> None:  # noqa: B027
        """All that was read has been counted, so a restart need not read it again."""

    def lines_before(self) -> int:
        """The number of lines above the first that was read."""
        return 0


def whole_lines(content: bytes) -> int:
    """How many of the bytes to take."""
    return content.rfind(b"\n") + 1 or (len(content) if len(content) >= READ_BYTES else 0)


class Pipe(Feed):
    def __init__(self, source: Source) -> None:
        self.name, self.held, self.is_fresh = source.name, b"", True
        try:
            self.descriptor: int = 0 if source.path == STDIN else os.open(source.path, os.O_RDONLY)
        except OSError as error:
            raise SeamlineError(f"{self.name}: {error.strerror}") from error
        with contextlib.suppress(OSError, AttributeError):
            import fcntl

            fcntl.fcntl(self.descriptor, fcntl.F_SETPIPE_SZ, MIB)

    @property
    def behind(self) -> bool:  # type: ignore[override]
        return not self.ended and bool(select.select([self.descriptor], [], [], 0)[0])

    def read(self) -> bytes:
        pieces, size = [self.held], len(self.held)
        while size < READ_BYTES and self.behind:
            pieces.append(os.read(self.descriptor, MIB))
            size, self.ended = size + len(pieces[-1]), not pieces[-1]
        content = b"".join(pieces)
        taken = size if self.ended else whole_lines(content)
        self.held, lines = content[taken:], content[:taken]
        if lines and self.is_fresh:
            self.is_fresh, lines = False, lines.removeprefix(BOM)
        return lines


class StoredFile(Feed):
    behind = True

    def __init__(self, source: Source, size: int) -> None:
        self.name, self.source = source.name, source
        self.chunks: Iterator[bytes] = (
            chunk.data[chunk.start : chunk.end].tobytes() for chunk in Split(0, source).chunks(size)
        )

    def head(self) -> bytes:
        return self.source.head(HEAD_BYTES)[0]

    def read(self) -> bytes:
        content = next(self.chunks, b"")
        self.behind, self.ended = bool(content), not content
        return content


def open_feeds(sources: list[Source]) -> list[Feed]:
    size = max(READ_BYTES // len(sources), 64 * 1024) if sources else 0
    return [Pipe(source) if source.is_pipe else StoredFile(source, size) for source in sources]
