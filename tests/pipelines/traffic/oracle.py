"""Slow and obvious: hits as tuples, and every result worked out second by second."""

import random
from collections import Counter
from datetime import UTC, datetime
from typing import NamedTuple

START = 1_709_287_200  # 2024-03-01T10:00:00Z
NETWORKS = "192.0.2.0/25,low\n192.0.2.128/26,high\n"
CLIENTS = {
    "192.0.2.1": "low",
    "192.0.2.2": "low",
    "192.0.2.130": "high",
    "2001:db8::1": "",
    "crawler.example": "",
}


class Hit(NamedTuple):
    second: int
    client: str = "192.0.2.1"
    section: str = "/a"
    method: str = "GET"
    status: int = 200
    bytes: int = 5
    host: str = "shop.example"

    @property
    def network(self):
        return CLIENTS.get(self.client, "")

    @property
    def line(self):
        request = f"{self.method} {self.section}/x?y=1 HTTP/1.1"
        stamp = f"{time(self.second):%d/%b/%Y:%H:%M:%S %z}"
        return f'{self.host} {self.client} - - [{stamp}] "{request}" {self.status} {self.bytes}\n'


def time(second):
    return datetime.fromtimestamp(second, UTC)


def random_hits(seed, count=250):
    """Bursts and silences around the edge of an hour, with lines that come late."""
    chance = random.Random(seed)
    second, hits = START - chance.randrange(150), []
    for _ in range(count):
        second += chance.choices([0, 1, 2, 9, 40], [60, 25, 8, 5, 2])[0]
        hits.append(
            Hit(
                second - chance.choice([0, 0, 0, 3, 50]),
                chance.choice(list(CLIENTS)),
                chance.choice(["/a", "/a", "/B", "/a-section-with-a-long-name", "/é"]),
                chance.choice(["GET", "POST"]),
                chance.choice([200, 200, 404, 500, 503]),
                chance.randrange(10 ** chance.randrange(1, 11)),
                chance.choice(["shop.example", "blog.example"]),
            )
        )
    return hits


def sums(hits, key):
    counts, sizes = Counter(), Counter()
    for hit in hits:
        counts[key(hit)] += 1
        sizes[key(hit)] += hit.bytes
    return [(*group, counts[group], sizes[group]) for group in sorted(counts)]


def reports(hits, interval=10):
    return sums(
        hits, lambda hit: (time(hit.second // interval * interval), hit.section, hit.method, hit.status)
    )


def networks(hits, interval=10):
    return sums(hits, lambda hit: (time(hit.second // interval * interval), hit.network))


def clients(hits):
    return sorted(sums(hits, lambda hit: (hit.client, hit.network)), key=lambda row: -row[2])
