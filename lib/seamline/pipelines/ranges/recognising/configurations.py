"""The formats whose lines are statements: those of web servers, firewalls, routers and route collectors."""

import re
from ipaddress import IPv4Network

from seamline.pipelines.ranges.recognising.columns import Columns
from seamline.pipelines.ranges.recognising.formats import ListFormat, ListSample
from seamline.pipelines.ranges.recognising.shapes import ListKind, Shape, Statements
from seamline.pipelines.ranges.recognising.spellings import ACTION

_START = r"(?:\d+\.|\[?[\da-fA-F]*:)"  # of what is meant as an address
_REMARK = r"\s*(?:#.*)?$"
_WORDS = r"[^.:]*$"  # so no address is among them


def _format(
    name: str, mark: str, label: str | None, statements: Statements, *samples: ListSample
) -> ListFormat:
    names = (*statements.fields, *([ACTION] if statements.exception else []))
    columns = Columns(
        0,
        label=names.index(label) if label else None,
        names=names,
        action=names.index(ACTION) if ACTION in names else None,
    )
    shape = Shape(ListKind.STATEMENTS, columns=columns, statements=statements)
    return ListFormat(name, shape, mark, statements.entry, samples, statements.frame)


def _setting(name: str) -> str:
    return rf'\s{name}=(?:"([^"]*)"|([^\s\]}};]+))'


_NGINX_ACCESS = _format(
    "nginx",
    r"^\s*(?:allow|deny|set_real_ip_from)\s+[^\s;]+\s*;",
    None,
    Statements(
        rf"^\s*(?:allow|deny|set_real_ip_from)\s+([^\s;]+)\s*;{_REMARK}",
        {ACTION: r"^\s*(\w+)"},
        rf"^\s*(?:(?:allow|deny)\s+(?:all|unix:)\s*;|(?:real_ip_\w+|satisfy)\s[^;]*;|[a-z][^;]*\{{|\}}){_REMARK}",
        catch_all=r"^\s*(?:allow|deny)\s+all\s*;",
        is_ordered=True,
    ),
    ListSample("deny 192.0.2.0/24; # lab\n  deny 198.51.100.0/24;\nallow all;\n"),
    ListSample(
        "set_real_ip_from 192.0.2.0/24;\nset_real_ip_from 198.51.100.0/24;\nreal_ip_header X-Real-IP;\n"
    ),
)
_NGINX_GEO = _format(
    "nginx",
    r"^\s*geo\s+\$.*\{",
    "value",
    Statements(
        rf"^\s*({_START}\S*)\s+[^;]+;{_REMARK}",
        {"value": r'^\s*\S+\s+"?([^;]*?)"?\s*;'},
        rf"^\s*(?:geo\s.*\{{|default\s[^;]*;|(?:ranges|proxy_recursive);|\}}){_REMARK}",
    ),
    ListSample('geo $site {\n  default 0;\n  192.0.2.0/24 "a b";\n  198.51.100.0/24 1;\n}\n', "a b"),
)
_APACHE_RULE = r"^\s*(?i:(?:allow|deny)\s+from|require\s+(?:not\s+)?ip)\s+"
_APACHE = _format(
    "apache",
    _APACHE_RULE + _START,
    None,
    Statements(
        rf"{_APACHE_RULE}([^#]*?){_REMARK}",
        {ACTION: r"(?i)^\s*(?:require\s+(not)|(\w+))"},
        r"(?i)^\s*(?:</?\w[^>]*>|order\s[a-z, ]+|satisfy\s+\w+|require\s+all\s+\w+"
        rf"|(?:allow|deny)\s+from\s+all){_REMARK}",
        parted_by=r"[\s,]+",
        catch_all=r"(?i)^\s*(?:allow|deny)\s+from\s+all\b",
    ),
    ListSample("Order allow,deny\nAllow from all\nDeny from 192.0.2.0/24  198.51.100.0/255.255.255.0\n"),
    ListSample(
        "<RequireAll>\n Require all granted\n Require not ip 192.0.2.0/24 198.51.100.0/24\n</RequireAll>\n"
    ),
)
_MIKROTIK = _format(
    "mikrotik",
    r"^\s*/ip(?:v6)?[ /]firewall[ /]address-list|\badd\s.*\b(?:list=.*\saddress=|address=.*\slist=)",
    "list",
    Statements(
        r'\badd\s(?:.*\s)?(?:address="?([^\s"\]};]+).*\slist=|list=.*\saddress="?([^\s"\]};]+))',
        {"list": _setting("list"), "comment": _setting("comment")},
        r"^\s*(?:/ip(?:v6)?[ /]firewall[ /]address-list\s*$|(?:/ip\S*\s(?:\S+\s){0,2}|:do \{\s*)?remove\s"
        r"[^.]*$|:(?:global|local|log|put|delay)\b)",
        left_out=r"\sdisabled=yes\b",
        continues=True,
    ),
    ListSample(
        '/ip firewall address-list\nremove [find list=bad]\nadd address=192.0.2.0/24 comment="a b" list=\\\n'
        "    bad\nadd address=203.0.113.0/24 disabled=yes list=bad\n"
        ":do { add list=bad address=198.51.100.0-198.51.100.255 } on-error={}\n",
        "bad",
    ),
)
_MIKROTIK_FILTER = _format(
    "mikrotik",
    r"^/routing filter (?:rule )?add ",
    "list",
    Statements(
        r'^/routing filter (?:rule )?add .*(?:\sprefix=|[ (]dst(?:==| in ))([^\s)"]+)',
        {"list": _setting("chain"), ACTION: r"(?:\saction=|\{\s*)(\w+)"},
        left_out=r"\sdisabled=yes\b",
    ),
    ListSample(
        '/routing filter add action=accept chain="IN" prefix=192.0.2.0/24\n'
        '/routing filter rule add chain=IN rule="if (dst==198.51.100.0/24) {accept}"\n',
        "IN",
    ),
)
_IPSET = _format(
    "ipset",
    rf"^\s*(?:ipset\s+(?:-\S+\s+)?)?(?:(?:add|-A)\s+\S+\s+{_START}|(?:create|-N)\s+\S+\s+(?:hash|bitmap):)",
    "set",
    Statements(
        r'^\s*(?:ipset\s+(?:-\S+\s+)?)?(?:add|-A)\s+\S+\s+(\S+)(?:\s+(?:"[^"]*"|[^\s.:"]+))*\s*$',
        {"set": r"(?:add|-A)\s+(\S+)", "comment": r'\scomment\s+"([^"]*)"'},
        r"^\s*(?:ipset\s+(?:-\S+\s+)?)?(?:create|flush|swap|destroy|-N|-F|COMMIT)\b",
        exception=r'^[^"]*\snomatch\b',
    ),
    ListSample(
        "create bad hash:net family inet maxelem 65536\nadd bad 192.0.2.0/24 timeout 60\n"
        'add bad 198.51.100.0/24 comment "see 203.0.113.1"\n',
        "bad",
    ),
)
_NFT = _format(
    "nft",
    r"^\s*(?:add (?:table|set|element) |(?:table \w+ \S+|define \w+ =|elements =) \{)",
    None,
    Statements(
        rf"^\s*(?:(?:add element [^{{]*|elements\s*=\s*|define \w+\s*=\s*)\{{)?\s*({_START}[^{{}}#]*?)"
        rf"[,\s]*\}}?;?{_REMARK}",
        frame=r"^\s*(?:\}|(?:add|flush|table|set|type|typeof|flags|auto-merge|size|timeout|counter|define"
        rf"|elements)\b){_WORDS}",
        rewrites={r"\s+(?:timeout|expires|counter|comment)\b.*": ""},
        parted_by=",",
    ),
    ListSample("add table inet t\nadd element inet t s {\n  192.0.2.0/24,\n  198.51.100.0/24,\n}\n"),
    ListSample(
        "table inet t {\n\tset s {\n\t\ttype ipv4_addr\n\t\tflags interval\n"
        "\t\telements = { 192.0.2.0/25, 192.0.2.128-192.0.2.255,\n"
        "\t\t\t198.51.100.0/24 timeout 1h }\n\t}\n}\n"
    ),
)
_LIST_OF_PREFIXES = r"ip(?:v6)? (?:prefix-list|ip(?:v6)?-prefix)"
_PREFIX_RULES = _format(
    "prefix-list",
    rf"^\s*(?:no |undo )?{_LIST_OF_PREFIXES} ",
    "list",
    Statements(
        rf"^\s*(?:{_LIST_OF_PREFIXES}\s+\S+\s+)?(?:(?:seq|index)\s+\d+\s+)?(?:permit|deny)\s+"
        r"(\S+/\d+|[^\s/]+ \d+)(?:\s+[a-z-]+ \d+)*\s*$",
        {"list": rf"{_LIST_OF_PREFIXES}\s+(\S+)", ACTION: r"\s*(permit|deny)\s+[\da-fA-F:]+[.:]"},
        # A bare deny of the default route is how generators write an empty list.
        rf"^\s*(?:!.*|end|exit|(?:no |undo )?{_LIST_OF_PREFIXES} \S+(?: description .*| \d+ entries)?"
        r"|.*\bdeny (?:0\.0\.0\.0|::)/0)\s*$",
        rewrites={" ": "/"},
    ),
    ListSample(
        "no ip prefix-list IN\n!\nip prefix-list IN seq 5 permit 192.0.2.0/24 le 28\n"
        "ip prefix-list IN permit 198.51.100.0/24\n",
        "IN",
    ),
    ListSample(
        "ip ip-prefix IN index 10 permit 192.0.2.0 24 less-equal 28\n"
        "ip ip-prefix IN permit 198.51.100.0 24\n",
        "IN",
    ),
)
_BLOCK_OF_PREFIXES = r"(?:prefix-(?:list|set)|route-filter-list|xpl ip(?:v6)?-prefix-list) [^\s/]+"
_PREFIX_BLOCKS = _format(
    "prefix-list",
    rf"^\s*(?:set policy-options prefix-list |prefix \{{|\w[\w ]* = \[$|{_BLOCK_OF_PREFIXES}(?: \{{)?$)",
    "list",
    Statements(
        rf"^\s*(?:set policy-options prefix-list \S+\s+|prefix\s+)?({_START}[^\s,;{{+]*(?: \d+)?)"
        r"(?:\+|\{\d+,\d+\}|\s+(?:[gl]e|eq|exact|(?:or)?longer|upto|type|mask-length-range|prefixlen"
        r"|prefix-length-range|greater-equal|less-equal)\b(?:[^.:]|\.\.)*)?[,;]?\s*$",
        {"list": r"prefix-list (\S+)"},
        rf"^\s*(?:[a-z-]+(?: [^\s/]+)? \{{|\}}|replace:|(?:no |delete )?{_BLOCK_OF_PREFIXES}"
        r"|end-(?:set|list)|\];|\w[\w ]* = \["
        r"|!\s*(?:[a-zA-Z][^:]*)?|begin|exit|commit|/routing-policy|/?configure [a-z -]+)\s*$",
        rewrites={" ": "/"},
    ),
    ListSample('begin\nprefix-list "IN"\n prefix 192.0.2.0/24 exact\n prefix 198.51.100.0/24 longer\nexit\n'),
    ListSample("xpl ip-prefix-list IN\n  192.0.2.0 24 le 28,\n  198.51.100.0 24\nend-list\n"),
    ListSample("policy-options {\nreplace:\n prefix-list IN {\n  192.0.2.0/24;\n  198.51.100.0/24;\n }\n}\n"),
    ListSample(
        "set policy-options prefix-list IN 192.0.2.0/24\nset policy-options prefix-list IN 198.51.100.0/24\n",
        "IN",
    ),
    ListSample("prefix-set IN\n 192.0.2.0/24 le 28,\n 198.51.100.0/24\nend-set\n"),
    ListSample("define IN = [\n    192.0.2.0/24{24,28},\n    198.51.100.0/24\n];\n"),
)
_WILDCARDS = {re.escape(str(IPv4Network((0, length)).hostmask)): length for length in range(1, 33)}
_ACCESS_RULE = r"^\s*(?:access-list \S+\s+(?:extended\s+)?)?(?:(?:seq )?\d+\s+)?(?:permit|deny)\s+"
_ANY = r"any(?:\s+any)?(?:\s+log\S*)?\s*$"
_ACCESS_LIST = _format(
    "access-list",
    rf"{_ACCESS_RULE}(?:ip\s+(?:any\s+)?)?[\d.]+\s+(?:{'|'.join(_WILDCARDS)})(?:\s|$)",
    "list",
    Statements(
        rf"{_ACCESS_RULE}(?:ip\s+any\s+(?:host\s+)?([\d.]+(?:\s+[\d.]+)?)"
        r"|(?:ip\s+)?(?:host\s+)?([\d.]+(?:\s+[\d.]+)?)(?:\s+any)?)(?:\s+log\S*)?\s*$",
        {"list": r"access-list (\S+)", ACTION: r"\b(permit|deny)\s"},
        r"^\s*(?:!.*|end|exit|(?:no )?(?:ip )?access-list (?:standard |extended )?\S+"
        rf"|(?:access-list \S+\s+|\d+\s+)?remark\b.*)\s*$|{_ACCESS_RULE}(?:ip\s+)?{_ANY}",
        # A mask with gaps is no range, and is left to fail as a prefix length.
        rewrites={rf"\s+{mask}$": f"/{length}" for mask, length in _WILDCARDS.items()} | {r"\s+": "//"},
        catch_all=rf"{_ACCESS_RULE}(?:ip\s+)?{_ANY}",
        is_ordered=True,
    ),
    ListSample(
        "no access-list 10\naccess-list 10 remark see 203.0.113.1\n"
        "access-list 10 permit 192.0.2.0 0.0.0.255\naccess-list 10 permit 198.51.100.0 0.0.0.255\n"
        "access-list 10 deny any\n",
        "10",
    ),
    ListSample(
        "ip access-list extended BAD\n 10 deny ip 192.0.2.0 0.0.0.255 any log\n"
        " 20 deny ip host 192.0.2.7 any\n 30 deny ip any 198.51.100.0 0.0.0.255\n 40 permit ip any any\n"
    ),
)
_AFTER_PATH = r"\|(?:IGP|EGP|INCOMPLETE)\|"
_BGPDUMP = _format(
    "bgpdump",
    r"^(?:TABLE_DUMP|BGP4MP)\w*\|",
    "asn",
    Statements(
        r"^(?:TABLE_DUMP|BGP4MP)\w*\|[^|]*\|(?:[AB](?:\|[^|]*){2}\|([^|]+)\||W(?:\|[^|]*){2}\|([^|]+))",
        {
            name: rf"^(?:[^|]*\|){{{place}}}([^|]*)"
            for place, name in enumerate(["type", "time", "kind", "peer", "peer_as", "prefix"])
        }
        | {"path": rf"\|([^|]*){_AFTER_PATH}", "asn": rf"[| ]([^| ]+){_AFTER_PATH}"},
        r"^BGP4MP\w*\|[^|]*\|STATE\|",
        left_out=r"^[^|]*\|[^|]*\|W\|",
    ),
    ListSample(
        "TABLE_DUMP2|1700000000|B|203.0.113.1|64496|192.0.2.0/24|64496 64497|IGP|203.0.113.1|0|0||NAG||\n"
        "BGP4MP|1700000001|STATE|203.0.113.1|64496|1|2\nBGP4MP|1700000002|W|203.0.113.1|64496|10.0.0.0/8\n"
        "BGP4MP|1700000003|A|203.0.113.1|64496|198.51.100.0/24|64496|IGP|203.0.113.1|0|0||NAG||\n",
        "64497",
    ),
)
_ROA_ORIGIN = r"(?:\s+max(?:len)? \d+)?\s+(?:source-)?as \d+"
_ROA_RULES = _format(
    "rpki",
    rf"/\d+{_ROA_ORIGIN}",
    "asn",
    Statements(
        rf"^\s*(?:(?:route|roa)\s+)?(\S+){_ROA_ORIGIN}(?: expires \d+)?;?\s*$",
        {"asn": r"as (\d+)", "max_length": r"max(?:len)? (\d+)"},
        rf"^\s*(?:\}}|(?:roa[46]?|protocol|define)\b){_WORDS}",
    ),
    ListSample(
        "roa-set {\n  192.0.2.0/24 maxlen 28 source-as 64496\n  198.51.100.0/24 source-as 64497\n}\n", "64496"
    ),
    ListSample("route 192.0.2.0/24 max 28 as 64496;\nroute 198.51.100.0/24 max 24 as 64497;\n", "64496"),
)
_WITH_EXCEPTIONS = _format(
    "exceptions",
    rf"^\s*(?:!\s*(?:\d+\.\d+\.|[\da-fA-F]{{4}}:\w*:|::)|{_START}\S*\s+nomatch\b)",
    None,
    Statements(rf"^\s*!?\s*({_START}\S*)(?:\s+nomatch)?{_REMARK}", exception=r"^\s*!|^[^#]*\snomatch"),
    ListSample(
        "192.0.2.0/24\n! 192.0.2.7\n198.51.100.0/24\n198.51.100.7 nomatch\n", selector="#action=match"
    ),
)

STATEMENT_FORMATS = (
    _NGINX_ACCESS,
    _NGINX_GEO,
    _APACHE,
    _MIKROTIK,
    _MIKROTIK_FILTER,
    _IPSET,
    _NFT,
    _PREFIX_RULES,
    _PREFIX_BLOCKS,
    _ACCESS_LIST,
    _BGPDUMP,
    _ROA_RULES,
    _WITH_EXCEPTIONS,
)
