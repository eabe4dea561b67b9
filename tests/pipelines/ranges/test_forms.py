import ipaddress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from seamline.kernels.points import BITS, DTYPES
from seamline.pipelines.ranges.model import Ranges
from seamline.pipelines.ranges.rendering.forms import ranges_output
from tests.pipelines.ranges import oracle

sparse = st.lists(st.sampled_from([0, 0, 1, 0xAB, 0x8000, 0xFFFF]), min_size=8, max_size=8)
numbers = st.one_of(
    st.integers(0, 2**128 - 1), sparse.map(lambda groups: sum(g << 16 * i for i, g in enumerate(groups)))
)


@given(family=st.sampled_from([4, 6]), one=numbers, other=numbers)
def test_text_and_blocks_agree_with_ipaddress(family, one, other):
    ends = sorted(number % 2 ** BITS[family] for number in (one, other))
    ranges = Ranges(*(np.array([end if family == 4 else end.to_bytes(16)], DTYPES[family]) for end in ends))
    forms = ranges_output(None, None).forms
    blocks = ipaddress.summarize_address_range(
        *(ipaddress.ip_address(oracle.text(family, end)) for end in ends)
    )
    assert list(map(ipaddress.ip_network, bytes(forms["cidr"].encode(ranges)).decode().split())) == list(
        blocks
    )
    assert forms["count"].encode(ranges) == (family, ends[1] - ends[0] + 1)
    if all(end >> 32 != 0xFFFF for end in ends):  # Python's own spelling of these changed in 3.13
        assert bytes(forms["range"].encode(ranges)).decode() == oracle.line((family, *ends)) + "\n"


@pytest.mark.parametrize(
    ("form", "expected"),
    [
        ("csv", ["first,last", "0.0.0.0,255.255.255.255", "2001:db8::1,2001:db8::1"]),
        ("jsonl", ['{"first":"2001:db8::1","last":"2001:db8::1"}']),
        ("count", ["ipv4 4294967296", "ipv6 1"]),
        ("ipset", ["add bad_v4_new 128.0.0.0/1", "add bad_v6_new 2001:db8::1/128", "swap bad_v6_new bad_v6"]),
        ("nft", ["flush set inet bad bad_v4", "add element inet bad bad_v6 {", "  2001:db8::1/128,"]),
    ],
)
def test_forms(cli, form, expected):
    lines = cli(
        "ranges", "union", "--format", form, "--name", "bad", stdin=b"2001:db8::1\n0.0.0.0/0\n"
    ).stdout.decode()
    assert [line for line in lines.splitlines() if line in expected] == expected


def test_labels_stay_text(cli):
    listed = b'network,name\n10.0.0.0/31,=1+1\n10.0.0.2/31,"a\x1b[2J\nb"\n'
    assert (
        cli("ranges", "flatten", "--format", "csv", stdin=listed).stdout.splitlines()[1]
        == b"10.0.0.0,10.0.0.1,'=1+1"
    )
    assert (
        cli("ranges", "flatten", "--format", "cidr", stdin=listed).stdout
        == b"10.0.0.0/31\t=1+1\n10.0.0.2/31\ta [2J b\n"
    )
