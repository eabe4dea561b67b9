"""Calls of the Python functions, each of which can be made on Spark or in-process."""

from typing import Any, NamedTuple

import seamline
from benchmarks.inputs import Inputs


class Side(NamedTuple):
    inputs: Inputs
    spark: Any  # None for in-process

    def path(self, name: str) -> str:
        return str(self.inputs.path(name))

    def frame(self, name: str) -> Any:
        """A Parquet file's table, or the lines of any other input."""
        import polars as pl

        if name.endswith(".parquet"):
            return (self.spark.read.parquet if self.spark else pl.read_parquet)(self.path(name))
        if self.spark:
            return self.spark.read.text(self.path(name))
        return pl.scan_lines(self.inputs.files(f"@{name}"), name="value").collect()

    def call(self, function: str, *inputs: Any, **settings: Any) -> Any:
        return getattr(seamline, function)(*inputs, spark=self.spark, **settings)

    def table(self, name: str, log: Any, **settings: Any) -> Any:
        return getattr(self.call("traffic", log, tables=[name], **settings), name)


_LOG, _NETWORKS, _ADDRESSES = "access-5m.log", "networks-1m.csv", "addresses-20m.txt"
CALLS = {
    "union of a DataFrame of 2 M": lambda on: on.call("union", on.frame("ranges-2m.parquet")),
    "subtract 2 M from 10 M": lambda on: on.call(
        "subtract", on.path("ranges-10m.txt"), minus=on.path("ranges-2m.txt")
    ),
    "union of 5 M IPv6": lambda on: on.call("union", on.path("ipv6-5m.txt")),
    "flatten 1 M": lambda on: on.call("flatten", on.path("labelled-1m.csv")),
    "lookup of 20 M from a file": lambda on: on.call("lookup", on.path(_ADDRESSES), on.path(_NETWORKS)),
    "lookup of a DataFrame of 20 M": lambda on: on.call("lookup", on.frame(_ADDRESSES), on.path(_NETWORKS)),
    "merge of 1 GB of files": lambda on: on.call("merge", on.path("logs-1gb")),
    "merge of a DataFrame of 100 MB": lambda on: on.call("merge", on.frame("logs-100mb")),
    "alerts from 5 M lines": lambda on: on.table("alerts", on.path(_LOG), threshold=450, per={"client": 50}),
    "clients from 5 M lines": lambda on: on.table("clients", on.path(_LOG)),
    "reports from a DataFrame of 5 M lines": lambda on: on.table("reports", on.frame(_LOG)),
    "top routes of 5 M lines": lambda on: on.call("top", on.path(_LOG), by="route"),
    "grep of 5 M lines": lambda on: on.call("grep", on.path("blocklist.txt"), on.path(_LOG)),
    "diff of 2 M and 1 M": lambda on: on.call("diff", on.path("ranges-2m.txt"), on.path("ranges-1m.txt")),
    "hits of 5 M lines": lambda on: on.call("hits", on.path(_LOG)),
}
