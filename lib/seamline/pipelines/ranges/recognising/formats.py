"""The formats of lists that have a name, as data: how each is known, how it is read, and samples.

Every sample holds 192.0.2.0/24 and 198.51.100.0/24, and nothing else.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

from seamline.pipelines.ranges.reading.entries import BAR, LEVEL_OR_LABEL, Grammar
from seamline.pipelines.ranges.recognising.columns import Columns
from seamline.pipelines.ranges.recognising.shapes import ListKind, Shape
from seamline.pipelines.ranges.recognising.spellings import ADDRESS

REGISTRY_COLUMNS = ("registry", "country", "type", "start", "value", "date", "status", "id")
EMULE_COLUMNS = ("range", "level", "name")


class ListSample(NamedTuple):
    text: str
    label: str | None = None  # the first entry's own
    selector: str = ""  # if it needs one


@dataclass(frozen=True)
class ListFormat:
    """It claims a file if a line has its `mark`, and most that are no `frame` are a `row`."""

    name: str
    shape: Shape
    mark: str
    row: str
    samples: tuple[ListSample, ...]
    frame: str = ""
    yields_to_header: bool = False  # a table with a header may have such rows too


_REGISTRY_ROW = r"^[\w-]+ *\| *[\w*]* *\| *(?:ipv4|ipv6|asn) *\|"
_PEER_GUARDIAN_ROW = (
    r"^(?![\d.]+\s*-\s*[\d.]+\s*,)(?![\da-fA-F]*:[\da-fA-F:]*:[\d.]+\s*-).*:"
    r"\s*(?:[\d.]{7,}\s*-\s*[\d.]+|\[[\w:.]+\]\s*-\s*\[[\w:.]+\])$"
)
_EMULE_RANGE = rf"^\s*(?={ADDRESS})[\w.:]+\s*-\s*[\w.:]+"
_EMULE = ListFormat(
    "emule",
    Shape(ListKind.EMULE, columns=Columns(0, label=2, names=EMULE_COLUMNS)),
    rf"{_EMULE_RANGE}(?:\s+,\s*\d{{1,3}}|,\s*0\d\d|(?<=\.0\d\d),\s*\d{{1,3}})\s*,|{_EMULE_RANGE}\s+,\s*\d{{3}}$",
    rf"^\s*{ADDRESS}",
    (
        ListSample(
            "192.000.002.000 - 192.000.002.255 , 000 , Lab, Inc\n"
            "198.051.100.000 - 198.051.100.255 , 127 , b\n203.000.113.000 - 203.000.113.255 , 128 , friend\n",
            "Lab, Inc",
        ),
    ),
    yields_to_header=True,
)
_PFX2AS_ROW = r"^[\da-fA-F.:]+(?P<delimiter>[\t ,;]) *\d{1,3}(?P=delimiter) *\d+(?:[_,]\d+)*$"
_ROA_ROW = r'^"?AS\d+"?(?P<delimiter>[\t,;]) *"?[\da-fA-F.:]+/\d+"?(?P=delimiter) *"?\d{1,3}\b'

COLUMNAR_FORMATS = (
    ListFormat(
        "registry",
        Shape(
            ListKind.REGISTRY, Grammar(counts=True), 0, BAR, Columns(3, 4, label=1, names=REGISTRY_COLUMNS)
        ),
        _REGISTRY_ROW,
        _REGISTRY_ROW,
        (
            ListSample(
                "2|test|20240101|3|19830101|20240101|+0000\ntest|*|ipv4|*|2|summary\n"
                "test|FR|asn|64496|1|20240101|assigned\ntest|FR|ipv4|192.0.2.0|256|20240101|assigned\n"
                "test|DE|ipv4|198.51.100.0|256|20240101|allocated\n",
                "FR",
            ),
        ),
        frame=r"^\d[\d.]* *\| *[a-z-]+ *\| *\d+ *\|",
    ),
    ListFormat(
        "peerguardian",
        Shape(ListKind.PEER_GUARDIAN, columns=Columns(1, label=0, names=("name", "range"))),
        _PEER_GUARDIAN_ROW,
        _PEER_GUARDIAN_ROW,
        (ListSample("Lab: east:192.0.2.0-192.0.2.255\nb:198.51.100.0-198.51.100.255\n", "Lab: east"),),
    ),
    _EMULE,
    # Without eMule's spaces or zeros, the number may be any column of a CSV file.
    replace(
        _EMULE,
        shape=replace(_EMULE.shape, allowed_level=LEVEL_OR_LABEL),
        mark=rf"{_EMULE_RANGE}\s*,\s*\d{{1,3}}\s*,",
        samples=(ListSample("192.0.2.0-192.0.2.255,100,lab\n198.51.100.0-198.51.100.255,0,b\n", "lab"),),
    ),
    ListFormat(
        "pfx2as",
        Shape(
            ListKind.TABLE,
            Grammar(joined=True),
            delimiter=ord("\t"),
            columns=Columns(0, 1, b"/", label=2, names=("address", "length", "asn")),
        ),
        _PFX2AS_ROW,
        _PFX2AS_ROW,
        (ListSample("192.0.2.0\t24\t64496_64497\n198.51.100.0\t24\t64498,64499\n", "64496_64497"),),
        yields_to_header=True,
    ),
    ListFormat(
        "rpki",
        Shape(
            ListKind.TABLE,
            delimiter=ord(","),
            columns=Columns(1, label=0, names=("asn", "prefix", "max_length", "trust_anchor", "expires")),
        ),
        _ROA_ROW,
        _ROA_ROW,
        (ListSample("AS64496,192.0.2.0/24,28,ripe\nAS64497,198.51.100.0/24,24,arin\n", "AS64496"),),
        yields_to_header=True,
    ),
)
