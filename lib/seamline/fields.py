"""The fields of a hit. Options, recognisers, readers, cubes and the `hits` table all derive from this.

A field is read from the log (it has `aliases` or `variables`), is cut from the request, or is derived once
for each distinct value of its `source`. This module imports nothing heavy, because `--help` needs it.
"""

from __future__ import annotations

from collections.abc import Callable
from enum import Enum, auto
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from polars import Series

NONE = "-"
MOST_BYTES = 10**15 - 1
# The columns and keys that hold a line's own time in any log, the best first.
TIME_NAMES = """timestamp datetime ts time __REALTIME_TIMESTAMP msec time_utc timestamp_utc datetime_utc
    timestamp(ms) event_time log_time asctime time_local time_iso8601 timeMillis timeUnixNano
    request_timestamp start_time EdgeEndTimestamp TimeGenerated created_at epoch unix_time date date_local
    date_utc t.$date t"""


class FieldType(Enum):
    TIME = auto()
    TEXT = auto()
    COUNT = auto()  # a whole number, which is 0 where a hit has none
    LABEL = auto()  # text that a range list gives to the client


class NumberTest(NamedTuple):
    """A line whose number is outside the bounds is rejected."""

    cause: str
    low: int
    high: int


class TextTest(NamedTuple):
    """What the field's text looks like when a log is read rightly. It judges a reading, not a line."""

    cause: str
    pattern: str


def _or_dash(texts: Series) -> Series:
    return texts.replace("", NONE)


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
    test: NumberTest | TextTest | None = None
    is_required: bool = False  # whether a line that ends before it is no hit, if the format has it
    is_always_read: bool = False  # even when no result shows it
    is_column: bool = True  # of `hits`; the others only help to read those that are
    is_scope: bool = False  # for `--per`
    source: str = ""  # the field that it is derived from
    derive: Callable[[Series], Series] | None = None  # from the source's distinct texts, as results show them
    show: Callable[[Series], Series] = _or_dash  # from distinct texts as they were read


_HOST = r"(?:[\w.*-]*|\[[\da-fA-F:.]+\])(?::\d+)?"
_PEER = r"(?:\[?[\da-fA-F]*:[\da-fA-F:.]+(?:%\w+)?\]?(?::\d+)?|[\w.-]+(?::\d+)?|unix:\S*)"
_PEERS = rf"(?:{_PEER}(?:,[ +]*{_PEER})*)?"

# In the order of the columns of `hits`. Where two fields share a name, the earlier one takes it.
_DECLARED = (
    HitField(
        "time",
        FieldType.TIME,
        aliases=f"EdgeStartTimestamp StartUTC StartLocal time_iso8601 time_local {TIME_NAMES}",
        variables="$time_iso8601 $time_local $msec %t %{}t",
        is_required=True,
        is_always_read=True,
    ),
    HitField("date", aliases="date date_local date_utc day", is_required=True, is_column=False),
    HitField(
        "client",
        aliases="""remote_addr remotehost request.remote_ip request.remote_addr remote_ip remote_address c-ip
            ClientIP ClientHost client client_addr client_address ip ip_address source.ip source.address
            src_ip httpRequest.remoteIp httpRequest.clientIp downstream_remote_address client_port remote
            peer""",
        variables="""$remote_addr %a %h %{c}a %{c}h $realip_remote_addr $proxy_protocol_addr
            $http_cf_connecting_ip %{cf-connecting-ip}i $http_x_real_ip %{x-real-ip}i $http_x_forwarded_for
            %{x-forwarded-for}i""",
        test=TextTest("the client is not an address, a host name or a socket", _PEERS),
        is_required=True,
        is_scope=True,
    ),
    HitField(
        "forwarded",
        aliases="""http_x_forwarded_for x_forwarded_for forwarded_for forwarded xff s-xff cs(X-Forwarded-For)
            request.headers.X-Forwarded-For request_X-Forwarded-For RequestHeaders.x-forwarded-for""",
        variables="$http_x_forwarded_for %{x-forwarded-for}i $proxy_add_x_forwarded_for",
        test=TextTest("the forwarded-for field is not a list of addresses", _PEERS),
        is_column=False,
    ),
    HitField("network", FieldType.LABEL, source="client", is_scope=True),
    HitField(
        "host",
        aliases="""x-host-header ClientRequestHost RequestHost cs-host http_host vhost virtual_host
            server_name host domain_name url.domain domain authority""",
        variables="$host $http_host %{host}i %V $server_name %v",
        test=TextTest("the host is not a host name", f'"?{_HOST}"?'),
        is_scope=True,
        show=_bare_host,
    ),
    HitField(
        "request",
        aliases="request request_line http_request first_line",
        variables="$request %r $request_word",
        is_required=True,
        is_always_read=True,
        is_column=False,
    ),
    HitField(
        "method",
        aliases="""method request_method http_method cs-method ClientRequestMethod http.request.method
            httpRequest.requestMethod verb""",
        variables="$request_method %m",
        test=TextTest("the method is not a token", r"[A-Za-z_-]*"),
        is_required=True,
    ),
    HitField(
        "path",
        aliases="""request_uri cs-uri-stem ClientRequestURI ClientRequestPath RequestPath uri path url cs-uri
            request_url url.original url.path http.url http.path httpRequest.requestUrl uri_stem endpoint
            resource section""",
        variables="$request_uri $uri $document_uri %U",
        is_required=True,
        is_always_read=True,
    ),
    HitField("section", is_scope=True),
    HitField(
        "status",
        FieldType.COUNT,
        aliases="""status status_code sc-status EdgeResponseStatus DownstreamStatus elb_status_code
            response_status response_code http_status http.status_code http.response.status_code
            httpRequest.status response code""",
        variables="$status %>s %s",
        resembles=r"statu|httpcode",
        of_response=True,
        test=NumberTest("the status is not a status code", 0, 999),
        is_required=True,
        is_always_read=True,
    ),
    HitField(
        "bytes",
        FieldType.COUNT,
        aliases="""body_bytes_sent bytes_sent bytes sc-bytes EdgeResponseBytes DownstreamContentSize
            sent_bytes size response_size response_bytes http.response.body.bytes httpRequest.responseSize
            bytes_out EdgeResponseBodyBytes body_bytes content_length length""",
        variables="$body_bytes_sent %b %B $bytes_sent %O",
        resembles=r"^(?!req|cs|clientreq).*(?:byte|size|octet)(?!s?(?:in$|read|rec))",
        of_response=True,
        test=NumberTest("the size is not a number of bytes", 0, MOST_BYTES),
        is_required=True,
        is_always_read=True,
    ),
)

FIELDS = {field.name: field for field in _DECLARED}
LOGGED = tuple(field.name for field in _DECLARED if field.aliases or field.variables)
COLUMNS = tuple(field.name for field in _DECLARED if field.is_column)
SCOPES = tuple(field.name for field in _DECLARED if field.is_scope)
# What hits can be grouped by. Time is cut into intervals, and bytes are summed.
GROUPS = tuple(name for name in COLUMNS if name not in ("time", "bytes"))
