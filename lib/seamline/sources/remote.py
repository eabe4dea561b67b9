"""The files behind a URI."""

import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from urllib.parse import quote

from pyarrow.fs import FileSelector, FileType

from seamline.errors import redact
from seamline.sources.files import ARCHIVE_SUFFIXES, Source, filesystem

_COMPRESSED_TARS = (".tgz", ".tbz", ".tbz2", ".txz", ".tzst")


def list_remote(uri: str) -> Iterator[tuple[Source, str]]:
    """Each file, with the part of its path that lies below what the URI names."""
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
        below = entry.path.removeprefix(path.rstrip("/"))
        found = location.rstrip("/") + quote(below, safe="/=")
        source = Source(
            redact(found),
            found + mark + query,
            entry.size,
            (entry.mtime_ns or 0) / 1e9,
            compressed=entry.path.endswith(ARCHIVE_SUFFIXES + _COMPRESSED_TARS),
            may_be_skipped=bool(below),
        )
        yield source, below.lstrip("/")
