"""Application logs of several servers over the same stretch of time.

Stamps are in UTC, never repeat within a file, and are followed by the server's name. Plain `sort` therefore
orders single-line records just as a merge does, which makes it a fair peer and an oracle.
"""

import math

import numpy as np

from seamline.kernels.text import Array, Ints, spans_of
from seamline.pipelines.generate.blocks import START, Draw, clock, lines, numerals, pick, skewed
from seamline.pipelines.generate.options import LogSample

_PACE = 20  # milliseconds from one of a server's records to the next, on average
_GOLDEN = 0.6180339887
_MESSAGES = {
    b"INFO  http.Router - request served from the page cache": 30,
    b"INFO  shop.Basket - item added, totals and delivery options recalculated": 15,
    b"INFO  shop.Checkout - payment authorised and order queued for the warehouse": 8,
    b"INFO  auth.Sessions - session renewed": 14,
    b"DEBUG db.Pool - connection returned to the pool, 14 idle and 6 in use": 25,
    b"WARN  db.Queries - slow query on orders, ordered by created_at with no index": 6,
    b"ERROR mail.Outbox - delivery refused, will try again": 2,
}
_TRACE = (
    b"\njava.sql.SQLTimeoutException: no connection free since 2024-02-29T23:59:59Z"
    b"\n\tat shop.db.Pool.acquire(Pool.java:88)"
    b"\n\tat shop.Checkout.placeOrder(Checkout.java:214)"
    b"\n\tat shop.http.Router.dispatch(Router.java:57)\n"
)


def server_name(sample: LogSample, file: int) -> str:
    return f"server-{file + 1:0{len(str(sample.files))}}"


def record_count(sample: LogSample, file: int) -> int:
    return len(range(file, sample.count, sample.files))


def log_text(sample: LogSample, block: Draw) -> Array:
    random, size = block.random(sample.seed), block.size
    milliseconds = _places(sample, block) * _PACE + random.integers(_PACE, size=size)
    return lines(
        *clock(START + milliseconds // 1000, "{:%Y-%m-%dT%H:%M:}"),
        numerals(b".%03dZ ", 1000).take(milliseconds % 1000),
        f"{server_name(sample, block.file)} ".encode(),
        pick(random, _MESSAGES, size),
        numerals(b" request=%04x", 1 << 14).take(random.integers(1 << 14, size=size)),
        numerals(b" took=%dms", 2000).take(skewed(random, 2000, size)),
        spans_of([b"\n", _TRACE]).take((random.random(size) < sample.multi_line).astype(np.int64)),
    )


def _places(sample: LogSample, block: Draw) -> Ints:
    """Each row's place in time. Striding by the golden ratio visits every place once, far from the last."""
    count = record_count(sample, block.file)
    stride = int(count * _GOLDEN) if sample.shuffled else 1
    while math.gcd(stride, count) != 1:
        stride += 1
    return (block.start * stride % count + np.arange(block.size) * stride) % count
