import base64
import json
import ssl
import uuid

import polars as pl
import pytest

from seamline.databases import leases
from seamline.databases import store as stores
from seamline.databases.elasticsearch import rows as elastic_rows
from seamline.destinations.registry import database_destination
from seamline.errors import SeamlineError
from seamline.tables import tables_of
from tests.databases.jobs import a_run, load, opened, publishes, ranges, records, reports, write

pytestmark = pytest.mark.service


def holds(elastic, table):
    return elastic.rows("ranges", *table.columns) == sorted(table.rows(), key=repr)


def test_queries_find_addresses_words_and_times(elastic):
    six = pl.DataFrame([("2001:db8::", "2001:db8::ff", "six")], ranges(0).schema, orient="row")
    write(elastic.url, ranges=pl.concat([ranges(50), six]))
    write(elastic.url, log_records=records(["disk is FULL", "all well"]))
    write(elastic.url, clients=pl.DataFrame({"client": ["10.1.2.3", "host.example"]}))

    def found(table, column, **query):
        return [row[column] for row in elastic.search(table, query)]

    assert found("ranges", "first", term={"range": "10.0.0.23"}) == ["10.0.0.16"]
    assert found("ranges", "first", term={"range": "10.0.0.24"}) == []
    assert found("ranges", "label", term={"range": "2001:DB8::7"}) == ["six"]
    assert found("clients", "client", term={"client.ip": "10.0.0.0/8"}) == ["10.1.2.3"]
    assert found("log_records", "time", match={"record": "full"}) == ["2024-03-01T12:00:00.999999999Z"]
    assert found("log_records", "line", range={"time": {"gte": "2024-03-01T12:00:01Z"}}) == []


def test_requests_are_bounded_and_survive_trouble(elastic, monkeypatch):
    monkeypatch.setattr(elastic_rows, "REQUEST_BYTES", 4000)
    sizes, swaps = [], []

    def trouble(request, forward):
        if publishes(request) and not swaps:
            return swaps.append(forward())  # done, but the answer is lost
        if "_bulk" not in request.path:
            return forward()
        sizes.append(len(request.body))
        if len(sizes) == 1:
            return 429, b'{"error": {"type": "es_rejected_execution_exception"}}'
        if len(sizes) == 2:
            return forward() and None
        if len(sizes) == 3:  # only the first half is taken
            lines = request.body.splitlines(keepends=True)
            request.body = b"".join(lines[: len(lines) // 4 * 2])
            items = json.loads(forward()[1])["items"]
            items += [{"index": {"status": 429, "error": {}}}] * (len(lines) // 2 - len(items))
            return 200, json.dumps({"items": items}).encode()
        return forward()

    with elastic.proxy(trouble) as proxy:
        write(f"{proxy.url}/{elastic.prefix}", ranges=ranges(90))
    assert holds(elastic, ranges(90))
    assert swaps and max(sizes) <= 4000 and sizes[3] < sizes[2]


def test_rows_that_the_server_rejects_for_a_while_arrive_later(elastic):
    rejections = []

    def block(value):
        elastic.client.indices.put_settings(
            index=destination.home.name, settings={"index.blocks.read_only_allow_delete": value}
        )

    def unblock_after_rejection(request, forward):
        status, body = forward()
        if b'"status":429' in body:
            rejections.append(block(None))
        return status, body

    with (
        elastic.proxy(unblock_after_rejection) as proxy,
        opened(f"{proxy.url}/{elastic.prefix}") as destination,
    ):
        block(True)
        load(destination, "ranges", ranges(20))
        destination.publish(destination.run)
    assert rejections and holds(elastic, ranges(20))


def test_a_refused_item_fails_the_run_and_keeps_the_old_result(elastic):
    write(elastic.url, ranges=ranges(2))
    reversed_range = pl.DataFrame([("10.0.0.9", "10.0.0.1", "x")], ranges(0).schema, orient="row")
    with pytest.raises(SeamlineError, match="a row of ranges was refused"):
        write(elastic.url, ranges=pl.concat([ranges(5), reversed_range]))
    assert holds(elastic, ranges(2)) and elastic.runs_held() == 1


def test_a_server_that_stays_busy_fails_the_run(elastic, monkeypatch):
    monkeypatch.setattr(stores, "PATIENCE", 0.2)
    proxy = elastic.proxy(lambda request, forward: (429, b"{}") if "_bulk" in request.path else forward())
    with proxy, pytest.raises(SeamlineError, match="HTTP 429"):
        write(f"{proxy.url}/{elastic.prefix}", ranges=ranges(1))
    assert elastic.runs_held() == 0


def test_a_request_that_is_too_large_names_the_limit(elastic):
    proxy = elastic.proxy(lambda request, forward: (413, b"") if "_bulk" in request.path else forward())
    with proxy, pytest.raises(SeamlineError, match=r"HTTP 413: .*http\.max_content_length"):
        write(f"{proxy.url}/{elastic.prefix}", ranges=ranges(1))
    assert elastic.runs_held() == 0


def test_append_fails_while_the_server_is_down_and_works_once_it_is_back(elastic):
    down = []
    with elastic.proxy(lambda request, forward: None if down else forward()) as proxy:
        monitor = database_destination(f"{proxy.url}/{elastic.prefix}", tables_of("traffic"), 1)
        monitor.open_live(a_run(), uuid.uuid4().hex)
        down.append(True)
        with pytest.raises(SeamlineError, match="no answer"):
            monitor.append("reports", 0, reports(["/a"]))
        down.clear()
        monitor.append("reports", 0, reports(["/a"]))
    assert elastic.rows("reports", "section") == [("/a",)]


@pytest.mark.parametrize("rival_runs_first", [False, True])
def test_a_rival_that_publishes_at_the_same_moment_is_replaced(elastic, rival_runs_first):
    if rival_runs_first:
        write(elastic.url, ranges=ranges(1, "old"))
    swaps = []

    def rival_gets_in_first(request, forward):
        if publishes(request) and not swaps:
            swaps.append(write(elastic.url, ranges=ranges(3, "rival")))
        return forward()

    with elastic.proxy(rival_gets_in_first) as proxy:
        write(f"{proxy.url}/{elastic.prefix}", ranges=ranges(2, "mine"))
    assert holds(elastic, ranges(2, "mine")) and elastic.runs_held() == 1


def test_a_run_that_is_published_just_as_it_is_swept_survives(elastic, monkeypatch):
    def owner_wakes(request, forward):
        if request.path.startswith("/_aliases") and sleeper.key.encode() in request.body:
            sleeper.publish(sleeper.run)
        return forward()

    with opened(elastic.url, dataset="slow") as sleeper, elastic.proxy(owner_wakes) as proxy:
        load(sleeper, "ranges", ranges(1))
        monkeypatch.setattr(leases, "LEASE_SECONDS", -1)
        write(f"{proxy.url}/{elastic.prefix}", ranges=ranges(1))
    assert elastic.rows("ranges", "dataset") == [("day",), ("slow",)]


def test_a_scroll_finishes_on_the_result_that_it_began_with(elastic):
    write(elastic.url, ranges=ranges(2, "old"))
    page = elastic.client.search(index=f"{elastic.prefix}-ranges", scroll="1m", size=1)
    write(elastic.url, ranges=ranges(1, "new"))
    page = elastic.client.scroll(scroll_id=page["_scroll_id"], scroll="1m")
    assert [hit["_source"]["label"] for hit in page["hits"]["hits"]] == ["old"]
    elastic.client.clear_scroll(scroll_id=page["_scroll_id"])
    write(elastic.url, "another", ranges=ranges(1))
    assert elastic.runs_held() == 2


def test_a_newer_format_is_refused(elastic):
    elastic.client.indices.create(
        index=f"{elastic.prefix}.a.b", mappings={"_meta": {"seamline": {"format": 3}}}
    )
    with pytest.raises(SeamlineError, match=r"format version 3.*upgrade"):
        write(elastic.url, ranges=ranges(1))


def test_the_users_own_indices_are_left_alone(elastic):
    for name in (f"{elastic.prefix}.my.own", f"{elastic.prefix}-alerts"):
        elastic.client.indices.create(index=name)
    write(elastic.url, ranges=ranges(1))
    with pytest.raises(SeamlineError, match=f"an index is named {elastic.prefix}-alerts"):
        write(elastic.url, reports=reports(["/a"]))
    elastic.client.indices.create(index=f"{elastic.prefix}.merge.1")
    with pytest.raises(SeamlineError, match=r"merge\.1 is not Seamline's"):
        write(elastic.url, log_records=records(["a"]))
    assert set(elastic.shards()) == {"my.own", "merge.1", "ranges.1", "runs.1"}


def serving(certificate):
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, certificate.with_suffix(".key"))
    return tls


def test_a_trusted_certificate_for_another_host_is_refused(elastic, certify):
    certificate = certify("DNS:other.example")
    with elastic.proxy(None, serving(certificate)) as proxy, pytest.raises(SeamlineError, match="mismatch"):
        write(f"{proxy.url}/{elastic.prefix}?ca={certificate}", ranges=ranges(1))


def test_plain_http_to_a_tls_port_suggests_https(elastic, certify):
    proxy = elastic.proxy(None, serving(certify("IP:127.0.0.1")))
    with proxy, pytest.raises(SeamlineError, match=r"write elasticsearch\+https://"):
        write(f"{proxy.url.replace('+https', '')}/{elastic.prefix}", ranges=ranges(1))


def test_tls_is_verified_and_credentials_are_sent(elastic, certify, monkeypatch):
    accepted = {"ApiKey a2V5+/==", "Basic " + base64.b64encode(b"me:p@ss").decode()}
    certificate = certify("IP:127.0.0.1")

    def guard(request, forward):
        refusal = 401, b'{"error": {"type": "security_exception", "reason": "unable to authenticate"}}'
        return forward() if request.headers["Authorization"] in accepted else refusal

    with elastic.proxy(guard, serving(certificate)) as proxy:
        url = f"{proxy.url}/{elastic.prefix}"
        monkeypatch.delenv("SEAMLINE_ELASTICSEARCH_CA", raising=False)
        with pytest.raises(SeamlineError, match=r"CERTIFICATE_VERIFY_FAILED.*\?ca=FILE"):
            write(url, ranges=ranges(1))
        with pytest.raises(SeamlineError, match="HTTP 401: security_exception") as caught:
            write(f"{url}?ca={certificate}&api_key=d3Jvbmc=", ranges=ranges(1))
        assert "d3Jvbmc" not in str(caught.value)
        write(f"{url}?ca={certificate}&api_key=a2V5+/==", "key", ranges=ranges(1))
        monkeypatch.setenv("SEAMLINE_ELASTICSEARCH_CA", str(certificate))
        write(url.replace("://", "://me:p%40ss@"), "basic", ranges=ranges(1))
        monkeypatch.setenv("SEAMLINE_ELASTICSEARCH_API_KEY", "a2V5+/==")
        write(url, "environment", ranges=ranges(1))
    assert elastic.rows("ranges", "dataset") == [("basic",), ("environment",), ("key",)]
