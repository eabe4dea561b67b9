"""Standard output as bytes, also where Python's is text alone, as in a notebook."""

import codecs
import io
import sys
from typing import Any, BinaryIO


def standard_output() -> BinaryIO:
    sys.stdout.flush()  # what the program has printed comes first
    if hasattr(sys.stdout, "buffer"):
        return open(sys.stdout.fileno(), "wb", closefd=False)
    return io.BufferedWriter(_Shown())


class _Shown(io.RawIOBase):
    def __init__(self) -> None:
        self.decoder = codecs.getincrementaldecoder("utf-8")("backslashreplace")

    def writable(self) -> bool:
        return True

    def isatty(self) -> bool:
        """A notebook obeys escape sequences as a terminal does."""
        return True

    def write(self, content: Any) -> int:
        sys.stdout.write(self.decoder.decode(bytes(content)))
        return len(content)
