"""What a database records about a run, and the name that its result gets."""

import hashlib
import os
import re
import shlex
import sys
import time
from collections.abc import Sequence
from typing import Any

import click

from seamline.destinations.base import Run
from seamline.errors import redact
from seamline.options import OutputOptions
from seamline.sources.files import Source, is_uri

# Options that say where and how a job runs, and so do not name its result.
_INCIDENTAL = {"engine", "master", "memory", "connections", "no_store_input", "fail_on_alert"}
_INCIDENTAL |= {"to", "format", "table", "dataset", "rejects", "webhooks", "state", "from_start"}


def describe_run(sources: Sequence[Source], output: OutputOptions) -> Run:
    """The default dataset is the command, an input's name, and a digest of all that decides the result."""
    context = click.get_current_context()
    command = context.command_path.split()[1:]
    given = [value for key in ("inputs", "addresses") for value in _listed(context.params.get(key))]
    settings = [
        (parameter.name, [_absolute(value) for value in _listed(context.params.get(parameter.name or ""))])
        for parameter in context.command.params
        if parameter.name not in _INCIDENTAL
        and context.get_parameter_source(parameter.name or "")
        not in (click.core.ParameterSource.DEFAULT, None)
    ]
    # Nothing tells one pipe's content from another's, so each such run is a dataset of its own.
    unique = f"{time.time_ns()}" if any(source.is_pipe for source in sources) else ""
    digest = hashlib.sha256(ascii((command, sorted(settings), unique)).encode()).hexdigest()[:10]
    first = os.path.basename(redact(given[0]).partition("?")[0].rstrip("/")) if given else ""
    stem = re.sub(r"[^a-z0-9]+", "-", first.lower()).strip("-")[:30] or "input"
    dataset = output.dataset or f"{command[-1]}-{stem}-{digest}"
    line = shlex.join(["seamline", *command, *(redact(word) for word in sys.argv[1:] if word not in command)])
    return Run(line, [source.name for source in sources] or [redact(name) for name in given], dataset)


def _listed(value: Any) -> list[Any]:
    return list(value) if isinstance(value, tuple) else [] if value is None else [value]


def _absolute(value: Any) -> str:
    text = redact(str(value))
    is_path = not is_uri(text) and (os.path.exists(text) or any(mark in text for mark in "*?["))
    return os.path.abspath(text) if is_path else text
