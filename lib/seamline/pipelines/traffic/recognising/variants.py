"""Derives the pattern of a variant of Common or Combined from one line.

The request, status and size anchor it. The stamp lies before them, and the client is found by what the
other words are.
"""

import functools
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from seamline.kernels.compiled import kernel
from seamline.kernels.machine import byte
from seamline.kernels.machine import word as eight_bytes
from seamline.kernels.text import QUOTE, SLASH, SPACE, TAB, Array, Bytes, Ints, Spans, find, peek, read_number

_ANSWER = (
    rb'(?P<gap>[ \t|]+"?)(?P<status>\d{3})(?P<between>"?[ \t|]+(?:\d+\.\d+[ \t|]+)?"?)(?P<size>\d+|-)'
    rb'(?P<after>"?(?:[ \t|]|$))(?P<next>\S?)'
)
_QUOTED = re.compile(rb'"[A-Z][A-Z_-]* (?:[^"\\]|\\.)*+"' + _ANSWER)
_BARE = re.compile(rb'(?<![^\s|])[A-Z]+ (?!")\S+ HTTP/[\d.]+' + _ANSWER)
_APART = re.compile(  # the method and the target are fields of their own
    rb'(?<![^\s|])(?P<one>"?)[A-Z]+(?P=one)(?P<first_gap>[ \t|]+)(?P<two>"?)/[^\s"|]*(?P=two)'
    rb'(?P<version>[ \t|]+"?HTTP/[\d.]+"?)?' + _ANSWER
)
_LONGEST_FRONT = 2000
_BAR, _HTTP = ord("|"), int.from_bytes(b"HTTP", "little")
_ZEROS = bytes.maketrans(b"123456789", b"000000000")

# These see each digit as 0, so that lines that differ only in their numbers are worked out once.
_STAMPS = {
    r"\[[^\[\]]{0,30}(?:0[/ ,.-][^\[\]]{0,30}0:00|0{10})[^\[\]]{0,50}\]": "[$time_local]",
    r'"[^"]{0,30}0[/-][^"]{0,30}0:00:00[^"]{0,50}"': '"$time_local"',
    r"00/\w{3}/0000:00:00:00 [+-]0000": "$time_local",
    r"0000-00-00T00:00[^\s|]*": "$time_iso8601",
    r"0000[-/]00[-/]00 00:00:00[^\s|]*(?![^\s|]| [+-]00)": "$date $time_iso8601",
    r"0{10}\.000": "$msec",
}
_WORD = re.compile(r'([\s|]*)(?:"([^"]*)"|\[([^\]]*)\](?!:)|((?:[^\s",|]+, )*[^\s"|]+))(?![^\s|])')
_IPV4, _IPV6 = r"0{1,3}(?:\.0{1,3}){3}", r"(?i:[0a-f]{0,4}:[0a-f:]{0,34}:[0a-f.]{0,15})(?:%\w+)?"
_KINDS = {
    "none": r"-?",
    "time": r"00:00:00[0.]*",
    "address": rf"{_IPV4}|{_IPV6}|unix:",
    "socket": rf"(?:{_IPV4}|\[{_IPV6}\]):0+",
    "chain": rf"(?:[^\s,]+, ?)+(?:{_IPV4}|{_IPV6})",
    "number": r"[0.]+",
    "name": r"[\w*][\w.-]*(?::0+)?",
}
_ADDRESSES = ("address", "socket", "chain")


class Variant(NamedTuple):
    pattern: str
    client: int | None  # its place among the words


class _Word(NamedTuple):
    before: str  # the gap, and any opening mark
    text: str
    after: str
    kind: str


def may_have_variants(lines: Spans) -> Array:
    """Which lines have three digits after a quote or a version, so that junk costs no search."""
    found = np.zeros(lines.size, np.bool_)
    _find_statuses(*lines, found)
    return found


@kernel
def _find_statuses(data: Bytes, starts: Ints, ends: Ints, found: Array) -> None:
    for row in range(len(starts)):
        at, end = starts[row] + len("HTTP"), ends[row]
        while not found[row] and at < end:
            mark = find(data, at, end, QUOTE, SLASH)
            at = gap = mark + 1
            if mark < end and byte(data, mark) == SLASH:
                if eight_bytes(data, mark - 4) & 0xFFFF_FFFF != _HTTP:
                    continue
                gap = find(data, at, min(end, at + len("1.1")), SPACE, TAB)
            digits = gap
            while peek(data, digits, end) in (SPACE, TAB, _BAR):
                digits += 1
            first = digits + (peek(data, digits, end) == QUOTE)
            found[row] = digits > gap and read_number(data, first, end)[0] == first + 3


def variants_of(line: bytes) -> tuple[Variant, ...]:
    """Each likely reading of a line. Two with different clients mean that it alone does not tell."""
    found = _QUOTED.search(line) or (_BARE.search(line) if b" HTTP/" in line else None) or _APART.search(line)
    if not found or found.start() > _LONGEST_FRONT:
        return ()
    request = _request(found)
    between = (
        re.sub(rb"\d+\.\d+", b"$number", found["between"]) if b"." in found["between"] else found["between"]
    )
    is_followed = found["next"].isdigit()
    if is_followed and found["status"] == found["size"]:  # it may be an upstream's status
        between += b"$number "
    end = found["after"] if found["after"].strip(b'"') else found["after"] + b" "
    back = b"%s%s$status%s$body_bytes_sent%s$rest" % (request, found["gap"], between, end)
    # In other servers' formats, the word after the status is a flag or the size of the request.
    doubt = 0 if found["next"] in (b"", b'"') else 1 + (is_followed and found["size"] == b"-")
    return _derive(line[: found.start()].translate(_ZEROS), back, doubt)


def _request(found: re.Match[bytes]) -> bytes:
    if found.re is not _APART:
        return b'"$request"' if found.re is _QUOTED else b"$request"
    one, gap, two = found.group("one", "first_gap", "two")
    version = re.sub(rb"HTTP/[\d.]+", b"$protocol", found["version"] or b"")
    return one + b"$request_method" + one + gap + two + b"$request_uri" + two + version


@functools.lru_cache(4096)
def _derive(front: bytes, back: bytes, doubt: int) -> tuple[Variant, ...]:
    text = front.decode(errors="replace").lstrip(" \t\ufeff")
    body = text.rstrip(" \t|")
    stamps = ((re.search(rf"(?<![^\s|])(?:{shape})", body), name) for shape, name in _STAMPS.items())
    stamp, variable = next((pair for pair in stamps if pair[0]), (None, ""))
    if not stamp:
        return ()
    opening = body[: stamp.start()].rstrip(" \t|")
    before, after = _words(opening), _words(body[stamp.end() :])
    if before is None or after is None:
        return ()
    words = [*before, _Word(body[len(opening) : stamp.start()], variable, "", "stamp"), *after]
    variants = []
    for client in _clients([word.kind for word in words], len(before)):
        if doubt < (1 if client is None else 2 if client > len(before) else 3):
            patterns = _patterns(words, client, len(before))
            variants += [Variant(pattern + text[len(body) :] + back.decode(), client) for pattern in patterns]
    return tuple(variants)


def _words(text: str) -> list[_Word] | None:
    words, at = [], 0
    while at < len(text):
        if not (found := _WORD.match(text, at)):
            return None
        group, at = found.lastindex or 0, found.end()
        kind = next((kind for kind, shape in _KINDS.items() if re.fullmatch(shape, found[group])), "other")
        words.append(
            _Word(text[found.start() : found.start(group)], found[group], text[found.end(group) : at], kind)
        )
    return words


def _clients(kinds: Sequence[str], stamp: int) -> Sequence[int | None]:
    """The words that may be the client. Its usual place is before a dash for the ident, and the user."""
    usual = [at for at in range(stamp - 2) if kinds[at + 1] == "none"]
    for places in (usual, range(stamp), range(stamp + 1, len(kinds))):
        for kind in _ADDRESSES:
            if found := [at for at in places if kinds[at] == kind]:
                return found
        if places == range(stamp) and (named := [at for at in usual if kinds[at] == "name"]):
            return named[:1]
    if stamp == 3 and kinds[0] == "none":
        return [0]
    if stamp == 1 and kinds[0] == "name":
        return [0]
    return [None] if set(kinds) <= {"none", "number", "stamp"} else []


def _patterns(words: Sequence[_Word], client: int | None, stamp: int) -> Iterator[str]:
    names = [word.text if word.kind == "stamp" else "$field" for word in words]
    for at, word in enumerate(words):
        if at != client and (name := _variable(word, at, client, stamp)) and name not in names:
            names[at] = name
    ident = 0 if client is None else client + 1
    if client is not None:
        names[client] = "$remote_addr"
    has_dash = ident < stamp and words[ident].text == "-"
    for name in ("-", names[ident]) if has_dash and stamp - ident > 2 else ("-" if has_dash else "",):
        chosen = [name if name and at == ident else usual for at, usual in enumerate(names)]
        yield "".join(
            word.before + variable + word.after for word, variable in zip(words, chosen, strict=True)
        )


def _variable(word: _Word, at: int, client: int | None, stamp: int) -> str | None:
    """The field of a word that is neither client nor stamp."""
    if word.kind == "chain" or (word.kind == "address" and word.after):
        return "$http_x_forwarded_for"
    if at == 0 and client == 1 and stamp > 1 and word.kind in ("name", "address", "socket"):
        return "$host"
    is_user = at == stamp - 1 and client is not None and client < at
    is_domain = word.kind == "name" and re.search(r"\.[a-z]{2,}(?::0+)?$", word.text)
    return "$host" if is_domain and not is_user else None
