"""Carries a task's error to the driver. Spark passes on only the text of a failure."""

import base64
import contextlib
import re
from collections.abc import Iterator

from seamline.errors import SeamlineError, UsageError

_FAILURE = re.compile(r"seamline-(failure|usage):([\w=-]+)")


def marked(error: SeamlineError) -> SeamlineError:
    """The error, with its message in a form that `own_errors` finds in Spark's text."""
    marker = base64.urlsafe_b64encode(str(error).encode(errors="replace")).decode()
    kind = "usage" if isinstance(error, UsageError) else "failure"
    return SeamlineError(f"{error} [seamline-{kind}:{marker}]")


@contextlib.contextmanager
def own_errors() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if failure := _FAILURE.search(str(error)):
            kind = UsageError if failure[1] == "usage" else SeamlineError
            raise kind(base64.urlsafe_b64decode(failure[2]).decode()) from error
        raise SeamlineError(f"the Spark job failed: {cause_of(error)}") from error


def cause_of(error: Exception) -> str:
    lines = [line for line in str(error).splitlines() if re.search(r"(Error|Exception)\b.*: ", line)]
    return (lines[-1] if lines else str(error)).strip()[:500]
