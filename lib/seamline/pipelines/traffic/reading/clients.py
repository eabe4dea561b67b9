"""Who a hit came from: past trusted proxies, in which network, and whether they are excluded."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from seamline.kernels.compiled import kernel
from seamline.kernels.hashing import distinct
from seamline.kernels.machine import byte, copy
from seamline.kernels.text import (
    COMMA,
    PLUS,
    SPACE,
    Bytes,
    Ints,
    Spans,
    buffer,
    concatenate,
    find,
    ints,
    look_ahead,
)
from seamline.parse.address_text import put_address
from seamline.parse.addresses import is_ipv4, read_peer

if TYPE_CHECKING:
    import polars as pl

    from seamline.pipelines.ranges.networks import Networks

_LONGEST_ADDRESS = 40


class AddedField(NamedTuple):
    """A field that `--add` makes from the client."""

    networks: Networks
    values: pl.Series  # a null, and then one for each row of the networks' attributes

    def column(self, rows: Ints) -> pl.Series:
        """-1 is a miss."""
        return self.values.gather(rows + 1)


@dataclass(frozen=True)
class ClientLists:
    """The range lists of a run."""

    networks: Networks | None = None
    exclude: Networks | None = None
    proxies: Networks | None = None
    added: Mapping[str, AddedField] = field(default_factory=dict)

    def labelling(self, name: str) -> Networks | None:
        """The list behind `network` or an added field."""
        return self.added[name].networks if name in self.added else self.networks


def real_clients(peers: Spans, forwarded: Spans | None, proxies: Networks | None) -> Spans:
    """Walk each chain of addresses from the right, for as long as the hop that vouches is trusted."""
    earlier, clients = _last_hop(peers)  # a server may log the whole chain in the client's place
    if proxies is None:
        return clients
    from seamline.pipelines.ranges.search import NOT_ADDRESS

    if forwarded is not None:
        both = concatenate([clients, earlier, forwarded])
        rows = np.arange(peers.size)
        clients = both.take(rows)
        earlier = both.take(rows + np.where(earlier.ends > earlier.starts, peers.size, 2 * peers.size))
    rows = np.flatnonzero(find_all(proxies, clients) >= 0)
    earlier = earlier.take(rows)
    while len(rows):
        earlier, hops = _last_hop(earlier)
        found = find_all(proxies, hops)
        usable = found != NOT_ADDRESS
        clients.starts[rows[usable]], clients.ends[rows[usable]] = hops.starts[usable], hops.ends[usable]
        rows, earlier = rows[found >= 0], earlier.take(found >= 0)
    return clients


def find_all(networks: Networks, clients: Spans) -> Ints:
    """`Networks.find`, asked once for each distinct client."""
    texts, codes = distinct(clients)
    return networks.find(texts)[codes]


def canonical(clients: Spans) -> Spans:
    """Addresses in one spelling, without port or zone. Host names stay as they are."""
    text = buffer(int(np.maximum(clients.ends - clients.starts, _LONGEST_ADDRESS).sum()))
    offsets = ints(clients.size + 1)
    _canonical(*clients, text, offsets)
    return Spans(text, offsets[:-1], offsets[1:])


def _last_hop(chains: Spans) -> tuple[Spans, Spans]:
    """Each chain without its last hop, and that hop."""
    rests, firsts, lasts = ints((3, chains.size))
    _cut_last_hop(*chains, rests, firsts, lasts)
    return Spans(chains.data, chains.starts, rests), Spans(chains.data, firsts, lasts)


@kernel
def _cut_last_hop(data: Bytes, starts: Ints, ends: Ints, rests: Ints, firsts: Ints, lasts: Ints) -> None:
    for row in range(len(starts)):
        look_ahead(data, starts, row)
        first = rest = starts[row]
        last = ends[row]
        if find(data, first, last, COMMA, COMMA) < last:
            rest = last - 1
            while byte(data, rest) != COMMA:
                rest -= 1
            first = rest + 1
        while first < last and byte(data, first) in (SPACE, PLUS):  # IIS writes a space as a plus
            first += 1
        while last > first and byte(data, last - 1) == SPACE:
            last -= 1
        rests[row], firsts[row], lasts[row] = rest, first, last


@kernel
def _canonical(data: Bytes, starts: Ints, ends: Ints, text: Bytes, offsets: Ints) -> None:
    at = offsets[0] = 0
    for row in range(len(starts)):
        is_address, high, low = read_peer(data, starts[row], ends[row])
        if is_address:
            at = put_address(text, at, 4 if is_ipv4(high, low) else 6, high, low)
        else:
            at = copy(text, at, data, starts[row], ends[row] - starts[row])
        offsets[row + 1] = at
