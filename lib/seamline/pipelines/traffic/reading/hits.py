"""From the fields that a scanner cut out to hits: checked, placed in time, filtered and labelled."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from seamline.kernels.text import Array, Ints, Spans
from seamline.options import TrafficOptions
from seamline.parse.stamps import Stamps
from seamline.pipelines.traffic.reading.clients import ClientLists, find_all, real_clients
from seamline.pipelines.traffic.reading.values import read_counts, read_requests, read_targets
from seamline.sources.rejects import Tally

DIMENSIONS = ("section", "method", "status", "client", "network", "host")
_NANOS = 10**9
_HIGHEST_STATUS = 999


@dataclass(frozen=True)
class Reading:
    """How a run reads hits, and which of their dimensions it needs."""

    options: TrafficOptions
    lists: ClientLists = ClientLists()  # noqa: RUF009
    dimensions: Collection[str] = DIMENSIONS

    @property
    def fields(self) -> frozenset[str]:
        """The fields that scanners must cut out."""
        fields = {"time", "request", "path", "status", "bytes"} | {"method", "host"} & set(self.dimensions)
        labelled = self.lists.networks is not None and "network" in self.dimensions
        if labelled or self.lists.exclude is not None or "client" in self.dimensions:
            fields |= {"client", "forwarded"} if self.lists.proxies is not None else {"client"}
        return frozenset(fields)

    @property
    def relied_on(self) -> dict[str, str]:
        """The fields that a log may lack and an option is useless without, each with such an option."""
        rules, lists = self.options.alerts, self.lists
        scopes = dict(rules.per)
        uses = [
            ("status", "--error-share", rules.error_share is not None),
            ("host", "--per host", "host" in scopes),
            ("client", "--per client", "client" in scopes),
            ("client", "--networks", lists.networks is not None),
            ("client", "--exclude", lists.exclude is not None),
        ]
        return {field: option for field, option, is_given in uses if is_given and field in self.fields}


class Hits(NamedTuple):
    """Columns of equal length. `network` is an index into the labels of the run's networks, or -1."""

    numbers: dict[str, Ints]  # second, nanos, status, bytes, network
    texts: dict[str, Spans]  # section, method, client, host, path; each is empty where a hit has none

    @property
    def seconds(self) -> Ints:
        return self.numbers["second"]

    @property
    def size(self) -> int:
        return len(self.seconds)

    def take(self, rows: Array) -> "Hits":
        return Hits(
            {name: column[rows] for name, column in self.numbers.items()},
            {name: spans.take(rows) for name, spans in self.texts.items()},
        )


class Candidates(NamedTuple):
    """Rows that may be hits, with each cause of rejection and the rows that it spares."""

    hits: Hits
    checks: dict[str, Array]


def read_candidates(fields: Mapping[str, Spans], stamps: Stamps, reading: Reading) -> Candidates:
    """The seconds of the stamps must be in UTC already."""
    whole = "request" in fields
    request = fields["request" if whole else "path"]
    absent = request.blank()
    requests = read_requests(request, whole)
    status, size = read_counts(fields.get("status", absent)), read_counts(fields.get("bytes", absent))
    texts = {"section": requests.section, "method": fields.get("method", requests.method)}
    if "host" in reading.dimensions or "path" in reading.dimensions:
        texts["host"], texts["path"] = read_targets(request, whole, requests)
        texts["host"] = fields.get("host", texts["host"])
    if "client" in reading.fields:
        texts["client"] = real_clients(
            fields.get("client", absent), fields.get("forwarded"), reading.lists.proxies
        )
    checks = {
        "the time is not valid": stamps.kinds != 0,
        "the status is not a status code": status.view(np.uint64) <= _HIGHEST_STATUS,
        "the size is not a number of bytes": size >= 0,
    }
    numbers = {"second": stamps.seconds, "nanos": stamps.nanos, "status": status, "bytes": size}
    return Candidates(Hits(numbers, texts), checks)


def admit(hits: Hits, reading: Reading, tally: Tally) -> Hits:
    """Drop and count the hits that the options leave out, and label the rest."""
    times, lists = reading.options.times, reading.lists
    for field in reading.relied_on if hits.size else ():
        texts = hits.texts.get(field)
        has_it = hits.numbers[field] > 0 if texts is None else texts.ends - texts.starts > len("-")
        tally.counts[f"with {field}"] += int(np.count_nonzero(has_it))
    if times.since or times.until:
        since, until = (_before(hits, bound) for bound in times.bounds)
        hits = _without(hits, since | ~until, "out_of_time", tally)
    if lists.exclude is not None:
        hits = _without(hits, find_all(lists.exclude, hits.texts["client"]) >= 0, "listed", tally)
    if lists.networks is not None and "network" in reading.dimensions:
        hits.numbers["network"] = np.maximum(find_all(lists.networks, hits.texts["client"]), -1)
    tally.counts["counted"] += hits.size
    return hits


def _before(hits: Hits, nanoseconds: int) -> Array:
    second, nanos = divmod(nanoseconds, _NANOS)
    before: Array = (hits.seconds < second) | ((hits.seconds == second) & (hits.numbers["nanos"] < nanos))
    return before


def _without(hits: Hits, dropped: Array, reason: str, tally: Tally) -> Hits:
    count = int(np.count_nonzero(dropped))
    tally.counts.update({reason: count, "excluded": count})
    return hits.take(~dropped) if count else hits
