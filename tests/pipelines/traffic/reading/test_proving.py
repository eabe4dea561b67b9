"""Readings that are derived, doubted or refused, and the options that settle them."""

import json
import logging

import pytest

import seamline
from seamline.engines.local import LocalEngine
from seamline.kernels.text import lines_of, spans_of
from seamline.options import TrafficOptions
from seamline.pipelines.traffic.reading import reader
from seamline.pipelines.traffic.reading.hits import Reading
from seamline.pipelines.traffic.scanning.durations import read_durations
from seamline.pipelines.traffic.scanning.objects import export_objects
from seamline.sources.logs import find_logs
from tests.pipelines.traffic.reading.test_formats import COLUMNS, COMMON, EPOCH, HAPROXY, HIT, LOGS, REQUEST

STAMP = "[21/Mar/2024:11:00:07 +0100]"
ANSWER = f'"{REQUEST}" 404 1234'
APART = ['"{}" "{}" "{}"', '{} "{}" {}', '{} "{}"', '"{}" "{}"']
COMBINED = COMMON + ' "-" "curl/8"'
ERROR = '2024/03/21 10:00:02 [error] 31#31: *46 open() failed, client: 192.0.2.1, request: "GET /a HTTP/1.1"'
OBJECT = {"time": EPOCH, "ip": "192.0.2.1", "request": REQUEST, "status": 404, "size": 1234}


@pytest.mark.parametrize(
    ("line", "host"),
    [
        (f"192.0.2.1 {STAMP} {ANSWER}", ""),
        (f'"192.0.2.1" - - {STAMP} {ANSWER} "-" "a"', ""),
        (f"192.0.2.1 - - - {STAMP} {ANSWER}", ""),
        (f"192.0.2.1 - - {STAMP} 1939 (0 s) {ANSWER}", ""),
        (f'192.0.2.1 - - {STAMP} "a.example" 443 0 {ANSWER}', "a.example"),
        (f"192.0.2.1 a.example ann {STAMP} {ANSWER}", "a.example"),
        (f"a.example - 192.0.2.1 {STAMP} {ANSWER}", "a.example"),
        (f"10.0.0.1 192.0.2.1 - - {STAMP} {ANSWER}", "10.0.0.1"),
        (f'"203.0.113.9, 10.0.0.2" 192.0.2.1 - - {STAMP} {ANSWER}', ""),
        (f"{STAMP} a.example 192.0.2.1 0.002 {ANSWER} 99", "a.example"),
        (f'192.0.2.1 - - {STAMP} {REQUEST} "404" 1234', ""),
        (f'192.0.2.1 - - {STAMP} "{REQUEST}" 404 0.005 1234', ""),
        (f'192.0.2.1|2024-03-21T10:00:07+00:00|"{REQUEST}"|404|1234', ""),
        (f'192.0.2.1\t2024-03-21 10:00:07\t"{REQUEST}"\t404\t1234', ""),
        (f"web-7f shop 192.0.2.1 - - {STAMP} {ANSWER}", ""),
        (f"INFO {COMMON}", ""),
        *((COMMON.replace(f'"{REQUEST}"', form.format(*REQUEST.split())), "") for form in APART),
    ],
)
def test_a_variant_of_common_is_read_as_the_format_or_as_a_stray(read, line, host):
    assert read(line, f"{COLUMNS} host") == [(*HIT, host)]
    assert read(f"{LOGS['caddy']}\n" * 100 + line, COLUMNS)[100:] == [HIT]


def test_a_host_or_a_client_may_be_on_some_lines_only(read):
    lines = [COMMON] * 100 + [f"a.example {COMMON}", COMMON.removeprefix("192.0.2.1"), f"access.log:{COMMON}"]
    assert read("\n".join(lines), "client host")[100:] == [
        ("192.0.2.1", "a.example"),
        ("-", ""),
        ("192.0.2.1", ""),
    ]


@pytest.mark.parametrize(
    ("line", "one", "other"),
    [
        (f"192.0.2.1 198.51.100.7 {STAMP} {ANSWER}", "client '192.0.2.1'", "client '198.51.100.7'"),
        (COMMON.replace("404", "404 404"), "bytes 404", "bytes 1234"),
        (json.dumps(OBJECT | {"status": 200, "message": COMMON}), "status 200", "status 404"),
    ],
)
def test_two_readings_stop_the_run_and_each_option_that_is_named_picks_its_own(read, line, one, other):
    with pytest.raises(seamline.SeamlineError, match=r"access\.log:1: .* two ways") as stop:
        read(line, COLUMNS)
    choices = str(stop.value).splitlines()[1:]
    assert sorted((one in choice, other in choice) for choice in choices) == [(False, True), (True, False)]
    for choice in choices:
        option, value = choice.partition(": --")[2].split(" ", 1)
        ((client, status, size),) = read(
            line, "client status bytes", **{option.replace("-", "_"): value.strip("'")}
        )
        assert f"client '{client}', status {status}, bytes {size}" in choice


def test_the_next_name_is_taken_where_the_first_fails_its_test(read):
    line = OBJECT | {"status": "failed", "code": 404, "host": "my laptop", "client": "Acme Ltd"}
    assert read(json.dumps(line), f"{COLUMNS} host") == [(*HIT, "")]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (f"time,client,path\n{EPOCH},Acme Ltd,/a", "the client is not an address"),
        (f"time,method,path\n{EPOCH},200,/a", "the method is not a token"),
        (f"time,path,status\n{EPOCH},/a,812\n{EPOCH},/a,12", "the status is not"),
        ('2024-03-21T10:00:07 192.0.2.1 - GET "/a/" -1 200 7 "-" "Mozilla/5.0 (X11)"', "no known format"),
        ("2024-03-21 10:00:07 10.0.0.1 GET /a - 80 - 192.0.2.1 curl/8 - 200 0 0 7", "keep the #Fields line"),
        (COMMON.replace("21/Mar", "32/Mar"), "the time is not valid"),
        (json.dumps({"time": EPOCH, "level": "error", "path": "/etc/shop.conf"}), "no known format"),
    ],
)
def test_a_sample_that_fails_a_test_is_refused(read, content, cause):
    with pytest.raises(seamline.SeamlineError, match=cause):
        read(content, "time")


def test_what_the_user_names_is_believed(read):
    assert read(f"time,client,path\n{EPOCH},a b,/a", "client", fields={"client": "client"}) == [("a b",)]
    assert read(COMMON.replace("192.0.2.1", "a+/="), "client", log_format='%h %l %u %t "%r" %>s %b') == [
        ("a+/=",)
    ]


def test_statuses(read):
    written = ["200"] * 9 + ["499", "444", "999", "000", "0", "-", "-1", "009", "42", "1000"]
    found = read("\n".join(COMMON.replace("404", status) for status in written), "status")
    assert [status for (status,) in found[9:]] == [499, 444, 999, 0, 0, 0, 0, 0]


def test_an_event_without_the_logs_status_key_is_no_hit(read):
    started = {"time": EPOCH, "ip": "192.0.2.1", "request": REQUEST}
    renamed = {"code" if key == "status" else key: value for key, value in OBJECT.items()}
    assert read("\n".join(map(json.dumps, [started, started, OBJECT, renamed])), COLUMNS) == [HIT] * 2


@pytest.mark.parametrize(
    ("target", "values"),
    [
        ("a.example/shop/7?x=1?y", ("a.example", "/shop/7", "x=1?y", "/shop")),
        ("localhost:8080/shop", ("localhost", "/shop", "", "/shop")),
        ("http://a.example?x", ("a.example", "/", "x", "/")),
        ("../shop", ("", "../shop", "", "-")),
    ],
)
def test_targets(read, target, values):
    assert read(f"time,url\n{EPOCH},{target}", "host path query section") == [values]


@pytest.mark.parametrize(
    "line",
    [
        COMBINED + ' "203.0.113.9"',
        COMBINED + ' "SG" "Town" "203.0.113.9, 192.0.2.2" 0.1',
        COMBINED + ' rt=0.1 ua="10.0.0.1:80" xff="203.0.113.9"',
        COMBINED + " 203.0.113.9 10.0.0.1:80",
        f"203.0.113.9, 192.0.2.2 {COMMON}",
        f"203.0.113.9, {COMMON}",
        f'{HAPROXY} {{10.0.0.1:80|curl/8|203.0.113.9}} {{a}} "{REQUEST}"',
        json.dumps(OBJECT | {"xff": "203.0.113.9"}),
    ],
)
def test_trusted_proxies_find_the_forwarded_field(read, line):
    assert read(line, "client", trusted_proxies="192.0.2.0/24") == [("203.0.113.9",)]


@pytest.mark.parametrize(
    "line", [COMBINED, COMBINED + ' "SG"', *map(LOGS.get, ["haproxy", "alb", "iis", "csv", "traefik"])]
)
def test_trusted_proxies_stop_the_run_without_one(read, line):
    with pytest.raises(seamline.SeamlineError, match="--trusted-proxies needs a forwarded-for field"):
        read(line, "client", trusted_proxies="192.0.2.0/24")


def test_trusted_proxies_stop_the_run_with_two(read):
    line = f'{HAPROXY} {{198.51.100.7|203.0.113.9}} "{REQUEST}"'
    with pytest.raises(seamline.SeamlineError, match="several fields may be") as stop:
        read(line, "client", trusted_proxies="192.0.2.0/24")
    log_format = str(stop.value).rpartition("--log-format ")[2].strip("'")
    assert read(line, "client", trusted_proxies="192.0.2.0/24", log_format=log_format) == [("203.0.113.9",)]


@pytest.mark.parametrize(
    ("tail", "values"),
    [
        (' "curl/8"', ("curl/8", "", None)),
        (' "curl/8" "https://a.example/"', ("curl/8", "https://a.example/", None)),
        (r' "-" "say \"hi\" rt=9" 312', (r"say \"hi\" rt=9", "", None)),
        (' "-" "a" "-" urt=9 request_time=0.5 7', ("a", "", 0.5)),
        (' "-" "a" duration_ms=500', ("a", "", 0.5)),
        (' "-" "Mozil', ("Mozil", "", None)),
        (' "-" "Nikto" 7 "shop@docker" "http://10.0.0.1:80" 250ms', ("Nikto", "", 0.25)),
        (' - "Nikto" 7 "shop" "http://10.0.0.1:80" 250ms', ("Nikto", "", 0.25)),
        (' "HTTP/1.1" "https://a.example/" "curl/8"', ("curl/8", "https://a.example/", None)),
        (" 99 https://a.example/ curl/8 (x y)", ("curl/8 (x y)", "https://a.example/", None)),
        (" 99 - curl/8 0.004", ("", "", None)),
    ],
)
def test_the_fields_after_the_size(read, tail, values):
    assert read(COMMON + tail, "agent referrer latency") == [values]


def test_a_bare_dash_may_stand_for_a_quoted_value(read):
    tails = [' "https://a.example/" "curl/8" 250ms', ' - "curl/8" 250ms', " - - 250ms", " -1 x 250ms"]
    assert read("\n".join(COMMON + tail for tail in tails), "referrer agent latency") == [
        ("https://a.example/", "curl/8", 0.25),
        ("", "curl/8", 0.25),
        ("", "", 0.25),
        ("", "", None),
    ]


def test_caddys_client_is_the_one_behind_its_own_trusted_proxies(read):
    line = json.loads(LOGS["caddy"])
    line["request"] |= {"remote_ip": "10.0.0.1", "client_ip": "203.0.113.9"}
    assert read(json.dumps(line), "client") == [("203.0.113.9",)]


def test_a_w3c_row_whose_cells_have_shifted_is_rejected(read):
    rows = [
        "/a 80 192.0.2.1 200 7 1",
        "/a 80 192.0.2.1 200 7",
        "/a b 80 192.0.2.1 - 7 1",
        "/a 192.0.2.1 200 404 1",
    ]
    header = "#Fields: date time cs-uri-stem s-port c-ip sc-status sc-bytes time-taken"
    text = "\n".join([header, *(f"2024-03-21 10:00:07 {row}" for row in rows)])
    assert read(text, "client status bytes") == [("192.0.2.1", 200, 7)] * 2


def test_a_latency_may_begin_in_the_middle_of_a_log(read):
    assert read(f"{COMMON}\n" * 1000 + COMBINED + " rt=0.5", "agent latency")[-2:] == [
        ("", None),
        ("curl/8", 0.5),
    ]


@pytest.mark.parametrize(("variable", "seconds"), [("%D", 0.00025), ("%{ms}T", 0.25), ("%T", 250)])
def test_a_log_format_names_the_unit(read, variable, seconds):
    log_format = f'%h %l %u %t "%r" %>s %b "%{{Referer}}i" "%{{User-Agent}}i" {variable}'
    assert read(COMBINED + " 250", "agent latency", log_format=log_format) == [("curl/8", seconds)]


def test_a_field_names_the_unit(read):
    line = json.dumps(OBJECT | {"duration": 250})
    assert read(line, "latency") == [(None,)]
    assert read(line, "latency", fields={"latency": "duration:ms"}) == [(0.25,)]
    with pytest.raises(seamline.UsageError, match="latency=duration:ms"):
        read(line, "latency", fields={"latency": "duration"})


def test_durations():
    cases = {
        "250": 0.25,
        "+250": 0.25,
        "1,250": 1.25,
        "2,5": 0.0025,
        "2.5e2": 0.25,
        "1m30.5s": 90.5,
        "5 µs": 5e-6,
        "1.250": 0.00125,
        "0,250": 0.00025,
        "1.250.000": 1250,
        "1,250,000": 1250,
        "1.250 0.250 2.500": 0.004,
        **dict.fromkeys(["1 250", "1\u00a0250", "1\u202f250", "1'250", "1 250 ms"], 1.25),
        **dict.fromkeys(["1 250,5", "1.250,5", "1,250.5"], 1.2505),
    }
    cases |= {"1 2 3": 0.006} | dict.fromkeys(["", "-", "-1", "1 -1 3", "1 23", "5 apples", f"{EPOCH}000"])
    found = read_durations(spans_of([text.encode() for text in cases]), 10**6).tolist()
    assert [None if str(seconds) == "nan" else seconds for seconds in found] == list(cases.values())


@pytest.mark.parametrize("indent", [None, 2])
def test_an_export_is_read_object_by_object(read, write, indent):
    objects = [OBJECT | {"note": '}{ "\\' * (number % 3), "tags": [{"status": 1}]} for number in range(500)]
    text = json.dumps(objects, indent=indent)
    assert read("\ufeff" + text, COLUMNS) == [HIT] * 500
    (source,) = find_logs([write(text)])
    assert [
        json.loads(run.item(row)) for run in export_objects(source, 50) for row in range(run.size)
    ] == objects
    counts = seamline.traffic(write(text[:-30])).counts
    assert (counts["counted"], counts["rejected"]) == (499, 1)


def test_a_log_that_changes_format_is_the_same_in_any_splits(write):
    lines = [COMMON] * 400 + [
        ERROR,
        LOGS["caddy"],
        "\0" * 9 + COMMON,
        LOGS["haproxy over syslog"],
        LOGS["s3"],
    ] * 200
    sources, found = find_logs([write("\n".join(lines))]), []
    for grain in (1, 1e-4):
        with LocalEngine() as engine:
            engine.grain = grain
            parts = reader.open_files(engine, sources, reading := Reading(TrafficOptions()))(
                reading, None
            ).collect()
        found.append(
            [(len(parts) > 10), [int(size) for part in parts for size in part.hits.numbers["bytes"]]]
        )
        assert [line for part in parts for line in part.rejected_lines] == [ERROR.encode()] * 200
    assert found == [[False, [1234] * 1200], [True, [1234] * 1200]]


def test_explain_says_how_each_input_was_read(write, caplog):
    docker = json.dumps({"log": COMBINED + " rt=0.5\n", "stream": "stdout"})
    seamline.traffic([write(docker, "a.log"), write(LOGS["iis"], "b.log")], explain=True, zone="Europe/Paris")
    said = " ".join(caplog.text.split())
    assert "a.log: read as combined, inside Docker's json-file fields: $remote_addr - $remote_user [" in said
    assert "time: 2024-03-21T10:00:07Z client: 192.0.2.1 host: - method: GET path: /shop/7 query: a=b" in said
    assert "agent: curl/8 referrer: - latency: 0.5 s" in said
    assert "b.log: read as w3c fields: time=time, date=date, client=c-ip" in said
    assert "time: 2024-03-21T09:00:07Z (no zone written; taken as Europe/Paris)" in said


def test_a_parser_that_is_fed_lines_explains_once(caplog):
    parser = reader.Parser("feed", Reading(TrafficOptions(explain=True)))
    assert [parser.parse(lines_of(COMMON.encode()), reader.Tally(0)).size for _ in range(2)] == [1, 1]
    assert caplog.text.count("feed: read as combined") == 1


def test_an_input_format_allows_no_other(read):
    assert read(f"{COMMON}\n{LOGS['caddy']}\n{LOGS['syslog']}", COLUMNS, input_format="Common") == [HIT] * 2
    with pytest.raises(seamline.UsageError, match="one of alb, caddy"):
        read(COMMON, COLUMNS, input_format="apache2")


def test_a_folder_loses_its_bystanders_and_names_every_other_unreadable_file(write, tmp_path, caplog):
    caplog.set_level(logging.WARNING)
    notice = "Mar 21 00:00:00 web newsyslog[7]: logfile turned over\n"
    for name, content in {
        "access.log": COMMON,
        "site.log": ERROR,
        "README": "Logs.",
        "new.log": notice,
    }.items():
        write(content, name)
    assert seamline.traffic(str(tmp_path)).counts["read"] == 1
    for remark in (
        "site.log: skipped: a server's error",
        "README: skipped: text with no",
        "new.log: skipped: a rot",
    ):
        assert remark in caplog.text
    assert seamline.traffic(str(tmp_path / "new.log")).counts["read"] == 0
    with pytest.raises(seamline.SeamlineError, match=r"site\.log:1: not recognised"):
        seamline.traffic(str(tmp_path / "site.log"))
    for name in ("a.log", "b.log"):
        write("2024-03-21 10:00:07 INFO started\n", name)
    with pytest.raises(
        seamline.SeamlineError, match=r"(?s)2 files cannot be read; --skip.*a\.log:1.*b\.log:1"
    ):
        seamline.traffic(str(tmp_path))
