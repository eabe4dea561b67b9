"""Jobs in ClickHouse: `python -m benchmarks.peers.with_clickhouse reports FILE`."""

import sys

import chdb


def write(query):
    sys.stdout.buffer.write(chdb.query(query, "CSVWithNames").bytes())


def cut(path):
    """A query of each hit's interval as text, method, target, status and size, and how to parse that text.

    Whole lines cut at spaces are quicker than its CSV reader, and stamps are parsed after grouping.
    """
    if ".jsonl" in path:
        keys = "time String, request String, status UInt16, body_bytes_sent UInt64"
        source = f"file('{path}', JSONEachRow, '{keys}')"
        stamp = "left(time, 18) AS stamp, substring(time, 20) AS zone"
        words = "splitByChar(' ', request, 2) AS words, words[1] AS method, words[2] AS target"
        columns = f"{stamp}, {words}, status, body_bytes_sent AS size"
        return f"SELECT {columns} FROM {source}", "parseDateTimeBestEffort(stamp || '0' || zone, 'UTC')"
    # In Docker's log the line follows {"log":" and its quotes have a backslash, which spares parsing JSON.
    quote = 2 if "docker" in path else 1
    columns = f"""splitByChar(' ', line, 10) AS words, substring(words[4], 2, 19) AS stamp, words[5] AS zone,
        substring(words[6], {quote + 1}) AS method, words[7] AS target, toUInt16(words[9]) AS status,
        toUInt64(words[10]) AS size"""
    start = "parseDateTime(stamp || '0' || zone, '%d/%b/%Y:%H:%i:%S%z]', 'UTC')"
    return f"SELECT {columns} FROM file('{path}', LineAsString)", start


def reports(path):
    hits, start = cut(path)
    write(f"""
        SELECT formatDateTime({start}, '%Y-%m-%dT%H:%i:%SZ') AS start, '/' || segment AS section, method,
            status, hits, bytes
        FROM (
            SELECT stamp, zone, splitByChar('?', splitByChar('/', target, 2)[2], 1)[1] AS segment, method,
                status, count() AS hits, sum(size) AS bytes
            FROM ({hits}) GROUP BY ALL
        ) ORDER BY ALL
    """)


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
