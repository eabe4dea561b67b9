"""The firewall forms, loaded by the real programs in a network namespace of the test's own."""

import subprocess

import polars as pl
import pytest

import seamline
from seamline.errors import SeamlineError
from tests.services import fixtures

BOTH = ["192.0.2.0/24", "2001:db8::/32"]


def in_namespace(program, folder, script):
    fixtures.program(program)
    if subprocess.run(["unshare", "-n", program, "list", *["tables"] * (program == "nft")]).returncode:
        pytest.skip(f"the kernel gives {program} no network namespace")
    done = subprocess.run(["unshare", "-n", "sh", "-ec", script], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize(
    ("earlier", "maxelem"),
    [(None, None), ("", None), ("maxelem 67108864", 67108864)],
    ids=["no set", "a default set", "a bigger set"],
)
def test_ipset_loads_again_and_again(tmp_path, earlier, maxelem):
    seamline.union(BOTH, to=tmp_path / "new.ipset", maxelem=maxelem)
    # Being a member of a list keeps a set in use, as a firewall rule does.
    before = f"""ipset create seamline_v4 hash:net {earlier}; ipset add seamline_v4 10.0.0.0/8
        ipset create user list:set; ipset add user seamline_v4"""
    loads = "ipset restore < new.ipset; ipset restore -f new.ipset; ipset save"
    saved = in_namespace("ipset", tmp_path, loads if earlier is None else f"{before}; {loads}")
    added = [line for line in saved.splitlines() if line.startswith("add seamline")]
    assert sorted(added) == ["add seamline_v4 192.0.2.0/24", "add seamline_v6 2001:db8::/32"]


def test_ipset_makes_room_for_a_long_list(tmp_path):
    listed = pl.DataFrame({"ip": range(2**24, 2**24 + 2 * 65_537, 2)})
    with pytest.raises(SeamlineError, match="65537 entries do not fit"):
        seamline.union(listed, to=tmp_path / "long.ipset", maxelem=65_536)
    seamline.union(listed, to=tmp_path / "long.ipset")
    script = "ipset restore < long.ipset; ipset restore < long.ipset; ipset list -t seamline_v4"
    assert "Number of entries: 65537" in in_namespace("ipset", tmp_path, script)


def test_nft_replaces_one_family(tmp_path):
    seamline.union(BOTH, to=tmp_path / "both.nft")
    seamline.union("10.0.0.0/8", "::1", family=4, to=tmp_path / "four.nft")
    listing = in_namespace("nft", tmp_path, "nft -f both.nft; nft -f four.nft; nft list ruleset")
    assert "{ 10.0.0.0/8 }" in listing and "{ 2001:db8::/32 }" in listing
