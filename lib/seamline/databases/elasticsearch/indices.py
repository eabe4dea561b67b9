"""One of Seamline's indices, and how its aliases spell its state.

Each document names its run by a key, `DIGEST.SUFFIX`, where the digest is that of the job and the dataset.

- `PREFIX.JOB.N` holds the rows of many runs, and `PREFIX.runs.N` their summaries. Only the last N takes more.
- `PREFIX.KEY_N` holds the overflow of one big run.
- `PREFIX.KEY` is a whole run of format version 1, whose documents have no key.

The aliases:

- `PREFIX-TABLE` is filtered to one table and to the runs that are shown.
- `INDEX.KEY.inlet` is what a run writes to, and holds its lease. Publishing and discarding take it away.
- `INDEX.rubbish` is filtered to the runs whose documents are yet to be deleted.
"""

import re
from collections.abc import Collection, Iterator
from typing import Any

from seamline.databases.elasticsearch.mappings import RUNS
from seamline.databases.leases import Lease
from seamline.tables import STORED, tables_of

Action = dict[str, Any]


class Index:
    """Change `shown` and `rubbish` freely; `changes` then says how to make the aliases agree."""

    def __init__(self, name: str, aliases: dict[str, Any], meta: dict[str, Any]) -> None:
        self.name, self.aliases = name, aliases
        self.prefix, _, self._stem = name.partition(".")
        self.is_version_1: bool = meta["format"] == 1
        self.job: str = meta.get("job", "")  # or RUNS
        self.number = int(found[1]) if (found := re.fullmatch(rf"{self.job}\.(\d+)", self._stem)) else 0
        self.tables = (RUNS,) if self.job == RUNS else tables_of(self.job)
        if self.is_version_1:
            is_shown = any(self.view(table) in aliases for table in (RUNS, *STORED))
            self.shown = {self._stem} if is_shown else set()
            self.inlets = {self._stem: Lease(*meta["lease"])} if self.inlet(self._stem) in aliases else {}
        else:
            self.shown = self._keys_in(self.view(self.tables[0]))
            self.inlets = dict(self._leases())
        self.rubbish = self._keys_in(rubbish_alias(name))
        self._shown_before, self._rubbish_before = set(self.shown), set(self.rubbish)
        self._actions: list[Action] = []

    @property
    def is_overflow(self) -> bool:
        return not (self.number or self.is_version_1)

    @property
    def is_in_use(self) -> bool:
        if self.is_version_1:
            return bool(self.aliases)
        # Without that alias it was restored without the others too, and nothing is known about it.
        return bool(self.shown or self.inlets) or rubbish_alias(self.name) not in self.aliases

    def view(self, table: str) -> str:
        return f"{self.prefix}-{table}"

    def inlet(self, key: str) -> str:
        return f"{self.name}.inlet" if self.is_version_1 else inlet_alias(self.name, key)

    def holds(self, key: str) -> bool:
        return key in self.shown or key in self.inlets

    def open(self, key: str) -> None:
        """Let the run write here, or renew its lease. A filter is the only data that an alias can carry."""
        self.inlets[key] = lease = Lease.now()
        self.add(self.inlet(key), {"ids": {"values": [lease.owner, str(lease.renewed)]}})

    def shut(self, key: str) -> None:
        if self.inlets.pop(key, None):
            self.remove(self.inlet(key))

    def discard(self, key: str) -> None:
        if self.is_version_1:
            self.inlets.clear()
            for alias in list(self.aliases):
                self.remove(alias)
        else:
            self.shut(key)
            self.rubbish.add(key)
        self.shown.discard(key)

    def add(self, alias: str, query: dict[str, Any]) -> None:
        self._actions.append(self._adding(alias, query))

    def remove(self, alias: str) -> None:
        del self.aliases[alias]
        self._actions.append({"remove": {"index": self.name, "alias": alias, "must_exist": True}})

    def changes(self) -> list[Action]:
        actions = self._actions.copy()
        if self.shown != self._shown_before:
            actions += [self._adding(self.view(table), rows_of(self.shown, table)) for table in self.tables]
        if self.rubbish != self._rubbish_before:
            actions.append(self._adding(rubbish_alias(self.name), rows_of(self.rubbish)))
        return actions

    def _adding(self, alias: str, query: dict[str, Any]) -> Action:
        return {"add": {"index": self.name, "alias": alias, "filter": query}}

    def _keys_in(self, alias: str) -> set[str]:
        if alias not in self.aliases:
            return set()
        return set(self.aliases[alias]["filter"]["bool"]["filter"][0]["terms"]["run"])

    def _leases(self) -> Iterator[tuple[str, Lease]]:
        for alias, settings in self.aliases.items():
            if alias.startswith(f"{self.name}.") and alias.endswith(".inlet"):
                owner, renewed = settings["filter"]["ids"]["values"]
                yield alias.removeprefix(f"{self.name}.").removesuffix(".inlet"), Lease(owner, int(renewed))


def inlet_alias(index: str, key: str) -> str:
    return f"{index}.{key}.inlet"


def rubbish_alias(index: str) -> str:
    return f"{index}.rubbish"


def rows_of(keys: Collection[str], table: str | None = None) -> dict[str, Any]:
    """The query for the documents of these runs."""
    of_table = [{"term": {"table": table}}] if table else []
    return {"bool": {"filter": [{"terms": {"run": sorted(keys)}}, *of_table]}}
