"""A stretch of a file as a file of its own, and the scratch file that holds the members of bundles."""

import io
import os
import shutil
import tempfile
import weakref
from typing import IO, Any

from seamline.engines.base import MIB


class Window(io.RawIOBase):
    """It owns its descriptor but not the descriptor's position, so any number can read one file at once."""

    def __init__(self, descriptor: int, start: int, size: int) -> None:
        self.descriptor, self.start, self.size, self.position = descriptor, start, size, 0

    def readinto(self, target: Any) -> int:
        view = memoryview(target).cast("B")[: max(self.size - self.position, 0)]
        count = os.preadv(self.descriptor, [view], self.start + self.position)
        self.position += count
        return count

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self.position = offset + {os.SEEK_SET: 0, os.SEEK_CUR: self.position, os.SEEK_END: self.size}[whence]
        return self.position

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def close(self) -> None:
        if not self.closed:
            os.close(self.descriptor)
        super().close()


class Pack:
    """Contents end to end in a file with no name, which goes with the last reference or with the process."""

    def __init__(self) -> None:
        self.file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self.file.close)

    def add(self, content: IO[bytes]) -> tuple[int, int]:
        """Return where the content begins, and its size."""
        start = self.file.tell()
        shutil.copyfileobj(content, self.file, MIB)
        self.file.flush()
        return start, self.file.tell() - start
