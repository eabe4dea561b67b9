"""Gives a new file or folder the owner, group, mode and access lists of the one that it replaces."""

import contextlib
import os
import stat

_ACCESS_LISTS = {"system.posix_acl_access", "system.posix_acl_default"}


def copy_permissions(old: str, new: str) -> bool:
    """Returns whether the owner and the group were kept, which takes root unless they are the user's own."""
    wanted = os.stat(old)
    with contextlib.suppress(OSError):
        os.chown(new, -1, wanted.st_gid)
    with contextlib.suppress(OSError):
        os.chown(new, wanted.st_uid, -1)
    got, mode = os.stat(new), stat.S_IMODE(wanted.st_mode)

    for name in _ACCESS_LISTS & _attributes(new):  # inherited from the folder above
        os.removexattr(new, name)
    names = _attributes(old)
    if got.st_gid != wanted.st_gid:  # another group gets only what everybody had
        mode = mode & ~stat.S_IRWXG | (mode & stat.S_IRWXO) << 3
        names -= _ACCESS_LISTS
    for name in names:
        try:
            os.setxattr(new, name, os.getxattr(old, name))
        except OSError:
            if name in _ACCESS_LISTS:  # without its list, the mode would grant more than it did
                raise
    if stat.S_IMODE(os.stat(new).st_mode) != mode:  # some file systems have one mode for all, and no chmod
        os.chmod(new, mode)
    return (got.st_uid, got.st_gid) == (wanted.st_uid, wanted.st_gid)


def _attributes(path: str) -> set[str]:
    try:
        return set(os.listxattr(path))
    except (OSError, AttributeError):  # the file system or the platform has none
        return set()
