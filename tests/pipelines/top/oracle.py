"""Slow and obvious: every hit is kept, and every group's latencies are sorted."""

import math
import random
from collections import defaultdict
from fractions import Fraction
from typing import NamedTuple

from tests.pipelines.traffic.oracle import START, time

TEAMS = {"192.0.2.1": "red", "192.0.2.2": "red", "192.0.2.130": "blue", "2001:db8::1": None}
TEAM_LIST = "network,name\n192.0.2.0/25,red\n192.0.2.128/25,blue\n"


class Hit(NamedTuple):
    second: int = START
    client: str = "192.0.2.1"
    path: str = "/a"
    status: int = 200
    bytes: int = 5
    latency: float | None = None
    agent: str = "-"
    referrer: str = "-"

    @property
    def team(self):
        return TEAMS[self.client]

    @property
    def line(self):
        stamp = f"{time(self.second):%d/%b/%Y:%H:%M:%S %z}"
        took = "-" if self.latency is None else f"{self.latency:.6f}"
        return (
            f'{self.client} - - [{stamp}] "GET {self.path} HTTP/1.1" {self.status} {self.bytes} '
            f'"{self.referrer}" "{self.agent}" rt={took}\n'
        )


def log_of(hits):
    return "".join(hit.line for hit in hits)


def random_hits(seed, count=400):
    chance = random.Random(seed)
    return [
        Hit(
            START + number // 2 - chance.choice([0, 0, 70]),
            chance.choice(list(TEAMS)),
            f"/{chance.choice(['a', 'é', 'B' * 30])}/{int(chance.paretovariate(0.7))}",
            chance.choice([200, 200, 404, 500, 503]),
            chance.randrange(10 ** chance.randrange(1, 11)),
            chance.choice([None, 0, 0.25, *[round(10 ** chance.uniform(-6, 4), 6)] * 4]),
        )
        for number in range(count)
    ]


def groups(hits, by, interval):
    """Each key's hits, bytes, errors and percentiles."""
    members = defaultdict(list)
    for hit in hits:
        start = [time(hit.second // interval * interval)] if interval else []
        members[*start, *(getattr(hit, name) for name in by)].append(hit)
    return {key: _measures(some) for key, some in members.items()}


def _measures(hits):
    timed = sorted(hit.latency for hit in hits if hit.latency is not None)
    ranks = (math.ceil(Fraction(percent, 100) * len(timed)) for percent in (50, 95, 99))
    totals = len(hits), sum(hit.bytes for hit in hits), sum(hit.status >= 500 for hit in hits)
    return *totals, *(timed[rank - 1] if timed else None for rank in ranks)
