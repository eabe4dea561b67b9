"""Paths into nested columns."""

import narwhals as nw
import polars as pl
import pytest

import seamline

NETWORKS = pl.DataFrame({"network": ["10.0.0.0/8", "192.0.2.0/24"], "label": ["inside", "outside"]})
REQUESTS = pl.DataFrame(
    {"request": [{"client": {"ip": "10.0.0.1"}, "peer.ip": 167772161}, {"client": None}, None]}
)


@pytest.fixture(
    params=["polars", "lazy", "to_arrow", "to_pandas", pytest.param("spark", marks=pytest.mark.spark)]
)
def labels(request):
    def look_up(table, column):
        if request.param == "spark":
            from seamline.api.frames import start_call

            with start_call([], request.getfixturevalue("spark")) as call:
                frame = call.adopt(table).to_native()
        else:
            frame = table if request.param == "polars" else getattr(table, request.param)()
        found = seamline.lookup(frame, NETWORKS, column=column)
        assert nw.from_native(found).collect_schema().names() == [*table.columns, "label"]
        return nw.from_native(found).lazy().select("label").collect()["label"].to_list()

    return look_up


def test_a_path_leads_through_nulls_and_names_with_dots(labels):
    for path in ("request.client.ip", "request.peer.ip"):
        assert labels(REQUESTS, path) == ["inside", "", ""]


def test_a_column_with_that_very_name_wins(labels):
    both = REQUESTS.with_columns(pl.lit("192.0.2.1").alias("request.client.ip"))
    assert labels(both, "request.client.ip") == ["outside"] * 3


def test_a_path_to_nowhere_is_refused():
    with pytest.raises(seamline.UsageError, match="name the column of addresses"):
        seamline.lookup(REQUESTS, NETWORKS, column="request.client.address")


def test_fields_may_be_paths_into_nested_columns():
    request = {"client": {"ip": "192.0.2.1"}, "url": "/a", "took": 250}
    frame = pl.DataFrame({"time": ["2024-03-01T10:00:00Z"], "http": [request]})
    fields = {"client": "http.client.ip", "path": "http.url", "latency": "http.took:ms"}
    found = seamline.hits(frame, fields=fields)
    assert found.select("client", "path", "latency").rows() == [("192.0.2.1", "/a", 0.25)]
