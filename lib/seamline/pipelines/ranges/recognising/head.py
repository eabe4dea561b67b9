"""The first lines of a text file, from which its shape is judged."""

import re

SAMPLE_LINES = 200
FILLER = ' \t,;|"'  # all that an empty row of a spreadsheet holds
HOST_NAME = re.compile(r"(?i)(?:[\w-]+\.)+[a-z]{2,}")
# What a spreadsheet saves for a formula that failed. A row that begins so is no comment.
FAILED_CELL = re.compile(r"#(?:N/A|NV|DIV/0!|REF!|VALUE!|NAME\?|NUM!|NULL!|WERT!|BEZUG!)(?:[,;|\t]|$)")
_INVISIBLE = " \u00a0\ufeff\u200b"
_COMMENT = re.compile(r"(?:^|\s)#|\s;|^; |^//")


def sample_lines(head: bytes) -> list[str]:
    """Every line from the top, until SAMPLE_LINES of them have had content."""
    lines, left = [], SAMPLE_LINES
    for raw in head.splitlines():
        lines.append(raw.decode(errors="replace").strip(_INVISIBLE).rstrip())
        left -= has_content(lines[-1])
        if not left:
            break
    return lines


def has_content(line: str) -> bool:
    is_comment = line.lstrip().startswith(("#", ";", "//")) and not FAILED_CELL.match(line)
    return bool(line.strip(FILLER)) and not is_comment


def without_comment(line: str) -> str:
    return _COMMENT.split(line, maxsplit=1)[0]


def has_quotes(lines: list[str]) -> bool:
    return any('"' in without_comment(line) for line in lines)
