"""A line of each format in `catalogue`, with its values. A new format is not done without one."""

import json
from typing import Any, NamedTuple


class SampleLine(NamedTuple):
    formats: tuple[str, ...]  # each name that `--input-format` may give it
    text: str
    values: dict[str, Any]


_HIT: dict[str, Any] = {"time": "2024-03-21T10:00:07Z", "client": "192.0.2.1", "method": "GET"}
_HIT |= {"path": "/shop/7", "query": "a=b", "status": 404, "bytes": 1234}
_EPOCH = 1711015207
_STAMP, _ISO = "[21/Mar/2024:11:00:07 +0100]", "2024-03-21T10:00:07.000Z"
_TARGET = "/shop/7?a=b"
_REQUEST = f'"GET {_TARGET} HTTP/1.1"'
_HOST, _AGENT, _REFERRER = "shop.example", "curl/8.5 (x y)", "https://a.example/"
_ALL: dict[str, Any] = {"host": _HOST, "agent": _AGENT, "referrer": _REFERRER, "latency": 0.25}


def _sample(formats: str, text: str | dict[str, Any], also: str = "", **values: Any) -> SampleLine:
    """`also` names the optional fields that it has."""
    line = text if isinstance(text, str) else json.dumps(text)
    return SampleLine(
        tuple(formats.split()), line, _HIT | {name: _ALL[name] for name in also.split()} | values
    )


_COMMON = f"192.0.2.1 - ann {_STAMP} {_REQUEST} 404 1234"
_COMBINED = f'{_COMMON} "{_REFERRER}" "{_AGENT}"'
_BALANCED = f"{_ISO} app/lb/1 192.0.2.1:4711 10.0.0.1:80 0.010 0.200 0.040 404 502 99 1234"
_BALANCED += f' "GET https://{_HOST}:443{_TARGET} HTTP/1.1" "{_AGENT}" - -'
_ENVOY = f'[{_ISO}] {_REQUEST} 404 NR {{}}99 1234 250 249 "{{}}" "{_AGENT}" "id-1" "{_HOST}" "10.0.0.1:80"'
_ISTIO = _ENVOY + " outbound|80||shop 10.0.0.2:5000 10.0.0.3:80 192.0.2.1:4711 - default"
_PROXIED = f'404 - GET https {_HOST} "{_TARGET}" [Client 192.0.2.1] [Length 1234] [Gzip -]'
_HEADERS = {"User-Agent": _AGENT, "Referer": _REFERRER}

SAMPLES = (
    _sample("combined", _COMMON),
    _sample("combined", _COMBINED + " rt=0.250 urt=0.249", "agent referrer latency"),
    _sample(
        "combined", _COMBINED + " 99 0.250 [shop-80] [] 10.0.0.1:80 12 0.249 502", "agent referrer latency"
    ),
    _sample("combined", _COMBINED + ' 7 "shop@docker" "http://10.0.0.1:80" 250ms', "agent referrer latency"),
    _sample("vhost_combined", f"{_HOST}:443 {_COMBINED}", "host agent referrer"),
    _sample("alb", f"h2 {_BALANCED}", "host agent latency"),
    _sample("elb", _BALANCED, "host agent latency"),
    _sample(
        "s3",
        f"0a1b {_HOST} {_STAMP} 192.0.2.1 - 3E REST.GET.OBJECT k {_REQUEST} 404 NoSuchKey 1234 - 250 9"
        f' "{_REFERRER}" "{_AGENT}" -',
        "host agent referrer latency",
    ),
    _sample(
        "haproxy",
        "192.0.2.1:4711 [21/Mar/2024:10:00:07.000] in~ out/a 0/0/1/249/250 404 1234 - - ---- 1/1/0/0/0 0/0"
        f" {{{_AGENT}|{_REFERRER}}} {_REQUEST}",
        "agent referrer latency",
    ),
    _sample(
        "haproxy",
        f"192.0.2.1:4711 [21/Mar/2024:10:00:07.000] in out/a {_HOST} 0/0/1/249/250 404 1234 - - ----"
        f" 1/1/0/0/0 0/0 {_REQUEST}",
        "host latency",
    ),
    _sample(
        "uwsgi",
        f"[pid: 7|app: 0|req: 1/1] 192.0.2.1 () {{38 vars in 696 bytes}} [Thu Mar 21 10:00:07 2024]"
        f" GET {_TARGET} => generated 1234 bytes in 250 msecs (HTTP/1.1 404) 2 headers in 78 bytes",
        "latency",
    ),
    _sample(
        "uwsgi",
        f"[pid: 7|app: 0|req: 1/1] 192.0.2.1 () {{38 vars in 696 bytes}} [Thu Mar 21 10:00:07 2024]"
        f" GET {_TARGET} => generated 1234 bytes in 250000 micros (HTTP/1.1 404) 2 headers in 78 bytes",
        "latency",
    ),
    _sample(
        "cloudfront",
        "2024-03-21\t10:00:07\tFRA2\t1234\t192.0.2.1\tGET\td1.cloudfront.net\t/shop/7\t404"
        f"\t{_REFERRER}\tcurl/8\ta=b\t-\tError\tid==\t{_HOST}\thttps\t99\t0.250\t-\tTLSv1.3\tAES",
        "host referrer latency",
        agent="curl/8",
    ),
    _sample("envoy", _ENVOY.format("", "192.0.2.1"), "host agent latency"),
    _sample("istio", _ISTIO.format('via_upstream - "-" ', "-"), "host agent latency"),
    _sample("istio", _ISTIO.format('"-" ', "-"), "host agent latency"),
    _sample("istio", _ISTIO.format('"-" "-" ', "203.0.113.9"), "host agent latency"),
    _sample(
        "nginx-proxy-manager",
        f'{_STAMP} - 502 {_PROXIED} [Sent-to shop] "{_AGENT}" "{_REFERRER}"',
        "host agent referrer",
    ),
    _sample("nginx-proxy-manager", f'{_STAMP} {_PROXIED} "{_AGENT}" "{_REFERRER}"', "host agent referrer"),
    _sample(
        "squid",
        f"{_EPOCH}.000    250 192.0.2.1 TCP_MISS/404 1234 GET http://{_HOST}{_TARGET}"
        " - HIER_DIRECT/10.0.0.1 a/b",
        "host latency",
    ),
    _sample(
        "ltsv",
        f"host:192.0.2.1\ttime:{_STAMP}\treq:GET {_TARGET} HTTP/1.1\tstatus:404\tsize:1234\tvhost:{_HOST}"
        f"\tua:{_AGENT}\treferer:{_REFERRER}\treqtime:0.250",
        "host agent referrer latency",
    ),
    _sample(
        "logfmt",
        f"time={_ISO} ip=192.0.2.1 method=GET path={_TARGET} status=404 bytes=1234"
        f' ua="{_AGENT}" duration=250ms',
        "agent latency",
    ),
    _sample(
        "logfmt heroku",
        f'{_ISO} heroku[router]: at=info method=GET path="{_TARGET}" host={_HOST} fwd="192.0.2.1" dyno=web.1'
        " connect=1ms service=250ms status=404 bytes=1234",
        "host latency",
    ),
    _sample(
        "json",
        {"time": _ISO, "remote_addr": "192.0.2.1", "request": _REQUEST[1:-1], "status": "404"}
        | {"body_bytes_sent": "1234", "request_time": "0.250", "http_user_agent": _AGENT},
        "agent latency",
    ),
    _sample(
        "json caddy",
        {
            "ts": _EPOCH,
            "logger": "http.log.access",
            "msg": "handled request",
            "request": {"remote_ip": "192.0.2.1", "method": "GET", "host": _HOST, "uri": _TARGET}
            | {"headers": {name: [value] for name, value in _HEADERS.items()}},
        }
        | {
            "duration": 0.25,
            "size": 1234,
            "status": 404,
            "resp_headers": {"Date": [_ISO.replace("07", "08")]},
        },
        "host agent referrer latency",
    ),
    _sample(
        "json traefik",
        {
            "ClientHost": "192.0.2.1",
            "DownstreamContentSize": 1234,
            "DownstreamStatus": 404,
            "OriginStatus": 502,
        }
        | {"Duration": 250_000_000, "RequestHost": _HOST, "RequestMethod": "GET", "RequestPath": _TARGET}
        | {"StartUTC": _ISO, "request_User-Agent": _AGENT},
        "host agent latency",
    ),
    _sample(
        "json kong",
        {
            "started_at": _EPOCH * 1000,
            "client_ip": "192.0.2.1",
            "latencies": {"kong": 1, "proxy": 249, "request": 250},
            "service": {"host": "upstream.example", "path": "/", "created_at": 1},
            "request": {
                "method": "GET",
                "uri": _TARGET,
                "size": 99,
                "headers": {"host": _HOST, "user-agent": _AGENT},
            },
            "response": {"status": 404, "size": 1234},
        },
        "host agent latency",
    ),
    _sample(
        "json envoy",
        {"start_time": _ISO, "downstream_remote_address": "192.0.2.1:4711", "method": "GET", "path": _TARGET}
        | {
            "response_code": 404,
            "bytes_received": 99,
            "bytes_sent": 1234,
            "duration": 250,
            "authority": _HOST,
        },
        "host latency",
    ),
    _sample(
        "json cloudflare",
        {"ClientIP": "192.0.2.1", "ClientRequestMethod": "GET", "ClientRequestURI": _TARGET}
        | {"EdgeResponseBytes": 1234, "EdgeResponseStatus": 404, "EdgeStartTimestamp": _EPOCH * 10**9}
        | {"ClientRequestUserAgent": _AGENT, "ClientRequestReferer": _REFERRER},
        "agent referrer",
    ),
    _sample(
        "json",
        {
            "timestamp": _ISO,
            "httpRequest": {
                "remoteIp": "192.0.2.1",
                "requestMethod": "GET",
                "status": 404,
                "latency": "0.25s",
            }
            | {"requestUrl": f"https://{_HOST}{_TARGET}", "responseSize": "1234", "userAgent": _AGENT},
        },
        "host agent latency",
    ),
    _sample("csv", f"date,ip,request,status,bytes\n{_EPOCH},192.0.2.1,{_REQUEST},404,1234"),
    _sample(
        "csv gcs",
        '"time_micros","c_ip","cs_method","cs_uri","sc_status","cs_bytes","sc_bytes","time_taken_micros",'
        f'"cs_host","cs_referer","cs_user_agent"\n"{_EPOCH}000000","192.0.2.1","GET","{_TARGET}","404","99",'
        f'"1234","250000","{_HOST}","{_REFERRER}","{_AGENT}"',
        "host agent referrer latency",
    ),
    _sample(
        "csv hits",
        "time,client,method,path,query,section,status,bytes,latency\n"
        f"{_ISO},192.0.2.1,GET,/shop/7,a=b,/shop,404,1234,0.25",
        "latency",
    ),
    _sample(
        "w3c",
        "#Fields: date time c-ip cs-method cs-uri sc-status sc-bytes time-taken\n"
        f"2024-03-21 10:00:07 192.0.2.1 GET {_HOST}{_TARGET} 404 1234 250",
        "host",
    ),
    _sample(
        "w3c iis",
        "#Fields: date time cs-method cs-uri-stem cs-uri-query c-ip sc-status sc-substatus sc-bytes"
        " time-taken\n"
        "2024-03-21 10:00:07 GET /shop/7 a=b 192.0.2.1 404 0 1234 250",
        "latency",
    ),
    _sample(
        "w3c cloudfront",
        "#Fields: date time x-edge-location sc-bytes c-ip cs-method cs-uri-stem sc-status cs-uri-query"
        " time-taken\n"
        "2024-03-21\t10:00:07\tFRA2\t1234\t192.0.2.1\tGET\t/shop/7\t404\ta=b\t0.250",
        "latency",
    ),
)
