"""The errors that users are meant to read, and the channel for remarks that are not errors."""

import contextlib
import logging
import re
import sys
from collections.abc import Iterator

notes = logging.getLogger("seamline")

_WORD_START = r"(?<![^\s'\"(=])"
_SERVER = r"(?:jdbc:)?(?:my|maria|postgres|elastic|opensearch)[\w+]*"
# A scheme, or what a slip of the hand left of one.
_SCHEME = rf"(?:[:;]//+|{_WORD_START}(?:[a-z][\w+:]*(?:[:;][/\\]+|//+)|{_SERVER}(?::(?!:)|/)))"
_USER = r"[^/:\s\[]*"
_NO_PORT = r"(?!\d+(?:[/?][^\s@]*)?[:,;')]?(?:\s|$))"
_HIDDEN = "***"
_SHOWN = r"(?!\*\*\*)"

# Each keeps its first group and hides the rest. A password runs to the last @, since it may hold any other.
_SECRETS = [
    rf"({_SCHEME}{_USER}:){_SHOWN}{_NO_PORT}.*(?=@)",
    rf"(://[^/:@\s\[]*:){_SHOWN}{_NO_PORT}(?![^\s]*@)[^\s']+",  # with its host left out
    rf"({_WORD_START}(?!{_SERVER}:)[a-z_][\w.-]*:)(?![\s/:]|\d+:|\S*://){_SHOWN}(?:.*(?=@[\w.:-]+/)|\S*(?=@\w))",
    rf"([?&;][\w-]*(?:password|passwd|pwd)=){_SHOWN}[^&\n]*",
    rf"([?&;][\w-]*(?:key|secret|token|signature|sig)=){_SHOWN}[^&\s]*",
    # The path of a webhook is its secret. A URL in a quoted log field or in a condition is no webhook.
    rf"((?:^|[\s'(]|--[\w-]+=)ht+ps?(?:[:;]/*|//)[^/\s?]*[^/\s?:][/?]){_SHOWN}[^\s']+",
    rf"({_WORD_START}[\w-]+(?:\.[\w-]+)+/(?:services/(?=T\w+/B)|api/webhooks/|webhookb2/)){_SHOWN}[^\s']+",
]
_PASSWORD = r"(://[^/:@\s]*:)\S*(?=@)"
_SECRET_PARAMETER = r"(?i)([?&][\w-]*(?:key|password|secret|token|signature)=)[^&\s]*"
_CONTROLS = re.compile(r"[\x00-\x08\x0a-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


class SeamlineError(Exception):
    """Bad data or a failed destination. Its message holds no secret, whoever wrote it."""

    def __str__(self) -> str:
        message = redact(super().__str__())
        for piece in _torn_secrets():
            message = message.replace(f"'{piece}'", f"'{_HIDDEN}'")
        return message

    def __repr__(self) -> str:
        return f"{type(self).__name__}({str(self)!r})"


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
    """Hide the passwords and keys in URLs, however mistyped, and the paths of webhooks. It errs on hiding."""
    if ":" in text or "/" in text or "=" in text:
        for pattern in _SECRETS:
            text = re.sub(pattern, rf"\1{_HIDDEN}", text, flags=re.IGNORECASE | re.MULTILINE)
    return text


def holds_secret(text: str) -> bool:
    return redact(text) != text


def _torn_secrets() -> Iterator[str]:
    """Options such as GLOB=ZONE take a value apart, and a piece of a URL no longer looks like one."""
    for word in filter(holds_secret, sys.argv[1:]):
        yield from (piece for piece in re.split("[=,#]", word) if piece not in redact(word))


def without_credentials(value: str) -> str:
    """An option's value as it names a dataset: the same under a new password, and otherwise distinct."""
    return re.sub(_SECRET_PARAMETER, rf"\1{_HIDDEN}", re.sub(_PASSWORD, rf"\1{_HIDDEN}", value))


def inert(text: str) -> str:
    """Spell out the characters that a terminal would obey."""
    return _CONTROLS.sub(lambda control: ascii(control[0])[1:-1], text)


def excerpt(line: bytes | str, limit: int = 80) -> str:
    """Quote the start of a stranger's text in a message."""
    text = line.decode(errors="backslashreplace") if isinstance(line, bytes) else line
    return f"'{inert(text[:limit])}{'...' if len(text) > limit else ''}'"
