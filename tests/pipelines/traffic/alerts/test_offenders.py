import ipaddress
import random

import pytest

import seamline
from seamline.errors import UsageError
from tests.pipelines.traffic.alerts.oracle import Visit
from tests.pipelines.traffic.alerts.test_rules import log_of
from tests.pipelines.traffic.oracle import START


@pytest.fixture
def blocklist(write, tmp_path):
    def run(clients, name="out.cidr", **settings):
        """Each client has two hits, and each alert needs one."""
        log = log_of(write, [Visit(START + second, client) for second in (0, 1) for client in clients])
        seamline.traffic(log, to=tmp_path / name, window=10, **settings)
        return (tmp_path / name).read_text()

    return run


@pytest.mark.parametrize("seed", range(4))
def test_subnets_less_the_excluded_equal_those_of_ipaddress(blocklist, write, seed):
    chance = random.Random(seed)
    clients = [f"203.0.{chance.randrange(6)}.{chance.randrange(256)}" for _ in range(6)]
    clients += [f"2001:db8:{chance.randrange(4)}::{chance.randrange(9)}" for _ in range(3)]
    clients += ["255.255.255.255", "ffff:ffff:ffff::1"]
    spared = [ipaddress.ip_network((clients[0], 26), strict=False), ipaddress.ip_network("2001:db8:1:8::/64")]
    blocks = set()
    for client in map(ipaddress.ip_address, clients):
        if not any(client in block for block in spared):
            subnet = ipaddress.ip_network((client, 24 if client.version == 4 else 48), strict=False)
            inside = [one for one in spared if one.version == subnet.version and one.subnet_of(subnet)]
            blocks |= set(subnet.address_exclude(inside[0]) if inside else [subnet])
    families = ([block for block in blocks if block.version == version] for version in (4, 6))
    expected = [str(block) for family in families for block in ipaddress.collapse_addresses(family)]
    exclude = write("".join(f"{block}\n" for block in spared), "office.txt")
    assert blocklist(clients, per={"subnet": 0.1, "client": 0.1}, exclude=exclude).split() == expected


def test_only_those_whose_alert_fired_are_listed_in_each_form(blocklist):
    clients, rules = ["192.0.2.2", "192.0.2.3"] * 2 + ["192.0.2.4"], {"per": {"client": 0.3, "section": 0}}
    assert blocklist(clients, **rules) == "192.0.2.2/31\n"
    assert blocklist(clients, "out.txt", format="range", **rules) == "192.0.2.2-192.0.2.3\n"
    assert "192.0.2.2" in blocklist(clients, "out.nft", **rules)
    assert "192.0.2.2/31" in blocklist(clients, "out.ipset", **rules)
    assert blocklist(clients, per={"client": 5}) == ""


def test_a_host_name_is_named_and_left_out(blocklist, caplog):
    assert blocklist(["crawler.example", "192.0.2.1"], per={"client": 0.1}) == "192.0.2.1/32\n"
    assert "have no address, and are not in the list: 'crawler.example'" in caplog.text


def test_a_run_whose_rules_name_no_address_is_refused(blocklist, tmp_path):
    with pytest.raises(UsageError, match="needs --per client=RATE or --per subnet=RATE"):
        blocklist(["192.0.2.1"], per={"section": 0.1})
    assert not (tmp_path / "out.cidr").exists()


@pytest.mark.spark
def test_spark_writes_the_same_list(blocklist, spark):
    clients, rules = ["192.0.2.200", "2001:db8::1"], {"per": {"subnet": 0.1}, "exclude": "192.0.2.0/25"}
    assert blocklist(clients, spark=spark, **rules) == "192.0.2.128/25\n2001:db8::/48\n"
    assert blocklist(clients, "a.nft", spark=spark, **rules) == blocklist(clients, "b.nft", **rules)
