"""Reading MaxMind databases. The `maxminddb` library decodes each record that is needed, once."""

from __future__ import annotations

import mmap
import shutil
import tempfile
from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING, Any

import maxminddb
import numpy as np

from seamline.engines.base import MIB
from seamline.errors import SeamlineError
from seamline.kernels.points import FAMILIES, from_high_and_low
from seamline.kernels.text import Array, ints, joined
from seamline.parse.address_text import write_addresses
from seamline.pipelines.ranges.model import LABEL, ListTally
from seamline.pipelines.ranges.reading.entries import Entries
from seamline.pipelines.ranges.reading.reader import EntryReader, Listing
from seamline.pipelines.ranges.reading.records.fields import column_of, paths_in, value_at
from seamline.pipelines.ranges.reading.records.search_tree import (
    SEPARATOR_BYTES,
    DamagedTree,
    Leaves,
    SearchTree,
    distinct_records,
    leaves_of,
)
from seamline.sources.files import Source

if TYPE_CHECKING:
    import polars as pl

_METADATA_MARK, _METADATA_REACH = b"\xab\xcd\xefMaxMind.com", 128 * 1024
_OWN_LABELS = ("country.iso_code", "country_code", "country", "autonomous_system_number", "asn")
_SAMPLE_RECORDS = 500


def read_mmdb(reader: EntryReader, source: Source, tally: ListTally) -> Iterator[Listing]:
    # The library's C decoder needs a local file, and one that nobody rewrites while it is mapped.
    with tempfile.NamedTemporaryFile() as copy:
        with source.open() as stream:
            shutil.copyfileobj(stream, copy, MIB)
        copy.flush()
        try:
            yield _listing(reader, copy.name, tally)
        except (maxminddb.InvalidDatabaseError, DamagedTree, UnicodeDecodeError) as error:
            cause = str(error).replace(f" ({copy.name})", "")
            raise SeamlineError(f"{source.name}: the MaxMind database is damaged: {cause}") from None


def _listing(reader: EntryReader, path: str, tally: ListTally) -> Listing:
    with open(path, "rb") as file:
        content = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    records_end = content.rfind(_METADATA_MARK, max(len(content) - _METADATA_REACH, 0))
    if records_end < 0:
        raise DamagedTree("it is cut short, or is no such database, for it does not end in its metadata")
    with maxminddb.open_database(path) as database:
        entries, leaves = _networks(content, records_end, database.metadata())
        columns, codes = dict[str | None, "pl.Series | None"](), None
        if reader.fields or reader.attributes or reader.options.explain:
            examples, codes = distinct_records(leaves)
            columns = _decode(database, _addresses(entries, examples), reader, tally)
    size = len(leaves.records)
    rows = partial(np.arange, size)
    codes = None if codes is None else codes.astype(np.uint32)
    return Listing(entries, rows, rows, size, lambda row: entries.written(row).encode(), columns.get, codes)


def _networks(content: mmap.mmap, records_end: int, metadata: Any) -> tuple[Entries, Leaves]:
    nodes, link_bits = metadata.node_count, metadata.record_size
    tree_bytes = nodes * link_bits // 4
    if link_bits not in (24, 28, 32) or not 0 < tree_bytes <= records_end - SEPARATOR_BYTES:
        raise DamagedTree("its search tree is not of the size that its metadata gives")
    tree = SearchTree(np.frombuffer(content, np.uint8), nodes, link_bits, nodes + records_end - tree_bytes)
    families = [leaves_of(tree, family, metadata.ip_version) for family in FAMILIES]
    leaves = Leaves(*(np.concatenate(pair, axis=-1) for pair in zip(*families, strict=True)))
    outcomes = np.array(FAMILIES, np.uint8).repeat([len(own.records) for own in families])
    return Entries(outcomes, leaves.words[1::2].astype(np.uint32), leaves.words, ints(0)), leaves


def _addresses(entries: Entries, rows: Array) -> list[str]:
    """The last address of each, since the first of ::/64 would be looked up as IPv4."""
    addresses = np.empty(len(rows), object)
    for family in FAMILIES:
        own = np.flatnonzero(entries.outcomes[rows] == family)
        points = from_high_and_low(family, *entries.wide[2:, rows[own]])
        texts = joined(write_addresses(points, template=b"{}\n")).tobytes().decode().split()
        addresses[own] = texts
    return list(addresses)


def _decode(
    database: maxminddb.Reader, addresses: list[str], reader: EntryReader, tally: ListTally
) -> dict[str | None, pl.Series | None]:
    """A value of each field for each record. The database's own label is under None."""

    def record_at(address: str) -> Any:
        record = database.get(address)
        return database.get(f"::ffff:{address}") if record is None and "." in address else record

    sample = map(record_at, addresses[:: len(addresses) // _SAMPLE_RECORDS + 1])
    tally.keys.update(path for record in sample for path in paths_in(record))
    paths: dict[str | None, str] = {name: name for name in reader.fields}
    wants_own = any(not (want.field and want.is_required) for want in reader.attributes.values())
    if wants_own or LABEL in paths or reader.options.explain:
        paths[None] = next((path for path in _OWN_LABELS if path in tally.keys), "")
    values: dict[str | None, list[Any]] = {name: [] for name in paths}
    for record in map(record_at, addresses):
        for name, path in paths.items():
            values[name].append(
                value_at(record, path) if path else record if isinstance(record, str) else None
            )
    return {name: column_of(own) for name, own in values.items()}
