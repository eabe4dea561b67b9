"""Reads many short runs of bytes from many files, without opening a file anew for each."""

import contextlib
import io
import os
import resource
import weakref
from typing import Any, BinaryIO, Self

from seamline.errors import SeamlineError
from seamline.kernels.text import Bytes
from seamline.sources.files import Source
from seamline.sources.splits import CHUNK_BYTES, read_into

_MOST_KEPT = 4096
_SHARE_OF_LIMIT = 4  # the rest is for outputs, scratch files and the calling program


class KeptFiles:
    """The descriptors of plain local files, which threads share. They close with the last reference."""

    def __init__(self) -> None:
        limit = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
        self.most = _MOST_KEPT if limit < 0 else min(limit // _SHARE_OF_LIMIT, _MOST_KEPT)
        self.descriptors: dict[str, int] = {}
        weakref.finalize(self, _close_all, self.descriptors)

    def __reduce__(self) -> tuple[Any, ...]:
        return KeptFiles, ()

    def offer(self, source: Source, stream: BinaryIO) -> None:
        if isinstance(stream, io.FileIO) and len(self.descriptors) < self.most:
            descriptor = os.dup(stream.fileno())
            if self.descriptors.setdefault(source.path, descriptor) != descriptor:  # another thread was first
                os.close(descriptor)


def _close_all(descriptors: dict[str, int]) -> None:
    for descriptor in descriptors.values():
        os.close(descriptor)


class RunReader:
    """One task's reader. It has one stream at a time, and the runs of an archive must come in order."""

    def __init__(self, kept: KeptFiles) -> None:
        self.kept = kept
        self.closer = contextlib.ExitStack()
        self.number, self.place = -1, 0

    def read(self, number: int, source: Source, offset: int, target: Bytes) -> int:
        """Fill the target from the input of some number, unless that ends first. Return the bytes read."""
        descriptor = self.kept.descriptors.get(source.path) if source.is_seekable else None
        if descriptor is not None:
            return _read_at(source, descriptor, offset, target)
        if number != self.number:
            self.closer.close()
            self.stream, self.number, self.place = self.closer.enter_context(source.open()), number, 0
            self.kept.offer(source, self.stream)
        if source.is_seekable:
            self.stream.seek(offset)
        else:
            _discard(self.stream, offset - self.place)
        count = read_into(self.stream, target)
        self.place = offset + count
        return count

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *failure: Any) -> None:
        self.closer.__exit__(*failure)  # which puts the file's name to a failure


def _read_at(source: Source, descriptor: int, offset: int, target: Bytes) -> int:
    try:
        done = count = os.preadv(descriptor, [target], offset)
        while count and done < len(target):
            count = os.preadv(descriptor, [target[done:]], offset + done)
            done += count
    except OSError as error:
        raise SeamlineError(f"{source.name}: {error.strerror}") from error
    return done


def _discard(stream: BinaryIO, size: int) -> None:
    while size > 0 and (skipped := stream.read(min(size, CHUNK_BYTES))):
        size -= len(skipped)
