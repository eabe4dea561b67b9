"""The formats that are known by name, as data. `samples` has lines of each, with their values."""

from collections.abc import Mapping
from typing import NamedTuple


class Known(NamedTuple):
    """Patterns in nginx's notation. A variable is one word unless it is quoted or in brackets."""

    patterns: tuple[str, ...]
    rest: str = ""  # what `$rest` holds, of which a line may have any beginning


class Dialect(NamedTuple):
    """What the usual names do not say about one server's JSON, pairs or columns."""

    name: str
    signs: tuple[str, ...]  # the names that tell it
    keys: Mapping[str, str]  # a header's key counts even if the first lines lack it
    unit: str = ""  # of the latency


_COMMON = '$remote_addr - $remote_user [$time_local] "$request" $status $body_bytes_sent $rest'
COMBINED_REST = '"$http_referer" "$http_user_agent" "$http_x_forwarded_for"'
_BALANCED = (
    "$time_iso8601 $name $remote_addr:$remote_port $target $processing_times $status $number $number"
    ' $bytes_sent "$request" $rest'
)
_S3 = "$owner $host [$time_local] $remote_addr $who $id $kind.$operation $key {} $status $error"
_S3 += " $bytes_sent $rest"
_HAPROXY = (
    "$remote_addr:$remote_port [$time_local] $front $back {}$number/$number/$number/$number/$duration_ms"
    ' $status $bytes_sent $rest"$request'
)
_ENVOY = (
    '[$time_iso8601] "$request" $status $flags {}$number $bytes_sent $duration_ms $number'
    ' "$http_x_forwarded_for" "$http_user_agent" "$id" "$host" "$upstream"'
)
# If a socket follows the client, a field has been added before it.
_ISTIO = _ENVOY + " $cluster $upstream_local $local $remote_addr:$remote_port $no_socket"
_PROXY_MANAGER = (
    '[$time_local] {}$status - $request_method $scheme $host "$request_uri" [Client $remote_addr]'
    " [Length $body_bytes_sent] $rest"
)
_CLOUDFRONT = (
    "$date $time_iso8601 $edge $bytes_sent $remote_addr $request_method $distribution $uri $status"
    " $http_referer $http_user_agent $args $cookie $result $id $host $scheme $number $request_time"
    " $http_x_forwarded_for $tls"
)
_UWSGI = (
    "[$process] $remote_addr ($user) {$number vars in $number bytes} [$time_local]"
    " $request_method $request_uri => generated $bytes_sent bytes in"
)

PATTERNS = {
    "alb": Known((f"$type {_BALANCED}",), '"$http_user_agent"'),
    "elb": Known((_BALANCED,), '"$http_user_agent"'),
    "s3": Known(
        (_S3.format('"$request"'), _S3.format("$request_word")),
        '$size $duration_ms $turn "$http_referer" "$http_user_agent"',
    ),
    "haproxy": Known(  # it cuts a long line short
        (_HAPROXY.format("") + '"', _HAPROXY.format(""), _HAPROXY.format("$host ") + '"')
    ),
    "cloudfront": Known((_CLOUDFRONT.replace(" ", "\t"),)),  # its columns are fixed, so it needs no header
    "envoy": Known((_ENVOY.format(""),)),
    "istio": Known(
        tuple(
            map(_ISTIO.format, ('$details $termination "$failure" ', '"$failure" ', '"$mixer" "$failure" '))
        )
    ),
    "nginx-proxy-manager": Known(
        (_PROXY_MANAGER.format("$cache $upstream_status "), _PROXY_MANAGER.format("")),
        '$more"$http_user_agent" "$http_referer"',
    ),
    "squid": Known(
        (
            "$msec $duration_ms $remote_addr $result/$status $bytes_sent $request_method"
            " $request_uri $user $route/$peer",
        )
    ),
    "uwsgi": Known(
        tuple(
            f"{_UWSGI} {took} ($protocol $status)" for took in ("$duration_ms msecs", "$duration_us micros")
        )
    ),
    "combined": Known((_COMMON,), COMBINED_REST),
    "vhost_combined": Known((f"$host {_COMMON}",), COMBINED_REST),
}
# These have endless variants, whose patterns are derived from their lines.
COMMON_FAMILY = ("combined", "vhost_combined")
NICKNAMES = {"common": "combined", "main": "combined"}


def _headers(prefix: str, *names: str) -> dict[str, str]:
    return {
        field: prefix + name for field, name in zip(("agent", "referrer", "forwarded"), names, strict=False)
    }


DIALECTS = (
    Dialect(
        "caddy",
        ("ts", "request.uri"),
        {
            "client": "request.client_ip",
            "method": "request.method",
            "path": "request.uri",
            "latency": "duration",
        }
        | _headers("request.headers.", "User-Agent", "Referer", "X-Forwarded-For"),
        "s",
    ),
    Dialect(
        "traefik",
        ("RequestPath", "DownstreamStatus"),
        {"latency": "Duration", **_headers("request_", "User-Agent", "Referer")},
        "ns",
    ),
    Dialect(
        "kong",
        ("started_at", "request.uri"),
        {
            "time": "started_at",
            "path": "request.uri",
            "host": "request.headers.host",
            "latency": "latencies.request",
        }
        | _headers("request.headers.", "user-agent", "referer", "x-forwarded-for"),
        "ms",
    ),
    Dialect("envoy", ("start_time", "response_code"), {"time": "start_time", "latency": "duration"}, "ms"),
    Dialect("cloudflare", ("EdgeResponseStatus",), {}),
    Dialect("gcs", ("time_micros", "cs_uri"), {}),
    Dialect("cloudfront", ("x-edge-location",), {"latency": "time-taken"}, "s"),
    Dialect("iis", ("sc-win32-status",), {"latency": "time-taken"}, "ms"),
    Dialect("iis", ("sc-substatus",), {"latency": "time-taken"}, "ms"),
    Dialect("heroku", ("dyno", "fwd"), {"latency": "service"}),
    Dialect("hits", ("section", "latency"), {"latency": "latency"}, "s"),  # Seamline's own table
)
SYNTAXES = ("json", "ltsv", "logfmt", "csv", "w3c")
NAMES = tuple(dict.fromkeys([*PATTERNS, *NICKNAMES, *SYNTAXES, *(dialect.name for dialect in DIALECTS)]))
