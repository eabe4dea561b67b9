"""Hidden folders in which a local result is made, and from which it takes its target's place in one step.

A draft holds `lock`, which its run keeps locked for as long as it lives, and `new`, the result. While one
folder replaces another by two renames it also holds `old/NAME`, which goes back if the second never came.
"""

import contextlib
import fcntl
import os
import re
import shutil
import stat
import sys
import time
import uuid

from seamline.destinations.permissions import copy_permissions
from seamline.errors import notes

_DRAFT = re.compile(r"\.seamline-[0-9a-f]{12}\.tmp")
_UNLOCKED_SECONDS = 24 * 3600  # a draft lacks its lock only for a moment, as it is made and as it is removed
_AT_FDCWD, _RENAME_EXCHANGE = -100, 2


def draft_beside(target: str) -> str:
    return f"{os.path.dirname(target)}/.seamline-{uuid.uuid4().hex[:12]}.tmp"


class Draft:
    def __init__(self, target: str) -> None:
        self.target, self.folder = target, draft_beside(target)
        self.new = f"{self.folder}/new"
        self._held = contextlib.ExitStack()

    def open(self, mode: int) -> None:
        _remove_abandoned(os.path.dirname(self.target))
        os.mkdir(self.folder, mode)
        lock = self._held.enter_context(open(f"{self.folder}/unlocked", "xb"))  # noqa: SIM115
        with contextlib.suppress(OSError):  # where nothing can be locked, no other run can claim it either
            fcntl.flock(lock, fcntl.LOCK_EX)
        os.rename(lock.name, f"{self.folder}/lock")

    def seal(self) -> None:
        """A result takes the permissions of the one that it replaces, and is on the disk before that goes."""
        if not os.path.exists(self.target):
            return
        for folder, folders, files in os.walk(self.new):
            for name in files + folders:
                _sync(f"{folder}/{name}")
        _sync(self.new)
        old = os.stat(self.target)
        if not copy_permissions(self.target, self.new):
            notes.warning(f"{self.target}: this user may not give the new result the old owner and group")
        if stat.S_ISREG(old.st_mode) and old.st_nlink > 1:
            notes.warning(f"{self.target}: its other hard links keep the old content")

    def publish(self) -> None:
        if os.path.isdir(self.new) and os.path.isdir(self.target):
            if _exchange(self.new, self.target):
                return
            os.mkdir(f"{self.folder}/old")
            os.rename(self.target, f"{self.folder}/old/{os.path.basename(self.target)}")
        os.replace(self.new, self.target)

    def close(self) -> None:
        with self._held, contextlib.suppress(OSError):
            _remove(self.folder)


def _remove_abandoned(parent: str) -> None:
    with contextlib.suppress(PermissionError):  # a folder may take files and yet not list them
        for name in filter(_DRAFT.fullmatch, os.listdir(parent)):
            with contextlib.suppress(OSError):  # its run is alive, or it is another user's
                _remove_unless_held(f"{parent}/{name}")


def _remove_unless_held(draft: str) -> None:
    if os.path.islink(draft):
        return
    if os.path.exists(f"{draft}/lock"):
        with open(f"{draft}/lock", "r+b") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            _remove(draft)
    elif time.time() - os.stat(draft).st_mtime > _UNLOCKED_SECONDS:
        _remove(draft)


def _remove(draft: str) -> None:
    old = f"{draft}/old"
    for name in os.listdir(old) if os.path.isdir(old) and not os.path.islink(old) else []:
        if not os.path.lexists(target := f"{os.path.dirname(draft)}/{name}"):
            os.rename(f"{old}/{name}", target)
    shutil.rmtree(draft, ignore_errors=True)


def _sync(path: str) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    except OSError:
        if not os.path.isdir(path):  # some file systems sync files only
            raise
    finally:
        os.close(descriptor)


def _exchange(one: str, other: str) -> bool:
    """Swap two folders in one step, if the system can: Linux does, on most local file systems."""
    import ctypes

    swap = getattr(ctypes.CDLL(None), "renameat2", None) if sys.platform == "linux" else None
    return bool(
        swap and swap(_AT_FDCWD, os.fsencode(one), _AT_FDCWD, os.fsencode(other), _RENAME_EXCHANGE) == 0
    )
