"""Writes a Combined log with latencies and 200,000 paths: `python -m benchmarks.timed_log LINES`."""

import sys

import numpy as np
import polars as pl

PATHS, RATE, START, BATCH = 200_000, 300, 1_709_287_200, 500_000
SECTIONS = pl.Series(["api/items", "products", "static/img", "blog/posts", "help"])
AGENT = "Mozilla/5.0 (iPhone; CPU iPhone OS 17_3 like Mac OS X) Mobile/15E148"
LINE = '198.18.{}.{} - - [{}] "GET /{}/{} HTTP/1.1" {} {} "https://shop.example/" "{}" rt={}.{}'


def lines(first, count):
    """Half of the hits go to any path, and half mostly to a few. Each path has its own usual latency."""
    chance = np.random.default_rng(first)
    paths = (PATHS * chance.random(count) ** chance.choice([1, 8], count)).astype(np.int64)
    millis = pl.Series((chance.lognormal(3, 0.8, count) * (1 + paths % 7)).astype(np.int64))
    times = pl.from_epoch(pl.Series(START + np.arange(first, first + count) // RATE))
    values = [
        *map(pl.Series, chance.integers(0, 200, (2, count))),
        times.dt.to_string("%d/%b/%Y:%H:%M:%S +0000"),
        SECTIONS.gather(paths % len(SECTIONS)),
        pl.Series(paths),
        pl.Series(chance.choice([200, 304, 404, 500], count, p=[0.9, 0.05, 0.04, 0.01])),
        pl.Series(chance.integers(100, 50_000, count)),
        pl.lit(AGENT),
        millis // 1000,
        (millis % 1000).cast(pl.String).str.zfill(3),
    ]
    return pl.select(pl.format(LINE, *values))


if __name__ == "__main__":
    total = int(sys.argv[1])
    for first in range(0, total, BATCH):
        some = lines(first, min(BATCH, total - first))
        some.write_csv(sys.stdout.buffer, include_header=False, quote_style="never")
