"""The fields of a hit. Options, recognisers, readers, cubes and the `hits` table all derive from this.

A field is read from the log (it has `aliases` or `variables`), is cut from the request, or is derived once
for each distinct value of its `source`. This module imports nothing heavy, because `--help` needs it.
"""

from __future__ import annotations

from collections.abc import Callable
from enum import Enum, IntEnum, auto
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from polars import Series

NONE = "-"
MOST_BYTES = 10**15 - 1
# The columns and keys that hold a line's own time in any log, the best first.
TIME_NAMES = """timestamp datetime ts time __REALTIME_TIMESTAMP msec time_utc timestamp_utc datetime_utc
    timestamp(ms) event_time log_time asctime time_local time_iso8601 timeMillis timeUnixNano
    request_timestamp start_time EdgeEndTimestamp TimeGenerated created_at epoch unix_time date date_local
    date_utc t.$date t iso_timestamp"""


class FieldType(Enum):
    TIME = auto()
    TEXT = auto()
    COUNT = auto()  # a whole number, which is 0 where a hit has none
    DURATION = auto()  # seconds, which are NaN or null where a hit has none
    LABEL = auto()  # text that a range list gives to the client


class Peer(IntEnum):
    """What a text is, as the name of a machine."""

    NEITHER = 0
    ABSENT = 1
    NAME = 2  # or a Unix socket
    ADDRESS = 3
    WITH_PORT = 4
    CHAIN = 5  # of proxies, ending in an address


# A test judges the reading of a sample. In a log whose reading has passed, only a NumberTest rejects lines.
class NumberTest(NamedTuple):
    """0 stands for none. Numbers above `high` and up to `most` are kept, but prove no reading."""

    cause: str
    low: int
    high: int
    most: int


class PeerTest(NamedTuple):
    cause: str
    allowed: tuple[Peer, ...]


class TextTest(NamedTuple):
    cause: str
    pattern: str


def _or_dash(texts: Series) -> Series:
    return texts.set(texts == "", NONE)


def _or_empty(texts: Series) -> Series:
    return texts.set(texts == NONE, "")


def _bare_host(hosts: Series) -> Series:
    return hosts.str.to_lowercase().str.replace(r"^-$|:\d+$", "")


class HitField(NamedTuple):
    name: str
    type: FieldType = FieldType.TEXT
    # Column names and JSON keys, the best first. Case and punctuation do not count; a nested key is its path.
    aliases: str = ""
    variables: str = ""  # of nginx and Apache, the best first
    resembles: str = ""  # a pattern for names that may hold it, where it would otherwise be 0 in silence
    of_response: bool = False  # which side of the exchange a nested key is best taken from
    test: NumberTest | PeerTest | TextTest | None = None
    is_required: bool = False  # whether a line that ends before it is no hit, if the format has it
    is_always_read: bool = False  # even when no result shows it
    is_column: bool = True  # of `hits`; the others only help to read those that are
    source: str = ""  # the field that it is derived from
    show: Callable[[Series], Series] = _or_dash  # from distinct texts as they were read


_ADDRESSES = (Peer.ABSENT, Peer.ADDRESS, Peer.WITH_PORT)
_NANOS = {
    1: "ns nanos nanoseconds",
    10**3: "us µs usec micros microsec microseconds",
    10**6: "ms msec millis milliseconds",
    10**9: "s sec secs seconds",
}
UNITS = {name: nanos for nanos, names in _NANOS.items() for name in names.split()}
_DURATIONS = (
    "request_time duration latency response_time request_duration time_taken elapsed elapsed_time took"
)
# The names of a latency that say its unit, in nanoseconds.
LATENCY_UNITS = {f"{name}_{unit}": nanos for name in _DURATIONS.split() for unit, nanos in UNITS.items()}
LATENCY_UNITS |= {"reqtime_microsec": UNITS["us"], "event.duration": UNITS["ns"]}
LATENCY_UNITS |= dict.fromkeys(["request_time", "reqtime", "rt"], UNITS["s"])
LATENCY_VARIABLES = {
    **dict.fromkeys(["$request_time", "$processing_times"], UNITS["s"]),
    **dict.fromkeys(["%D", "%{us}T", "$duration_us"], UNITS["us"]),
    **dict.fromkeys(["%{ms}T", "$duration_ms"], UNITS["ms"]),
    **dict.fromkeys(["%{s}T", "%T"], UNITS["s"]),
    "$duration_ns": UNITS["ns"],
    "$duration": 0,  # each value has its own, as in 12ms
}

# In the order of the columns of `hits`. Where two fields share a name, the earlier one takes it.
_DECLARED = (
    HitField(
        "time",
        FieldType.TIME,
        aliases=f"EdgeStartTimestamp StartUTC StartLocal time_iso8601 time_local {TIME_NAMES} started_at"
        " time_micros",
        variables="$time_iso8601 $time_local $msec %t %{}t",
        is_required=True,
        is_always_read=True,
    ),
    HitField(
        "date", aliases="date date_local date_utc day", variables="$date", is_required=True, is_column=False
    ),
    HitField(
        "client",
        aliases="""remote_addr remotehost request.remote_ip request.remote_addr remote_ip remote_address c-ip
            ClientIP ClientHost client client_addr client_address ip ip_address source.ip source.address
            src_ip httpRequest.remoteIp httpRequest.clientIp downstream_remote_address client_port remote
            peer""",
        variables="""$remote_addr %a %h %{c}a %{c}h $realip_remote_addr $proxy_protocol_addr
            $http_cf_connecting_ip %{cf-connecting-ip}i $http_x_real_ip %{x-real-ip}i""",
        test=PeerTest(
            "the client is not an address, a host name or a socket", (*_ADDRESSES, Peer.NAME, Peer.CHAIN)
        ),
        is_required=True,
    ),
    HitField(
        "forwarded",
        aliases="""http_x_forwarded_for x_forwarded_for forwarded_for forwarded xff s-xff cs(X-Forwarded-For)
            request.headers.X-Forwarded-For request_X-Forwarded-For RequestHeaders.x-forwarded-for
            headers.x-forwarded-for fwd""",
        variables="$http_x_forwarded_for %{x-forwarded-for}i $proxy_add_x_forwarded_for",
        test=PeerTest("the forwarded-for field is not a list of addresses", (*_ADDRESSES, Peer.CHAIN)),
        is_column=False,
    ),
    HitField("network", FieldType.LABEL, source="client"),
    HitField("subnet", source="client", show=lambda texts: texts),
    HitField(
        "host",
        aliases="""x-host-header ClientRequestHost RequestHost cs-host http_host vhost virtual_host
            server_name host domain_name url.domain domain authority headers.host""",
        variables="$host $http_host %{host}i %V $server_name %v",
        test=PeerTest("the host is not a host name", (*_ADDRESSES, Peer.NAME)),
        show=_bare_host,
    ),
    HitField(
        "request",
        aliases="request request_line http_request first_line req",
        variables="$request %r $request_word",
        is_required=True,
        is_always_read=True,
        is_column=False,
    ),
    HitField(
        "method",
        aliases="""method request_method http_method cs-method ClientRequestMethod http.request.method
            httpRequest.requestMethod verb request_verb""",
        variables="$request_method %m",
        test=TextTest("the method is not a token", r"[A-Za-z_-]*"),
        is_required=True,
    ),
    HitField(
        "path",
        aliases="""request_uri cs-uri-stem ClientRequestURI ClientRequestPath RequestPath uri path url cs-uri
            request_url url.original url.path http.url http.path httpRequest.requestUrl uri_stem endpoint
            uri_path x-envoy-origin-path resource section""",
        variables="$request_uri $uri $document_uri %U",
        is_required=True,
        is_always_read=True,
    ),
    HitField(
        "query",
        aliases="cs-uri-query query_string query args url.query uri_query request_query",
        variables="$args $query_string %q",
        show=_or_empty,
    ),
    HitField("section"),
    HitField("route", source="path"),
    HitField(
        "status",
        FieldType.COUNT,
        aliases="""status status_code sc-status EdgeResponseStatus DownstreamStatus elb_status_code
            response_status response_code http_status http.status_code http.response.status_code
            httpRequest.status c-status response code""",
        variables="$status %>s %s",
        resembles=r"statu|httpcode",
        of_response=True,
        test=NumberTest("the status is not a status code", 100, 599, 999),
        is_required=True,
        is_always_read=True,
    ),
    HitField(
        "bytes",
        FieldType.COUNT,
        aliases="""body_bytes_sent bytes_sent bytes sc-bytes EdgeResponseBytes DownstreamContentSize
            sent_bytes size response_size response_bytes http.response.body.bytes httpRequest.responseSize
            bytes_out EdgeResponseBodyBytes body_bytes response_length content_length length
            res.headers.content-length""",
        variables="$body_bytes_sent %b %B $bytes_sent %O",
        resembles=r"^(?!req|cs|clientreq).*(?:byte|size|octet)(?!s?(?:in$|read|rec))",
        of_response=True,
        test=NumberTest("the size is not a number of bytes", 0, MOST_BYTES, MOST_BYTES),
        is_required=True,
        is_always_read=True,
    ),
    HitField(
        "agent",
        aliases="""http_user_agent user_agent cs(User-Agent) ClientRequestUserAgent request_User-Agent
            request.headers.User-Agent headers.User-Agent user_agent.original httpRequest.userAgent
            c-user-agent agent ua""",
        variables="$http_user_agent %{user-agent}i",
        show=_or_empty,
    ),
    HitField(
        "referrer",
        aliases="""http_referer http_referrer referer referrer cs(Referer) cs(Referrer) ClientRequestReferer
            request_Referer request.headers.Referer headers.Referer http.request.referrer
            httpRequest.referer""",
        variables="$http_referer $http_referrer %{referer}i %{referrer}i",
        show=_or_empty,
    ),
    HitField("bot", source="agent", show=_or_empty),
    HitField(
        "latency",
        FieldType.DURATION,
        aliases=f"{' '.join(LATENCY_UNITS)} httpRequest.latency {_DURATIONS}",
        variables=" ".join(LATENCY_VARIABLES),
        of_response=True,
    ),
)

FIELDS = {field.name: field for field in _DECLARED}
LOGGED = tuple(field.name for field in _DECLARED if field.aliases or field.variables)
COLUMNS = tuple(field.name for field in _DECLARED if field.is_column)
# What hits can be grouped by. Time is cut into intervals, bytes are summed and latencies ranked.
GROUPS = tuple(name for name in COLUMNS if name not in ("time", "bytes", "latency"))
