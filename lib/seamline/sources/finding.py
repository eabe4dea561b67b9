"""From the names that users give to the files behind them."""

import contextlib
import glob
import os
import re
import shutil
import stat
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

from seamline.engines.base import MIB, Engine
from seamline.errors import SeamlineError, UsageError, notes, redact
from seamline.sources.files import STDIN, Source, filesystem, is_archive, is_tar, is_uri, is_zip, printable
from seamline.sources.litter import is_left_out

if TYPE_CHECKING:
    from seamline.sources.bundles import Unpacker

_BUNDLE_NAME = re.compile(r"(?i).*\.(?:zip|tar(?:\.\w+)?|t[gx]z|tbz2?|tzst)")
_PART_NAME = re.compile(r"part-(?:[mr]-)?\d")


def find_sources(names: Sequence[str], skip_globs: Sequence[str] = ()) -> list[Source]:
    """Expand folders, globs and bundles. Pipes are listed but not read until `hold_pipes`."""
    return Finder(skip_globs).sources(names)


@dataclass
class Finder:
    skip_globs: Sequence[str] = ()
    on_dangling: Callable[[str], None] | None = None  # without it, a dangling link is a fault
    faults: list[str] = field(default_factory=list)

    def sources(self, names: Sequence[str]) -> list[Source]:
        """All the files that cannot be opened are named at once."""
        if list(names).count(STDIN) > 1:
            raise UsageError("standard input can be read only once")
        sources = []
        for name in names:
            faults, found = len(self.faults), list(self._find(name))
            if not found and len(self.faults) == faults:
                self.faults.append(f"{redact(name)}: no such file, and nothing under it or matching it")
            sources += _with_parts_grouped(found)
        if self.faults:
            raise SeamlineError("\n".join(self.faults))
        return sources

    def opened(self, source: Source) -> list[Source]:
        """A bundle's members, or else the file itself."""
        if source.is_pipe:
            return [source]
        opening = source.peek()
        if not (is_tar(opening) or is_zip(opening)):
            return [replace(source, is_text=b"\n" in opening and b"\0" not in opening)]
        from seamline.sources.bundles import is_bundle

        return self._unpacker.members(source) if is_bundle(source) else [source]

    @cached_property
    def _unpacker(self) -> "Unpacker":
        from seamline.sources.bundles import Unpacker

        return Unpacker(partial(is_left_out, self.skip_globs))

    def _find(self, name: str) -> Iterator[Source]:
        with self._noting_faults(name):
            if name == STDIN:
                yield Source("stdin", STDIN, is_pipe=True)
            elif name.startswith("file://"):
                yield from self._find(filesystem(name)[1])
            elif is_uri(name):
                yield from self._find_remote(name)
            elif os.path.isdir(name):
                yield from self._walk(name, set())
            elif os.path.lexists(name):
                yield from self.opened(_describe(name))
            elif bundle := next((up for up in Path(name).parents if os.path.isfile(up)), None):
                raise SeamlineError(
                    f"{name}: {bundle} is a file; give a bundle whole, and --skip the other members"
                )
            else:
                yield from self._match(name)

    def _match(self, pattern: str) -> Iterator[Source]:
        fixed = re.sub(r"[^/]*[*?\[].*", "", pattern)
        for path in sorted(glob.glob(pattern, recursive=True), key=lambda path: path.split(os.sep)):
            if is_left_out(self.skip_globs, path, path.removeprefix(fixed)):
                continue
            if not os.path.isdir(path):
                yield from self._come_across(os.path.join(".", path) if path == STDIN else path)
            elif "**" not in pattern:  # ** lists a folder's files as well
                yield from self._walk(path, set())

    def _walk(self, folder: str, above: set[str]) -> Iterator[Source]:
        real = os.path.realpath(folder)
        with self._noting_faults(folder):
            for entry in () if real in above else sorted(os.scandir(folder), key=lambda entry: entry.name):
                if is_left_out(self.skip_globs, entry.path, entry.name):
                    continue
                if not os.path.exists(entry.path) or entry.is_file():  # not a socket or a device
                    yield from self._come_across(entry.path)
                elif entry.is_dir():
                    yield from self._walk(entry.path, above | {real})

    def _come_across(self, path: str) -> Iterator[Source]:
        if self.on_dangling and not os.path.exists(path):
            self.on_dangling(printable(path))
            return
        with self._noting_faults(path):
            yield from self.opened(replace(_describe(path), may_be_skipped=True))

    def _find_remote(self, uri: str) -> Iterator[Source]:
        from seamline.sources.remote import list_remote

        for source, below in list_remote(uri):
            if not (below and is_left_out(self.skip_globs, source.name, below)):
                yield from self.opened(source) if _BUNDLE_NAME.fullmatch(source.name) else [source]

    @contextlib.contextmanager
    def _noting_faults(self, name: str) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            self.faults.append(redact(f"{error.filename or name}: {error.strerror or error}"))
        except UsageError:
            raise
        except SeamlineError as error:
            self.faults.append(str(error))


def once_each(sources: Sequence[Source]) -> list[Source]:
    """Drop the later names of a file that several lead to."""
    unique: dict[object, Source] = {}
    for source in sources:
        file = (os.stat(source.path).st_dev, source.inode) if source.inode else source.path
        identity = file, source.member
        if unique.setdefault(identity, source) is not source:
            notes.info(f"{source.name} is the same file as {unique[identity].name}; reading it once")
    return list(unique.values())


def hold_pipes(engine: Engine, sources: Sequence[Source]) -> list[Source]:
    """Copy to scratch files what tasks could not open for themselves: pipes, and on Spark, members."""
    return [
        _hold(engine, source) if source.is_pipe or (source.pack and engine.name != "local") else source
        for source in sources
    ]


def _hold(engine: Engine, source: Source) -> Source:
    descriptor, path = tempfile.mkstemp(dir=engine.scratch())
    try:
        with open(descriptor, "wb") as target, _open_once(source) as stream:
            shutil.copyfileobj(stream, target, MIB)
    except OSError as error:
        raise SeamlineError(
            f"{source.name}: cannot copy it to {tempfile.gettempdir()}: {error.strerror}"
        ) from error
    held = replace(_describe(path), name=source.name, is_log=source.is_log) if source.is_pipe else source
    return replace(held, path=engine.share(Path(path)), inode=0, start=0, pack=None)


def _open_once(source: Source) -> contextlib.AbstractContextManager[BinaryIO]:
    if not source.is_pipe:
        return source.open_raw()
    return contextlib.nullcontext(sys.stdin.buffer) if source.path == STDIN else open(source.path, "rb")


def _describe(path: str) -> Source:
    name, status = printable(path), os.stat(path)
    if not stat.S_ISREG(status.st_mode):
        return Source(name, path, is_pipe=True)
    with open(path, "rb", buffering=0) as file:
        compressed = status.st_size > 0 and is_archive(path, file.read(8))
    return Source(name, os.path.realpath(path), status.st_size, status.st_mtime, status.st_ino, compressed)


def _with_parts_grouped(sources: Sequence[Source]) -> list[Source]:
    """Spark may write its parts below folders such as `day=1`, which are still one result."""
    folders = [re.sub(r"(?:/[^/=]+=[^/]*)*/[^/]*$", "", source.name) for source in sources]
    with_others = {
        folder
        for folder, source in zip(folders, sources, strict=True)
        if not (source.may_be_skipped and _PART_NAME.match(source.name.rpartition("/")[2]))
    }
    return [
        source if folder in with_others else replace(source, folder_of_parts=folder)
        for folder, source in zip(folders, sources, strict=True)
    ]
