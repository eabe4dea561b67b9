"""A file, or standard output, that the monitor adds to."""

import contextlib
import os
import sys
from typing import Self

from seamline.destinations.terminal import for_terminal
from seamline.errors import writing_to


class Appender:
    def __init__(self, path: str) -> None:
        self.name = "standard output" if path == "-" else path
        with writing_to(self.name):
            is_stdout = path == "-"
            target = sys.stdout.fileno() if is_stdout else path
            self.file = open(target, "wb" if is_stdout else "ab", 0, closefd=not is_stdout)  # noqa: SIM115

    @property
    def is_empty(self) -> bool:
        return not (self.file.seekable() and self.file.tell())

    def write(self, text: bytes) -> None:
        text, written = for_terminal(text) if self.file.isatty() else text, 0
        with writing_to(self.name):
            try:
                while written < len(text):
                    written += os.write(self.file.fileno(), memoryview(text)[written:])
            except OSError:
                with contextlib.suppress(OSError):  # a pipe cannot take anything back
                    if written:
                        self.file.truncate(self.file.tell() - written)
                raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with contextlib.suppress(OSError):  # each write was flushed, and its failure reported
            self.file.close()
