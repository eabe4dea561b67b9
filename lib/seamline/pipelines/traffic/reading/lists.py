"""Loads the range lists that say who a client is."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from seamline.engines.base import Engine
from seamline.options import ListOptions
from seamline.pipelines.traffic.reading.clients import ClientLists
from seamline.sources.files import Source


@dataclass(frozen=True)
class ListInputs:
    """The range inputs behind `networks`, `exclude` and `trusted_proxies`, found but not yet read."""

    groups: Sequence[Sequence[Any]]
    files: Sequence[Source]
    options: ListOptions

    @classmethod
    def find(
        cls, networks: Sequence[Any], exclude: Sequence[Any], proxies: Sequence[Any], options: ListOptions
    ) -> "ListInputs":
        if not (networks or exclude or proxies):
            return cls([], [], options)
        from seamline.pipelines.ranges.reading.finding import files_of, find_inputs

        groups = [find_inputs(given) if given else [] for given in (networks, exclude, proxies)]
        return cls(groups, [source for inputs in groups for source in files_of(inputs)], options)

    def load(self, engine: Engine) -> ClientLists:
        if not self.groups:
            return ClientLists()
        from seamline.pipelines.ranges.networks import load_networks

        # The label and columns are those of the networks; the other lists are rarely files of that kind.
        plain = replace(self.options, label=None, columns=())
        kinds = zip(self.groups, (self.options, plain, plain), strict=True)
        return ClientLists(
            *(load_networks(engine, inputs, options) if inputs else None for inputs, options in kinds)
        )
