"""Each result table, declared once for files, Python, MySQL and Elasticsearch.

A new column is a line here and a migration in sql/. Text output imports this, so Polars loads only on demand.
"""

from __future__ import annotations

from collections.abc import Mapping
from enum import Enum, auto
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    import polars as pl

ADDED = "added"


class Kind(Enum):
    ADDRESS = auto()
    CLIENT = auto()  # an address or a host name
    NAME = auto()  # text that is matched whole
    PROSE = auto()  # text that is searched by word
    NUMBER = auto()
    SECONDS = auto()  # with a fraction
    FLAG = auto()
    TIME = auto()  # in whole seconds
    INSTANT = auto()  # to the nanosecond

    @property
    def dtype(self) -> pl.DataType:
        import polars as pl

        others: dict[Kind, pl.DataType] = {
            Kind.NUMBER: pl.Int64(),
            Kind.SECONDS: pl.Float64(),
            Kind.FLAG: pl.Boolean(),
            Kind.TIME: pl.Datetime("us", "UTC"),
            Kind.INSTANT: pl.Datetime("ns", "UTC"),
        }
        return others.get(self, pl.String())


class Table(NamedTuple):
    """A stored row is identified by its run, its table's `number`, and its task, block and position."""

    name: str
    job: str  # a run replaces all the tables of its own job in a dataset, and no others
    number: int  # begins the id of each Elasticsearch document, so it is never changed or used again
    columns: Mapping[str, Kind]
    optional: tuple[str, ...] = ()  # columns that only some results have
    key: tuple[str, ...] = ()  # what MySQL orders a run's rows by, ahead of task, block and position
    takes_added: bool = False  # whether users may name more columns, which stores keep together in ADDED

    def names(self, *extras: str | None) -> list[str]:
        """The columns of a result that has these of the optional ones."""
        if unknown := set(extras) - {None, *self.optional}:
            raise ValueError(f"{self.name} has no optional column {unknown.pop()}")
        return [name for name in self.columns if name in extras or name not in self.optional]

    def schema(self, *extras: str | None) -> pl.Schema:
        import polars as pl

        return pl.Schema({name: self.columns[name].dtype for name in self.names(*extras)})

    @property
    def holds_ranges(self) -> bool:
        """Stores add the family to such a row."""
        return self.columns.get("first") is Kind.ADDRESS


_ENDS = {"first": Kind.ADDRESS, "last": Kind.ADDRESS}
_TOTALS = {"hits": Kind.NUMBER, "bytes": Kind.NUMBER}

RANGES = Table(
    "ranges",
    job="ranges",
    number=0,
    columns={**_ENDS, "label": Kind.NAME, "set": Kind.NAME},
    optional=("label", "set"),
    key=("family", "first_key"),
)
INPUT_RANGES = Table(
    "input_ranges",
    job="ranges",
    number=1,
    columns={"source": Kind.NAME, **_ENDS, "set": Kind.NAME},
    optional=("set",),
)
LOG_RECORDS = Table(
    "log_records",
    job="merge",
    number=2,
    columns={
        "time": Kind.INSTANT,
        "source": Kind.NAME,
        "line": Kind.NUMBER,
        "record": Kind.PROSE,
        "sequence": Kind.NUMBER,
        "level": Kind.NAME,
    },
    key=("time",),
)
REPORTS = Table(
    "reports",
    job="traffic",
    number=3,
    columns={
        "start": Kind.TIME,
        "section": Kind.NAME,
        "method": Kind.NAME,
        "status": Kind.NUMBER,
        **_TOTALS,
        "late": Kind.FLAG,
    },
    optional=("late",),
    key=("start",),
)
ALERTS = Table(
    "alerts",
    job="traffic",
    number=4,
    columns={
        "at": Kind.TIME,
        "rule": Kind.NAME,
        "scope": Kind.NAME,
        "state": Kind.NAME,
        "hits": Kind.NUMBER,
        "errors": Kind.NUMBER,
        "duration": Kind.NUMBER,
        "peak": Kind.NUMBER,
        "top_sections": Kind.NAME,
        "top_clients": Kind.NAME,
        "top_networks": Kind.NAME,
        "causes": Kind.NAME,
    },
    key=("at",),
)
CLIENTS = Table(
    "clients", job="traffic", number=5, columns={"client": Kind.CLIENT, "network": Kind.NAME, **_TOTALS}
)
NETWORKS = Table(
    "networks",
    job="traffic",
    number=6,
    columns={"start": Kind.TIME, "network": Kind.NAME, **_TOTALS},
    key=("start",),
)
_TOP_GROUPS = {
    "start": Kind.TIME,
    "client": Kind.CLIENT,
    **dict.fromkeys(("network", "subnet", "host", "method", "section", "path", "query", "route"), Kind.NAME),
    "status": Kind.NUMBER,
    **dict.fromkeys(("agent", "referrer", "bot"), Kind.NAME),
}
TOP = Table(
    "top",
    job="top",
    number=7,
    columns={
        **_TOP_GROUPS,
        **_TOTALS,
        "errors": Kind.NUMBER,
        **dict.fromkeys(("p50", "p95", "p99"), Kind.SECONDS),
    },
    optional=tuple(_TOP_GROUPS),
    takes_added=True,
)

STORED = {
    table.name: table
    for table in (RANGES, INPUT_RANGES, LOG_RECORDS, REPORTS, ALERTS, CLIENTS, NETWORKS, TOP)
}


def tables_of(job: str) -> tuple[str, ...]:
    return tuple(name for name, table in STORED.items() if table.job == job)
