"""The members of tar and zip files. Each bundle is read once, and no member is written under its own name."""

import calendar
import os
import posixpath
import tarfile
import tempfile
import zipfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from typing import IO, BinaryIO, NamedTuple

from seamline.engines.base import MIB
from seamline.errors import SeamlineError, inert
from seamline.sources.files import Source, is_archive, is_tar, is_zip, printable
from seamline.sources.windows import Pack

MOST_MEMBERS, DEEPEST = 100_000, 4
# A bundle is refused if it unpacks to more than both of these.
MOST_EXPANSION, SMALL_ENOUGH = 200, 4096 * MIB
_LONGEST_TAR_HEADER = MIB
_DOCUMENT_PARTS = {"[Content_Types].xml", "mimetype", "META-INF/MANIFEST.MF"}


class _Entry(NamedTuple):
    path: str
    size: int
    modified: float
    open: Callable[[], IO[bytes] | None] | None  # None for what is no file, such as a folder or a link


@dataclass
class _Allowance:
    """What one bundle, with those inside it, may still take."""

    bundle: str
    size: int
    members: int

    def take(self, entry: _Entry) -> None:
        self.members, self.size = self.members - 1, self.size - entry.size
        if self.members < 0:
            raise SeamlineError(f"{self.bundle}: the bundle has more than {MOST_MEMBERS:,} members")
        if self.size < 0:
            raise SeamlineError(
                f"{self.bundle}: the bundle unpacks to over {SMALL_ENOUGH // MIB:,} MiB and {MOST_EXPANSION} "
                "times its size; if it is sound, unpack it yourself"
            )


@dataclass
class Unpacker:
    """`leaves_out` takes a member's name and its path inside the bundle."""

    leaves_out: Callable[[str, str], bool]
    pack: Pack = field(default_factory=Pack)

    def members(self, bundle: Source) -> list[Source]:
        """In path order, with the members of inner bundles in their place."""
        allowance = _Allowance(bundle.name, max(SMALL_ENOUGH, MOST_EXPANSION * bundle.size), MOST_MEMBERS)
        return list(self._members(bundle, allowance, depth=1))

    def _members(self, bundle: Source, allowance: _Allowance, depth: int) -> Iterator[Source]:
        if depth > DEEPEST:
            raise SeamlineError(f"{bundle.name}: bundles are nested more than {DEEPEST} deep")
        members: dict[str, Source] = {}  # a later member replaces an earlier one of its name, as tar has it
        try:
            with bundle.open() as stream:
                for entry in _zip_entries(stream) if is_zip(bundle.peek()) else _tar_entries(stream):
                    allowance.take(entry)
                    path = printable(posixpath.normpath(f"/{entry.path}").lstrip("/"))
                    is_wanted = not self.leaves_out(f"{bundle.name}/{path}", path)
                    if is_wanted and entry.open and (content := entry.open()):
                        members[path] = self._member(bundle, path, entry.modified, content)
        except SeamlineError:
            raise
        except Exception as error:  # each decompressor has errors of its own
            raise SeamlineError(f"{bundle.name}: the bundle cannot be read: {inert(str(error))}") from error
        for path in sorted(members, key=lambda path: path.split("/")):
            member = members[path]
            yield from self._members(member, allowance, depth + 1) if is_bundle(member) else [member]

    def _member(self, bundle: Source, path: str, modified: float, content: IO[bytes]) -> Source:
        name = f"{bundle.name}/{path}"
        try:
            start, size = self.pack.add(content)
        except OSError as error:
            if not error.errno:
                raise
            raise SeamlineError(
                f"{name}: cannot unpack it to {tempfile.gettempdir()}: {os.strerror(error.errno)}; "
                "set TMPDIR to a folder with more room"
            ) from error
        member = Source(
            name,
            bundle.path,
            size,
            modified,
            member=f"{bundle.member}/{path}",
            start=start,
            pack=self.pack,
            may_be_skipped=True,
        )
        return replace(member, compressed=size > 0 and is_archive(name, member.peek()))


def is_bundle(source: Source) -> bool:
    """A spreadsheet or a jar is a zip file too, but no bundle."""
    opening = source.peek()
    if not is_zip(opening) or source.compressed:
        return is_tar(opening)
    try:
        with source.open_raw() as file, zipfile.ZipFile(file) as bundle:
            return _DOCUMENT_PARTS.isdisjoint(bundle.namelist())
    except zipfile.BadZipFile:
        return True  # a damaged one, which is reported when it is read


def _zip_entries(stream: BinaryIO) -> Iterator[_Entry]:
    with zipfile.ZipFile(stream) as bundle:
        for info in bundle.infolist():
            if info.flag_bits & 1:
                raise zipfile.BadZipFile(f"{info.filename} is encrypted")
            is_file = not info.is_dir() and info.external_attr >> 28 != 0xA  # a link, by its Unix mode
            modified = calendar.timegm((info.date_time[0], max(info.date_time[1], 1), *info.date_time[2:]))
            opener = partial(bundle.open, info) if is_file else None
            yield _Entry(info.filename.replace("\\", "/"), info.file_size, modified, opener)


class _TarHeader(tarfile.TarInfo):
    """tarfile takes a bad or a missing header for the end, and reads a long name of any size."""

    @classmethod
    def fromtarfile(cls, bundle: tarfile.TarFile) -> "_TarHeader":
        try:
            return super().fromtarfile(bundle)
        except tarfile.HeaderError as error:
            if type(error).__name__ == "EOFHeaderError":
                raise
            raise tarfile.ReadError(f"it is damaged or cut short ({error})") from None

    def _proc_member(self, bundle: tarfile.TarFile) -> tarfile.TarInfo:
        if not self.isreg() and self.size > _LONGEST_TAR_HEADER:
            raise tarfile.ReadError("a member's header is over 1 MiB")
        return super()._proc_member(bundle)  # type: ignore[misc, no-any-return]


def _tar_entries(stream: BinaryIO) -> Iterator[_Entry]:
    with tarfile.open(fileobj=stream, mode="r:", tarinfo=_TarHeader) as bundle:
        for info in bundle:
            opener = partial(bundle.extractfile, info) if info.isreg() else None
            yield _Entry(info.name, info.size, info.mtime, opener)
    while rest := stream.read(MIB):  # which also has a decompressor check its checksum
        if rest.strip(b"\0"):
            raise tarfile.ReadError("there is more after its end; give joined bundles one by one")
