"""One hit, as each server and export writes it."""

import json
from datetime import UTC, datetime

import pytest

import seamline
from seamline.kernels.text import lines_of
from seamline.options import TrafficOptions
from seamline.pipelines.traffic.reading.hits import Reading
from seamline.pipelines.traffic.reading.parser import Parser
from seamline.sources.rejects import Tally

COLUMNS = "time client method section status bytes"
WHEN = datetime(2024, 3, 21, 10, 0, 7, tzinfo=UTC)
HIT = (WHEN, "192.0.2.1", "GET", "/shop", 404, 1234)
EPOCH = int(WHEN.timestamp())
REQUEST = "GET /shop/7?a=b HTTP/1.1"
COMMON = f'192.0.2.1 - - [21/Mar/2024:11:00:07 +0100] "{REQUEST}" 404 1234'
BALANCED = "2024-03-21T10:00:07.000000Z app/lb/1 192.0.2.1:4711 10.0.0.1:80 0.1 -1 0.1 404 - 99 1234"
BALANCED += ' "GET https://shop.example:443/shop/7 HTTP/1.1" "a b" - -'
HAPROXY = "192.0.2.1:4711 [21/Mar/2024:10:00:07.000] in~ out/a 0/0/1/2/3 404 1234 - - ---- 1/1/0/0/0 0/0"
HEADER = "remotehost,rfc931,authuser,date,request,status,bytes"
ROW = f"192.0.2.1,-,ann,{EPOCH},{REQUEST},404,1234"

LOGS = {
    "common": COMMON,
    "combined": COMMON + r' "-" "say \"hi\" \\"',
    "more fields": COMMON + ' "-" "agent" rt=0.1 up="a b"',
    "cut-off agent": COMMON + ' "-" "Mozil',
    "user with a space": COMMON.replace("- - ", "- ann lee "),
    "virtual host": f"shop.example:443 {COMMON}",
    "address as virtual host": f"10.0.0.1:80 {COMMON}",
    "syslog": f"Mar  1 10:00:07 web nginx[7]: {COMMON}",
    "compose": f"web-1  | {COMMON}",
    "compose in colour": f"\x1b[36mweb_1  |\x1b[0m {COMMON}",
    "kubernetes": f"2024-03-21T10:00:09.5Z stdout F {COMMON}",
    "syslog 5424": f"<190>1 2024-03-21T10:00:09Z web nginx 7 - - {COMMON}",
    "syslog 5424 with data": f'<190>1 2024-03-21T10:00:09Z web nginx 7 - [a b="c d"][e] {COMMON}',
    "docker with stamps": f"2024-03-21T10:00:09.5Z {COMMON}",
    "compose with stamps": f"web-1  | 2024-03-21T10:00:09.5Z {COMMON}",
    "kubectl": f"[pod/web-1/nginx] {COMMON}",
    "grep": f"logs/access.log.1:{COMMON}",
    "grep -Hn": f"logs/access.log.1:12:{COMMON}",
    "grep -n": f"12:{COMMON}",
    "virtual host in UTF-8": f"bücher.example:80 {COMMON}",
    "quoted virtual host": f'"shop.example" {COMMON}',
    "mapped client": f"::ffff:{COMMON}",
    "chain as client": f"203.0.113.9, {COMMON}",
    "bom and crlf": f"\ufeff{COMMON}\r\n\r",
    "alb": f"h2 {BALANCED}",
    "elb": BALANCED,
    "s3": f"0a1b files [21/Mar/2024:10:00:07 +0000] 192.0.2.1 - 3E REST.GET.OBJECT k"
    f' "{REQUEST}" 404 NoSuchKey 1234 - 7',
    "haproxy": f'{HAPROXY} "{REQUEST}"',
    "haproxy over syslog": f'Mar 21 10:00:08 lb haproxy[1]: {HAPROXY} {{a b|c}} {{}} "{REQUEST}"',
    "haproxy cut short": f'{HAPROXY} "GET /shop/7?a=bbbb',
    "iis, open quote": "#Fields: date time cs-method cs-uri-stem c-ip cs(User-Agent) sc-status sc-bytes\n"
    '2024-03-21 10:00:07 GET /shop/7 192.0.2.1 "Mozilla/5.0 404 1234',
    "iis": "#Software: IIS\n#Fields: date time cs-method cs-uri-stem c-ip cs(Cookie) sc-status sc-bytes\n"
    '2024-03-21 10:00:07 GET /shop/7 192.0.2.1 "a=1; b=2" 404 1234',
    "w3c with its date above": "#Date: 2024-03-21 00:00:00\n"
    "#Fields: time c-ip cs-method cs-uri sc-status sc-bytes\n"
    "10:00:07 192.0.2.1 GET /shop 404 1234",
    "cloudfront": "#Version: 1.0\n#Fields: date time sc-bytes c-ip cs-method cs-uri-stem sc-status\n"
    "2024-03-21\t10:00:07\t1234\t192.0.2.1\tGET\t/shop/7\t404",
    "csv": f"{HEADER}\n{ROW}",
    "csv without a header": ROW,
    "quoted csv": "\n".join('"' + line.replace(",", '","') + '"' for line in (HEADER, ROW)),
    "semicolons under a title": f"Export of today;;\n\n{HEADER.upper()}\n;;;;;;\n{ROW}".replace(",", ";"),
    "repeated header": f"{HEADER}\n{HEADER}\n{ROW}\n{HEADER}",
    "tsv": f"host\ttime\tmethod\turl\tresponse\tbytes\n192.0.2.1\t{EPOCH}000\tGET\t/shop\t404\t1234\t\t",
    "spreadsheet": "Date,Time,Client IP,Method,Path,Status Code,Size\n"
    '3/21/2024,10:00:07 AM,192.0.2.1,GET,/shop,404.0,"1,234"',
    "date beside a whole stamp": "date,timestamp,ip,request,status,bytes\n"
    f"2024-03-21,{EPOCH},192.0.2.1,{REQUEST},404,1234",
    "nginx json": json.dumps(
        {"time_local": "21/Mar/2024:10:00:07 +0000", "remote_addr": "192.0.2.1", "request": REQUEST}
        | {"status": "404", "body_bytes_sent": "1234"}
    ).replace("/", r"\/"),
    "caddy": json.dumps(
        {"ts": EPOCH + 0.0, "request": {"remote_ip": "192.0.2.1", "method": "GET", "uri": "/shop?a"}}
        | {"size": 1234, "status": 404, "resp_headers": {"Date": ["never"]}}
    ),
    "traefik": json.dumps(
        {
            "ClientHost": "192.0.2.1",
            "DownstreamContentSize": 1234,
            "DownstreamStatus": 404,
            "OriginStatus": 500,
        }
        | {
            "RequestMethod": "GET",
            "RequestPath": "/shop",
            "StartUTC": WHEN.isoformat(),
            "time": "2020-01-01T00:00:00",
        }
    ),
    "request and response objects": json.dumps(
        {"time": EPOCH, "request": {"ip": "192.0.2.1", "method": "GET", "path": "/shop", "size": 99}}
        | {"upstream": {"status": 500}, "response": {"status": 404, "size": 1234}}
    ),
    "json with a logger": json.dumps(
        {
            "ts": EPOCH,
            "logger": "http.server",
            "ip": "192.0.2.1",
            "request": REQUEST,
            "status": 404,
            "size": 1234,
        }
    ),
    "envoy json": json.dumps(
        {"start_time": WHEN.isoformat(), "downstream_remote_address": "192.0.2.1:4711", "method": "GET"}
        | {"path": "/shop", "response_code": 404, "bytes_received": 99, "bytes_sent": 1234}
    ),
    "cloudflare": json.dumps(
        {"ClientIP": "192.0.2.1", "ClientRequestMethod": "GET", "ClientRequestURI": "/shop"}
        | {"EdgeResponseBytes": 1234, "EdgeResponseStatus": 404, "EdgeStartTimestamp": EPOCH * 10**9}
    ),
}


@pytest.mark.parametrize("name", LOGS)
def test_a_format_is_recognised(read, name):
    assert read(LOGS[name], COLUMNS) == [HIT]


@pytest.mark.parametrize("name", LOGS)
def test_a_format_is_recognised_line_by_line(name):
    parser, tally = Parser(name, Reading(TrafficOptions())), Tally(0)
    runs = [lines_of(line) for line in LOGS[name].encode().splitlines(keepends=True)]
    assert [second for run in runs for second in parser.parse(run, tally).seconds] == [EPOCH]
    assert tally.counts["read"] == len(runs) == 1 + tally.counts["excluded"] + tally.counts["rejected"]


def test_formats_mix_in_one_run(write):
    paths = [write(text, f"{number}.log") for number, text in enumerate(LOGS.values())]
    result = seamline.traffic(paths, tables=["reports"])
    assert result.reports["hits"].to_pylist() == [len(LOGS)]
    assert result.counts["rejected"] == 0


@pytest.mark.parametrize(
    ("log_format", "line"),
    [
        ("combined", COMMON),
        (
            '$remote_addr $msec $upstream_status $status $bytes_sent "$request"',
            f'192.0.2.1 {EPOCH}.000 502, 502 : 200 404 1234 "{REQUEST}"',
        ),
        (
            '$remote_addr $msec $upstream_response_time : $status $bytes_sent "$request"',
            f'192.0.2.1 {EPOCH}.000 0.004 : 404 1234 "{REQUEST}"',
        ),
        ("haproxy", LOGS["haproxy cut short"]),
        ("CustomLog logs/access_log combined", COMMON),
        (r'CustomLog "|/bin/rotatelogs a 60" "%h %l %u %t \"%r\" %>s %b" env=!quiet', COMMON),
        ('%h %l %u %t "%r" %s %>s %b', COMMON.replace("404", "302 404")),
        ('%{X-Forwarded-For}i %l %u %t "%r" %>s %b', f"203.0.113.9, {COMMON}"),
        ("%h %l %u %{end}t %r %>s %b", COMMON.replace('"', "")),
        ("%{begin:sec}t %{end:sec}t %h %m %U %s %b", f"{EPOCH} {EPOCH + 9} 192.0.2.1 GET /shop 404 1234"),
        ("%{sec}t.%{msec_frac}t %h %m %U %s %b", f"{EPOCH}.000 192.0.2.1 GET /shop 404 1234"),
        ("%{%F}t %h %{%T}t %m %U %s %b", "2024-03-21 192.0.2.1 10:00:07 GET /shop 404 1234"),
        (
            "log_format main '$remote_addr - $remote_user ' # who's there\n"
            '    \'[$time_local] "$request" $status $body_bytes_sent\';  # and "what"',
            COMMON,
        ),
        (
            "$remote_addr $msec $status $bytes_sent $request $request_time",
            f"192.0.2.1 {EPOCH}.000 404 1234 {REQUEST} 0.1",
        ),
        (r'LogFormat "%h %l %u %t \"%r\" %>s %O \"%{Referer}i\"" mine', COMMON + ' "-"'),
        (r"%h %l %u %t \"%r\" %>s %b", COMMON),
        (
            "log_format main escape=default '$remote_addr - $remote_user [$time_local] '\n"
            "    '\"$request\" $status $body_bytes_sent';",
            COMMON,
        ),
        (
            '"$request" $status "$remote_addr" $time_local $bytes_sent',
            f'"{REQUEST}" 404 "192.0.2.1" 21/Mar/2024:10:00:07 +0000 1234',
        ),
        (
            "$msec|${status}|$bytes_sent|$remote_addr:$remote_port|$request",
            f"{EPOCH}.000|404|1234|192.0.2.1:80|{REQUEST}",
        ),
        (
            "$time_iso8601 $upstream_addr $remote_addr $request_method"
            " $scheme://$host$request_uri $status $bytes_sent",
            "2024-03-21T10:00:07+00:00 10.0.0.1:80, 10.0.0.2:80 192.0.2.1"
            " GET https://shop.example/shop/7 404 1234",
        ),
        (
            r"%{%d.%m.%Y %T}t.%{msec_frac}t %a\t%m %U%q 100%% %s %B",
            "21.03.2024 10:00:07.000 192.0.2.1\tGET /shop?a 100% 404 1234",
        ),
        (
            """log_format j escape=json '{"t":"$time_iso8601","who":"$remote_addr",'"""
            """ '"agent":"$http_user_agent",'"""
            """ '"r":"$request","s":$status,"b":$body_bytes_sent}';""",
            rf'{{"t":"2024-03-21T10:00:07Z","who":"192.0.2.1","agent":"\",\"r\":\"",'
            f'"r":"{REQUEST}","s":404,"b":1234}}',
        ),
    ],
)
def test_a_log_format_as_it_stands_in_a_config(read, log_format, line):
    assert read(line, COLUMNS, log_format=log_format) == [HIT]


def test_a_log_format_needs_a_time_and_a_request(read):
    with pytest.raises(seamline.UsageError, match="needs a time"):
        read(COMMON, COLUMNS, log_format="$remote_addr $status")


def test_a_time_format_needs_a_year(read):
    with pytest.raises(seamline.UsageError, match="has no year"):
        read("time,path\nMar 21 10:00:07,/a\n", "time", time_format="%b %d %T")


def test_fields_name_columns_and_keys(read):
    fields = {"time": "when", "client": "who.address", "request": "what", "status": "result", "bytes": "out"}
    line = {
        "when": EPOCH,
        "who": {"address": "192.0.2.1"},
        "what": REQUEST,
        "result": 404,
        "out": 1234,
        "size": 1,
    }
    assert read(json.dumps(line), COLUMNS, fields=fields) == [HIT]
    table = f"when,who.address,what,result,out\n{EPOCH},192.0.2.1,{REQUEST},404,1234"
    assert read(table, COLUMNS, fields=fields) == [HIT]
    with pytest.raises(seamline.UsageError, match="has no 'typo' for the client"):
        read(table, COLUMNS, fields=fields | {"client": "typo"})


def test_w3c_fields_may_change_mid_file(read):
    log = "#Fields: date time cs-uri-stem sc-status\n2024-03-21 10:00:07 /a 200\n"
    log += "#Fields: sc-status c-ip cs-uri-stem time date\n500 192.0.2.1 /b 10:00:07 2024-03-21\n"
    assert read(log, "time client section status") == [(WHEN, "-", "/a", 200), (WHEN, "192.0.2.1", "/b", 500)]


def test_joined_w3c_logs_may_differ_in_their_delimiter(read):
    part = "#Version: 1.0\n#Fields: date time cs-uri-stem sc-status\n{0}2024-03-21{1}10:00:07{1}/a{1}200\n"
    log = part.format("", " ") + part.format("#Remark: x\n", "\t") + part.format("", " ")
    assert read(log, "time section status") == [(WHEN, "/a", 200)] * 3


def test_a_quiet_day_in_a_w3c_log_stays_one_day(read):
    log = "#Date: 2024-03-21 00:00:00\n#Fields: time cs-uri\n00:10:00 /a\n23:30:00 /a\n"
    assert [time.day for (time,) in read(log, "time")] == [21, 21]


def test_a_trailing_forwarded_field_may_be_missing_though_it_is_the_client(read):
    line = COMMON.removeprefix("192.0.2.1 - - ")
    found = read(f'{line} "192.0.2.1"\n{line}', "client", log_format='%t "%r" %>s %b "%{X-Forwarded-For}i"')
    assert found == [("192.0.2.1",), ("-",)]


@pytest.mark.parametrize(("date", "later"), [("2024-02-29", "2024-03-21"), ("29-Feb-2024", "21-Mar-2024")])
@pytest.mark.parametrize("run", [1, 100])
def test_a_w3c_date_moves_on_at_midnight(date, later, run):
    times = ["01:00:00", "23:59:58", "00:00:01", "23:59:59", "00:00:02", "15:00:00", "09:00:00"]
    lines = [f"#Date: {date} 00:00:00", "#Fields: time cs-uri", *(f"{time} /a" for time in times)]
    lines += [f"#Date: {later} 07:00:00", "07:00:00 /a"]
    parser, tally = Parser("w3c", Reading(TrafficOptions())), Tally(0)
    runs = [lines_of("\n".join(lines[at : at + run]).encode()) for at in range(0, len(lines), run)]
    seconds = [int(second) for some in runs for second in parser.parse(some, tally).seconds]
    days = ["02-29", "02-29", "03-01", "02-29", "03-01", "03-01", "03-02", "03-21"]
    assert [f"{datetime.fromtimestamp(second, UTC):%m-%d %T}" for second in seconds] == [
        f"{day} {time}" for day, time in zip(days, [*times, "07:00:00"], strict=True)
    ]


@pytest.mark.parametrize("tail", ["- - -", '"-" "-" -', '"https://a.example/" "agent" -'])
def test_an_s3_operation_with_no_request_keeps_its_status(read, tail):
    line = (
        f"0a1b files [21/Mar/2024:10:00:07 +0000] 192.0.2.2 - 3E BATCH.DELETE.OBJECT k - 204 - 5 7 - - {tail}"
    )
    assert read(f"{line}\n{LOGS['s3']}", COLUMNS) == [(WHEN, "192.0.2.2", "-", "-", 204, 5), HIT]


def test_caddy_counts_a_failed_request_once(read):
    access = json.loads(LOGS["caddy"]) | {"logger": "http.log.access.log0"}
    error = {"ts": EPOCH, "logger": "http.log.error.log0", "request": access["request"], "status": 404}
    admin = {"ts": EPOCH, "logger": "admin.api", "method": "POST", "uri": "/load"}
    assert read("\n".join(map(json.dumps, [admin, error, access])), COLUMNS) == [HIT]


@pytest.mark.parametrize("name", ["syslog 5424", "docker with stamps", "compose with stamps", "kubectl"])
def test_a_prefix_is_no_virtual_host(read, name):
    assert read(LOGS[name], "host") == read(COMMON, "host")


def test_columns_that_look_like_a_missing_field_are_named(read, caplog):
    table = f"time,path,HTTP Status Text,Request Size,Size (B)\n{EPOCH},/a,200,9,12\n"
    assert read(table, "status bytes") == [(0, 0)]
    assert "if 'HTTP Status Text' holds it, give --field status=" in caplog.text
    assert "if 'Size (B)' holds it, give --field bytes=" in caplog.text


def test_a_second_csv_header_in_another_order_is_refused(read):
    with pytest.raises(seamline.SeamlineError, match="orders the columns differently"):
        read(
            f"time,url,status,bytes\n{EPOCH},/a,200,404\ntime,url,bytes,status\n{EPOCH},/a,404,200\n",
            "status",
        )


@pytest.mark.parametrize("name", ["virtual host", "alb", "elb"])
def test_hosts_lose_their_ports(read, name):
    assert read(LOGS[name], "host") == [("shop.example",)]


def test_an_unbracketed_ipv6_client_loses_its_port(read):
    assert read(LOGS["haproxy"].replace("192.0.2.1", "2001:DB8:0::1"), "client") == [("2001:db8::1",)]


def test_day_and_month_are_told_apart_by_any_line_or_refused(read):
    early = "time,path\n" + "01/03/2024 10:00:07,/a\n" * 5000
    assert read(early + "21/03/2024 10:00:07,/a\n", "time")[0] == (WHEN.replace(day=1),)
    with pytest.raises(seamline.SeamlineError, match="day and month"):
        read(early, "time")
    assert read(early, "time", time_format="%m/%d/%Y %T")[0] == (WHEN.replace(month=1, day=3),)


def test_a_spreadsheets_day_numbers_are_not_taken_for_seconds(read):
    with pytest.raises(seamline.SeamlineError, match="day number"):
        read("time,path\n45372.41675,/a\n", "time")


def test_a_zone_applies_only_to_stamps_without_one(read):
    assert read(LOGS["iis"], "time", zone="Europe/Paris") == [(WHEN.replace(hour=9),)]
    assert read(COMMON, "time", zone="Asia/Tokyo") == [(WHEN,)]


@pytest.mark.parametrize(
    "content",
    [
        "hello\n",
        "2024-03-21 10:00:07 INFO started\n",
        '{"time": 1711015207, "load": 3}\n',
        "a,b\n1,2\n",
        bytes(range(1, 256)),
    ],
)
def test_what_is_no_access_log_is_refused(read, content):
    with pytest.raises(seamline.SeamlineError, match=r"access\.log:1: not recognised"):
        read(content, "time")


@pytest.mark.parametrize("content", ["", "\n\n", HEADER, "#Fields: date time cs-uri-stem\n"])
def test_a_log_with_no_hits_is_empty(write, content):
    result = seamline.traffic(write(content))
    assert [len(table) for table in (result.reports, result.alerts, result.clients, result.networks)] == [
        0
    ] * 4
