"""From alerts to a blocklist: the clients and subnets whose alert fired, less the excluded ranges."""

from dataclasses import replace

import numpy as np
import polars as pl

from seamline.destinations.base import Output
from seamline.engines.base import Engine
from seamline.errors import excerpt, notes
from seamline.kernels import points
from seamline.kernels.columns import to_spans
from seamline.options import Operation
from seamline.options.alerts import OFFENDING_FIELDS
from seamline.pipelines.ranges.model import Ranges
from seamline.pipelines.ranges.networks import Networks
from seamline.pipelines.ranges.rendering.forms import ranges_output
from seamline.pipelines.ranges.seams import in_slices
from seamline.pipelines.ranges.search import Addresses, parse_addresses
from seamline.pipelines.ranges.sweep import MINUS, sort_ends, sweep

_HOST_BITS = {4: (0, 0xFF), 6: (0xFFFF, -1)}  # of a subnet's high and low word
_MOST_NAMED = 5


def offenders_output(engine: Engine, alerts: pl.DataFrame, excluded: Networks | None, name: str) -> Output:
    scopes = alerts.filter(pl.col("rule").is_in(OFFENDING_FIELDS)).select("rule", "scope").unique()
    addresses = parse_addresses(to_spans(scopes["scope"].str.replace(r"/\d+$", "")))
    _name_the_unblockable(scopes["scope"].filter(addresses.families == 0).sort())
    is_subnet, slices = (scopes["rule"] == "subnet").to_numpy(), list[Ranges]()
    for family in points.FAMILIES:
        layers = {0: sort_ends([_offending(family, addresses, is_subnet)])}
        if excluded is not None and family in excluded.index.tables:
            layers[MINUS] = excluded.index.ranges(family)  # from memory, since a pipe cannot be read again
        if len(layers[0]):
            slices += in_slices(sweep(Operation("subtract"), layers))
    return replace(ranges_output(engine.spread(slices), None), name=name)


def _offending(family: int, addresses: Addresses, is_subnet: np.ndarray) -> Ranges:
    own = addresses.families == family
    firsts = addresses.high[own], addresses.low[own]
    lasts = (word | bits * is_subnet[own] for word, bits in zip(firsts, _HOST_BITS[family], strict=True))
    return Ranges(points.from_high_and_low(family, *firsts), points.from_high_and_low(family, *lasts))


def _name_the_unblockable(clients: pl.Series) -> None:
    """A name is never looked up, because its owner decides what it resolves to."""
    if len(clients):
        named = ", ".join(map(excerpt, clients.head(_MOST_NAMED))) + ", ..." * (len(clients) > _MOST_NAMED)
        notes.warning(f"{len(clients):,} of the offenders have no address, and are not in the list: {named}")
