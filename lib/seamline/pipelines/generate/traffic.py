"""A shop's access log: a daily rhythm, some late lines, and bursts from a scraper in one network."""

import functools
import ipaddress
from typing import NamedTuple

import numpy as np

from seamline.kernels.text import Array, Ints, Spans, spans_of
from seamline.options import DAY
from seamline.pipelines.generate.blocks import START, Draw, clock, lines, numerals, pick, skewed, weighted
from seamline.pipelines.generate.options import TrafficSample

CSV_HEADER = b'"remotehost","rfc931","authuser","date","request","status","bytes"\n'

# Reserved address space, and the number of clients in each network. examples/networks.csv names them.
_VISITORS = {"192.0.2.0/24": 60, "198.51.100.0/24": 40, "2001:db8::/32": 2000}
_VISITORS |= {"198.18.0.0/16": 12_000, "198.19.0.0/16": 6000}
_SCRAPERS = {"203.0.113.0/24": 12}
_BURSTS = {180: 75, 13_000: 600, 41_000: 240, 70_000: 1500}  # second of each day: length
_LATE_SHARE, _MOST_LATE = 0.02, 3
_IDS, _SIZES = 5000, 40_000
# A request line up to the number that ends its path: (weight among visitors, weight in a burst).
_REQUESTS = {
    b"GET /?from=": (10, 0),
    b"GET /api/items/": (18, 25),
    b"POST /api/basket/": (6, 0),
    b"PUT /api/basket/": (2, 0),
    b"DELETE /api/basket/": (1, 0),
    b"GET /shop/item/": (17, 10),
    b"GET /static/app.js?v=": (14, 0),
    b"GET /images/": (12, 0),
    b"GET /search?page=": (6, 65),
    b"GET /blog/": (4, 0),
    b"GET /account/orders/": (3, 0),
    b"POST /login?next=": (2, 0),
    b"POST /checkout/": (2, 0),
    b"GET /help/": (2, 0),
    b"HEAD /health?probe=": (1, 0),
}
_STATUSES = {b"200": (168, 140), b"304": (14, 0), b"302": (6, 0), b"404": (8, 6), b"401": (2, 0)}
_STATUSES |= {b"429": (0, 24), b"500": (2, 6), b"503": (0, 24)}
_AGENTS = {
    b"Mozilla/5.0 (X11; Linux x86_64) Firefox/123.0": (3, 0),
    b"Mozilla/5.0 (Windows NT 10.0; Win64; x64) Chrome/122.0 Safari/537.36": (8, 0),
    b"Mozilla/5.0 (iPhone; CPU iPhone OS 17_3 like Mac OS X) Mobile/15E148": (6, 0),
    b"price-scraper/2.1 (+https://scraper.example/about)": (0, 1),
}
_REFERRERS = {b"-": 5, b"https://shop.example/": 4, b"https://search.example/?q=garden+chairs": 1}


class _Hits(NamedTuple):
    seconds: Ints
    client: Spans
    request: list[Spans]
    status: Spans
    size: Spans
    referrer: Spans
    agent: Spans


def combined_text(sample: TrafficSample, block: Draw) -> Array:
    hits = _hits(sample, block)
    stamp = clock(hits.seconds, " - - [{0:%d}/{month}/{0:%Y:%H:%M:}")
    answer: list[Spans | bytes] = [b'" ', hits.status, b" ", hits.size, b' "', hits.referrer, b'" "']
    return lines(hits.client, *stamp, b' +0000] "', *hits.request, *answer, hits.agent, b'"\n')


def csv_text(sample: TrafficSample, block: Draw) -> Array:
    hits = _hits(sample, block)
    distinct, rows = np.unique(hits.seconds, return_inverse=True)
    stamp = spans_of([b'","-","apache",%d,"' % second for second in distinct.tolist()]).take(rows)
    return lines(b'"', hits.client, stamp, *hits.request, b'",', hits.status, b",", hits.size, b"\n")


def json_text(sample: TrafficSample, block: Draw) -> Array:
    hits = _hits(sample, block)
    return lines(
        *clock(hits.seconds, '{{"time":"{:%Y-%m-%dT%H:%M:}'),
        *(b'+00:00","remote_addr":"', hits.client, b'","request":"'),
        *hits.request,
        *(b'","status":', hits.status, b',"body_bytes_sent":', hits.size),
        *(b',"http_referer":"', hits.referrer, b'","http_user_agent":"', hits.agent, b'"}\n'),
    )


def _hits(sample: TrafficSample, block: Draw) -> _Hits:
    random, size = block.random(sample.seed), block.size
    so_far, burst_share = _day(sample.rate, sample.seed)
    days, places = np.divmod(block.start + np.arange(size), so_far[-1])
    of_day = np.searchsorted(so_far, places, "right")
    in_burst = random.random(size) < burst_share[of_day]
    delay = random.integers(1, _MOST_LATE + 1, size) * (random.random(size) < _LATE_SHARE)

    def choose(weights: dict[bytes, tuple[int, int]]) -> Spans:
        usual, bursting = (weighted(random, column, size) for column in zip(*weights.values(), strict=True))
        return spans_of(list(weights)).take(np.where(in_burst, bursting, usual))

    visitors, scrapers = sum(_VISITORS.values()), sum(_SCRAPERS.values())
    clients = np.where(in_burst, visitors + skewed(random, scrapers, size), skewed(random, visitors, size))
    return _Hits(
        seconds=START + np.maximum(days * DAY + of_day - delay, 0),
        client=_clients().take(clients),
        request=[choose(_REQUESTS), numerals(b"%d HTTP/1.1", _IDS).take(skewed(random, _IDS, size))],
        status=choose(_STATUSES),
        size=numerals(b"%d", _SIZES).take(150 + skewed(random, _SIZES - 150, size)),
        referrer=pick(random, _REFERRERS, size),
        agent=choose(_AGENTS),
    )


@functools.lru_cache(4)
def _day(rate: float, seed: int) -> tuple[Ints, Array]:
    """For each second of a day: the hits up to its end, and the scraper's share of its own."""
    phase = 1 - np.arange(DAY) / DAY * 2
    usual = rate * (1 + 2 * phase * (1 - np.abs(phase)))  # np.sin may differ between processors
    extra = np.zeros(DAY)
    for start, length in _BURSTS.items():
        extra[start : start + length] = 2 * rate + 15  # at any rate, enough to pass the default threshold
    return np.cumsum(np.random.default_rng(seed).poisson(usual + extra)), extra / (usual + extra)


@functools.cache
def _clients() -> Spans:
    """The visitors, with their networks mixed, and then the scrapers."""

    def members(networks: dict[str, int]) -> list[bytes]:
        sizes = {ipaddress.ip_network(name): count for name, count in networks.items()}
        return [str(net[3 * n + 5]).encode() for net, count in sizes.items() for n in range(count)]

    visitors = members(_VISITORS)
    order = np.random.default_rng(0).permutation(len(visitors))
    return spans_of([visitors[index] for index in order] + members(_SCRAPERS))
