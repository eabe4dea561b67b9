"""Each envelope as its writer puts it on."""

import csv
import io
import json

STAMP = "2024-03-21T10:00:09.500000000Z"
ISO = "2024-03-21T11:00:09.5+01:00"


def csv_row(*cells):
    text = io.StringIO()
    csv.writer(text, lineterminator="").writerow(cells)
    return text.getvalue()


CARRIED = {
    "nuls": lambda line: "\0" * 5000 + line,
    "colours": lambda line: f"\x1b[1;32m{line[:9]}\x1b[0m{line[9:]}\x1b[K",
    "cri": lambda line: f"{STAMP} stdout F {line}",
    "syslog": lambda line: f"Mar  1 10:00:07 web nginx[7]: {line}",
    "syslog from an address": lambda line: f"<134>Mar 21 10:00:07 10.0.0.9 nginx: {line}",
    "syslog with no host": lambda line: f"<134>Mar 21 10:00:07 haproxy[7]: {line}",
    "rsyslog": lambda line: f"{ISO} web nginx[7]: {line}",
    "syslog 5424": lambda line: f"<190>1 {ISO} web nginx 7 - - {line}",
    "syslog 5424 with data": lambda line: f'<190>1 {ISO} web nginx 7 - [a b="c d"][e] {line}',
    "docker with stamps": lambda line: f"{STAMP} {line}",
    "compose": lambda line: f"web-1  | {line}",
    "compose in colour": lambda line: f"\x1b[36mweb_1  |\x1b[0m {line}",
    "pm2": lambda line: f"0|shop  | {line}",
    "foreman": lambda line: f"10:00:09 web.1  | {line}",
    "kubectl": lambda line: f"[pod/web-1/nginx] {line}",
    "docker": lambda line: json.dumps({"log": line + "\n", "stream": "stdout", "time": STAMP}),
    "journald": lambda line: json.dumps({"__REALTIME_TIMESTAMP": "1711015209500000", "MESSAGE": line}),
}
WRAPPERS = CARRIED | {
    "logcli": lambda line: f'2024-03-21T10:00:09Z {{pod="web-1", stream="stdout"}}   {line}',
    "logcli with no labels": lambda line: f"2024-03-21T11:00:09+01:00 {{}} {line}",
    "grep": lambda line: f"logs/access.log.1:{line}",
    "grep -Hn": lambda line: f"access_log:12:{line}",
    "logger": lambda line: f"2024-03-21 10:00:09,471 - INFO - server.py - log - 88 - {line}",
    "logback": lambda line: f"2024-03-21 10:00:09.471 INFO  [http-1] shop.Access : {line}",
    "python": lambda line: f"INFO:werkzeug:{line}",
    "logstash": lambda line: json.dumps({"@timestamp": ISO, "path": "/var/log/a.log", "message": line}),
    "quotes": lambda line: f'"{line}"',
    "doubled quotes": lambda line: '"' + line.replace('"', '""') + '"',
}
