"""Clients of Elasticsearch whose failures are Seamline's errors."""

import contextlib
import re
import ssl
from collections.abc import Iterator
from http import HTTPStatus
from typing import Any

from elasticsearch import (
    ApiError,
    ConnectionTimeout,
    Elasticsearch,
    SSLError,
    TransportError,
    UnsupportedProductError,
)

from seamline.databases.retries import TransientError
from seamline.databases.servers import CONNECT_SECONDS, Server, parse_server
from seamline.errors import SeamlineError, UsageError

BUSY = (429, 502, 503, 504)


def elastic_server(url: str) -> Server:
    server = parse_server(url, 9200, ("api_key",))
    if not re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,99}", server.path):
        raise UsageError(
            f"{server.name}: end the URL with a prefix for the indices, of up to 100 lower-case letters, "
            "digits, - and _"
        )
    if "ca" in server.parameters and not server.scheme.endswith("https"):
        raise UsageError(f"{server.name}: a CA file is for elasticsearch+https://")
    if not re.fullmatch(r"[\w+/=-]*", server.parameters.get("api_key", ""), re.ASCII):
        raise UsageError(f"{server.name}: give the API key in its encoded form, which is Base64")
    if server.scheme == "elasticsearch" and server.sends_secret_afar:
        raise UsageError(
            f"{server.name}: the password or API key would cross the network unencrypted; write "
            "elasticsearch+https:// for verified TLS (with ?ca=FILE for a private CA), or "
            "elasticsearch+http:// to send it as it is"
        )
    return server


@contextlib.contextmanager
def connect(server: Server, timeout: int) -> Iterator[Elasticsearch]:
    settings: dict[str, Any] = {"request_timeout": timeout, "max_retries": 0}  # callers retry, with pauses
    if api_key := server.parameters.get("api_key"):
        settings["api_key"] = api_key
    elif server.user:
        settings["basic_auth"] = (server.user, server.password)
    secure = server.scheme.endswith("https")
    try:
        if secure and server.ca_text:
            settings["ssl_context"] = ssl.create_default_context(cadata=server.ca_text)
            # Python 3.13 turns this on, and the CA that Elasticsearch makes for itself does not pass it.
            settings["ssl_context"].verify_flags &= ~ssl.VERIFY_X509_STRICT
        with Elasticsearch(f"http{'s' * secure}://{server.host}:{server.port}", **settings) as client:
            yield client
    except UnsupportedProductError as error:
        raise SeamlineError(f"{server.name}: the server is not Elasticsearch 8 or later") from error
    except ApiError as error:
        kind = TransientError if error.status_code in BUSY else SeamlineError
        raise kind(f"{server.name}: HTTP {error.status_code}: {_refusal(error)}") from error
    except (SSLError, ssl.SSLError) as error:
        failure = f"{server.name}: TLS failed: {_root_cause(error)}"
        if "CERTIFICATE_VERIFY_FAILED" in failure:
            raise SeamlineError(f"{failure}; name its CA with ?ca=FILE") from error
        raise TransientError(failure) from error
    except TransportError as error:
        failure = f"{server.name}: no answer: {_root_cause(error)}"
        if not secure and "Connection aborted" in failure:  # all that a TLS port does with plain HTTP
            failure += "; if it uses TLS, write elasticsearch+https://"
        raise TransientError(failure) from error


def answers(server: Server) -> bool:
    """A refusal is an answer."""
    try:
        with connect(server, CONNECT_SECONDS) as client:
            client.info()
    except SeamlineError as error:
        return not isinstance(error.__cause__, ConnectionTimeout)
    return True


def error_text(problem: Any) -> str:
    """The text of an error object in a response."""
    if not isinstance(problem, dict):
        return str(problem)[:300]
    cause = f" ({error_text(problem['caused_by'])})" if "caused_by" in problem else ""
    return f"{problem.get('type')}: {str(problem.get('reason'))[:300]}{cause}"


def _refusal(error: ApiError) -> str:
    if error.status_code == HTTPStatus.REQUEST_ENTITY_TOO_LARGE:  # it comes with no body
        return "the request is larger than the server's http.max_content_length, or a proxy's limit"
    return error_text(error.body.get("error", "") if isinstance(error.body, dict) else error.body or "")


def _root_cause(error: BaseException) -> str:
    error = next(iter(getattr(error, "errors", ())), error)
    return str(error.__cause__ or error)
