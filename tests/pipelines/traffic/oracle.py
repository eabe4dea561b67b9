"""Slow and obvious: hits as tuples, and every result worked out second by second."""

import random
from collections import Counter
from datetime import UTC, datetime
from fractions import Fraction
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


def alerts(hits, options):
    rules = [("traffic", "")]
    rules += [("errors", "")] * (options.error_share is not None) + [("floor", "")] * (
        options.floor is not None
    )
    rules += [
        (rule, scope) for rule, _ in options.per for scope in {getattr(hit, rule) for hit in hits} - {""}
    ]
    return sorted((row for rule in rules for row in _follow(hits, options, *rule)), key=lambda row: row[:3])


def _follow(hits, options, rule, scope):
    first, last = min(hit.second for hit in hits), max(hit.second for hit in hits)
    own = [hit for hit in hits if not scope or getattr(hit, rule) == scope]
    levels, fired = [], None
    for now in range(first + (options.window if rule == "floor" else 1), last + 2):
        inside = [hit for hit in own if now - options.window <= hit.second < now]
        failed = [hit for hit in inside if 500 <= hit.status < 600]
        counts = len(inside), len(failed)
        if _is_broken(options, rule, *counts):
            levels.append(counts[rule == "errors"])
            if len(levels) == options.hold + 1:
                fired, blamed = now, failed if rule == "errors" else inside
                tops = [_top(blamed, kind) for kind in ("section", "client", "network")]
                yield time(now), rule, scope, "firing", *counts, None, None, *tops
            continue
        if fired is not None:
            peak = min(levels) if rule == "floor" else max(levels)
            yield time(now), rule, scope, "resolved", *counts, now - fired, peak, None, None, None
        levels, fired = [], None


def _is_broken(options, rule, hits, errors):
    rate = Fraction(hits, options.window)
    if rule == "errors":
        return hits >= options.error_min_hits and Fraction(errors, hits) > Fraction(str(options.error_share))
    if rule == "floor":
        return rate < Fraction(str(options.floor))
    return rate > Fraction(str(dict(options.per, traffic=options.threshold)[rule]))


def _top(hits, kind):
    counts = Counter(getattr(hit, kind) for hit in hits if getattr(hit, kind))
    ranked = sorted(counts, key=lambda name: (-counts[name], name))
    return ", ".join(f"{name} ({counts[name]})" for name in ranked[:5])
