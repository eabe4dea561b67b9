"""From a database URL to its destination. Each client library is imported only when it is used."""

from collections.abc import Collection

from seamline.databases.store import Store


def database_destination(url: str, tables: Collection[str], connections: int) -> Store:
    if url.startswith("mysql://"):
        from seamline.databases.mysql.store import MysqlStore

        return MysqlStore(url, tables, connections)
    from seamline.databases.elasticsearch.store import ElasticStore

    return ElasticStore(url, tables, connections)
