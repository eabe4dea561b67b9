import ipaddress
import json
import random
import re

import polars as pl
import pytest

import seamline
from seamline.kernels.text import spans_of
from seamline.pipelines.ranges.reading.entries import Grammar, parse_entries
from seamline.pipelines.ranges.search import parse_addresses

A, B = ("10.0.0.0", "10.0.0.255"), ("10.0.2.0", "10.0.2.255")
TYPOS = [
    "10.*.0.*",
    "10.0.x.x",
    "x10.0.0.1",
    "10..0.0.1",
    "bad.example",
    "2001:zz8::1",
    "172.16/12",
    "1O.0.0.0/8",
    "2001:db8/32",
    "- 10.9.0.0/16",
]
PAIRS = "10.0.0.0{0}10.0.0.255\n10.0.2.0{0}10.0.2.255\n"


def rows(table):
    return pl.DataFrame(table).rows()


@pytest.mark.parametrize(
    "content",
    [
        *(PAIRS.format(mark) for mark in ["-", " - ", ",", ", ", ";", " ; ", "\t", "   ", "|", "\u2013"]),
        "10.0.0.77/24\n10.0.2.0/255.255.255.0",
        "\ufeff010.000.000.000/24\r\n\r\n \u00a010.0.2.0 / 24 \r\n",
        "10.0.0.0/24\r10.0.2.0/24\r",
        "# list\n; more\n10.0.0.0/24 ; REF1\n10.0.2.0/24 # see 10.9.9.9\n",
        "Blocked for 10.0.0.0/8\n01.02.2024\n2024\n\n10.0.0.0/24\n10.0.2.0/24\n",
        "167772160-167772415\n167772672 167772927\n",
        "::ffff:10.0.0.0/120\n[::FFFF:a00:200]-[::ffff:a00:2ff]\n",
        "10.0.0.0/24\n10.0.2.0, 10.0.2.255\n",
        '"167772160","167772415","NA"\n"167772672","167772927","KR"',
        "id,End IP,Start IP\n1,10.0.0.255,10.0.0.0\n,,\n2,10.0.2.255,10.0.2.0\n",
        "set_id,begin,end\n1,167772160,167772415\n1,167772672,167772927\n",
        "Von;Bis\n10.0.0.0;10.0.0.255\nVon;Bis\n10.0.2.0;10.0.2.255\n",
        ";Start;End\n;10.0.0.0;10.0.0.255\n;10.0.2.0;10.0.2.255\n",
        "site;network\nx;10.0.0.0/24\n;10.0.2.0/24\n",
        "network,gateway\n10.0.0.0/24,10.9.9.9\n10.0.2.0/24,10.9.9.9\n",
        "address,netmask\n10.0.0.0,255.255.255.0\n10.0.2.0,255.255.255.0\n",
        "ip\tprefix_length\n10.0.0.0\t24\n10.0.2.0\t24\n",
        'note,network\n"two\nlines",10.0.0.0/24\n"a ""b"", c",10.0.2.0/24\n',
        '10.0.0.0 - 10.0.0.255 # "a"\n10.0.2.0/24\n',
        '10.0.0.0 - 10.0.0.255 "a b"\n10.0.2.0 - 10.0.2.255 c\n',
        "deny 10.0.0.0/24\ndeny 10.0.2.0/24\n",
        "# P2P\nSome: name:10.0.0.0-10.0.0.255\nother:10.0.2.0 - 10.0.2.255\n",
        "2|x|2024|3|0|2024|0\nx|*|ipv4|*|2|summary\nx|NA|asn|1|1|2024|assigned\n"
        "x|NA|ipv4|10.0.0.0|256|2024|assigned\nx|ZA|ipv4|10.0.2.0|256|2024|assigned\n",
        "10.0.0.0 255.255.255.0\n10.0.2.0   255.255.255.0\n",
        "route 10.0.0.0 255.255.255.0\nroute 10.0.2.0 255.255.255.0\n",
        "IP;Maske\n10.0.0.0;255.255.255.0\n10.0.2.0;255.255.255.0\n",
        "ip,size\n10.0.0.0,/24\n10.0.2.0,/24\n",
        "start,count\n10.0.0.0,256\n10.0.2.0,256\n",
        "2024-01-02,300,10.0.0.0/24\n2024-01-03,7,10.0.2.0/24\n",
        "// old:10.9.0.0-10.9.0.9\na:10.0.0.0-10.0.0.255\n// b:10.8.0.0-10.8.0.9\nc:10.0.2.0-10.0.2.255\n",
        '10.0.0.0 - 10.0.0.255 , 0 , "a\n// off\n10.0.2.0 - 10.0.2.255 , 100 , b"\n',
        "10.0.0.0 - 10.0.0.127 , 0 , a\n10.0.0.128 , 10.0.0.255 , 0 , b\n10.0.2.0 - 10.0.2.255\n",
        "x | NA | ipv4 | 10.0.0.0 | 256 | 1 | assigned\n\n# c\nx | | ipv4 | 10.0.2.0 | 256 | | available\n",
        "2|x|1|1|0|2024|+0100\nx|NA|ipv4|10.0.0.0|256|2024|assigned\n"
        "2.3|y|1|1|0|2024|-0500\ny|*|ipv4|*|1|summary\ny|ZA|ipv4|10.0.2.0|256|2024|assigned|id|more\n",
        "# top\nStart\tEnd\tNetmask\tAttacks\n10.0.0.0\t10.0.0.255\t24\t9\n10.0.2.0\t10.0.2.255\t24\t8\n",
        '{"version": "1.2.3", "at": "10:00:00", "a": [{"x": "10.0.0.0/24"}], "b": {"10.0.2.0/24": 1}}',
        '{"first":"10.0.0.0","last":"10.0.0.255"}\n\n{"ip":"10.0.2.0","prefix_length":24}\n',
        '{"cidr":"10.0.0.0/24"}\n{"cidr":"10.0.2.0/24"}\n{"type":"metadata","size":9,"records":2}\n',
        '[{"network":"10.0.0.0","length":24},{"address":"10.0.2.0","prefix":"/24"}]',
        '[{"start":"10.0.0.0","num_addresses":256},{"ip_from":"167772672","ip_to":"167772927"}]',
        '[{"cidr":"10.0.0.0/24","netmask":"255.255.255.0"},{"ip":"10.0.2.0","mask":"255.255.255.0"}]',
        '[{"start":"10.0.0.0","end":"10.0.0.255","from":"May","to":"June"},{"prefix":"10.0.2.0/24"}]',
        '[{"start":"10.0.0.0","count":256},{"start":"May","cidr":"10.0.2.0/24","count":999}]',
        "10.0.0.0/24 office gw 10.0.0.1 255.255.255.0\n10.0.2.0/24 lab\n",
        '{"allow":"10.0.0.0/24","allow":"10.0.2.0/24","score":"4.5/5"}',
    ],
)
def test_lists_as_people_save_them(saved, content):
    assert rows(seamline.union(saved(content))) == [A, B]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("10.0.0.256\n10.0.0.1\n", ":1: not an address"),
        ("10.0.0.1\nhello\n", ":2: not an address"),
        ("10.0.0.1\n12345\n", ":2: not an address"),
        ("# c\n\n10.0.0.9-10.0.0.1\n", ":3: the range is reversed"),
        ("10.0.0.0/33\n", ":1: the prefix length"),
        ("10.0.0.0/255.0.255.0\n", ":1: the prefix length"),
        ("10.0.0.1-::1\n", ":1: the range's ends are of different families"),
        ("10.0.0.1,10.0.0.300\n", ":1: the range's last address"),
        ("10.0.0.1,10.0.0.3\n10.0.0.5,10.0\n", ":2: the range's last address"),
        ("10.0.0.1-900\n", ":1: the range's last address"),
        ("10.0.0.1 to 10.0.0.9\n", ":1: more than one entry"),
        ("10.0.0.0/24,10.0.2.0/24\n", ":1: "),
        ("10.0.0.0/24 10.0.2.0/24 10.0.4.0/24\n", ":1: more than one entry"),
        ("10.0.0.0/2410.0.2.0/24\n", ":1: "),
        ("start,end\n10.0.0.1,10.0.0.2\n,10.0.0.9\n", ":3: not an address"),
        ("start,end\nnone,none\n10.0.0.1,10.0.0.2\n", ":2: not an address"),
        ("1,167772160,167772415\n2,167772672,167772927\n", "--columns"),
        *((f"{typo}\n10.0.0.1\n", ":1: not an address") for typo in TYPOS),
        ("a,1O.0.0.0/24\nb,10.0.2.0/24\n", ":1: not an address"),
        ('"0","167772159","-"\n"167772160","167772415","10.0.0.0/24"\n', ":1: not an address"),
        ("10.0.4.0/24\n10.0.5.0/24\n10.0.0.0 255.255.255.0\n", ":3: the second address could be a netmask"),
        pytest.param("10.0.4.1\n" * 300 + "10.0.0.0,255.0.0.0\n", ":301: the second address", id="late mask"),
        ("network_start_hex,network_last_hex\n1000000,1000099\n", "hexadecimal"),
        ("x|NA|ipv4|10.0.0.0|256|2024|assigned\nx|NA|ipv4|10.0.2.0|25", ":2: the registry's record lacks"),
        ("x|NA|ipv4|10.0.0.0||2024|assigned\n", ":1: the registry's record lacks"),
        ('["10.0.0.0/24",\n"10.0.2/24"]', ":2: not an address"),
        ('["10.0.0.0/24",\n"10.0.2.0/2x"]', ":2: "),
        ('{"ip":"10.0.0.0","prefix_length":"wide"}', ":1: the prefix length"),
        pytest.param('{"a":"10.0.0.0/24","b":' + "1" * 5000 + "}", "too many digits", id="long number"),
        ("<!DOCTYPE html>\n<p>404</p>\n", "HTML"),
        ("Rate limit exceeded\n", "holds no range"),
        ('{"error": "no"}', "holds no range"),
        ('{"a": [\n"10.0.0.0/8",\n"10.0.0.0/80"]}', ":3: the prefix length"),
        ('{"a": "10.0.0.0/8"}\n{"a": [\n', "not valid JSON"),
        ('{"a":' * 100 + "1" + "}" * 100, "nested more than"),
        ("10.0.0.1\n".encode("utf-16"), "UTF-16"),
        (b"7z\xbc\xaf\x27\x1c\0\4", "7z, RAR or LZ4 file"),
    ],
)
def test_bad_lists_stop_the_run_and_are_named(saved, content, message):
    with pytest.raises(seamline.SeamlineError, match=r"list\.txt") as caught:
        seamline.union(saved(content))
    assert message in str(caught.value)


@pytest.mark.parametrize("content", ["", "\n\n", "# nothing today\n", "first,last\n", "[]"])
def test_an_empty_list_is_noted(saved, caplog, content):
    assert rows(seamline.union(saved(content), allow_empty=True)) == []
    assert "is empty" in caplog.text


def test_a_title_that_holds_an_address_is_noted(saved, caplog):
    assert rows(seamline.union(saved("Version 1.2\nAll but 10.9.0.0/16\n10.0.0.0/24\n"))) == [A]
    assert "list.txt:2: skipped as a title" in caplog.text


@pytest.mark.parametrize("content", ["first,last\n10.0.0.0,255.255.255.0\n", "10.0.0.0-255.255.255.0\n"])
def test_a_last_address_may_look_like_a_netmask(saved, content):
    assert rows(seamline.union(saved(content))) == [("10.0.0.0", "255.255.255.0")]


def test_a_netmask_in_json_widens_the_address_and_not_the_gateway(saved):
    listed = saved('{"gateway":"10.9.9.9","address":"10.0.0.0","netmask":"255.255.255.0"}')
    assert rows(seamline.union(listed)) == [A, ("10.9.9.9", "10.9.9.9")]


def test_a_stray_quote_costs_only_its_own_row(saved):
    listed = saved('net,name\n10.9.0.0/24,"a\n10.0.0.0/24,b\n10.0.2.0/24,"c"\n')
    assert rows(seamline.union(listed)) == [A, B, ("10.9.0.0", "10.9.0.255")]
    with pytest.raises(seamline.SeamlineError, match=":2: a quoted cell does not end"):
        seamline.flatten(listed)
    assert rows(seamline.flatten(listed, skip_bad=True)) == [(*A, "b"), (*B, "c")]


def test_emule_names_in_ipv6(saved):
    listed = saved("2001:db8:: - 2001:db8::ff , 100 , lab\n")
    assert rows(seamline.flatten(listed)) == [("2001:db8::", "2001:db8::ff", "lab")]


def test_skip_bad_says_how_many_and_where(saved, caplog):
    assert rows(seamline.union(saved("10.0.0.0/24\nx\n10.0.2.0/24\ny\n"), skip_bad=True)) == [A, B]
    assert "list.txt:4" in caplog.text
    assert "skipped 2" in caplog.text


@pytest.mark.parametrize(
    ("content", "label", "expected"),
    [
        ("10.0.0.0/24\n", None, "list"),
        ("10.0.0.0/24 ; REF1\n", None, "list"),
        ("10.0.0.0/24 ; REF1\n", 2, "REF1"),
        ("10.0.0.0/24 head office # why\n", None, "head office"),
        ("10.0.0.0/24,NA,x\n", None, "NA"),
        ("10.0.0.0/24,NA,x\n", 3, "x"),
        ("# prefix, country, city\n10.0.0.0/24,NA,x\n", "city", "x"),
        ('Net,Owner Name\n10.0.0.0/24,"A ""B"", C"\n', "owner_name", 'A "B", C'),
        (b"10.0.0.0/24,Z\xfcrich\n", None, "Z%FCrich"),
        ("A: B:10.0.0.0-10.0.0.255\n", None, "A: B"),
        ("010.000.000.000 - 010.000.000.255 , 000 , lab\n", None, "lab"),
        ('10.0.0.0 - 10.0.0.255 , 000 , "A" B, Inc\n', None, '"A" B, Inc'),
        ('10.0.0.0-10.0.0.255,000,"A, B"\n', None, "A, B"),
        ("10.0.0.0 - 10.0.0.255 , 000 , was:10.9.0.0-10.9.0.9\n", None, "was:10.9.0.0-10.9.0.9"),
        ("10.0.0.0 - 10.0.0.255 , 200 , lab\n", 2, "200"),
        ("10.0.0.0,255.255.255.0,lab\n", None, "lab"),
        ("x|NA|ipv4|10.0.0.0|256|2024|assigned\n", None, "NA"),
        ("x|NA|ipv4|10.0.0.0|256|2024|assigned\n", "status", "assigned"),
        (
            json.dumps({"region": "far", "v": [{"region": "near", "p": {"all": ["10.0.0.0/24"]}}]}),
            "region",
            "near",
        ),
        (json.dumps({"hooks": ["10.0.0.0/24"]}), "key", "hooks"),
    ],
)
def test_labels(saved, content, label, expected):
    assert rows(seamline.flatten(saved(content), label=label)) == [(*A, expected)]


def test_a_label_that_no_input_has_is_refused(saved):
    with pytest.raises(seamline.UsageError, match="regoin"):
        seamline.flatten(saved("network,region\n10.0.0.0/24,x\n"), label="regoin")


def test_parquet_and_wide_integers(saved, tmp_path):
    pl.DataFrame({"name": ["x"], "ip_to": [167772415], "ip_from": [167772160]}).write_parquet(
        tmp_path / "t.parquet"
    )
    top = "ffff:ffff:ffff:ffff:ffff:ffff:ffff:ffff"
    assert rows(seamline.union(tmp_path / "t.parquet", saved(f"{2**64},{2**128 - 1}\n"))) == [
        A,
        ("0:0:0:1::", top),
    ]


@pytest.mark.parametrize(
    "content",
    ["10.0.0.7\n\n# c\n nobody \n", "ip\n10.0.0.7\nnobody\n", "Seen;\nuser;IP\na;10.0.0.7\n;\nb;nobody\n"],
)
def test_addresses_to_look_up(saved, content):
    found = seamline.lookup(saved(content, "asked"), saved("10.0.0.0/24\n"))
    assert rows(found) == [("10.0.0.7", "list"), ("nobody", "")]


def mutations(seed, count):
    chance = random.Random(seed)
    for _ in range(count):
        number = sum(chance.choice([0, 0, 1, chance.getrandbits(16)]) << 16 * group for group in range(8))
        address = ipaddress.IPv6Address(number)
        text = chance.choice(
            [str(address), address.exploded.upper(), str(ipaddress.IPv4Address(number >> 96))]
        )
        for _ in range(chance.choice([0, 0, 1, 2])):
            at = chance.randrange(len(text) + 1)
            text = (
                text[:at]
                + chance.choice(["", ":", "::", ".", "9", "f", "g", ":1.2.3.4"])
                + text[at + chance.randrange(3) :]
            )
        yield text


def test_the_address_parser_agrees_with_ipaddress():
    texts = [text for text in mutations(1, 30_000) if ":" in text or "." in text]
    texts = [text for text in texts if not re.fullmatch(r"[\d.]+:\d+", text)]  # an address and a port
    entries = parse_entries(spans_of([text.encode() for text in texts]), Grammar())
    for row, text in enumerate(texts):
        head, colon, tail = text.rpartition(":")
        if "." in tail:  # zero-padded octets are decimal, where ipaddress refuses them
            tail = ".".join(
                part.lstrip("0") or "0" if 1 <= len(part) <= 3 else part for part in tail.split(".")
            )
        try:
            expected = ipaddress.ip_address(head + colon + tail)
        except ValueError:
            assert entries.outcomes[row] not in (4, 6), text
            continue
        expected = getattr(expected, "ipv4_mapped", None) or expected
        high, low = (int(word) % 2**64 for word in entries.wide[:2, row])
        assert entries.outcomes[row] == expected.version, text
        assert int(expected) == (entries.narrow[0, row] if expected.version == 4 else high << 64 | low), text


def test_any_bytes_stay_in_bounds():
    chance = random.Random(2)
    texts = [
        bytes(chance.choices(b"0123456789.:/-[]%, ;#f\xe2\x80\x93\xc2\xa0\0", k=chance.randrange(50)))
        for _ in range(30_000)
    ]
    assert len(parse_entries(spans_of(texts), Grammar(True, True, True, True)).outcomes) == len(texts)
    assert set(parse_addresses(spans_of(texts), True).families) <= {0, 4, 6}


def test_clients_may_carry_a_port_or_a_zone():
    texts = [
        b"1.2.3.4:80",
        b"[2001:db8::1]:443",
        b"fe80::1%eth0",
        b"::ffff:1.2.3.4",
        b"host",
        b"1.2.3.4.example",
        b"7",
    ]
    assert parse_addresses(spans_of(texts)).families.tolist() == [4, 6, 6, 4, 0, 0, 0]


@pytest.mark.parametrize(
    "content",
    [
        "a.example\na.example\n10.0.0.7\n",
        "a.example,200\na.example,200\n10.0.0.7,404\n",
        "host,status\na.example,200\na.example,200\n10.0.0.7,404\n",
        "Visitors\n\nwho;note\na.example;x\na.example;x\n10.0.0.7;y\n",
        "Visitors\na.example\t200\t512\na.example\t200\t700\n10.0.0.7\t304\t900\n",
    ],
)
def test_host_names_among_the_addresses_keep_their_rows(saved, content):
    found = seamline.lookup(saved(content, "asked"), saved("10.0.0.0/24\n"))
    assert rows(found) == [("a.example", ""), ("a.example", ""), ("10.0.0.7", "list")]


@pytest.mark.parametrize("name", ["web01", "localhost", "-", "client.example.com"])
@pytest.mark.parametrize("rest", ["", ",200", " 200 512"])
def test_what_stands_in_for_an_address_is_no_header(saved, name, rest):
    found = seamline.lookup(saved(f"{name}{rest}\n10.0.0.7{rest}\n", "asked"), saved("10.0.0.0/24\n"))
    assert rows(found) == [(name, ""), ("10.0.0.7", "list")]


@pytest.mark.parametrize(
    "above", ["src_ip", "host", "Source IP", "peer", "ip.src", "Column1", "Blocked clients\n\nipv4"]
)
def test_a_header_over_the_addresses_is_no_row(saved, above):
    found = seamline.lookup(saved(f"{above}\n10.0.0.7\n", "asked"), saved("10.0.0.0/24\n"))
    assert rows(found) == [("10.0.0.7", "list")]


@pytest.mark.parametrize("header", ["ip.src,p95", "source.ip,frame.len", "source,2023", "peer,http.host"])
@pytest.mark.parametrize("is_asked", [False, True])
def test_a_header_may_hold_dots_and_numbers(saved, header, is_asked):
    column = header.split(",")[0] if is_asked else None
    found = seamline.lookup(saved(f"{header}\n10.0.0.7,5\n", "asked"), saved("10.0.0.0/24\n"), column=column)
    assert rows(found) == [("10.0.0.7", "list")]


def test_an_integer_address_may_have_a_time_beside_it(saved):
    found = seamline.lookup(saved("167772161,1700000000\n", "asked"), saved("10.0.0.0/24\n"))
    assert rows(found) == [("167772161", "list")]


def test_statuses_and_sizes_are_not_taken_for_addresses(saved):
    found = seamline.lookup(saved("alpha 200 512\nbeta 304 700\n", "asked"), saved("0.0.0.0/0\n"))
    assert [label for _, label in rows(found)] == ["", ""]


@pytest.mark.parametrize("first", ["0.0.0.0", "240.0.0.0", "255.255.254.0"])
@pytest.mark.parametrize("mark", " ,")
def test_a_range_at_an_end_of_the_space_is_no_address_and_netmask(saved, first, mark):
    assert rows(seamline.union(saved(f"{first}{mark}255.255.255.0\n"))) == [(first, "255.255.255.0")]


def test_a_doubtful_netmask_can_be_skipped(saved):
    listed = saved("10.0.0.0/24\n10.9.0.0 255.255.0.0\n10.0.2.0/24\n")
    assert rows(seamline.union(listed, skip_bad=True)) == [A, B]
