"""Wraps the lines of standard input as Docker's json-file driver does. They must hold no backslash."""

import sys

OPENING, CLOSING = b'{"log":"', b'\\n","stream":"stdout","time":"2024-03-01T10:00:00.123456789Z"}\n'

while lines := sys.stdin.buffer.read(1 << 20) + sys.stdin.buffer.readline():
    escaped = lines.removesuffix(b"\n").replace(b'"', b'\\"')
    sys.stdout.buffer.write(OPENING + escaped.replace(b"\n", CLOSING + OPENING) + CLOSING)
