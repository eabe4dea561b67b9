"""What a database records about a run, and the name that its result gets."""

import hashlib
import os
import re
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from seamline.destinations.base import Run
from seamline.errors import redact, without_credentials
from seamline.options import OutputOptions
from seamline.sources.files import Source, is_uri

# Options that say where and how a job runs, and so do not name its result.
_INCIDENTAL = {"engine", "master", "memory", "connections", "no_store_input", "fail_on_alert", "spark"}
_INCIDENTAL |= {"to", "format", "table", "dataset", "rejects", "webhooks", "state", "from_start", "metrics"}
_INCIDENTAL |= {"max_rejects", "explain", "allow_empty"}


@dataclass(frozen=True)
class Command:
    """What the user asked for, in the CLI or in Python."""

    name: Sequence[str]  # such as `ranges`, `union`
    settings: Mapping[str, Sequence[Any]]  # the values of each argument and option that was given
    line: str  # as it is recorded, without secrets
    has_frames: bool = False


def describe_run(command: Command, sources: Sequence[Source], output: OutputOptions) -> Run:
    """The default dataset is the command, an input's name, and a digest of all that decides the result."""
    given = [str(name) for key in ("inputs", "addresses") for name in command.settings.get(key, ())]
    settings = [
        (name, [_absolute(value) for value in values])
        for name, values in command.settings.items()
        if name not in _INCIDENTAL
    ]
    # Nothing tells one pipe or DataFrame from another, so each such run is a dataset of its own.
    is_unnamed = command.has_frames or any(source.is_pipe for source in sources)
    unique = f"{time.time_ns()}" if is_unnamed else ""
    digest = hashlib.sha256(ascii((list(command.name), sorted(settings), unique)).encode()).hexdigest()[:10]
    first = os.path.basename(redact(given[0]).partition("?")[0].rstrip("/")) if given else ""
    stem = re.sub(r"[^a-z0-9]+", "-", first.lower()).strip("-")[:30] or "input"
    dataset = output.dataset or f"{command.name[-1]}-{stem}-{digest}"
    return Run(command.line, [source.name for source in sources] or [redact(name) for name in given], dataset)


def _absolute(value: Any) -> str:
    text = without_credentials(str(value))
    is_path = not is_uri(text) and (os.path.exists(text) or any(mark in text for mark in "*?["))
    return os.path.abspath(text) if is_path else text
