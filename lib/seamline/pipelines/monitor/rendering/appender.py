"""A file, or standard output, that the monitor adds to."""

import contextlib
import sys
from typing import Self

from seamline.destinations.terminal import for_terminal
from seamline.errors import writing_to


class Appender:
    def __init__(self, path: str) -> None:
        self.name = "standard output" if path == "-" else path
        with writing_to(self.name):
            self.file = open(sys.stdout.fileno(), "wb", closefd=False) if path == "-" else open(path, "ab")  # noqa: SIM115

    @property
    def is_empty(self) -> bool:
        return not (self.file.seekable() and self.file.tell())

    def write(self, text: bytes) -> None:
        with writing_to(self.name):
            self.file.write(for_terminal(text) if self.file.isatty() else text)
            self.file.flush()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with contextlib.suppress(OSError):  # each write was flushed, and its failure reported
            self.file.close()
