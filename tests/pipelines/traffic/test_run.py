"""Python and the command run the same job."""

import time
from datetime import timedelta

import polars as pl
import pytest

import seamline
from tests.pipelines.traffic import oracle
from tests.pipelines.traffic.oracle import START, Hit

LOG = "".join(hit.line for hit in oracle.random_hits(1)) + "junk\n"


def test_python_writes_what_the_command_writes(cli, write, tmp_path):
    log, networks = write(LOG), write("a,b,name\n192.0.2.0/25,192.0.2.128/25,x\n", "networks.csv")
    names = ["out.txt", "out.html", "out.csv"]
    flags = ["--networks", networks, "--columns", "b", "--label", "name", "--rejects", "bad"]
    cli("traffic", log, *flags, *(word for name in names for word in ("--to", name)))
    (tmp_path / "py").mkdir()
    to, rejects = [tmp_path / "py" / name for name in names], tmp_path / "py" / "bad"
    result = seamline.traffic(log, networks=networks, columns="b", label="name", to=to, rejects=rejects)
    assert (result.reports, result.counts["rejected"]) == (None, 1)
    for path in [*to, rejects]:
        assert path.read_bytes() == (tmp_path / path.name).read_bytes()


def test_a_table_and_a_format_are_chosen(write, tmp_path):
    seamline.traffic(write(Hit(START).line), to=tmp_path / "out", table="clients", format="csv")
    assert (tmp_path / "out").read_text() == "client,network,hits,bytes\n192.0.2.1,,1,5\n"


@pytest.mark.parametrize(
    ("columns", "kept"),
    [
        ({"value": [Hit(START).line, "junk"]}, "junk\n"),
        ({"time": [START, START], "path": "/a", "status": [200, 2000]}, f"{START}, /a, 2000\n"),
    ],
)
def test_a_frames_rejects_are_kept(tmp_path, columns, kept):
    assert seamline.traffic(pl.DataFrame(columns), rejects=tmp_path / "bad").reports.height == 1
    assert (tmp_path / "bad").read_text() == kept


@pytest.mark.parametrize(
    "settings",
    [{"table": "x"}, {"format": "csv"}, {"tables": ["alerts"], "table": "reports"}, {"max_rejects": 5}],
)
def test_bad_settings(write, settings):
    with pytest.raises(seamline.UsageError):
        seamline.traffic(write(LOG), **settings)


def test_too_many_rejects_fail_the_run_before_it_writes(write, tmp_path):
    log, path = write(Hit(START).line + "\n# note\njunk\nmore\n"), tmp_path / "out.csv"
    with pytest.raises(seamline.SeamlineError, match=r"(?s)2 of 3 lines.*--max-rejects.*access.log:4: "):
        seamline.traffic(log, to=path)
    assert not path.exists()
    assert seamline.traffic(log, to=path, max_rejects="70%").counts["rejected"] == 2


@pytest.mark.parametrize("hour", ["1h", "60 min", timedelta(hours=1)])
def test_a_bound_may_be_a_duration_before_now(write, hour):
    now = int(time.time())
    log = write("".join(Hit(now - age, section=f"/{age}").line for age in (7200, 1800, 0)))
    assert seamline.hits(log, since=hour, until="10m")["section"].to_pylist() == ["/1800"]
    assert seamline.hits(log, since="99999999999d").num_rows == 3


def test_a_folder_is_read_without_its_binary_and_skipped_files(write, tmp_path):
    write(Hit(START).line)
    write(Hit(START).line, "test.log")
    write(bytes(range(32)) * 20, "wtmp")
    assert seamline.traffic(tmp_path, skip="test.*").counts["read"] == 1
    assert seamline.hits(tmp_path).num_rows == 2
