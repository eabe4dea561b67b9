"""A folder of ordered parts, which the tasks write themselves."""

import contextlib
import os
import re
import stat
import uuid
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

from seamline.destinations.assemble import Assembler, form_and_schema
from seamline.destinations.base import Destination, Form, Key, Output, Run, Writer
from seamline.destinations.drafts import Draft, draft_beside
from seamline.destinations.files import create, locate
from seamline.destinations.permissions import copy_permissions
from seamline.errors import SeamlineError, UsageError, redact, writing_to

TABLE_SUFFIXES = ("csv", "jsonl", "parquet")
_PART = re.compile(r"part-\d+-\d+\.\w+")
# What Spark, Hadoop and desktops leave beside parts. It describes the old ones, and goes with them.
_LITTER = re.compile(r"_SUCCESS|.*\.crc|\.DS_Store|\._.*|Thumbs\.db")
_BY_UMASK = 0o777


class Folder(Destination):
    """The parts go to a hidden folder, which then takes the target's place."""

    draft: Draft | None = None
    attempts = ""  # the folder that tasks write to

    def __init__(self, name: str, places: Mapping[str, str], form: str) -> None:
        """`places` has what goes before the name of each output's parts: nothing, or `folder/`."""
        self.path, self.name, self.places, self.form = name, redact(name), places, form
        self.subfolders = [place.rstrip("/") for place in places.values() if place]
        self.writers: dict[str, Writer] = {}
        self.parts: dict[str, list[str]] = {output: [] for output in places}
        self.made_parents: list[Path] = []

    def takes(self, output: str) -> bool:
        return output in self.places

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
        suffix = self.form if self.form in TABLE_SUFFIXES else "txt"
        write = partial(_write_part, self.name, self.system, self.attempts, suffix, form, schema)
        self.writers[output.name] = write
        return write

    def receive(self, output: Output, receipt: Any) -> None:
        self.parts[output.name].append(receipt)

    def seal(self, run: Run) -> None:
        for output, parts in self.parts.items():
            if not parts:  # readers need a header or a schema
                parts.append(self.writers[output]((0, 0), None))
        with writing_to(self.name):
            if self.draft:
                self._fill(self.draft)
            self._refuse_strays()  # one may have come during the run

    def _fill(self, draft: Draft) -> None:
        for name in self.subfolders:
            os.mkdir(f"{draft.new}/{name}")
        for written, name in self._names().items():
            os.rename(written, f"{draft.new}/{name}")
        for name in self.subfolders if os.path.isdir(self.target) else ():
            old = f"{self.target}/{name}"
            copy_permissions(old if os.path.isdir(old) else self.target, f"{draft.new}/{name}")
        draft.seal()

    def publish(self, run: Run) -> None:
        with writing_to(self.name):
            if self.draft:
                self.draft.publish()
                return
            old, names = self._listing(), self._names()
            for place in self.places.values():
                self.system.create_dir(f"{self.target}/{place}".rstrip("/"))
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
        return {
            f"{self.attempts}/{part}": self.places[output] + part.rpartition("~")[0]
            for output, parts in self.parts.items()
            for part in parts
        }

    def _refuse_strays(self) -> None:
        for name in sorted(self._listing()):
            if not any(pattern.fullmatch(os.path.basename(name)) for pattern in (_PART, _LITTER)):
                raise UsageError(f"{self.name} holds {name}, which is not a part; name another folder")

    def _listing(self) -> list[str]:
        """What the target holds, with the contents of the tables' folders in place of those."""
        names = self._names_in(self.target)
        for subfolder in set(names) & set(self.subfolders):
            names.remove(subfolder)
            names += [f"{subfolder}/{name}" for name in self._names_in(f"{self.target}/{subfolder}")]
        return names

    def _names_in(self, folder: str) -> list[str]:
        if self.system is None:
            return os.listdir(folder) if os.path.exists(folder) else []
        from pyarrow.fs import FileSelector

        return [entry.base_name for entry in self.system.get_file_info(FileSelector(folder, True))]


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
