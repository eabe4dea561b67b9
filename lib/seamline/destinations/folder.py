"""A folder of ordered parts, which the tasks write themselves."""

import contextlib
import os
import re
import shutil
import uuid
from functools import partial
from typing import Any

from seamline.destinations.assemble import Assembler, form_and_schema
from seamline.destinations.base import Form, Key, Output, Run, Writer
from seamline.destinations.files import OneOutput, create, draft_beside, locate
from seamline.errors import SeamlineError, UsageError, writing_to

_PART = re.compile(r"part-\d+-\d+\.\w+")


class Folder(OneOutput):
    """The parts go to a hidden folder, which then takes the target's place."""

    draft = ""

    def open(self, run: Run) -> None:
        self.system, self.target = locate(self.path)
        self.parts: list[str] = []
        with writing_to(self.name):
            if strays := [name for name in self._listing() if not _PART.fullmatch(name)]:
                raise UsageError(f"{self.name} holds {strays[0]}, which is not a part; name another folder")
            self.draft = draft_beside(self.target)
            (self.system.create_dir if self.system else os.mkdir)(self.draft)

    def writer(self, output: Output) -> Writer:
        form, schema = form_and_schema(output, self.form)
        if form.finish or form.footer:
            raise UsageError(f"the {self.form} form is one file; it cannot go to the folder {self.name}")
        suffix = self.form if self.form in ("csv", "jsonl", "parquet") else "txt"
        self.write_part = partial(_write_part, self.system, self.draft, suffix, form, schema)
        return self.write_part

    def receive(self, output: Output, receipt: Any) -> None:
        self.parts.append(receipt)

    def seal(self, run: Run) -> None:
        self.parts = self.parts or [self.write_part((0, 0), None)]  # readers need a header or a schema

    def publish(self, run: Run) -> None:
        # Each attempt of a task writes its own file, and only those that were reported are kept.
        names = {f"{self.draft}/{part}": part.rpartition("~")[0] for part in self.parts}
        with writing_to(self.name):
            if self.system:
                old = self._listing()
                self.system.create_dir(self.target)
                for written, name in names.items():
                    self.system.move(written, f"{self.target}/{name}")
                for name in set(old) - set(names.values()):
                    self.system.delete_file(f"{self.target}/{name}")
                return
            os.mkdir(whole := f"{self.draft}/whole")
            for written, name in names.items():
                os.rename(written, f"{whole}/{name}")
            if os.path.isdir(self.target):
                os.rename(self.target, f"{self.draft}/old")
            os.rename(whole, self.target)

    def close(self) -> None:
        with contextlib.suppress(OSError):
            if self.draft:
                (self.system.delete_dir if self.system else shutil.rmtree)(self.draft)

    def _listing(self) -> list[str]:
        if self.system is None:
            return os.listdir(self.target) if os.path.exists(self.target) else []
        from pyarrow.fs import FileSelector

        return [entry.base_name for entry in self.system.get_file_info(FileSelector(self.target, True))]


def _write_part(system: Any, folder: str, suffix: str, form: Form, schema: Any, key: Key, item: Any) -> str:
    name = f"part-{key[0]:06}-{key[1]:04}.{suffix}~{uuid.uuid4().hex}"
    try:
        with create(system, f"{folder}/{name}") as stream:
            assembler = Assembler(stream, form, schema)
            if item is not None:
                assembler.add(form.encode(item))
            assembler.end()
    except OSError as error:
        raise SeamlineError(
            f"{os.path.dirname(folder)}: cannot write a part: {error.strerror or error}"
        ) from error
    return name
