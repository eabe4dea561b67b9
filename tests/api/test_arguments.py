from datetime import UTC, date, datetime
from ipaddress import ip_address

import polars as pl
import pytest

import seamline


@pytest.fixture
def log(tmp_path):
    (path := tmp_path / "paris.csv").write_text("time,path\n2024-03-01 00:30:00,/a\n2024-03-01 09:00:00,/b\n")
    return path


@pytest.mark.parametrize("row", [("10.0.0.1", "10.0.0.9"), [ip_address("10.0.0.1"), ip_address("10.0.0.9")]])
def test_rows_of_two_ends_do_not_pass_for_lone_addresses(row):
    with pytest.raises(seamline.UsageError, match=r"write '10\.0\.0\.1-10\.0\.0\.9'"):
        seamline.union([row])
    with pytest.raises(seamline.UsageError, match="two addresses or a range"):
        seamline.subtract("10.0.0.0/8", minus=[row])
    assert len(seamline.union(row)) == len(seamline.union(list(row))) == 2
    assert len(seamline.subtract("10.0.0.0/24", minus=list(row))) == 3


@pytest.mark.parametrize("keyword", ["add", "fields", "per"])
def test_a_dictionary_may_be_none_and_is_not_text(log, keyword):
    assert seamline.traffic(log, **{keyword: None}).counts["counted"] == 2
    with pytest.raises(seamline.UsageError, match=f"{keyword}= takes a name for each value"):
        seamline.traffic(log, **{keyword: "client=5"})


def test_zones_may_be_a_mapping_and_a_time_a_date(log):
    hits = seamline.hits(log, zone={"paris*": "Europe/Paris"}, since=date(2024, 3, 1))
    assert pl.DataFrame(hits)["time"].to_list() == [datetime(2024, 3, 1, 8, tzinfo=UTC)]


def test_letter_case_does_not_count_in_an_added_field(tmp_path):
    (geo := tmp_path / "geo.csv").write_text("network,country\n10.0.0.1/32,JP\n10.0.0.2/32,FR\n")
    hits = pl.DataFrame({"time": "2024-03-01T10:00:00Z", "path": "/", "client": ["10.0.0.1", "10.0.0.2"]})
    found = seamline.top(hits, by="country", add={"country": f"{geo}#country"}, where="country!=jp")
    assert found["country"].to_list() == ["FR"]
