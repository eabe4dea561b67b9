"""The top ten paths with percentiles: `python -m benchmarks.peers.top clickhouse|duckdb|polars FILE`."""

import sys

COLUMNS = ["client", "ident", "who", "stamp", "tz", "request", "status", "bytes", "referrer", "agent", "rt"]
PERCENTS = (50, 95, 99)


def clickhouse(path):
    from benchmarks.peers.with_clickhouse import write

    write(f"""
        SELECT path, hits, bytes, errors, q[1] / 1000 AS p50, q[2] / 1000 AS p95, q[3] / 1000 AS p99 FROM (
            WITH splitByChar(' ', line, 10) AS words
            SELECT splitByChar('?', words[7], 1)[1] AS path, count() AS hits,
                sum(toUInt64(words[10])) AS bytes, countIf(startsWith(words[9], '5')) AS errors,
                quantilesTiming(0.5, 0.95, 0.99)(toFloat32(substringIndex(line, '=', -1)) * 1000) AS q
            FROM file('{path}', LineAsString) GROUP BY path ORDER BY hits DESC, path LIMIT 10
        )
    """)


def duckdb(path):
    from benchmarks.peers.with_duckdb import write

    kinds = dict.fromkeys(COLUMNS, "VARCHAR") | {"status": "SMALLINT", "bytes": "BIGINT"}
    write(f"""
        SELECT path, hits, bytes, errors, q[1] AS p50, q[2] AS p95, q[3] AS p99 FROM (
            SELECT split_part(split_part(request, ' ', 2), '?', 1) AS path, count(*) AS hits,
                sum(bytes) AS bytes, count_if(status >= 500) AS errors,
                quantile_disc(rt[4:]::FLOAT, [0.5, 0.95, 0.99]) AS q
            FROM read_csv('{path}', delim = ' ', quote = '"', auto_detect = false, columns = {kinds})
            GROUP BY path
        ) ORDER BY hits DESC, path LIMIT 10
    """)


def polars(path):
    import polars as pl

    schema = dict.fromkeys(COLUMNS, pl.String) | {"status": pl.Int16, "bytes": pl.Int64}
    hits = pl.scan_csv(path, separator=" ", has_header=False, schema=schema).select(
        "bytes",
        path=pl.col("request").str.splitn(" ", 3).struct[1].str.splitn("?", 2).struct[0],
        errors=pl.col("status") >= 500,
        latency=pl.col("rt").str.slice(3).cast(pl.Float32),
    )
    percentiles = {f"p{percent}": pl.quantile("latency", percent / 100) for percent in PERCENTS}
    table = hits.group_by("path").agg(pl.len().alias("hits"), pl.sum("bytes", "errors"), **percentiles)
    best = table.sort("hits", "path", descending=[True, False]).head(10)
    best.collect(engine="streaming").write_csv(sys.stdout.buffer)


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
