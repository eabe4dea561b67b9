"""A Python function, as the caller of a job's `run`."""

import contextlib
import os
from collections.abc import Collection, Mapping, Sequence
from typing import Any, TypedDict

from seamline.api.frames import listed
from seamline.engines.base import Engine
from seamline.errors import UsageError, redact
from seamline.options import OutputOptions
from seamline.pipelines.datasets import Command
from seamline.pipelines.job import Caller


class OutputSettings(TypedDict, total=False):
    """Each is the CLI's option of the same name. With `to`, the result is written and not returned."""

    to: str | os.PathLike[str] | Sequence[str | os.PathLike[str]] | None
    format: str | None
    dataset: str | None
    connections: int


def caller(engine: Engine, name: str, settings: Mapping[str, Any], returns: Collection[str]) -> Caller:
    """`settings` are the arguments that the function was given, and `returns` the outputs that it returns."""
    output = output_options(settings)
    command = command_of(name, settings)
    return Caller(command, output, lambda _: contextlib.nullcontext(engine), None if output.to else returns)


def output_options(settings: Mapping[str, Any]) -> OutputOptions:
    given = {key: settings[key] for key in OutputSettings.__optional_keys__ if settings.get(key) is not None}
    to = tuple(listed(given.pop("to", None)))
    if given and not to:
        raise UsageError(f"{min(given)}= says how to write the result, so it needs to=")
    if given.get("connections", 1) < 1:
        raise UsageError("connections must be 1 or more")
    return OutputOptions(to, **given)


def command_of(name: str, settings: Mapping[str, Any]) -> Command:
    given = {key: listed(value) for key, value in settings.items() if value is not None and key != "spark"}
    shown = {key: ["DataFrame" if _is_frame(one) else one for one in values] for key, values in given.items()}
    arguments = ", ".join(
        f"{key}={' '.join(redact(str(one)) for one in values)}"
        for key, values in shown.items()
        if key != "webhooks"  # the path of one is its secret
    )
    has_frames = any(_is_frame(one) for values in given.values() for one in values)
    return Command(name.split(), shown, f"seamline.{name.split()[-1]}({arguments})", has_frames)


def refuse_unknown(settings: Mapping[str, Any], known: Collection[str]) -> None:
    if unknown := sorted(set(settings) - set(known)):
        raise TypeError(f"unexpected keyword argument {unknown[0]!r}")


def _is_frame(value: Any) -> bool:
    return hasattr(type(value), "columns") or hasattr(type(value), "__arrow_c_stream__")
