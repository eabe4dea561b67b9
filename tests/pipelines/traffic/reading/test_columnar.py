"""Parquet and ORC logs, the `hits` table as a file, and every table in one folder."""

import polars as pl
import pyarrow as pa
import pyarrow.orc
import pyarrow.parquet
import pytest

import seamline
from seamline.engines.local import LocalEngine
from seamline.options import TABLES, TrafficOptions
from seamline.pipelines.traffic.reading.hits import Reading
from seamline.pipelines.traffic.reading.reader import open_files
from seamline.sources.logs import find_logs
from tests.pipelines.top.oracle import TEAM_LIST, Hit, log_of, random_hits

HITS = random_hits(5, 3000)
FORMS = pytest.mark.parametrize("form", ["parquet", "orc"])


def save(table, path):
    """In several row groups or stripes."""
    if path.suffix == ".orc":
        pyarrow.orc.write_table(table, path, batch_size=500, stripe_size=1024)
    else:
        pyarrow.parquet.write_table(table, path, row_group_size=500)
    return str(path)


@FORMS
@pytest.mark.parametrize("shape", ["fields", "lines"])
def test_a_folder_of_parts_gives_the_same_as_its_log(write, tmp_path, form, shape):
    log, folder = write(log_of(HITS)), tmp_path / "logs"
    table = seamline.hits(log) if shape == "fields" else pa.table({"value": log_of(HITS).splitlines()})
    folder.mkdir()
    (folder / "_SUCCESS").touch()
    for number, part in enumerate([table[:2000], table[:0], table[2000:]]):
        save(part, folder / f"part-{number}.{form}")
    assert seamline.hits(folder) == seamline.hits(log)
    alerts = seamline.traffic(folder, table="alerts", threshold=1).alerts
    assert alerts.num_rows and alerts == seamline.traffic(log, table="alerts", threshold=1).alerts


@FORMS
@pytest.mark.parametrize("split_bytes", [1000, 20_000])
def test_each_row_group_or_stripe_is_read_by_one_task(write, tmp_path, form, split_bytes):
    path, reading = (
        save(seamline.hits(write(log_of(HITS))), tmp_path / f"a.{form}"),
        Reading(TrafficOptions()),
    )
    with LocalEngine() as engine:
        parsed = open_files(engine, find_logs([path]), reading, split_bytes)(reading, None)
        tasks = parsed.transform(
            lambda _, some: [[s for one in some for s in one.hits.seconds.tolist()]]
        ).collect()
    assert [second for task in tasks for second in task] == [hit.second for hit in HITS]
    assert sum(map(bool, tasks)) > 1


@FORMS
def test_nested_and_dotted_columns(tmp_path, form):
    row = {"ts": "2024-03-01T10:00:00Z", "request": {"uri": "/a?b", "remote_ip": "192.0.2.1", "tags": [1]}}
    path = save(
        pa.Table.from_pylist([row | {"http.status_code": 503, "duration_ms": 20}]), tmp_path / f"a.{form}"
    )
    rows = pl.DataFrame(seamline.hits(path)).select("client", "path", "status", "latency").rows()
    assert rows == [("192.0.2.1", "/a", 503, 0.02)]


@FORMS
def test_a_damaged_or_foreign_table_is_named(tmp_path, form):
    path = tmp_path / f"a.{form}"
    with pytest.raises(seamline.SeamlineError, match=rf"a\.{form} needs a time .* it has 'x', 'y'"):
        seamline.hits(save(pa.table({"x": [1], "y": [2]}), path))
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(seamline.SeamlineError, match=rf"a\.{form}: cannot be read as"):
        seamline.hits(path)


def test_a_line_may_begin_as_orc_does(read):
    assert read(Hit(client="ORCA").line, "client") == [("ORCA",)]


def test_the_hits_table_is_written_unless_too_much_is_rejected(write, tmp_path):
    settings = {"where": "status=5xx", "add": {"team": write(TEAM_LIST, "teams.csv")}}
    log = write(log_of(HITS) + "junk\n")
    counts = seamline.traffic(log, table="hits", to=tmp_path / "hits.parquet", **settings).counts
    written = pl.read_parquet(tmp_path / "hits.parquet")
    assert written.equals(pl.DataFrame(seamline.hits(log, **settings)))
    assert (counts["counted"], counts["rejected"]) == (written.height, 1)
    with pytest.raises(seamline.SeamlineError, match="max-rejects"):
        seamline.traffic(log, table="hits", to=tmp_path / "none.csv", max_rejects=0)
    assert not (tmp_path / "none.csv").exists()


def test_a_folder_takes_every_table(write, tmp_path):
    log = write(log_of(HITS))
    seamline.traffic(log, to=f"{tmp_path}/out/", format="parquet")
    result = seamline.traffic(log)
    for name in TABLES:
        assert pl.read_parquet(tmp_path / "out" / name / "*.parquet").equals(
            pl.DataFrame(getattr(result, name))
        )


def test_an_added_field_keeps_its_type(write):
    asns = pl.DataFrame({"network": ["192.0.2.0/25", "192.0.2.128/25"], "asn": [64_500, 9]})
    asns.write_parquet(path := write("", "asns.parquet"))
    log = write(log_of(Hit(client=client) for client in ["192.0.2.1", "192.0.2.130", "2001:db8::1"]))
    add = {"asn": f"{path}#asn"}
    assert seamline.top(log, by="asn", add=add)["asn"].to_pylist() == [None, 9, 64_500]
    assert seamline.hits(log, add=add, where="asn>10")["asn"].to_pylist() == [64_500]
