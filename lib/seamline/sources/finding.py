"""From the names that users give to the files behind them."""

import contextlib
import glob
import os
import re
import shutil
import stat
import sys
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from seamline.engines.base import MIB, Engine
from seamline.errors import SeamlineError, UsageError, notes, redact
from seamline.sources.files import ARCHIVE_SUFFIXES, STDIN, Source, filesystem, is_archive, is_uri


def find_sources(names: Sequence[str]) -> list[Source]:
    """Expand directories and globs. Pipes are listed but not read until `hold_pipes`."""
    if list(names).count(STDIN) > 1:
        raise UsageError("standard input can be read only once")
    sources = []
    for name in names:
        try:
            found = list(_find(name))
        except OSError as error:
            raise SeamlineError(redact(f"{error.filename or name}: {error.strerror or error}")) from error
        if not found:
            raise SeamlineError(f"{redact(name)}: no such file, and nothing under it or matching it")
        sources += found
    return sources


def once_each(sources: Sequence[Source]) -> list[Source]:
    """Drop the later names of a file that several lead to."""
    unique: dict[object, Source] = {}
    for source in sources:
        identity = (os.stat(source.path).st_dev, source.inode) if source.inode else source.path
        if unique.setdefault(identity, source) is not source:
            notes.info(f"{source.name} is the same file as {unique[identity].name}; reading it once")
    return list(unique.values())


def hold_pipes(engine: Engine, sources: Sequence[Source]) -> list[Source]:
    """Copy each pipe to a scratch file, which can be split and read again."""
    return [_hold(engine, source) if source.is_pipe else source for source in sources]


def _hold(engine: Engine, pipe: Source) -> Source:
    descriptor, path = tempfile.mkstemp(dir=engine.scratch())
    try:
        with (
            open(descriptor, "wb") as target,
            contextlib.nullcontext(sys.stdin.buffer)
            if pipe.path == STDIN
            else open(pipe.path, "rb") as stream,
        ):
            shutil.copyfileobj(stream, target, MIB)
    except OSError as error:
        raise SeamlineError(
            f"{pipe.name}: cannot copy it to {tempfile.gettempdir()}: {error.strerror}"
        ) from error
    return replace(_describe(path), name=pipe.name, path=engine.share(Path(path)), inode=0)


def _find(name: str) -> Iterator[Source]:
    if name == STDIN:
        yield Source("stdin", STDIN, is_pipe=True)
    elif name.startswith("file://"):
        yield from _find(filesystem(name)[1])
    elif is_uri(name):
        yield from _find_remote(name)
    elif os.path.isdir(name):
        yield from map(_describe, _walk(name, set()))
    elif os.path.lexists(name):
        yield _describe(name)
    else:
        for match in sorted(glob.glob(name, recursive=True), key=lambda path: path.split(os.sep)):
            if "**" not in name or not os.path.isdir(match):  # ** lists a folder's files as well
                yield from _find(os.path.join(".", match) if match == STDIN else match)


def _walk(folder: str, above: set[str]) -> Iterator[str]:
    real = os.path.realpath(folder)
    if real in above:
        return
    for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
        if entry.is_dir():
            yield from _walk(entry.path, above | {real})
        elif entry.is_file() or not os.path.exists(entry.path):  # a broken link is reported, a socket is not
            yield entry.path


def _describe(path: str) -> Source:
    name = os.fsencode(path).decode(errors="backslashreplace")
    status = os.stat(path)
    if not stat.S_ISREG(status.st_mode):
        return Source(name, path, is_pipe=True)
    with open(path, "rb", buffering=0) as file:
        compressed = status.st_size > 0 and is_archive(path, file.read(8))
    return Source(name, os.path.realpath(path), status.st_size, status.st_mtime, status.st_ino, compressed)


def _find_remote(uri: str) -> Iterator[Source]:
    from fnmatch import fnmatchcase
    from urllib.parse import quote

    from pyarrow.fs import FileSelector, FileType

    location, mark, query = uri.partition("?")
    system, path = filesystem(uri)
    entries = [system.get_file_info(path)]
    if entries[0].type != FileType.File:
        pattern = "*" if entries[0].type == FileType.Directory else path
        if pattern == path:
            location, path = (re.sub(r"/[^/]*[*\[].*", "", text) for text in (location, path))
        listed = system.get_file_info(FileSelector(path, allow_not_found=True, recursive=True))
        entries = [entry for entry in listed if entry.is_file and fnmatchcase(entry.path, pattern)]
    for entry in sorted(entries, key=lambda entry: entry.path.split("/")):
        found = location.rstrip("/") + quote(entry.path.removeprefix(path.rstrip("/")))
        modified = (entry.mtime_ns or 0) / 1e9
        compressed = entry.path.endswith(ARCHIVE_SUFFIXES)
        yield Source(redact(found), found + mark + query, entry.size, modified, compressed=compressed)
