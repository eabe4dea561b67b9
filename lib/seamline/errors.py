"""The errors that users are meant to read, and the channel for remarks that are not errors."""

import contextlib
import logging
import re
from collections.abc import Iterator

notes = logging.getLogger("seamline")

_CREDENTIALS = re.compile(r"(://[^/:@\s]*):\S*@")
_SECRET_PARAMETER = re.compile(r"(?i)([?&][\w-]*(?:key|password|secret|token|signature)=)[^&\s]*")
_CONTROLS = re.compile(r"[\x00-\x08\x0a-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


class SeamlineError(Exception):
    """Bad data or a failed destination."""


class UsageError(SeamlineError):
    """Options that make no sense, alone or together."""


@contextlib.contextmanager
def writing_to(name: str) -> Iterator[None]:
    """Name the destination that fails. A reader that has left is no failure."""
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise SeamlineError(f"{name}: {redact(error.strerror or str(error))}") from error


def redact(text: str) -> str:
    """Hide the passwords and keys in any URLs."""
    return _SECRET_PARAMETER.sub(r"\1***", _CREDENTIALS.sub(r"\1:***@", text))


def inert(text: str) -> str:
    """Spell out the characters that a terminal would obey."""
    return _CONTROLS.sub(lambda control: ascii(control[0])[1:-1], text)


def excerpt(line: bytes | str, limit: int = 80) -> str:
    """Quote the start of a stranger's text in a message."""
    text = line.decode(errors="backslashreplace") if isinstance(line, bytes) else line
    return f"'{inert(text[:limit])}{'...' if len(text) > limit else ''}'"
