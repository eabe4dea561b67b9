"""What is particular to logs among files: folders hold other things too, and rotation leaves its marks."""

import contextlib
import os
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from seamline.engines.base import MIB, Engine
from seamline.errors import SeamlineError, notes
from seamline.sources.files import ARCHIVE_SUFFIXES, Source, is_uri, is_wide_text
from seamline.sources.finding import Finder, hold_pipes, once_each

_CONTROLS = re.compile(rb"\0+|[\x01-\x07\x0e-\x1a\x1c-\x1f]")
_BYTES_PER_CONTROL = 50  # text has fewer
_TABLE_STARTS = (b"PAR1", b"ORC")
_NUMBERED = re.compile(r"(?P<log>.*[^\d.])\.(?:(?P<age>\d{1,3})|old)")
_NUMBERED_INSIDE = re.compile(r"(?P<stem>.*[^\d.])\.(?P<age>\d{1,3})(?P<suffix>\.[A-Za-z]+)")
_DATED = re.compile(
    r"(?P<stem>.+?)[._-](?P<date>(?:\d{4}-?\d\d-?\d\d|1\d{9})(?:[._T-]?\d+)*)(?P<suffix>\.[A-Za-z]+)?"
)


def find_logs(names: Sequence[str], skip_globs: Sequence[str] = ()) -> list[Source]:
    """Each log once, less what cannot be one, and with the rotated files of a log oldest first."""
    found = Finder(skip_globs, on_dangling=lambda name: notes.warning(f"{name}: skipped: a dangling link"))
    return _only_logs(once_each(found.sources(names)), names)


def hold_logs(engine: Engine, logs: Sequence[Source], skip_globs: Sequence[str] = ()) -> list[Source]:
    """Make the logs readable by tasks. A pipe may turn out to be a bundle, so the list can grow."""
    held, finder = [], Finder(skip_globs)
    for log in logs:
        if log.is_pipe:
            held += _only_logs(finder.opened(*hold_pipes(engine, [log])), [log.name])
        else:
            held.append(log)
    return hold_pipes(engine, held)


def skip(source: Source, cause: str) -> None:
    """Say that a file is left out. Call it on the driver, where the user sees it."""
    notes.warning(f"{source.name}: skipped: {cause}")


def _only_logs(sources: Sequence[Source], names: Sequence[str]) -> list[Source]:
    logs = []
    for source in sources:
        log = replace(source, is_log=True)
        # Looking into each object of a bucket from here would take too long.
        if not (log.is_text or log.is_pipe or (is_uri(log.path) and not log.pack)):
            opening = log.peek()
            if opening and not opening.strip(b"\0"):
                log = _past_hole(log)
                opening = log.peek()
            if log.may_be_skipped and _is_binary(opening):
                skip(log, "a binary file")
                continue
        logs.append(log)
    if sources and not logs:
        raise SeamlineError(f"{', '.join(names)}: none of the files is a log")
    return _oldest_first(logs)


def _is_binary(opening: bytes) -> bool:
    """A run of NULs counts once, since a crash leaves such runs in text."""
    if opening.startswith(_TABLE_STARTS) or is_wide_text(opening):
        return False
    is_odd = b"\0" in opening.lstrip(b"\0") or b"\n" not in opening
    return is_odd and (len(_CONTROLS.findall(opening)) - 2) * _BYTES_PER_CONTROL > len(
        opening.replace(b"\0", b"")
    )


def _past_hole(log: Source) -> Source:
    """A writer that does not append leaves NULs in place of all that a rotation truncated."""
    with log.open() as stream:
        hole = 0
        while (content := stream.read(MIB)) and not content.strip(b"\0"):
            hole += len(content)
            with contextlib.suppress(OSError):  # a sparse file says where its data is
                hole = os.lseek(stream.fileno(), hole, os.SEEK_DATA) if log.is_seekable else hole
    hole += len(content) - len(content.lstrip(b"\0"))
    if log.compressed:
        return replace(log, hole=hole)
    return replace(log, start=log.start + min(hole, log.size), size=max(log.size - hole, 0))


def _oldest_first(logs: Sequence[Source]) -> list[Source]:
    """The files of each log trade places among themselves, so that other ties keep the user's order."""
    names = {_uncompressed(log.name) for log in logs}
    families: defaultdict[str, list[tuple[list[int], int]]] = defaultdict(list)
    for place, log in enumerate(logs):
        family, order = _rotation(_uncompressed(log.name), names)
        families[family].append((order, place))
    ordered = list(logs)
    for files in families.values():
        for (_, place), (_, taken) in zip(files, sorted(files), strict=True):
            ordered[place] = logs[taken]
    return ordered


def _rotation(name: str, names: set[str]) -> tuple[str, list[int]]:
    """The log that a file was rotated from, and a key that is lower for an older file."""
    folder, slash, file = name.rpartition("/")
    if dated := _DATED.fullmatch(file):
        numbers = [int(number) for number in re.findall(r"\d+", dated["date"])]
        return folder + slash + dated["stem"] + (dated["suffix"] or ""), [0, *numbers]
    if numbered := _NUMBERED.fullmatch(name):
        return numbered["log"], [1, -int(numbered["age"] or 1)]
    # Without the current file beside it, `web.2.log` may be another server's.
    if (inside := _NUMBERED_INSIDE.fullmatch(name)) and inside["stem"] + inside["suffix"] in names:
        return inside["stem"] + inside["suffix"], [1, -int(inside["age"])]
    return name, [2]


def _uncompressed(name: str) -> str:
    return name.rpartition(".")[0] if name.endswith(ARCHIVE_SUFFIXES) else name
