"""One input file, wherever it is and however it is packed."""

import contextlib
import io
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any, BinaryIO, cast

from seamline.engines.base import MIB
from seamline.errors import SeamlineError, redact
from seamline.options import COMPRESSIONS
from seamline.sources.windows import Pack, Window

BOM = b"\xef\xbb\xbf"
STDIN = "-"
TYPED = "typed:"  # before a path that is itself the content
_ARCHIVE = re.compile(rb"\x1f\x8b|BZh\d1AY|BZh\d\x17rE|\xfd7zXZ\x00|\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18")
ARCHIVE_SUFFIXES = tuple(f".{suffix}" for suffix in COMPRESSIONS)
_USUAL_COMPRESSION = 8
_PEEK_BYTES = 4096
_WIDE_TEXT = re.compile(rb"\xff\xfe|\xfe\xff|([^\0]\0){4}|(\0[^\0]){4}")
_ZIP, _TAR = re.compile(rb"PK\x03\x04"), re.compile(rb"(?s).{257}ustar[\0 ][0 ][0\0]")
_FOREIGN = {
    _WIDE_TEXT: "is UTF-16 or UTF-32 text; save it as UTF-8",
    re.compile(rb"\xd0\xcf\x11\xe0"): "is a spreadsheet; save it as CSV",
    _ZIP: "is a spreadsheet, or a zip archive that was not given as a file; save it as CSV, or unpack it",
    re.compile(rb"7z\xbc\xaf\x27\x1c|Rar!\x1a\x07|\x04\x22\x4d\x18"): "is a 7z, RAR or LZ4 file; unpack it",
    _TAR: "is a tar archive that was not given as a file by a name such as x.tar.gz",
}


@dataclass(frozen=True)
class Source:
    """One input file as it was when the run began."""

    name: str
    path: str
    size: int = 0
    modified: float = 0
    inode: int = 0
    compressed: bool = False
    is_pipe: bool = False
    may_be_skipped: bool = False  # it was come across in a folder or a bundle, or by a glob
    folder_of_parts: str = ""  # the one input that it is a part of
    is_text: bool = False  # its opening has been seen to hold lines, and no NUL
    is_log: bool = False  # so a long run of NULs in it is a hole to step over
    member: str = ""  # its path inside the bundle at `path`, whose members are held in `pack`
    pack: Pack | None = field(default=None, compare=False)
    start: int = 0  # of its bytes in the file or the pack
    hole: int = 0  # the NULs that a compressed log opens with

    @property
    def stem(self) -> str:
        if self.path.startswith(TYPED):
            return self.name
        name = Path(self.name.partition("?")[0] if is_uri(self.name) else self.name)
        return Path(name.stem).stem if name.suffix in ARCHIVE_SUFFIXES else name.stem

    @property
    def text_size(self) -> int | None:
        """The bytes of text that it holds, if that is known without reading them."""
        return None if self.compressed or self.is_pipe else self.size

    @property
    def is_seekable(self) -> bool:
        """Whether a place in its text can be reached without reading all that lies before."""
        return not (self.compressed or self.is_pipe)

    @property
    def is_splittable(self) -> bool:
        """Whether several tasks can each read a part of it."""
        return self.is_seekable and self.text_size is not None

    @property
    def weight(self) -> int:
        """Roughly the bytes of text that it holds."""
        return self.size * _USUAL_COMPRESSION if self.text_size is None else self.text_size

    def open_raw(self) -> BinaryIO:
        path = self.path
        if self.pack:
            return self._window(self.pack.file)
        if is_uri(path):
            system, path = filesystem(path)
            return cast(BinaryIO, system.open_input_file(path))
        if path.startswith(TYPED):
            return io.BytesIO(path.removeprefix(TYPED).encode())
        if path.startswith("spark-file:"):
            from seamline.engines.spark.engine import shared_file

            path = shared_file(path.removeprefix("spark-file:"))
        file = open(path, "rb", buffering=0)  # noqa: SIM115
        if self.inode and os.fstat(file.fileno()).st_ino != self.inode:
            file.close()
            raise SeamlineError(f"{self.name}: the file was replaced during the run")
        if not self.start:
            return file
        with file:
            return self._window(file)

    def _window(self, file: IO[bytes]) -> BinaryIO:
        return cast(BinaryIO, Window(os.dup(file.fileno()), self.start, self.size))

    @contextlib.contextmanager
    def open(self) -> Iterator[BinaryIO]:
        """The file's bytes, decompressed. Any failure to read them is an error that names the file."""
        try:
            with self.open_raw() as file:
                if self.compressed:
                    from xopen import xopen

                    with xopen(file, "rb", threads=0) as stream:
                        stream.seek(self.hole)
                        yield stream
                else:
                    yield file
        except Exception as error:
            if isinstance(error, OSError) and error.errno:
                raise SeamlineError(f"{self.name}: {os.strerror(error.errno)}") from error
            if isinstance(error, SeamlineError) or not (self.compressed or isinstance(error, OSError)):
                raise
            cause = "the archive is damaged: " if self.compressed else ""
            raise SeamlineError(f"{self.name}: {cause}{redact(str(error))}") from error

    def peek(self) -> bytes:
        """Its first bytes, decompressed."""
        with self.open() as stream:
            return stream.read(_PEEK_BYTES)

    def head(self, size: int) -> tuple[bytes, bool]:
        """Whole lines from the first `size` bytes, without a BOM, and whether they are all of the file."""
        with self.open() as stream:
            content = stream.read(size + 1 if self.text_size is None else min(size + 1, self.text_size))
        for pattern, cause in _FOREIGN.items():
            if pattern.match(content):
                raise SeamlineError(f"{self.name}: the file {cause}")
        complete = len(content) <= size
        if not complete:
            content = content[: content.rfind(b"\n") + 1 or content.rfind(b"\r") + 1 or size]
        return content.removeprefix(BOM), complete

    def offset_of_line(self, line: int) -> int:
        """Where a line near the top begins, counting from 0."""
        if not line:
            return 0
        with self.open() as stream:
            return sum(map(len, stream.read(MIB).splitlines(keepends=True)[:line]))


def is_archive(path: str, head: bytes) -> bool:
    """By its first bytes, or by its name while it has none."""
    return bool(_ARCHIVE.match(head)) if head else path.endswith(ARCHIVE_SUFFIXES)


def is_zip(opening: bytes) -> bool:
    return bool(_ZIP.match(opening))


def is_tar(opening: bytes) -> bool:
    return bool(_TAR.match(opening))


def is_wide_text(opening: bytes) -> bool:
    return bool(_WIDE_TEXT.match(opening))


def printable(path: str) -> str:
    return os.fsencode(path).decode(errors="backslashreplace")


def is_uri(name: str) -> bool:
    return bool(re.match(r"[a-z][a-z0-9+]*://", name))


def filesystem(uri: str) -> tuple[Any, str]:
    import pyarrow.fs

    try:
        return cast(tuple[Any, str], pyarrow.fs.FileSystem.from_uri(uri))
    except (OSError, ValueError) as error:
        raise SeamlineError(f"{redact(uri)}: {redact(str(error))}") from None
