"""Small made-up jobs that go through `deliver` as real ones do."""

import contextlib
import uuid
from datetime import UTC, datetime
from ipaddress import ip_address

import polars as pl

from seamline.destinations.base import Output, Run
from seamline.destinations.deliver import deliver
from seamline.destinations.registry import database_destination
from seamline.engines.local import LocalEngine
from seamline.tables import STORED, tables_of

NOON = datetime(2024, 3, 1, 12, tzinfo=UTC)


def output_of(engine, name, table, size=100):
    parts = engine.spread(list(table.iter_slices(size)))
    return Output(name, parts, lambda item: item, lambda: table.schema)


def ranges(count, label="x"):
    firsts = [0x0A000000 + 16 * index for index in range(count)]
    rows = [(str(ip_address(first)), str(ip_address(first + 7)), label) for first in firsts]
    return pl.DataFrame(rows, dict.fromkeys(("first", "last", "label"), pl.String), orient="row")


def records(texts):
    table = pl.DataFrame({"record": texts}).with_row_index("sequence")
    time = pl.lit(NOON).cast(pl.Datetime("ns", "UTC")) + pl.duration(nanoseconds=999_999_999)
    return table.with_columns(time=time, source=pl.lit("app.log"), line=pl.col("sequence") + 1)


def reports(sections, hits=1):
    fixed = {"start": NOON, "method": "GET", "status": 200, "hits": hits, "bytes": 2**40}
    return pl.DataFrame([fixed | {"section": section} for section in sections])


def a_run(dataset="day"):
    return Run("seamline test", ["a.txt"], dataset, {"read": 3})


@contextlib.contextmanager
def opened(url, job="ranges", dataset="day", connections=8):
    with contextlib.closing(database_destination(url, tables_of(job), connections)) as destination:
        destination.open(a_run(dataset))
        yield destination


@contextlib.contextmanager
def live(url, stream_id=None, dataset="day"):
    with contextlib.closing(database_destination(url, tables_of("traffic"), 1)) as destination:
        destination.open_live(a_run(dataset), stream_id or uuid.uuid4().hex)
        yield destination


def publishes(request):
    """Whether a request to Elasticsearch changes what readers see."""
    return request.path.startswith("/_aliases") and b'-runs"' in request.body


def load(destination, name, table):
    """Write and seal, but do not publish."""
    with LocalEngine() as engine:
        output = output_of(engine, name, table)
        write = destination.writer(output)
        for part, item in enumerate(output.parts.stream()):
            destination.receive(output, write((part, 0), item))
    destination.seal(destination.run)


def write(url, dataset="day", engine=None, **tables):
    [job] = {STORED[name].job for name in tables}
    with contextlib.ExitStack() as stack:
        engine = engine or stack.enter_context(LocalEngine())
        destination = stack.enter_context(opened(url, job, dataset))
        deliver([output_of(engine, *table) for table in tables.items()], [destination], destination.run)
