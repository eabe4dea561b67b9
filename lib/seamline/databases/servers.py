"""Database servers: their URLs, the secrets that go with them, and the format that they hold."""

import os
import re
from collections.abc import Collection
from dataclasses import dataclass, field
from ipaddress import ip_address
from pathlib import Path
from urllib.parse import unquote

from seamline.errors import SeamlineError, UsageError

FORMAT_VERSION = 2  # of what is stored, in MySQL and in Elasticsearch
CONNECT_SECONDS = 5
BATCH_SECONDS = 300  # that one request may take, except for a monitor

# The password runs to the last @, so one that was pasted in unescaped is not taken for the host.
_URL = re.compile(
    r"(?P<scheme>[a-zA-Z+]+)://(?:(?P<user>[^:/@\s]*)(?::(?P<password>\S*))?@)?"
    r"(?P<host>[\w.-]+|\[[0-9a-fA-F:.]+\])(?::(?P<port>\d{1,5}))?"
    r"(?:/(?P<path>[^/?@]*)/?)?(?:\?(?P<query>.*))?"
)


@dataclass(frozen=True)
class Server:
    scheme: str
    host: str
    port: int
    user: str
    path: str
    password: str = field(repr=False)
    parameters: dict[str, str] = field(repr=False)
    ca_text: str = field(repr=False)  # not a path, since executors may not have the file

    @property
    def name(self) -> str:
        user = f"{self.user}@" if self.user else ""
        # A monitor's queued rows wait under this name, so both spellings of plain HTTP give the same one.
        return f"{self.scheme.removesuffix('+http')}://{user}{self.host}:{self.port}/{self.path}"

    @property
    def sends_secret_afar(self) -> bool:
        """Whether logging in puts a password or a key on a network."""
        has_secret = self.parameters.get("api_key") or (self.user and self.password)
        return bool(has_secret) and not is_loopback(self.host)


def is_loopback(host: str) -> bool:
    """By its spelling alone: what a name resolves to can change, and differs between executors."""
    try:
        return ip_address(host.strip("[]").removeprefix("::ffff:")).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def parse_server(url: str, port: int, parameters: Collection[str] = ()) -> Server:
    """What the URL leaves out may come from SEAMLINE_<SCHEME>_PASSWORD, _API_KEY and _CA."""
    scheme = url.partition("://")[0].lower()
    parts = _URL.fullmatch(url)
    if not parts or int(parts["port"] or 0) > 65535:
        # A URL that does not parse cannot be redacted reliably, so none of it is quoted.
        raise UsageError(
            f"a {scheme} URL is {scheme}://user@host:{port}/name, with any password after the user and a "
            "colon, and its spaces as %20"
        )
    pairs = (pair.partition("=") for pair in (parts["query"] or "").split("&") if pair)
    given = {key: unquote(value) for key, _, value in pairs}
    if not set(given) <= {"ca", *parameters}:
        raise UsageError(f"this {scheme} URL takes only the parameters {', '.join([*parameters, 'ca'])}")

    def from_environment(setting: str) -> str:
        return os.environ.get(f"SEAMLINE_{scheme.partition('+')[0]}_{setting}".upper(), "")

    if "api_key" in parameters and not parts["user"]:
        given.setdefault("api_key", from_environment("api_key"))
    return Server(
        scheme,
        parts["host"],
        int(parts["port"] or port),
        unquote(parts["user"] or ""),
        unquote(parts["path"] or ""),
        unquote(parts["password"] or "") or from_environment("password"),
        given,
        _read_ca(given.get("ca") or from_environment("ca")),
    )


def _read_ca(path: str) -> str:
    try:
        text = Path(path).read_text("ascii", "ignore") if path else ""
    except OSError as error:
        raise SeamlineError(f"{path}: cannot read the CA file: {error.strerror}") from error
    if path and "BEGIN CERTIFICATE" not in text:
        raise SeamlineError(f"{path}: the CA file holds no certificate in PEM form")
    return text


def check_version(name: str, version: int) -> None:
    if version > FORMAT_VERSION:
        raise SeamlineError(
            f"{name}: it holds format version {version}, and this Seamline knows up to {FORMAT_VERSION}; "
            "upgrade Seamline"
        )
