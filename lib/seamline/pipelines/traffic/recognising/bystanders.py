"""The files that lie beside access logs and are known to be none."""

import re
from os.path import basename

from seamline.kernels.text import Spans
from seamline.parse.envelopes.kinds import CARRIERS
from seamline.parse.envelopes.peeling import peel, wrapping_of

ROTATION_NOTICE = "a rotation notice"
NOTICE = re.compile(rb".{0,200}? newsyslog\[\d+\]: logfile (?:turned over|first created)")

_ERROR_NAME = re.compile(r"(?i)(?<![a-z])err(?:ors?)?(?:log)?(?![a-z])")
_ERROR_LINES = (
    rb"\d{4}/\d\d/\d\d \d\d:\d\d:\d\d(?: \[[a-z]+\] \d+#|(?: kid\d+)?\| )",  # nginx, Squid
    rb"\[\w{3} \w{3} +\d+ [\d:.]+ \d{4}\] \[",  # Apache
    rb"\d{4}-\d\d-\d\d [\d:.]+(?: \[[A-Z]+\] \[\d+\] |: \([\w/.]+\.c\.\d+\))",  # LiteSpeed, lighttpd
    rb"\[\d\d-\w{3}-\d{4} [^\]]+\] (?:PHP |[A-Z]+: )",  # PHP and its FPM
    rb"\d\d-\w{3}-\d{4} [\d:.]+ [A-Z]+ \[",  # Tomcat
    rb"\[[\d: .-]+\]\[\d+\]\[[a-z]+\]\[",  # Envoy
    rb'\{"level":"\w+","ts":[\d.]+,(?!"logger":"http\.log\.access)',  # Caddy
)
_ERROR_LINE = re.compile(b"|".join(_ERROR_LINES))
# Apache's stock ssl_request_log, which has no status and repeats the requests of ssl_access_log.
_CIPHER_LINE = re.compile(rb'\[[^\]]+\] \S+ (?:TLSv|SSLv|- )\S* ?\S+ ".*" [\d-]+$')
_TIME = re.compile(rb"\d:\d\d|(?<!\d)\d{10}|\d{8}[T_ -]?\d{6}")
_LINES_TO_LOOK_AT = 1000


def bystander(name: str, lines: Spans) -> str | None:
    """What a file is, if its first lines have no hit and show why."""
    sample = lines.take(slice(_LINES_TO_LOOK_AT))
    payload = peel(sample, wrapping_of(sample, CARRIERS)).payload
    texts = [(sample.item(row), payload.item(row)) for row in range(sample.size) if sample.item(row).strip()]
    if all(NOTICE.match(line) for line, _ in texts):
        return ROTATION_NOTICE
    if not any(_TIME.search(lines.item(row)) for row in range(lines.size)):
        return "text with no time in it"
    if all(_CIPHER_LINE.match(inner) for _, inner in texts):
        return "Apache's log of ciphers"
    timed = [inner for _, inner in texts if _TIME.search(inner)]
    is_error_log = 2 * sum(bool(_ERROR_LINE.match(inner)) for inner in timed) > len(timed)
    return "a server's error log" if is_error_log or _ERROR_NAME.search(basename(name)) else None
