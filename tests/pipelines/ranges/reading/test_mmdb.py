import gzip
import ipaddress
import random

import maxminddb
import polars as pl
import pytest
from mmdb_writer import MMDBWriter
from netaddr import IPSet

import seamline

MARK = b"\xab\xcd\xefMaxMind.com"
RECORDS = {
    "10.0.0.0/24": {"country": {"iso_code": "FR"}, "asn": 64496},
    "10.0.2.0/24": {"country": {"iso_code": "DE"}, "parts": [{"name": "Hessen"}]},
    "2001:db8::/32": {"asn": 64497},
}


def database(path, records, version=6):
    writer = MMDBWriter(ip_version=version, ipv4_compatible=version == 6)
    for network, record in records.items():
        writer.insert_network(IPSet([network]), record)
    writer.to_db_file(str(path))
    return path


def links_of(path):
    """The links of a tree that was written with 24 bits to each, and all that follows it."""
    content = path.read_bytes()
    with maxminddb.open_database(path) as opened:
        assert opened.metadata().record_size == 24
        end = opened.metadata().node_count * 6
    return [int.from_bytes(content[at : at + 3]) for at in range(0, end, 3)], content[end:]


def rewrite(path, links, rest, bits=24):
    def node(left, right):
        if bits == 28:
            return (left % 2**24).to_bytes(3) + ((left >> 24) << 28 | right).to_bytes(4)
        return left.to_bytes(bits // 8) + right.to_bytes(bits // 8)

    rest = rest.replace(b"record_size\xa1\x18", b"record_size\xa1" + bytes([bits]))
    path.write_bytes(b"".join(map(node, links[::2], links[1::2])) + rest)


def rows(table):
    return pl.DataFrame(table).rows()


@pytest.mark.parametrize("bits", [24, 28, 32])
@pytest.mark.parametrize("version", [4, 6])
def test_lookups_agree_with_the_library(tmp_path, version, bits):
    chance = random.Random(bits)
    networks = [ipaddress.IPv4Network((chance.getrandbits(32), size), False) for size in range(3, 33)]
    if version == 6:
        networks += [
            ipaddress.IPv6Network((chance.getrandbits(128), size), False) for size in range(8, 129, 4)
        ]
    path = database(tmp_path / "a", {str(own): {"n": chance.randrange(9)} for own in networks}, version)
    rewrite(path, *links_of(path), bits)
    edges = [str(address) for own in networks for address in (own[0], own[-1], own.supernet()[-1])]
    with maxminddb.open_database(path) as opened:
        expected = [str((opened.get(address) or {"n": ""})["n"]) for address in edges]
    assert seamline.lookup(pl.DataFrame({"ip": edges}), f"{path}#n")["label"].to_list() == expected


def test_links_of_28_bits_use_their_top_four(tmp_path):
    path = database(tmp_path / "a", {"0.0.0.0/1": {"n": "far"}, "128.0.0.0/1": {"n": "far"}}, 4)
    links, rest = links_of(path)
    gap = 1 << 24
    rewrite(
        path,
        [link + gap if link > len(links) // 2 else link for link in links],
        rest[: rest.index(MARK)].ljust(gap + 64, b"\0") + rest[rest.index(MARK) :],
        28,
    )
    assert rows(seamline.union(path)) == [("0.0.0.0", "255.255.255.255")]


def test_ipv4_is_listed_once(tmp_path):
    path = database(tmp_path / "a.mmdb", {**RECORDS, "2002::/16": {"asn": 1}})
    links, rest = links_of(path)
    ipv4 = node = 0
    for _ in range(96):
        ipv4 = links[2 * ipv4]
    for bit in f"{0x2002:016b}":
        place = 2 * node + int(bit)
        node = links[place]
    links[place] = ipv4
    rewrite(path, links, rest)
    assert [first for first, _ in rows(seamline.union(path))] == ["10.0.0.0", "10.0.2.0", "2001:db8::"]


@pytest.mark.parametrize(
    ("selector", "labels"),
    [
        ("", ["FR", "DE", ""]),
        ("#asn", ["64496", "", "64497"]),
        ("#parts.0.name#country.iso_code=DE", ["Hessen"]),
        ("#asn#asn>64496", ["64497"]),
    ],
)
def test_selectors_reach_into_records(tmp_path, selector, labels):
    packed = tmp_path / "a.gz"
    packed.write_bytes(gzip.compress(database(tmp_path / "a", RECORDS).read_bytes()))
    assert [label for *_, label in rows(seamline.flatten(f"{packed}{selector}"))] == labels


def test_an_unknown_key_lists_the_known_ones(tmp_path):
    with pytest.raises(seamline.UsageError, match=r"no key 'iso'.*country\.iso_code.*parts\.0\.name"):
        seamline.flatten(f"{database(tmp_path / 'a', RECORDS)}#iso")


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda links, rest: (links, rest[:30]), "cut short"),
        (lambda links, rest: (links[:20], rest), "damaged"),
        (lambda links, rest: ([links[0], 2**24 - 1, *links[2:]], rest), "points outside"),
        (lambda links, rest: ([links[0], 0, *links[2:]], rest), "circle"),
        (
            lambda links, rest: (
                [min(at // 2 + 1, 30) if at < 58 else len(links) // 2 for at in range(len(links))],
                rest,
            ),
            "again and again",
        ),
        (lambda links, rest: (links, rest[:16] + b"\xff" * 12 + rest[28:]), "damaged"),
    ],
)
def test_a_damaged_database_is_named(tmp_path, damage, cause):
    path = database(tmp_path / "a.mmdb", RECORDS)
    rewrite(path, *damage(*links_of(path)))
    with pytest.raises(seamline.SeamlineError, match=rf"a\.mmdb: .*{cause}"):
        seamline.flatten(path)
