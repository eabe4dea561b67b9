"""Standard output and single files."""

from __future__ import annotations

import contextlib
import os
import re
import stat
from typing import Any, BinaryIO, cast

from seamline.destinations.assemble import Assembler, form_and_schema
from seamline.destinations.base import Destination, Output, Run, Writer
from seamline.destinations.drafts import Draft, draft_beside
from seamline.destinations.stdout import standard_output
from seamline.errors import UsageError, redact, writing_to
from seamline.options import COMPRESSIONS
from seamline.sources.files import filesystem, is_uri

_DESCRIPTOR = re.compile(r"(?:/dev|(?P<process>/proc/\d+)(?:/task/\d+)?)/fd/(?P<number>\d{1,9})")
_MOST_LINKS = 40


class Stream(Destination):
    """Standard output, which is also how `File` writes."""

    streams = True
    stream: BinaryIO
    assembler: Assembler

    def __init__(self, name: str, output: str, form: str) -> None:
        self.path, self.name, self.output, self.form = name, redact(name), output, form

    def takes(self, output: str) -> bool:
        return output == self.output

    def open(self, run: Run) -> None:
        self.stream = standard_output()
        if self.form == "parquet" and self.stream.isatty():
            raise UsageError("Parquet is not for a terminal; use --to FILE.parquet")
        with contextlib.suppress(OSError, ImportError, AttributeError):
            import fcntl

            fcntl.fcntl(self.stream, fcntl.F_SETPIPE_SZ, 1 << 20)  # fewer wake-ups of the reader

    def writer(self, output: Output) -> Writer:
        form, schema = form_and_schema(output, self.form)
        self.assembler = Assembler(self.stream, form, schema, self.stream.isatty())
        return lambda _, item: form.encode(item)

    def receive(self, output: Output, receipt: Any) -> None:
        with writing_to(self.name):
            self.assembler.add(receipt)

    def seal(self, run: Run) -> None:
        with writing_to(self.name):
            self.assembler.end()
            self.stream.close()

    def publish(self, run: Run) -> None:
        pass

    def close(self) -> None:
        with contextlib.suppress(OSError, AttributeError, ValueError):
            if hasattr(self, "assembler") and self.assembler.parquet:
                self.assembler.parquet.close()
            self.stream.close()


class File(Stream):
    """Written out of sight beside the target, then renamed."""

    draft: Draft | None = None
    remote_draft = ""

    def __init__(self, name: str, output: str, form: str) -> None:
        super().__init__(name, output, form)
        with writing_to(self.name):
            if (number := _own_descriptor(name)) is not None:
                os.fstat(number)  # later, a number that was never opened may be that of another destination

    def open(self, run: Run) -> None:
        self.system, self.target = locate(self.path)
        with writing_to(self.name):
            self.stream = self.raw = self._create()
            suffix = self.path.partition("?")[0].rpartition(".")[2].lower()
            if suffix in COMPRESSIONS:
                from xopen import xopen

                self.stream = xopen(self.raw, "wb", threads=0, format=suffix)

    def _create(self) -> BinaryIO:
        if self.system:
            self.remote_draft = draft_beside(self.target)
            return create(self.system, self.remote_draft)
        path = filesystem(self.path)[1] if is_uri(self.path) else self.path
        if (number := _own_descriptor(path)) is not None:
            return open(os.dup(number), "wb")  # shares its place in the file with the shell
        if is_written_in_place(path):
            return open(path, "ab")
        self.draft = Draft(self.target)
        self.draft.open(stat.S_IRWXU)
        return create(None, self.draft.new)

    def seal(self, run: Run) -> None:
        super().seal(run)
        with writing_to(self.name):
            self.raw.close()
            if self.draft:
                self.draft.seal()

    def publish(self, run: Run) -> None:
        with writing_to(self.name):
            if self.draft:
                self.draft.publish()
            elif self.remote_draft:
                self.system.move(self.remote_draft, self.target)
                self.remote_draft = ""

    def close(self) -> None:
        super().close()
        with contextlib.suppress(OSError, AttributeError):
            self.raw.close()
        if self.draft:
            self.draft.close()
        elif self.remote_draft:
            with contextlib.suppress(OSError):
                self.system.delete_file(self.remote_draft)


def is_written_in_place(path: str) -> bool:
    """A device or a pipe cannot be replaced, and the file behind an open descriptor must not be."""
    return bool(_descriptor_link(path)) or (
        os.path.exists(path) and not (os.path.isfile(path) or os.path.isdir(path))
    )


def _own_descriptor(path: str) -> int | None:
    link = _descriptor_link(path)
    is_own = link and link["process"] in (None, os.path.realpath("/proc/self"))
    return int(link["number"]) if link and is_own else None


def _descriptor_link(path: str) -> re.Match[str] | None:
    """Follow links one by one, since the last leads on from /dev/stdout to the file that the shell opened."""
    for _ in range(_MOST_LINKS):
        folder = os.path.realpath(os.path.dirname(path))
        if link := _DESCRIPTOR.fullmatch(os.path.join(folder, os.path.basename(path))):
            return link
        if not os.path.islink(path):
            break
        path = os.path.join(folder, os.readlink(path))
    return None


def locate(name: str) -> tuple[Any, str]:
    """A pyarrow filesystem and a path in it, or None and a local path."""
    if not is_uri(name):
        return None, os.path.realpath(name)
    system, path = filesystem(name)
    return (None, os.path.realpath(path)) if name.startswith("file://") else (system, path.rstrip("/"))


def create(system: Any, path: str) -> BinaryIO:
    return cast(BinaryIO, system.open_output_stream(path, compression=None)) if system else open(path, "xb")
