"""Who a hit came from."""

import json

import pytest

import seamline

PROXIES = "10.0.0.0/8\nfd00::/8\n"


def line(peer, forwarded="-"):
    return f'{peer} - - [01/Mar/2024:10:00:00 +0000] "GET /a HTTP/1.1" 200 5 "-" "a \\"b\\"" "{forwarded}"\n'


def test_the_client_is_the_first_untrusted_hop_from_the_right(read, write):
    cases = {
        line("10.0.0.1", "198.51.100.7"): "198.51.100.7",
        line("10.0.0.1", "203.0.113.1, 198.51.100.7, 10.0.0.2"): "198.51.100.7",
        line("fd00::1", "[2001:db8::7]:443,10.0.0.2:80"): "2001:db8::7",
        line("192.0.2.1", "198.51.100.7"): "192.0.2.1",
        line("10.0.0.1", "10.0.0.3, 10.0.0.2"): "10.0.0.3",
        line("10.0.0.1", "198.51.100.7, unknown"): "10.0.0.1",
        line("10.0.0.1"): "10.0.0.1",
        line("10.0.0.1").partition(' "-"')[0] + "\n": "10.0.0.1",
        line("198.51.100.7, 10.0.0.1"): "198.51.100.7",
    }
    found = read("".join(cases), "client", trusted_proxies=write(PROXIES, "proxies"))
    assert [client for (client,) in found] == list(cases.values())


def test_with_no_trusted_proxies_the_peer_is_the_client(read):
    assert read(line("10.0.0.1", "198.51.100.7"), "client") == [("10.0.0.1",)]


def test_a_forwarded_header_may_first_appear_late_in_json(read, write):
    request = {"remote_ip": "10.0.0.1", "uri": "/"}
    plain = json.dumps({"ts": 1709287200.5, "request": request})
    proxied = json.dumps(
        {"ts": 1709287200.5, "request": request | {"headers": {"X-Forwarded-For": ["192.0.2.9"]}}}
    )
    found = read(f"{plain}\n" * 500 + proxied, "client", trusted_proxies=write(PROXIES, "proxies"))
    assert found[-2:] == [("10.0.0.1",), ("192.0.2.9",)]


@pytest.mark.parametrize(
    ("spellings", "client"),
    [
        (["192.0.2.1", "192.0.2.1:80", "::ffff:192.0.2.1", "[::ffff:c000:201]:80"], "192.0.2.1"),
        (["fe80::1", "FE80:0::1%eth0", "[fe80::1]:443"], "fe80::1"),
    ],
)
def test_spellings_of_an_address_are_one_client(write, spellings, client):
    networks = write("192.0.2.0/24,office\nfe80::/10,office\n", "networks.csv")
    clients = seamline.traffic(write("".join(map(line, spellings))), networks=networks).clients
    assert clients.to_pylist() == [
        {"client": client, "network": "office", "hits": len(spellings), "bytes": 5 * len(spellings)}
    ]


def test_exclusion_applies_to_the_real_client_and_is_counted(write):
    log = write(line("10.0.0.1", "192.0.2.1") + line("10.0.0.1", "198.51.100.7") + line("bot.example"))
    result = seamline.traffic(
        log, exclude=write("192.0.2.0/24", "own"), trusted_proxies=write(PROXIES, "proxies")
    )
    assert result.clients["client"].to_pylist() == ["198.51.100.7", "bot.example"]
    assert (result.counts["counted"], result.counts["excluded"], result.counts["listed"]) == (2, 1, 1)
