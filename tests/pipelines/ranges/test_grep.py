import gzip
import ipaddress
import random
import subprocess
import sys
import tarfile

import pytest

import seamline
from seamline.errors import SeamlineError
from seamline.kernels.text import padded
from seamline.options import ListOptions, Operation
from seamline.pipelines.ranges import algebra
from seamline.pipelines.ranges.questions.grep import Sieve
from seamline.pipelines.ranges.questions.mentions import find_mentions
from seamline.pipelines.ranges.reading.finding import find_inputs
from seamline.pipelines.ranges.reading.inputs import RangeLists
from seamline.pipelines.ranges.search import AddressIndex
from seamline.sources.finding import find_sources
from tests.services.fixtures import program

# Where an address of either family stands alone.
SETTINGS = [
    *("{}", "from {} port 22", "ip={},", "({})", '"{}"', "[{}]", "[{}]:443", "{}/24", "<{}>", "it was {}."),
    *("{}... and", "...{}", "{}: refused", "{}:refused", "{}:54321", "src:{}", "IPv6:{}", "app.log.1:{}"),
    *("user@{}", "http://{}/a", "client_{}_x", "\x1b[1;31m{}\x1b[0m", "\x1b[m\x1b[K{}", r"a\n{}\n", r"\t{}"),
    *(r"\u001b[32m{}", r"\u003c{}\u003e", r"\x22{}\x22", "{}%eth0", "来自{}的", "{}\r", "\0{}\0", "'a':{}"),
    *(r"\\{}\share", "10:11:12 {}", "a;{};b"),
]
NOT_ADDRESSES = [
    *("1.2.3.4.5", "v1.2.3.4", "1.2.3.4a", "1.2.3.456", "1234.2.3.4", "1.2.3", "1.2..3.4", "host.1.2.3.4"),
    *("4.2.0.192.in-addr.arpa", "1.2.3.4.static.example.net", "1.3.6.1.4.1.9", "12:34:56", "12:34:56.789"),
    *("01/Jan/2024:10:11:12 +0000", "00:1a:2b:3c:4d:5e", "20:00:00:25:b5:00:00:0f", "std::x", "std::add"),
    *("MD5:" + ":".join(["12", "ab"] * 8), ":".join(["12"] * 9), "Face::add()", "f :: Int", "::", "a1::foo"),
    *("2001:db8::1g", "2001:db8::12345", "1::2::3", "x2001::1", "::ffff:1.2.3.4.5", "1:2:3:4:5:6:7", ":" * 9),
    *("vector<int>::at", "root:x:0:0::/root", "1:2:3:4:5:6:7:8:9:a", "." * 70, "v8::1", "2001:db8::1.a"),
]


def mentioned(text):
    content = text.encode()
    families, highs, lows = find_mentions(padded(content + b"1.1:1"), 0, len(content)).addresses
    numbers = [(int(high) % 2**64 << 64) + int(low) % 2**64 for high, low in zip(highs, lows, strict=True)]
    kinds = {4: ipaddress.IPv4Address, 6: ipaddress.IPv6Address}
    return [str(kinds[family](number)) for family, number in zip(families, numbers, strict=True)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("192.0.2.1:80->192.0.2.2:443 192.0.2.3-192.0.2.4", [f"192.0.2.{host}" for host in (1, 2, 3, 4)]),
        ("::ffff:192.0.2.1 ::FFFF:c000:201 src::ffff:192.0.2.1:80", ["192.0.2.1"] * 3),
        ("64:ff9b::192.0.2.1", ["64:ff9b::c000:201"]),
        ("/2001:db8:0:0:0:0:0:1:443", ["2001:db8::1"]),
        ("[::]:80 ::1 dead:beef::cafe 2001:db8::/32", ["::", "::1", "dead:beef::cafe", "2001:db8::"]),
        (
            "?q=%20192.0.2.1&r%3D10.0.0.1 %10.0.0.2 %192.0.2.3",
            ["192.0.2.1", "10.0.0.1", "10.0.0.2", "192.0.2.3"],
        ),
        ("10.0.0.1:2001:db8::1 010.0.0.2", ["10.0.0.1", "2001:db8::1", "10.0.0.2"]),
        ("1.1.1.1 " * 99, ["1.1.1.1"] * 99),
    ],
)
def test_spellings(text, expected):
    assert mentioned(text) == expected


def random_address(chance):
    if chance.random() < 0.5:
        address = ipaddress.IPv4Address(bytes(chance.choice([1, 20, 203]) for _ in range(4)))
        return address, str(address)
    groups = [chance.choice([0, 0, 0, 1, 0x2001, 0xDB8]) for _ in range(7)]
    address = ipaddress.IPv6Address(":".join(f"{group:x}" for group in [*groups, chance.choice([1, 0xA1])]))
    return address, chance.choice([str(address), str(address).upper(), address.exploded])


def random_lines(seed, count):
    """Each line, and the addresses that were put in it."""
    chance = random.Random(seed)
    for _ in range(count):
        addresses = [random_address(chance) for _ in range(chance.randrange(3))]
        words = [chance.choice(SETTINGS).format(text) for _, text in addresses]
        for _ in range(chance.randrange(3)):
            words.insert(chance.randrange(len(words) + 1), chance.choice(NOT_ADDRESSES))
        yield " " * chance.randrange(50) + " ".join(words), [address for address, _ in addresses]


def test_exactly_the_planted_addresses_are_found():
    for line, addresses in random_lines(1, 5000):
        assert mentioned(line) == list(map(str, addresses)), line


@pytest.mark.parametrize("invert", [False, True])
def test_lines_come_unchanged_and_in_order(engine, tmp_path, invert):
    networks = ["20.0.0.0/8", "203.1.0.0/16", "2001::/16"]
    lines = [(text.encode() + b" \xff\n", addresses) for text, addresses in random_lines(2, 300)]
    content = b"".join(line for line, _ in lines)
    (tmp_path / "a").write_bytes(content[:-1])
    (tmp_path / "b.gz").write_bytes(gzip.compress(content))
    union = algebra.apply(Operation("union"), RangeLists(engine, find_inputs(networks), ListOptions()))
    sieve, engine.grain = Sieve(AddressIndex.of(union.collect()), invert), 5e-4
    kept = b"".join(map(bytes, sieve.over(engine, find_sources([str(tmp_path)])).stream()))
    holds = [any(one in ipaddress.ip_network(own) for own in networks for one in some) for _, some in lines]
    assert kept == b"".join(line for (line, _), held in zip(lines, holds, strict=True) if held != invert) * 2


def test_from_python_and_a_bundle(tmp_path):
    content = b"\xef\xbb\xbf192.0.2.1 caf\xe9\r\n10.0.0.1\r\n"
    (tmp_path / "log").write_bytes(content)
    with tarfile.open(tmp_path / "logs.tar.gz", "w:gz") as bundle:
        bundle.add(tmp_path / "log", "log")
    seamline.grep("192.0.2.0/24", tmp_path / "logs.tar.gz", to=tmp_path / "kept.csv")
    assert (tmp_path / "kept.csv").read_bytes() == content.splitlines(keepends=True)[0]
    others = seamline.grep("192.0.2.0/24", tmp_path / "log", invert_match=True)
    assert others.to_pydict() == {"text": ["10.0.0.1"]}
    (tmp_path / "wide").write_text("192.0.2.1\n", "utf-16")
    with pytest.raises(SeamlineError, match="UTF-16"):
        seamline.grep("192.0.2.0/24", tmp_path / "wide")


def test_a_line_comes_out_while_the_pipe_is_open():
    command = [sys.executable, "-m", "seamline", "ranges", "grep", "192.0.2.0/24"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as process:
        process.stdin.write(b"10.0.0.1\n192.0.2.1 one\n192.0.")
        assert process.stdout.readline() == b"192.0.2.1 one\n"
        assert process.communicate(b"2.2 two")[0] == b"192.0.2.2 two\n"
    assert process.returncode == 0


def test_a_compressed_pipe_among_files(cli, tmp_path):
    (tmp_path / "log").write_text("::1 file\n")
    packed = gzip.compress(b"::1 pipe\n::2\n")
    assert cli("ranges", "grep", "::1", "log", "-", "log", stdin=packed).stdout.split()[1::2] == [
        b"file",
        b"pipe",
        b"file",
    ]
    assert b"damaged" in cli("ranges", "grep", "::1", "--to", "out", stdin=packed[:-6], code=1).stderr
    assert not (tmp_path / "out").exists()


def test_agrees_with_grepcidr(tmp_path, request):
    program("grepcidr")
    log = request.config.rootpath / "examples/access.log"
    seamline.grep("198.18.0.0/16", log, to=tmp_path / "kept")
    expected = subprocess.run(["grepcidr", "198.18.0.0/16", log], capture_output=True, check=True).stdout
    assert (tmp_path / "kept").read_bytes() == expected
