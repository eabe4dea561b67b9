"""From the texts that a scanner cut out to the columns of hits."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from seamline.fields import FieldType, NumberTest
from seamline.kernels.text import QUESTION, Array, Ints, Spans, concatenate
from seamline.parse.stamps import Stamps
from seamline.pipelines.traffic.reading.clients import real_clients
from seamline.pipelines.traffic.reading.columns import read_whole, within
from seamline.pipelines.traffic.reading.hits import Hits, Reading
from seamline.pipelines.traffic.reading.values import read_requests, read_targets
from seamline.pipelines.traffic.scanning.durations import read_durations

BAD_TIME = "the time is not valid"
STAMP_KINDS = "stamp kinds"  # a column that hits have until their times are in UTC


class Candidates(NamedTuple):
    """Rows that may be hits, with each cause of rejection and the rows that it spares."""

    hits: Hits
    checks: dict[str, Array]


def read_candidates(
    fields: Mapping[str, Spans], stamps: Stamps, reading: Reading, unit: int | Ints = 0
) -> Candidates:
    """`unit` is that of the latency, in nanoseconds."""
    absent = fields["request" if "request" in fields else "path"].blank()
    numbers = {"second": stamps.seconds, "nanos": stamps.nanos}
    texts = _request_parts(fields, reading)
    checks = {BAD_TIME: stamps.kinds != 0}
    if "client" in reading.fields:
        peers = fields.get("client", absent)
        texts["client"] = real_clients(peers, fields.get("forwarded"), reading.lists.proxies)
    for field in reading.needed:
        if not field.is_column or field.source or field.name in ("time", "path", *texts):
            continue
        if field.type is FieldType.TEXT:
            texts[field.name] = fields.get(field.name, absent)
        elif field.type is FieldType.DURATION:
            numbers[field.name] = read_durations(fields.get(field.name, absent), unit)
        else:
            numbers[field.name] = read_whole(field, fields.get(field.name, absent))
        if isinstance(field.test, NumberTest):
            checks[field.test.cause] = within(numbers[field.name], field.test.low, field.test.most)
    return Candidates(Hits(numbers, texts), checks)


def joined_hits(pieces: Sequence[Hits]) -> Hits:
    first = pieces[0]
    return Hits(
        {name: np.concatenate([piece.numbers[name] for piece in pieces]) for name in first.numbers},
        {name: concatenate([piece.texts[name] for piece in pieces]) for name in first.texts},
    )


def _request_parts(fields: Mapping[str, Spans], reading: Reading) -> dict[str, Spans]:
    """The fields that are cut from the request, unless the log has them apart."""
    whole = "request" in fields
    request = fields["request" if whole else "path"]
    requests = read_requests(request, whole)
    parts = {"section": requests.section, "method": fields.get("method", requests.method)}
    if "host" in reading.fields:
        parts["host"] = fields.get("host", requests.host)
    if "path" in reading.shown or "query" in reading.fields:
        parts["path"], query = read_targets(request, whole, requests)
        if "query" in reading.fields:
            parts["query"] = _either_query(query, fields["query"]) if "query" in fields else query
    return parts


def _either_query(in_target: Spans, apart: Spans) -> Spans:
    has_mark = (apart.ends > apart.starts) & (apart.data[apart.starts] == QUESTION)  # as Apache writes it
    both = concatenate([in_target, apart._replace(starts=apart.starts + has_mark)])
    return both.take(np.arange(apart.size) + apart.size * (in_target.ends == in_target.starts))
