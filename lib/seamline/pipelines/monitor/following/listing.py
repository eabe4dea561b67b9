"""The files behind some names and globs, and the files that rotation has made of them."""

import contextlib
import fnmatch
import functools
import glob
import os
import re
import stat
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from seamline.pipelines.monitor.following.content import Identity, Version, identity_of, version_of
from seamline.sources.files import ARCHIVE_SUFFIXES
from seamline.sources.litter import is_left_out

_DATE = r"(?:\d{4}[._-]\d\d|\d{6})[\d._:TZ-]*"
_SUFFIX = re.compile(rf"(?is)(.+?)(?:[._-](?:{_DATE}|\d{{1,3}}|old|bak|prev))+")
_INFIX = re.compile(rf"(?s)(.+?)(?:[._-]{_DATE}|\.\d{{1,3}})(\.[A-Za-z]+)")
_OLD_FOLDER = re.compile(r"(?i)(?:^|[._-])(?:old|archiv|rotat|backup)")


class Entry(NamedTuple):
    path: str  # absolute, with links resolved
    log: str  # the path that its server writes to, or wrote to
    name: str  # for messages
    is_listed: bool  # whether a name or a glob of the user's leads to it
    identity: Identity
    version: Version

    @property
    def is_live(self) -> bool:
        return self.path == self.log

    @property
    def is_named_as_archive(self) -> bool:
        return self.path.endswith(ARCHIVE_SUFFIXES)


@functools.lru_cache(1 << 16)
def earlier_names(name: str) -> tuple[str, ...]:
    """What a file may have been called before it was dated, numbered or compressed, the first name first."""
    names = [name.rpartition(".")[0]] if name.endswith(ARCHIVE_SUFFIXES) else []
    if suffixed := _SUFFIX.fullmatch(names[-1] if names else name):
        names.append(suffixed[1])
    if infixed := _INFIX.fullmatch(names[-1] if names else name):
        names.append(infixed[1] + infixed[2])
    return tuple(reversed(names))


def family_of(log: str) -> str:
    """The same for a log whichever of its files was taken for the live one."""
    folder, name = os.path.split(log)
    return os.path.join(folder, next(iter(earlier_names(name)), name))


def as_glob(pattern: str) -> str:
    if os.path.isdir(pattern):
        return os.path.join(glob.escape(pattern), "**")
    return glob.escape(pattern) if os.path.lexists(pattern) else pattern


def list_files(patterns: Sequence[str], skip: Sequence[str], known_logs: Iterable[str]) -> list[Entry]:
    """What the patterns lead to, and the rotated files of those logs and of the known ones."""
    listed = {entry.path: entry for entry in _listed(patterns, skip)}
    logs: defaultdict[str, dict[str, str]] = defaultdict(dict)  # by folder, and the name before rotation
    for log in (*listed, *known_logs):
        folder, name = os.path.split(log)
        logs[folder][name] = log
    for entry in listed.values():
        folder, name = os.path.split(entry.path)
        if name != os.path.basename(entry.name):  # a link to today's file, which tomorrow points to another
            logs[folder] |= dict.fromkeys(earlier_names(name)[:1], entry.path)
    globs = _globs_by_folder(patterns)
    for folder in {*logs, *globs}:
        for path, earlier in _rotated_in(folder):
            owner = next(filter(None, map(logs[folder].get, earlier)), None)
            if path not in listed or path.endswith(ARCHIVE_SUFFIXES):
                owner = owner or _by_glob(folder, earlier, globs[folder])
            if path in listed:
                listed[path] = listed[path]._replace(log=owner or path)
                continue
            is_wanted = not is_left_out(skip, path, os.path.basename(path))
            if owner and is_wanted and (rotated := entry_at(path, owner)):
                listed[path] = rotated
    return list({entry.identity: entry for entry in reversed(listed.values())}.values())[::-1]


def entry_at(path: str, log: str) -> Entry | None:
    try:
        status = os.stat(path)
    except OSError:  # it may be rotated away at any moment
        return None
    is_file = stat.S_ISREG(status.st_mode)
    return Entry(path, log, path, False, identity_of(status), version_of(status)) if is_file else None


def files_near(folder: str) -> dict[int, str]:
    """By inode, the files in a folder and in the folders just below it, but for hidden drafts."""
    found: dict[int, str] = {}
    for entry in _scan(folder):
        files = _scan(entry.path) if entry.is_dir() else [entry]
        found |= {file.inode(): file.path for file in files if not file.name.startswith(".")}
    return found


def _listed(patterns: Sequence[str], skip: Sequence[str]) -> Iterator[Entry]:
    real_folder = functools.cache(os.path.realpath)
    for pattern in patterns:
        for name in sorted(glob.glob(as_glob(pattern), recursive=True)):
            folder, base = os.path.split(name)
            if name != pattern and is_left_out(skip, name, base):
                continue
            path = os.path.realpath(name) if os.path.islink(name) else os.path.join(real_folder(folder), base)
            if entry := entry_at(path, path):
                yield entry._replace(name=name, is_listed=True)


def _globs_by_folder(patterns: Sequence[str]) -> defaultdict[str, list[str]]:
    globs = defaultdict(list)
    for pattern in patterns:
        folder, name = os.path.split(as_glob(os.path.realpath(pattern)))
        for found in glob.glob(folder, recursive=True) if "**" not in name else ():
            globs[found.rstrip("/")].append(name)
    return globs


def _by_glob(folder: str, names: Sequence[str], globs: Sequence[str]) -> str | None:
    """A log may come, and be rotated away, between two looks."""
    matching = (name for name in names if any(fnmatch.fnmatchcase(name, wanted) for wanted in globs))
    return next((os.path.join(folder, name) for name in matching if not name.startswith(".")), None)


def _rotated_in(folder: str) -> Iterator[tuple[str, tuple[str, ...]]]:
    """Each file that rotation could have named, also in a folder for old logs, with its earlier names."""
    for entry in _scan(folder):
        is_old_folder = entry.is_dir() and _OLD_FOLDER.search(entry.name)
        for file in _scan(entry.path) if is_old_folder else [entry]:
            if (earlier := earlier_names(file.name)) and not file.is_symlink():
                yield file.path, earlier


def _scan(folder: str) -> list[os.DirEntry[str]]:
    with contextlib.suppress(OSError), os.scandir(folder) as entries:
        return list(entries)
    return []
