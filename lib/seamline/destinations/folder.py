"""A folder of ordered parts, which the tasks write themselves."""

import contextlib
import os
import re
import stat
import uuid
from functools import partial
from pathlib import Path
from typing import Any

from seamline.destinations.assemble import Assembler, form_and_schema
from seamline.destinations.base import Form, Key, Output, Run, Writer
from seamline.destinations.drafts import Draft, draft_beside
from seamline.destinations.files import OneOutput, create, locate
from seamline.destinations.permissions import copy_permissions
from seamline.errors import SeamlineError, UsageError, writing_to

_PART = re.compile(r"part-\d+-\d+\.\w+")
# What Spark, Hadoop and desktops leave beside parts. It describes the old ones, and goes with them.
_LITTER = re.compile(r"_SUCCESS|.*\.crc|\.DS_Store|\._.*|Thumbs\.db")
_BY_UMASK = 0o777


class Folder(OneOutput):
    """The parts go to a hidden folder, which then takes the target's place."""

    draft: Draft | None = None
    attempts = ""  # the folder that tasks write to

    def __init__(self, name: str, output: str, form: str) -> None:
        super().__init__(name, output, form)
        self.parts: list[str] = []
        self.made_parents: list[Path] = []

    def open(self, run: Run) -> None:
        self.system, self.target = locate(self.path)
        with writing_to(self.name):
            if self.system:
                self.attempts = draft_beside(self.target)
                self.system.create_dir(self.attempts)
            else:
                self._open_draft()
            self._refuse_strays()

    def _open_draft(self) -> None:
        self.made_parents = [parent for parent in Path(self.target).parents if not parent.exists()]
        os.makedirs(os.path.dirname(self.target), exist_ok=True)
        self.draft = Draft(self.target)
        self.draft.open(_BY_UMASK)  # executors may run as other users
        self.attempts, replaces = f"{self.draft.folder}/attempts", os.path.isdir(self.target)
        for folder in (self.attempts, self.draft.new):
            os.mkdir(folder, stat.S_IRWXU if replaces else _BY_UMASK)
        if replaces:  # so that parts are as private as in the target, and inherit its group and access lists
            copy_permissions(self.target, self.attempts)

    def writer(self, output: Output) -> Writer:
        form, schema = form_and_schema(output, self.form)
        if form.finish or form.footer:
            raise UsageError(f"the {self.form} form is one file; it cannot go to the folder {self.name}")
        suffix = self.form if self.form in ("csv", "jsonl", "parquet") else "txt"
        self.write_part = partial(_write_part, self.name, self.system, self.attempts, suffix, form, schema)
        return self.write_part

    def receive(self, output: Output, receipt: Any) -> None:
        self.parts.append(receipt)

    def seal(self, run: Run) -> None:
        self.parts = self.parts or [self.write_part((0, 0), None)]  # readers need a header or a schema
        with writing_to(self.name):
            if self.draft:
                for written, name in self._names().items():
                    os.rename(written, f"{self.draft.new}/{name}")
                self.draft.seal()
            self._refuse_strays()  # one may have come during the run

    def publish(self, run: Run) -> None:
        with writing_to(self.name):
            if self.draft:
                self.draft.publish()
                return
            old, names = self._listing(), self._names()
            self.system.create_dir(self.target)
            for written, name in names.items():
                self.system.move(written, f"{self.target}/{name}")
            for name in set(old) - set(names.values()):
                self.system.delete_file(f"{self.target}/{name}")

    def close(self) -> None:
        with contextlib.suppress(OSError):
            if self.draft:
                self.draft.close()
            elif self.attempts:
                self.system.delete_dir(self.attempts)
            for parent in self.made_parents:
                parent.rmdir()  # only if it is empty, after a failed run

    def _names(self) -> dict[str, str]:
        """Each attempt of a task writes its own file, and only those that were reported are kept."""
        return {f"{self.attempts}/{part}": part.rpartition("~")[0] for part in self.parts}

    def _refuse_strays(self) -> None:
        for name in sorted(self._listing()):
            if not (_PART.fullmatch(name) or _LITTER.fullmatch(name)):
                raise UsageError(f"{self.name} holds {name}, which is not a part; name another folder")

    def _listing(self) -> list[str]:
        if self.system is None:
            return os.listdir(self.target) if os.path.exists(self.target) else []
        from pyarrow.fs import FileSelector

        return [entry.base_name for entry in self.system.get_file_info(FileSelector(self.target, True))]


def _write_part(
    shown: str, system: Any, folder: str, suffix: str, form: Form, schema: Any, key: Key, item: Any
) -> str:
    name = f"part-{key[0]:06}-{key[1]:04}.{suffix}~{uuid.uuid4().hex}"
    try:
        with create(system, f"{folder}/{name}") as stream:
            assembler = Assembler(stream, form, schema)
            if item is not None:
                assembler.add(form.encode(item))
            assembler.end()
    except OSError as error:
        raise SeamlineError(f"{shown}: cannot write a part: {error.strerror or error}") from error
    return name
