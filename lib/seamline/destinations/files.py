"""Standard output and single files."""

from __future__ import annotations

import contextlib
import os
import stat
import sys
import uuid
from typing import Any, BinaryIO, cast

from seamline.destinations.assemble import Assembler, form_and_schema
from seamline.destinations.base import Destination, Output, Run, Writer
from seamline.errors import UsageError, redact, writing_to
from seamline.options import COMPRESSIONS
from seamline.sources.files import filesystem, is_uri


class OneOutput(Destination):
    """Takes one output, in one form."""

    def __init__(self, name: str, output: str, form: str) -> None:
        self.path, self.name, self.output, self.form = name, redact(name), output, form

    def takes(self, output: str) -> bool:
        return output == self.output


class Stream(OneOutput):
    """Standard output, which is also how `File` writes."""

    streams = True
    stream: BinaryIO
    assembler: Assembler

    def open(self, run: Run) -> None:
        self.stream = open(sys.stdout.fileno(), "wb", closefd=False)  # noqa: SIM115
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
    """Written under a hidden name beside the target, then renamed."""

    draft = ""

    def open(self, run: Run) -> None:
        self.system, self.target = locate(self.path)
        with writing_to(self.name):
            # A device or a pipe cannot be replaced.
            in_place = self.system is None and os.path.exists(self.path) and not os.path.isfile(self.path)
            self.draft = "" if in_place else draft_beside(self.target)
            self.stream = self.raw = create(self.system, self.draft or self.path)
            if self.draft and self.system is None and os.path.exists(self.target):
                os.chmod(self.draft, stat.S_IMODE(os.stat(self.target).st_mode))
            suffix = self.path.partition("?")[0].rpartition(".")[2].lower()
            if suffix in COMPRESSIONS:
                from xopen import xopen

                self.stream = xopen(self.raw, "wb", threads=0, format=suffix)

    def seal(self, run: Run) -> None:
        super().seal(run)
        with writing_to(self.name):
            self.raw.close()

    def publish(self, run: Run) -> None:
        with writing_to(self.name):
            if self.draft:
                (self.system.move if self.system else os.replace)(self.draft, self.target)
        self.draft = ""

    def close(self) -> None:
        super().close()
        with contextlib.suppress(OSError, AttributeError):
            self.raw.close()
        with contextlib.suppress(OSError):
            if self.draft:
                (self.system.delete_file if self.system else os.unlink)(self.draft)


def locate(name: str) -> tuple[Any, str]:
    """A pyarrow filesystem and a path in it, or None and a local path."""
    if not is_uri(name):
        return None, os.path.realpath(name)
    system, path = filesystem(name)
    return (None, os.path.realpath(path)) if name.startswith("file://") else (system, path.rstrip("/"))


def draft_beside(target: str) -> str:
    folder, name = os.path.split(target)
    return f"{folder}/.{name[:100]}.{uuid.uuid4().hex[:12]}.tmp"


def create(system: Any, path: str) -> BinaryIO:
    return cast(BinaryIO, system.open_output_stream(path, compression=None)) if system else open(path, "wb")
