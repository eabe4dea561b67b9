"""What entries look like, what columns are called, and the words for allowing and denying."""

import re
from ipaddress import IPv4Network, ip_network

from seamline.parse.names import plain_name

# Loose on purpose: a mistyped address must count as data, so that it is reported and not skipped as a title.
ADDRESS = r"\[?(?:\d+\.\d+\.(?!\d{4}\b(?!\.))\d+|\d+\.(?:\d+\.)?\*|[\da-fA-F:]*::|(?:[\da-fA-F]{1,4}:){3})"
_ENTRY = re.compile(ADDRESS + r"[\w.:*\]]*(?:\s*[-/\u2013]\s*[\w.:\[\]]*|\s+" + ADDRESS + r"\S*)?")
_MISTYPED = re.compile(
    rf"""(?:[-*+>'`!.(\u2022]\s*|[a-zA-Z]){ADDRESS}\S*  # behind a bullet, a quote or a stray letter
    | \d{{1,3}}(?:\.[\d*xX]{{1,3}}){{1,3}}(?<=[xX])     # 10.0.x.x
    | \d{{1,3}}(?:\.\d{{1,3}})?/\d\d?                   # 172.16/12
    | \d{{1,3}}\.\d{{1,3}}\.                            # cut short
    | (?=.*\d[.,]+\d|\d)\w{{1,4}}(?:[.,]+\w{{1,4}}){{3}}(?:/\w+)?(?<!\.[a-z]{{3}})  # a slip in one octet
    | \w{{4}}:[\w:]+/\d+ | \w{{1,5}}(?::\w{{1,5}})*::[\w:]*\d[\w:/]*            # 2001:db8/32
    """,
    re.VERBOSE,
)
# From /8 to /30. The two longer masks are plausible as last addresses.
NETMASK = "|".join(re.escape(str(IPv4Network((0, length)).netmask)) for length in range(8, 31))
# A netmask follows a unicast address. After one at either end of the space, the same text is a last address.
UNICAST = r"0*(?:[1-9]\d?|1\d\d|2[01]\d|22[0-3])(?:\.\d+){3}"
LEAST_ADDRESS = 1 << 24  # smaller integers lie in 0.0.0.0/8, and are sooner counts or error codes

_NOUN = r"(?:ip(?:v[46])?|addr(?:ess)?|adresse|range|num(?:ber)?|int(?:eger)?|network|decimal|long)*"
_FIRST = "first|start(?:ing)?|begin|from|low(?:er)?|min|von|anfang|erste|d[eé]but|desde|inici(?:o|al)|van"
_LAST = "last|end(?:ing)?|to|stop|high|upper|max|bis|ende|letzte|fin(?:al)?|hasta|fim|tot"
FIRST = re.compile(rf"{_NOUN}(?:{_FIRST}){_NOUN}")
LAST = re.compile(rf"{_NOUN}(?:{_LAST}|broadcast){_NOUN}")
WHOLE = re.compile(
    r"(?:client|remote|ip(?:v[46])?|addr(?:ess)?|range|network|net|cidr|prefix|subnet|block)+(?:e?s)?"
)
PARTY = re.compile(r"(?:ip)?(?:src|source|dst|dest(?:ination)?)(?:ip|addr(?:ess)?)?")
LENGTH = re.compile(r"(?:sub)?(?:net)?mask(?:bits)?|(?:prefix|cidr|mask)(?:len|length|size)?|length|len|bits")
MAX_LENGTH = re.compile(r"max(?:imum)?(?:prefix)?len(?:gth)?")
COUNT = re.compile(r"num(?:berof)?(?:addresses|ips)|(?:address|ip)count")
COUNT_AFTER_FIRST = re.compile("count")  # beside `ip`, it would count hits

ACTION, MATCH, NO_MATCH = "action", "match", "nomatch"
ALLOWING = frozenset(["allow", "allowed", "permit", "accept", "pass", "ok", "allowlist", "whitelist"])
ALLOWING |= {"require"}  # Apache's, and its `Require not`
DENYING = frozenset(
    ["deny", "denied", "drop", "reject", "discard", "block", "blocked", "denylist", "blocklist", "blacklist"]
) | {"not"}


def is_range_name(name: str) -> bool:
    return any(pattern.fullmatch(plain_name(name)) for pattern in (FIRST, LAST, WHOLE))


def speaks_of_addresses(name: str) -> bool:
    """As `ip_from` does. A bare `start` is as likely a time."""
    return bool(re.search("ip|add?r|network", name.lower()))


def is_entry(cell: str) -> bool:
    return bool(_ENTRY.fullmatch(cell))


def is_mistyped(text: str) -> bool:
    """Whether a text that `is_entry` does not know was still meant as one."""
    return bool(_MISTYPED.fullmatch(text))


def is_action(word: str) -> bool:
    return word.lower() in ALLOWING or word.lower() in DENYING


def has_no_host_bits(address: str, length: str) -> bool:
    try:
        return length.isdecimal() and bool(ip_network(f"{address}/{length}"))
    except ValueError:
        return False
