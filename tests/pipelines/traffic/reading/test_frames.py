"""DataFrames in and out."""

from datetime import timedelta
from decimal import Decimal
from functools import partial
from ipaddress import ip_address

import polars as pl
import pytest
from chispa import assert_df_equality

import seamline
from seamline.options import AlertOptions
from tests.pipelines.traffic import oracle
from tests.pipelines.traffic.alerts.oracle import alerts as expected_alerts

HITS = oracle.random_hits(7)
LINES = [hit.line for hit in HITS]
RULES = {"window": 10, "threshold": 1}


def hits_table():
    return pl.DataFrame(
        {
            "Timestamp": [oracle.time(hit.second) for hit in HITS],
            "remote_addr": [hit.client for hit in HITS],
            "method": [hit.method for hit in HITS],
            "url": [hit.section + "/x" for hit in HITS],
            "status": [hit.status for hit in HITS],
            "bytes": [hit.bytes for hit in HITS],
        }
    )


@pytest.mark.parametrize("convert", [lambda table: table, pl.DataFrame.to_pandas, pl.DataFrame.to_arrow])
def test_a_frame_of_hits_gives_frames_of_its_kind(convert):
    given = convert(hits_table())
    networks = pl.DataFrame({"network": ["192.0.2.0/25", "192.0.2.128/26"], "label": ["low", "high"]})
    result = seamline.traffic(given, networks=networks, **RULES)
    assert type(result.reports) is type(given)
    assert pl.DataFrame(result.reports).rows() == oracle.reports(HITS)
    assert pl.DataFrame(result.alerts).rows() == expected_alerts(HITS, AlertOptions(**RULES))


@pytest.mark.parametrize(
    "time",
    [
        pl.col("Timestamp").dt.epoch("s"),
        pl.col("Timestamp").dt.epoch("ms").cast(pl.Float64),
        pl.col("Timestamp").dt.to_string("%FT%TZ"),
        pl.col("Timestamp").dt.convert_time_zone("Asia/Tokyo"),
        pl.col("Timestamp").dt.replace_time_zone(None),
    ],
)
def test_times_of_any_type(time):
    assert seamline.traffic(
        hits_table().with_columns(time), tables="reports"
    ).reports.rows() == oracle.reports(HITS)


def test_lines_and_parsed_hits_are_inputs_too():
    lines = pl.DataFrame({"key": 1, "value": [line.encode().rstrip() for line in [*LINES, "junk"]]})
    assert seamline.traffic(lines).counts["rejected"] == 1
    assert seamline.traffic(seamline.hits(lines)).reports.rows() == oracle.reports(HITS)


def test_a_row_with_no_time_is_rejected():
    table = hits_table().with_columns(pl.col("Timestamp").shift(1))
    assert seamline.traffic(table, tables=[]).counts["rejected"] == 1


def test_since_and_until_compare_fractions():
    start = oracle.time(oracle.START)
    times = [start + timedelta(milliseconds=step) for step in (100, 500, 1200, 1500)]
    found = seamline.hits(pl.DataFrame({"time": times, "path": "/a?b"}), since=times[1], until=times[3])
    assert found.select("time", "path", "query").rows() == [(times[1], "/a", "b"), (times[2], "/a", "b")]


def test_mistakes_are_named():
    with pytest.raises(seamline.UsageError, match="it has 'a', 'b'"):
        seamline.traffic(pl.DataFrame({"a": [1], "b": [2]}))
    with pytest.raises(TypeError, match="treshold"):
        seamline.traffic(hits_table(), treshold=1)


@pytest.mark.spark
def test_spark_frames_in_give_spark_frames_out(spark):
    parsed = seamline.hits(spark.createDataFrame([(line,) for line in LINES], "value string"))
    reports = seamline.traffic(parsed, tables=["reports"]).reports
    schema = "start timestamp, section string, method string, status long, hits long, bytes long"
    assert_df_equality(reports, spark.createDataFrame(oracle.reports(HITS), schema))


def test_keywords_take_the_commands_spellings():
    traffic = partial(seamline.traffic, hits_table(), error_min_hits=1)
    spelled = traffic(window=timedelta(seconds=30), interval="1m", error_share="5%")
    plain = traffic(window=30, interval=60, error_share=0.05)
    assert (spelled.reports.rows(), spelled.alerts.rows()) == (plain.reports.rows(), plain.alerts.rows())
    assert plain.alerts.height


ADDRESS = ip_address("192.0.2.1")


@pytest.mark.parametrize(
    ("clients", "address"),
    [
        (pl.Series([int(ADDRESS), None]), ADDRESS),
        (pl.Series([int(ADDRESS) - 2**32, None], dtype=pl.Int32), ADDRESS),
        (pl.Series([float(int(ADDRESS)), None]), ADDRESS),
        (pl.Series([Decimal(int(ADDRESS)), None]), ADDRESS),
        (pl.Series([ADDRESS.packed, None]), ADDRESS),
        (pl.Series([str(ADDRESS).encode(), None]), ADDRESS),
        (pl.Series([ip_address("2001:db8::1").packed, None]), "2001:db8::1"),
    ],
)
def test_clients_of_any_type_are_addresses(clients, address):
    table = pl.DataFrame({"time": oracle.START, "path": "/a", "client": clients})
    networks = pl.DataFrame({"network": ["192.0.2.0/24", "2001:db8::/32"], "label": "ours"})
    found = seamline.hits(table, networks=networks).select("client", "network")
    assert found.rows() == [(str(address), "ours"), ("-", "")]
    assert seamline.traffic(table, exclude=networks, tables=[]).counts["listed"] == 1


@pytest.mark.parametrize("client", [True, oracle.time(0), [1, 2]])
def test_a_client_of_a_type_that_holds_no_address_is_refused(client):
    with pytest.raises(seamline.UsageError, match="the column 'ip' holds"):
        seamline.hits(pl.DataFrame({"time": [oracle.START], "path": ["/a"], "ip": [client]}))


@pytest.mark.parametrize("kind", ["polars", pytest.param("spark", marks=pytest.mark.spark)])
def test_column_names_may_hold_any_character(request, kind):
    def clients(row, names, **settings):
        if kind == "polars":
            return seamline.hits(pl.DataFrame([row], names, orient="row"), **settings)["client"].to_list()
        frame = request.getfixturevalue("spark").createDataFrame([row], names)
        return [hit.client for hit in seamline.hits(frame, **settings).collect()]

    row, names = (oracle.START, "/a", int(ADDRESS)), ["^ts$", "url.path", "id.orig_h"]
    assert clients(row, names, fields={"client": "id.orig_h"}) == [str(ADDRESS)]
    assert clients((oracle.Hit(oracle.START).line,), ["log.`original"]) == [str(ADDRESS)]
