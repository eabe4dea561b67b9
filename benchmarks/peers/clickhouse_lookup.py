"""Lookups in ClickHouse's `ip_trie`: `python -m benchmarks.peers.clickhouse_lookup ADDRESSES NETWORKS`.

NETWORKS is a CSV file of CIDR blocks and then attributes, under a header. Each attribute becomes a column.
"""

import sys

from chdb.session import Session


def lookup(addresses, networks):
    with open(networks) as file:
        prefix, *names = file.readline().strip().split(",")
    columns = ", ".join(f"{name} String" for name in (prefix, *names))
    # One search gives every attribute, as a tuple.
    wanted = repr(tuple(names)) if len(names) > 1 else repr(names[0])
    values = ", ".join(f"found.{at}" for at in range(1, len(names) + 1)) if len(names) > 1 else "found"
    with Session() as session:
        session.query(f"CREATE VIEW listed AS SELECT * FROM file('{networks}', CSVWithNames, '{columns}')")
        session.query(f"""
            CREATE DICTIONARY networks ({columns}) PRIMARY KEY {prefix}
            SOURCE(CLICKHOUSE(TABLE 'listed')) LAYOUT(IP_TRIE) LIFETIME(0)
        """)
        print("address", *names, sep=",", flush=True)
        rows = session.query(
            f"""WITH dictGet('networks', {wanted}, toIPv4(line)) AS found
            SELECT line, {values} FROM file('{addresses}', LineAsString)""",
            "CSV",
        )
        sys.stdout.buffer.write(rows.bytes())


if __name__ == "__main__":
    lookup(*sys.argv[1:])
