"""Whole lines from a pipe, as soon as they have arrived."""

import contextlib
import sys
from collections.abc import Iterator
from typing import Any

from seamline.engines.base import MIB
from seamline.errors import SeamlineError
from seamline.kernels.text import padded
from seamline.sources.files import STDIN, Source, is_archive, is_tar, is_wide_text, is_zip
from seamline.sources.splits import MAX_LINE, Chunk


def arriving_lines(source: Source) -> Iterator[Chunk]:
    waiting, is_first = bytearray(), True
    for content in _arrivals(source):
        if is_first and (is_wide_text(content) or is_tar(content) or is_zip(content)):
            raise SeamlineError(f"{source.name}: a pipe must carry text, and not UTF-16, tar or zip")
        is_first, whole = False, content.rfind(b"\n") + 1
        if whole:
            waiting += memoryview(content)[:whole]
            yield Chunk(padded(waiting), 0, len(waiting), 0)
            waiting = bytearray()
        waiting += content[whole:]
        if len(waiting) > MAX_LINE:
            raise SeamlineError(f"{source.name}: a line is longer than {MAX_LINE // MIB} MiB")
    if waiting:
        yield Chunk(padded(waiting), 0, len(waiting), 0)


def _arrivals(source: Source) -> Iterator[bytes]:
    with contextlib.ExitStack() as stack:
        try:
            is_stdin = source.path == STDIN
            stream: Any = sys.stdin.buffer if is_stdin else stack.enter_context(open(source.path, "rb"))
            _widen(stream)
            if is_archive("", stream.peek()):
                from xopen import xopen

                stream = stack.enter_context(xopen(stream, "rb", threads=0))
            yield from iter(lambda: stream.read1(MIB), b"")
        except Exception as error:  # each decompressor has errors of its own
            cause = getattr(error, "strerror", None) or f"the archive is damaged: {error}"
            raise SeamlineError(f"{source.name}: {cause}") from error


def _widen(pipe: Any) -> None:
    """A fast writer then hands over more at a time."""
    with contextlib.suppress(OSError, ImportError, AttributeError):
        import fcntl

        fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, MIB)
