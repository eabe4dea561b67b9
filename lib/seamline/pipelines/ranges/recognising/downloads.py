"""What a server sends in place of a list, and what is left of one that was cut off."""

import re
from typing import Any

from seamline.errors import SeamlineError, excerpt
from seamline.pipelines.ranges.recognising.head import has_content
from seamline.pipelines.ranges.recognising.shapes import STARTS_WITH_ADDRESS, first_line
from seamline.pipelines.ranges.recognising.spellings import LEAST_ADDRESS, has_no_host_bits
from seamline.pipelines.ranges.recognising.text_tables import TextTable

_MARKUP = re.compile(rb"(?i)\s*<(?:[!?]|html|head|body|h1|title|error)")
_CODE = re.compile(r'"?(\d{1,8})"?')
_COMPLAINT = re.compile(
    r"(?i)rate.?limit|too many|denied|forbidden|exceeded|try again|unauthori[sz]ed"
    r"|not (?:authori[sz]ed|allowed|found)|\b(?:is|been|was) (?:blocked|banned)|\byour? "
)
_PREFIX = re.compile(r"/\d+(?![.\d])")
_ERROR_LINES = 10  # an error has no more
_SHORT_PREFIX = re.compile(r"\s*([\da-fA-F.:\[\]]+)\s*/\s*([0-7])\s*")
_REPEATED_OCTET = re.compile(r"\s*(\d+)\.\d+\.\d+\.\d+-(\d+)")


def refuse_markup(head: bytes, where: str) -> None:
    if _MARKUP.match(head):
        raise SeamlineError(f"{where}:1: the file is an HTML or XML page, not a list of ranges")


def refuse_error_text(lines: list[str], table: TextTable | None, where: str) -> None:
    """An error may be a bare code, or may quote the address of whoever asked."""
    content = [line.strip() for line in lines if has_content(line)]
    if not 0 < len(content) <= _ERROR_LINES:
        return
    is_code = all((code := _CODE.fullmatch(line)) and int(code[1]) < LEAST_ADDRESS for line in content)
    entries = table.entries if table else sum(bool(STARTS_WITH_ADDRESS.match(line)) for line in content)
    is_lone = entries == 1 and not (table and table.header_line)
    is_sentence = bool(table and table.delimiter == " " and table.columns.first)
    is_complaint = any(_COMPLAINT.search(line.partition("#")[0]) for line in content)
    if any(_PREFIX.search(line) for line in content):
        is_error = is_sentence and is_complaint
    else:
        is_error = is_complaint or (is_sentence and bool(table and table.columns.action is None))
    if is_code or (is_lone and is_error):
        line = first_line(has_content, lines)
        raise SeamlineError(
            f"{where}:{line + 1}: this looks like the error of a failed download, and holds no range: "
            f"{excerpt(lines[line])} (if it is a list, give --input-format {'table' if table else 'list'})"
        )


def is_error_object(value: Any) -> bool:
    if not isinstance(value, dict):
        return False
    own = {name.lower(): inner for name, inner in value.items()}
    statuses = [str(own.get(name)).lower() for name in ("status", "code", "status_code", "statuscode")]
    has_failed = any(re.fullmatch(r"error|fail(?:ed|ure)?|[45]\d\d", status) for status in statuses)
    is_told = any(
        isinstance(own.get(name), str) and _COMPLAINT.search(own[name]) for name in ("message", "detail")
    )
    return bool(own.get("error") or own.get("errors")) or own.get("success") is False or has_failed or is_told


def is_cut_off(entry: str, has_line_end: bool) -> bool:
    """Whether a file's last entry is the start of a longer one, as `/2` is of `/24`."""
    if prefix := _SHORT_PREFIX.fullmatch(entry):
        address = re.sub(r"\b0+(?=\d+(?:\.|$))", "", prefix[1]) if "." in prefix[1] else prefix[1].strip("[]")
        return not has_no_host_bits(address, prefix[2])
    ends = None if has_line_end else _REPEATED_OCTET.fullmatch(entry)
    return bool(ends and ends[1].startswith(ends[2]))
