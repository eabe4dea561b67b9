"""Loads the range lists that say who a client is."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from seamline.engines.base import Engine
from seamline.options import ListOptions
from seamline.pipelines.traffic.reading.clients import AddedField, ClientLists
from seamline.sources.files import Source


@dataclass(frozen=True)
class ListInputs:
    """The inputs of `networks`, `exclude`, `trusted_proxies` and `add`, found but not yet read."""

    groups: Sequence[Sequence[Any]]
    files: Sequence[Source]
    options: ListOptions
    added: Mapping[str, Sequence[Any]] = field(default_factory=dict)

    @classmethod
    def find(
        cls,
        networks: Sequence[Any],
        exclude: Sequence[Any],
        proxies: Sequence[Any],
        options: ListOptions,
        add: Mapping[str, Sequence[Any]] | None = None,
    ) -> "ListInputs":
        if not (networks or exclude or proxies or add):
            return cls([], [], options)
        from seamline.pipelines.ranges.reading.finding import files_of, find_inputs

        groups = [find_inputs(given) if given else [] for given in (networks, exclude, proxies)]
        added = {name: find_inputs(given) for name, given in (add or {}).items()}
        files = [source for inputs in (*groups, *added.values()) for source in files_of(inputs)]
        return cls(groups, files, options, added)

    def load(self, engine: Engine) -> ClientLists:
        if not self.groups:
            return ClientLists()
        from seamline.pipelines.ranges.networks import load_networks

        # The label and columns are those of the networks; the other lists are rarely files of that kind.
        plain = replace(self.options, label=None, columns=())
        kinds = zip(self.groups, (self.options, plain, plain), strict=True)
        networks, exclude, proxies = (
            load_networks(engine, inputs, options) if inputs else None for inputs, options in kinds
        )
        return ClientLists(networks, exclude, proxies, self._load_added(engine) if self.added else {})

    def _load_added(self, engine: Engine) -> dict[str, AddedField]:
        from seamline.pipelines.ranges.added import load_added

        added, fields = load_added(engine, self.added, self.options), {}
        for name in self.added:
            values = added.table_of(name).attributes.get_column(name)
            fields[name] = AddedField(added.table_of(name), values.clear(1).append(values))
        return fields
