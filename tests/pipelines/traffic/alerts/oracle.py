"""Slow and obvious: every window counted anew, second by second."""

import ipaddress
import random
import re
from collections import Counter, defaultdict
from fractions import Fraction
from typing import NamedTuple

from tests.pipelines.traffic.oracle import CLIENTS, random_hits, time

SUSPECTS = ("network", "subnet", "client", "section", "route", "agent")
HOUR = 3600


class Visit(NamedTuple):
    """A hit with an agent and a latency in milliseconds."""

    second: int
    client: str = "192.0.2.1"
    path: str = "/a"
    status: int = 200
    agent: str = "Firefox"
    latency: int | None = 100

    @property
    def network(self):
        return CLIENTS.get(self.client, "")

    @property
    def section(self):
        return "/" + self.path.split("/")[1]

    @property
    def line(self):
        stamp = f"{time(self.second):%d/%b/%Y:%H:%M:%S %z}"
        latency = "-" if self.latency is None else f"{self.latency / 1000:.3f}"
        request = f'"GET {self.path} HTTP/1.1" {self.status} 5'
        return f'{self.client} - - [{stamp}] {request} "-" "{self.agent or "-"}" rt={latency}\n'


def random_visits(seed, count=250):
    chance = random.Random(seed)
    return [
        Visit(
            hit.second,
            hit.client,
            hit.section + chance.choice(["", "/7", "/8", "/x"]),
            hit.status,
            chance.choice(["Firefox", "Firefox", "curl/8", ""]),
            chance.choice([None, 0, 100, 250, 251, 3000]),
        )
        for hit in random_hits(seed, count)
    ]


def value(hit, field):
    if field == "route":
        return re.sub(r"/\d+(?=/|$)", "/:id", getattr(hit, "path", f"{hit.section}/x"))
    if field == "subnet":
        if not re.fullmatch(r"[\d.]+|.*:.*", hit.client):
            return ""
        return str(ipaddress.ip_network((hit.client, 48 if ":" in hit.client else 24), strict=False))
    return str(getattr(hit, field, ""))


def alerts(hits, options):
    optional = {"errors": options.error_share, "floor": options.floor, "slow": options.slow}
    optional |= {"spike": options.spike, "traffic": options.threshold}
    rules = [(rule, "") for rule, setting in optional.items() if setting is not None]
    rules += [(rule, scope) for rule, _ in options.per for scope in {value(hit, rule) for hit in hits} - {""}]
    return sorted((row for rule in rules for row in _follow(hits, options, *rule)), key=lambda row: row[:3])


def _follow(hits, options, rule, scope):
    first, last, window = min(hit.second for hit in hits), max(hit.second for hit in hits), options.window
    by_second = defaultdict(list)
    for hit in hits:
        if (not scope or value(hit, rule) == scope) and (rule != "slow" or hit.latency is not None):
            by_second[hit.second].append(hit)

    def between(start, end):
        return [hit for second in range(start, end) for hit in by_second.get(second, ())]

    def at_fault(inside):
        if rule == "slow":
            return [
                hit for hit in inside if Fraction(hit.latency, 1000) > Fraction(str(options.slow.seconds))
            ]
        return [hit for hit in inside if 500 <= hit.status < 600]

    def blamed(now):
        inside = between(now - window, now)
        return at_fault(inside) if rule in ("errors", "slow") else inside

    sign = -1 if rule == "floor" else 1
    times, fired = [], None
    for now in range(first + {"floor": window, "spike": window + HOUR}.get(rule, 1), last + 2):
        inside = between(now - window, now)
        counts = len(inside), len(at_fault(inside))
        usual = len(between(now - window - HOUR, now - window)) if rule == "spike" else None
        if _is_broken(options, rule, *counts, usual):
            times.append(now)
            if len(times) == options.hold + 1:
                fired = now
                tops = [_top(blamed(now), kind) for kind in ("section", "client", "network")]
                causes = _causes(blamed(now), blamed(now - window), sign)
                yield time(now), rule, scope, "firing", *counts, None, None, *tops, causes
            continue
        if fired is not None:
            peak = blamed(max(times, key=lambda at: sign * len(blamed(at))))
            causes = _causes(peak, blamed(fired - window), sign)
            yield (
                time(now),
                rule,
                scope,
                "resolved",
                *counts,
                now - fired,
                len(peak),
                None,
                None,
                None,
                causes,
            )
        times, fired = [], None


def _is_broken(options, rule, hits, faults, usual):
    rate = Fraction(hits, options.window)
    if rule in ("errors", "slow"):
        share = Fraction(str(options.error_share if rule == "errors" else options.slow.percentile))
        share = share if rule == "errors" else 1 - share / 100
        return hits >= options.error_min_hits and Fraction(faults, hits) > share
    if rule == "spike":
        return hits >= 100 and rate > Fraction(str(options.spike)) * usual / HOUR
    if rule == "floor":
        return rate < Fraction(str(options.floor))
    return rate > Fraction(str(dict(options.per, traffic=options.threshold)[rule]))


def _ranked(counts):
    return sorted(set(counts) - {""}, key=lambda name: (-counts[name], name))


def _top(hits, kind):
    counts = Counter(value(hit, kind) for hit in hits)
    return ", ".join(f"{name} ({counts[name]})" for name in _ranked(counts)[:5])


def _causes(hits, earlier, sign):
    more, fewer = (hits, earlier)[::sign]
    named = []
    for kind in SUSPECTS:
        rises = Counter(value(hit, kind) for hit in more) - Counter(value(hit, kind) for hit in fewer)
        for name in _ranked(rises)[:1]:
            if 4 * rises[name] >= len(more) - len(fewer):
                named.append(f"{kind} {name[:200]} ({sign * rises[name]:+})")
    return ", ".join(named)
