"""Writes disjoint IPv4 blocks with three attributes, as in a geolocation table: `COUNT > FILE.csv`."""

import sys

import numpy as np
import polars as pl

_SYSTEMS, _COUNTRIES = 70_000, 240


def networks(count):
    """Each block lies at the start of a slot of its own, and fills from all to an eighth of it."""
    chance, slot_bits = np.random.default_rng(0), count.bit_length()
    firsts = np.sort(chance.choice(1 << slot_bits, count, replace=False)) << (32 - slot_bits)
    octets = [pl.lit(firsts >> shift & 255) for shift in (24, 16, 8, 0)]
    system = pl.lit(chance.integers(_SYSTEMS, size=count))
    return pl.select(
        network=pl.format("{}.{}.{}.{}/{}", *octets, pl.lit(slot_bits + chance.integers(4, size=count))),
        country=pl.format("C{}", system % _COUNTRIES),
        asn=system + 1,
        organisation=pl.format("Example Network {}", system),
    )


if __name__ == "__main__":
    networks(int(sys.argv[1])).write_csv(sys.stdout)
