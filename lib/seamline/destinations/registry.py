"""The kinds of destination, by the scheme of their names, and what each can do."""

from __future__ import annotations

import os
import pkgutil
import re
from collections.abc import Callable, Collection
from typing import TYPE_CHECKING, NamedTuple

from seamline.errors import UsageError, holds_secret

if TYPE_CHECKING:
    from seamline.databases.holdings import Holdings
    from seamline.databases.store import Store


class Medium(NamedTuple):
    schemes: tuple[str, ...]
    # A database's class. It is named, not imported, so that its client library loads only when it is used.
    store: str = ""
    holdings: str = ""  # likewise, the class that lists and drops its runs
    takes_several_tables: bool = False  # all that the job stores; else one output, in one form
    appends_live: bool = False  # whether a monitor can add to it
    caps_connections: bool = False  # whether --connections limits the tasks that write to it


LOCAL_FILES = Medium((), appends_live=True)
MEDIA = (
    Medium(
        ("mysql",),
        "seamline.databases.mysql.store:MysqlStore",
        "seamline.databases.mysql.holdings:MysqlHoldings",
        takes_several_tables=True,
        appends_live=True,
        caps_connections=True,
    ),
    Medium(
        ("elasticsearch", "elasticsearch+https", "elasticsearch+http"),
        "seamline.databases.elasticsearch.store:ElasticStore",
        "seamline.databases.elasticsearch.holdings:ElasticHoldings",
        takes_several_tables=True,
        appends_live=True,
        caps_connections=True,
    ),
    # What pyarrow.fs opens.
    Medium(("s3", "gs", "gcs", "abfs", "abfss", "hdfs", "viewfs", "hf", "fsspec+*", "file")),
)
_BY_SCHEME = {scheme: medium for medium in MEDIA for scheme in medium.schemes}
_SCHEME = re.compile(r"([a-zA-Z][\w+.:-]*)://")
_NEARLY_A_URL = re.compile(r"(?i)\s*(?:[a-z][\w+.:-]+[:;][/\\]|(?:mysql|elastic|s3|http)[\w+]*//|mysql:)")


def medium_of(name: str) -> Medium:
    """A name that is neither a known URL nor plainly a path is refused unquoted, as it may hold a secret."""
    scheme = match[1] if (match := _SCHEME.match(name)) else ""
    medium = _BY_SCHEME.get(re.sub(r"^fsspec\+\w+$", "fsspec+*", scheme.lower()))
    if medium and (medium.store or scheme.islower()):
        return medium
    if not (scheme or resembles_url(name)):
        return LOCAL_FILES
    known = ", ".join(f"{scheme}://" for scheme in _BY_SCHEME)
    if scheme.lower() in ("http", "https"):
        cause = "a web address is not a destination, though `monitor --webhook` posts alerts to one"
    elif re.fullmatch(r"(jdbc:)?[\w+]+", scheme):
        cause = f"{scheme}:// is not a known kind of destination"
    else:
        cause = "a destination looks like a mistyped URL (if it is a file, begin its name with ./)"
    raise UsageError(f"{cause}; give a file, a folder, or a URL that begins with one of {known}")


def resembles_url(name: str) -> bool:
    """Whether a name must not become that of a local file."""
    if name.startswith(("/", "./", "../")):
        return False
    return holds_secret(name) or bool(_NEARLY_A_URL.match(name) and not os.path.isdir(name.partition("/")[0]))


def database_destination(url: str, tables: Collection[str], connections: int) -> Store:
    medium = medium_of(url)
    store: Callable[[str, Collection[str], int | None], Store] = pkgutil.resolve_name(medium.store)
    return store(url, tables, connections if medium.caps_connections else None)


def database_holdings(url: str) -> Holdings:
    medium = _BY_SCHEME.get(url.partition("://")[0].lower(), LOCAL_FILES)
    if not medium.holdings:
        raise UsageError("name the database first, by the mysql:// or elasticsearch:// URL that --to takes")
    holdings: Callable[[str], Holdings] = pkgutil.resolve_name(medium.holdings)
    return holdings(url)
